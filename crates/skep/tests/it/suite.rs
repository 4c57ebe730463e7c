//! The scripts in `tests/sql`, which must give the same answers wherever their tables live.
//!
//! A script is records between blank lines, each run as a process of its own. A record is statements, then
//! optionally `----` and the rows that they print, `---- error` and parts of the message, or `---- notice` and parts
//! of what a success says. `${unique}` keeps the names of HBase tables apart.

use skep_testkit::{repository, unique};

use crate::skep::Skep;

pub const SCRIPTS: [&str; 11] = [
    "mapping",
    "writes",
    "keys",
    "lifecycle",
    "mistakes",
    "changes",
    "versions",
    "avro",
    "files",
    "catalog",
    "commands",
];

/// Those that have HBase tables.
pub const HBASE_SCRIPTS: &[&str] = SCRIPTS.split_at(7).0;

pub fn run(name: &str, skep: Skep) {
    let skep = skep.with(&["--hivevar", &format!("unique={}", unique("t"))]);
    let script = std::fs::read_to_string(repository(&format!("tests/sql/{name}.txt"))).unwrap();
    for record in script.split("\n\n") {
        let (sql, expected) = record.split_once("\n----").unwrap_or((record, ""));
        let mut lines = expected.lines();
        let (kind, lines) = (lines.next().unwrap_or_default().trim(), lines.collect::<Vec<_>>());
        match kind {
            "" => assert_eq!(skep.run(sql).lines().collect::<Vec<_>>(), lines, "in {name}:\n{sql}"),
            "error" => skep.fails(sql, &lines),
            "notice" => {
                let outcome = skep.attempt(sql);
                let is_right = outcome.succeeded && lines.iter().all(|part| outcome.messages.contains(part));
                assert!(is_right, "in {name}:\n{sql}\nshould say {lines:?}, and said: {}", outcome.messages);
            }
            other => panic!("{name} has a record of the unknown kind {other}"),
        }
    }
}

#[test]
fn on_the_embedded_store() {
    SCRIPTS.iter().for_each(|name| run(name, Skep::new()));
}

#[test]
fn with_bulk_loads_and_no_pushdown() {
    let settings = ["--hiveconf", "skep.write.mode=bulk", "--hiveconf", "hive.optimize.ppd.storage=false"];
    HBASE_SCRIPTS.iter().for_each(|name| run(name, Skep::new().with(&settings)));
}
