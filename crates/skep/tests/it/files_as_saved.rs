//! Scripts and data files as Windows and older systems save them, and the values in them that do not fit.

use crate::skep::{Outcome, Skep};

const CREATE: &str =
    "CREATE EXTERNAL TABLE t (n INT, s STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${dir}/t'";

fn utf16(text: &str) -> Vec<u8> {
    [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn scripts_run_in_any_usual_form() {
    let skep = Skep::new();
    let run = |bytes: &[u8]| Outcome::from(skep.command().arg("-f").arg(skep.write("s.hql", bytes)).output().unwrap());
    assert_eq!(run(&utf16("-- é\r\nSELECT 'é', length('a\r\nb');")).rows, "é\t3\n");
    assert_eq!(run(b"-- caf\xE9\rSELECT 1 -- \xD6\xD0\r+ 1;").rows, "2\n");
    let refused = run(b"SELECT 1;\nSELECT '-- caf\xE9';");
    assert!(refused.rows.is_empty() && refused.messages.contains("line 2: this is not UTF-8"), "{}", refused.messages);
}

#[test]
fn a_utf16_file_of_several_splits_is_read_once() {
    let skep = Skep::new();
    skep.write("t/rows", utf16(&format!("n,s\r\n{}", format!("1,上{}\r\n", "x".repeat(1000)).repeat(4500))));
    let query = "SELECT count(*), sum(n), min(length(s)), substr(max(s), 1, 2) FROM t";
    assert_eq!(
        skep.run(&format!("{CREATE} TBLPROPERTIES ('skip.header.line.count' = '1'); {query}")),
        "4500\t4500\t1001\t上x\n"
    );
}

#[test]
fn a_table_is_written_in_its_character_set() {
    let skep = Skep::new();
    skep.run(&format!("{CREATE} TBLPROPERTIES ('serialization.encoding' = 'GBK'); INSERT INTO t VALUES (1, '中文')"));
    assert_eq!(std::fs::read(skep.dir().join("t/000000_0")).unwrap(), b"1,\xD6\xD0\xCE\xC4\n");
    skep.fails("INSERT INTO t VALUES (2, '한')", &["serialization.encoding lacks"]);
}

#[test]
fn semicolons_are_noticed_beside_decimal_commas() {
    let skep = Skep::new();
    skep.write("t/rows", "a;1,5;x\nb;2;y\n");
    let create = CREATE.replace("n INT", "n STRING, m STRING");
    skep.fails(&format!("{create}; SELECT * FROM t"), &[r"FIELDS TERMINATED BY '\073'"]);
}

#[test]
fn bad_values_are_explained_listed_and_limited() {
    let skep = Skep::new();
    skep.write("t/rows", "n,s\n1,a\nx2,b\n");
    skep.fails(&format!("{CREATE}; SELECT n FROM t"), &["line 1", "'skip.header.line.count'='1'"]);

    let lenient = "SET skep.bad.values=null; SET skep.rejects=${dir}/rejects; SET skep.bad.values.limit";
    assert_eq!(skep.run(&format!("{lenient}=2; SELECT n FROM t")), "NULL\n1\nNULL\n");
    let rejects = std::fs::read_to_string(skep.dir().join("rejects")).unwrap();
    assert!(rejects.lines().count() == 2 && rejects.contains("line 3, column n: 'x2'"), "{rejects}");
    skep.fails(&format!("{lenient}=1; CREATE TABLE copy AS SELECT * FROM t"), &["skep.bad.values.limit=1"]);
    assert_eq!(skep.run("SHOW TABLES"), "t\n");
}
