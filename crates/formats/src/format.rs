//! How one table's files are laid out.

use std::fmt::Display;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use skep_fs::Url;
use skep_model::{Config, Error, Excerpt, Result};
use skep_types::{Field, HiveType, Properties};

use crate::avro::AvroFormat;
use crate::columnar::{self, Columnar};
use crate::text::TextFormat;
use crate::{FileSplit, Storage, orc, parquet};

/// A storage with the properties that bear on it. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    storage: Storage,
    pub(crate) layout: Layout,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Layout {
    Text(Box<TextFormat>),
    Parquet(Columnar),
    Orc(Columnar),
    Avro(AvroFormat),
}

impl Format {
    /// `properties` are the table's SERDEPROPERTIES overlaid by its TBLPROPERTIES.
    /// `session` gives the time zone and the compression of new files.
    pub fn new(storage: Storage, properties: &Properties, session: &Config) -> Result<Self> {
        let settings = Settings { properties, session };
        let layout = match storage {
            Storage::Parquet => Layout::Parquet(parquet::options(&settings)?),
            Storage::Orc => Layout::Orc(orc::options(&settings)?),
            Storage::Avro => Layout::Avro(AvroFormat::new(&settings)),
            _ => Layout::Text(Box::new(TextFormat::new(storage, &settings)?)),
        };
        Ok(Self { storage, layout })
    }

    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// The columns that a table declared with these has in Hive, where `OpenCSVSerde` makes each a STRING.
    /// Fails if the format cannot hold them.
    pub fn table_columns(&self, declared: &[Field]) -> Result<Vec<Field>> {
        if self.storage == Storage::Csv {
            return Ok(declared.iter().map(|column| Field::new(&column.name, HiveType::String)).collect());
        }
        match &self.layout {
            Layout::Text(text) => text.check_columns(declared)?,
            Layout::Avro(avro) => return Ok(avro.schema(declared)?.columns()),
            Layout::Parquet(_) | Layout::Orc(_) => columnar::check_columns(self.storage, declared)?,
        }
        Ok(declared.to_vec())
    }

    /// What a new file's name must end with, such as `.gz`. Often empty, as in Hive.
    pub fn extension(&self) -> &'static str {
        match &self.layout {
            Layout::Text(text) => text.extension(),
            Layout::Parquet(_) | Layout::Orc(_) | Layout::Avro(_) => "",
        }
    }

    /// Cuts a file into parts of about `target_bytes`, without opening it. An empty file has none.
    pub fn split(&self, url: &Url, size: u64, target_bytes: u64) -> Vec<FileSplit> {
        let parts = match &self.layout {
            Layout::Text(text) if !text.can_split(url) => 1,
            _ => size.div_ceil(target_bytes.max(1)).max(1),
        };
        let step = size.div_ceil(parts).max(1);
        let split = |start| FileSplit { url: url.clone(), range: start..size.min(start + step) };
        (0..size).step_by(step as usize).map(split).collect()
    }
}

/// Where a format finds its options.
pub(crate) struct Settings<'a> {
    pub properties: &'a Properties,
    pub session: &'a Config,
}

impl Settings<'_> {
    /// The table's value of any of `names`, or else the session's.
    pub fn any(&self, names: &[&str]) -> Option<String> {
        let own = names.iter().find_map(|&name| self.properties.get(name).cloned());
        own.or_else(|| names.iter().find_map(|name| self.session.get(name)))
    }

    pub fn is_on(&self, names: &[&str]) -> bool {
        self.any(names).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn property<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &String| {
            text.trim().parse().map_err(|cause| Error::Invalid(format!("{name}={}: {cause}", Excerpt(text.as_bytes()))))
        };
        self.properties.get(name).map(parse).transpose()
    }
}
