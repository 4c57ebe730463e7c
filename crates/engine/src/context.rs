//! Everything that one statement runs with. Plans hold only specs, and reach connections through this.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use datafusion::prelude::SessionConfig;
use parking_lot::Mutex;
use skep_fs::{FileSystems, Lock, Url, UrlExt, local_url};
use skep_hiveql::ast::{CreateMacro, ObjectName, Statement};
use skep_hiveql::{At, SqlResult};
use skep_model::{Config, IoContext, Progress, Result, now_millis};
use skep_types::BadValues;
use skep_warehouse::Warehouse;

use crate::added::Added;
use crate::budget::Budget;
use crate::catalog::{Catalog, Database, FullName, Table};
use crate::hbase::Sources;
use crate::hbase::loads::Watches;
use crate::resources::Resources;
use crate::scratch::Scratch;
use crate::settings::known::{BAD_VALUES, BAD_VALUES_LIMIT, MEMORY_LIMIT, REJECTS};
use crate::settings::{Settings, user_name};
use crate::statements::DEFAULT_DATABASE;

/// What SET, USE and the like change.
#[derive(Clone)]
pub(crate) struct SessionState {
    pub settings: Settings,
    pub database: String,
    pub macros: BTreeMap<String, CreateMacro>,
    /// The classes of the functions that CREATE FUNCTION declared. A call to one is refused.
    pub java_functions: BTreeMap<String, String>,
    pub added: Added,
}

pub(crate) struct StatementContext {
    pub resources: Arc<Resources>,
    pub session: Arc<SessionState>,
    /// The session's settings, with no table's.
    pub config: Config,
    pub now_millis: i64,
    pub budget: Budget,
    pub files: FileSystems,
    pub bad_values: BadValues,
    /// Whether it is an UPDATE or a DELETE, or explains one.
    pub changes_rows: bool,
    pub lines: Arc<skep_formats::LineCounts>,
    pub sources: Sources,
    pub loads: Watches,
    summary: Mutex<Vec<String>>,
}

impl StatementContext {
    pub fn new(resources: Arc<Resources>, session: Arc<SessionState>) -> Result<Self> {
        let config = session.settings.config();
        let rejects =
            REJECTS.text(&config).filter(|_| !resources.is_dry_run).map(|path| -> Result<Box<dyn Write + Send>> {
                let file = OpenOptions::new()
                    .create(true)
                    .append(true)
                    .open(&path)
                    .or_cannot(|| format!("open {}, {path}", REJECTS.name))?;
                Ok(Box::new(BufWriter::new(file)))
            });
        let bad_values = BadValues::new(BAD_VALUES_LIMIT.number(&config), rejects.transpose()?);
        Ok(Self {
            now_millis: now_millis(),
            budget: Budget::new(MEMORY_LIMIT.number(&config)),
            files: resources.files(&config),
            bad_values: bad_values.with_mode(BAD_VALUES.text(&config).as_deref())?,
            changes_rows: false,
            lines: Arc::default(),
            sources: Sources::default(),
            loads: Watches::default(),
            summary: Mutex::default(),
            resources,
            session,
            config,
        })
    }

    /// A stale row, or a NULL in place of a bad value, would have an UPDATE or a DELETE change the wrong rows.
    pub fn running(self, statement: &Statement) -> Self {
        match statement {
            Statement::Explain { statement, .. } => self.running(statement),
            Statement::Change(_) => Self { bad_values: self.bad_values.never_lenient(), changes_rows: true, ..self },
            _ => self,
        }
    }

    /// The statement that a plan runs for.
    pub fn of(config: &SessionConfig) -> Arc<Self> {
        config.get_extension().expect("every plan runs in a statement")
    }

    pub fn catalog(&self) -> &Catalog {
        &self.resources.catalog
    }

    pub fn is_dry_run(&self) -> bool {
        self.resources.is_dry_run
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.resources.progress
    }

    pub fn scratch(&self) -> Result<Arc<Scratch>> {
        self.resources.scratch()
    }

    /// Tells the user something that they may need to act on.
    pub fn notify(&self, text: String) {
        (self.resources.notify)(&text);
    }

    /// Adds a line to the account of what the statement did.
    pub fn summarize(&self, line: String) {
        self.summary.lock().push(line);
    }

    pub fn take_summary(&self) -> Vec<String> {
        std::mem::take(&mut self.summary.lock())
    }

    pub fn full_name(&self, name: &ObjectName) -> FullName {
        let database = name.database.clone().unwrap_or_else(|| self.session.database.clone());
        let name = FullName { database, table: name.name.clone() };
        self.resources.touched.table(&name);
        name
    }

    pub fn table(&self, name: &ObjectName) -> SqlResult<Table> {
        self.catalog().table(&self.full_name(name)).at(name.span)
    }

    /// Keeps other processes from creating or dropping a table of this name meanwhile.
    pub async fn lock_name(&self, name: &FullName) -> Result<Lock> {
        let dir = self.resources.home.locks();
        std::fs::create_dir_all(&dir).or_cannot(|| format!("create {}", dir.display()))?;
        let file = name.to_string().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', ".");
        Lock::acquire(&dir.join(format!("table-{file:.200}")), &format!("table {name}"), Duration::from_secs(30)).await
    }

    /// The statement's tally, under a table's own `skep.bad.values` if it has one.
    pub fn bad_values_of(&self, table: &Table) -> Result<BadValues> {
        self.bad_values.with_mode(table.all_properties().get(BAD_VALUES.name).map(String::as_str))
    }

    pub fn function_context(&self) -> skep_functions::Context {
        skep_functions::Context {
            time_zone: skep_functions::session_zone(&self.config),
            now_millis: self.now_millis,
            user: user_name(),
            database: self.session.database.clone(),
        }
    }

    fn warehouse_dir(&self) -> Result<Url> {
        match self.config.get("hive.metastore.warehouse.dir") {
            Some(path) => self.files.parse(&path),
            None => local_url(self.resources.home.warehouse()),
        }
    }

    /// Where a database's tables go by default.
    pub fn database_dir(&self, database: &Database) -> Result<Url> {
        match (&database.location, database.name.as_str()) {
            (Some(location), _) => Ok(location.clone()),
            (None, DEFAULT_DATABASE) => self.warehouse_dir(),
            (None, name) => self.warehouse_dir()?.child(&format!("{name}.db")),
        }
    }

    pub fn warehouse(&self) -> Result<Warehouse> {
        let home = &self.resources.home;
        let mut protected = vec![self.warehouse_dir()?];
        for dir in [home.path().to_owned(), home.store()].into_iter().chain(std::env::home_dir()) {
            protected.push(local_url(dir)?);
        }
        protected.extend(self.config.get("hbase.rootdir").and_then(|root| self.files.parse(&root).ok()));
        Ok(Warehouse::new(self.files.clone(), home.locks(), protected))
    }
}
