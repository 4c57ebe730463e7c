//! What the catalog holds. These types are stored as JSON: a change to them is a change of the catalog's format.

use std::fmt;

use serde::{Deserialize, Serialize};
use skep_fs::UrlExt;
use skep_model::{Result, TableName};
use skep_types::Field;
use url::Url;

pub(crate) use skep_types::Properties;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Database {
    pub name: String,
    pub comment: Option<String>,
    /// Where its tables go; `None` is the warehouse.
    pub location: Option<Url>,
    pub properties: Properties,
}

/// A database and a table in it, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct FullName {
    pub database: String,
    pub table: String,
}

impl fmt::Display for FullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Column {
    #[serde(flatten)]
    pub field: Field,
    pub comment: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub name: FullName,
    pub external: bool,
    /// A temporary table lives in its session and is never stored.
    #[serde(skip)]
    pub temporary: bool,
    pub created_millis: i64,
    pub columns: Vec<Column>,
    pub properties: Properties,
    pub serde_properties: Properties,
    pub storage: Storage,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Storage {
    View(View),
    Files(Files),
    Hbase(HBase),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct View {
    pub query: String,
    /// The database that was in use when the view was made, in which its bare table names are found.
    pub database: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Files {
    pub location: Url,
    /// Whether skep made the directory, which alone lets DROP delete it.
    pub created_directory: bool,
    pub partition_columns: Vec<Column>,
    /// Hive's class names, which outlast any naming of ours.
    pub serde: String,
    pub input_format: String,
    /// Those of CLUSTERED BY. They serve only TABLESAMPLE: files are not bucketed.
    #[serde(default)]
    pub bucket_columns: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HBase {
    pub table: TableName,
    pub binding: Binding,
    /// Written into the HBase table's descriptor if this catalog table created it.
    pub owner_token: Option<String>,
    /// `LOCATION 'hbase://host:port'`, without the scheme.
    pub quorum: Option<String>,
}

/// Which HBase a table was created on. Settings that later point elsewhere are an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Binding {
    Embedded,
    Cluster {
        id: String,
        address: String,
    },
    /// No HBase at all: only snapshots under this root.
    Snapshots {
        root: Url,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Partition {
    /// One for each partition column; `None` is Hive's default partition.
    pub values: Vec<Option<String>>,
    /// `None` is the usual directory under the table's.
    pub location: Option<Url>,
    /// `None` is the table's. A partition keeps its own when the table's changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<skep_formats::Storage>,
}

impl Files {
    pub fn new(location: Url, storage: skep_formats::Storage, partition_columns: Vec<Column>) -> Self {
        let (serde, input_format) = (storage.serde_class().into(), storage.input_format_class().into());
        Self { location, created_directory: false, partition_columns, serde, input_format, bucket_columns: Vec::new() }
    }

    pub fn storage(&self) -> Result<skep_formats::Storage> {
        skep_formats::Storage::named(Some(&self.input_format), Some(&self.serde))
    }

    pub fn set_storage(&mut self, storage: skep_formats::Storage) {
        self.serde = storage.serde_class().into();
        self.input_format = storage.input_format_class().into();
    }
}

impl Binding {
    /// What `skep.cluster.id` is set to, to bind a table to this place.
    pub fn id(&self) -> &str {
        match self {
            Self::Embedded => "embedded",
            Self::Cluster { id, .. } => id,
            Self::Snapshots { .. } => "snapshots",
        }
    }

    /// One cluster may go by several addresses.
    pub fn is_same_place(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Embedded => f.write_str("the embedded store"),
            Self::Cluster { id, address } => write!(f, "the cluster at {address} (id {id})"),
            Self::Snapshots { root } => write!(f, "the snapshots under {}", root.to_hadoop()),
        }
    }
}

impl Table {
    pub fn fields(&self) -> Vec<Field> {
        fields(&self.columns)
    }

    pub fn partition_columns(&self) -> &[Column] {
        match &self.storage {
            Storage::Files(files) => &files.partition_columns,
            _ => &[],
        }
    }

    pub fn bucket_columns(&self) -> &[String] {
        match &self.storage {
            Storage::Files(files) => &files.bucket_columns,
            _ => &[],
        }
    }

    /// As `SELECT *` gives them: the partition columns come last.
    pub fn all_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().chain(self.partition_columns())
    }

    pub fn is_view(&self) -> bool {
        matches!(self.storage, Storage::View(_))
    }

    /// The two sets of properties as queries see them: the table's win.
    pub fn all_properties(&self) -> Properties {
        self.serde_properties.clone().into_iter().chain(self.properties.clone()).collect()
    }

    pub fn is_purged_on_drop(&self) -> bool {
        self.has_flag("external.table.purge")
    }

    pub fn has_flag(&self, property: &str) -> bool {
        self.properties.get(property).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

pub(crate) fn fields(columns: &[Column]) -> Vec<Field> {
    columns.iter().map(|column| column.field.clone()).collect()
}
