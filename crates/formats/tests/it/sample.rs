//! Seeded rows with a column of every type.

use arrow::array::RecordBatch;
use rand::prelude::*;
use skep_formats::Storage;
use skep_types::{Field, HiveType};

use crate::table::{self, Table};

/// Each with the edge values that it takes besides NULL, in text with Hive's default delimiters.
fn columns_and_values() -> Vec<(&'static str, HiveType, &'static [&'static str])> {
    use HiveType::*;
    let decimal = |precision, scale| Decimal { precision, scale };
    let point = Struct(table::columns(&[("x", Int), ("tag", Char(3)), ("seen", Timestamp), ("cost", decimal(5, 2))]));
    let times = &[
        "0001-01-01 00:00:00",
        "1500-03-01 12:00:00.5",
        "1582-10-10 00:00:00",
        "1969-12-31 23:59:58.999999999",
        "1969-12-31 23:59:59.000001",
        "1970-01-01 00:00:00",
        "2021-03-14 02:30:00.123456789",
        "9999-12-31 23:59:59.999999999",
    ];
    vec![
        ("flag", Boolean, &["true", "false"]),
        ("tiny", TinyInt, &["-128", "0", "127"]),
        ("small", SmallInt, &["-32768", "7", "32767"]),
        ("medium", Int, &["-2147483648", "1", "2147483647"]),
        ("big", BigInt, &["-9223372036854775808", "-1", "9223372036854775807"]),
        ("single", Float, &["1.5", "-3.4028235E38", "Infinity"]),
        ("twice", Double, &["NaN", "0.1", "4.9E-324", "-Infinity"]),
        ("price", decimal(7, 2), &["0", "-99999.99", "1.5", "99999.99"]),
        ("wide", decimal(38, 10), &["-9999999999999999999999999999.9999999999", "0.0000000001", "100"]),
        ("word", String, &["", "plain", "naïve 蜂 🐝", " padded "]),
        ("short", Varchar(4), &["", "abcd", "é "]),
        ("fixed", Char(5), &["", "ab", "蜂蜂蜂蜂蜂"]),
        ("raw", Binary, &["", "aGVsbG8="]),
        ("born", Date, &["0001-01-01", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31"]),
        ("stamp", Timestamp, times),
        ("tags", HiveType::array(String), &["", "a", "a\x02\\N\x02c"]),
        ("counts", HiveType::map(String, BigInt), &["", "k\x031", "a\x03\\N\x02b\x03-2"]),
        ("point", point.clone(), &["1\x02a\x022020-01-02 03:04:05.06\x021.25", "\\N\x02\\N\x02\\N\x02\\N"]),
        ("path", HiveType::array(point), &["", "1\x03xy\x031900-01-01 00:00:00\x03-1.5\x02\\N\x022"]),
        ("deep", HiveType::map(Int, HiveType::array(Boolean)), &["1\x03true\x04\\N\x022\x03\x023\x03\\N"]),
    ]
}

/// The first two count up, so that statistics can rule out row groups.
pub fn columns() -> Vec<Field> {
    let rest = columns_and_values().into_iter().map(|(name, ty, _)| Field::new(name, ty));
    table::columns(&[("id", HiveType::BigInt), ("code", HiveType::String)]).into_iter().chain(rest).collect()
}

/// Every 10,000 rows, each column narrows to a part of its values or widens to all again.
pub async fn rows(count: usize) -> Vec<RecordBatch> {
    let (mut random, columns, mut text) = (StdRng::seed_from_u64(7), columns_and_values(), String::new());
    for id in 0..count {
        text += &format!("{id}\x01code{id:05}");
        for (_, _, values) in &columns {
            let choices = if id / 10_000 == 1 { 1 } else { values.len() + 1 };
            text += "\x01";
            text += values.get(random.random_range(0..choices)).unwrap_or(&"\\N");
        }
        text += "\n";
    }
    let table = Table::new(Storage::Delimited, self::columns(), &[]);
    table.read(&table.put("sample", text)).await.unwrap()
}

/// Compares long texts without printing them whole.
#[track_caller]
pub fn assert_same_lines(found: &str, expected: &str, what: &str) {
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected, "{what}"));
    assert_eq!(found.lines().count(), expected.lines().count(), "{what}");
}
