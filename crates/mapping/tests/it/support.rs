//! Tables, cells and rows from short text.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use skep_mapping::{Decoder, Encoder, KeyExpression, KeyExpressions, Mapping};
use skep_model::{Cell, CellBatch, CellKind, Escaped, Key, Result, unescape};
use skep_types::{BadValues, Field, FieldCodec, HiveType, TextOptions, arrow_schema, print};

pub type Pairs<'a> = &'a [(&'a str, &'a str)];

/// Columns are given as `k:string,v:int`.
pub fn try_table(columns: &str, mapping: &str, properties: Pairs<'_>) -> Result<Arc<Mapping>> {
    let HiveType::Struct(columns) = skep_hiveql::parse_type(&format!("struct<{columns}>")).unwrap() else { panic!() };
    let mapping = [("hbase.columns.mapping", mapping)];
    let properties = mapping.iter().chain(properties).map(|&(name, value)| (name.into(), value.into())).collect();
    Mapping::new("t", &columns, &properties).map(Arc::new)
}

pub fn table(columns: &str, mapping: &str, properties: Pairs<'_>) -> Arc<Mapping> {
    try_table(columns, mapping, properties).unwrap()
}

pub fn lenient() -> BadValues {
    BadValues::default().with_mode(Some("null")).unwrap()
}

/// Stands for every `{=…}`: a digit made from column 0, which is text.
struct Checksum;

impl KeyExpression for Checksum {
    fn inputs(&self) -> &[usize] {
        &[0]
    }

    fn evaluate(&self, inputs: &[ArrayRef], _rows: usize) -> Result<StringArray> {
        let digit = |text: &str| (text.bytes().map(usize::from).sum::<usize>() % 4).to_string();
        Ok(inputs[0].as_string::<i32>().iter().map(|text| text.map(digit)).collect())
    }
}

pub fn expressions(table: &Mapping) -> KeyExpressions {
    table.key_expressions().iter().map(|_| Arc::new(Checksum) as _).collect()
}

/// Each line is a row key, `family:qualifier`, a value and perhaps a timestamp, with tabs between and `\xNN` escapes.
pub fn cells(lines: &[impl AsRef<str>]) -> CellBatch {
    let fields = |line: &str| {
        let (key, rest) = line.split_once('\t').unwrap();
        [key].into_iter().chain(rest.replacen(':', "\t", 1).split('\t')).map(unescape).collect::<Vec<_>>()
    };
    let lines: Vec<_> = lines.iter().map(|line| fields(line.as_ref())).collect();
    let cells = lines.iter().map(|fields| {
        let timestamp = fields.get(4).map_or(1, |text| skep_types::integer::parse(text).unwrap());
        let key = Key { row: &fields[0], family: &fields[1], qualifier: &fields[2], timestamp, kind: CellKind::PUT };
        Cell { key, value: &fields[3] }
    });
    cells.collect()
}

pub fn decode(table: &Arc<Mapping>, projection: &[usize], cells: CellBatch, bad: &BadValues) -> Result<RecordBatch> {
    let mut decoder = Decoder::new(table.clone(), projection, bad.clone(), expressions(table))?;
    let batches = [decoder.push(cells)?, decoder.flush()?].concat();
    Ok(concat_batches(decoder.schema(), &batches).unwrap())
}

pub fn all_columns(table: &Mapping) -> Vec<usize> {
    (0..table.columns().len()).collect()
}

pub fn printed(batch: &RecordBatch, columns: &[Field]) -> Vec<String> {
    let mut out = Vec::new();
    print::write_tab_separated(batch, columns, &mut out).unwrap();
    String::from_utf8(out).unwrap().lines().map(String::from).collect()
}

/// What `SELECT *` prints.
pub fn read(table: &Arc<Mapping>, lines: &[impl AsRef<str>], bad: &BadValues) -> Result<Vec<String>> {
    Ok(printed(&decode(table, &all_columns(table), cells(lines), bad)?, table.columns()))
}

/// Values as a text file would hold them, with `,` between items and `=` in maps.
pub fn array(ty: &HiveType, values: &[&str]) -> ArrayRef {
    let separators = [("collection.delim".into(), ",".into()), ("mapkey.delim".into(), "=".into())];
    let codec = FieldCodec::for_file(ty, &TextOptions::from_properties(&separators.into()).unwrap()).unwrap();
    let fields: Vec<_> = values.iter().map(|value| Some(value.as_bytes())).collect();
    codec.decode(&fields, &BadValues::default(), &|_| String::new()).unwrap()
}

/// Each line has a value for each column, with tabs between.
pub fn rows(table: &Mapping, lines: &[&str]) -> RecordBatch {
    let column = |(index, column): (usize, &Field)| {
        array(&column.ty, &lines.iter().map(|line| line.split('\t').nth(index).unwrap()).collect::<Vec<_>>())
    };
    RecordBatch::try_new(arrow_schema(table.columns()), table.columns().iter().enumerate().map(column).collect())
        .unwrap()
}

/// The cells that an insert makes, as [`cells`] takes them.
pub fn write(table: &Arc<Mapping>, batch: &RecordBatch) -> Result<Vec<String>> {
    let encoder = Encoder::new(table.clone(), BadValues::default(), expressions(table))?;
    let mut lines = Vec::new();
    for row in encoder.encode(batch)?.rows.rows() {
        for cell in row.cells(encoder.write_columns()) {
            let column = &encoder.write_columns()[cell.column];
            let [key, start, rest, value] =
                [row.key(), &column.qualifier, cell.qualifier_rest, cell.value].map(Escaped);
            let timestamp = row.timestamp().map(|millis| format!("\t{millis}")).unwrap_or_default();
            lines.push(format!("{key}\t{}:{start}{rest}\t{value}{timestamp}", column.family));
        }
    }
    Ok(lines)
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = result.err().unwrap_or_else(|| panic!("no error with {expected}")).to_string();
    assert!(message.contains(expected), "{message}");
}
