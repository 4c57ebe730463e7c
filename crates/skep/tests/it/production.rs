//! Scripts in the manner of warehouse jobs, which must print what real Hive printed.

use skep_testkit::repository;

use crate::skep::Skep;

pub fn script(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/cases/production/{name}.hql"))).unwrap()
}

/// A scratch directory with the scripts' input, and what Hive printed.
pub fn prepare(name: &str) -> (Skep, String) {
    let (skep, cases) = (Skep::new(), repository("tests/cases/production"));
    skep.run(&format!("dfs -cp {}/in ${{dir}}/in", cases.display()));
    (skep, std::fs::read_to_string(cases.join(name).with_extension("out")).unwrap())
}

fn check(name: &str) {
    let (skep, hives) = prepare(name);
    let ours = skep.run(&(script("tables") + &script(name)));
    assert_eq!(ours.lines().zip(hives.lines()).find(|(ours, hives)| ours != hives), None);
    assert_eq!(ours, hives);
}

#[test]
fn queries_print_what_hive_printed() {
    check("queries");
}

#[test]
fn ddl_and_formats_print_what_hive_printed() {
    check("upkeep");
}
