//! `JsonSerDe`: an object to a line, whose keys name columns in any case.
//!
//! Values are taken apart a level at a time, and left as text until their column is known. So no number loses digits.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryBuilder, ListArray, NullBufferBuilder, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use skep_model::{Error, Excerpt, Result};
use skep_types::{BadValues, Field, HiveType, Place, Properties, TextOptions, build_map, print, string};

use super::read::{Block, Parser};
use super::write::Printer;
use crate::convert::{self, map_leaves};
use crate::format::Settings;
use crate::scan::Request;

pub fn options(settings: &Settings<'_>) -> Result<TextOptions> {
    if let Some(name) = settings.properties.keys().find(|name| name.starts_with("mapping.")) {
        return Err(Error::Unsupported(format!("the JSON property {name}")));
    }
    let formats = settings.properties.get_key_value("timestamp.formats");
    TextOptions::from_properties(&Properties::from_iter(formats.map(|(name, value)| (name.clone(), value.clone()))))
}

pub fn parser(options: &TextOptions, request: &Request) -> Box<dyn Parser> {
    Box::new(JsonParser { options: options.clone(), columns: request.wanted_columns().cloned().collect() })
}

pub fn printer(columns: &[Field]) -> Printer {
    let columns = columns.to_vec();
    Box::new(move |batch, out| {
        for (column, array) in columns.iter().zip(batch.columns()) {
            map_leaves(array, &mut |leaf| check_utf8(leaf, &column.name).map(|()| leaf.clone()))?;
        }
        print::write_json_lines(batch, &columns, out)
    })
}

fn check_utf8(array: &ArrayRef, column: &str) -> Result<()> {
    let strings = array.as_string_opt::<i32>().filter(|strings| string::may_hold_escapes(string::used_bytes(strings)));
    match strings.into_iter().flatten().flatten().map(string::to_bytes).find(|bytes| str::from_utf8(bytes).is_err()) {
        Some(bytes) => {
            Err(Error::BadValue(format!("column {column}: {} is not UTF-8, as JSON must be", Excerpt(&bytes))))
        }
        None => Ok(()),
    }
}

struct JsonParser {
    options: TextOptions,
    columns: Vec<Field>,
}

impl Parser for JsonParser {
    fn parse(&self, block: &Block<'_>) -> Result<Vec<ArrayRef>> {
        let decoder = Decoder { options: &self.options, bad_values: block.bad_values };
        let lines = Vec::from_iter(block.iter().map(Some));
        let (members, _) = decoder.members(&lines, &self.columns, &|row| block.line(row))?;
        let column = |(column, values): (&Field, Vec<_>)| {
            decoder.column(&values, &column.ty, &|row| block.field(row, &column.name))
        };
        self.columns.iter().zip(members).map(column).collect()
    }
}

/// The JSON text of each value; None for a null or a missing one.
type Values<'a> = Vec<Option<&'a [u8]>>;

struct Decoder<'a> {
    options: &'a TextOptions,
    bad_values: &'a BadValues,
}

impl Decoder<'_> {
    fn column(&self, values: &Values<'_>, ty: &HiveType, place: Place<'_>) -> Result<ArrayRef> {
        let (mut keys, mut items, mut offsets) = (BinaryBuilder::new(), Vec::new(), vec![0]);
        let nulls = match ty {
            HiveType::Struct(fields) => return self.structs(values, fields, place),
            HiveType::Array(_) | HiveType::Map(..) => {
                self.take_apart(values, matches!(ty, HiveType::Map(..)), place, |_, parts| {
                    for (key, item) in parts {
                        keys.append_value(&**key);
                        items.push(*item);
                    }
                    offsets.push(items.len() as i32);
                })?
            }
            _ => return self.primitives(values, ty, place),
        };
        let offsets = OffsetBuffer::new(offsets.into());
        let place = &|item| place(offsets.partition_point(|&at| at as usize <= item) - 1);
        match ty {
            HiveType::Map(key, value) => {
                let keys = convert::parse(&keys.finish(), key, self.options, self.bad_values, place)?;
                build_map(ty, offsets.clone(), [keys, self.column(&items, value, place)?], nulls, true)
            }
            HiveType::Array(element) => {
                let (item, elements) = (Field::new("item", (**element).clone()), self.column(&items, element, place)?);
                Ok(Arc::new(ListArray::new(item.to_arrow(), offsets.clone(), elements, nulls)))
            }
            _ => Err(Error::internal(format_args!("{ty} is no collection"))),
        }
    }

    fn structs(&self, values: &Values<'_>, fields: &[Field], place: Place<'_>) -> Result<ArrayRef> {
        let (members, nulls) = self.members(values, fields, place)?;
        let children = fields.iter().zip(&members).map(|(field, values)| self.column(values, &field.ty, place));
        let (children, fields) = (children.collect::<Result<_>>()?, fields.iter().map(Field::to_arrow).collect());
        Ok(Arc::new(StructArray::try_new_with_length(fields, children, nulls, values.len()).map_err(Error::internal)?))
    }

    /// An object or array in a column of text is its JSON.
    fn primitives(&self, values: &Values<'_>, ty: &HiveType, place: Place<'_>) -> Result<ArrayRef> {
        let mut texts = BinaryBuilder::new();
        for (index, &value) in values.iter().enumerate() {
            match value {
                Some(quoted @ [b'"', ..]) => match serde_json::from_slice(quoted) {
                    Ok(Text(text)) => texts.append_value(text),
                    Err(cause) => {
                        self.bad_values
                            .report(|| format!("{}: {} is no string: {cause}", place(index), Excerpt(quoted)))?;
                        texts.append_null();
                    }
                },
                _ => texts.append_option(value),
            }
        }
        convert::parse(&texts.finish(), ty, self.options, self.bad_values, place)
    }

    /// The values of each of `fields` in some objects.
    fn members<'v>(
        &self,
        objects: &Values<'v>,
        fields: &[Field],
        place: Place<'_>,
    ) -> Result<(Vec<Values<'v>>, Option<NullBuffer>)> {
        let mut members = vec![vec![None; objects.len()]; fields.len()];
        let nulls = self.take_apart(objects, true, place, |index, parts| {
            // Keys mostly come in the order of the fields, so the search starts after the last match.
            let mut next = 0;
            for (key, value) in parts {
                let mut candidates = (next..fields.len()).chain(0..next);
                if let Some(found) = candidates.find(|&at| key.eq_ignore_ascii_case(fields[at].name.as_bytes())) {
                    members[found][index] = *value;
                    next = found + 1;
                }
            }
        })?;
        Ok((members, nulls))
    }

    /// Calls `take` for each value, with no parts where it is NULL or of the wrong kind.
    fn take_apart<'v>(
        &self,
        values: &Values<'v>,
        are_objects: bool,
        place: Place<'_>,
        mut take: impl FnMut(usize, &[Part<'v>]),
    ) -> Result<Option<NullBuffer>> {
        let (mut nulls, mut parts) = (NullBufferBuilder::new(values.len()), Vec::new());
        for (index, &value) in values.iter().enumerate() {
            parts.clear();
            let outcome = value.map(|value| {
                let mut json = serde_json::Deserializer::from_slice(value);
                let visitor = Parts(&mut parts);
                if are_objects { json.deserialize_map(visitor) } else { json.deserialize_seq(visitor) }?;
                json.end()
            });
            if let (Some(value), Some(Err(cause))) = (value, &outcome) {
                let (value, kind) = (Excerpt(value), if are_objects { "object" } else { "array" });
                let detail = if cause.is_data() { String::new() } else { format!(" (at its byte {})", cause.column()) };
                self.bad_values.report(|| format!("{}: {value} is not one JSON {kind}{detail}", place(index)))?;
                parts.clear();
            }
            nulls.append(matches!(outcome, Some(Ok(()))));
            take(index, &parts);
        }
        Ok(nulls.finish())
    }
}

/// A key, which is empty in an array, and its value.
type Part<'a> = (Cow<'a, [u8]>, Option<&'a [u8]>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, [u8]>);

struct Parts<'p, 'a>(&'p mut Vec<Part<'a>>);

impl<'a> Visitor<'a> for Parts<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = entries.next_entry::<_, Option<&RawValue>>()? {
            self.0.push((key, value.map(|value| value.get().as_bytes())));
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Option<&RawValue>>()? {
            self.0.push((Cow::default(), item.map(|item| item.get().as_bytes())));
        }
        Ok(())
    }
}
