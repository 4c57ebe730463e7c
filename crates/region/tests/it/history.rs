//! Random families, files and scans.

use std::cmp::Reverse;

use bytes::Bytes;
use rand::prelude::*;
use skep_hfile::{BloomKind, Encoding, Provenance, WriteOptions, write_file};
use skep_model::*;
use skep_region::*;

use crate::tables::*;

const QUALIFIERS: [&str; 5] = ["", "a", "ab", "b", "c"];
/// Against a TTL of 5 seconds, the first four have expired.
const TIMESTAMPS: [i64; 8] = [0, 1, NOW - 6000, NOW - 5001, NOW - 5000, NOW - 10, NOW, NOW + 5];

pub struct History {
    pub families: Vec<FamilySchema>,
    /// With the oldest first.
    pub files: Vec<File>,
    pub memory: Vec<Entry>,
    rows: usize,
}

pub struct File {
    pub family: String,
    pub name: String,
    pub bytes: Bytes,
    /// With the sequence ids that they count as having.
    pub entries: Vec<Entry>,
}

fn row_key(row: usize) -> String {
    format!("r{row:02}{}", "-".repeat(row % 4 * 7))
}

impl History {
    pub fn random(rng: &mut StdRng) -> Self {
        Self::random_where(rng, |_| true)
    }

    /// The files hold only such cells as `is_allowed`.
    pub fn random_where(rng: &mut StdRng, is_allowed: fn(&Entry) -> bool) -> Self {
        let family = |name| {
            (FamilySchema::new(name).unwrap())
                .with("VERSIONS", rng.random_range(2..4) + 3 * rng.random_range(0..2) - 1)
                .with("TTL", [5, i32::MAX, i32::MAX].choose(rng).unwrap())
                .with("MIN_VERSIONS", rng.random_range(0..2))
                .with("KEEP_DELETED_CELLS", ["FALSE", "FALSE", "TRUE", "TTL"].choose(rng).unwrap())
        };
        let families: Vec<_> = ["f", "g"].map(family).into();
        let (rows, family_count) = (*[2, 8, 40].choose(rng).unwrap(), rng.random_range(1..=2));
        let mut files = Vec::new();
        for age in 0..*[1, 1, 2, 3, 9].choose(rng).unwrap() {
            let family = &families[rng.random_range(0..family_count)].name;
            let (id, is_bulk) = (10 * (age + 1), rng.random_bool(0.3));
            let mut entries = random_entries(rng, rows, family, &format!("file{age}"));
            entries.retain(is_allowed);
            for entry in &mut entries {
                entry.sequence_id = *[0, id - 5, id - 1].choose(rng).unwrap();
            }
            let options = WriteOptions {
                encoding: *Encoding::ALL.choose(rng).unwrap(),
                bloom: *[None, Some(BloomKind::Row), Some(BloomKind::RowColumn)].choose(rng).unwrap(),
                ..write_options(family, *[1, 100, 400, 10_000].choose(rng).unwrap())
            };
            let provenance = Provenance { sequence_id: (!is_bulk).then_some(id), ..Provenance::default() };
            let bytes = write_file(&options, entries.iter().map(Entry::stored), &provenance).unwrap().0;
            let mut name = format!("{:x}", rng.random::<u64>());
            if is_bulk {
                name += &format!("_SeqId_{id}_");
                entries.iter_mut().for_each(|entry| entry.sequence_id = id);
            }
            files.push(File { family: family.clone(), name, bytes, entries });
        }
        let mut memory = Vec::new();
        for family in &families[..rng.random_range(0..=family_count) * rng.random_range(0..2)] {
            let entries = random_entries(rng, rows, &family.name, "memory").into_iter();
            memory.extend(entries.map(|entry| Entry { tags: vec![], sequence_id: i64::MAX, ..entry }));
        }
        memory.sort_by(|a, b| a.key().cmp(&b.key()));
        Self { families, files, memory, rows }
    }

    /// In the order of a merge.
    pub fn entries(&self) -> Vec<&Entry> {
        let mut entries: Vec<_> = self.files.iter().rev().flat_map(|file| &file.entries).chain(&self.memory).collect();
        entries.sort_by_key(|entry| (entry.key(), Reverse(entry.sequence_id)));
        entries
    }

    pub fn region(&self) -> RegionFiles {
        let files = self.files.iter().map(|file| store_file(&file.family, &file.name, file.bytes.clone())).collect();
        RegionFiles {
            range: KeyRange::ALL,
            files,
            memory: self.memory.iter().map(|entry| entry.stored().cell).collect(),
        }
    }

    pub fn source(&self, regions: Vec<RegionFiles>) -> FileSource {
        source(self.families.clone(), regions, ReadOptions::at(NOW))
    }

    pub fn random_row(&self, rng: &mut StdRng) -> Bytes {
        row_key(rng.random_range(0..self.rows)).into()
    }

    /// Of whole families.
    pub fn random_scan(&self, rng: &mut StdRng) -> Scan {
        let mut scan = Scan::new(vec![Column::family("f"), Column::family("g")]);
        scan.max_versions = *[1, 2, 100].choose(rng).unwrap();
        if rng.random_bool(0.4) {
            let [a, b] = [0, 1].map(|_| *TIMESTAMPS.choose(rng).unwrap());
            scan.time_range = TimeRange { start: a.min(b), end: a.max(b) + rng.random_range(0..2) };
        }
        scan
    }

    /// Of some columns and keys.
    pub fn random_narrow_scan(&self, rng: &mut StdRng) -> Scan {
        let mut scan = self.random_scan(rng);
        scan.columns.clear();
        for _ in 0..rng.random_range(1..4) {
            let (family, name) = (["f", "f", "g"].choose(rng).unwrap(), Bytes::from(*QUALIFIERS.choose(rng).unwrap()));
            let qualifiers = if rng.random_bool(0.3) { Qualifiers::Prefix(name) } else { Qualifiers::One(name) };
            scan.columns.push(Column { family: family.to_string(), qualifiers });
        }
        scan.decoded = scan.columns.iter().filter(|_| rng.random()).cloned().collect();
        let range = |rng: &mut StdRng| match rng.random() {
            true => KeyRange::point(&self.random_row(rng)),
            false => KeyRange::from_hbase(self.random_row(rng), self.random_row(rng)),
        };
        if rng.random() {
            scan.ranges = (0..4).map(|_| range(rng)).collect();
        }
        scan
    }
}

/// Half of all files are as plain as a bulk load's, and some have wide rows, since those take paths of their own.
fn random_entries(rng: &mut StdRng, rows: usize, family: &str, origin: &str) -> Vec<Entry> {
    let (is_plain, is_wide, density) = (rng.random(), rows < 10 && rng.random_bool(0.3), rng.random_range(0.2..1.0));
    let mut entries = Vec::new();
    for row in 0..rows {
        let extra = (0..if is_wide { 40 } else { 0 }).map(|column| format!("a{column:02}"));
        for qualifier in QUALIFIERS.map(String::from).into_iter().chain(extra).filter(|_| row % 5 != origin.len()) {
            for _ in 0..if is_plain { 1 } else { 3 } {
                let kinds: &[u8] = match (is_plain, qualifier.is_empty()) {
                    (true, _) => &[4],
                    (false, true) => &[4, 4, 4, 4, 8, 10, 10, 12, 14],
                    (false, false) => &[4, 4, 4, 4, 4, 8, 12],
                };
                let has_ttl = !is_plain && rng.random_bool(0.1);
                let entry = Entry {
                    family: family.into(),
                    timestamp: *TIMESTAMPS[if is_plain { 4 } else { 0 }..].choose(rng).unwrap(),
                    kind: CellKind(*kinds.choose(rng).unwrap()),
                    tags: if has_ttl { tag(8, &5000i64.to_be_bytes()) } else { vec![] },
                    ..put(row_key(row), qualifier.clone(), origin)
                };
                entries.extend(rng.random_bool(density).then_some(entry));
            }
        }
    }
    entries.sort_by(|a, b| a.key().cmp(&b.key()));
    entries.dedup_by(|a, b| a.key() == b.key());
    entries
}
