//! `put`, `delete`, `deleteall`, `append` and counters.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::TryStreamExt;
use skep_model::{
    Cell, CellBatchBuilder, CellEdit, CellKind, Column, Durability, EditKind, Key, Result, SERVER_TIME, Selection,
    TableName, Writer,
};

use crate::Shell;
use crate::arguments::{Arguments, Options, row_key};
use crate::cells::Formatter;
use crate::query::{ColumnSpec, timestamp};
use crate::ruby::Value;

/// A server stamps by the millisecond. Within one, a put would replace the last version or hide behind a marker.
const TICK: Duration = Duration::from_millis(2);
/// How long a run of writes trusts the schema that it has read.
const SCHEMA_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct RecentWrites {
    /// A cluster's table. The embedded store's writer holds a lock, and is never kept.
    table: Option<(Instant, Arc<dyn Writer>)>,
    rows: VecDeque<(Instant, Bytes)>,
}

impl RecentWrites {
    pub fn forget_table(&mut self) {
        self.table = None;
    }

    /// Returns when the server's clock has moved on from the last write to `row`.
    async fn wait_for(&mut self, row: &[u8]) {
        self.rows.retain(|(written, _)| written.elapsed() < TICK);
        if let Some(&(written, _)) = self.rows.iter().rfind(|(_, recent)| recent == row) {
            tokio::time::sleep_until((written + TICK).into()).await;
        }
    }

    fn note(&mut self, row: Bytes) {
        self.rows.push_back((Instant::now(), row));
    }
}

/// A cell without its row.
struct Stroke {
    family: String,
    qualifier: Bytes,
    timestamp: i64,
    kind: CellKind,
    value: Bytes,
}

impl Stroke {
    /// `kinds` are for a named qualifier and for a bare family.
    fn new(column: ColumnSpec, timestamp: i64, kinds: [CellKind; 2]) -> Self {
        let kind = kinds[usize::from(column.qualifier.is_none())];
        let qualifier = column.qualifier.unwrap_or_default();
        Self { family: column.family, qualifier, timestamp, kind, value: Bytes::new() }
    }
}

fn push_row(batch: &mut CellBatchBuilder, row: &[u8], strokes: &[Stroke]) {
    for Stroke { family, qualifier, timestamp, kind, value } in strokes {
        let key = Key { row, family: family.as_bytes(), qualifier, timestamp: *timestamp, kind: *kind };
        batch.push(Cell { key, value });
    }
    batch.end_row();
}

fn optional_timestamp(arguments: &mut Arguments) -> Result<i64> {
    arguments.optional().map_or(Ok(SERVER_TIME), |value| timestamp(&value))
}

impl Shell {
    async fn writer(&mut self, table: &TableName) -> Result<Arc<dyn Writer>> {
        if let Some((opened, writer)) = &self.writes.table
            && writer.schema().name == *table
            && opened.elapsed() < SCHEMA_LIFE
        {
            return Ok(writer.clone());
        }
        let writer = self.admin.writer(table).await?;
        self.writes.table = writer.stamp().is_none().then(|| (Instant::now(), writer.clone()));
        Ok(writer)
    }

    async fn write(&mut self, writer: &dyn Writer, row: Bytes, strokes: &[Stroke]) -> Result<Value> {
        strokes.iter().try_for_each(|stroke| writer.schema().family(&stroke.family).map(drop))?;
        let mut batch = CellBatchBuilder::default();
        push_row(&mut batch, &row, strokes);
        let uses_server_clock = writer.stamp().is_none() && strokes.iter().any(|it| it.timestamp == SERVER_TIME);
        if uses_server_clock {
            self.writes.wait_for(&row).await;
        }
        writer.mutate(batch.finish(), Durability::SyncWal).await?;
        if uses_server_clock {
            self.writes.note(row);
        }
        Ok(Value::Nil)
    }

    pub(super) async fn put(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row, column) = (arguments.table()?, arguments.row()?, ColumnSpec::parse(&arguments.next()?)?);
        let (value, timestamp) = (arguments.next()?.to_bytes()?, optional_timestamp(&mut arguments)?);
        let options = arguments.options()?;
        if !options.0.is_empty() {
            self.edit(&table, row, column, EditKind::Put { value, timestamp }, options).await?;
            return Ok(Value::Nil);
        }
        let writer = self.writer(&table).await?;
        self.write(&*writer, row, &[Stroke { value, ..Stroke::new(column, timestamp, [CellKind::PUT; 2]) }]).await
    }

    /// Removes one version: that of the timestamp, or else the newest.
    pub(super) async fn delete(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row, column) = (arguments.table()?, arguments.row()?, ColumnSpec::parse(&arguments.next()?)?);
        let (timestamp, ()) = (optional_timestamp(&mut arguments)?, arguments.end()?);
        let mut marker = Stroke::new(column, timestamp, [CellKind::DELETE, CellKind::DELETE_FAMILY_VERSION]);
        let writer = self.writer(&table).await?;
        if timestamp == SERVER_TIME && marker.kind == CellKind::DELETE {
            match self.newest(&table, &row, Column::one(&marker.family, marker.qualifier.clone())).await? {
                Some((newest, _)) => marker.timestamp = newest,
                None => return Ok(Value::Nil),
            }
        }
        self.write(&*writer, row, &[marker]).await
    }

    /// Removes every version up to the timestamp.
    pub(super) async fn delete_all(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, rows) = (arguments.table()?, arguments.next()?);
        let column = arguments.optional().filter(|column| *column != Value::text(""));
        let (timestamp, ()) = (optional_timestamp(&mut arguments)?, arguments.end()?);
        let writer = self.writer(&table).await?;
        let families = || writer.schema().families.iter().map(|family| Value::text(&family.name)).collect();
        let marker = |column: &Value| {
            let column = ColumnSpec::parse(column)?;
            writer.schema().family(&column.family)?;
            Ok(Stroke::new(column, timestamp, [CellKind::DELETE_COLUMN, CellKind::DELETE_FAMILY]))
        };
        let columns: Vec<_> = column.map_or_else(families, |column| vec![column]);
        let markers: Vec<_> = columns.iter().map(marker).collect::<Result<_>>()?;
        match rows {
            Value::Hash(pairs) => self.delete_by_prefix(&*writer, Options(pairs), &markers).await,
            row => self.write(&*writer, row_key(&row)?, &markers).await,
        }
    }

    async fn delete_by_prefix(&self, writer: &dyn Writer, mut options: Options, markers: &[Stroke]) -> Result<Value> {
        options.take("CACHE");
        let prefix = options.take("ROWPREFIXFILTER").ok_or_else(|| crate::invalid("ROWPREFIXFILTER is missing"))?;
        options.end()?;
        let mut keys = self.keys(&writer.schema().name, Options(vec![("ROWPREFIXFILTER".into(), prefix)])).await?;
        let mut batch = CellBatchBuilder::default();
        while let Some(keys) = keys.try_next().await? {
            keys.iter().for_each(|row| push_row(&mut batch, row, markers));
            // The embedded store takes them all in one commit.
            if writer.stamp().is_none() {
                writer.mutate(batch.finish(), Durability::SyncWal).await?;
            }
        }
        writer.mutate(batch.finish(), Durability::SyncWal).await?;
        tokio::time::sleep(TICK).await;
        Ok(Value::Nil)
    }

    pub(super) async fn append(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row, column) = (arguments.table()?, arguments.row()?, ColumnSpec::parse(&arguments.next()?)?);
        let tail = EditKind::Append(arguments.next()?.to_bytes()?);
        let value = self.edit(&table, row, column, tail, arguments.options()?).await?;
        self.show_value("CURRENT VALUE = ", Formatter::StringBinary, &value)
    }

    pub(super) async fn increment(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row, column) = (arguments.table()?, arguments.row()?, ColumnSpec::parse(&arguments.next()?)?);
        let amount = EditKind::Increment(arguments.optional().map_or(Ok(1), |amount| amount.to_integer())?);
        let value = self.edit(&table, row, column, amount, arguments.options()?).await?;
        self.show_value("COUNTER VALUE = ", Formatter::Long, &value)
    }

    pub(super) async fn get_counter(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, row, column) = (arguments.table()?, arguments.row()?, ColumnSpec::parse(&arguments.next()?)?);
        arguments.end()?;
        match self.newest(&table, &row, Column::one(column.family, column.qualifier.unwrap_or_default())).await? {
            Some((_, value)) => self.show_value("COUNTER VALUE = ", Formatter::Long, &value),
            None => self.output.line("No counter found at specified coordinates").map(|()| Value::Nil),
        }
    }

    async fn newest(&self, table: &TableName, row: &[u8], column: Column) -> Result<Option<(i64, Bytes)>> {
        self.admin.selector(table, Selection::default()).await?.newest(row, column).await
    }

    async fn edit(
        &mut self,
        table: &TableName,
        row: Bytes,
        ColumnSpec { family, qualifier, .. }: ColumnSpec,
        kind: EditKind,
        mut options: Options,
    ) -> Result<Bytes> {
        let attributes = options.properties("ATTRIBUTES")?.into_iter().map(|(name, it)| (name, it.into())).collect();
        let (qualifier, ttl_millis) = (qualifier.unwrap_or_default(), options.get("TTL", Value::to_integer)?);
        options.end()?;
        self.writes.wait_for(&row).await;
        let edit = CellEdit { row: row.clone(), family, qualifier, kind, attributes, ttl_millis };
        let value = self.admin.edit(table, edit).await?;
        self.writes.note(row);
        Ok(value)
    }

    fn show_value(&mut self, title: &str, formatter: Formatter, value: &[u8]) -> Result<Value> {
        let mut line = title.to_owned();
        formatter.push(value, &mut line)?;
        self.output.line(line).map(|()| Value::Nil)
    }
}
