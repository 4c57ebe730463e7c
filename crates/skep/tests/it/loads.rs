//! The load pipeline on the embedded store: approvals, directories of HFiles, reports and alerts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;

use crate::skep::{Outcome, Skep, hfiles, numbers};

const APPROVAL: &str = ", 'skep.load.approval' = 'required'";

/// `t (k, a, b)` in the families `f` and `g`. `more` starts with a comma and adds table properties.
pub fn create(name: &str, more: &str) -> String {
    format!(
        "CREATE TABLE {name} (k STRING, a INT, b STRING) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:a,g:b') TBLPROPERTIES ('skep.splits' = '8'{more});"
    )
}

/// In no order, with keys on both sides of the split.
pub fn insert(name: &str, rows: usize) -> String {
    format!("INSERT INTO {name} SELECT md5(concat('', n)), n, concat('b', n) FROM {};", numbers(rows))
}

impl Skep {
    pub fn load_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare();
        command.arg("load").args(arguments);
        command
    }

    /// What a `skep load` that must succeed prints.
    pub fn load(&self, arguments: &[&str]) -> String {
        skep_testkit::stdout(&mut self.load_command(arguments))
    }

    pub fn load_fails(&self, arguments: &[&str], part: &str) {
        let Outcome { succeeded, messages, .. } = self.load_command(arguments).output().unwrap().into();
        assert!(!succeeded && messages.contains(part), "{arguments:?} should fail with {part}, and said: {messages}");
    }

    /// The id and the state of each load that has not ended.
    pub fn unfinished_loads(&self) -> Vec<(String, String)> {
        let split = |line: &str| line.split('\t').map(String::from).collect::<Vec<_>>();
        self.load(&["list"]).lines().map(split).map(|fields| (fields[0].clone(), fields[1].clone())).collect()
    }

    pub fn latest_report(&self) -> Value {
        let list = self.load(&["list", "--all"]);
        let id = list.lines().last().unwrap().split('\t').next().unwrap();
        serde_json::from_str(&self.load(&["show", id, "--json"])).unwrap()
    }
}

#[test]
fn a_load_waits_for_its_approval_and_records_it() {
    let skep = Skep::new();
    let said = skep.attempt(&[create("t", APPROVAL), "SET skep.write.mode=put;".into(), insert("t", 100)].concat());
    let [(id, state)] = &skep.unfinished_loads()[..] else { panic!("{}", said.messages) };
    assert_eq!(state, "awaiting_approval");
    for part in ["100 row(s), 200 cell(s)", "4 file(s)", "skew", "'8'", &format!("skep load approve {id}")] {
        assert!(said.succeeded && said.messages.contains(part), "{}", said.messages);
    }
    skep.load_fails(&["resume", id], "awaits an approval");
    assert_eq!(skep.run("SELECT count(*) FROM t"), "0\n");

    assert!(skep.load_command(&["approve", id]).env("HADOOP_USER_NAME", "ann").output().unwrap().status.success());
    assert_eq!(skep.run("SELECT count(*), sum(a), count(b) FROM t"), "100\t4950\t100\n");
    let stored = std::fs::read(skep.home().join("loads").join(id).join("report.json")).unwrap();
    let report: Value = serde_json::from_slice(&stored).unwrap();
    assert_eq!((&report["state"], &report["approved_by"]), (&"loaded".into(), &"ann".into()));
    assert!(skep.load(&["metrics"]).contains("\nskep_load_last_success_rows{table=\"t\"} 100\n"));
    skep.load_fails(&["approve", id], "does not await an approval");
    skep.load_fails(&["abort", id], "has already ended");
    skep.load_fails(&["show", "../loads"], "does not exist");

    skep.run(&insert("t", 200));
    let id = &skep.unfinished_loads()[0].0;
    assert!(skep.load(&["abort", id]).contains("nothing was loaded"));
    skep.load_fails(&["approve", id], "it is aborted");
    assert_eq!(skep.run("SELECT count(*) FROM t"), "100\n");
    assert_eq!(skep.home().join("staging").read_dir().unwrap().count(), 0);

    let journal = skep.home().join("loads").join(id).join("journal.json");
    std::fs::write(&journal, r#"{"version":2}"#).unwrap();
    skep.load_fails(&["resume", id], "version 2 of a load's journal");
}

#[test]
fn a_file_that_is_damaged_while_its_load_waits_is_not_loaded() {
    let skep = Skep::new();
    skep.run(&[create("t", APPROVAL), insert("t", 5000)].concat());
    let (id, file) = (&skep.unfinished_loads()[0].0, &hfiles(&skep.home().join("staging"))[0]);
    let (sound, mut damaged) = (std::fs::read(file).unwrap(), std::fs::read(file).unwrap());
    damaged[sound.len() / 2] ^= 1;
    std::fs::write(file, damaged).unwrap();
    skep.load_fails(&["approve", id], "is damaged");
    assert_eq!(skep.run("SELECT count(*) FROM t"), "0\n");
    std::fs::write(file, sound).unwrap();
    skep.load(&["resume", id]);
    assert_eq!(skep.run("SELECT count(*) FROM t"), "5000\n");
}

#[test]
fn a_load_that_cannot_reach_its_table_is_reported() {
    let skep = Skep::new().with(&["--hiveconf", "skep.load.alert.command=tee told.json"]);
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nowhere = format!("SET hbase.zookeeper.quorum={closed}; SET skep.write.mode=bulk;");
    skep.fails(&[create("t", ""), nowhere, insert("t", 1)].concat(), &["ZooKeeper"]);
    assert!(std::fs::read_to_string(skep.dir().join("told.json")).unwrap().contains("ZooKeeper"));
    assert_eq!(skep.latest_report()["state"], "failed");
}

/// Answers one request, and returns its first line and its body.
fn receive(listener: &TcpListener, status: &str) -> (String, Value) {
    let mut stream = BufReader::new(listener.accept().unwrap().0);
    let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").unwrap();
    (head[0].clone(), serde_json::from_slice(&body).unwrap())
}

#[test]
fn a_failure_reaches_the_webhook_the_command_and_the_metrics() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = format!("skep.load.webhook=http://{}/hook/s3cr3t", listener.local_addr().unwrap());
    let received = std::thread::spawn(move || receive(&listener, "503 Busy"));
    let settings = [&*webhook, "skep.load.alert.command=tee 'told $(id).json'", "skep.load.metrics=loads.prom"];
    let skep = Skep::new().with(&settings.map(|setting| ["--hiveconf", setting]).concat());
    assert!(!skep.run(&format!("{} SET skep.load.webhook", create("t", APPROVAL))).contains("s3cr3t"));

    let said = skep.attempt("INSERT INTO t VALUES ('k', 1, 'b'), ('', 2, 'b')");
    assert!(!said.succeeded && said.messages.contains("503") && !said.messages.contains("s3cr3t"), "{}", said.messages);
    let (request, alert) = received.join().unwrap();
    assert_eq!(request, "POST /hook/s3cr3t HTTP/1.1");
    assert_eq!((&alert["event"], &alert["load"]["state"]), (&"failed".into(), &"failed".into()));
    assert!(alert["text"].as_str().unwrap().contains("empty"), "{alert}");
    let read = |name| std::fs::read_to_string(skep.dir().join(name)).unwrap();
    assert_eq!(read("told $(id).json"), alert.to_string());
    assert!(read("loads.prom").contains("\nskep_load_last_failed{table=\"t\"} 1\n"));
    assert!(skep.unfinished_loads().is_empty() && hfiles(&skep.home().join("staging")).is_empty());
    for file in skep_testkit::files_under(&skep.home().join("loads")) {
        assert!(!std::fs::read_to_string(file).unwrap().contains("s3cr3t"));
    }

    skep.run(&create("u", &format!("{APPROVAL}, 'skep.load.alert.command' = 'true'")));
    skep.fails(&insert("u", 1), &["skep.load.alert.command cannot be a table's property"]);
}

#[test]
fn a_missed_deadline_is_told_once() {
    const TELL: &str = "skep.load.alert.command=tee -a told.json";
    let skep = Skep::new().with(&["--hiveconf", TELL]);
    skep.run(&[create("t", APPROVAL), "SET skep.load.deadline=3600;".into(), insert("t", 1)].concat());
    skep.load(&["check", "--hiveconf", TELL]);
    skep.run(&format!("SET skep.load.deadline=0; {}", insert("t", 1)));
    skep.load_fails(&["check", "--hiveconf", TELL], "stalled or overdue");
    let alert: Value = serde_json::from_slice(&std::fs::read(skep.dir().join("told.json")).unwrap()).unwrap();
    assert_eq!(alert["event"], "missed_deadline");
}

pub const GENERATE: &str = "SET hive.hbase.generatehfiles=true; SET hfile.family.path=file://${dir}/out/f;";

#[test]
fn generated_files_replace_the_last_ones_and_load_later() {
    let skep = Skep::new();
    skep.run(&[create("t", ""), GENERATE.into(), insert("t", 500), insert("t", 100)].concat());
    assert_eq!(skep.run("SELECT count(*) FROM t"), "0\n");
    let files = hfiles(&skep.dir().join("out"));
    assert_eq!((files.len(), skep_testkit::files_under(&skep.dir().join("out")).len()), (4, 4));

    // Its one region takes the files joined, and the other table's three take them cut.
    for (table, splits, count) in [("u", "", 2), ("v", "4,c", 6)] {
        skep.run(&create(table, "").replace("'8'", &format!("'{splits}'")).replace("'skep.splits' = ''", "'a' = 'b'"));
        assert!(
            skep.load(&["files", "out", table])
                .contains(&format!("Wrote 200 cell(s) to HBase table {table}, in {count} "))
        );
        assert_eq!(skep.run(&format!("SELECT count(*), sum(a), count(b) FROM {table}")), "100\t4950\t100\n");
    }
    assert_eq!(hfiles(&skep.dir().join("out")), files);

    // HBase's own name will do, and keeps the approval of a table that maps it.
    let guarded =
        create("w", &format!("{APPROVAL}, 'hbase.table.name' = 'ns:W'")).replace("TABLE w", "EXTERNAL TABLE w");
    skep.run(&guarded);
    skep.load(&["files", "out", "ns:W"]);
    skep.load(&["abort", &skep.unfinished_loads()[0].0]);
    skep.run("DROP TABLE w");
    skep.load(&["files", "out", "ns:W"]);
    assert_eq!(skep.run(&format!("{guarded} SELECT sum(a) FROM w")), "4950\n");
    skep.load_fails(&["files", "out", "absent"], "absent does not exist");

    skep.fails(&format!("SET hive.hbase.generatehfiles=true; {}", insert("t", 1)), &["needs hfile.family.path"]);
    skep.fails(&format!("{GENERATE} SET hfile.family.path=out; {}", insert("t", 1)), &["family's name (f, g)"]);
    skep.write("out/g/notes.txt", "mine");
    skep.fails(&format!("{GENERATE} {}", insert("t", 1)), &["notes.txt was not written by skep or Hive"]);
    skep.load_fails(&["files", "out", "t"], "notes.txt is damaged");
    skep.load_fails(&["files", "out/f", "t"], "is not a family's directory");
    std::fs::rename(&files[0], skep.dir().join("out/g/notes.txt")).unwrap();
    skep.load_fails(&["files", "out", "t"], "are of family 'f', not g");
    assert_eq!(skep.run("SELECT count(*) FROM t"), "0\n");
}

#[test]
fn a_table_in_hives_hfile_format_writes_its_column_names_as_qualifiers() {
    let skep = Skep::new();
    skep.run(
        "CREATE TABLE sorted (k INT, a INT, c STRING) STORED AS INPUTFORMAT 'org.apache.hadoop.mapred.TextInputFormat'
         OUTPUTFORMAT 'org.apache.hadoop.hive.hbase.HiveHFileOutputFormat' TBLPROPERTIES ('hfile.family.path' = '${dir}/out/f');
         INSERT OVERWRITE TABLE sorted VALUES (9, 1, 'x'), (10, 2, NULL), (11, NULL, NULL);
         CREATE TABLE t (k STRING, f MAP<STRING, STRING>) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:')",
    );
    skep.load(&["files", "out", "default.t"]);
    assert_eq!(skep.run("SELECT * FROM t"), "10\t{\"a\":\"2\"}\n9\t{\"a\":\"1\",\"c\":\"x\"}\n");
}
