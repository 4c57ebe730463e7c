//! Brings files to a cluster's own file system, one for each of its regions and families. A RegionServer would copy
//! them too, but at full speed and while it holds the region's lock.

use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::{FileSystems, UrlExt};
use skep_model::{Error, Progress, Result, Staged};
use tokio::sync::Semaphore;

use super::cut::cut;
use super::outlet::Outlet;
use super::spec::{FileSpec, region_of};
use super::verify::Fingerprint;

const READ_BYTES: u64 = 1 << 20;
const RUNS_AT_ONCE: usize = 4;
/// The others are read back meanwhile. If all sent at once they would end together, and the link would then idle.
const SENDERS: usize = 2;

pub struct Copier<'a> {
    source: &'a FileSystems,
    out: Outlet<'a>,
    /// Whether the target wants the codec, encoding and bloom filter that the files have.
    keeps_form: bool,
    progress: &'a Progress,
    senders: Semaphore,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a FileSystems, out: Outlet<'a>, keeps_form: bool, progress: &'a Progress) -> Self {
        Self { source, out, keeps_form, progress, senders: Semaphore::new(SENDERS) }
    }

    /// The copies by first row and family, all read back.
    pub async fn copy(&self, files: &[Staged]) -> Result<Vec<Staged>> {
        let runs = runs(files, self.out.spec);
        let copies: Vec<_> = runs.iter().map(|run| self.copy_run(run)).collect();
        let mut copies: Vec<_> = stream::iter(copies).buffer_unordered(RUNS_AT_ONCE).try_concat().await?;
        copies.sort_by(|a, b| (&a.first_row, &a.family).cmp(&(&b.first_row, &b.family)));
        Ok(copies)
    }

    async fn copy_run(&self, run: &[Staged]) -> Result<Vec<Staged>> {
        let throttle = self.out.throttle.reading(&run[0].url);
        let out = Outlet { throttle: &throttle, ..self.out };
        if let [file] = run
            && self.keeps_form
            && let Some(region) = out.spec.region_holding(file)
        {
            return Ok(vec![self.copy_bytes(file, region, out).await?]);
        }
        let parts = cut(self.source, run, out).await?;
        self.progress.advance(0, run.iter().map(|file| file.bytes).sum());
        Ok(parts)
    }

    async fn copy_bytes(&self, file: &Staged, region: usize, out: Outlet<'_>) -> Result<Staged> {
        let source = self.source.open(&file.url).await?;
        if source.len() != file.bytes {
            return Err(Error::corrupt(file.url.to_hadoop(), 0, format!("it no longer has {} bytes", file.bytes)));
        }
        let turn = self.senders.acquire().await.map_err(Error::internal)?;
        let (mut writer, mut fingerprint) = (out.create(region, &file.family).await?, Fingerprint::default());
        let read = |start: u64| source.read_range(start..file.bytes.min(start + READ_BYTES));
        let mut reads = stream::iter((0..file.bytes).step_by(READ_BYTES as usize)).map(read).buffered(2).boxed();
        while let Some(bytes) = reads.try_next().await? {
            fingerprint.add(&bytes);
            self.progress.advance(0, bytes.len() as u64);
            out.throttle.write(&mut writer, bytes).await?;
        }
        drop(turn);
        let copy = Staged { url: writer.url().clone(), ..file.clone() };
        writer.finish().await?;
        // Decoding also finds damage that the source took after it was written.
        fingerprint.verify(out.files, &copy, true).await?;
        Ok(copy)
    }
}

/// Groups the files that are to be joined: of one family, ascending, and each starting in the region where the one
/// before it ends. Files that overlap stay apart.
fn runs(files: &[Staged], spec: &FileSpec) -> Vec<Vec<Staged>> {
    let mut files = files.to_vec();
    files.sort_by(|a, b| (&a.family, &a.first_row).cmp(&(&b.family, &b.first_row)));
    let (mut closed, mut open) = (Vec::new(), Vec::<Vec<Staged>>::new());
    for file in files {
        let region = region_of(&spec.splits, &file.first_row);
        let is_behind = |run: &mut Vec<Staged>| {
            run.last()
                .is_some_and(|last| last.family != file.family || region_of(&spec.splits, &last.last_row) < region)
        };
        closed.extend(open.extract_if(.., is_behind));
        let precedes = |last: &Staged| last.last_row < file.first_row;
        match open.iter_mut().find(|run| run.last().is_some_and(precedes)) {
            Some(run) => run.push(file),
            None => open.push(vec![file]),
        }
    }
    closed.extend(open);
    closed
}
