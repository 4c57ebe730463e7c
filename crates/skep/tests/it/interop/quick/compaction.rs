//! `skep compact` after bulk loads.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use skep_model::{Backend, FamilySchema, TableSchema, now_millis};
use skep_testkit::{Bed, stdout, unique};

use crate::interop::{admin, create};
use crate::skep::Skep;

/// From and to so many hours from now, in UTC.
fn window(from: i64, to: i64) -> String {
    let hour = |ahead| (now_millis() / 3_600_000 + ahead) % 24;
    format!("--window={}:00-{}:00", hour(from), hour(to))
}

#[test]
#[ignore = "needs the testbed"]
fn loads_are_compacted_only_once_the_window_opens() {
    let (bed, table) = (Bed::shared(), unique("nightly"));
    let family = FamilySchema::new("f").unwrap().with("hbase.hstore.compaction.min", 100);
    let schema = TableSchema::new(table.parse().unwrap(), vec![family]);
    admin(&bed, async |cluster| cluster.create_table(&schema, &["b".into(), "c".into()]).await);
    let skep = Skep::on(&bed);
    let loads = "INSERT INTO t VALUES ('a', 1), ('b', 2), ('c', 3);".repeat(5);
    skep.run(&format!(
        "SET skep.write.mode=bulk; {} {loads}",
        create("t", &table, "").replace("TABLE t", "EXTERNAL TABLE t")
    ));
    let files = || -> Vec<_> {
        let loads = admin(&bed, async |cluster| cluster.region_loads(&schema.name).await);
        loads.iter().map(|load| load.store_files).collect()
    };
    let compact = |arguments: &[&str]| {
        let mut command = skep.bare();
        command.args(["compact", &table, "--interval=1s"]).args(arguments);
        command
    };
    let verdicts = |arguments: &[&str]| -> Vec<_> {
        let lines = stdout(&mut compact(arguments));
        assert!(lines.lines().all(|line| line.ends_with("\t5 files in a store")), "{lines}");
        lines.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
    };

    let (closed, open) = (window(2, 4), window(0, 2));
    assert_eq!(verdicts(&[&closed, "--dry-run"]), ["wait for the window"; 3]);
    assert!(verdicts(&[&closed]).is_empty());
    assert!(verdicts(&[&open, "--files=6"]).is_empty());
    assert_eq!(verdicts(&[&open, "--dry-run"])[1..], ["wait for its server"; 2]);
    assert_eq!(files(), [5; 3]);

    let mut service = compact(&[&open, "--service"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(service.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().starts_with("compact\t"));
    stdout(Command::new("bash").args(["-c", &format!("kill -TERM {}", service.id())]));
    assert!(service.wait().unwrap().success());
    assert_eq!(1 + lines.count() + verdicts(&[&open]).len(), 3);
    assert_eq!(files(), [1; 3]);
    assert_eq!(skep.run("SELECT sum(v) FROM t"), "6\n");
}
