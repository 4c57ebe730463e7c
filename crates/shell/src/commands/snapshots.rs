//! Snapshots.

use std::time::Duration;

use chrono::{DateTime, FixedOffset};
use skep_model::{Error, Result, SnapshotInfo};

use super::Answer;
use crate::arguments::Arguments;
use crate::ruby::Value;
use crate::{Shell, invalid};

impl Shell {
    pub(super) async fn snapshot(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, name, mut options) = (arguments.table()?, arguments.text()?, arguments.options()?);
        let ttl = options.count("TTL")?.map(|seconds| Duration::from_secs(seconds.into()));
        // A flushed snapshot holds all that one without a flush would.
        options.flag("SKIP_FLUSH")?;
        options.end()?;
        self.admin.snapshot(&table, &name, ttl).await.map(|()| Value::Nil)
    }

    pub(super) async fn delete_snapshot(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, ()) = (arguments.text()?, arguments.end()?);
        self.admin.delete_snapshot(&name).await.map(|()| Value::Nil)
    }

    pub(super) async fn clone_snapshot(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, table, ()) = (arguments.text()?, arguments.table()?, arguments.end()?);
        self.admin.clone_snapshot(&name, &table).await.map(|()| Value::Nil)
    }

    pub(super) async fn restore_snapshot(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, ()) = (arguments.text()?, arguments.end()?);
        let snapshot = self.admin.snapshots().await?.into_iter().find(|snapshot| snapshot.name == name);
        let table = snapshot.ok_or_else(|| Error::NotFound(format!("snapshot {name}")))?.table;
        if !self.has_table(&table).await? {
            self.admin.clone_snapshot(&name, &table).await?;
        } else if self.admin.is_enabled(&table).await? {
            return Err(invalid(format!("HBase table {table} is enabled. Disable it first")));
        } else {
            self.admin.restore_snapshot(&name, &table).await?;
        }
        Ok(Value::Nil)
    }

    pub(super) async fn list_snapshots(&mut self, mut arguments: Arguments, by_table: bool) -> Result<Value> {
        let tables = by_table.then(|| arguments.required_pattern()).transpose()?;
        let (names, ()) = (arguments.pattern()?, arguments.end()?);
        let is_wanted = |snapshot: &SnapshotInfo| {
            names.matches(&snapshot.name) && tables.as_ref().is_none_or(|it| it.matches_table(&snapshot.table))
        };
        let names = self.show_snapshots(is_wanted).await?;
        self.output.footer(names.len())?;
        Ok(Value::List(names.into_iter().map(Value::text).collect()))
    }

    pub(super) async fn delete_all_snapshot(&mut self, mut arguments: Arguments, answer: Answer<'_>) -> Result<Value> {
        let (pattern, ()) = (arguments.required_pattern()?, arguments.end()?);
        let names = self.show_snapshots(|snapshot| pattern.matches(&snapshot.name)).await?;
        if names.is_empty() {
            self.output.line(format_args!("No snapshots matched the regex {}", pattern.text))?;
        } else if self.confirm(&format!("Delete the above {} snapshots", names.len()), answer)? {
            for name in &names {
                self.admin.delete_snapshot(name).await?;
            }
            self.output.line(format_args!("{} snapshots successfully deleted.", names.len()))?;
        }
        Ok(Value::Nil)
    }

    /// Returns their names.
    async fn show_snapshots(&mut self, is_wanted: impl Fn(&SnapshotInfo) -> bool) -> Result<Vec<String>> {
        let (mut text, mut names) = (String::new(), Vec::new());
        for SnapshotInfo { name, table, created_millis, .. } in
            self.admin.snapshots().await?.into_iter().filter(is_wanted)
        {
            let created = DateTime::from_timestamp_millis(created_millis).unwrap_or_default();
            let offset = FixedOffset::east_opt((self.settings.zone)(created.timestamp()));
            let created = offset.map_or(created.fixed_offset(), |offset| created.with_timezone(&offset));
            self.output.layout.push_row(&mut text, &name, &format!("{table} ({})", created.format("%F %T %z")));
            names.push(name);
        }
        self.output.header("SNAPSHOT", "TABLE + CREATION TIME")?;
        self.output.show(&text).map(|()| names)
    }
}
