//! `SKEP_MUTATIONS` sets how many damaged files are tried.

use std::ops::Range;

use rand::prelude::*;
use skep_hfile::*;
use skep_model::{Error, KeyRange, Result};

use crate::samples::*;

const TRAILER_BYTES: usize = 4096;

/// For each block, what its one checksum covers. The checksum follows.
fn blocks(file: &[u8]) -> Vec<Range<usize>> {
    let block_at = |start: usize| {
        let covered = u32::from_be_bytes(file[start + 29..start + 33].try_into().unwrap()) as usize;
        Some(start..start + covered).filter(|_| start < file.len() - TRAILER_BYTES)
    };
    std::iter::successors(block_at(0), |block| block_at(block.end + 4)).collect()
}

fn mend(file: &mut [u8], blocks: &[Range<usize>]) {
    for block in blocks {
        let checksum = crc_fast::crc32_iscsi(&file[block.clone()]);
        file[block.end..block.end + 4].copy_from_slice(&checksum.to_be_bytes());
    }
}

fn mutate(rng: &mut StdRng, file: &mut Vec<u8>, may_cut: bool) {
    // The trailer's padding means nothing.
    let at = match rng.random_range(0..40) {
        0 => file.len() - rng.random_range(1..=4),
        _ => rng.random_range(0..file.len() - TRAILER_BYTES + 100),
    };
    let end = file.len().min(at + rng.random_range(1..9));
    match rng.random_range(0..10) {
        0 if may_cut => file.truncate(at),
        1 if may_cut => drop(file.drain(at..end)),
        2 => file[at..end].fill(*[0, 0x7F, 0xFF].choose(rng).unwrap()),
        3 => rng.fill_bytes(&mut file[at..end]),
        _ => file[at] ^= 1 << rng.random_range(0..8),
    }
}

/// Uses every way of reading, and says whether the cells are the original ones.
async fn exercise(bytes: Vec<u8>, cells: &[Sample]) -> Result<bool> {
    let (file, middle) = (open(bytes).await?, &cells[cells.len() / 2]);
    summary(&file);
    let _ = file.filter_ranges(vec![KeyRange::point(&middle.row)], Some(&[])).await;
    let _ = file.extents([KeyRange::prefix(&middle.row[..1])].into(), 500).await;
    let _ = file.block_at(middle.key()).await;
    let _ = check(&file).await;
    let (mut blocks, mut expected, mut is_same) = (file.blocks(), cells.iter(), true);
    while let Some(block) = blocks.next().await? {
        is_same &= block.cells().all(|cell| Some(cell) == expected.next().map(Sample::stored));
    }
    Ok(is_same && expected.next().is_none())
}

#[tokio::test]
async fn damage_never_panics_and_never_gets_past_the_checksums() {
    let rounds = std::env::var("SKEP_MUTATIONS").map_or(10_000, |count| count.parse().unwrap());
    let form = |(seed, options): (u64, WriteOptions)| {
        let options = WriteOptions { block_bytes: 300, index_block_bytes: 60, ..options };
        let cells = samples(seed, 4, &options);
        let bytes = file_bytes(&options, &cells);
        // Without compression, mended damage reaches the parsers of cells and indexes.
        (cells, blocks(&bytes), bytes, if options.codec == Codec::None { 20 } else { 1 })
    };
    let files: Vec<_> = (0..).zip(every_form()).map(form).collect();
    let mut wrong_when_mended = 0;
    for seed in 0..rounds {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (cells, blocks, bytes, _) = files.choose_weighted(rng, |(.., weight)| *weight).unwrap();
        let (mut bytes, is_mended) = (bytes.to_vec(), seed % 2 == 0);
        mutate(rng, &mut bytes, !is_mended);
        if is_mended {
            mend(&mut bytes, blocks);
        }
        match exercise(bytes, cells).await {
            Ok(true) => {}
            Ok(false) if is_mended => wrong_when_mended += 1,
            Ok(false) => panic!("seed {seed}: damage was read as cells"),
            Err(error @ (Error::Corrupt { .. } | Error::Unsupported(_))) => {
                assert!(error.to_string().contains("sample"))
            }
            Err(error) => panic!("seed {seed}: {error}"),
        }
    }
    assert!(wrong_when_mended > 0, "the test cannot see wrong cells");
}

fn replace_last(file: &mut [u8], old: &[u8], new: &[u8]) {
    let at = file.windows(old.len()).rposition(|window| window == old).unwrap();
    file[at..at + new.len()].copy_from_slice(new);
}

fn three_rows() -> Vec<u8> {
    let cells = ["row1", "row3", "row5"].map(|row| Sample::put(row, [1; 700]));
    let options = WriteOptions { index_block_bytes: 1000, ..small_blocks() };
    write_file(&options, cells.iter().map(Sample::stored), &Provenance::default()).unwrap().0.into()
}

#[tokio::test]
async fn a_flipped_bit_names_the_file_and_the_offset_of_its_block() {
    let mut bytes = three_rows();
    let second = blocks(&bytes)[1].start;
    bytes[second + 100] ^= 1;
    let error = read_all(open(bytes).await.unwrap().blocks()).await.unwrap_err();
    assert_eq!(error.to_string(), format!("sample is damaged at offset {second}: a block fails its checksum"));
}

#[tokio::test]
async fn the_check_finds_parts_that_disagree() {
    let edits: [(&[u8], &[u8], &str); 6] = [
        (b"row3\x03fam", b"row4", "bloom filter lacks"),
        (b"row3\x03fam", b"row1", "does not lie between"),
        (b"row5\x00\x7F", b"row6", "does not lie between"),
        (b"row5\x03fam", b"row4", "wrong last key"),
        (b"\x07\0\0\0\0\0\0\0\x07", b"\x08", "time range"),
        (b"\x38\x03\x40\x01", b"\x38\x04", "counts 4 cells"),
    ];
    for (old, new, problem) in edits {
        let mut bytes = three_rows();
        let blocks = blocks(&bytes);
        replace_last(&mut bytes, old, new);
        mend(&mut bytes, &blocks);
        let error = check(&open(bytes).await.unwrap()).await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_refused_by_name() {
    // The trailer ends with its comparator and its codec. Cutting the first short leaves room for a key.
    let edits: [(&[u8], &[u8], &str); 3] = [
        (b"ator\x60\x02", b"ator\x60\x08", "BROTLI"),
        (b"\x5A\x2Dorg", b"\x5A\x00\x6A\x2B", "encrypted"),
        (b"\x03\0\0\x03", b"\x00\0\0\x04", "version 4.0"),
    ];
    for (old, new, name) in edits {
        let mut bytes = three_rows();
        replace_last(&mut bytes, old, new);
        assert!(matches!(open(bytes).await, Err(Error::Unsupported(what)) if what.contains(name)), "{name}");
    }

    let mut bytes = three_rows();
    replace_last(&mut bytes, b"KVComparator", b"XY");
    let file = open(bytes).await.unwrap();
    assert!(matches!(file.blocks_in([KeyRange::ALL].into(), 0), Err(Error::Unsupported(what)) if what.contains("XY")));
    assert_eq!(check(&file).await.unwrap(), Checked { cells: 3, data_blocks: 3, order_checked: false });
}
