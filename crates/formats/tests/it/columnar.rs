use std::fs::File;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, TimestampMicrosecondArray, UInt64Array};
use arrow::datatypes::Int64Type;
use parquet::arrow::ArrowWriter;
use rand::prelude::*;
use skep_formats::Storage::{self, Orc, Parquet};
use skep_types::Field;
use skep_types::HiveType::{self, BigInt, Date, Double, Int, Timestamp, TinyInt};

use crate::sample::{self, assert_same_lines};
use crate::table::{Table, columns, row_count, rows};

const CODECS: [(Storage, &str, &[&str]); 2] = [
    (Orc, "orc.compress", &["NONE", "ZLIB", "snappy", "ZSTD", "LZ4"]),
    (Parquet, "parquet.compression", &["UNCOMPRESSED", "SNAPPY", "gzip", "ZSTD", "LZ4"]),
];

/// Writes `text` with the columns `written`, and gives a table of the columns `read` with the file's bytes.
async fn evolved(storage: Storage, written: &[Field], text: &str, read: &[Field]) -> (Table, Vec<u8>) {
    let writer = Table::new(storage, written.to_vec(), &[]);
    let path = writer.write(&rows(written, text).await).await.unwrap();
    (Table::new(storage, read.to_vec(), &[]), std::fs::read(path).unwrap())
}

#[tokio::test]
async fn every_type_comes_back_with_every_codec() {
    let batches = sample::rows(300).await;
    for (storage, property, codecs) in CODECS {
        for codec in codecs {
            let table = Table::new(storage, sample::columns(), &[(property, codec)]);
            // Slices have offsets, and hidden values before and after them.
            let slices = [batches[0].slice(0, 101), batches[0].slice(101, 3), batches[0].slice(104, 196)];
            let read = table.read(&table.write(&slices).await.unwrap()).await.unwrap();
            assert_same_lines(&table.print(&read), &table.print(&batches), codec);
            assert_eq!(table.rows_in(&table.write(&[]).await.unwrap()).await, "");
        }
    }
}

#[tokio::test]
async fn a_small_budget_gives_many_blocks_and_each_is_in_one_split() {
    let batches = sample::rows(3000).await;
    let slices = Vec::from_iter((0..3000).step_by(200).map(|start| batches[0].slice(start, 200)));
    for storage in [Orc, Parquet] {
        let mut table = Table::new(storage, sample::columns(), &[]);
        (table.memory_budget, table.split_bytes) = (50_000, 9_000);
        let path = table.write(&slices).await.unwrap();
        assert_same_lines(&table.rows_in(&path).await, &table.print(&batches), storage.name());
        assert_eq!(table.context.progress.bytes(), path.metadata().unwrap().len());

        table.scan.projection = vec![20, 1];
        let projected = Vec::from_iter(batches.iter().map(|batch| batch.project(&[20, 1]).unwrap()));
        assert_same_lines(&table.rows_in(&path).await, &table.print(&projected), storage.name());
        table.scan.projection = vec![];
        let counted = table.read(&path).await.unwrap();
        assert!(counted.len() > 2 && row_count(&counted) == 3000);
    }
}

#[tokio::test]
async fn another_reader_accepts_our_orc() {
    let chosen = columns(&[("n", BigInt), ("unique", HiveType::String), ("repeated", HiveType::String)]);
    let text = String::from_iter((0..25_000i64).map(|n| format!("{}|u{n}|r{}\n", n * n % 1009 - n / 9, n % 7)));
    let batches = rows(&chosen, text).await;
    let table = Table::new(Orc, chosen, &[]);
    let path = table.write(&batches).await.unwrap();
    let theirs = orc_rust::ArrowReaderBuilder::try_new(File::open(&path).unwrap()).unwrap().build();
    assert_same_lines(&table.print(&Vec::from_iter(theirs.map(Result::unwrap))), &table.print(&batches), "orc-rust");
    assert_same_lines(&table.rows_in(&path).await, &table.print(&batches), "our reader");
}

#[tokio::test]
async fn strings_that_are_not_utf8_are_kept() {
    let strings = columns(&[("key", HiveType::String), ("keys", HiveType::array(HiveType::String))]);
    let batches = rows(&strings, b"\0\x01|\xFF,\xC3\n\xFF\xFE\\n|\xF4\x8F\xBF\xBF\n".repeat(20)).await;
    for storage in [Orc, Parquet] {
        let table = Table::new(storage, strings.clone(), &[]);
        let path = table.write(&batches).await.unwrap();
        assert_eq!(table.read(&path).await.unwrap(), batches);
        let bytes = Table::new(storage, columns(&[("key", HiveType::Binary)]), &[]).read(&path).await.unwrap();
        assert_eq!(bytes[0].column(0).as_binary::<i32>().value(1), b"\xFF\xFE\n");
    }
}

#[tokio::test]
async fn columns_are_found_by_name_and_widened() {
    let decimal = |precision, scale| HiveType::Decimal { precision, scale };
    let pair = |a, b| HiveType::Struct(columns(&[a, b]));
    let written = columns(&[
        ("N", Int),
        ("gone", Int),
        ("d", decimal(5, 3)),
        ("day", Date),
        ("s", pair(("a", Int), ("B", Int))),
        ("c", HiveType::Char(4)),
    ]);
    let read = columns(&[
        ("s", pair(("b", Double), ("new", Int))),
        ("n", BigInt),
        ("added", HiveType::String),
        ("d", decimal(9, 2)),
        ("day", Timestamp),
        ("c", HiveType::String),
    ]);
    for storage in [Orc, Parquet] {
        let (table, file) = evolved(storage, &written, "1|2|1.255|2020-01-02|3,4|ab", &read).await;
        assert_eq!(table.rows_of(file).await, "{\"b\":4.0,\"new\":null}\t1\tNULL\t1.26\t2020-01-02 00:00:00\tab\n");

        let unnamed = columns(&[("_col0", Int), ("_col1", Int)]);
        let (table, file) = evolved(storage, &unnamed, "1|2", &columns(&[("a", Int), ("b", Int), ("c", Int)])).await;
        assert_eq!(table.rows_of(file).await, "1\t2\tNULL\n");
    }
}

#[tokio::test]
async fn what_does_not_fit_is_an_error() {
    let written = columns(&[("n", HiveType::array(Int))]);
    for storage in [Orc, Parquet] {
        let (table, file) =
            evolved(storage, &written, "1,2\n3,300", &columns(&[("n", HiveType::array(TinyInt))])).await;
        assert!(table.error_of(&file).await.contains("/data, row 2, column n: '300' does not fit tinyint"));
        assert_eq!(table.lenient().rows_of(&file).await, "[1,2]\n[3,null]\n");

        let error = Table::new(storage, columns(&[("n", Date)]), &[]).error_of(&file).await;
        assert!(error.starts_with("the column n is date in the table, but array<int> in "), "{error}");
        let error = Table::new(storage, columns(&[("other", Int)]), &[]).error_of(&file).await;
        assert!(error.contains("has none of the table's columns, but 'n'"), "{error}");
    }
}

#[tokio::test]
async fn orc_refuses_the_second_that_would_read_back_as_another() {
    let table = Table::new(Orc, columns(&[("at", Timestamp)]), &[]);
    let error = table.write(&rows(&table.scan.columns, "1969-12-31 23:59:59.5").await).await.unwrap_err();
    assert!(error.to_string().starts_with("column at: ORC cannot hold a time from 1969"), "{error}");
}

#[tokio::test]
async fn parquet_types_that_hive_lacks_get_its_nearest() {
    let arrays: [(&str, ArrayRef); 2] = [
        ("at", Arc::new(TimestampMicrosecondArray::from(vec![-1, 1_500_000]))),
        ("n", Arc::new(UInt64Array::from(vec![5, u64::MAX]))),
    ];
    let (batch, mut file) = (RecordBatch::try_from_iter(arrays).unwrap(), Vec::new());
    let mut writer = ArrowWriter::try_new(&mut file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
    let table = Table::new(Parquet, columns(&[("at", Timestamp), ("n", BigInt)]), &[]).lenient();
    assert_eq!(table.rows_of(file).await, "1969-12-31 23:59:59.999999\t5\n1970-01-01 00:00:01.5\tNULL\n");
    assert_eq!(table.context.bad_values.count(), 1);
}

#[tokio::test]
async fn the_transactional_layout_is_refused() {
    let names = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];
    let (table, file) = evolved(Orc, &columns(&names.map(|name| (name, Int))), "1", &columns(&[("row", Int)])).await;
    assert!(table.error_of(file).await.contains("transactional"));
}

#[tokio::test]
async fn large_rows_come_in_small_batches() {
    let chosen = columns(&[("n", BigInt), ("text", HiveType::String)]);
    let batches = rows(&chosen, format!("1|{}\n", "x".repeat(1 << 20)).repeat(20)).await;
    for storage in [Orc, Parquet] {
        let table = Table::new(storage, chosen.clone(), &[]);
        let read = table.read(&table.write(&batches).await.unwrap()).await.unwrap();
        assert!(read.iter().chain(&batches).all(|batch| batch.num_rows() < 16));
        assert_eq!(read.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values()).sum::<i64>(), 20);
    }
}

/// Neither format has checksums, so a changed byte may give other values. It must not give fewer rows, or a panic.
#[tokio::test]
async fn damage_gives_an_error_that_names_the_file_or_all_rows() {
    let (batches, mut random) = (sample::rows(40).await, StdRng::seed_from_u64(3));
    let rounds = std::env::var("SKEP_MUTATIONS").map_or(150, |rounds| rounds.parse().unwrap());
    for (storage, property, codecs) in CODECS {
        for codec in &codecs[..2] {
            let table = Table::new(storage, sample::columns(), &[(property, codec)]).lenient();
            let whole = std::fs::read(table.write(&batches).await.unwrap()).unwrap();
            for length in [1, 3, 4, 100, whole.len() / 2, whole.len() - 30, whole.len() - 1] {
                assert!(table.error_of(&whole[..length]).await.contains("/data is damaged"), "{codec} cut at {length}");
            }
            for _ in 0..rounds {
                let (mut bytes, at) = (whole.clone(), random.random_range(0..whole.len()));
                bytes[at] = random.random();
                match table.read(&table.put("data", bytes)).await {
                    Ok(read) => {
                        assert_eq!(row_count(&read), 40, "{codec}, byte {at}");
                        read[0].columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
                        table.print(&read);
                    }
                    Err(error) => assert!(error.to_string().contains("/data"), "{codec}, byte {at}: {error}"),
                }
            }
        }
    }
}
