//! CPU work on the runtime's blocking threads. Dropping a future or stream stops it after the steps under way.

use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use skep_model::Result;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub async fn blocking<R: Send + 'static>(work: impl FnOnce() -> Result<R> + Send + 'static) -> Result<R> {
    tokio::task::spawn_blocking(work).await?
}

/// Maps `items` in order, with at most `window` of them begun and not yet taken.
pub fn map_in_order<T: Send + 'static, R: Send + 'static>(
    items: impl Iterator<Item = T>,
    window: usize,
    work: impl Fn(T) -> Result<R> + Send + Sync + 'static,
) -> impl Stream<Item = Result<R>> {
    let work = Arc::new(work);
    let begin = move |item| {
        let work = work.clone();
        blocking(move || work(item))
    };
    stream::iter(items).map(begin).buffered(window)
}
