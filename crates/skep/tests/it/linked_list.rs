//! Nodes with random 16-byte keys, each pointing at one in the layer before, closed into rings. A lost or repeated
//! row breaks the count of nodes that are pointed at.

use crate::skep::{Skep, numbers};

const LAYERS: usize = 25;

/// Writes the layers by Puts and bulk loads in turn, and returns the number of nodes.
/// `SKEP_TEST_WIDTH=40000` makes a million.
pub fn build(skep: &Skep, table: &str) -> usize {
    let width = std::env::var("SKEP_TEST_WIDTH").map_or(400, |width| width.parse().unwrap());
    let mut sql = format!(
        "CREATE TABLE ring (k BINARY, link BINARY) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key#b,f:link#b')
         TBLPROPERTIES ('hbase.table.name' = '{table}', 'skep.splits' = '\\\\x40,\\\\x80,\\\\xC0');"
    );
    for layer in 0..LAYERS {
        let node = |layer| format!("unhex(md5(concat({layer}, '/', n)))");
        let (mode, link) = (if layer % 5 == 4 { "bulk" } else { "put" }, node((layer + LAYERS - 1) % LAYERS));
        sql += &format!(
            "SET skep.write.mode={mode}; INSERT INTO ring SELECT {}, {link} FROM {};",
            node(layer),
            numbers(width)
        );
    }
    skep.run(&sql);
    LAYERS * width
}

const CHECK: &str = "SELECT count(*), count(DISTINCT a.k), count(b.k) FROM ring a LEFT JOIN ring b ON b.link = a.k";

pub fn check(skep: &Skep, settings: &str, nodes: usize) {
    assert_eq!(skep.run(&format!("{settings} {CHECK}")), format!("{nodes}\t{nodes}\t{nodes}\n"));
}

#[test]
fn a_linked_list_is_whole_in_the_embedded_store() {
    let skep = Skep::new();
    let nodes = build(&skep, "ring");
    check(&skep, "", nodes);
    check(&skep, "SET skep.memory.limit=4m;", nodes);

    skep.run("INSERT INTO ring VALUES (unhex(md5('3/7')), 'a broken link')");
    assert_eq!(skep.run(CHECK), format!("{nodes}\t{nodes}\t{}\n", nodes - 1));
}
