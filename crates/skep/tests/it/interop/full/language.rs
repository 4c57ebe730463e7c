//! Real Hive judges the stored answers to expressions, our DDL and our Avro.

use std::process::Command;

use skep_testkit::{Bed, repository, stdout, unique};

use crate::production;
use crate::skep::Skep;

#[test]
#[ignore = "needs the testbed"]
fn hive_still_prints_the_production_cases() {
    for name in ["queries", "upkeep"] {
        let ((scratch, stored), database) = (production::prepare(name), unique(name));
        let start =
            format!("SET hivevar:dir={}; CREATE DATABASE {database}; USE {database};\n", scratch.dir().display());
        assert_eq!(Bed::shared().hive(&(start + &production::script("tables") + &production::script(name))), stored);
    }
}

#[test]
#[ignore = "needs the testbed"]
fn hive_still_gives_the_stored_answers() {
    let fresh = stdout(Command::new("python3").arg("-B").arg(repository("testbed/expressions.py")));
    let stored = std::fs::read_to_string(repository("tests/cases/expressions/answers.tsv")).unwrap();
    assert_eq!(fresh.lines().zip(stored.lines()).find(|(fresh, stored)| fresh != stored), None);
    assert_eq!(fresh.lines().count(), stored.lines().count());
}

#[test]
#[ignore = "needs the testbed"]
fn hive_takes_our_ddl_and_shares_our_avro() {
    const TABLES: [&str; 4] = ["records", "lines_", "columnar", "cells"];
    let (bed, database) = (Bed::shared(), unique("ddl"));
    let skep = Skep::new().with_sites(Some(&bed));
    let schema = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"string"},{"name":"n","type":"long"}]}"#;
    skep.run(&format!(
        r"SET fs.defaultFS=file:///; SET hive.exec.compress.output=true; CREATE DATABASE {database}; USE {database};
        CREATE EXTERNAL TABLE records (n INT COMMENT 'it\'s', s STRING, v VARCHAR(3), d DECIMAL(7,2), day DATE, ts TIMESTAMP,
            a ARRAY<BIGINT>, m MAP<STRING,DOUBLE>, r STRUCT<x:BOOLEAN,y:FLOAT>) STORED AS AVRO;
        INSERT INTO records SELECT 1, 'a b', 'abc', -12.5, date '2024-02-29', timestamp '2024-01-02 03:04:05.678',
            array(1L, NULL), map('k', 0.25D), named_struct('x', true, 'y', float(1.5));
        INSERT INTO records (n) VALUES (2);
        CREATE EXTERNAL TABLE lines_ (n INT, a ARRAY<BIGINT>) COMMENT 'a\;b' ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'
            COLLECTION ITEMS TERMINATED BY '|';
        INSERT INTO lines_ SELECT n, a FROM records;
        CREATE EXTERNAL TABLE columnar LIKE records STORED AS ORC;
        INSERT INTO columnar SELECT * FROM records;
        CREATE EXTERNAL TABLE cells (k STRING, r STRUCT<id:STRING,n:BIGINT>) STORED BY 'hbase' WITH SERDEPROPERTIES
            ('hbase.columns.mapping' = ':key,f:r', 'f.r.serialization.type' = 'avro', 'f.r.avro.schema.literal' = '{schema}');
        INSERT INTO cells SELECT 'k', named_struct('id', 'x', 'n', 7L);"
    ));
    let skep = skep.with(&["--database", &database]);
    let creates = TABLES.map(|table| skep.run(&format!("SHOW CREATE TABLE {table}")) + ";\n").concat();
    let selects = TABLES.map(|table| format!("SELECT * FROM {table};")).concat();
    let export = format!("file:{}/export", skep.dir().display());
    let printed = bed.hive(&format!(
        "CREATE DATABASE {database}; USE {database};\n{creates}{selects}
         CREATE EXTERNAL TABLE export_ LIKE records LOCATION '{export}'; INSERT INTO export_ SELECT * FROM records;"
    ));
    assert_eq!(printed, skep.run(&selects));
    assert_eq!(
        skep.run(&format!(
            "CREATE EXTERNAL TABLE hives LIKE records LOCATION '{export}'; SELECT * FROM hives ORDER BY n"
        )),
        skep.run("SELECT * FROM records ORDER BY n")
    );
}
