//! Real Hive as the judge, and files that other software wrote.

mod full;
mod quick;

use std::path::Path;

use skep_formats::Storage;
use skep_testkit::{Bed, unique};
use skep_types::Field;

/// Statements for one run of Hive, whose start is dear, with what each query should print.
struct Script {
    text: String,
    expected: Vec<(String, String)>,
}

impl Script {
    const DIVIDER: &str = "== next query ==";

    fn new() -> Self {
        let database = unique("formats");
        Self { text: format!("CREATE DATABASE {database};\nUSE {database};\n"), expected: Vec::new() }
    }

    fn run(&mut self, statement: &str) {
        self.text += &format!("{statement};\n");
    }

    fn table(&mut self, name: &str, columns: &[Field], storage: Storage, dir: &Path) {
        let columns =
            Vec::from_iter(columns.iter().map(|column| format!("`{}` {}", column.name, column.ty))).join(", ");
        let format = format!("ROW FORMAT SERDE '{}' STORED AS {}", storage.serde_class(), storage.name());
        self.run(&format!("CREATE EXTERNAL TABLE {name} ({columns}) {format} LOCATION 'file:{}'", dir.display()));
    }

    fn expect(&mut self, query: &str, rows: String) {
        self.run(&format!("{query};\nSELECT '{}'", Self::DIVIDER));
        self.expected.push((query.into(), rows));
    }

    fn check(self) {
        let output = Bed::shared().hive(&self.text);
        let answers = Vec::from_iter(output.split_terminator(&format!("{}\n", Self::DIVIDER)).map(str::to_owned));
        assert_eq!(answers.len(), self.expected.len());
        for (answer, (query, expected)) in answers.iter().zip(&self.expected) {
            crate::sample::assert_same_lines(answer, expected, query);
        }
    }
}
