//! The syntax of `hbase.columns.mapping`.
//!
//! ```text
//! entry   = target ["#" option [":" option]]
//! target  = ":key" | ":timestamp" | family ":" [qualifier | prefix ".*"]
//! option  = "-" | a prefix of "string" | a prefix of "binary"
//! ```

use skep_model::{Error, Excerpt, FamilySchema, Result};
use skep_types::{Field, HiveType, Storage};

pub struct Entry<'a> {
    text: &'a str,
    pub target: EntryTarget<'a>,
    options: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EntryTarget<'a> {
    Key,
    Timestamp,
    Cell { family: &'a str, qualifier: &'a str },
    Prefix { family: &'a str, prefix: &'a str },
}

impl<'a> Entry<'a> {
    pub const IMPLICIT_KEY: Self = Self { text: ":key", target: EntryTarget::Key, options: None };

    /// Unless `has_prefixes`, a trailing `.*` is part of a qualifier.
    pub fn parse_list(mapping: &'a str, has_prefixes: bool) -> Result<Vec<Self>> {
        let entries = mapping.trim_end_matches(',').split(',').filter(|_| !mapping.trim().is_empty());
        entries.map(|text| Self::parse(text.trim_ascii(), has_prefixes)).collect()
    }

    fn parse(text: &'a str, has_prefixes: bool) -> Result<Self> {
        let mut parts = text.trim_end_matches('#').split('#');
        let name = parts.next().unwrap_or_default();
        // Hive ignores both of two suffixes.
        let options = parts.next().filter(|_| parts.next().is_none());
        let target = match name.split_once(':') {
            Some(("", "key")) => EntryTarget::Key,
            Some(("", "timestamp")) => EntryTarget::Timestamp,
            None | Some(("", _)) => {
                return Err(invalid(text, "is not :key, :timestamp, family:qualifier, family: or family:prefix.*"));
            }
            Some((family, qualifier)) => {
                FamilySchema::new(family)?;
                match qualifier.strip_suffix(".*").filter(|_| has_prefixes) {
                    None if !qualifier.is_empty() => EntryTarget::Cell { family, qualifier },
                    prefix => EntryTarget::Prefix { family, prefix: prefix.unwrap_or_default() },
                }
            }
        };
        Ok(Self { text, target, options })
    }

    /// The storage of a map's keys and of its values. Any other column has the same for both.
    pub fn storages(&self, column: &Field, default: Storage) -> Result<[Storage; 2]> {
        let Some(options) = self.options else { return Ok([default; 2]) };
        let storage = |option| match option {
            "-" => Ok(default),
            _ => parse_storage(option).ok_or_else(|| self.invalid_for(column, "a storage is #b, #s or #-")),
        };
        let options: Vec<_> = options.trim_end_matches(':').split(':').collect();
        match (&column.ty, &options[..]) {
            (HiveType::Map(..), &[key, value]) => Ok([storage(key)?, storage(value)?]),
            (HiveType::Map(..), _) => Err(self.invalid_for(column, "a map takes two storages, as in #s:b")),
            (_, &[option]) => Ok([storage(option)?; 2]),
            _ => Err(self.invalid_for(column, "only a map takes more than one storage")),
        }
    }

    pub fn invalid_for(&self, column: &Field, rule: &str) -> Error {
        invalid(self.text, &format!("does not suit column {} {}: {rule}", column.name, column.ty))
    }
}

/// The empty option is binary, as in Hive.
pub fn parse_storage(option: &str) -> Option<Storage> {
    let names = [("binary", Storage::Binary), ("string", Storage::Text)];
    names.into_iter().find_map(|(name, storage)| name.starts_with(option).then_some(storage))
}

fn invalid(entry: &str, problem: &str) -> Error {
    Error::Invalid(format!("the entry {} of hbase.columns.mapping {problem}", Excerpt(entry.as_bytes())))
}
