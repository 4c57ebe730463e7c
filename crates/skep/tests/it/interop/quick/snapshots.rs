//! The three ways into a snapshot, and the snapshots that skep takes for itself.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use skep_model::Backend;
use skep_testkit::{Bed, repository, stdout, unique};

use crate::interop::{admin, create};
use crate::skep::{Skep, hfiles, numbers};

fn snapshots_of(bed: &Bed, table: &str) -> usize {
    admin(bed, async |hbase| hbase.snapshots().await)
        .iter()
        .filter(|snapshot| snapshot.table.to_string() == table)
        .count()
}

#[test]
#[ignore = "needs the testbed"]
fn a_named_snapshot_is_read_from_the_root_or_from_an_export_with_no_hbase() {
    let (bed, staff) = (Bed::shared(), unique("staff"));
    let skep = Skep::on(&bed);
    skep.run(&[create("staff", &staff, ", 'skep.splits' = 'b,c'"), create("firms", &unique("firms"), "")].concat());
    skep.run("INSERT INTO staff VALUES ('a', 1), ('d', 2); INSERT INTO firms VALUES ('f', 7)");
    admin(&bed, async |hbase| hbase.snapshot(&staff.parse()?, &staff, None).await);
    skep.run("INSERT INTO staff VALUES ('a', 100)");

    let named = format!("SET hive.hbase.snapshot.name={staff};");
    assert_eq!(skep.run(&format!("{named} SELECT * FROM staff WHERE k < 'b'; SELECT * FROM firms")), "a\t1\nf\t7\n");
    let both = format!(
        "SELECT old.v, now.v FROM staff FOR SYSTEM_VERSION AS OF '{staff}' old JOIN staff now ON old.k = now.k WHERE now.k = 'a'"
    );
    assert_eq!(skep.run(&both), "1\t100\n");
    skep.fails("SET hive.hbase.snapshot.name=unheard_of; SELECT * FROM staff", &["unheard_of", "does not exist"]);

    let offline = Skep::new();
    let export = offline.dir().join("export");
    // The layout that HBase's ExportSnapshot writes.
    for (from, to) in [(".hbase-snapshot", ".hbase-snapshot"), ("data/default", "archive/data/default")] {
        std::fs::create_dir_all(export.join(to)).unwrap();
        stdout(Command::new("cp").arg("-r").arg(bed.dir().join("hbase").join(from).join(&staff)).arg(export.join(to)));
    }
    let external = create("staff", &staff, "").replace("CREATE", "CREATE EXTERNAL");
    assert_eq!(
        offline.run(&format!("SET hbase.rootdir={}; {external} SELECT sum(v) FROM staff", export.display())),
        "3\n"
    );
    let copy = create("copy", "copy", "").replace(';', " AS SELECT * FROM staff; SELECT count(*) FROM copy");
    assert_eq!(
        offline.run(&format!("SET hbase.rootdir={}; {}", export.display(), copy.replace("(k STRING, v INT)", ""))),
        "2\n"
    );
    offline.fails("INSERT INTO staff VALUES ('x', 1)", &["only the snapshots"]);

    let lost = hfiles(&export).into_iter().find(|file| file.parent().unwrap().ends_with("f")).unwrap();
    std::fs::remove_file(&lost).unwrap();
    offline.fails("SELECT sum(v) FROM staff", &[lost.file_name().unwrap().to_str().unwrap()]);
}

/// Starts an export to standard output, and leaves it stalled on its reader.
fn stalled_export(skep: &Skep) -> Child {
    let sql = "SET skep.read.mode=snapshot; SELECT a.k FROM t a JOIN t b ON a.k = b.k";
    let mut child = skep.command().args(["-e", sql]).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
#[ignore = "needs the testbed"]
fn a_temporary_snapshot_goes_however_its_statement_ends() {
    let (bed, table) = (Bed::shared(), unique("exported"));
    let skep = Skep::on(&bed);
    skep.run(&format!("{} INSERT INTO t SELECT lpad(n, 100, '0'), n FROM {}", create("t", &table, ""), numbers(5000)));
    let (mut killed, mut interrupted) = (stalled_export(&skep), stalled_export(&skep));
    assert_eq!(snapshots_of(&bed, &table), 2);

    killed.kill().unwrap();
    killed.wait().unwrap();
    skep.fails("SET skep.read.mode=snapshot; SELECT assert_true(v < 0) FROM t", &["assert_true"]);
    assert_eq!(snapshots_of(&bed, &table), 1);

    stdout(Command::new("kill").args(["-INT", &interrupted.id().to_string()]));
    interrupted.wait().unwrap();
    assert_eq!(snapshots_of(&bed, &table), 0);

    skep.write("other/hbase.version", "");
    skep.fails("SET hbase.rootdir=file:${dir}/other; SET skep.read.mode=snapshot; SELECT * FROM t", &["no hbase.id"]);
}

#[test]
#[ignore = "needs the testbed"]
fn the_nightly_export_lands_yesterday() {
    let (bed, table) = (Bed::shared(), unique("events"));
    let skep = Skep::on(&bed).with(&["--hivevar", "warehouse=warehouse"]);
    let script = std::fs::read_to_string(repository("examples/nightly_export.hql")).unwrap();
    let script = script.replace("= 'events'", &format!("= '{table}'"));
    skep.run(&script);
    skep.run(&format!(
        "INSERT INTO events SELECT concat('ab|u', n, '|', date_format(date_sub(current_date, n % 3), 'yyyyMMdd'), '07'),
         'capture', 150, map('ccy', 'EUR') FROM {}",
        numbers(30)
    ));
    skep.run(&script.repeat(2));
    let landed = "SELECT dt = date_format(date_sub(current_date, 1), 'yyyyMMdd'), count(*), sum(amount), max(hour), max(attrs['ccy'])
                  FROM events_daily GROUP BY dt";
    assert_eq!(skep.run(landed), "true\t10\t15.00\t7\tEUR\n");
    assert_eq!(snapshots_of(&bed, &table), 0);
}
