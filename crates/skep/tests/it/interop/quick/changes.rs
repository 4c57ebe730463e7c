//! UPDATE, DELETE and versions on a cluster that others write to, and whose replies get lost.

use std::sync::Arc;
use std::time::Duration;

use skep_client::Cluster;
use skep_model::{Backend, TableName};
use skep_testkit::{Bed, Fault, Relay, unique};

use crate::interop::{admin, create};
use crate::skep::{Outcome, Skep, numbers};
use crate::{changes, infer};

/// Runs `sql` through a relay. `rule` is asked before each call of `method` goes on, and may act on the table.
fn relayed(
    bed: &Bed,
    skep: &Arc<Skep>,
    sql: &str,
    method: &'static str,
    rule: impl Fn(&Skep, usize) -> Fault + Send + Sync + 'static,
) -> Outcome {
    let (runtime, other) = (tokio::runtime::Runtime::new().unwrap(), skep.clone());
    let servers = runtime.block_on(Cluster::new(&bed.config()).unwrap().servers()).unwrap();
    let rule = move |called: &str, count| if called == method { rule(&other, count) } else { Fault::None };
    let relay = runtime.block_on(Relay::start(&servers, rule));
    let outcome = skep.attempt(&format!("SET skep.client.routes={}; {sql}", relay.routes));
    assert!(relay.seen.lock().faults > 0, "no call met its fault: {}", outcome.messages);
    outcome
}

/// Before HBase 2.4, each row has a call of its own after one that reads them again.
pub fn check_races(bed: &Bed, first_write: usize) {
    let skep = Arc::new(Skep::on(bed));
    skep.run(&format!(
        "{} INSERT INTO t VALUES ('a', 1), ('b', 1), ('c', 1), ('d', 1)",
        create("t", &unique("raced"), "")
    ));
    let outcome = relayed(bed, &skep, "UPDATE t SET v = v + 1", "Multi", move |other, call| {
        if call == first_write {
            other.run("INSERT INTO t VALUES ('b', 50); DELETE FROM t WHERE k = 'c'");
        }
        if call == first_write { Fault::Cut } else { Fault::None }
    });
    let told = ["2 row(s) of", "such as 'b'", "the other 2 row(s) were updated"];
    assert!(!outcome.succeeded && told.iter().all(|part| outcome.messages.contains(part)), "{}", outcome.messages);
    assert_eq!(skep.run("SELECT * FROM t"), "a\t2\nb\t50\nd\t2\n");

    let outcome = relayed(bed, &skep, "DELETE FROM t", "Multi", |other, call| {
        if call == 2 {
            other.run("INSERT INTO t VALUES ('a', 7)");
        }
        if call == 1 { Fault::Cut } else { Fault::None }
    });
    assert!(outcome.succeeded, "{}", outcome.messages);
    assert_eq!(skep.run("SELECT * FROM t"), "a\t7\n");
}

#[test]
#[ignore = "needs the testbed"]
fn no_change_undoes_another_writers_or_happens_twice() {
    check_races(&Bed::shared(), 2);
}

#[test]
#[ignore = "needs the testbed"]
fn an_update_depends_on_the_cells_that_it_read_and_on_no_others() {
    let bed = Bed::shared();
    let skep = Arc::new(Skep::on(&bed));
    skep.run(
        "CREATE TABLE t (k STRING, a STRING, b STRING, c STRING) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:a,g:b,f:c') TBLPROPERTIES ('skep.family.versions' = '3');
         INSERT INTO t VALUES ('filled', NULL, '', 'c'), ('gone', NULL, NULL, 'c'), ('read', 'a', 'b', 'c'),
                              ('same', NULL, '', 'c'), ('unread', NULL, NULL, 'c')",
    );
    let outcome = relayed(&bed, &skep, "UPDATE t SET a = concat('new', nvl(b, ''))", "Multi", |other, call| {
        if call == 2 {
            other.run(
                "INSERT INTO t VALUES ('filled', '', NULL, NULL), ('read', NULL, 'later', NULL), ('unread', NULL, NULL, 'later');
                 DELETE FROM t WHERE k = 'gone'",
            );
        }
        Fault::Delay(Duration::ZERO)
    });
    assert!(outcome.messages.contains("3 row(s) of"), "{}", outcome.messages);
    assert_eq!(skep.run("SELECT k, a FROM t"), "filled\t\nread\ta\nsame\tnew\nunread\tnew\n");
}

#[test]
#[ignore = "needs the testbed"]
fn a_scan_of_cells_goes_on_inside_a_row() {
    let (bed, table) = (Bed::shared(), unique("long_row"));
    let skep = Arc::new(Skep::on(&bed));
    skep.run(&format!(
        "CREATE TABLE t (k STRING, m MAP<STRING,STRING>) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:') TBLPROPERTIES ('hbase.table.name' = '{table}');
         INSERT INTO t SELECT if(n = 0, 'a', if(n = 1, 'z', 'k')), map(n, 'v') FROM {}",
        numbers(20_000)
    ));
    let query = format!(
        "SET hbase.scan.batch=500; SET hbase.scan.cache=2;
         SELECT count(*), count(DISTINCT qualifier), count(DISTINCT rowkey) FROM hbase_cells('{table}')"
    );
    let outcome =
        relayed(&bed, &skep, &query, "Scan", |_, call| if [4, 15].contains(&call) { Fault::Cut } else { Fault::None });
    assert_eq!(outcome.rows, "20000\t20000\t3\n", "{}", outcome.messages);
    changes::check_a_row_larger_than_memory(&skep, 10);
}

async fn compact(hbase: &Cluster, table: &TableName) -> skep_model::Result<()> {
    hbase.flush(table).await?;
    let before = hbase.store_files(table, b"", "f").await?;
    hbase.compact(table, b"", true).await?;
    while hbase.store_files(table, b"", "f").await?.iter().any(|file| before.contains(file)) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

#[test]
#[ignore = "needs the testbed"]
fn a_compaction_changes_neither_the_present_nor_the_past() {
    let bed = Bed::shared();
    changes::check_around_a_compaction(&Skep::on(&bed), |table| {
        admin(&bed, async |hbase| tokio::time::timeout(Duration::from_secs(60), compact(&hbase, table)).await.unwrap())
    });
}

#[test]
#[ignore = "needs the testbed"]
fn a_delete_hides_no_later_insert() {
    changes::check_inserts_after_deletes(&Skep::on(&Bed::shared()), 20);
}

#[test]
#[ignore = "needs the testbed"]
fn a_truncate_keeps_the_regions_and_its_snapshot_every_row() {
    let (bed, table) = (Bed::shared(), unique("emptied"));
    let skep = Skep::on(&bed);
    let create = create("t", &table, ", 'skep.splits' = 'b,c'");
    let notice = skep.attempt(&format!("{create} INSERT INTO t VALUES ('a', 1), ('d', 2); TRUNCATE TABLE t")).messages;
    let snapshot = notice.split_whitespace().find(|word| word.starts_with("skep_truncated_")).unwrap();
    let cells = format!("SELECT rowkey FROM hbase_cells('{table}')");
    assert_eq!(skep.run(&format!("{cells}; SELECT 0; {cells} FOR SYSTEM_VERSION AS OF '{snapshot}'")), "0\na\nd\n");
    assert_eq!(admin(&bed, async |hbase| hbase.regions(&table.parse()?).await).len(), 3);
}

#[test]
#[ignore = "needs the testbed"]
fn inferred_tables_read_the_rows_that_were_written() {
    infer::check(&Skep::on(&Bed::shared()));
}
