//! What the SQL scripts cannot show of UPDATE, DELETE and versions: flushes, compactions, labels and very large rows.

use skep_fs::FileSystems;
use skep_hfile::{Provenance, StoredCell, Tags, WriteOptions, write_file};
use skep_model::{Backend, Cell, CellKind, Config, FamilySchema, Key, TableName};
use skep_store::Store;
use skep_testkit::unique;

use crate::skep::{Outcome, Skep};

/// `t`, whose one version of `f:a` has the time `ts`.
fn create(table: &str) -> String {
    format!(
        "CREATE TABLE t (k STRING, a STRING, ts BIGINT) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:a,:timestamp') TBLPROPERTIES ('hbase.table.name' = '{table}');"
    )
}

fn in_store(skep: &Skep, act: impl AsyncFnOnce(Store) -> skep_model::Result<()>) {
    let store = Store::new(FileSystems::new(Config::default()), &skep.home().join("store")).unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(act(store)).unwrap();
}

/// `compact` flushes a table and waits for its major compaction.
pub fn check_around_a_compaction(skep: &Skep, compact: impl Fn(&TableName)) {
    let table = unique("compacted");
    skep.run(&format!(
        "{} INSERT INTO t VALUES ('a', 'x', 100), ('b', 'old', 100); INSERT INTO t VALUES ('b', 'new', 200);
         SET skep.write.mode=bulk; DELETE FROM t WHERE k = 'a'; INSERT INTO t VALUES ('c', 'y', 100)",
        create(&table)
    ));
    let check = || {
        let then = "SELECT k FROM t FOR SYSTEM_TIME AS OF 150;";
        let script = format!("SELECT k, a FROM t; SET skep.asof.gaps=null; {then}");
        assert_eq!(skep.run(&script), "b\tnew\nc\ty\nc\n");
        skep.fails(then, &["family f", "keeps 1 version(s)", "row 'b'"]);
    };
    check();
    compact(&table.parse().unwrap());
    check();
}

pub fn check_inserts_after_deletes(skep: &Skep, rounds: usize) {
    let round = |n| format!("DELETE FROM again; INSERT INTO again VALUES ('k', {n}); SELECT n FROM again;");
    let script = format!(
        "CREATE TABLE again (k STRING, n INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:n'); {}",
        String::from_iter((0..rounds).map(round))
    );
    assert_eq!(skep.run(&script), String::from_iter((0..rounds).map(|n| format!("{n}\n"))));
}

/// Writes one row of `cells` cells of 1 MiB, and exports it with 8 MiB of memory.
pub fn check_a_row_larger_than_memory(skep: &Skep, cells: usize) {
    let table = unique("huge");
    skep.run(&format!(
        "CREATE TABLE huge (k STRING, m MAP<STRING,STRING>) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:') TBLPROPERTIES ('hbase.table.name' = '{table}');
         INSERT INTO huge SELECT 'k', map(n, rpad(n, 1048576, 'x')) FROM {}",
        crate::skep::numbers(cells)
    ));
    skep.fails("SET skep.memory.limit=8m; SELECT * FROM huge", &["row 'k' is larger than"]);
    let totals = skep.run(&format!(
        "SET skep.memory.limit=8m; CREATE TABLE copy AS SELECT qualifier, value FROM hbase_cells('{table}'); RESET;
         SELECT count(*), count(DISTINCT qualifier) FROM copy WHERE value = rpad(qualifier, 1048576, 'x')"
    ));
    assert_eq!(totals, format!("{cells}\t{cells}\n"));
}

#[test]
fn a_compaction_changes_neither_the_present_nor_the_past() {
    let skep = Skep::new();
    check_around_a_compaction(&skep, |table| in_store(&skep, async |store| store.compact(table, true).await));
}

#[test]
fn a_delete_hides_no_later_insert() {
    check_inserts_after_deletes(&Skep::new(), 30);
}

#[test]
fn a_row_larger_than_memory_is_exported_cell_by_cell() {
    check_a_row_larger_than_memory(&Skep::new(), 10);
}

#[test]
fn a_labelled_cell_is_refused_in_a_snapshot_unless_the_user_opts_in() {
    const VISIBILITY_LABEL: &[u8] = &[0, 2, 2, 1];
    let skep = Skep::new();
    let key = Key { row: b"k", family: b"f", qualifier: b"a", timestamp: 1, kind: CellKind::PUT };
    let cell = StoredCell { cell: Cell { key, value: b"secret" }, tags: Tags(VISIBILITY_LABEL), sequence_id: 0 };
    let options = WriteOptions::new(&FamilySchema::new("f").unwrap(), &Config::default()).unwrap();
    let (file, written) = write_file(&WriteOptions { tags: true, ..options }, [cell], &Provenance::default()).unwrap();
    skep.run(&create("t"));
    let (url, table) = (skep_fs::local_url(skep.write("labelled", file)).unwrap(), "t".parse().unwrap());
    let skep_hfile::Written { first_row, last_row, bytes, cells, .. } = written;
    in_store(&skep, async |store| {
        let staged = skep_model::Staged { url, family: "f".into(), first_row, last_row, bytes, cells };
        store.writer(&table).await?.adopt(&[staged]).await?;
        store.snapshot(&table, "s", None).await
    });
    let query = "SELECT value FROM hbase_cells('t') FOR SYSTEM_VERSION AS OF 's'";
    for query in [query, "SELECT count(*) FROM hbase_cells('t')", "SELECT a FROM t FOR SYSTEM_TIME AS OF 5"] {
        skep.fails(query, &["label"]);
    }
    assert_eq!(skep.run(&format!("SET skep.snapshot.ignore.labels=true; {query}")), "secret\n");
}

#[test]
fn changes_read_the_table_whatever_snapshot_is_set() {
    let skep = Skep::new();
    skep.run(&format!("{} INSERT INTO t VALUES ('a', 'stale', 1), ('b', 'old', 1)", create("t")));
    in_store(&skep, async |store| store.snapshot(&"t".parse()?, "s", None).await);
    let rows = skep.run(
        "INSERT INTO t VALUES ('a', 'fresh', 2), ('b', 'stale', 2); SET hive.hbase.snapshot.name=s;
         SELECT value FROM hbase_cells('t'); SELECT a FROM t FOR SYSTEM_TIME AS OF 1 WHERE k = 'b';
         DELETE FROM t WHERE k IN (SELECT k FROM t WHERE a = 'stale'); RESET; SELECT k, a FROM t;
         UPDATE t SET a = (SELECT max(a) FROM t FOR SYSTEM_VERSION AS OF 's' s WHERE s.k = t.k); SELECT k, a FROM t",
    );
    assert_eq!(rows, "stale\nold\nold\na\tfresh\na\tstale\n");
}

#[test]
fn a_truncate_whose_snapshot_fails_changes_nothing() {
    let skep = Skep::new();
    skep.run(&format!("{} INSERT INTO t VALUES ('a', 'x', 1)", create("t")));
    let snapshots = skep.home().join("store/.hbase-snapshot");
    let _ = std::fs::remove_dir_all(&snapshots);
    std::fs::write(snapshots, "").unwrap();
    skep.fails("TRUNCATE TABLE t", &["is unchanged", "snapshot failed"]);
    assert_eq!(skep.run("INSERT INTO t VALUES ('b', 'y', 1); SELECT k FROM t"), "a\nb\n");
}

#[test]
fn explain_and_check_show_what_is_read_and_change_nothing() {
    let skep = Skep::new();
    skep.run(&format!("{} INSERT INTO t VALUES ('a', 'x', 1)", create("t")));
    let cells = "SELECT ts FROM hbase_cells('t') WHERE rowkey LIKE 'a%' AND qualifier = 'a' AND ts >= 1";
    for (statement, parts) in [
        ("DELETE FROM t WHERE k = 'a'", ["delete rows of default.t", "1 get(s): 'a'", "f:a (no values)"]),
        ("UPDATE t SET a = concat(a, 'y')", ["update rows of default.t", "FULL SCAN", "cells: f:a\n"]),
        ("SELECT a FROM t FOR SYSTEM_TIME AS OF 7 WHERE k = 'a'", ["as of 7 ms", "1 get(s)", "embedded"]),
        (cells, ["['a', 'b')", "f:a (no values)", "since 1"]),
    ] {
        let plan = skep.run(&format!("EXPLAIN {statement}"));
        assert!(parts.iter().all(|part| plan.contains(part)), "{plan}");
    }
    let script =
        format!("DELETE FROM t;\nUPDATE t SET k = 1;\n{cells};\nSELECT * FROM hbase_cells('t');\nINFER TABLE 't';");
    let report = Outcome::from(skep.bare().arg("check").arg(skep.write("job.hql", script)).output().unwrap()).rows;
    let kinds = report.lines().filter_map(|line| {
        line.split_once("job.hql:")?.1.split(": ").map(String::from).take(2).reduce(|a, b| a + " " + &b)
    });
    assert_eq!(Vec::from_iter(kinds), ["1 differs", "1 full scan", "2 error", "4 full scan"], "{report}");
    assert_eq!(skep.run("SELECT * FROM t"), "a\tx\t1\n");
}
