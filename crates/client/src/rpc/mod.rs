//! Calls to single servers. Nothing here retries or knows of regions.

mod connection;
mod frame;
mod gate;
mod login;
mod slots;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use skep_model::network::runtime;
use skep_security::Tls;

use self::connection::Connection;
pub use self::gate::note_busy;
use crate::counters::Meter;
use crate::failure::{Attempt, Failure, Remedy};
use crate::proto::{Lane, Method, Part, Service};
use crate::shared::SharedFetch;
use crate::{Endpoint, Settings};

pub struct Reply<R> {
    pub message: R,
    /// Cells, one after another.
    pub cells: Bytes,
}

/// One client's connections.
pub struct Transport {
    pub settings: Settings,
    pub meter: Meter,
    /// Once the registry has told it.
    pub cluster_id: Mutex<Option<String>>,
    pub zookeeper_tls: Tls,
    tls: Tls,
    connections: Mutex<HashMap<(Endpoint, Service), SharedFetch<Connection>>>,
    has_made_contact: AtomicBool,
}

impl Transport {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            meter: Meter::default(),
            cluster_id: Mutex::default(),
            zookeeper_tls: Tls::default(),
            tls: Tls::default(),
            connections: Mutex::default(),
            has_made_contact: false.into(),
        }
    }

    /// Whether any HBase server has ever answered. Until then, silence more likely means a wrong address than a
    /// fault that will pass.
    pub fn has_made_contact(&self) -> bool {
        self.has_made_contact.load(Relaxed)
    }

    pub async fn call<Q: Part, R: Part>(
        self: &Arc<Self>,
        server: &Endpoint,
        method: &Method<Q, R>,
        request: &Q,
        cells: Bytes,
    ) -> Attempt<Reply<R>> {
        runtime().spawn(self.send(server, method, request, cells).await?).await?
    }

    /// Waits for its turn, sends the request and returns the future of its reply. That future counts as a call in
    /// flight, so it should run to its end on the network runtime even if nobody wants the reply any more.
    pub async fn send<Q: Part, R: Part>(
        self: &Arc<Self>,
        server: &Endpoint,
        method: &Method<Q, R>,
        request: &Q,
        cells: Bytes,
    ) -> Attempt<impl Future<Output = Attempt<Reply<R>>> + use<Q, R>> {
        let connection = self.connection(server, method.service).await?;
        let turn = tokio::select! {
            turn = gate::enter(server, method.lane, &self.settings) => turn?,
            cause = connection.broken() => return Err(cause),
        };
        let settings = &self.settings;
        let timeout = match method.lane {
            Lane::Load => settings.load_timeout,
            _ if self.has_made_contact() => settings.call_timeout,
            _ => settings.call_timeout.min(settings.contact_timeout),
        };
        let call_id = connection.next_call_id();
        let frame = frame::request(call_id, method.name, timeout, request, cells);
        self.meter.add(|counters| {
            counters.calls += 1;
            counters.bytes_sent += bytes::Buf::remaining(&frame) as u64;
        });
        let response = connection.send(call_id, frame, timeout)?;

        let (transport, server) = (self.clone(), server.clone());
        Ok(async move {
            let response = response.await?;
            transport.has_made_contact.store(true, Relaxed);
            transport.meter.add(|counters| counters.bytes_received += response.body.len() as u64);
            let reply = response.decode(&server);
            if let Err(Failure { remedy: Remedy::Yield(_), .. }) = reply {
                note_busy(&server);
            }
            drop(turn);
            reply
        })
    }

    async fn connection(self: &Arc<Self>, server: &Endpoint, service: Service) -> Attempt<Arc<Connection>> {
        let open = || {
            let (transport, server) = (self.clone(), server.clone());
            async move { Connection::open(server, service, &transport).await }
        };
        let opening =
            self.connections.lock().entry((server.clone(), service)).or_default().get(Connection::is_sound, open);
        opening.await
    }
}
