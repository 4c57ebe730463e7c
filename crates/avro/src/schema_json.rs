//! Schemas from and to JSON.

use std::collections::HashMap;

use serde_json::{Value, json};
use skep_model::{Error, Excerpt, Result};
use skep_types::{HiveType, decimal};

use crate::schema::{Kind, Member, Schema};

/// Bounds a schema whose named types each use the one before several times.
const MAX_PARTS: usize = 20_000;

const TIMESTAMP_UNITS: [(&str, i64); 3] =
    [("timestamp-millis", 1_000_000), ("timestamp-micros", 1_000), ("timestamp-nanos", 1)];

const SIMPLE: [(&str, HiveType); 7] = [
    ("boolean", HiveType::Boolean),
    ("int", HiveType::Int),
    ("long", HiveType::BigInt),
    ("float", HiveType::Float),
    ("double", HiveType::Double),
    ("bytes", HiveType::Binary),
    ("string", HiveType::String),
];

#[derive(Default)]
struct Parser {
    /// By full and by short name, each with its number of parts.
    named: HashMap<String, (Kind, usize)>,
    parts: usize,
}

impl Schema {
    /// The schema of a record.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let json = serde_json::from_slice(text).map_err(|cause| invalid(format!("is not JSON: {cause}")))?;
        let schema = Parser::default().schema(&json, "")?;
        if schema.members().is_empty() || schema.null_branch.is_some() {
            return Err(invalid("is not that of a record with fields".into()));
        }
        Ok(schema)
    }

    pub fn to_json(&self) -> String {
        self.json(false, &mut 0).to_string()
    }

    /// The schema of the same bytes that `arrow-avro` is given: text is bytes, dates and symbols are ints, times are
    /// longs, and fields are numbered.
    pub(crate) fn plain_json(&self) -> String {
        self.json(true, &mut 0).to_string()
    }

    fn json(&self, is_plain: bool, names: &mut usize) -> Value {
        *names += 1;
        let name = format!("record_{names}");
        let bytes = |size| match size {
            Some(size) => json!({"type": "fixed", "name": name, "size": size}),
            None => json!({"type": "bytes"}),
        };
        let sized = |name: &str, length: u16| json!({"type": "string", "logicalType": name, "maxLength": length});
        let own = match &self.kind {
            Kind::Simple(ty) if is_plain && ty.is_text() => json!("bytes"),
            Kind::Simple(HiveType::Date) | Kind::Enum(_) if is_plain => json!("int"),
            Kind::Timestamp { .. } if is_plain => json!("long"),
            Kind::Simple(HiveType::Date) => json!({"type": "int", "logicalType": "date"}),
            &Kind::Simple(HiveType::Char(length)) => sized("char", length.into()),
            &Kind::Simple(HiveType::Varchar(length)) => sized("varchar", length),
            Kind::Simple(ty) => json!(SIMPLE.iter().find(|(_, own)| own == ty).map(|(name, _)| name)),
            Kind::Enum(symbols) => json!({"type": "enum", "name": name, "symbols": symbols}),
            Kind::Timestamp { unit_nanos } => {
                let unit = TIMESTAMP_UNITS.iter().find(|(_, nanos)| nanos == unit_nanos).map(|(name, _)| name);
                json!({"type": "long", "logicalType": unit})
            }
            &Kind::Fixed(size) => bytes(Some(size)),
            &Kind::Decimal { precision, scale, size } => {
                let mut own = bytes(size);
                (own["logicalType"], own["precision"], own["scale"]) =
                    (json!("decimal"), json!(precision), json!(scale));
                own
            }
            Kind::Array(element) => json!({"type": "array", "items": element.json(is_plain, names)}),
            Kind::Map(value) => json!({"type": "map", "values": value.json(is_plain, names)}),
            Kind::Record(members) => {
                let field = |(index, member): (usize, &Member)| {
                    let name = if is_plain { plain_name(index) } else { member.names[0].clone() };
                    let mut field = json!({"name": name, "type": member.schema.json(is_plain, names)});
                    if !is_plain && member.schema.null_branch == Some(0) {
                        field["default"] = Value::Null;
                    }
                    field
                };
                json!({"type": "record", "name": name, "fields": Vec::from_iter(members.iter().enumerate().map(field))})
            }
        };
        match self.null_branch {
            None => own,
            Some(0) => json!(["null", own]),
            Some(_) => json!([own, "null"]),
        }
    }
}

pub(crate) fn plain_name(index: usize) -> String {
    format!("f{index}")
}

impl Parser {
    fn schema(&mut self, json: &Value, namespace: &str) -> Result<Schema> {
        let (json, null_branch) = match json.as_array().map(Vec::as_slice) {
            None => (json, None),
            Some([null, other]) if null == "null" => (other, Some(0)),
            Some([other, null]) if null == "null" => (other, Some(1)),
            Some(_) => return Err(Error::Unsupported("an Avro union other than of one type and null".into())),
        };
        let kind = self.kind(json, namespace)?;
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(Error::Limit(format!("the Avro schema has more than {MAX_PARTS} parts")));
        }
        Ok(Schema { kind, null_branch })
    }

    fn kind(&mut self, json: &Value, namespace: &str) -> Result<Kind> {
        let lacks = |what: &str| invalid(format!("has no valid {what} in {}", Excerpt(json.to_string().as_bytes())));
        let text = |name: &str| json[name].as_str().ok_or_else(|| lacks(name));
        let number =
            |name: &str, most: u64| json[name].as_u64().filter(|it| (1..=most).contains(it)).ok_or_else(|| lacks(name));
        let size = || number("size", 1 << 20).map(|size| size as usize);
        let ty = json.as_str().map_or_else(|| text("type"), Ok)?;
        let (name, parts_before) = (json["name"].as_str().unwrap_or_default(), self.parts);
        let (namespace, name) =
            name.rsplit_once('.').unwrap_or((json["namespace"].as_str().unwrap_or(namespace), name));
        let logical = json["logicalType"].as_str().unwrap_or_default();
        let unit = TIMESTAMP_UNITS.iter().find(|(name, _)| *name == logical);
        let kind = match (ty, logical, unit) {
            ("bytes" | "fixed", "decimal", _) => {
                let precision = number("precision", decimal::MAX_PRECISION.into())?;
                let scale = Some(json["scale"].as_u64().unwrap_or(0)).filter(|&scale| scale <= precision);
                let (scale, size) = (scale.ok_or_else(|| lacks("scale"))?, (ty == "fixed").then(size).transpose()?);
                Kind::Decimal { precision: precision as u8, scale: scale as u8, size }
            }
            ("int", "date", _) => Kind::Simple(HiveType::Date),
            ("long", _, Some(&(_, unit_nanos))) => Kind::Timestamp { unit_nanos },
            ("string", "char", _) => Kind::Simple(HiveType::Char(number("maxLength", u8::MAX.into())? as u8)),
            ("string", "varchar", _) => Kind::Simple(HiveType::Varchar(number("maxLength", u16::MAX.into())? as u16)),
            ("fixed", ..) => Kind::Fixed(size()?),
            ("enum", ..) => Kind::Enum(serde_json::from_value(json["symbols"].clone()).map_err(|_| lacks("symbols"))?),
            ("array", ..) => Kind::Array(Box::new(self.schema(&json["items"], namespace)?)),
            ("map", ..) => Kind::Map(Box::new(self.schema(&json["values"], namespace)?)),
            ("record", ..) => {
                let fields = json["fields"].as_array().filter(|it| !it.is_empty()).ok_or_else(|| lacks("fields"))?;
                Kind::Record(fields.iter().map(|field| self.member(field, namespace)).collect::<Result<_>>()?)
            }
            _ => return self.lookup(ty, namespace),
        };
        for name in [format!("{namespace}.{name}"), name.into()].into_iter().filter(|_| !name.is_empty()) {
            self.named.insert(name, (kind.clone(), self.parts - parts_before));
        }
        Ok(kind)
    }

    fn lookup(&mut self, name: &str, namespace: &str) -> Result<Kind> {
        if let Some((_, ty)) = SIMPLE.iter().find(|(own, _)| *own == name) {
            return Ok(Kind::Simple(ty.clone()));
        }
        let unknown =
            || Error::Unsupported(format!("the recursive, null or unknown Avro type {}", Excerpt(name.as_bytes())));
        let found = self.named.get(&format!("{namespace}.{name}")).or(self.named.get(name));
        let (kind, parts) = found.ok_or_else(unknown)?;
        self.parts += parts;
        Ok(kind.clone())
    }

    fn member(&mut self, field: &Value, namespace: &str) -> Result<Member> {
        let name = field["name"].as_str().ok_or_else(|| invalid("has a field with no name".into()))?;
        let aliases = field["aliases"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Ok(Member {
            names: std::iter::once(name).chain(aliases).map(String::from).collect(),
            label: name.to_lowercase(),
            default: field.get("default").filter(|value| !value.is_null()).map(Value::to_string),
            schema: self.schema(&field["type"], namespace)?,
        })
    }
}

fn invalid(problem: String) -> Error {
    Error::Invalid(format!("the Avro schema {problem}"))
}
