//! The load pipeline on a cluster.

use skep_model::Backend;
use skep_testkit::Bed;

use crate::interop::admin;
use crate::interop::loader::{LOAD, Loader};
use crate::loads::{GENERATE, insert};

#[test]
#[ignore = "needs the testbed"]
fn a_load_goes_in_once_through_kills_and_lost_replies() {
    Loader::with_table(&Bed::shared()).survives_kills_and_lost_replies();
}

#[test]
#[ignore = "needs the testbed"]
fn many_small_files_with_repeats_and_blanks_load_as_one_file_for_each_store() {
    let bed = Bed::shared();
    let loader = Loader::with_table(&bed);
    let skep = &loader.skep;
    for file in 0..100 {
        let line = |row| format!("{}-{file}-{row},{row},{:200}\n", row % 10, "b");
        skep.write(&format!("in/{file:03}"), String::from_iter((0..200).map(line)));
    }
    skep.write("in/last", "k1,1,a\n\nk1,2,b\n");
    skep.run(
        "CREATE EXTERNAL TABLE lines (k STRING, a INT, b STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
         LOCATION 'file://${dir}/in'; SET skep.memory.limit=4m; INSERT INTO t SELECT * FROM lines",
    );
    loader.assert_holds(20_001, 1);
    assert_eq!(skep.run("SELECT a, b FROM t WHERE k = 'k1'"), "2\tb\n");
    let report = skep.latest_report();
    assert_eq!(["rows", "repeated_rows", "blank_rows"].map(|name| report[name].as_u64().unwrap()), [20_001, 1, 1]);
}

#[test]
#[ignore = "needs the testbed"]
fn a_killed_load_is_kept_until_it_is_resumed_or_aborted() {
    let bed = Bed::shared();
    let loader = Loader::with_table(&bed);
    let skep = &loader.skep;
    let id = loader.kill_in(loader.sql(&format!("SET skep.load.bandwidth=100; {}", insert("t", 100))), "writing");
    skep.load_fails(&["check", "--hiveconf", "skep.load.alert.command=tee told.json"], &id);
    assert!(std::fs::read_to_string(skep.dir().join("told.json")).unwrap().contains("its process died"));
    skep.load_fails(&["resume", &id], "before its files were whole");
    skep.load(&["abort", &id]);
    loader.assert_holds(0, 0);

    skep.run(&format!("{GENERATE} {}", insert("t", 100)));
    let dir = format!("file://{}/out", skep.dir().display());
    let id =
        loader.kill_in(skep.load_command(&["files", &dir, "t", "--hiveconf", "skep.load.bandwidth=100"]), "copying");
    skep.load(&["resume", &id, "--hiveconf", "skep.load.bandwidth=0"]);
    loader.assert_holds(100, 1);

    // The first target's four stores are checked, and it is staged, before the second's.
    let select = "SELECT concat(k, 'x'), a, b";
    loader.kill_at(loader.sql(&format!("FROM t INSERT INTO t {select} INSERT INTO t {select}")), "GetStoreFile", 5);
    for (id, state) in skep.unfinished_loads() {
        skep.load(&[if state == "staged (stalled)" { "resume" } else { "abort" }, &id]);
    }
    loader.assert_holds(200, 2);

    let enabled =
        || admin(&bed, async |cluster| cluster.describe(&loader.table).await).attributes.remove("COMPACTION_ENABLED");
    let (before, held) = (enabled(), format!("SET skep.load.hold.compaction=true; {}", insert("t", 200)));
    loader.kill_at(loader.sql(&held), LOAD, 2);
    assert_eq!(enabled().as_deref(), Some("false"));
    let said = skep.load(&["abort", &loader.stalled_in("loading")]);
    assert!(said.contains("cells were loaded") && said.contains("0 are in doubt"), "{said}");
    assert_eq!(enabled(), before);
    loader.kill_at(loader.sql(&held), LOAD, 1);
    let id = loader.stalled_in("loading");
    assert!(skep.load(&["show", &id]).contains("compactions held back"));
    skep.load_fails(&["check"], &id);
    assert_eq!(enabled(), before);
    skep.load(&["resume", &id]);
    assert_eq!(enabled(), before);
    skep.run(&held);
    assert_eq!(enabled(), before);
    loader.assert_clean();
}

#[test]
#[ignore = "needs the testbed"]
fn a_load_that_cannot_stage_or_be_read_says_why() {
    let bed = Bed::shared();
    let loader = Loader::with_table(&bed);
    let skep = &loader.skep;
    skep.fails("INSERT INTO t VALUES ('k', 1, 'b'), ('l', 'x', 'b')", &["'x'"]);
    skep.write("file", "");
    skep.fails(&format!("SET skep.load.staging=file://${{dir}}/file/in; {}", insert("t", 9)), &["cannot", "/file"]);
    skep.fails(
        &format!("SET skep.load.targets={}; {}", bed.conf_dir().display(), insert("t", 9)),
        &["already goes to"],
    );
    loader.assert_holds(0, 0);

    // One file cannot be read when its turn comes.
    skep.run(&format!("SET skep.load.approval=required; {}", insert("t", 100)));
    let (id, report) = (skep.unfinished_loads().remove(0).0, skep.latest_report());
    let files = crate::skep::hfiles(report["staging"][0].as_str().unwrap().trim_start_matches("file:").as_ref());
    let (file, whole) = (files[0].clone(), std::fs::read(&files[0]).unwrap());
    let said = loader.relayed(skep.load_command(&["approve", &id]), move |method, count, _| {
        if (method, count) == ("FlushRegion", 1) {
            std::fs::write(&file, "spoilt").unwrap();
        }
        skep_testkit::Fault::None
    });
    assert!(!said.succeeded && said.messages.contains(&format!("skep load resume {id}")), "{}", said.messages);
    let staged = skep_testkit::files_under(files[0].parent().unwrap());
    std::fs::write(staged.iter().find(|file| std::fs::read(file).unwrap() == b"spoilt").unwrap(), whole).unwrap();
    skep.load(&["resume", &id]);
    loader.assert_holds(100, 1);
}
