//! A load from its checks until its files are written.

use skep_fs::{FileSystems, ScratchDir, Url, UrlExt};
use skep_model::{Error, Progress, Result, Staged};
use uuid::Uuid;

use super::commit::StagedLoad;
use super::cut::cell_count;
use super::foreign::ForeignFiles;
use super::outlet::Outlet;
use super::safety::refuse_bypass;
use super::spec::FileSpec;
use super::stamp::Stamp;
use super::target::Target;
use super::throttle::Throttle;
use super::write::{StagedFiles, write_through};
use crate::journal::{Delivery, Origin};
use crate::put::check_timestamp;
use crate::report::with_outcome;
use crate::{Counts, Journal, Sorted, State};

/// Others may pass through but not list, so only those told the inner directory's name can reach it.
const OUTER_MODE: u32 = 0o711;
const PLAIN_MODE: u32 = 0o755;

#[derive(Clone, Debug, Default)]
pub struct BulkOptions {
    /// `hbase.put.timestamp`: for rows that have none of their own, in place of the load's.
    pub timestamp: Option<i64>,
    /// The [`BulkLoad::timestamp`] that the clocks gave this table's last load, which this one must be above.
    pub last_timestamp: Option<i64>,
    /// `skep.load.allow.bypass`: loads although the table has replicas or coprocessors that will not see it.
    pub allow_bypass: bool,
    /// `hfile.temp.path`: where the files are written. From another file system than the table's they are copied.
    pub temp_dir: Option<Url>,
    /// The bytes a second that go to all targets together; 0 is no cap. `None` is 100 MB/s over a network.
    pub bandwidth: Option<u64>,
    /// Whether [`StagedLoad::commit`] must wait for [`Journal::approve`].
    pub needs_approval: bool,
    /// Whether the table's automatic compactions are off while the files go in.
    pub holds_compaction: bool,
}

/// A load that awaits its rows. Dropping it removes its staging directories.
pub struct BulkLoad {
    journal: Journal,
    targets: Vec<Target>,
    spec: FileSpec,
    scratch: Vec<ScratchDir>,
}

impl BulkLoad {
    /// Call it before the input is read, so that writes made meanwhile are newer than the load.
    /// The files are written for the first of `targets`.
    pub async fn begin(
        journal: Journal,
        targets: Vec<Target>,
        mut families: Vec<String>,
        options: &BulkOptions,
    ) -> Result<Self> {
        let first = targets.first().ok_or_else(|| Error::internal("a load has no target"))?;
        let given = options.timestamp.map(check_timestamp).transpose()?.or(first.writer.stamp());
        families.sort();
        families.dedup();
        let (mut dirs, mut specs) = (Vec::new(), Vec::new());
        for (number, target) in targets.iter().enumerate() {
            if target.is_cluster() && !options.allow_bypass {
                refuse_bypass(target.writer.schema(), &families)?;
            }
            let own = target.writer.staging().await?;
            let is_usable = |dir: &&Url| number == 0 && target.files.same_file_system(dir, &own);
            let (outer, inner) = new_dirs(options.temp_dir.as_ref().filter(is_usable).unwrap_or(&own))?;
            let spec = target.spec(&inner, 0).await?;
            families.iter().try_for_each(|family| spec.write_options(family).map(drop))?;
            dirs.push((number, outer));
            specs.push(spec);
        }
        let mut spec = specs[0].clone();
        if let Some(offline) = options.temp_dir.as_ref().filter(|dir| !first.files.same_file_system(dir, &spec.dir)) {
            let (outer, inner) = new_dirs(offline)?;
            dirs.push((0, outer));
            // The copy is decoded.
            (spec.dir, spec.dir_mode, spec.decode_to_check, spec.placement) = (inner, PLAIN_MODE, false, false);
        }

        journal.update(|record| {
            let delivery = |(target, spec): (&Target, FileSpec)| Delivery::new(target.site.clone(), spec.dir);
            record.targets = targets.iter().zip(specs).map(delivery).collect();
            record.scratch = dirs.clone();
            (record.bandwidth, record.needs_approval) = (options.bandwidth, options.needs_approval);
            record.holds_compaction = options.holds_compaction;
        })?;
        let mut scratch = Vec::new();
        for (number, dir) in dirs {
            let made = make_scratch(&targets[number].files, dir).await;
            // What cannot be made often cannot be removed either.
            let forget_the_rest = |_: &Error| journal.amend(|record| record.scratch.truncate(scratch.len()));
            let explain = |error| with_outcome(error, "the load cannot stage its files there, and nothing was loaded");
            scratch.push(made.inspect_err(forget_the_rest).map_err(explain)?);
        }
        let mut stamps = Vec::from_iter(given.map(Stamp::given));
        for (target, dir) in targets.iter().zip(&scratch).filter(|_| given.is_none()) {
            stamps.push(Stamp::from_clocks(&target.files, dir.url(), options.last_timestamp).await?);
        }
        let stamp = stamps.into_iter().reduce(Stamp::later_of).unwrap_or_default();
        journal.amend(|record| record.stamp = stamp);
        spec.timestamp = stamp.millis;
        Ok(Self { journal, targets, spec, scratch })
    }

    /// For the rows of an UPDATE or a DELETE. Their conditions are not tested: the load is older than any write
    /// that the statement did not read.
    pub fn of_changes(mut self) -> Self {
        self.spec.holds_changes = true;
        self
    }

    /// What rows without a timestamp of their own get.
    pub fn timestamp(&self) -> i64 {
        self.spec.timestamp
    }

    /// For [`write_files`](super::write_files) on other machines, whose results go to [`Self::accept`].
    pub fn spec(&self) -> &FileSpec {
        &self.spec
    }

    pub async fn stage(self, sorted: &Sorted, progress: &Progress) -> Result<StagedLoad> {
        let bandwidth = if self.is_in_place() { self.journal.read(|record| record.bandwidth) } else { Some(0) };
        let out = Outlet { files: &self.targets[0].files, spec: &self.spec, throttle: &Throttle::new(bandwidth) };
        self.journal.amend(|record| record.blank_rows = sorted.blank_rows);
        let staged = write_through(out, sorted, progress).await?;
        self.accept(staged, progress).await
    }

    /// Takes the files that are to be loaded. Others in the directory are not.
    pub async fn accept(self, StagedFiles { files, counts }: StagedFiles, progress: &Progress) -> Result<StagedLoad> {
        let origin = if self.is_in_place() { Origin::InPlace } else { Origin::Offline };
        self.distribute(origin, files, counts, progress).await
    }

    pub async fn accept_foreign(self, ForeignFiles(files): ForeignFiles, progress: &Progress) -> Result<StagedLoad> {
        let counts = Counts { cells: cell_count(&files), ..Counts::default() };
        self.distribute(Origin::Foreign, files, counts, progress).await
    }

    fn is_in_place(&self) -> bool {
        self.journal.read(|record| record.targets[0].dir == self.spec.dir)
    }

    async fn distribute(
        self,
        origin: Origin,
        files: Vec<Staged>,
        counts: Counts,
        progress: &Progress,
    ) -> Result<StagedLoad> {
        self.journal.update(|record| {
            (record.state, record.origin, record.files, record.counts) = (State::Copying, origin, files, counts);
        })?;
        StagedLoad::new(self.journal, self.targets, self.scratch).distribute(progress).await
    }
}

async fn make_scratch(files: &FileSystems, dir: Url) -> Result<ScratchDir> {
    if let Some(parent) = dir.parent() {
        files.mkdirs(&parent, PLAIN_MODE).await?;
    }
    ScratchDir::create(files, dir, OUTER_MODE).await
}

/// The directory that the load removes, and the one in it that holds the files.
fn new_dirs(parent: &Url) -> Result<(Url, Url)> {
    let outer = parent.child(&format!("skep-load-{}", Uuid::new_v4().simple()))?;
    let inner = outer.child(&Uuid::new_v4().simple().to_string())?;
    Ok((outer, inner))
}
