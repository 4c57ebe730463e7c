use skep_formats::Storage::{Csv, Delimited, Orc, Parquet};

use super::Script;
use crate::sample;
use crate::serdes::{CSV_LINES, three_strings};
use crate::table::Table;

/// Conditions on the sample, each with the column that it looks at and the same test on that column's text.
type Condition = (&'static str, usize, fn(&str) -> bool);
const CONDITIONS: [Condition; 11] = [
    ("id BETWEEN 19995 AND 20005", 0, |id| (19995..=20005).contains(&id.parse().unwrap())),
    ("code = 'code10000'", 1, |code| code == "code10000"),
    ("flag = false", 2, |flag| flag == "false"),
    ("tiny IS NULL", 3, |tiny| tiny == "NULL"),
    ("big > 0", 6, |big| big.starts_with('9')),
    ("twice = 0.1", 8, |twice| twice == "0.1"),
    ("price = 99999.99", 9, |price| price == "99999.99"),
    ("word = 'plain'", 11, |word| word == "plain"),
    ("fixed = 'ab'", 13, |fixed| fixed == "ab   "),
    ("born = DATE '9999-12-31'", 15, |born| born == "9999-12-31"),
    ("stamp = TIMESTAMP '9999-12-31 23:59:59.999999999'", 16, |stamp| stamp.starts_with("9999")),
];

#[tokio::test]
#[ignore = "needs the testbed"]
async fn hive_reads_what_we_write() {
    let (batches, mut script) = (sample::rows(20_300).await, Script::new());
    let few = [batches[0].slice(0, 300)];
    let formats = [
        ("orc_zlib", Orc, ("orc.compress", "ZLIB"), &batches[..]),
        ("orc_none", Orc, ("orc.compress", "NONE"), &batches[..]),
        ("orc_snappy", Orc, ("orc.compress", "SNAPPY"), &few),
        ("orc_lz4", Orc, ("orc.compress", "LZ4"), &few),
        ("parquet_snappy", Parquet, ("parquet.compression", "SNAPPY"), &batches[..]),
        ("parquet_gzip", Parquet, ("parquet.compression", "GZIP"), &few),
        ("text_deflate", Delimited, ("hive.exec.compress.output", "true"), &few),
    ];
    let mut tables = Vec::new();
    script.run("SET hive.optimize.index.filter=true");
    for (name, storage, property, batches) in formats {
        let table = Table::new(storage, sample::columns(), &[property]);
        let path = table.write(batches).await.unwrap();
        script.table(name, &table.scan.columns, storage, path.parent().unwrap());
        let all = table.print(batches);
        let matching = |(_, column, test): &Condition| {
            let lines = all.lines().filter(|line| test(line.split('\t').nth(*column).unwrap()));
            String::from_iter(lines.map(|line| format!("{line}\n")))
        };
        match name {
            // A row that its row group's statistics deny shows that Hive goes by them.
            "orc_none" => {
                let mut bytes = std::fs::read(&path).unwrap();
                let at = memchr::memmem::find(&bytes, b"code00042").unwrap();
                bytes[at..][..9].copy_from_slice(b"code10000");
                std::fs::write(&path, bytes).unwrap();
            }
            _ => script.expect(&format!("SELECT * FROM {name}"), all.clone()),
        }
        let conditions = match name {
            "orc_zlib" => &CONDITIONS[..],
            "orc_none" | "parquet_snappy" => &CONDITIONS[..2],
            _ => &[],
        };
        conditions.iter().for_each(|it| script.expect(&format!("SELECT * FROM {name} WHERE {}", it.0), matching(it)));
        tables.push(table);
    }

    let csv = Table::new(Csv, three_strings(), &[]);
    let path = csv.put("lines", CSV_LINES);
    script.table("csv", &csv.scan.columns, Csv, path.parent().unwrap());
    script.expect("SELECT * FROM csv", csv.rows_in(&path).await);
    script.check();
}
