//! A catalog that an earlier release wrote.

use skep_testkit::repository;

use crate::skep::Skep;

#[test]
fn a_catalog_of_version_1_opens() {
    let skep = Skep::new();
    skep.write("home/catalog.db", std::fs::read(repository("tests/catalog-version-1/catalog.db")).unwrap());
    skep.write("sales/rows", "1,mug\n");
    assert_eq!(
        skep.run("SHOW TABLES IN shop; SHOW PARTITIONS shop.sales"),
        "cells\ncheap\nsales\nday=1\nday=__HIVE_DEFAULT_PARTITION__\n"
    );
    assert!(skep.run("SHOW CREATE TABLE shop.cells").contains("'hbase.columns.mapping'=':key,f:v'"));
    // The stored paths are of the machine that wrote them.
    let moved = "ALTER TABLE shop.sales PARTITION (day = 1) SET LOCATION '${dir}/sales'";
    assert_eq!(skep.run(&format!("{moved}; SELECT * FROM shop.cheap")), "mug\t1.00\n");
}
