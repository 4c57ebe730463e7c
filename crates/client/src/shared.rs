//! A value that is fetched once for all who want it at the same time.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use skep_model::network::runtime;

use crate::failure::Attempt;

type Fetch<T> = Shared<BoxFuture<'static, Attempt<Arc<T>>>>;

/// Those who wait together also fail together, so a dead host costs them one timeout and not one each.
pub struct SharedFetch<T>(Mutex<Option<Fetch<T>>>);

impl<T> Default for SharedFetch<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Send + Sync + 'static> SharedFetch<T> {
    /// The value at hand if it `is_usable`, and otherwise that of a fetch on the network runtime.
    pub fn get<F>(&self, is_usable: impl FnOnce(&T) -> bool, fetch: impl FnOnce() -> F) -> Fetch<T>
    where
        F: Future<Output = Attempt<T>> + Send + 'static,
    {
        let mut slot = self.0.lock();
        slot.take_if(|current| match current.clone().now_or_never() {
            Some(outcome) => !outcome.is_ok_and(|value| is_usable(&value)),
            None => false,
        });
        let start = || runtime().spawn(fetch()).map(|joined| joined?.map(Arc::new)).boxed().shared();
        slot.get_or_insert_with(start).clone()
    }
}
