//! When to try again, and when to give up.

use std::time::{Duration, Instant};

use skep_model::{Error, Result};

use crate::failure::{Attempt, Failure, Remedy, Task, disabled_table, missing_table};
use crate::table_state::TableState;
use crate::{Cluster, clock};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A server that hangs up on a first contact again and again disagrees about TLS.
const HANG_UP_PATIENCE: Duration = Duration::from_secs(2);

/// The failures of one task since it last made progress.
pub struct Retry<'a> {
    cluster: &'a Cluster,
    task: &'a Task,
    started: Instant,
    first_failure: Option<Instant>,
    pause: Duration,
}

impl<'a> Retry<'a> {
    pub fn new(cluster: &'a Cluster, task: &'a Task) -> Self {
        Self { cluster, task, started: Instant::now(), first_failure: None, pause: Duration::ZERO }
    }

    pub fn note_progress(&mut self) {
        (self.first_failure, self.pause) = (None, Duration::ZERO);
    }

    /// Returns when it is time for the next attempt. The first after progress costs nothing and comes at once.
    pub async fn after(&mut self, mut failure: Failure) -> Result<()> {
        if matches!(failure.remedy, Remedy::Fail | Remedy::Divide) {
            return Err(failure.into_error(self.task));
        }
        if let (Remedy::FindRegion, Some(table)) = (failure.remedy, &self.task.table) {
            // A disabled or deleted table looks like a region that is on the move.
            match self.cluster.try_table_state(table).await {
                Ok(None) => return Err(missing_table(table)),
                Ok(Some(TableState::Disabled | TableState::Disabling)) => return Err(disabled_table(table)),
                _ => {}
            }
        }
        let settings = self.cluster.settings();
        let (mut waited, mut limit) = (self.first_failure.map(|first| first.elapsed()), settings.retry_timeout);
        if !self.cluster.transport().has_made_contact() {
            (waited, limit) = (Some(self.started.elapsed()), limit.min(settings.contact_timeout));
            if failure.is_hang_up {
                limit = limit.min(HANG_UP_PATIENCE);
            }
        }
        if let Some(waited) = waited.filter(|&waited| waited >= limit) {
            failure.message += &format!(" (gave up after {:.1} s)", waited.as_secs_f64());
            return Err(failure.into_error(self.task));
        }
        self.first_failure.get_or_insert_with(Instant::now);
        self.cluster.meter().add(|counters| counters.retries += 1);

        let mut pause = self.pause.mul_f64(rand::random_range(0.75..1.25));
        if let Remedy::Yield(least) = failure.remedy {
            pause += least;
        }
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        if !pause.is_zero() {
            clock::sleep(pause.min(limit - waited.unwrap_or_default())).await;
        }
        Ok(())
    }
}

impl Cluster {
    /// Runs `attempt` until it succeeds, fails for good or runs out of time.
    pub(crate) async fn retrying<T, F>(&self, task: &Task, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Attempt<T>>,
    {
        let mut retry = Retry::new(self, task);
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(failure) => retry.after(failure).await?,
            }
        }
    }

    /// Waits for work that the cluster does in the background. Most ends soon, so it asks often at first.
    pub(crate) async fn poll_until<F>(&self, task: &Task, is_done: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = Result<bool>>,
    {
        let (started, limit) = (Instant::now(), self.settings().procedure_timeout);
        while !is_done().await? {
            let waited = started.elapsed();
            if waited >= limit {
                let (action, address, seconds) = (&task.action, self.address(), waited.as_secs());
                return Err(Error::Unavailable(format!(
                    "cannot {action}: the cluster at {address} has not finished after {seconds} s, and may still do so"
                )));
            }
            clock::sleep((waited / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
        }
        Ok(())
    }
}
