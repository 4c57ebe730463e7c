//! The cells that real Hive wrote for `tests/cases/bytes/write.hql`, read and written again.

use std::sync::Arc;

use skep_hiveql::ast::{RowFormat, Statement, Storage};
use skep_mapping::Mapping;
use skep_model::unescape;
use skep_types::{BadValues, Field, Properties};

use crate::support::{all_columns, cells, decode, printed, write};

/// The HBase tables that a script creates.
pub fn tables(script: &str) -> Vec<(String, Arc<Mapping>)> {
    let table = |statement| {
        let Statement::CreateTable(create) = statement else { return None };
        let Some(Storage::Handler { mut properties, .. }) = create.storage else { return None };
        if let Some(RowFormat::Delimited(separators)) = create.row_format {
            properties.extend(separators);
        }
        let properties: Properties = properties.into_iter().map(|property| (property.key, property.value)).collect();
        let columns: Vec<_> =
            create.columns.into_iter().map(|column| Field::new(column.name.name, column.ty)).collect();
        Some((create.name.name.clone(), Arc::new(Mapping::new(&create.name.name, &columns, &properties).unwrap())))
    };
    skep_hiveql::split_script(script).filter_map(|it| table(skep_hiveql::parse_statement(it.text).unwrap())).collect()
}

#[test]
fn hives_cells_print_as_in_hive_and_are_written_alike() {
    let file = |name| std::fs::read_to_string(skep_testkit::repository("tests/cases/bytes").join(name)).unwrap();
    let (all_cells, output) = (file("cells.tsv"), file("write.out"));
    let (mut unlike_rows, mut unlike_cells, mut count) = (Vec::new(), Vec::new(), 0);
    for (name, table) in tables(&file("write.hql")) {
        let stored: Vec<_> = all_cells.lines().filter_map(|line| line.strip_prefix(&format!("{name}\t"))).collect();
        let batch = decode(&table, &all_columns(&table), cells(&stored), &BadValues::default()).unwrap();
        count += stored.len();
        // For the others, the script prints something else than the stored columns.
        if !["chars", "key_char", "key_bytes"].contains(&name.as_str()) && !name.starts_with("stamp") {
            let rows = printed(&batch, table.columns());
            unlike_rows.extend(rows.into_iter().filter(|row| !output.lines().any(|line| line == row)));
        }
        let written = write(&table, &batch).unwrap();
        let is_among = |line: &str, lines: &[&str]| {
            lines.iter().any(|other| other.split('\t').take(3).map(unescape).eq(line.split('\t').take(3).map(unescape)))
        };
        let written: Vec<_> = written.iter().map(String::as_str).collect();
        unlike_cells.extend(stored.iter().filter(|line| !is_among(line, &written)).map(|line| format!("-{line}")));
        unlike_cells.extend(written.iter().filter(|line| !is_among(line, &stored)).map(|line| format!("+{line}")));
    }
    assert_eq!(count, all_cells.lines().count());
    // Hive loses the entry with an empty value.
    assert!(matches!(&unlike_rows[..], [row] if row.contains(r#""b":"x","empty":""}"#)), "{unlike_rows:?}");
    // The null sequence was read as NULL, which writes no cell; a NULL in a struct is written as the null sequence.
    let expected = [
        "-6 null sequence\tc:s\t\\x5CN",
        "-6 null sequence\tc:sb\t\\x5CN",
        "-6 null sequence\tc:v\t\\x5CN",
        "-3 null\tc:s\t\\x02\\x021.0",
        "+3 null\tc:s\t\\x5CN\\x02\\x021.0",
        "-null\tc:s\tnil",
    ];
    assert_eq!(unlike_cells, expected);
}
