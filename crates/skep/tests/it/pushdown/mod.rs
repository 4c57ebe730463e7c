//! Queries read only the rows that they need, and give the same answers for it.

pub mod hints;
pub mod layouts;
pub mod random;

use crate::skep::{Skep, numbers};

/// `t` has the keys `00000` to `19999`, and `events` has four hours of two hundred users.
pub fn fill(skep: &Skep) {
    skep.write("keys/part", "00007\n12345\n00007\n19999\nabsent\n\\N\n");
    skep.run(&format!(
        "CREATE TABLE t (k STRING, v INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v#b')
         TBLPROPERTIES ('skep.splits' = '05,10,15');
         INSERT INTO t SELECT lpad(n, 5, '0'), n FROM {};
         CREATE TABLE events (name STRING, hour INT, v INT) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,:key,f:v')
         TBLPROPERTIES ('skep.key' = '{{=substr(md5(name), 1, 2)}}|{{name}}|{{hour:2}}');
         INSERT INTO events SELECT lpad(n DIV 4, 5, '0'), n % 4, n FROM {};
         CREATE EXTERNAL TABLE keys (k STRING) LOCATION 'file://${{dir}}/keys'",
        numbers(20_000),
        numbers(800),
    ));
}

/// A query on the tables of [`fill`], its answer, and the rows of HBase tables that it needs.
pub const NARROW_QUERIES: &[(&str, &str, u64)] = &[
    ("SELECT v FROM t WHERE k = '00042'", "42\n", 1),
    ("SELECT sum(v) FROM t WHERE k > '00009' AND k <= '00019'", "145\n", 10),
    ("SELECT count(*) FROM t WHERE k LIKE '001%' OR k IN ('1', '19999')", "101\n", 101),
    ("SELECT v FROM t WHERE k <=> '00042'", "42\n", 1),
    (
        "SELECT sum(v) FROM t WHERE k NOT IN ('00001', '1', '2', '3') AND k IN ('00001', '00002', '00003', '4')",
        "5\n",
        2,
    ),
    ("SELECT sum(v) FROM events WHERE name = '00001' AND hour >= 2", "13\n", 2),
    ("SELECT sum(v) FROM events WHERE (name, hour) IN (('00001', 2), ('00002', 1))", "15\n", 2),
    ("SELECT count(*) FROM t WHERE k RLIKE '^0(001|102)|^1999'", "30\n", 30),
    ("SELECT sum(v) FROM keys JOIN t ON keys.k = t.k", "32358\n", 3),
    ("SELECT count(*), count(v) FROM keys LEFT JOIN t ON keys.k = t.k", "6\t4\n", 3),
    ("SELECT sum(v) FROM t WHERE k IN (SELECT k FROM keys)", "32351\n", 3),
    ("SELECT count(*) FROM keys WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.k = keys.k)", "2\n", 3),
    ("SELECT count(*) FROM t JOIN keys ON t.k = keys.k WHERE length(keys.k) > 9", "0\n", 0),
    ("SELECT sum(b.v) FROM t a JOIN t b ON a.k = b.k JOIN keys ON keys.k = a.k", "32358\n", 6),
    ("SELECT sum(v) FROM events JOIN keys ON name = k", "236\n", 4),
    (
        "SELECT v FROM events JOIN (SELECT '00002' n, 1 h UNION ALL SELECT '00003', 2) o ON name = n AND hour = h ORDER BY v",
        "9\n14\n",
        2,
    ),
    ("SELECT v FROM t ORDER BY k LIMIT 2", "0\n1\n", 2),
    ("SELECT v FROM t ORDER BY k DESC LIMIT 1, 2", "19998\n19997\n", 3),
    ("SELECT v FROM t WHERE k < '10001' ORDER BY k DESC LIMIT 2", "10000\n9999\n", 2),
    ("SELECT min(k), max(k) FROM t", "00000\t19999\n", 2),
];

/// The sum of a counter over the HBase scans of a query.
pub fn counted(skep: &Skep, settings: &str, query: &str, counter: &str) -> u64 {
    let plan = skep.run(&format!("{settings} EXPLAIN ANALYZE {query}"));
    let accounts = plan.split("HBaseScanExec").skip(1).map(|scan| scan.split_once(" read: ").expect(&plan).1);
    let count = |account: &str| {
        let mut words = account.split([' ', ',', '\n']);
        words.find_map(|word| word.strip_prefix(counter)?.strip_prefix('=')?.parse::<u64>().ok()).expect(&plan)
    };
    accounts.map(count).sum()
}

pub fn assert_explains(skep: &Skep, statements: &str, parts: &[&str]) {
    let plan = skep.run(statements);
    assert!(parts.iter().all(|part| plan.contains(part)), "{statements}\nshould show {parts:?}:\n{plan}");
}

#[test]
fn queries_read_only_the_rows_that_they_need_and_explain_says_which() {
    let skep = Skep::new();
    fill(&skep);
    for (query, answer, rows) in NARROW_QUERIES {
        assert_eq!(skep.run(query), *answer, "{query}");
        assert_eq!(counted(&skep, "", query, "rows_read"), *rows, "{query}");
    }

    let query = "EXPLAIN SELECT v FROM t WHERE k >= '06' AND k < '07' AND v % 2 = 0";
    let parts =
        ["1 range(s): ['06', '07')", r#"pushed filters: k >= "06"; k < "07""#, "leftover filters: ", "regions: 1 of 4"];
    assert_explains(&skep, query, &parts);
    assert_explains(&skep, &format!("{} {query}", random::PUSHDOWN_OFF), &["FULL SCAN", "turned off", "4 of 4"]);
    assert_explains(&skep, "EXPLAIN SELECT count(*) FROM t", &["FULL SCAN", "(no values)", "estimated bytes: "]);
    assert_explains(&skep, "EXPLAIN SELECT v FROM t JOIN keys USING (k)", &["lookup: ", "when the query runs"]);
    assert_explains(&skep, "EXPLAIN SELECT max(k) FROM t", &["stops early: ", "greatest k"]);

    let list = Vec::from_iter((0..20_000).map(|key| format!("'{:05}'", key * 2))).join(", ");
    let query = format!("SELECT count(*) FROM t WHERE k IN ({list});");
    let script = skep.write("long.hql", format!("EXPLAIN {query} {query}"));
    assert_explains(&skep, &format!("source {}", script.display()), &["20000 get(s)", "\n10000\n"]);
}

#[test]
fn shortcuts_that_do_not_pay_give_way_to_a_scan() {
    let skep = Skep::new();
    fill(&skep);
    // More keys than gets are worth, and more rows than are held.
    for keys in [10_000, 300_000] {
        let query = format!("SELECT count(*) FROM t JOIN {} ON k = lpad(n % 30000, 5, '0')", numbers(keys));
        assert_eq!(skep.run(&query), format!("{}\n", keys.min(200_000)));
        assert_explains(&skep, &format!("EXPLAIN ANALYZE {query}"), &["too many keys", "rows_read=20000"]);
    }
    assert_eq!(skep.run("SELECT k FROM t WHERE v % 9000 = 8999 ORDER BY k DESC LIMIT 5"), "17999\n08999\n");
}
