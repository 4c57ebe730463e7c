//! Cells that hold Avro records: `P.serialization.type=avro`, where P is `family.qualifier`, `family.prefix` or `family`.

use arrow::array::{Array, ArrayRef, BinaryArray};
use serde::{Deserialize, Serialize};
use skep_avro::Schema;
use skep_model::{Error, Result};
use skep_types::{BadValues, Field, HiveType, Place, Properties};

use crate::entry::{Entry, EntryTarget};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AvroCodec {
    schema: Schema,
    json: String,
}

impl AvroCodec {
    /// `None` unless the entry's cells are Avro. `ty` is the type of one cell.
    pub fn of(target: EntryTarget<'_>, ty: &HiveType, properties: &Properties) -> Result<Option<Self>> {
        let Some(name) = avro_name(target, properties) else { return Ok(None) };
        let HiveType::Struct(fields) = ty else {
            return Err(Error::Invalid(format!("{name} holds Avro records, which are read as a struct, not as {ty}")));
        };
        let (schema, json) = match literal(&name, properties)? {
            Some(json) => (Schema::parse(json.as_bytes())?, json.clone()),
            None => Schema::of_columns(fields).map(|schema| (schema.clone(), schema.to_json()))?,
        };
        Ok(Some(Self { schema: schema.declared_as(ty)?, json }))
    }

    pub fn decode(&self, cells: &[Option<&[u8]>], bad_values: &BadValues, place: Place<'_>) -> Result<ArrayRef> {
        skep_avro::decode_cells(&self.schema, cells, bad_values, place)
    }

    pub fn encode(&self, structs: &dyn Array, place: Place<'_>) -> Result<BinaryArray> {
        skep_avro::encode_cells(&self.schema, &self.json, structs, place)
    }
}

/// The columns of a table that declares none, under `hbase.struct.autogenerate`.
pub fn generated_columns(properties: &Properties) -> Result<Vec<Field>> {
    let is_on = |name: &str, default| properties.get(name).map_or(default, |value| value.eq_ignore_ascii_case("true"));
    let mapping = properties.get("hbase.columns.mapping").filter(|_| is_on("hbase.struct.autogenerate", false));
    let Some(mapping) = mapping else { return Ok(Vec::new()) };
    let mut entries = Entry::parse_list(mapping, is_on("hbase.columns.mapping.regex.matching", true))?;
    if entries.iter().all(|entry| entry.target != EntryTarget::Key) {
        entries.insert(0, Entry::IMPLICIT_KEY);
    }
    let plain = |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let column = |(position, entry): (usize, &Entry<'_>)| {
        let record = || {
            let json =
                avro_name(entry.target, properties).map(|name| literal(&name, properties)).transpose()?.flatten();
            let lacking = || Error::Invalid("hbase.struct.autogenerate needs an Avro schema for every cell".into());
            Ok::<_, Error>(Schema::parse(json.ok_or_else(lacking)?.as_bytes())?.hive_type())
        };
        Ok(match entry.target {
            EntryTarget::Key => Field::new("key", HiveType::String),
            EntryTarget::Timestamp => Field::new("timestamp", HiveType::Timestamp),
            EntryTarget::Cell { family, qualifier } => {
                Field::new(format!("{}_{}", plain(family), plain(qualifier)), record()?)
            }
            EntryTarget::Prefix { family, prefix } => {
                let prefix = if prefix.is_empty() { "col".into() } else { plain(prefix) };
                Field::new(format!("{}_{prefix}{position}", plain(family)), HiveType::map(HiveType::String, record()?))
            }
        })
    };
    entries.iter().enumerate().map(column).collect()
}

/// What the entry's properties start with, if they say that it is Avro.
fn avro_name(target: EntryTarget<'_>, properties: &Properties) -> Option<String> {
    let name = match target {
        EntryTarget::Key | EntryTarget::Timestamp => return None,
        EntryTarget::Prefix { family, prefix: "" } => family.into(),
        EntryTarget::Cell { family, qualifier: rest } | EntryTarget::Prefix { family, prefix: rest } => {
            format!("{family}.{rest}")
        }
    };
    properties.get(&format!("{name}.serialization.type"))?.eq_ignore_ascii_case("avro").then_some(name)
}

fn literal<'a>(name: &str, properties: &'a Properties) -> Result<Option<&'a String>> {
    match (
        properties.get(&format!("{name}.avro.schema.literal")),
        properties.get(&format!("{name}.serialization.class")),
    ) {
        (None, Some(class)) => Err(Error::Unsupported(format!("the Java class {class} ({name}.serialization.class)"))),
        (literal, _) => Ok(literal),
    }
}
