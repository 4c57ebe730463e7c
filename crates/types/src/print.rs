//! Result rows as text: Hive's own form, and JSON.

use arrow::array::{Array, AsArray, BinaryArray, RecordBatch, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use skep_model::{Error, Result};

use crate::{Field, HiveType, binary, boolean, datetime, decimal, float, integer, interval, string};

/// Appends a line for each row, exactly as Hive's command prints it.
pub fn write_tab_separated(batch: &RecordBatch, columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
    let printers = ValuePrinter::for_batch(batch, columns)?;
    for row in 0..batch.num_rows() {
        write_joined(&printers, [b"", b"\t", b"\n"], out, |printer, out| printer.write(row, out));
    }
    Ok(())
}

/// Appends a JSON object for each row, on a line of its own. BINARY is base64; map keys, dates, times and floats
/// that are not finite are strings.
pub fn write_json_lines(batch: &RecordBatch, columns: &[Field], out: &mut Vec<u8>) -> Result<()> {
    let members = name_members(columns, ValuePrinter::for_batch(batch, columns)?);
    for row in 0..batch.num_rows() {
        write_object(&members, row, Dialect::Json, out);
        out.push(b'\n');
    }
    Ok(())
}

/// Prints single values of one array.
pub struct ValuePrinter<'a> {
    nulls: Option<NullBuffer>,
    values: Values<'a>,
}

enum Values<'a> {
    Void,
    Boolean(&'a BooleanBuffer),
    TinyInt(&'a [i8]),
    SmallInt(&'a [i16]),
    Int(&'a [i32]),
    BigInt(&'a [i64]),
    Float(&'a [f32]),
    Double(&'a [f64]),
    Decimal(&'a [i128], u8),
    Text { strings: &'a StringArray, may_hold_escapes: bool, padded_length: usize },
    Binary(&'a BinaryArray),
    Date(&'a [i32]),
    Timestamp(&'a [i128]),
    YearMonth(&'a [i32]),
    DayTime(&'a [i128]),
    List(&'a [i32], Box<ValuePrinter<'a>>),
    Map(&'a [i32], Box<[ValuePrinter<'a>; 2]>),
    Struct(Vec<Member<'a>>),
}

/// The quoted name with its colon, and the values.
type Member<'a> = (Vec<u8>, ValuePrinter<'a>);

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// Nearly JSON: map keys keep their types, decimals lose their padding and BINARY is bare.
    Hive,
    Json,
}

impl<'a> ValuePrinter<'a> {
    pub fn for_batch(batch: &'a RecordBatch, columns: &[Field]) -> Result<Vec<Self>> {
        batch.columns().iter().zip(columns).map(|(array, column)| Self::new(array, &column.ty)).collect()
    }

    pub fn new(array: &'a dyn Array, ty: &HiveType) -> Result<Self> {
        fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
            array.as_primitive::<T>().values()
        }
        if !array.data_type().equals_datatype(&ty.to_arrow()) {
            return Err(Error::internal(format_args!("{ty} arrived as {}", array.data_type())));
        }
        let text = |padded_length| {
            let strings = array.as_string();
            let may_hold_escapes = string::may_hold_escapes(string::used_bytes(strings));
            Values::Text { strings, may_hold_escapes, padded_length }
        };
        let values = match ty {
            HiveType::Void => Values::Void,
            HiveType::Boolean => Values::Boolean(array.as_boolean().values()),
            HiveType::TinyInt => Values::TinyInt(values::<Int8Type>(array)),
            HiveType::SmallInt => Values::SmallInt(values::<Int16Type>(array)),
            HiveType::Int => Values::Int(values::<Int32Type>(array)),
            HiveType::BigInt => Values::BigInt(values::<Int64Type>(array)),
            HiveType::Float => Values::Float(values::<Float32Type>(array)),
            HiveType::Double => Values::Double(values::<Float64Type>(array)),
            HiveType::Decimal { scale, .. } => Values::Decimal(values::<Decimal128Type>(array), *scale),
            HiveType::String | HiveType::Varchar(_) => text(0),
            &HiveType::Char(length) => text(length.into()),
            HiveType::Binary => Values::Binary(array.as_binary()),
            HiveType::Date => Values::Date(values::<Date32Type>(array)),
            HiveType::Timestamp => Values::Timestamp(values::<Decimal128Type>(array)),
            HiveType::IntervalYearMonth => Values::YearMonth(values::<Int32Type>(array)),
            HiveType::IntervalDayTime => Values::DayTime(values::<Decimal128Type>(array)),
            HiveType::Array(element) => {
                let lists = array.as_list();
                Values::List(lists.offsets(), Box::new(Self::new(lists.values(), element)?))
            }
            HiveType::Map(key, value) => {
                let maps = array.as_map();
                Values::Map(maps.offsets(), Box::new([Self::new(maps.keys(), key)?, Self::new(maps.values(), value)?]))
            }
            HiveType::Struct(fields) => {
                let children = array.as_struct().columns().iter().zip(fields);
                let printers = children.map(|(child, field)| Self::new(child, &field.ty)).collect::<Result<_>>()?;
                Values::Struct(name_members(fields, printers))
            }
        };
        Ok(Self { nulls: array.logical_nulls(), values })
    }

    #[inline]
    pub fn is_null(&self, index: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(index))
    }

    /// Appends the value as Hive prints a column, `NULL` included. The text is always UTF-8.
    #[inline]
    pub fn write(&self, index: usize, out: &mut Vec<u8>) {
        if self.is_null(index) { out.extend_from_slice(b"NULL") } else { self.write_present(index, out) }
    }

    #[inline]
    pub(crate) fn write_present(&self, index: usize, out: &mut Vec<u8>) {
        match self.values {
            Values::Void => {}
            Values::Boolean(values) => boolean::write(values.value(index), out),
            Values::TinyInt(values) => integer::write(values[index], out),
            Values::SmallInt(values) => integer::write(values[index], out),
            Values::Int(values) => integer::write(values[index], out),
            Values::BigInt(values) => integer::write(values[index], out),
            Values::Float(values) => float::write(values[index], out),
            Values::Double(values) => float::write(values[index], out),
            Values::Decimal(values, scale) => decimal::write(values[index], scale, out),
            Values::Text { strings, may_hold_escapes, padded_length } => {
                let text = strings.value(index);
                match may_hold_escapes {
                    true => string::write_lossy(&string::to_bytes(text), out),
                    false => out.extend_from_slice(text.as_bytes()),
                }
                if padded_length > 0 {
                    string::write_padding(text, padded_length, out);
                }
            }
            Values::Binary(values) => string::write_lossy(values.value(index), out),
            Values::Date(values) => datetime::write_date(values[index], out),
            Values::Timestamp(values) => datetime::write_timestamp(values[index], out),
            Values::YearMonth(values) => interval::write_year_month(values[index], out),
            Values::DayTime(values) => interval::write_day_time(values[index], out),
            Values::List(..) | Values::Map(..) | Values::Struct(_) => self.write_nested(index, Dialect::Hive, out),
        }
    }

    fn write_nested(&self, index: usize, dialect: Dialect, out: &mut Vec<u8>) {
        let items = |offsets: &[i32]| offsets[index] as usize..offsets[index + 1] as usize;
        let json = dialect == Dialect::Json;
        let quoted = |out: &mut Vec<u8>| write_quoted(out, |out| self.write_present(index, out));
        match &self.values {
            _ if self.is_null(index) => out.extend_from_slice(b"null"),
            Values::Decimal(values, scale) if !json => decimal::write_trimmed(values[index], *scale, out),
            Values::Binary(values) if json => write_quoted(out, |out| binary::write_base64(values.value(index), out)),
            Values::Float(values) if json && !values[index].is_finite() => quoted(out),
            Values::Double(values) if json && !values[index].is_finite() => quoted(out),
            Values::Text { .. } | Values::Date(_) | Values::Timestamp(_) => quoted(out),
            Values::YearMonth(_) | Values::DayTime(_) => quoted(out),
            Values::List(offsets, elements) => {
                write_joined(items(offsets), [b"[", b",", b"]"], out, |at, out| {
                    elements.write_nested(at, dialect, out)
                });
            }
            Values::Map(offsets, entries) => write_joined(items(offsets), [b"{", b",", b"}"], out, |at, out| {
                let [keys, values] = &**entries;
                if json && !matches!(keys.values, Values::Binary(_)) {
                    write_quoted(out, |out| keys.write(at, out));
                } else {
                    keys.write_nested(at, dialect, out);
                }
                out.push(b':');
                values.write_nested(at, dialect, out);
            }),
            Values::Struct(members) => write_object(members, index, dialect, out),
            _ => self.write_present(index, out),
        }
    }
}

fn name_members<'a>(fields: &[Field], printers: Vec<ValuePrinter<'a>>) -> Vec<Member<'a>> {
    let label = |field: &Field| {
        let mut label = Vec::new();
        write_quoted(&mut label, |out| out.extend_from_slice(field.name.as_bytes()));
        label.push(b':');
        label
    };
    fields.iter().map(label).zip(printers).collect()
}

fn write_object(members: &[Member<'_>], index: usize, dialect: Dialect, out: &mut Vec<u8>) {
    write_joined(members, [b"{", b",", b"}"], out, |(label, printer), out| {
        out.extend_from_slice(label);
        printer.write_nested(index, dialect, out);
    });
}

#[inline(always)]
fn write_joined<T>(
    items: impl IntoIterator<Item = T>,
    [open, between, close]: [&[u8]; 3],
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.extend_from_slice(open);
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.extend_from_slice(between);
        }
        write(item, out);
    }
    out.extend_from_slice(close);
}

/// Makes a JSON string of what `write` appends.
fn write_quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    let start = out.len();
    write(out);
    if out[start..].iter().fold(false, |any, byte| any | matches!(byte, 0..b' ' | b'"' | b'\\')) {
        // The escaped form is appended, and then takes the place of the plain one.
        let end = out.len();
        for at in start..end {
            match out[at] {
                byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
                byte @ (0x08..=0x0A | 0x0C | 0x0D) => out.extend_from_slice(&[b'\\', b"btn fr"[usize::from(byte - 8)]]),
                byte @ 0..b' ' => {
                    let digits = [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
                    out.extend(b"\\u00".iter().chain(&digits));
                }
                byte => out.push(byte),
            }
        }
        out.drain(start..end);
    }
    out.push(b'"');
}
