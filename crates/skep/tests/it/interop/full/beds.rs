//! The SQL suite on other versions of HBase, and on HDFS and S3.

use skep_testkit::{Bed, unique};

use crate::interop::{create, with_data};
use crate::skep::Skep;
use crate::{cases, suite};

const FROM_FILES: [&str; 4] = ["--hiveconf", "skep.write.mode=bulk", "--hiveconf", "skep.read.mode=snapshot"];

fn short_suite(bed: &Bed) {
    ["mapping", "lifecycle", "changes", "versions"].iter().for_each(|name| suite::run(name, Skep::on(bed)));
    suite::run("writes", Skep::on(bed).with(&FROM_FILES));
}

#[test]
#[ignore = "needs the testbed"]
fn hbase_1_7() {
    short_suite(&Bed::start(&["--hbase", "1.7"]));
}

#[test]
#[ignore = "needs the testbed"]
fn hbase_2_4_beside_2_6() {
    let (old, new, table) = (Bed::start(&["--hbase", "2.4"]), Bed::shared(), unique("twin"));
    short_suite(&old);

    let skep = Skep::on(&new);
    let elsewhere = format!(", 'hbase.zookeeper.quorum' = '{}'", old.variable("TESTBED_ZOOKEEPER"));
    skep.run(&[create("here", &table, ""), create("there", &table, &elsewhere)].concat());
    skep.run("INSERT INTO here VALUES ('k', 1); INSERT INTO there SELECT k, v + 1 FROM here");
    assert_eq!(skep.run("SELECT here.v, there.v FROM here JOIN there ON here.k = there.k"), "1\t2\n");
    skep.fails("SET skep.read.mode=snapshot; SELECT * FROM there", &["belongs to the cluster with id"]);

    // The same name now points at the other cluster, which has a table of that name too.
    let skep = skep.with_sites(Some(&old));
    skep.fails("INSERT INTO here VALUES ('k', 9)", &["was created on the cluster", "the settings now name"]);
    assert_eq!(skep.run("SELECT v FROM there"), "2\n");

    old.run("down", &[""; 0]);
    skep.fails("SELECT v FROM there", &[&old.variable("TESTBED_ZOOKEEPER")]);
}

#[test]
#[ignore = "needs the testbed"]
fn every_case_prints_on_hbase_what_hive_printed() {
    let bed = Bed::start(&[]);
    for name in cases::WITH_DATA.iter().chain(&cases::SELF_CONTAINED) {
        cases::run(name, &with_data(Skep::new().with_sites(Some(&bed))));
    }
}

#[test]
#[ignore = "needs the testbed"]
fn hbase_and_the_warehouse_on_hdfs_and_s3() {
    let bed = Bed::start(&["--hdfs"]);
    let on_hdfs = ["--hiveconf", "hive.metastore.warehouse.dir=/warehouse"];
    suite::run("writes", Skep::on(&bed).with(&FROM_FILES).with(&on_hdfs));
    suite::run("files", Skep::new().with_sites(Some(&bed)).with(&on_hdfs));

    bed.run("s3", &[""; 0]);
    let setting = |name, variable| format!("fs.s3a.{name}={}", bed.variable(variable));
    let keys = [
        setting("endpoint", "AWS_ENDPOINT_URL"),
        setting("access.key", "AWS_ACCESS_KEY_ID"),
        setting("secret.key", "AWS_SECRET_ACCESS_KEY"),
    ];
    let settings = keys
        .iter()
        .map(String::as_str)
        .chain(["fs.s3a.path.style.access=true", "hive.metastore.warehouse.dir=s3a://skep/warehouse"]);
    suite::run("files", Skep::new().with(&settings.flat_map(|setting| ["--hiveconf", setting]).collect::<Vec<_>>()));
}
