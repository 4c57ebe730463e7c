//! Timers of the network runtime, so that the client's futures can be polled from any executor.

use std::time::Duration;

use skep_model::network::runtime;
use tokio::time::{Sleep, Timeout};

pub fn sleep(duration: Duration) -> Sleep {
    let _context = runtime().enter();
    tokio::time::sleep(duration)
}

pub fn timeout<F: Future>(duration: Duration, future: F) -> Timeout<F> {
    let _context = runtime().enter();
    tokio::time::timeout(duration, future)
}
