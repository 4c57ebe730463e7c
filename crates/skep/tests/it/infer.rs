//! INFER TABLE must give back the table that the rows were written through.

use skep_testkit::unique;

use crate::skep::{Skep, numbers};

/// A table to write through, and what the inferred statement must hold.
struct Case {
    columns: &'static str,
    mapping: &'static str,
    key: &'static str,
    values: &'static str,
    expected: &'static [&'static str],
}

const CASES: [Case; 5] = [
    Case {
        columns: "u STRING, hour BIGINT, amount BIGINT, day DATE, price DECIMAL(9,2), score DOUBLE, tags MAP<STRING,INT>",
        mapping: ":key,:key,e:amount#b,e:day,e:price,e:score#b,e:tag_.*#s:b",
        key: "{=substr(md5(u), 1, 4)}|{u}|{hour:10}",
        values: "concat('u', n % 37), n, n * 1000 - 5, date_add('2024-01-01', n), n / 4, n / 8, map(concat('tag_', n), n)",
        expected: &[
            "':key,:key,e:amount#b,e:day,e:price,e:score#b,e:tag_.*#s:b'",
            "'{=substr(md5(key1), 1, 4)}|{key1}|{key2:10}'",
            "`amount` BIGINT,\n",
            "`day` DATE",
            "`score` DOUBLE, -- unsure",
            "`tag` MAP<STRING,INT>",
        ],
    },
    Case {
        columns: "k BIGINT, points MAP<BIGINT,FLOAT>",
        mapping: ":key#b,m:#b:b",
        key: "",
        values: "n - 100, map(n + 1700000000000, n + 0.5)",
        expected: &["`rowkey` BIGINT", "MAP<BIGINT,FLOAT>", "':key#b,m:#b:b'"],
    },
    Case {
        columns: "name STRING, at BIGINT, a STRING, b BOOLEAN, odd STRING",
        mapping: ":key,:key#b,f:v,g:v,g:x;${y}\\'",
        key: "{name}#{at}",
        values: "concat('sensor', n % 7), 9223372036854775807 - n, lpad(n, 5, '0'), n % 2 = 0, 'text'",
        expected: &["'{key1}#{key2}'", "':key,:key#b,f:v,g:v,", "`v` STRING, -- unsure: digits", "`g_v` BOOLEAN"],
    },
    Case {
        columns: "id STRING, words MAP<STRING,BIGINT>",
        mapping: ":key,w:",
        key: "{=lpad(pmod(hash(id), 16), 2, '0')}_{id}",
        values: "concat('doc', n), map(translate(n, '0123456789', 'abcdefghij'), n)",
        expected: &["lpad(pmod(hash(key1), 16), 2, ", "`w` MAP<STRING,BIGINT>", "':key,w:'"],
    },
    Case {
        columns: "day DATE, v STRING",
        mapping: ":key,f:v",
        key: "",
        values: "date_add('2024-01-01', n), if(n = 299, 'n/a', n)",
        expected: &["`rowkey` DATE", "`v` STRING -- unsure: 299 of 300 values are numbers"],
    },
];

pub fn check(skep: &Skep) {
    for Case { columns, mapping, key, values, expected } in CASES {
        let (table, key) =
            (unique("inferred"), if key.is_empty() { key.into() } else { format!(", 'skep.key' = \"{key}\"") });
        skep.run(&format!(
            "CREATE TABLE {table}_source ({columns}) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = '{mapping}')
             TBLPROPERTIES ('hbase.table.name' = '{table}', 'skep.splits' = '1,8'{key});
             INSERT INTO {table}_source SELECT {values} FROM {}",
            numbers(300)
        ));
        let statement = skep.run(&format!("INFER TABLE '{table}'"));
        assert!(expected.iter().all(|part| statement.contains(part)), "{expected:?} are not all in\n{statement}");
        let rows = skep.run(&format!("{statement} SELECT * FROM {table}"));
        assert_eq!(rows, skep.run(&format!("SELECT * FROM {table}_source")), "{statement}");
    }
}

#[test]
fn inferred_tables_read_the_rows_that_were_written() {
    check(&Skep::new());
}

#[test]
fn the_sample_reaches_every_part_of_a_large_table_and_an_empty_one_is_all_maps() {
    let skep = Skep::new();
    let empty = skep.run(
        "CREATE TABLE t (k STRING, v STRING, late INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v,f:late');
         INFER TABLE 't'",
    );
    assert!(empty.contains("`f` MAP<STRING,STRING> -- unsure"), "{empty}");
    let rows = format!("SELECT lpad(n, 6, '0'), md5(string(n)), if(n > 19000, n, NULL) FROM {}", numbers(20_000));
    let statement = skep.run(&format!("INSERT INTO t {rows}; INFER TABLE 't'"));
    assert!(statement.contains("From a sample") && statement.contains("`late` BIGINT"), "{statement}");
    skep.fails("INFER TABLE 'none'", &["none does not exist"]);
}
