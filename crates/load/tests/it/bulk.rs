//! Loads into the embedded store, some through a writer that passes for a cluster's.

use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, TryStreamExt};
use skep_fs::{FaultyDisk, FileSystems, Operation, Url, UrlExt, local_url};
use skep_load::{Access, BulkLoad, BulkOptions, BulkReport, Journal, Site, StagedLoad};
use skep_model::{
    Adopted, Backend, CellBatch, Durability, KeyRange, KeyRanges, Progress, Region, Result, Scan, Split, Staged,
    TableName, TableSchema, Writer,
};
use skep_store::Store;
use tempfile::TempDir;

use crate::model::{Cells, Input, assert_fails, owned, schema};

/// A table, and a directory in which its loads stage.
pub struct Target {
    pub files: FileSystems,
    pub backend: Arc<dyn Backend>,
    pub table: TableName,
    pub options: BulkOptions,
    dir: TempDir,
}

impl Target {
    pub async fn create(files: FileSystems, backend: Arc<dyn Backend>, schema: &TableSchema, splits: &[Bytes]) -> Self {
        backend.create_table(schema, splits).await.unwrap();
        Self {
            files,
            backend,
            table: schema.name.clone(),
            options: BulkOptions::default(),
            dir: TempDir::new().unwrap(),
        }
    }

    pub async fn embedded(schema: &TableSchema, splits: &[Bytes]) -> Self {
        let dir = TempDir::new().unwrap();
        let store = Store::new(FileSystems::default(), &dir.path().join("store")).unwrap();
        let mut target = Self { dir, ..Self::create(FileSystems::default(), Arc::new(store), schema, splits).await };
        target.options.temp_dir = Some(local_url(target.staging()).unwrap());
        target
    }

    fn staging(&self) -> PathBuf {
        self.dir.path().join("staging")
    }

    pub fn left_in_staging(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.staging()).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    pub async fn writer(&self) -> Arc<dyn Writer> {
        self.backend.writer(&self.table).await.unwrap()
    }

    pub fn access(&self) -> Access {
        Access { files: self.files.clone(), backend: self.backend.clone(), site: Site::default() }
    }

    pub async fn begin(&self, journal: Journal, targets: Vec<skep_load::Target>, input: &Input) -> Result<BulkLoad> {
        let families: Vec<_> = input.columns.iter().map(|column| column.family.clone()).collect();
        BulkLoad::begin(journal, targets, families, &self.options).await
    }

    pub async fn stage(&self, writer: Arc<dyn Writer>, input: &Input) -> Result<(StagedLoad, i64)> {
        let load = self.begin(Journal::in_memory(self.table.clone()), vec![self.access().with_writer(writer)], input);
        let load = load.boxed().await?;
        let (timestamp, sorted) = (load.timestamp(), input.sort(1 << 30, self.dir.path()).await);
        Ok((tokio::spawn(async move { load.stage(&sorted, &Progress::default()).await }).await??, timestamp))
    }

    pub async fn load(&self, writer: Arc<dyn Writer>, input: &Input) -> Result<(BulkReport, i64)> {
        let (staged, timestamp) = self.stage(writer, input).await?;
        Ok((tokio::spawn(async move { staged.commit(&Progress::default()).await }).await??, timestamp))
    }

    pub async fn cells(&self) -> Cells {
        let source = self.backend.open(&self.table).await.unwrap();
        let scan = Scan { max_versions: 10, ..Scan::whole(source.schema()) };
        let batches: Vec<_> =
            source.scan(&scan, Split { ranges: KeyRanges::all(), bytes: 0 }).try_collect().await.unwrap();
        batches.iter().flat_map(|batch| batch.cells().map(owned)).collect()
    }
}

/// Has no stamp, like a cluster's writer, and can misinform.
struct Disguised {
    inner: Arc<dyn Writer>,
    /// So many times it claims that the table has one region.
    stale_answers: AtomicUsize,
    /// What it answers for the files of family `g`, in place of loading them.
    answer_for_g: Option<Adopted>,
    store_files: usize,
}

impl Disguised {
    async fn new(target: &Target) -> Self {
        Self { inner: target.writer().await, stale_answers: 0.into(), answer_for_g: None, store_files: 0 }
    }
}

#[async_trait]
impl Writer for Disguised {
    fn schema(&self) -> &TableSchema {
        self.inner.schema()
    }

    fn stamp(&self) -> Option<i64> {
        None
    }

    async fn regions(&self) -> Result<Vec<Region>> {
        match self.stale_answers.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) {
            Ok(_) => Ok(vec![Region { name: "old".into(), range: KeyRange::ALL, server: None }]),
            Err(_) => self.inner.regions().await,
        }
    }

    async fn mutate(&self, cells: CellBatch, durability: Durability) -> Result<()> {
        self.inner.mutate(cells, durability).await
    }

    async fn staging(&self) -> Result<Url> {
        self.inner.staging().await
    }

    async fn adopt(&self, files: &[Staged]) -> Result<Vec<Adopted>> {
        let Some(answer) = &self.answer_for_g else { return self.inner.adopt(files).await };
        let of_f: Vec<_> = files.iter().filter(|file| file.family == "f").cloned().collect();
        self.inner.adopt(&of_f).await?;
        Ok(files.iter().map(|file| if file.family == "f" { Adopted::Loaded } else { answer.clone() }).collect())
    }

    async fn store_files(&self, _: &Region, _: &str) -> Result<Vec<String>> {
        Ok(vec![String::new(); self.store_files])
    }
}

pub fn eighths(rows: usize) -> Vec<Bytes> {
    (1..8).map(|part| format!("{:05}", part * rows / 8).into()).collect()
}

pub fn plain() -> TableSchema {
    schema("t", |family| family.with("BLOCKSIZE", 1024))
}

#[tokio::test]
async fn a_load_has_one_file_for_each_region_and_family_in_the_familys_form() {
    let schema = schema("t", |family| family.with("COMPRESSION", "GZ").with("DATA_BLOCK_ENCODING", "FAST_DIFF"));
    let (target, input) = (Target::embedded(&schema, &eighths(800)).await, Input::numbered(800, 3));
    let writer = target.writer().await;
    let stamp = writer.stamp().unwrap();
    let (staged, _) = target.stage(writer, &input).await.unwrap();
    let file = skep_hfile::HFile::open(target.files.open(&staged.files()[0].url).await.unwrap()).await.unwrap();
    let mut summary = Vec::new();
    skep_hfile::print_summary(&file, &mut summary).unwrap();
    let summary = String::from_utf8(summary).unwrap();
    assert!(summary.contains("FAST_DIFF") && summary.contains("GZ"), "{summary}");
    assert!(target.cells().await.is_empty());

    let report = staged.commit(&Progress::default()).await.unwrap();
    assert_eq!((report.files.len(), report.counts), (16, input.expected(stamp).1));
    assert!(target.cells().await == input.expected(stamp).0);
    assert!(target.load(target.writer().await, &Input::numbered(0, 1)).await.unwrap().0.files.is_empty());
    assert!(target.left_in_staging().is_empty());
}

#[tokio::test]
async fn files_for_one_region_load_whole_after_it_has_split_into_eight() {
    let (target, input) = (Target::embedded(&plain(), &eighths(30_000)).await, Input::numbered(30_000, 1));
    let writer = Disguised { stale_answers: 3.into(), ..Disguised::new(&target).await };
    let (report, stamp) = target.load(Arc::new(writer), &input).await.unwrap();
    assert!(skep_model::now_millis() > stamp);
    assert_eq!(report.files.len(), 16);
    assert!((900..1300).contains(&report.read_back.sampled) && report.read_back.behind_newer_cells == 0, "{report:?}");
    assert!(target.cells().await == input.expected(stamp).0);
}

#[tokio::test]
async fn a_load_that_is_partial_or_invisible_fails_and_says_so() {
    for (answer, message) in [
        (Adopted::Loaded, "row '00000' lacks its cell g:'a'"),
        (Adopted::Refused("no".into()), "no; 10 cells were loaded into t, 0 are in doubt and 10 were not loaded"),
        (Adopted::Unknown("cut".into()), "cut; 10 cells were loaded into t, 0 are in doubt and 10 were not"),
        (Adopted::Misfit, "through 10 rounds"),
    ] {
        let target = Target::embedded(&plain(), &[]).await;
        let writer = Disguised { answer_for_g: Some(answer), ..Disguised::new(&target).await };
        assert_fails(target.load(Arc::new(writer), &Input::numbered(10, 1)).await, message);
        assert!(target.left_in_staging().is_empty());
    }
}

#[tokio::test]
async fn replicas_coprocessors_and_crowded_stores_are_refused() {
    let input = Input::numbered(10, 1);
    let mut hooked = plain();
    hooked.attributes.insert("coprocessor$1".into(), "|org.example.Indexer|1|".into());
    let replicated = schema("t", |family| family.with("REPLICATION_SCOPE", 1));
    for (schema, message) in [(hooked, "has coprocessors"), (replicated, "family f of table t is replicated")] {
        let mut target = Target::embedded(&schema, &[]).await;
        assert_fails(target.load(Arc::new(Disguised::new(&target).await), &input).await, message);
        assert!(!target.staging().exists());

        target.options.allow_bypass = true;
        let crowded = Disguised { store_files: 12, ..Disguised::new(&target).await };
        assert_fails(target.load(Arc::new(crowded), &input).await, "has 12 files and the load would add 1");
        assert!(target.cells().await.is_empty() && target.left_in_staging().is_empty());
        target.load(Arc::new(Disguised::new(&target).await), &input).await.unwrap();
    }
}

#[tokio::test]
async fn a_load_hides_its_directory_and_removes_nothing_else() {
    let (target, input) = (Target::embedded(&plain(), &[]).await, Input::numbered(10, 1));
    let writer = target.writer().await;
    let (other, _) = target.stage(writer.clone(), &Input::numbered(20, 1)).await.unwrap();
    let [others_dir] = &target.left_in_staging()[..] else { panic!("one directory") };
    assert_eq!(others_dir.metadata().unwrap().permissions().mode() & 0o066, 0);
    let stray = target.staging().join("stray");
    std::fs::copy(other.files()[0].url.local_path().unwrap(), &stray).unwrap();

    let (_, stamp) = target.load(writer, &input).await.unwrap();
    assert_eq!(target.cells().await, input.expected(stamp).0);
    assert_eq!(target.left_in_staging().len(), 2);
    drop(other);
    assert_eq!(target.left_in_staging(), [stray]);
}

#[tokio::test]
async fn a_byte_that_flips_in_staging_stops_the_load() {
    let mut target = Target::embedded(&plain(), &[]).await;
    for quarter in 0..=4 {
        target.files = FileSystems::default().with_faults(FaultyDisk::new(move |_, operation, url| {
            if operation == Operation::Open {
                let file = std::fs::File::options().read(true).write(true).open(url.local_path().unwrap()).unwrap();
                let (mut byte, offset) = ([0], (file.metadata().unwrap().len() - 1) * quarter / 4);
                file.read_exact_at(&mut byte, offset).unwrap();
                file.write_all_at(&[byte[0] ^ 1], offset).unwrap();
            }
            false
        }));
        assert_fails(target.load(target.writer().await, &Input::numbered(1000, 1)).await, "is damaged");
        assert!(target.cells().await.is_empty() && target.left_in_staging().is_empty());
    }
}

#[tokio::test]
async fn any_failed_call_leaves_the_table_and_staging_empty() {
    let (mut target, input) = (Target::embedded(&plain(), &["00050".into()]).await, Input::numbered(100, 1));
    for call in 1.. {
        target.files = FileSystems::default().with_faults(FaultyDisk::fail_nth(call));
        let result = target.load(target.writer().await, &input).await;
        assert!(target.left_in_staging().is_empty(), "call {call}");
        if let Ok((_, stamp)) = result {
            assert!(call > 20 && target.cells().await == input.expected(stamp).0);
            break;
        }
        assert!(target.cells().await.is_empty(), "call {call}");
    }
}
