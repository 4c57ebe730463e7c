//! Large and deep queries.

use itertools::Itertools;

use crate::tables::Tables;

#[tokio::test]
async fn twenty_thousand_keys_by_in_and_by_or() {
    let tables = Tables::new(1).await;
    let keys = || 6..20_006;
    assert_eq!(tables.answer(&format!("SELECT id FROM emp WHERE id IN ({})", keys().join(","))).await, "6\n7\n");
    let any = keys().map(|key| format!("id = {key}")).join(" OR ");
    assert_eq!(tables.answer(&format!("SELECT id FROM emp WHERE {any}")).await, "6\n7\n");
}

#[tokio::test]
async fn thousands_of_rows_of_values() {
    let mut tables = Tables::new(1).await;
    let rows = (0..5000).map(|row| format!("({row}, -{row}.5, '{row}', NULL)")).join(",");
    tables.execute(&format!("INSERT INTO edge VALUES {rows}")).await.unwrap();
    assert_eq!(tables.answer("SELECT count(*), min(d), max(big) FROM edge WHERE g > 3").await, "4996\t-4999.5\t4999\n");
}

#[tokio::test]
async fn definitions_that_use_themselves_are_refused() {
    let mut tables = Tables::new(1).await;
    tables.execute("CREATE VIEW circle (a) AS SELECT a FROM circle").await.unwrap();
    tables.execute("CREATE TEMPORARY MACRO again(x INT) again(x)").await.unwrap();
    for sql in ["SELECT * FROM circle", "SELECT again(1)", "SELECT rank() OVER w FROM emp WINDOW w AS (w)"] {
        assert!(tables.answer(sql).await.contains("does one use itself?"), "{sql}");
    }
}

#[test]
fn deep_queries_run() {
    let check = async {
        let tables = Tables::new(1).await;
        let nested = format!("SELECT id FROM {}emp{} WHERE id = 1", "(SELECT id FROM ".repeat(250), ") t".repeat(250));
        assert_eq!(tables.answer(&nested).await, "1\n");
        let calls = format!("SELECT {}id{} FROM emp LIMIT 1", "nvl(".repeat(100), ", 0)".repeat(100));
        assert_eq!(tables.answer(&calls).await, "1\n");
        assert_eq!(tables.answer(&format!("SELECT id{} FROM emp LIMIT 1", " + id".repeat(299))).await, "300\n");
    };
    let run = || tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(check);
    std::thread::Builder::new().stack_size(skep_planner::STACK_BYTES).spawn(run).unwrap().join().unwrap();
}
