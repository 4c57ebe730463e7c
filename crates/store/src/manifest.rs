//! The SQLite database: namespaces, each table's record, and the log of pending cells.
//!
//! It uses a rollback journal, not a WAL, because opening a WAL writes to the disk. Every blob starts with the
//! big-endian CRC-32 of the rest. Calls run in the caller's poll: a commit must not outlive a cancelled writer's lock.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior, params};
use skep_model::{Error, Result, TableName};

use crate::table::Table;

pub(crate) const FORMAT_VERSION: i32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"skst");
pub(crate) const DEFAULT_NAMESPACE: &str = "default";

/// `folded` is the name in lower case: names become directories, which some disks compare that way.
const SCHEMA: &str = "
    CREATE TABLE store (id TEXT NOT NULL);
    CREATE TABLE namespaces (folded TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE tables (folded TEXT PRIMARY KEY, name TEXT NOT NULL, dir TEXT NOT NULL, record BLOB NOT NULL);
    CREATE TABLE pending (dir TEXT NOT NULL, stamp INTEGER NOT NULL, cells BLOB NOT NULL);
    CREATE INDEX pending_by_table ON pending (dir);
    INSERT INTO namespaces VALUES ('default', 'default');";

/// Made on first use. A release that does not know it can leave it alone, so it needs no new format version.
const PROPERTIES: &str = "CREATE TABLE IF NOT EXISTS properties (namespace TEXT, name TEXT, value TEXT)";

pub(crate) struct Manifest {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// The database within one transaction.
pub(crate) struct Transaction<'a> {
    sql: &'a Connection,
    path: &'a Path,
}

/// How much a table has in the log.
#[derive(Clone, Copy)]
pub(crate) struct Backlog {
    pub entries: u64,
    pub bytes: u64,
    /// Of the last statement, or 0.
    pub stamp: i64,
}

impl Manifest {
    pub fn create(path: &Path, id: &str) -> Result<()> {
        let create = || {
            let connection = Connection::open(path)?;
            connection.execute_batch(&format!(
                "PRAGMA journal_mode = OFF; BEGIN; {SCHEMA}
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            ))?;
            connection.execute("INSERT INTO store VALUES (?)", [id])?;
            connection.execute_batch("COMMIT")
        };
        create().map_err(|error| failure(path, error))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let mut connection = Connection::open_with_flags(path, flags)?;
            connection.busy_handler(Some(wait_for_commit))?;
            // A journal that stays saves a create, a delete and a directory sync in each commit.
            connection.execute_batch(
                "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 1048576;
                 PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_spill = OFF;",
            )?;
            let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
            Ok((number("application_id")?, number("user_version")?, connection))
        };
        match open().map_err(|error| failure(path, error))? {
            (APPLICATION_ID, FORMAT_VERSION, connection) => {
                Ok(Self { path: path.into(), connection: connection.into() })
            }
            (APPLICATION_ID, version, _) => Err(Error::Invalid(format!(
                "{} has format version {version}, but this skep reads version {FORMAT_VERSION}; use a newer skep",
                path.display()
            ))),
            _ => Err(Error::corrupt(path.display(), 0, "it is not the database of an embedded store")),
        }
    }

    /// No commit comes between the steps of `work`.
    pub fn read<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// All of `work` is durable on success.
    pub fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(&self, behavior: TransactionBehavior, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock();
        let sql = connection.transaction_with_behavior(behavior).map_err(|error| failure(&self.path, error))?;
        let result = work(&Transaction { sql: &sql, path: &self.path })?;
        sql.commit().map_err(|error| failure(&self.path, error))?;
        Ok(result)
    }
}

impl Transaction<'_> {
    pub fn id(&self) -> Result<String> {
        self.texts("SELECT id FROM store")?.pop().ok_or_else(|| self.damaged("the store has no id"))
    }

    pub fn namespaces(&self) -> Result<Vec<String>> {
        self.texts("SELECT name FROM namespaces ORDER BY name")
    }

    pub fn create_namespace(&self, name: &str) -> Result<()> {
        refuse_twin("namespace", name, self.namespaces()?)?;
        self.execute("INSERT INTO namespaces VALUES (?, ?)", [&name.to_lowercase(), name])
    }

    pub fn delete_namespace(&self, name: &str) -> Result<()> {
        self.require_namespace(name)?;
        if let Some(table) = self.table_names()?.iter().find(|table| table.namespace() == name) {
            return Err(Error::Invalid(format!("namespace {name} is not empty: it holds the table {table}")));
        }
        self.set_namespace_properties(name, &BTreeMap::new())?;
        self.execute("DELETE FROM namespaces WHERE name = ?", [name])
    }

    pub fn namespace_properties(&self, namespace: &str) -> Result<BTreeMap<String, String>> {
        self.require_namespace(namespace)?;
        if self.texts("SELECT name FROM sqlite_schema WHERE name = 'properties'")?.is_empty() {
            return Ok(BTreeMap::new());
        }
        let sql = "SELECT name, value FROM properties WHERE namespace = ?";
        self.query(sql, |statement| statement.query_map([namespace], |row| row.try_into())?.collect())
    }

    pub fn set_namespace_properties(&self, namespace: &str, properties: &BTreeMap<String, String>) -> Result<()> {
        if self.namespace_properties(namespace)? == *properties {
            return Ok(());
        }
        self.execute(PROPERTIES, [])?;
        self.execute("DELETE FROM properties WHERE namespace = ?", [namespace])?;
        let insert = "INSERT INTO properties VALUES (?, ?, ?)";
        properties.iter().try_for_each(|(name, value)| self.execute(insert, [namespace, name, value]))
    }

    pub fn table_names(&self) -> Result<Vec<TableName>> {
        let mut names =
            self.texts("SELECT name FROM tables")?.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    pub fn table_dirs(&self) -> Result<Vec<String>> {
        self.texts("SELECT dir FROM tables")
    }

    pub fn table(&self, name: &TableName) -> Result<Table> {
        let found = self.query("SELECT record FROM tables WHERE folded = ? AND name = ?", |statement| {
            statement.query_row([folded(name), name.to_string()], |row| row.get(0)).optional()
        })?;
        let what = format!("the record of table {name}");
        Table::decode(self.unseal(found.ok_or_else(|| missing_table(name))?, &what)?).map_err(|_| self.damaged(&what))
    }

    /// Fails if `name` cannot be given to a new table.
    pub fn require_free(&self, name: &TableName) -> Result<()> {
        self.require_namespace(name.namespace())?;
        let twin = self.query("SELECT name FROM tables WHERE folded = ?", |statement| {
            statement.query_row([folded(name)], |row| row.get(0)).optional()
        })?;
        refuse_twin("HBase table", &name.to_string(), twin)
    }

    pub fn put_table(&self, name: &TableName, table: &Table) -> Result<()> {
        let row = params![folded(name), name.to_string(), table.dir, seal(&table.encode_to_vec())];
        self.execute("INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?)", row)
    }

    pub fn delete_table(&self, table: &Table) -> Result<()> {
        self.clear_pending(table)?;
        self.execute("DELETE FROM tables WHERE dir = ?", [&table.dir])
    }

    pub fn backlog(&self, dir: &str) -> Result<Backlog> {
        let sql = "SELECT count(*), ifnull(sum(length(cells)), 0), ifnull(max(stamp), 0) FROM pending WHERE dir = ?";
        let (entries, bytes, stamp): (i64, i64, i64) =
            self.query(sql, |statement| statement.query_row([dir], |row| row.try_into()))?;
        Ok(Backlog { entries: entries as u64, bytes: bytes as u64, stamp })
    }

    /// The log's entries, oldest first. The table's stamp rises to theirs.
    pub fn pending(&self, table: &mut Table) -> Result<Vec<Bytes>> {
        let sql = "SELECT stamp, cells FROM pending WHERE dir = ? ORDER BY rowid";
        let entries: Vec<(i64, Vec<u8>)> =
            self.query(sql, |statement| statement.query_map([&table.dir], |row| row.try_into())?.collect())?;
        table.stamp = entries.iter().fold(table.stamp, |last, (stamp, _)| last.max(*stamp));
        let what = format!("the log of table {}", table.schema.name.qualifier);
        entries.into_iter().map(|(_, entry)| self.unseal(entry, &what)).collect()
    }

    pub fn append_pending(&self, dir: &str, stamp: i64, cells: &[u8]) -> Result<()> {
        self.execute("INSERT INTO pending VALUES (?, ?, ?)", params![dir, stamp, seal(cells)])
    }

    pub fn clear_pending(&self, table: &Table) -> Result<()> {
        self.execute("DELETE FROM pending WHERE dir = ?", [&table.dir])
    }

    fn require_namespace(&self, name: &str) -> Result<()> {
        let known = self.namespaces()?.iter().any(|known| known == name);
        if known { Ok(()) } else { Err(Error::NotFound(format!("namespace {name}"))) }
    }

    fn query<T>(&self, sql: &str, run: impl FnOnce(&mut rusqlite::Statement) -> rusqlite::Result<T>) -> Result<T> {
        self.sql.prepare(sql).and_then(|mut statement| run(&mut statement)).map_err(|error| failure(self.path, error))
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Result<()> {
        self.query(sql, |statement| statement.execute(values)).map(drop)
    }

    fn texts(&self, sql: &str) -> Result<Vec<String>> {
        self.query(sql, |statement| statement.query_map([], |row| row.get(0))?.collect())
    }

    fn unseal(&self, blob: Vec<u8>, what: &str) -> Result<Bytes> {
        match blob.split_first_chunk() {
            Some((sum, rest)) if u32::from_be_bytes(*sum) == crc32fast::hash(rest) => Ok(Bytes::from(blob).slice(4..)),
            _ => Err(self.damaged(&format!("{what} fails its checksum"))),
        }
    }

    fn damaged(&self, problem: &str) -> Error {
        Error::corrupt(self.path.display(), 0, problem)
    }
}

pub(crate) fn missing_table(name: &TableName) -> Error {
    Error::NotFound(format!("HBase table {name}"))
}

/// Fails if one of `taken` is `name`, in any case.
pub(crate) fn refuse_twin(what: &str, name: &str, taken: impl IntoIterator<Item = String>) -> Result<()> {
    match taken.into_iter().find(|taken| taken.to_lowercase() == name.to_lowercase()) {
        None => Ok(()),
        Some(twin) if twin == name => Err(Error::AlreadyExists(format!("{what} {name}"))),
        Some(twin) => Err(Error::Invalid(format!(
            "{what} {name} differs from {twin} only in case, which the embedded store does not allow"
        ))),
    }
}

fn folded(name: &TableName) -> String {
    name.to_string().to_lowercase()
}

fn seal(bytes: &[u8]) -> Vec<u8> {
    [&crc32fast::hash(bytes).to_be_bytes(), bytes].concat()
}

/// SQLite's own handler sleeps ever longer, and so loses to processes that commit back to back.
fn wait_for_commit(attempts: i32) -> bool {
    const MAX_ATTEMPTS: i32 = 60_000;
    std::thread::sleep(Duration::from_micros(500));
    attempts < MAX_ATTEMPTS
}

fn failure(path: &Path, error: rusqlite::Error) -> Error {
    let path = path.display();
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Error::Unavailable(format!("another process has kept {path} locked for 30 s")),
        Some(ErrorCode::DiskFull) => Error::Limit(format!("cannot write {path}: the disk is full")),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => Error::corrupt(path, 0, error),
        Some(_) => Error::Io { action: format!("use {path}"), source: std::io::Error::other(error) },
    }
}
