use std::path::PathBuf;
use std::sync::Arc;

use datafusion::logical_expr::TableSource;
use skep_hiveql::ast::{AsOf, CreateMacro, Sample};
use skep_model::{Error, Result};
use skep_types::Field;

/// What the names in a query stand for. Each mention of a table is looked up anew.
pub trait Catalog {
    fn relation(&self, database: &str, name: &str, as_of: Option<&AsOf>) -> Result<Resolved>;

    /// A function in place of a table, such as `hbase_cells('t')`.
    fn table_function(&self, name: &str, _arguments: &[String], _as_of: Option<&AsOf>) -> Result<Table> {
        Err(Error::NotFound(format!("table function {name}")))
    }

    /// The first part of a table, for a sample by share or by size. `None` if the table has no size to go by.
    fn leading_part(&self, _table: &Arc<dyn TableSource>, _sample: &Sample) -> Option<Arc<dyn TableSource>> {
        None
    }

    fn find_macro(&self, _name: &str) -> Option<CreateMacro> {
        None
    }

    /// The class of a function that CREATE FUNCTION declared, so that a call is refused by name.
    fn java_class(&self, _function: &str) -> Option<String> {
        None
    }

    /// The local files of ADD FILE, which a TRANSFORM script finds in its directory. An error forbids scripts.
    fn script_files(&self) -> Result<Vec<PathBuf>> {
        Ok(Vec::new())
    }

    /// A setting of the session, such as `hive.groupby.position.alias`.
    fn setting(&self, _name: &str) -> Option<String> {
        None
    }
}

pub enum Resolved {
    Table(Table),
    View(View),
}

pub struct Table {
    /// Its schema has a field of the same name and Arrow type for each column, virtual ones included.
    pub source: Arc<dyn TableSource>,
    pub columns: Vec<Field>,
    /// Columns that `*` skips, such as `input__file__name`.
    pub virtual_columns: Vec<Field>,
    /// Those of CLUSTERED BY, for TABLESAMPLE.
    pub bucket_columns: Vec<String>,
}

pub struct View {
    pub text: String,
    /// Where the text's unqualified tables are.
    pub database: String,
    pub columns: Vec<String>,
}

/// For expressions that stand outside any query.
pub(crate) struct NoTables;

impl Catalog for NoTables {
    fn relation(&self, _database: &str, _name: &str, _as_of: Option<&AsOf>) -> Result<Resolved> {
        Err(Error::Unsupported("a subquery in this place".into()))
    }
}
