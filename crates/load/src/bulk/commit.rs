//! A load whose files are written. From here on it needs nothing but its journal, so any process can finish it.

use std::time::Instant;

use futures::future::try_join_all;
use skep_compact::{Hold, hold};
use skep_fs::ScratchDir;
use skep_model::{Error, Progress, Result, Staged};

use super::adopt::{Adoption, outcome};
use super::clean_up::{end, restore_compaction};
use super::copy::Copier;
use super::cut::cell_count;
use super::outlet::Outlet;
use super::read_back::{ReadBack, SAMPLED_CELLS, Sample};
use super::safety::{refuse_crowded_stores, shares};
use super::target::Target;
use super::throttle::Throttle;
use crate::journal::Origin;
use crate::report::with_outcome;
use crate::{Counts, Journal, State};

/// What went into the first target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BulkReport {
    pub counts: Counts,
    /// As they were loaded, after any cuts.
    pub files: Vec<Staged>,
    /// All zero in the embedded store.
    pub read_back: ReadBack,
}

/// Dropping it removes its files, unless a message has told the user how to go on with them.
pub struct StagedLoad {
    journal: Journal,
    targets: Vec<Target>,
    throttle: Throttle,
    scratch: Vec<ScratchDir>,
}

impl StagedLoad {
    pub(super) fn new(journal: Journal, targets: Vec<Target>, scratch: Vec<ScratchDir>) -> Self {
        Self { throttle: Throttle::new(journal.read(|record| record.bandwidth)), journal, targets, scratch }
    }

    /// Takes up a load that [`Journal::check_resumable`] passes. `targets` are its [`Journal::sites`].
    pub async fn resume(journal: Journal, targets: Vec<Target>, progress: &Progress) -> Result<Self> {
        journal.check_resumable()?;
        journal.update(|record| (record.is_kept, record.failure) = (true, None))?;
        let load = Self::new(journal, targets, Vec::new());
        if load.journal.state() == State::Copying { load.distribute(progress).await } else { Ok(load) }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The files that wait for the first target.
    pub fn files(&self) -> Vec<Staged> {
        self.journal.read(|record| record.targets[0].waiting.clone())
    }

    /// Gives every target its files, checked.
    pub(super) async fn distribute(mut self, progress: &Progress) -> Result<Self> {
        progress.begin("copying HFiles");
        let began = Instant::now();
        let deliveries: Vec<_> = (0..self.targets.len()).map(|number| self.deliver(number, progress)).collect();
        let copied_bytes: u64 = match try_join_all(deliveries).await {
            Ok(bytes) => bytes.into_iter().sum(),
            Err(error @ Error::Unavailable(_)) => return Err(self.keep_after(error)),
            Err(error) => return Err(error),
        };
        self.journal.amend(|record| {
            if copied_bytes > 0 {
                (record.copied_bytes, record.copy_millis) = (copied_bytes, began.elapsed().as_millis() as u64);
            }
        });
        self.refuse_crowded_stores().await?;
        self.journal.update(|record| (record.state, record.files) = (State::Staged, Vec::new()))?;
        Ok(self)
    }

    /// Returns how many bytes it copied.
    async fn deliver(&self, number: usize, progress: &Progress) -> Result<u64> {
        let (record, target) = (self.journal.read(Clone::clone), &self.targets[number]);
        let (delivery, is_in_place) = (&record.targets[number], number == 0 && record.origin == Origin::InPlace);
        if !delivery.waiting.is_empty() {
            return Ok(0);
        }
        let mut files = record.files;
        if !is_in_place {
            // A copy that was interrupted starts again.
            target.files.delete(&delivery.dir).await?;
            let spec = target.spec(&delivery.dir, record.stamp.millis).await?;
            let (first, schema) = (&self.targets[0], target.writer.schema());
            let has_form =
                |file: &Staged| first.writer.schema().family(&file.family).ok() == schema.family(&file.family).ok();
            let out = Outlet { files: &target.files, spec: &spec, throttle: &self.throttle };
            let keeps_form = record.origin == Origin::Foreign || files.iter().all(has_form);
            progress.expect(files.iter().map(|file| file.bytes).sum());
            files = Copier { source: &first.files, out, keeps_form, progress }.copy(&files).await?;
        }
        if cell_count(&files) != record.counts.cells {
            let (found, counted) = (cell_count(&files), record.counts.cells);
            return Err(Error::internal(format!("the files hold {found} cells, and the rows had {counted}")));
        }
        let (regions, bytes) = (shares(&target.writer.regions().await?, &files), files.iter().map(|it| it.bytes).sum());
        self.journal
            .amend(|record| (record.targets[number].waiting, record.targets[number].regions) = (files, regions));
        if is_in_place { Ok(0) } else { self.journal.update(|_| ()).map(|()| bytes) }
    }

    async fn refuse_crowded_stores(&self) -> Result<()> {
        for (number, target) in self.targets.iter().enumerate().filter(|(_, target)| target.is_cluster()) {
            let files = self.journal.read(|record| record.targets[number].waiting.clone());
            refuse_crowded_stores(&*target.writer, &files, target.files.config()).await?;
        }
        Ok(())
    }

    /// Leaves the load to wait if it lacks an approval, and says whether it does.
    pub fn stops_for_approval(&mut self) -> Result<bool> {
        let waits = self.journal.read(|record| record.needs_approval && record.approval.is_none());
        if waits {
            self.journal.update(|record| (record.state, record.is_kept) = (State::AwaitingApproval, true))?;
            self.keep();
        }
        Ok(waits)
    }

    /// Loads the files: all at once into the embedded store, and region by region into a cluster, where an error
    /// says how much is in. On return, any later write is newer than the load.
    pub async fn commit(mut self, progress: &Progress) -> Result<BulkReport> {
        if self.stops_for_approval()? {
            return Err(Error::Denied(format!("load {} needs an approval", self.journal.id())));
        }
        if self.journal.state() != State::Loading {
            // A load that has waited meets other stores than it was checked against.
            if self.scratch.is_empty() {
                self.refuse_crowded_stores().await?;
            }
            self.draw_samples().await?;
            self.journal.update(|record| (record.state, record.is_kept) = (State::Loading, true))?;
            self.keep();
        }
        for (number, target) in self.targets.iter().enumerate() {
            if let Err(error) = self.load(number, target, progress).await {
                return Err(self.keep_after(error));
            }
        }
        let (stamp, report) = self.journal.read(|record| {
            let first = &record.targets[0];
            let read_back = first.read_back.unwrap_or_default();
            (record.stamp, BulkReport { counts: record.counts, files: first.loaded.clone(), read_back })
        });
        let accesses: Vec<_> = self.targets.iter().map(Target::access).collect();
        // The outcome stands even if an empty directory stays behind.
        let _ = end(&self.journal, State::Loaded, &accesses).await;
        stamp.wait_until_passed().await;
        Ok(report)
    }

    /// The files are gone once they are loaded, so the journal keeps what is to be read back.
    async fn draw_samples(&self) -> Result<()> {
        for (number, target) in self.targets.iter().enumerate().filter(|(_, target)| target.is_cluster()) {
            let (files, mut sample) = (self.journal.read(|it| it.targets[number].waiting.clone()), Sample::default());
            sample.draw(&target.files, &files, SAMPLED_CELLS).await?;
            self.journal.amend(|record| record.targets[number].sample = sample);
        }
        Ok(())
    }

    async fn load(&self, number: usize, target: &Target, progress: &Progress) -> Result<()> {
        let journal = &self.journal;
        if journal.read(|record| record.holds_compaction && !record.targets[number].waiting.is_empty()) {
            let schema = target.writer.schema();
            // The table's own note says what to restore.
            let intended = Hold { table: schema.name.clone(), previous: None };
            journal.update(|record| record.targets[number].hold = Some(intended))?;
            let taken = hold(&*target.backend, &schema.name).await?;
            journal.amend(|record| record.targets[number].hold = Some(taken));
        }
        Adoption { journal, number, target, throttle: &self.throttle, progress }.run().await?;
        if target.is_cluster() && journal.read(|record| record.targets[number].read_back.is_none()) {
            progress.begin("reading back");
            let sample = journal.read(|record| record.targets[number].sample.clone());
            let table = target.backend.open(&target.writer.schema().name).await?;
            let read_back = sample.read_back(&*table, &*target.writer).await?;
            journal.amend(|record| record.targets[number].read_back = Some(read_back));
        }
        if journal.read(|record| record.targets[number].dir.scheme() == "hdfs") {
            // It takes an administrator's rights, which a load does not need.
            let locality = target.writer.locality().await.ok().flatten();
            journal.amend(|record| record.targets[number].locality = locality);
        }
        restore_compaction(journal, number, &*target.backend).await
    }

    fn keep(&mut self) {
        if self.journal.is_stored() {
            self.scratch.iter_mut().for_each(ScratchDir::keep);
        }
    }

    fn keep_after(&mut self, error: Error) -> Error {
        self.keep();
        self.journal.keep();
        let error = with_outcome(error, &outcome(&self.journal));
        match self.journal.id() {
            _ if !self.journal.is_stored() => error,
            id => with_outcome(
                error,
                &format!("go on with `skep load resume {id}`, or end it with `skep load abort {id}`"),
            ),
        }
    }
}
