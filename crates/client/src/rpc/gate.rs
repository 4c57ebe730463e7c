//! Caps on calls in flight, which leave a server's handlers to the application that it serves.
//!
//! They hold for the whole process, whatever client or statement a call belongs to. A cap is a fixed capacity of
//! which each call takes the share that its own settings allow, so clients with different limits can meet at one.

use std::collections::HashMap;
use std::fs::File;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_model::Error;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::slots::Slots;
use crate::failure::{Attempt, Failure};
use crate::proto::Lane;
use crate::{Endpoint, Settings};

const CAPACITY: u32 = 1 << 20;
const LOADS: u32 = 4;
/// After this long without another busy reply, a server's share doubles again.
const RECOVERY: Duration = Duration::from_secs(5);
const MAX_HALVINGS: u32 = 4;

static ALL_CALLS: LazyLock<Cap> = LazyLock::new(Cap::default);
static ALL_LOADS: LazyLock<Cap> = LazyLock::new(Cap::default);
static SERVERS: LazyLock<Mutex<HashMap<Endpoint, Arc<ServerCaps>>>> = LazyLock::new(Mutex::default);

struct Cap(Arc<Semaphore>);

impl Default for Cap {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CAPACITY as usize)))
    }
}

impl Cap {
    async fn take_one_of(&self, calls: u32) -> Option<OwnedSemaphorePermit> {
        self.0.clone().acquire_many_owned(CAPACITY / calls.max(1)).await.ok()
    }
}

#[derive(Default)]
struct ServerCaps {
    calls: Cap,
    writes: Cap,
    loads: Cap,
    slots: Slots,
    /// How often the share has been halved, and when last.
    strain: Mutex<Option<(u32, Instant)>>,
}

impl ServerCaps {
    fn of(server: &Endpoint) -> Arc<Self> {
        SERVERS.lock().entry(server.clone()).or_default().clone()
    }

    fn halvings(&self) -> u32 {
        let recovered = |since: Instant| since.elapsed().div_duration_f32(RECOVERY) as u32;
        self.strain.lock().map_or(0, |(halvings, since)| halvings.saturating_sub(recovered(since)))
    }
}

/// Leave for one call, until it is dropped.
pub type Turn = (Option<File>, [Option<OwnedSemaphorePermit>; 4]);

/// The narrowest cap comes first, so that a call which waits for it holds up no other kind.
pub async fn enter(server: &Endpoint, lane: Lane, settings: &Settings) -> Attempt<Turn> {
    if lane == Lane::Control {
        return Ok(Turn::default());
    }
    let caps = ServerCaps::of(server);
    let (of_server, of_all) = match lane {
        Lane::Write => (caps.writes.take_one_of(settings.writes_per_server >> caps.halvings()).await, None),
        Lane::Load => (caps.loads.take_one_of(1).await, ALL_LOADS.take_one_of(LOADS).await),
        _ => (None, None),
    };
    let call = caps.calls.take_one_of(settings.calls_per_server >> caps.halvings()).await;
    let permits = [of_server, of_all, call, ALL_CALLS.take_one_of(settings.calls).await];
    // A load may outlast any wait for its slot.
    let Some(directory) = settings.lock_directory.as_ref().filter(|_| lane != Lane::Load) else {
        return Ok((None, permits));
    };
    match caps.slots.take(directory, server, settings.calls_per_server, settings.call_timeout).await {
        Ok(slot) => Ok((slot, permits)),
        Err(error) => {
            Err(Failure::fatal(Error::Invalid, format!("cannot lock a file in {}: {error}", directory.display())))
        }
    }
}

/// Halves the share of a server that said it was overloaded.
pub fn note_busy(server: &Endpoint) {
    let caps = ServerCaps::of(server);
    let halvings = (caps.halvings() + 1).min(MAX_HALVINGS);
    *caps.strain.lock() = Some((halvings, Instant::now()));
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn admitted(host: &str, lane: Lane) -> Vec<Turn> {
        let settings = Settings::of(&[("hbase.masters", host)].into_iter().collect()).unwrap().unwrap();
        let server = Endpoint { host: host.into(), port: 1 };
        std::iter::from_fn(|| enter(&server, lane, &settings).now_or_never()?.ok()).take(100).collect()
    }

    #[test]
    fn calls_are_capped_by_server_kind_and_strain() {
        let counts = [Lane::Read, Lane::Write, Lane::Load].map(|lane| admitted("a.invalid", lane).len());
        assert_eq!(counts, [4, 2, 1]);
        let in_all = |lane| (0..20).flat_map(|n| admitted(&format!("{n}.invalid"), lane)).collect::<Vec<_>>().len();
        assert_eq!([Lane::Read, Lane::Load].map(in_all), [32, 4]);
        note_busy(&Endpoint { host: "a.invalid".into(), port: 1 });
        assert_eq!(admitted("a.invalid", Lane::Read).len(), 2);
    }
}
