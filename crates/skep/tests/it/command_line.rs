//! Options, output formats, exit statuses, and what only whole processes show.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use skep_testkit::{repository, stdout};

use crate::skep::{Outcome, Skep, hfiles, numbers};

const CREATE: &str =
    "CREATE TABLE t (k STRING, v INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v')";

#[test]
fn the_example_runs() {
    let printed = stdout(Skep::new().command().arg("-f").arg(repository("examples/page_views.hql")));
    let lines: Vec<_> = printed.lines().collect();
    assert!(
        lines[..4]
            .iter()
            .zip(["de", "en", "fr", "ja"])
            .all(|(line, project)| line.starts_with(&format!("{project}\t60000\t")))
    );
    assert!(lines[6].starts_with("en/Page_97/20260101-02\t"), "{printed}");
}

#[test]
fn each_format_keeps_text_as_text() {
    let print = |format| {
        Skep::new().with(&["--format", format]).run("SELECT 'a,\"b\"' AS s, NULL AS n, array(1) AS l, 'x\\ny' AS m")
    };
    assert_eq!(print("tsv"), "a,\"b\"\tNULL\t[1]\tx\ny\n");
    assert_eq!(print("csv"), "s,n,l,m\n\"a,\"\"b\"\"\",,[1],\"x\ny\"\n");
    assert_eq!(print("json"), "{\"s\":\"a,\\\"b\\\"\",\"n\":null,\"l\":[1],\"m\":\"x\\ny\"}\n");
    assert!(print("table").contains(r#"│ a,"b" ┆ NULL ┆ [1] ┆ x\ny │"#));
}

#[test]
fn options_are_hives() {
    let skep = Skep::new();
    skep.write("init.hql", "\u{feff}CREATE DATABASE d;\r\nSET hivevar:c=3;\r\n");
    let skep =
        skep.with(&["-i", "init.hql", "-d", "a=1", "-hivevar", "b=2=2", "-hiveconf", "hive.cli.print.header=true"]);
    assert_eq!(
        skep.run("-- a comment\nUSE d; SELECT ${a} AS a, '${b}', ${c}, current_database()"),
        "a\t_c1\t_c2\t_c3\n1\t2=2\t3\td\n"
    );
}

#[test]
fn a_failure_ends_the_script_and_names_its_place() {
    let skep = Skep::new();
    let script = skep.write("job.hql", "SELECT 1;\n\nSELECT nothing;\nSELECT 2;");
    let outcome = Outcome::from(skep.command().arg("-f").arg(script).output().unwrap());
    assert_eq!((outcome.succeeded, &*outcome.rows), (false, "1\n"));
    assert!(outcome.messages.contains("job.hql, line 3, column 8"), "{}", outcome.messages);
}

#[test]
fn a_full_disk_is_an_error_and_a_closed_pipe_is_not() {
    let (skep, sql) = (Skep::new(), format!("SELECT n, space(100) FROM {}", numbers(20_000)));
    let full =
        Outcome::from(skep.command().args(["-e", &sql]).stdout(File::create("/dev/full").unwrap()).output().unwrap());
    assert!(!full.succeeded && full.messages.contains("No space left"), "{}", full.messages);

    let mut child = skep.command().args(["-e", &sql]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let closed = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((closed.succeeded, &*closed.messages), (true, ""));
}

#[test]
fn a_damaged_hfile_is_named_with_its_offset() {
    let skep = Skep::new();
    skep.run(&format!("{CREATE}; SET skep.write.mode=bulk; INSERT INTO t SELECT n, n FROM {}", numbers(100)));
    let [file] = &hfiles(&skep.home())[..] else { panic!("one region and family make one file") };
    stdout(skep.bare().arg("hfile").arg(file).arg("--check"));

    let mut bytes = std::fs::read(file).unwrap();
    bytes[50] ^= 1;
    std::fs::write(file, bytes).unwrap();
    let parts = [file.to_str().unwrap(), "offset 0"];
    skep.fails("SELECT sum(v) FROM t", &parts);
    let checked = Outcome::from(skep.bare().arg("hfile").arg(file).arg("--check").output().unwrap());
    assert!(!checked.succeeded && parts.iter().all(|part| checked.messages.contains(part)), "{}", checked.messages);
}

#[test]
fn processes_share_a_fresh_home() {
    let skep = Skep::new();
    let create = CREATE.replace("TABLE", "TABLE IF NOT EXISTS");
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let sql = format!("{create}; INSERT INTO t SELECT concat({writer}, '/', n), 1 FROM {}", numbers(100));
            let skep = &skep;
            scope.spawn(move || skep.run(&sql));
        }
    });
    assert_eq!(skep.run("SELECT count(*) FROM t"), "800\n");
}

#[test]
fn a_dropped_table_is_read_and_restored_from_its_snapshot() {
    let skep = Skep::new();
    let notice = skep.attempt(&format!("{CREATE}; INSERT INTO t VALUES ('a', 1); DROP TABLE t")).messages;
    let snapshot = notice.split_whitespace().find(|word| word.starts_with("skep_dropped_")).unwrap();
    let other = CREATE.replace("TABLE t", "TABLE other");
    skep.run(&format!(
        "{CREATE}; {other} TBLPROPERTIES ('skep.from.snapshot' = '{snapshot}'); INSERT INTO other VALUES ('b', 2)"
    ));
    assert_eq!(skep.run(&format!("SELECT * FROM t; SELECT * FROM t FOR SYSTEM_VERSION AS OF '{snapshot}'")), "a\t1\n");
    // The session's snapshot stands in for its own table only.
    assert_eq!(
        skep.run(&format!("SET hive.hbase.snapshot.name={snapshot}; SELECT sum(v) FROM t; SELECT sum(v) FROM other")),
        "1\n3\n"
    );
    skep.fails(&format!("SELECT * FROM other FOR SYSTEM_VERSION AS OF '{snapshot}'"), &["is of HBase table t"]);
}

#[test]
fn show_create_table_is_accepted_back() {
    let skep = Skep::new();
    let definitions = [
        CREATE,
        r"CREATE TABLE t (`a b` STRUCT<`x y`:INT> COMMENT 'it\'s; \\') PARTITIONED BY (p INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\001'",
    ];
    for definition in definitions {
        let shown = skep.run(&format!("{definition}; SHOW CREATE TABLE t; DROP TABLE t"));
        assert_eq!(skep.run(&format!("{shown}; SHOW CREATE TABLE t; DROP TABLE t")), shown);
    }
}
