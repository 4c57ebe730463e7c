//! Hive and skep share HBase tables of every type, in both storages.

use skep_hiveql::split_script;
use skep_testkit::{Bed, unique};

use crate::cases::{bytes_case, bytes_output, bytes_script};
use crate::skep::Skep;

/// The script with its tables in `database`, which keeps their HBase names apart from other runs'.
fn in_database(script: &str, database: &str) -> String {
    format!(
        "CREATE DATABASE {database}; USE {database};\n{}",
        script.replace("= 'stamp_time'", &format!("= '{database}.stamp_time'"))
    )
}

/// The script's queries, over tables that are already there.
fn only_reading(script: &str) -> String {
    let kept = split_script(script).filter(|statement| !statement.text.starts_with("INSERT"));
    kept.map(|statement| statement.text.replace("CREATE TABLE", "CREATE EXTERNAL TABLE") + ";\n").collect()
}

/// Less the rows that hold what Hive itself cannot store or read back.
fn comparable(printed: &str) -> Vec<&str> {
    let known = ["6 null sequence\t", "2 empty\t", "3 null\t", "null\t", "1\t{\"\":\"no name\""];
    printed.lines().filter(|line| !known.iter().any(|start| line.starts_with(start))).collect()
}

#[test]
#[ignore = "needs the testbed"]
fn hive_reads_what_we_wrote() {
    let (bed, database) = (Bed::shared(), unique("ours"));
    let script = in_database(&bytes_script(), &database);
    assert_eq!(Skep::new().with_sites(Some(&bed)).run(&script), bytes_output());
    let printed = bed.hive(&only_reading(&script));
    assert_eq!(comparable(&printed), comparable(&bytes_case("write.out")));
    assert!(printed.contains("3 null\t[\"a\",null,\"c\"]"), "Hive reads our null sequence as NULL");
}

#[test]
#[ignore = "needs the testbed"]
fn we_read_what_hive_wrote() {
    let (bed, database) = (Bed::shared(), unique("hives"));
    let script = in_database(&bytes_case("write.hql"), &database);
    let printed = bed.hive(&script);
    assert_eq!(comparable(&Skep::new().with_sites(Some(&bed)).run(&only_reading(&script))), comparable(&printed));
}
