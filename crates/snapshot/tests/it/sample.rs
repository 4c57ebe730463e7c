//! A root as HBase leaves it after a split, encoded here by hand.
//!
//! The table `t` was cloned from `ns:old` and then split at `m`. Its parent region is still listed.

use std::path::PathBuf;

use prost::Message;
use prost::encoding::{bytes, uint64};
use skep_fs::{FileSystems, local_url};
use skep_hfile::{Provenance, WriteOptions, write_file};
use skep_model::*;
use skep_snapshot::{ReadOptions, Root, region_name};
use tempfile::TempDir;

pub const CREATED: i64 = 1_000_000;
pub const ROWS: [&str; 5] = ["a", "b", "c", "m", "z"];

pub struct Sample {
    pub dir: TempDir,
    pub schema: proto::TableSchema,
    pub regions: Vec<SampleRegion>,
}

pub struct SampleRegion {
    pub info: proto::RegionInfo,
    /// Name, encoded reference, size.
    pub files: Vec<(String, Option<Vec<u8>>, u64)>,
}

pub fn field(tag: u32, value: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut out = Vec::new();
    bytes::encode(tag, &value.into(), &mut out);
    out
}

fn number(tag: u32, value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    uint64::encode(tag, &value, &mut out);
    out
}

impl SampleRegion {
    pub fn name(&self) -> String {
        region_name(&"t".parse().unwrap(), self.info.start_key(), self.info.id)
    }

    pub fn manifest(&self) -> Vec<u8> {
        let mut family = field(1, "f");
        for (name, reference, size) in &self.files {
            let reference = reference.clone().map_or(Vec::new(), |reference| field(2, reference));
            family.extend(field(2, [field(1, name.clone()), reference, number(3, *size)].concat()));
        }
        [field(2, self.info.encode_to_vec()), field(3, family)].concat()
    }
}

impl Sample {
    /// With the files, and no snapshot yet. Cells live for a minute.
    pub fn new() -> Self {
        let schema = TableSchema::new("t".parse().unwrap(), vec![FamilySchema::new("f").unwrap().with("TTL", 60)]);
        let region = |id, start: &'static str, end: &'static str, split| SampleRegion {
            info: proto::RegionInfo {
                id,
                table: (&schema.name).into(),
                start_key: Some(start.into()),
                end_key: Some(end.into()),
                offline: Some(split),
                split: Some(split),
                replica: None,
            },
            files: Vec::new(),
        };
        let [mut parent, mut low, mut high] =
            [region(1, "", "", true), region(2, "", "m", false), region(2, "m", "", false)];
        let sample = Self { dir: TempDir::new().unwrap(), schema: (&schema).into(), regions: Vec::new() };
        let hfile = |path: String, rows: &[&'static str]| {
            let cell = |row: &&'static str| {
                let key =
                    Key { row: row.as_bytes(), family: b"f", qualifier: b"q", timestamp: CREATED, kind: CellKind::PUT };
                Cell { key, value: b"v" }
            };
            let options = WriteOptions::new(&schema.families[0], &Config::default()).unwrap();
            let (bytes, written) = write_file(&options, rows.iter().map(cell), &Provenance::default()).unwrap();
            sample.write(&path, bytes);
            written.bytes
        };
        let inherited = hfile("archive/data/ns/old/0a/f/01".into(), &["a", "z"]);
        let own = hfile(format!("data/default/t/{}/f/02", parent.name()), &["b", "m"]);
        let mut split_key = Vec::new();
        Key::first_on_row(b"m").encode(&mut split_key);
        for (name, size) in [("ns=old=0a-01", inherited), ("02", own)] {
            parent.files.push((name.into(), None, size));
            for (side, daughter) in [(0, &mut high), (1, &mut low)] {
                let reference = [field(1, split_key.clone()), number(2, side)].concat();
                daughter.files.push((format!("{name}.{}", parent.name()), Some(reference), size));
            }
        }
        low.files.push(("03".into(), None, hfile(format!("data/default/t/{}/f/03", low.name()), &["c"])));
        Self { regions: vec![high, parent, low], ..sample }
    }

    /// With the snapshot `s` in the usual layout.
    pub fn with_snapshot() -> Self {
        let sample = Self::new();
        sample.write_snapshot();
        sample
    }

    pub fn write_snapshot(&self) {
        self.write_description(Some(2));
        let regions = self.regions.iter().flat_map(|region| field(2, region.manifest()));
        self.write(
            ".hbase-snapshot/s/data.manifest",
            [field(1, self.schema.encode_to_vec()), regions.collect()].concat(),
        );
    }

    pub fn write_description(&self, version: Option<i32>) {
        let (name, table, created_millis) = ("s".into(), Some("t".into()), Some(CREATED));
        let description = proto::SnapshotDescription { name, table, created_millis, version, ..Default::default() };
        self.write(".hbase-snapshot/s/.snapshotinfo", description.encode_to_vec());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), bytes).unwrap();
    }

    pub fn root(&self) -> Root {
        Root::new(FileSystems::default(), local_url(self.dir.path()).unwrap())
    }

    pub async fn rows(&self) -> Result<Vec<String>> {
        rows(&*self.root().open("s", &ReadOptions::default()).await?).await
    }
}

pub async fn rows(source: &dyn Source) -> Result<Vec<String>> {
    let cells = skep_testkit::cells(source, &Scan::whole(source.schema())).await?;
    Ok(cells.iter().map(|cell| cell.split('/').next().unwrap().into()).collect())
}
