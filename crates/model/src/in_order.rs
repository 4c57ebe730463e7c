//! Streams that run side by side and are read one after another.

use futures::stream::{self, BoxStream, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::Result;

/// The items of all `streams`, in order. `width` of them run at once as tasks, each up to `depth` items ahead.
pub fn in_order<T: Send + 'static>(
    streams: Vec<BoxStream<'static, Result<T>>>,
    width: usize,
    depth: usize,
) -> BoxStream<'static, Result<T>> {
    if width <= 1 || streams.len() <= 1 {
        return stream::iter(streams).flatten().boxed();
    }
    let start = move |mut items: BoxStream<'static, Result<T>>| {
        let (sender, mut receiver) = mpsc::channel(depth);
        // Dropping the set stops the task.
        let mut task = JoinSet::new();
        task.spawn(async move {
            while let Some(item) = items.next().await
                && sender.send(item).await.is_ok()
            {}
        });
        let panic = stream::once(async move { task.join_next().await?.err().map(|error| Err(error.into())) });
        let items = stream::poll_fn(move |context| receiver.poll_recv(context));
        std::future::ready(items.chain(panic.filter_map(std::future::ready)).boxed())
    };
    stream::iter(streams).map(start).buffered(width).flatten().boxed()
}
