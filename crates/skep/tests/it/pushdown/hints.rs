//! What narrows a scan beyond its key ranges: a later part of the key, a value, or a window of time.

use super::{assert_explains, counted};
use crate::skep::{Skep, numbers};

/// Twenty users, whose names differ in length, have four visits on each of 100 days from 2026-01-01: 8,000 rows.
/// Three rows then change.
pub fn fill(skep: &Skep, table: &str) {
    skep.run(&format!(
        "CREATE EXTERNAL TABLE visits (name STRING, hour STRING, v INT, kind STRING, ts BIGINT) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,:key,f:v#b,f:kind,:timestamp')
         TBLPROPERTIES ('hbase.table.name' = '{table}', 'skep.splits' = '8',
                        'skep.key' = '{{=substr(md5(name), 1, 4)}}|{{name}}|{{hour:10}}');
         SET skep.write.mode=bulk;
         INSERT INTO visits SELECT concat('u', n DIV 400),
           concat(date_format(date_add('2026-01-01', n % 400 DIV 4), 'yyyyMMdd'), lpad(n % 4 * 6, 2, '0')),
           n, if(n % 1000 = 0, 'buy', 'view'), 100 FROM {};
         SET skep.write.mode=put;
         INSERT INTO visits SELECT name, hour, NULL, 'undo', 200 FROM visits WHERE v IN (1, 4001, 7001)",
        numbers(8000)
    ));
}

/// A filter, how many rows pass it, and the most that a source may go through.
const SKIPPING: &[(&str, u64, u64)] = &[
    ("hour LIKE '20260215%'", 80, 1000),
    ("hour LIKE concat(date_format(date_sub('2026-02-16', 1), 'yyyyMMdd'), '%')", 80, 1000),
    ("substr(hour, 1, 8) = '20260215' AND v >= 0", 80, 1000),
    ("hour >= '2026021500' AND hour < '2026021600'", 80, 1000),
    ("hour BETWEEN '2026013100' AND '2026020123'", 160, 1500),
    ("hour >= '2026040900'", 160, 1500),
    ("hour < '2026010200'", 80, 1500),
    ("hour IN ('2026010106', '2026030112')", 40, 1000),
    ("ts >= 150", 3, 10),
];

pub fn assert_skips(skep: &Skep, settings: &str) {
    let queries = SKIPPING.iter().map(|(filter, ..)| format!("SELECT count(v) FROM visits WHERE {filter}"));
    for (query, (_, wanted, most)) in queries.zip(SKIPPING) {
        assert_eq!(skep.run(&format!("{settings} {query}")), format!("{wanted}\n"), "{query}");
        let read = counted(skep, settings, &query, "source_rows");
        assert!((*wanted..=*most).contains(&read), "{settings} {query} went through {read} rows");
    }
}

#[test]
fn files_are_skipped_by_later_parts_of_the_key_and_by_time() {
    let skep = Skep::new();
    fill(&skep, "visits");
    assert_skips(&skep, "");
    assert_explains(&skep, "EXPLAIN SELECT v FROM visits WHERE hour >= '2026040900'", &["skip-scan", "at most"]);
    assert_explains(&skep, "EXPLAIN SELECT v FROM visits WHERE hour <> '2026040900'", &["FULL SCAN"]);
    let yesterday = "EXPLAIN SELECT v FROM visits WHERE hour = date_sub(current_date, 1)";
    assert_explains(&skep, yesterday, &["skip-scan"]);
}
