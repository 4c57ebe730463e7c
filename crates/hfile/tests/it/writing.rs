use skep_hfile::*;
use skep_model::{CellKind, SERVER_TIME};

use crate::samples::*;

#[tokio::test]
async fn every_form_comes_back_and_passes_the_check() {
    for (seed, options) in (0..).zip(every_form()) {
        let cells = samples(seed, 100, &options);
        let file = open(file_bytes(&options, &cells)).await.unwrap();
        assert_eq!(read_all(file.blocks()).await.unwrap(), cells, "{options:?}");
        assert_eq!(check(&file).await.unwrap().cells, cells.len() as u64, "{options:?}");
    }
}

#[tokio::test]
async fn a_file_may_have_no_cells() {
    let file = open(file_bytes(&small_blocks(), &[])).await.unwrap();
    assert_eq!((check(&file).await.unwrap().cells, file.first_key()), (0, None));
}

#[tokio::test]
async fn a_marker_that_hides_older_cells_widens_the_time_range() {
    for (kind, range) in [(CellKind::DELETE, 7..=7), (CellKind::DELETE_COLUMN, 0..=7)] {
        let file = open(file_bytes(&small_blocks(), &[Sample { kind, ..Sample::put("a", "") }])).await.unwrap();
        assert_eq!(file.info().time_range(), Some(range));
    }
}

#[tokio::test]
async fn equal_keys_stay_in_one_block() {
    let cells = vec![Sample::put("a", [0; 500]); 10];
    let (bytes, written) =
        write_file(&small_blocks(), cells.iter().map(Sample::stored), &Provenance::default()).unwrap();
    assert_eq!((written.bytes, written.cells, &written.last_row[..]), (bytes.len() as u64, 10, &b"a"[..]));
    assert_eq!(check(&open(bytes).await.unwrap()).await.unwrap().data_blocks, 1);
}

#[test]
fn cells_that_would_spoil_a_file_are_refused() {
    let a = || Sample::put("a", "");
    for (cells, problem) in [
        (vec![Sample::put("b", ""), a()], "out of order"),
        (vec![a(), Sample { timestamp: 8, ..a() }], "out of order"),
        (vec![a(), Sample { qualifier: b"p".into(), ..a() }], "out of order"),
        (vec![Sample { timestamp: SERVER_TIME, ..a() }], "timestamp"),
        (vec![Sample { timestamp: -1, ..a() }], "timestamp"),
        (vec![Sample::put("", "")], "row key"),
        (vec![Sample::put(vec![1; 32_768], "")], "row key"),
        (vec![Sample { tags: vec![0, 1, 70], ..a() }], "tags"),
    ] {
        let error = write_file(&small_blocks(), cells.iter().map(Sample::stored), &Provenance::default()).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
    }
}

#[test]
fn segments_must_ascend() {
    let (mut builder, mut assembler) =
        (SegmentBuilder::new(&small_blocks()).unwrap(), Assembler::new(&small_blocks()).unwrap());
    let appended = ["b", "c", "c", "a"].map(|row| {
        builder.push_cell(Sample::put(row, "").stored()).unwrap();
        assembler.append(builder.finish().unwrap()).is_ok()
    });
    assert_eq!(appended, [true, true, false, false]);
}
