//! Databases, tables and partitions, in SQLite. Every change is one short transaction, so processes can share it.

mod journal;
mod table;

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_model::{Error, IoContext, Result};

pub(crate) use journal::OwnSnapshot;
pub(crate) use table::*;

const FORMAT_VERSION: i32 = 1;

const SCHEMA: &str = r#"
    CREATE TABLE databases (name TEXT PRIMARY KEY, definition TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE tables (
        id INTEGER PRIMARY KEY,
        database TEXT NOT NULL REFERENCES databases,
        name TEXT NOT NULL,
        definition TEXT NOT NULL,
        UNIQUE (database, name));
    CREATE TABLE partitions (
        table_id INTEGER NOT NULL REFERENCES tables ON DELETE CASCADE,
        key TEXT NOT NULL,
        definition TEXT NOT NULL,
        PRIMARY KEY (table_id, key)) WITHOUT ROWID;
    CREATE TABLE snapshots (name TEXT PRIMARY KEY, definition TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE load_stamps (hbase_table TEXT PRIMARY KEY, millis TEXT NOT NULL) WITHOUT ROWID;
    INSERT INTO databases VALUES ('default', '{"name":"default","properties":{}}');
"#;

const TABLE_ID: &str = "(SELECT id FROM tables WHERE database = ?1 AND name = ?2)";

pub(crate) struct Catalog {
    path: PathBuf,
    connection: Mutex<Connection>,
    /// These hide stored tables of the same name.
    temporary: Mutex<BTreeMap<FullName, Table>>,
}

impl Catalog {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            // The home may be a directory that others can read.
            let mut private = OpenOptions::new();
            private
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
                .or_cannot(|| format!("create {}", path.display()))?;
        }
        Self::on(path, connect(path))
    }

    /// A copy in memory, of which no change is stored.
    pub fn scratch_copy(path: &Path) -> Result<Self> {
        Self::on(path, copy_to_memory(path))
    }

    fn on(path: &Path, connected: rusqlite::Result<(Connection, i32)>) -> Result<Self> {
        let (connection, version) = connected.map_err(|error| failure(path, error))?;
        if version > FORMAT_VERSION {
            let path = path.display();
            return Err(Error::Invalid(format!(
                "{path} has format version {version}, from a newer skep; upgrade this one"
            )));
        }
        Ok(Self { path: path.into(), connection: Mutex::new(connection), temporary: Mutex::default() })
    }

    pub fn databases(&self) -> Result<Vec<Database>> {
        self.select("SELECT definition FROM databases ORDER BY name", [])
    }

    pub fn find_database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.select("SELECT definition FROM databases WHERE name = ?1", [name])?.pop())
    }

    pub fn database(&self, name: &str) -> Result<Database> {
        self.find_database(name)?.ok_or_else(|| Error::NotFound(format!("database {name}")))
    }

    pub fn create_database(&self, database: &Database) -> Result<()> {
        match self.change("INSERT OR IGNORE INTO databases VALUES (?1, ?2)", [&database.name, &json(database)])? {
            0 => Err(Error::AlreadyExists(format!("database {}", database.name))),
            _ => Ok(()),
        }
    }

    pub fn update_database(&self, database: &Database) -> Result<()> {
        self.change("UPDATE databases SET definition = ?2 WHERE name = ?1", [&database.name, &json(database)]).map(drop)
    }

    pub fn drop_database(&self, name: &str) -> Result<()> {
        self.change("DELETE FROM databases WHERE name = ?1", [name]).map(drop)
    }

    pub fn temporary_tables(&self) -> Vec<Table> {
        self.temporary.lock().values().cloned().collect()
    }

    /// The tables of one database or of all, temporary ones first.
    pub fn tables(&self, database: Option<&str>) -> Result<Vec<Table>> {
        let wanted = |table: &Table| database.is_none_or(|name| table.name.database == name);
        let mut tables: Vec<_> = self.temporary_tables().into_iter().filter(wanted).collect();
        tables.extend(self.select("SELECT definition FROM tables WHERE ?1 IS NULL OR database = ?1", [database])?);
        Ok(tables)
    }

    pub fn find_table(&self, name: &FullName) -> Result<Option<Table>> {
        if let Some(table) = self.temporary.lock().get(name) {
            return Ok(Some(table.clone()));
        }
        let sql = "SELECT definition FROM tables WHERE database = ?1 AND name = ?2";
        Ok(self.select(sql, [&name.database, &name.table])?.pop())
    }

    pub fn table(&self, name: &FullName) -> Result<Table> {
        self.find_table(name)?.ok_or_else(|| Error::NotFound(format!("table {name}")))
    }

    pub fn create_table(&self, table: &Table) -> Result<()> {
        let FullName { database, table: name } = &table.name;
        let created = if table.temporary {
            self.temporary.lock().insert(table.name.clone(), table.clone()).is_none()
        } else {
            let sql = "INSERT OR IGNORE INTO tables (database, name, definition) VALUES (?1, ?2, ?3)";
            self.change(sql, [database, name, &json(table)])? > 0
        };
        if created { Ok(()) } else { Err(Error::AlreadyExists(format!("table {}", table.name))) }
    }

    /// Replaces the table called `name`, which may give it another name.
    pub fn update_table(&self, name: &FullName, table: &Table) -> Result<()> {
        if table.temporary {
            self.temporary.lock().remove(name);
            return self.create_table(table);
        }
        let sql = format!("UPDATE tables SET database = ?3, name = ?4, definition = ?5 WHERE id = {TABLE_ID}");
        match self.change(&sql, [&name.database, &name.table, &table.name.database, &table.name.table, &json(table)])? {
            0 => Err(Error::NotFound(format!("table {name}"))),
            _ => Ok(()),
        }
    }

    pub fn drop_table(&self, name: &FullName) -> Result<()> {
        if self.temporary.lock().remove(name).is_none() {
            self.change(&format!("DELETE FROM tables WHERE id = {TABLE_ID}"), [&name.database, &name.table])?;
        }
        Ok(())
    }

    pub fn partitions(&self, name: &FullName) -> Result<Vec<Partition>> {
        let sql = format!("SELECT definition FROM partitions WHERE table_id = {TABLE_ID} ORDER BY key");
        self.select(&sql, [&name.database, &name.table])
    }

    /// Removes some partitions and then adds others, at once. One that is already there stays as it is.
    pub fn change_partitions(&self, name: &FullName, removed: &[Partition], added: &[Partition]) -> Result<()> {
        let mut connection = self.connection.lock();
        let mut change = || {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let remove = format!("DELETE FROM partitions WHERE table_id = {TABLE_ID} AND key = ?3");
            for partition in removed {
                transaction.prepare_cached(&remove)?.execute([
                    &name.database,
                    &name.table,
                    &json(&partition.values),
                ])?;
            }
            let add = format!("INSERT INTO partitions VALUES ({TABLE_ID}, ?3, ?4) ON CONFLICT DO NOTHING");
            for partition in added {
                let row = [&name.database, &name.table, &json(&partition.values), &json(partition)];
                transaction.prepare_cached(&add)?.execute(row)?;
            }
            transaction.commit()
        };
        change().map_err(|error| failure(&self.path, error))
    }

    fn select<T: DeserializeOwned>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        let parse = |row: &rusqlite::Row<'_>| {
            serde_json::from_str(row.get_ref(0)?.as_str()?)
                .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
        };
        let connection = self.connection.lock();
        let rows = connection.prepare_cached(sql).and_then(|mut query| query.query_map(parameters, parse)?.collect());
        rows.map_err(|error| failure(&self.path, error))
    }

    fn change(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.connection.lock().execute(sql, parameters).map_err(|error| failure(&self.path, error))
    }
}

fn connect(path: &Path) -> rusqlite::Result<(Connection, i32)> {
    let version = |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.pragma_update(None, "foreign_keys", true)?;
    if version(&connection)? == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version(&transaction)? == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        transaction.commit()?;
    }
    let found = version(&connection)?;
    Ok((connection, found))
}

fn copy_to_memory(path: &Path) -> rusqlite::Result<(Connection, i32)> {
    let (connection, mut version) = connect(Path::new(":memory:"))?;
    if let Some(stored) = url::Url::from_file_path(path).ok().filter(|_| path.exists()) {
        connection.execute("ATTACH ?1 AS stored", [format!("{stored}?mode=ro")])?;
        version = connection.pragma_query_value(Some("stored"), "user_version", |row| row.get(0))?;
        if (1..=FORMAT_VERSION).contains(&version) {
            let copy = |table| format!("REPLACE INTO main.{table} SELECT * FROM stored.{table};");
            connection.execute_batch(&format!(
                "BEGIN; {} COMMIT",
                ["databases", "tables", "partitions"].map(copy).concat()
            ))?;
        }
        connection.execute_batch("DETACH stored")?;
    }
    Ok((connection, version))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("catalog entries have only text keys")
}

fn failure(path: &Path, error: rusqlite::Error) -> Error {
    Error::Io { action: format!("use the catalog {}", path.display()), source: std::io::Error::other(error) }
}
