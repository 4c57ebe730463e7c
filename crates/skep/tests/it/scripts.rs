//! `skep check`, and the commands that old scripts hold.

use std::os::unix::fs::symlink;

use skep_testkit::files_under;

use crate::skep::{Outcome, Skep};

const EVENTS: &str = "CREATE TABLE events (k STRING, a STRING, n INT) STORED BY 'hbase' \
                      WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:a,f:n');";

fn check(skep: &Skep, script: &str) -> Outcome {
    skep.write("job.hql", script);
    skep.bare().args(["check", "job.hql", "--hivevar", "key=k1"]).output().unwrap().into()
}

/// Each line's place and kind.
fn kinds(report: &str) -> Vec<String> {
    report.lines().map(|line| line.split(": ").take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn check_reports_by_line_and_goes_on_past_errors() {
    let skep = Skep::new();
    skep.write("more.hql", "\nSELECT count(*) FROM events;");
    let script = format!(
        "{EVENTS}
         SELECT * FROM events WHERE k = '${{key}}';
         SELECT k,
            absent FROM events;
         SELECT reflect2(a, 'length') FROM events;
         source more.hql;
         SET skep.bad.values=null;
         SELECT * FROM events WHERE k LIKE 'k%';
         SELECT * FROM events LIMIT 1;
         DROP TABLE events;
         SELECT * FROM events;"
    );
    let outcome = check(&skep, &script);
    let expected = [
        "job.hql:1 differs",
        "job.hql:2 differs",
        "job.hql:4 error",
        "job.hql:5 unsupported",
        "more.hql:2 full scan",
        "more.hql:2 differs",
        "job.hql:10 differs",
        "job.hql:11 error",
    ];
    assert_eq!(kinds(&outcome.rows), expected, "{}", outcome.rows);
    assert!(!outcome.succeeded && outcome.messages.contains("3 of 11"), "{}", outcome.messages);
    assert!(!skep.home().exists());
}

#[test]
fn check_changes_nothing() {
    let skep = Skep::new();
    skep.run(&format!(
        "{EVENTS} INSERT INTO events VALUES ('k', 'a', 1); CREATE DATABASE other;
         CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p = 1) VALUES (1);"
    ));
    let script = "! touch made; SET skep.rejects=rejects; dfs -mkdir made; dfs -rmr home/warehouse/t;
        CREATE TABLE copy AS SELECT * FROM events; CREATE TEMPORARY TABLE brief (n INT); INSERT INTO brief VALUES (1);
        INSERT OVERWRITE DIRECTORY 'out' SELECT * FROM copy; LOAD DATA INPATH 'job.hql' INTO TABLE brief;
        ALTER TABLE t ADD PARTITION (p = 2); ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 3);
        ALTER TABLE t DROP PARTITION (p = 1); ALTER TABLE t RENAME TO u; ALTER TABLE u SET LOCATION 'elsewhere';
        ALTER TABLE events SET TBLPROPERTIES ('hbase.table.name' = 'renamed');
        TRUNCATE TABLE events; TRUNCATE TABLE u; DROP TABLE events; DROP TABLE u; DROP DATABASE other;";
    skep.write("job.hql", script);
    let state = || {
        let files =
            files_under(skep.dir()).into_iter().map(|path| (std::fs::read(skep.dir().join(&path)).unwrap(), path));
        (files.collect::<Vec<_>>(), std::fs::read_dir(skep.dir()).unwrap().count())
    };
    let before = state();
    let outcome = check(&skep, script);
    assert!(outcome.succeeded, "{}{}", outcome.rows, outcome.messages);
    assert!(before == state());
    assert_eq!(skep.run("SELECT * FROM events; SELECT * FROM t"), "k\ta\t1\n1\t1\n");
}

#[test]
fn dfs_prints_and_show_table_extended_counts() {
    let skep = Skep::new();
    skep.write("in/a", "1\n");
    skep.write("in/b", "22\n");
    assert_eq!(skep.run("dfs -cat in/*"), "1\n22\n");
    assert!(skep.run("dfs -count in").split_whitespace().take(3).eq(["1", "2", "5"]));
    let listed = skep.run("dfs -ls in");
    assert!(
        listed.starts_with("Found 2 items\n") && listed.lines().skip(1).all(|it| it.split_whitespace().count() == 8)
    );
    let shown = skep.run("CREATE EXTERNAL TABLE t (n INT) LOCATION 'in'; SHOW TABLE EXTENDED LIKE 't*'");
    assert!(shown.contains("columns:struct columns { i32 n}\n") && shown.contains("totalFileSize:5\n"), "{shown}");
}

#[test]
fn dfs_deletes_no_home_and_follows_no_link() {
    let skep = Skep::new();
    skep.run(EVENTS);
    let kept = [skep.write("kept/file", "x"), skep.write("hbase/hbase.version", ""), skep.write("root/data/file", "")];
    for path in ["${dir}", "home", "home/catalog.db", "home/store/*", "hbase", "root/data", "kept h*"] {
        skep.fails(&format!("SET hbase.rootdir=${{dir}}/root; dfs -rmr {path}"), &["refusing to remove"]);
    }
    skep.fails("dfs -mv home moved", &["refusing to remove"]);
    skep.fails("dfs -rmr kept/${unset}", &["not set"]);
    skep.write("doomed/file", "x");
    symlink(skep.dir().join("kept"), skep.dir().join("doomed/link")).unwrap();
    symlink(skep.dir().join("kept"), skep.dir().join("link")).unwrap();
    skep.run("dfs -rm -r doomed link/");
    assert!(kept.iter().all(|path| path.exists()));
    assert!(!skep.dir().join("doomed").exists() && !skep.dir().join("link").exists());
}

#[test]
fn each_function_of_hive_is_implemented_or_refused_by_name() {
    let skep = Skep::new();
    let hives = Vec::from_iter(include_str!("../../../../tests/cases/expressions/functions.txt").lines());
    let ours = skep.run("SHOW FUNCTIONS");
    let missing = Vec::from_iter(hives.iter().filter(|name| !ours.lines().any(|own| own == **name)));
    assert!(missing.len() * 10 <= hives.len(), "{missing:?}");
    let report = check(&skep, &missing.iter().map(|name| format!("SELECT `{name}`(1);\n")).collect::<String>()).rows;
    assert_eq!(report.lines().count(), missing.len());
    for (line, name) in report.lines().zip(missing) {
        assert!(line.contains(": unsupported: ") && line.contains(name), "{name}: {line}");
    }
}
