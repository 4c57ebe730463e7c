//! `skep shell` as a command. Its statements are tested in its own crate.

use std::fs::File;

use crate::skep::{Outcome, Skep};

fn shell(skep: &Skep, arguments: &[&str]) -> Outcome {
    skep.bare().arg("shell").args(arguments).output().unwrap().into()
}

#[test]
fn the_shell_and_sql_share_a_store_and_its_safety_snapshots() {
    let skep = Skep::new();
    let script = skep.write("fill.rb", "create 't', 'f'\r\nput 't', 'a', 'f:q', 'one', 0\r\n");
    assert!(shell(&skep, &[script.to_str().unwrap()]).succeeded);
    skep.run(
        "CREATE EXTERNAL TABLE t (k STRING, v STRING) STORED BY 'hbase'
         WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:q'); INSERT INTO t VALUES ('b', 'two')",
    );
    let input = File::open(skep.write("input", "scan 't'")).unwrap();
    let scan = Outcome::from(skep.bare().args(["shell", "-n"]).env("TZ", "Asia/Tokyo").stdin(input).output().unwrap());
    assert!(scan.rows.contains(" a column=f:q, timestamp=1970-01-01T09:00, value=one\n b "), "{}", scan.rows);

    let notice = shell(&skep, &["-e", "disable 't'; drop 't'"]).messages;
    let advice = notice.split_once("run ").unwrap().1.replace("NEW_TABLE", "t");
    assert!(shell(&skep, &["-e", &advice]).succeeded);
    assert_eq!(skep.run("SELECT * FROM t"), "a\tone\nb\ttwo\n");
}

#[test]
fn a_failure_ends_a_script_unless_errors_are_ignored() {
    let (skep, script) = (Skep::new(), "puts 1\nscan 'none'\nputs 2");
    let stopped = shell(&skep, &["-e", script]);
    assert!(!stopped.succeeded && stopped.rows == "1\n");
    assert!(stopped.messages.contains("none does not exist") && stopped.messages.contains("line 2"));
    let went_on = shell(&skep, &["--hiveconf", "hive.cli.errors.ignore=true", "-e", script]);
    assert!(!went_on.succeeded && went_on.rows == "1\n2\n");
    assert_eq!(skep.bare().args(["shell", "-e", "exit 3"]).status().unwrap().code(), Some(3));
}
