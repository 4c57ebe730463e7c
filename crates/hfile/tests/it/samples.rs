//! Seeded cells, and files made of them.

use std::sync::Arc;

use bytes::Bytes;
use rand::prelude::*;
use skep_fs::MemoryFile;
use skep_hfile::*;
use skep_model::{Cell, CellKind, Config, FamilySchema, Key, Result};

pub const BLOOMS: [Option<BloomKind>; 4] =
    [Some(BloomKind::Row), Some(BloomKind::RowColumn), Some(BloomKind::RowPrefix(3)), None];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    pub row: Vec<u8>,
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    pub kind: CellKind,
    pub value: Vec<u8>,
    pub tags: Vec<u8>,
    pub sequence_id: i64,
}

impl Sample {
    pub fn put(row: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        let (row, value) = (row.into(), value.into());
        Self { row, qualifier: b"q".into(), timestamp: 7, kind: CellKind::PUT, value, tags: vec![], sequence_id: 0 }
    }

    pub fn key(&self) -> Key<'_> {
        Key { row: &self.row, family: b"fam", qualifier: &self.qualifier, timestamp: self.timestamp, kind: self.kind }
    }

    pub fn stored(&self) -> StoredCell<'_> {
        let cell = Cell { key: self.key(), value: &self.value };
        StoredCell { cell, tags: Tags(&self.tags), sequence_id: self.sequence_id }
    }
}

impl From<StoredCell<'_>> for Sample {
    fn from(StoredCell { cell: Cell { key, value }, tags, sequence_id }: StoredCell) -> Self {
        assert_eq!(key.family, b"fam");
        let (row, qualifier, value, tags) = (key.row.into(), key.qualifier.into(), value.into(), tags.0.into());
        Self { row, qualifier, timestamp: key.timestamp, kind: key.kind, value, tags, sequence_id }
    }
}

/// Distinct keys in order: binary rows of many lengths, markers, versions, and values that repeat.
pub fn samples(seed: u64, rows: usize, options: &WriteOptions) -> Vec<Sample> {
    let rng = &mut StdRng::seed_from_u64(seed);
    let bytes = |rng: &mut StdRng, lengths: &[usize]| -> Vec<u8> {
        (0..*lengths.choose(rng).unwrap()).map(|_| *[0, b'a', b'b', 0x80, 0xFF].choose(rng).unwrap()).collect()
    };
    let mut cells = Vec::new();
    for _ in 0..rows {
        let row = bytes(rng, &[1, 2, 5, 6, 7, 8, 12, 13, 25, 70, 300]);
        for _ in 0..*[1, 1, 2, 3, 12].choose(rng).unwrap() {
            let kind = CellKind(*[4, 4, 4, 4, 4, 4, 8, 10, 12, 14].choose(rng).unwrap());
            let qualifier = if matches!(kind.0, 10 | 14) { vec![] } else { bytes(rng, &[0, 1, 1, 2, 40]) };
            let timestamp = [0, 300, 1 << 40, i64::MAX - 1000].choose(rng).unwrap() + rng.random_range(0..600);
            let value = if kind == CellKind::PUT { bytes(rng, &[0, 1, 1, 8, 33, 200]) } else { vec![] };
            // More distinct tags than the dictionary of compressed tags has slots.
            let tag_count = if options.tags { rng.random_range(0..3) } else { 0 };
            let tags = (0..tag_count).flat_map(|_| [0, 2, 70, rng.random_range(0..200)]).collect();
            let sequence_id =
                if options.sequence_ids { rng.random_range(0..1 << 20) >> rng.random_range(0..20) } else { 0 };
            cells.push(Sample { row: row.clone(), qualifier, timestamp, kind, value, tags, sequence_id });
        }
    }
    cells.sort_by(|a, b| a.key().cmp(&b.key()));
    cells.dedup_by(|a, b| a.key() == b.key());
    cells
}

/// Small blocks, so that a few cells make a deep index.
pub fn small_blocks() -> WriteOptions {
    let family = FamilySchema::new("fam").unwrap();
    WriteOptions { block_bytes: 600, index_block_bytes: 200, ..WriteOptions::new(&family, &Config::default()).unwrap() }
}

/// Every codec with every encoding, while bloom filters, tags and sequence ids vary.
pub fn every_form() -> Vec<WriteOptions> {
    let pairs = Codec::ALL.into_iter().flat_map(|codec| Encoding::ALL.map(|encoding| (codec, encoding)));
    let form = |(index, (codec, encoding)): (usize, _)| WriteOptions {
        codec,
        encoding,
        zstd_form: ZstdForm::HBase,
        bloom: BLOOMS[index % 4],
        tags: index % 3 != 0,
        sequence_ids: index / 5 % 2 == 0,
        // Setting these codecs up is dear.
        block_bytes: if matches!(codec, Codec::Bzip2 | Codec::Lzo) { 16_000 } else { 600 },
        ..small_blocks()
    };
    pairs.enumerate().map(form).collect()
}

/// Built in segments that end anywhere, also in mid-row, and by builders that took the last segment first.
pub fn file_bytes(options: &WriteOptions, cells: &[Sample]) -> Bytes {
    let mut builder = SegmentBuilder::new(options).unwrap();
    let build = |cells: &[Sample]| {
        cells.iter().for_each(|cell| builder.push_cell(cell.stored()).unwrap());
        builder.finish().unwrap()
    };
    let segments: Vec<_> = cells.chunks(cells.len() / 3 + 1).rev().map(build).collect();
    let mut assembler = Assembler::new(options).unwrap();
    let mut parts: Vec<_> = segments.into_iter().rev().map(|segment| assembler.append(segment).unwrap()).collect();
    parts.push(assembler.finish(&Provenance::bulk_load("test", 1)).unwrap().0);
    parts.concat().into()
}

pub async fn open(bytes: impl Into<Bytes>) -> Result<Arc<HFile>> {
    HFile::open(MemoryFile::open("sample", bytes)).await
}

pub async fn read_all(mut blocks: BlockReader) -> Result<Vec<Sample>> {
    let mut cells = Vec::new();
    while let Some(block) = blocks.next().await? {
        cells.extend(block.cells().map(Sample::from));
    }
    Ok(cells)
}

pub fn summary(file: &HFile) -> String {
    let mut text = Vec::new();
    print_summary(file, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}
