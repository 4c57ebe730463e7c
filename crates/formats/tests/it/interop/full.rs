use std::fs::File;
use std::path::{Path, PathBuf};

use skep_formats::Storage::{self, Delimited, Json, Orc, Parquet};
use skep_testkit::{Bed, data, stdout};
use skep_types::HiveType::{self, BigInt, Boolean, Double, Int, Timestamp};
use tempfile::TempDir;

use super::Script;
use crate::sample::{self, assert_same_lines};
use crate::table::{Table, columns, row_count, rows};

fn data_file(dir: &Path) -> PathBuf {
    let mut files = dir.read_dir().unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.file_name().unwrap().as_encoded_bytes()[0].is_ascii_digit()).unwrap()
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn we_read_what_hive_writes() {
    let (batches, mut script, dir) =
        (sample::rows(20_300).await, Script::new(), TempDir::with_prefix("tables").unwrap());
    let source = Table::new(Delimited, sample::columns(), &[]);
    script.table("source", &source.scan.columns, Delimited, source.write(&batches).await.unwrap().parent().unwrap());
    // Hive 3 cannot write an empty collection to Parquet, and its JSON for NaN and infinities is not valid.
    let all = || Vec::from_iter(0..source.scan.columns.len());
    let formats = [
        ("a", Orc, all()),
        ("b", Orc, all()),
        ("c", Parquet, (0..17).chain([19]).collect()),
        ("d", Delimited, all()),
        ("e", Json, (0..7).chain(9..14).chain(15..20).collect()),
    ];
    let mut insert = "FROM source".to_owned();
    for (name, storage, chosen) in &formats {
        let columns = Vec::from_iter(chosen.iter().map(|&index| source.scan.columns[index].clone()));
        script.table(name, &columns, *storage, &dir.path().join(name));
        let names = Vec::from_iter(columns.iter().map(|column| format!("`{}`", column.name))).join(", ");
        insert += &format!(" INSERT INTO {name} SELECT {names}");
    }
    script.run("ALTER TABLE b SET TBLPROPERTIES ('orc.write.format'='0.11', 'orc.compress'='LZO')");
    script.run("SET hive.exec.compress.output=true");
    // Its vectorized reader of text takes an empty array for one of a single element.
    script.run("SET hive.vectorized.execution.enabled=false");
    script.run("SET mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.BZip2Codec");
    script.run(&insert);
    script.check();
    for (name, storage, chosen) in formats {
        let mut table = Table::new(storage, sample::columns(), &[]);
        table.scan.projection = chosen;
        let expected = Vec::from_iter(batches.iter().map(|batch| batch.project(&table.scan.projection).unwrap()));
        assert_same_lines(&table.rows_in(&data_file(&dir.path().join(name))).await, &table.print(&expected), name);
    }
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn public_files_read_as_in_hive() {
    let text = || HiveType::String;
    let decimal = |precision, scale| HiveType::Decimal { precision, scale };
    let numbered = |types: Vec<HiveType>| {
        Vec::from_iter(types.into_iter().enumerate().map(|(at, ty)| skep_types::Field::new(format!("c{at}"), ty)))
    };
    let numbers = [HiveType::TinyInt, HiveType::SmallInt, Int, BigInt, HiveType::Float, Double, Boolean];
    let plain = [("id", Int), ("bool_col", Boolean), ("bigint_col", BigInt), ("float_col", HiveType::Float)];
    let files: [(&str, Storage, _); 6] = [
        ("orc/decimal.orc", Orc, numbered(vec![decimal(10, 5)])),
        ("orc/nulls-at-end-snappy.orc", Orc, numbered(numbers.to_vec())),
        ("orc/over1k_bloom.orc", Orc, numbered([&numbers[..], &[text(), Timestamp, decimal(4, 2)]].concat())),
        ("orc/demo-12-zlib.orc", Orc, numbered(vec![Int, text(), text(), text(), Int, text(), Int, Int, Int])),
        (
            "parquet/alltypes_plain.parquet",
            Parquet,
            columns(&[&plain[..], &[("string_col", text()), ("timestamp_col", Timestamp)]].concat()),
        ),
        (
            "parquet/nested_maps.snappy.parquet",
            Parquet,
            columns(&[("a", HiveType::map(text(), HiveType::map(Int, Boolean))), ("c", Double)]),
        ),
    ];
    let (mut script, mut tables) = (Script::new(), Vec::new());
    for (number, (file, storage, columns)) in files.into_iter().enumerate() {
        let table = Table::new(storage, columns, &[]);
        let path = table.put("data", std::fs::read(data(file)).unwrap());
        script.table(&format!("t{number}"), &table.scan.columns, storage, path.parent().unwrap());
        script.expect(&format!("SELECT * FROM t{number}"), table.rows_in(&path).await);
        tables.push(table);
    }
    script.check();
}

/// The answers are those that the files' publishers give.
#[tokio::test]
#[ignore = "needs the testbed"]
async fn public_files_that_hive_cannot_judge() {
    let times = Table::new(Parquet, columns(&[("a", Timestamp)]), &[]);
    let times = times.rows_in(&data("parquet/int96_from_spark.parquet")).await;
    assert!(times.starts_with("2024-01-01 20:34:56.123456\n2024-01-01 01:00:00\n9999-12-31 03:00:00\n"), "{times}");
    assert!(times.ends_with("290000-12-30 23:00:00\n"), "{times}");

    let ids = Table::new(Parquet, columns(&[("a", HiveType::String)]), &[]);
    let batches = ids.read(&data("parquet/hadoop_lz4_compressed_larger.parquet")).await.unwrap();
    assert_eq!(row_count(&batches), 10_000);
    assert!(ids.print(&batches).starts_with("c7ce6bef-d5b0-4863-b199-8ea8c7fb117b\n"));

    assert!(
        Table::new(Orc, columns(&[("a", Int)]), &[]).error_in(&data("orc/acid5k.orc")).await.contains("transactional")
    );
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn times_from_hive_in_another_zone_are_those_that_it_was_given() {
    let times = ["1960-07-01 00:00:00.5", "2020-01-15 23:30:00", "2020-07-15 23:30:00.000000001"];
    let (dir, mut script) = (TempDir::with_prefix("tables").unwrap(), Script::new());
    let column = columns(&[("at", Timestamp)]);
    let source = Table::new(Orc, column.clone(), &[]);
    let path = source.write(&rows(&column, times.join("\n")).await).await.unwrap();
    script.table("source", &column, Orc, path.parent().unwrap());
    for storage in [Orc, Parquet] {
        script.table(&format!("t_{}", storage.name()), &column, storage, &dir.path().join(storage.name()));
    }
    script.run("FROM source INSERT INTO t_orc SELECT * INSERT INTO t_parquet SELECT *");
    let mut hive = Bed::shared().command("hive");
    let lock = File::create(Bed::shared().dir().join("hive.lock")).unwrap();
    lock.lock().unwrap();
    stdout(hive.env("TZ", "America/Los_Angeles").args(["-S", "-e", &script.text]));
    for storage in [Orc, Parquet] {
        let read = Table::new(storage, column.clone(), &[]).rows_in(&data_file(&dir.path().join(storage.name()))).await;
        assert_same_lines(&read, &times.join("\n"), storage.name());
    }
}
