//! The scripts in `tests/cases`, which must print what real Hive printed.

use std::collections::BTreeSet;
use std::fs::read_to_string;

use skep_testkit::{repository, stdout};

use crate::skep::{Skep, hfiles};

/// These read the public data, so they run in the interop suite.
pub const WITH_DATA: [&str; 6] =
    ["aggregates", "export_partitions", "joins", "key_ranges", "pagecounts", "salted_events"];
pub const SELF_CONTAINED: [&str; 6] = ["collections", "dates", "ddl", "numbers", "strings", "struct_keys"];

pub fn run(name: &str, skep: &Skep) {
    let case = repository("tests/cases/hive").join(name);
    let printed = stdout(skep.command().arg("-f").arg(case.with_extension("hql")));
    assert_eq!(printed, read_to_string(case.with_extension("out")).unwrap(), "in {name}");
}

#[test]
fn scripts_print_what_hive_printed() {
    SELF_CONTAINED.iter().for_each(|name| run(name, &Skep::new()));
}

/// Hive stores `array('')` and reads it back as `[]`. skep refuses it.
const UNREADABLE_INSERT: &str = "INSERT INTO nested SELECT '2 empty'";

/// Where Hive's own output is wrong, what it printed and what is right.
const CORRECTIONS: [(&str, &str); 5] = [
    ("NULL\t[\\N]\t5C4E\tNULL", "NULL\t[\\N]\t5C4E\t5C4E"),
    ("2 empty\t[]\t{\"\":1}\t{\"x\":1,\"y\":\"\",\"z\":0.0}\n", ""),
    (r#"["a","","c"]	{"k":null,"x":2}	{"x":null,"y":"","#, r#"["a",null,"c"]	{"k":null,"x":2}	{"x":null,"y":null,"#),
    (r#"null	NULL	["a",""]"#, r#"null	NULL	["a",null]"#),
    (r#""b":"x"}	{10"#, r#""b":"x","empty":""}	{10"#),
];

/// A file of the case that stores every type.
pub fn bytes_case(name: &str) -> String {
    read_to_string(repository("tests/cases/bytes").join(name)).unwrap()
}

pub fn bytes_script() -> String {
    bytes_case("write.hql").lines().filter(|line| !line.starts_with(UNREADABLE_INSERT)).collect::<Vec<_>>().join("\n")
}

/// What skep prints for [`bytes_script`].
pub fn bytes_output() -> String {
    CORRECTIONS.iter().fold(bytes_case("write.out"), |text, (hive, right)| text.replace(hive, right))
}

#[test]
fn every_type_is_stored_as_hive_stores_it() {
    let skep = Skep::new().with(&["--hiveconf", "skep.write.mode=bulk"]);
    let (mut printed, mut ours, mut seen) = (String::new(), BTreeSet::new(), BTreeSet::new());
    // Each table is filled right after it is created, so the new files are its own.
    for part in bytes_script().split("\nCREATE TABLE ").skip(1) {
        printed += &skep.run(&format!("CREATE TABLE {part}"));
        let table = part.split(' ').next().unwrap();
        for file in hfiles(&skep.home()).into_iter().filter(|file| seen.insert(file.clone())) {
            for line in stdout(skep.bare().arg("hfile").arg(&file).arg("--cells")).lines() {
                let [row, column, _, _, value] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
                ours.insert([table, row, column, value].join("\t"));
            }
        }
    }
    assert_eq!(printed, bytes_output());

    let hives: BTreeSet<_> = bytes_case("cells.tsv").lines().map(String::from).collect();
    let on_purpose = ["nested\t2 empty\t", "nested\t3 null\t", "escaped\tnull\t"];
    let differing: Vec<_> =
        ours.symmetric_difference(&hives).filter(|cell| !on_purpose.iter().any(|it| cell.starts_with(it))).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}
