//! The runtime for network waits. It is apart from the one that computes, so leases survive a busy query.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name("skep-network").enable_all();
    builder.build().expect("the operating system starts a thread")
});

/// Starts the runtime on first use, so that a process that stays local never pays for it.
pub fn runtime() -> &'static Handle {
    RUNTIME.handle()
}
