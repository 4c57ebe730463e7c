//! A user's [`Filter`] in the form that a server rebuilds it from.

use bytes::Bytes;
use prost::encoding;
use skep_model::{CellPart, ColumnName, Comparator, Comparison, Filter};

use super::Object;

/// The fields of a message, which are numbered in order. There are too many small ones to give each a type.
#[derive(Default)]
struct Fields {
    bytes: Vec<u8>,
    last_tag: u32,
}

impl Fields {
    fn skip(mut self) -> Self {
        self.last_tag += 1;
        self
    }

    fn number(self, number: impl Into<i64>) -> Self {
        let mut fields = self.skip();
        encoding::int64::encode(fields.last_tag, &number.into(), &mut fields.bytes);
        fields
    }

    fn repeated(self, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut fields = self.skip();
        for item in items {
            encoding::bytes::encode(fields.last_tag, &item.as_ref().to_vec(), &mut fields.bytes);
        }
        fields
    }

    fn bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.repeated([bytes])
    }

    fn column(self, column: &ColumnName) -> Self {
        self.bytes(&column.family).bytes(&column.qualifier)
    }

    fn objects(self, objects: impl IntoIterator<Item = Object>) -> Self {
        self.repeated(objects.into_iter().map(|object| prost::Message::encode_to_vec(&object)))
    }

    fn comparison(self, test: &Comparison) -> Self {
        self.number(test.operator as i32).objects([comparator(&test.comparator)])
    }

    fn wrapped(self) -> Self {
        Self::default().bytes(self.bytes)
    }

    fn of(self, class: &str) -> Object {
        Object { class: format!("org.apache.hadoop.hbase.filter.{class}"), state: Some(Bytes::from(self.bytes)) }
    }
}

pub fn encode(filter: &Filter) -> Object {
    const MUST_PASS_ALL: i32 = 1;
    const MUST_PASS_ONE: i32 = 2;
    const NO_OPERATOR: i32 = 6;
    let (fields, children) = (Fields::default(), filter.children().iter().map(encode));
    match filter {
        Filter::All(_) => fields.number(MUST_PASS_ALL).objects(children).of("FilterList"),
        Filter::Any(_) => fields.number(MUST_PASS_ONE).objects(children).of("FilterList"),
        Filter::Skip(_) => fields.objects(children).of("SkipFilter"),
        Filter::While(_) => fields.objects(children).of("WhileMatchFilter"),
        Filter::KeyOnly { length_as_value } => fields.number(*length_as_value).of("KeyOnlyFilter"),
        Filter::FirstKeyOnly => fields.of("FirstKeyOnlyFilter"),
        Filter::Prefix(prefix) => fields.bytes(prefix).of("PrefixFilter"),
        Filter::InclusiveStop(row) => fields.bytes(row).of("InclusiveStopFilter"),
        Filter::Page(rows) => fields.number(*rows).of("PageFilter"),
        Filter::ColumnPrefix(prefix) => fields.bytes(prefix).of("ColumnPrefixFilter"),
        Filter::ColumnPrefixes(prefixes) => fields.repeated(prefixes).of("MultipleColumnPrefixFilter"),
        Filter::ColumnRange { min, includes_min, max, includes_max } => {
            fields.repeated(min).number(*includes_min).repeated(max).number(*includes_max).of("ColumnRangeFilter")
        }
        Filter::ColumnCount(limit) => fields.number(*limit).of("ColumnCountGetFilter"),
        Filter::ColumnPage { limit, offset } => fields.number(*limit).number(*offset).of("ColumnPaginationFilter"),
        Filter::Timestamps(timestamps) => {
            let mut packed = Vec::new();
            timestamps.iter().for_each(|&timestamp| encoding::encode_varint(timestamp as u64, &mut packed));
            fields.bytes(packed).of("TimestampsFilter")
        }
        Filter::Compare(part, test) => fields.comparison(test).wrapped().of(match part {
            CellPart::Row => "RowFilter",
            CellPart::Family => "FamilyFilter",
            CellPart::Qualifier => "QualifierFilter",
            CellPart::Value => "ValueFilter",
        }),
        Filter::ColumnValue(column, test) => fields.column(column).comparison(test).of("ColumnValueFilter"),
        Filter::RowByValue { column, test, drops_missing, newest_only, hides_column } => {
            let fields = fields.column(column).comparison(test).number(*drops_missing).number(*newest_only);
            match hides_column {
                true => fields.wrapped().of("SingleColumnValueExcludeFilter"),
                false => fields.of("SingleColumnValueFilter"),
            }
        }
        Filter::Dependent { column, test, hides_column } => {
            let test = match test {
                Some(test) => fields.comparison(test),
                None => fields.number(NO_OPERATOR),
            };
            test.wrapped().column(column).number(*hides_column).of("DependentColumnFilter")
        }
    }
}

fn comparator(comparator: &Comparator) -> Object {
    const CASE_INSENSITIVE: i32 = 2;
    const DOTALL: i32 = 32;
    let fields = Fields::default();
    match comparator {
        Comparator::Binary(value) => fields.bytes(value).wrapped().of("BinaryComparator"),
        Comparator::BinaryPrefix(prefix) => fields.bytes(prefix).wrapped().of("BinaryPrefixComparator"),
        Comparator::Substring(text) => fields.bytes(text).of("SubstringComparator"),
        Comparator::Regex { pattern, ignores_case } => {
            let flags = if *ignores_case { DOTALL | CASE_INSENSITIVE } else { DOTALL };
            fields.bytes(pattern).number(flags).bytes("UTF-8").of("RegexStringComparator")
        }
    }
}
