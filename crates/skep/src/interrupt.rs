//! Ctrl-C and SIGTERM cancel the running statement, which then cleans up after itself.

use std::sync::Arc;
use std::time::Duration;

use skep_model::{IoContext, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

pub const EXIT_STATUS: u8 = 130;

/// How long cleaning up may take before the process ends anyway.
const GRACE: Duration = Duration::from_millis(4500);

pub struct Interrupt(Arc<watch::Sender<bool>>);

impl Interrupt {
    pub fn listen() -> Result<Self> {
        let action = || "listen for signals".to_owned();
        // On a thread of its own, since a query can keep every worker busy for long.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().or_cannot(action)?;
        let listen = |kind| {
            let _inside = runtime.enter();
            signal(kind).or_cannot(action)
        };
        let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let raised = Arc::new(watch::Sender::new(false));
        let flag = raised.clone();
        let relay = async move {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                flag.send_replace(true);
                if tokio::time::timeout(GRACE, flag.subscribe().wait_for(|raised| !raised)).await.is_err() {
                    skep_client::exit_past_kerberos(EXIT_STATUS);
                    std::process::exit(EXIT_STATUS.into());
                }
            }
        };
        std::thread::Builder::new().spawn(move || runtime.block_on(relay)).or_cannot(action)?;
        Ok(Self(raised))
    }

    pub fn raised(&self) -> impl Future<Output = ()> + use<> {
        let mut flag = self.0.subscribe();
        async move { drop(flag.wait_for(|raised| *raised).await) }
    }

    /// Lets the process live on, as a prompt does.
    pub fn clear(&self) {
        self.0.send_replace(false);
    }
}
