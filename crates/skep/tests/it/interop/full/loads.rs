//! The load pipeline on HDFS, into two clusters, and beside HBase's own loader.

use skep_model::Backend;
use skep_testkit::Bed;

use crate::interop::admin;
use crate::interop::loader::Loader;
use crate::loads::{GENERATE, create, insert};
use crate::skep::{Skep, hfiles};

/// `SKEP_TEST_LINKS=500000` is the size of HBase's own test.
fn links() -> usize {
    std::env::var("SKEP_TEST_LINKS").map_or(50_000, |links| links.parse().unwrap())
}

#[test]
#[ignore = "needs the testbed"]
fn chains_stay_whole_through_kills_splits_and_lost_replies() {
    Loader::new(&Bed::shared()).chains_stay_whole(links(), 7, false);
}

#[test]
#[ignore = "needs the testbed"]
fn hbases_own_loader_takes_generated_files() {
    let bed = Bed::shared();
    let loader = Loader::with_table(&bed);
    loader.skep.run(&format!("{GENERATE} {}", insert("t", 1000)));
    let dir = format!("file://{}/out", loader.skep.dir().display());
    bed.run("java", &["org.apache.hadoop.hbase.tool.BulkLoadHFilesTool", &dir, &loader.table.to_string()]);
    assert_eq!(loader.skep.run("SELECT count(*), sum(a), count(b) FROM t"), "1000\t499500\t1000\n");
}

#[test]
#[ignore = "needs the testbed"]
fn on_hdfs_and_into_a_second_cluster() {
    let (bed, second) = (Bed::start(&["--hdfs", "--regionservers", "2"]), Bed::shared());
    Loader::with_table(&bed).survives_kills_and_lost_replies();
    copies_share_the_cap(&bed, &second);
}

#[test]
#[ignore = "needs the testbed"]
fn chains_stay_whole_under_chaos() {
    Loader::new(&Bed::start(&["--hdfs", "--regionservers", "2"])).chains_stay_whole(links(), 7, true);
}

fn copies_share_the_cap(bed: &Bed, second: &Bed) {
    const CAP: f64 = 500_000.0;
    let (loader, other) = (Loader::with_table(bed), Skep::new().with_sites(Some(second)));
    let sql = format!(
        "SET skep.load.staging=file://${{dir}}/offline; SET skep.load.bandwidth={CAP}; SET skep.load.targets={}; {}",
        second.conf_dir().display(),
        insert("t", 50_000)
    );
    loader.skep.fails(&sql, &[&second.variable("TESTBED_ZOOKEEPER"), "does not exist"]);
    other.run(&create("t", &format!(", 'hbase.table.name' = '{}'", loader.table)).replace("'8'", "'4,c'"));
    loader.skep.run(&sql);
    loader.assert_holds(50_000, 1);
    let contents = "SELECT count(*), sum(a), sum(crc32(concat(k, b))) FROM t";
    assert_eq!(other.run(contents), loader.skep.run(contents));
    assert!(hfiles(&loader.skep.dir().join("offline")).is_empty());

    let report = loader.skep.latest_report();
    assert_eq!([0, 1].map(|target| report["targets"][target]["loaded_files"].as_u64()), [Some(4), Some(6)]);
    let rate = report["copied_bytes"].as_f64().unwrap() / report["copy_millis"].as_f64().unwrap() * 1000.0;
    println!("copied {} bytes at {:.3} of the cap", report["copied_bytes"], rate / CAP);
    // A busy machine may only make it slower.
    assert!(rate <= 1.1 * CAP, "{rate}");
    admin(second, async |cluster| {
        cluster.set_enabled(&loader.table, false).await?;
        cluster.delete_table(&loader.table).await
    });
}
