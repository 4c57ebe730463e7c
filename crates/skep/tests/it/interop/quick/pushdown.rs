//! What RegionServers are made to read, and what keeps them from reading too much.

use skep_model::Backend;
use skep_testkit::{Bed, unique};

use crate::interop::{admin, check_on_hbase};
use crate::pushdown::random::Trial;
use crate::pushdown::{NARROW_QUERIES, counted, fill, hints};
use crate::skep::{Skep, numbers};

#[test]
#[ignore = "needs the testbed"]
fn servers_read_only_the_rows_that_a_query_needs() {
    let skep = Skep::on(&Bed::shared());
    fill(&skep);
    for (query, answer, rows) in NARROW_QUERIES {
        assert_eq!(skep.run(query), *answer, "{query}");
        assert_eq!(counted(&skep, "", query, "rows_read"), *rows, "{query}");
        // A server may go a row past a range to see that it has ended, and a self-join's count is shown twice.
        let by_servers = counted(&skep, "", query, "source_rows");
        assert!((*rows..=2 * rows + 4).contains(&by_servers), "the servers read {by_servers} rows for {query}");
    }
    assert!(counted(&skep, "", "SELECT sum(v) FROM t", "source_rows") >= 20_000);

    let regions = skep.run("SHOW REGIONS t");
    assert_eq!(regions.lines().count(), 4);
    assert!(regions.lines().all(|line| line.split('\t').nth(3).unwrap().contains(':')), "{regions}");
    assert!(regions.lines().any(|line| line.ends_with(&"█".repeat(20))), "{regions}");
}

#[test]
#[ignore = "needs the testbed"]
fn servers_skip_by_later_parts_of_the_key_and_by_time_and_test_values() {
    let (bed, table) = (Bed::shared(), unique("visits"));
    let skep = Skep::on(&bed);
    hints::fill(&skep, &table);
    hints::assert_skips(&skep, "");
    for (filter, rows) in [("kind = 'buy'", 8), ("v BETWEEN 10 AND 19", 10), ("kind LIKE 'u%' AND v > 1", 2)] {
        let query = format!("SELECT name FROM visits WHERE {filter}");
        assert_eq!((skep.run(&query).lines().count() as u64, counted(&skep, "", &query, "rows_read")), (rows, rows));
    }
    admin(&bed, async |hbase| hbase.snapshot(&table.parse()?, &table, None).await);
    hints::assert_skips(&skep, &format!("SET hive.hbase.snapshot.name={table};"));
}

#[test]
#[ignore = "needs the testbed"]
fn a_large_live_scan_is_told_of_or_refused() {
    let skep = Skep::on(&Bed::shared());
    skep.run(&format!(
        "CREATE TABLE t (k STRING, v STRING) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v');
         INSERT INTO t SELECT n, space(100000) FROM {}",
        numbers(120)
    ));
    let outcome = skep.attempt("SELECT count(*) FROM t");
    assert_eq!(outcome.rows, "120\n");
    assert!(["full scan", "MiB", "skep.read.mode=snapshot"].iter().all(|part| outcome.messages.contains(part)));

    let limit = "SET skep.scan.limit=1m;";
    skep.fails(&format!("{limit} SELECT count(*) FROM t"), &["skep.scan.limit", "1.00 MiB", "snapshot"]);
    let narrow = "SELECT k FROM t LIMIT 1; SELECT k FROM t WHERE k = '7'; SELECT max(k) FROM t;
                  SELECT k FROM t WHERE k IN (SELECT '8')";
    let outcome = skep.attempt(&format!("{limit} {narrow}"));
    assert_eq!((&*outcome.rows, &*outcome.messages), ("0\n7\n99\n8\n", ""));
    assert_eq!(skep.run(&format!("{limit} SET skep.read.mode=snapshot; SELECT count(*) FROM t")), "120\n");
}

#[test]
#[ignore = "needs the testbed"]
fn pushdown_changes_no_answer_live_or_in_a_snapshot() {
    (0..4).for_each(|layout| check_on_hbase(&Trial::new(layout, 2, 20)));
}
