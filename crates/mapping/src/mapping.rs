//! A table's columns, each tied to its place in an HBase row.

use std::collections::HashSet;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use skep_model::{Column, Error, Excerpt, Qualifiers, Result, Scan};
use skep_types::{Field, FieldCodec, HiveType, Properties, Storage, TextOptions};

use crate::Change;
use crate::avro::AvroCodec;
use crate::entry::{Entry, EntryTarget};
use crate::key::{KeyLayout, Template};

/// Holds no secret, so it may be part of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    /// The name that messages give the table.
    pub(crate) table: String,
    pub(crate) columns: Vec<Field>,
    pub(crate) targets: Vec<Target>,
    pub(crate) key: KeyLayout,
    pub(crate) put_timestamp: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Key,
    Timestamp,
    Cell(CellTarget),
    Family(Box<FamilyTarget>),
    Witness(Change),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellTarget {
    pub family: String,
    pub qualifier: Bytes,
    pub codec: FieldCodec,
    /// Stands in for `codec`.
    pub avro: Option<Box<AvroCodec>>,
}

/// The cells whose qualifiers start with a prefix, as a MAP.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FamilyTarget {
    pub family: String,
    pub prefix: Bytes,
    pub hides_prefix: bool,
    pub keys: FieldCodec,
    pub values: FieldCodec,
    /// Stands in for `values`.
    pub avro: Option<AvroCodec>,
}

impl Mapping {
    /// In a projection, stands for a BINARY column with the row key as it is stored.
    pub const STORED_KEY: usize = usize::MAX;

    /// Makes every check of CREATE TABLE that needs no cluster.
    pub fn new(table: &str, columns: &[Field], properties: &Properties) -> Result<Self> {
        refuse_unsupported(properties)?;
        let get = |name: &str| properties.get(name).map(String::as_str);
        let flag = |name, default| get(name).map_or(default, |value| value.eq_ignore_ascii_case("true"));
        let options = TextOptions::from_properties(properties)?;
        let default_storage = default_storage(get("hbase.table.default.storage.type"))?;
        let entries = entries(properties, columns, flag("hbase.columns.mapping.regex.matching", true))?;

        let (mut targets, mut key_columns) = (Vec::new(), Vec::new());
        for (entry, column) in entries.iter().zip(columns) {
            let [first, second] = entry.storages(column, default_storage)?;
            targets.push(match (entry.target, &column.ty) {
                (EntryTarget::Key, _) => {
                    key_columns.push((targets.len(), first));
                    Target::Key
                }
                (EntryTarget::Timestamp, HiveType::BigInt | HiveType::Timestamp) => Target::Timestamp,
                (EntryTarget::Timestamp, _) => return Err(entry.invalid_for(column, "use bigint or timestamp")),
                (EntryTarget::Cell { family, qualifier }, ty) => Target::Cell(CellTarget {
                    family: family.into(),
                    qualifier: qualifier.to_owned().into(),
                    codec: FieldCodec::for_cell(ty, &options, first)?,
                    avro: AvroCodec::of(entry.target, ty, properties)?.map(Box::new),
                }),
                (EntryTarget::Prefix { family, prefix }, HiveType::Map(key, value)) if key.is_primitive() => {
                    Target::Family(Box::new(FamilyTarget {
                        family: family.into(),
                        prefix: prefix.to_owned().into(),
                        hides_prefix: flag("hbase.columns.mapping.prefix.hide", false),
                        keys: FieldCodec::for_family_entry(key, &options, first)?,
                        values: FieldCodec::for_family_entry(value, &options, second)?,
                        avro: AvroCodec::of(entry.target, value, properties)?,
                    }))
                }
                (EntryTarget::Prefix { .. }, _) => {
                    return Err(entry.invalid_for(column, "a family or a prefix is read as a map with a primitive key"));
                }
            });
        }
        let key = match (get("skep.key"), &key_columns[..]) {
            (Some(template), _) => KeyLayout::Template(Template::parse(template, columns, &key_columns)?),
            (None, &[(column, storage)]) => {
                KeyLayout::Column { column, codec: FieldCodec::for_cell(&columns[column].ty, &options, storage)? }
            }
            (None, _) => {
                let problem = "hbase.columns.mapping has several :key entries: say how they form the key in skep.key";
                return Err(Error::Invalid(problem.into()));
            }
        };
        let put_timestamp = put_timestamp(get("hbase.put.timestamp"))?;
        Ok(Self { table: table.into(), columns: columns.into(), targets, key, put_timestamp })
    }

    pub fn columns(&self) -> &[Field] {
        &self.columns
    }

    /// Sorted, and never empty.
    pub fn families(&self) -> Vec<String> {
        let mut families: Vec<_> = self.cells_in(0..self.columns.len()).into_iter().map(|cells| cells.family).collect();
        families.sort();
        families.dedup();
        families
    }

    /// Whether the column is mapped to `:key`.
    pub fn is_key(&self, column: usize) -> bool {
        matches!(self.targets.get(column), Some(Target::Key))
    }

    pub fn is_timestamp(&self, column: usize) -> bool {
        matches!(self.targets.get(column), Some(Target::Timestamp))
    }

    /// `hbase.put.timestamp`
    pub fn put_timestamp(&self) -> Option<i64> {
        self.put_timestamp
    }

    /// The text of each `{=…}` in `skep.key`, in order, for the engine to bind as [`KeyExpressions`](crate::KeyExpressions).
    pub fn key_expressions(&self) -> Vec<&str> {
        match &self.key {
            KeyLayout::Column { .. } => Vec::new(),
            KeyLayout::Template(template) => template.expressions().map(|salt| salt.text.as_str()).collect(),
        }
    }

    /// The cells that a column is read from. `:key` and `:timestamp` have none of their own.
    pub fn cells_of(&self, column: usize) -> Option<Column> {
        match self.targets.get(column)? {
            Target::Key | Target::Timestamp | Target::Witness(_) => None,
            Target::Cell(cell) => Some(Column::one(&cell.family, cell.qualifier.clone())),
            Target::Family(map) => {
                Some(Column { family: map.family.clone(), qualifiers: Qualifiers::Prefix(map.prefix.clone()) })
            }
        }
    }

    /// A scan of every row that has a mapped cell, with what the [`Decoder`](crate::Decoder) needs for `projection`.
    ///
    /// If `needed` is not empty, the caller has no use for a row in which all those columns are NULL, as for
    /// `sum(a)` or `WHERE a > 0`. Fewer cells may then be asked for.
    pub fn scan(&self, projection: &[usize], needed: &[usize]) -> Result<Scan> {
        self.check_usable(projection.iter().copied())?;
        if let Some(change) = self.change_in(projection) {
            let read = projection.iter().copied().filter(|&column| self.change_in(&[column]).is_none());
            let ignores_values = !change.is_guarded && self.cells_in(read.clone()).is_empty();
            let mut scan = self.scan(&Vec::from_iter(read), needed)?;
            for cells in self.cells_in(change.columns.iter().copied()) {
                for list in [&mut scan.columns, &mut scan.decoded].into_iter().filter(|list| !list.contains(&cells)) {
                    list.push(cells.clone());
                }
            }
            return Ok(Scan { ignores_values, ..scan });
        }
        let all = || self.cells_in(0..self.columns.len());
        if projection.iter().any(|&column| self.is_timestamp(column)) {
            return Ok(Scan::new(all()));
        }
        let is_cell = |&column: &usize| matches!(self.targets.get(column), Some(Target::Cell(_)));
        let narrows = !needed.is_empty() && needed.iter().all(is_cell);
        let proving = if narrows { self.cells_in(projection.iter().chain(needed).copied()) } else { all() };
        Ok(Scan { decoded: self.cells_in(projection.iter().copied()), ..Scan::new(proving) })
    }

    pub(crate) fn cells_in(&self, columns: impl Iterator<Item = usize>) -> Vec<Column> {
        let mut seen = HashSet::new();
        columns.filter_map(|column| self.cells_of(column)).filter(|cells| seen.insert(cells.clone())).collect()
    }

    /// Refuses a column such as DATE with `#b`, which CREATE lets pass.
    pub(crate) fn check_usable(&self, columns: impl Iterator<Item = usize>) -> Result<()> {
        columns.filter(|&column| column != Self::STORED_KEY).try_for_each(|column| {
            let checked = match (&self.targets[column], &self.key) {
                (Target::Cell(CellTarget { codec, .. }), _) | (Target::Key, KeyLayout::Column { codec, .. }) => {
                    codec.check_usable()
                }
                (Target::Family(map), _) => map.keys.check_usable().and(map.values.check_usable()),
                _ => Ok(()),
            };
            checked.map_err(|cause| Error::Invalid(format!("{}: {cause}", self.place(None, column))))
        })
    }

    /// Says where a value is, for a message.
    pub(crate) fn place(&self, key: Option<&[u8]>, column: usize) -> String {
        let row = key.map(|key| format!(", row {}", Excerpt(key))).unwrap_or_default();
        format!("table {}{row}, column {}", self.table, self.columns[column].name)
    }
}

/// One entry for each column.
fn entries<'a>(properties: &'a Properties, columns: &[Field], has_prefixes: bool) -> Result<Vec<Entry<'a>>> {
    let invalid = |problem: &str| Err(Error::Invalid(problem.into()));
    let Some(text) = properties.get("hbase.columns.mapping") else {
        return invalid(
            "an HBase table needs WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,family:qualifier')",
        );
    };
    let mut entries = Entry::parse_list(text, has_prefixes)?;
    if entries.iter().all(|entry| matches!(entry.target, EntryTarget::Key | EntryTarget::Timestamp)) {
        return invalid("hbase.columns.mapping names no cell: beside the row key, a table needs a family:qualifier");
    }
    let has_key = properties.contains_key("skep.key") || entries.iter().any(|entry| entry.target == EntryTarget::Key);
    if !has_key {
        entries.insert(0, Entry::IMPLICIT_KEY);
    }
    if entries.len() != columns.len() {
        let (columns, entries) = (columns.len(), entries.len());
        let implicit = if has_key { "" } else { ", counting the implicit :key" };
        return invalid(&format!(
            "the table has {columns} columns, but hbase.columns.mapping has {entries} entries{implicit}"
        ));
    }
    Ok(entries)
}

fn refuse_unsupported(properties: &Properties) -> Result<()> {
    for (name, value) in properties {
        let feature = match name.as_str() {
            "hbase.composite.key.factory" | "hbase.composite.key.class" => {
                format!("the Java key class {value} ({name}, for which skep.key stands in)")
            }
            "hbase.struct.serialization.class" | "avro.schema.retriever" => format!("the Java class {value} ({name})"),
            _ => continue,
        };
        return Err(Error::Unsupported(feature));
    }
    Ok(())
}

fn default_storage(value: Option<&str>) -> Result<Storage> {
    match value {
        None | Some("" | "string") => Ok(Storage::Text),
        Some("binary") => Ok(Storage::Binary),
        Some(other) => {
            Err(Error::Invalid(format!("hbase.table.default.storage.type is string or binary, not '{other}'")))
        }
    }
}

fn put_timestamp(value: Option<&str>) -> Result<Option<i64>> {
    match value.unwrap_or("-1").trim().parse() {
        Ok(-1) => Ok(None),
        Ok(millis) if (0..i64::MAX).contains(&millis) => Ok(Some(millis)),
        _ => Err(Error::Invalid(format!(
            "hbase.put.timestamp is milliseconds since 1970, or -1 for none, not '{}'",
            value.unwrap_or_default()
        ))),
    }
}
