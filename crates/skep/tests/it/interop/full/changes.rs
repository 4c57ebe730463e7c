//! UPDATE and DELETE at length, and on a server that cannot test a whole row.

use skep_testkit::Bed;

use crate::changes::check_inserts_after_deletes;
use crate::interop::quick::changes::check_races;
use crate::skep::Skep;

#[test]
#[ignore = "needs the testbed"]
fn a_thousand_deletes_hide_no_later_insert() {
    check_inserts_after_deletes(&Skep::on(&Bed::shared()), 1000);
}

#[test]
#[ignore = "needs the testbed"]
fn hbase_1_7_loses_no_other_writers_change() {
    check_races(&Bed::start(&["--hbase", "1.7"]), 3);
}
