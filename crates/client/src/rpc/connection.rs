//! One connection to one service of one server, with any number of calls in flight.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use skep_security::{Channel, Reader, Writer};
use tokio::sync::{SetOnce, mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::Transport;
use super::frame::{Frame, Response};
use super::login::{Handshake, broken_at_once};
use crate::failure::{Attempt, Failure};
use crate::proto::Service;
use crate::{Endpoint, Settings, clock};

pub struct Connection {
    calls: Arc<Calls>,
    outgoing: mpsc::UnboundedSender<Frame>,
    next_call_id: AtomicU32,
    _tasks: [AbortOnDropHandle<()>; 2],
}

/// What the callers share with the task that reads replies.
struct Calls {
    server: Endpoint,
    waiting: Mutex<HashMap<u32, oneshot::Sender<Attempt<Response>>>>,
    /// Why the connection takes no more calls.
    broken: SetOnce<Failure>,
}

impl Connection {
    /// Must run on the network runtime.
    pub async fn open(server: Endpoint, service: Service, transport: &Transport) -> Attempt<Self> {
        let Channel { reader, writer } = Handshake { transport, server: &server, service }.run().await?;
        let calls = Arc::new(Calls { server, waiting: Mutex::default(), broken: SetOnce::new() });
        let (outgoing, frames) = mpsc::unbounded_channel();
        let reading = read_replies(reader, calls.clone(), transport.settings.clone());
        let tasks = [tokio::spawn(reading), tokio::spawn(write_requests(writer, frames))];
        Ok(Self { calls, outgoing, next_call_id: AtomicU32::new(0), _tasks: tasks.map(AbortOnDropHandle::new) })
    }

    pub fn is_sound(&self) -> bool {
        !self.calls.broken.initialized()
    }

    /// Waits until the connection takes no more calls, and gives the failure for one that was never sent.
    pub async fn broken(&self) -> Failure {
        self.calls.broken.wait().await.clone()
    }

    /// Servers keep the negative ones for errors of the connection itself.
    pub fn next_call_id(&self) -> u32 {
        self.next_call_id.fetch_add(1, Relaxed) & i32::MAX as u32
    }

    pub fn send(
        self: Arc<Self>,
        call_id: u32,
        frame: Frame,
        timeout: Duration,
    ) -> Attempt<impl Future<Output = Attempt<Response>>> {
        let (answer, answered) = oneshot::channel();
        {
            let mut waiting = self.calls.waiting.lock();
            if let Some(cause) = self.calls.broken.get() {
                return Err(cause.clone());
            }
            waiting.insert(call_id, answer);
        }
        // If the writer has failed, the reader learns why and tells every call.
        let _ = self.outgoing.send(frame);
        Ok(async move {
            if let Ok(Ok(response)) = clock::timeout(timeout, answered).await {
                return response;
            }
            // The peer may be gone without a word. Calls in flight keep their chance, and new ones dial afresh.
            let failure = Failure::lost(&self.calls.server, silence(timeout));
            self.calls.retire(&failure);
            Err(failure)
        })
    }
}

impl Calls {
    fn retire(&self, cause: &Failure) {
        let mut unsent = cause.clone();
        unsent.in_doubt = false;
        let _ = self.broken.set(unsent);
    }
}

pub fn silence(timeout: Duration) -> String {
    format!("it was silent for {:.1} s", timeout.as_secs_f64())
}

async fn write_requests(mut writer: Writer, mut frames: mpsc::UnboundedReceiver<Frame>) {
    while let Some(frame) = frames.recv().await {
        if writer.write(frame).await.is_err() {
            return;
        }
    }
}

async fn read_replies(mut reader: Reader, calls: Arc<Calls>, settings: Settings) {
    let server = &calls.server;
    let mut has_answered = false;
    let cause = loop {
        let response = match Response::read(&mut reader).await {
            Ok(response) => response,
            Err(error) if !has_answered => break broken_at_once(server, &settings, &error),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => break Failure::garbled(server, error),
            Err(_) => break Failure::lost(server, "it closed the connection"),
        };
        has_answered = true;
        let caller = response.header.call_id.and_then(|id| calls.waiting.lock().remove(&id));
        match caller {
            Some(caller) => drop(caller.send(Ok(response))),
            None => break response.exception(server).unwrap_or_else(|| Failure::garbled(server, "it answers no call")),
        }
    };
    calls.retire(&cause);
    for (_, caller) in calls.waiting.lock().drain() {
        let _ = caller.send(Err(cause.clone()));
    }
}
