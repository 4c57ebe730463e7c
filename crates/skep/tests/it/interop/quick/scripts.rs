use skep_testkit::{Bed, data, repository, unique};

use crate::interop::with_data;
use crate::skep::Skep;
use crate::{cases, linked_list, suite};

#[test]
#[ignore = "needs the testbed"]
fn the_suite_passes_on_hbase() {
    suite::HBASE_SCRIPTS.iter().for_each(|name| suite::run(name, Skep::on(&Bed::shared())));
}

#[test]
#[ignore = "needs the testbed"]
fn the_suite_passes_on_hbase_with_bulk_loads_and_snapshot_reads() {
    let settings = ["--hiveconf", "skep.write.mode=bulk", "--hiveconf", "skep.read.mode=snapshot"];
    ["mapping", "writes", "changes", "versions"]
        .iter()
        .for_each(|name| suite::run(name, Skep::on(&Bed::shared()).with(&settings)));
}

#[test]
#[ignore = "needs the public data"]
fn scripts_on_public_data_print_what_hive_printed() {
    cases::WITH_DATA.iter().for_each(|name| cases::run(name, &with_data(Skep::new())));
}

#[test]
#[ignore = "needs the public data"]
fn page_counts_load_in_little_memory_and_add_up() {
    let skep = Skep::new().with(&["--hivevar", &format!("input={}", data("pagecounts-small").display())]);
    skep.run(&std::fs::read_to_string(repository("testbed/peers/tables.hql")).unwrap());
    skep.run(
        "SET skep.memory.limit=4m; INSERT INTO pc SELECT concat_ws('/', project, page, hour), views, bytes FROM raw",
    );
    let totals = "SELECT count(*), count(DISTINCT substring_index(rowkey, '/', 1)), sum(views), sum(bytes) FROM pc";
    assert_eq!(skep.run(totals), "54219\t145\t143323\t3328599939\n");
}

#[test]
#[ignore = "needs the testbed"]
fn a_linked_list_is_whole_live_from_a_snapshot_and_to_hbase() {
    let (bed, table) = (Bed::shared(), unique("ring"));
    let skep = Skep::on(&bed);
    let nodes = linked_list::build(&skep, &table);
    linked_list::check(&skep, "", nodes);
    linked_list::check(&skep, "SET skep.read.mode=snapshot;", nodes);
    assert_eq!(bed.judge("LinkedList", &[&table]), format!("{nodes} {nodes}\n"));
}
