//! A load whose files are written. From here on it needs nothing but its journal, so any process can finish it.

use std::time::Instant;

use futures::future::try_join_all;
use skep_fs::ScratchDir;
use skep_model::{Error, Progress, Result, Staged};

use super::adopt::{Adoption, outcome};
use super::clean_up::end;
use super::copy::Copier;
use super::cut::cell_count;
use super::holds::{hold_compaction, restore_compaction};
use super::outlet::Outlet;
use super::read_back::{ReadBack, SAMPLED_CELLS, Sample};
use super::safety::{refuse_crowded_stores, shares};
use super::settle::settle;
use super::target::Target;
use super::throttle::Throttle;
use super::verify::check_again;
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
    /// Whether another process last checked the files and the stores.
    has_waited: bool,
}

impl StagedLoad {
    pub(super) fn new(journal: Journal, targets: Vec<Target>, scratch: Vec<ScratchDir>) -> Self {
        let throttle = Throttle::new(journal.read(|record| record.bandwidth));
        Self { throttle, journal, targets, scratch, has_waited: false }
    }

    /// Takes up a load that [`Journal::check_resumable`] passes. `targets` are its [`Journal::sites`].
    pub async fn resume(journal: Journal, targets: Vec<Target>, progress: &Progress) -> Result<Self> {
        journal.check_resumable()?;
        journal.update(|record| (record.is_kept, record.failure) = (true, None))?;
        let load = Self { has_waited: true, ..Self::new(journal, targets, Vec::new()) };
        if load.journal.state() == State::Copying { load.distribute(progress).await } else { Ok(load) }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// The files that wait for the first target.
    pub fn files(&self) -> Vec<Staged> {
        self.waiting(0)
    }

    fn waiting(&self, number: usize) -> Vec<Staged> {
        self.journal.read(|record| record.targets[number].waiting.clone())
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
        self.refuse_crowded_stores().await.map_err(|error| with_outcome(error, "nothing was loaded"))?;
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
            files = Copier::new(&first.files, out, keeps_form, progress).copy(&files).await?;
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
            refuse_crowded_stores(&*target.writer, &self.waiting(number), target.files.config()).await?;
        }
        Ok(())
    }

    /// While a load waits, its files may be damaged and its stores may fill.
    async fn check_again(&self, progress: &Progress) -> Result<()> {
        for (number, target) in self.targets.iter().enumerate() {
            settle(&self.journal, number, target).await?;
            check_again(&target.files, &self.waiting(number), progress).await?;
        }
        self.refuse_crowded_stores().await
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
        if self.has_waited
            && let Err(error) = self.check_again(progress).await
        {
            return Err(self.keep_after(error));
        }
        if self.journal.state() != State::Loading {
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
            let mut sample = Sample::default();
            sample.draw(&target.files, &self.waiting(number), SAMPLED_CELLS).await?;
            self.journal.amend(|record| record.targets[number].sample = sample);
        }
        Ok(())
    }

    async fn load(&self, number: usize, target: &Target, progress: &Progress) -> Result<()> {
        let journal = &self.journal;
        if journal.read(|record| record.holds_compaction && !record.targets[number].waiting.is_empty()) {
            hold_compaction(journal, number, target.backend.clone()).await?;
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
