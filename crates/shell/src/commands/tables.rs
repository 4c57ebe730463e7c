//! Listing, enabling, dropping and truncating tables.

use skep_model::{Error, Result, TableName, disable_behind_snapshot};

use super::Answer;
use crate::arguments::{Arguments, Pattern};
use crate::ruby::Value;
use crate::{Shell, invalid};

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Enable,
    Disable,
    Drop,
}

impl Shell {
    pub(super) async fn list(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (pattern, ()) = (arguments.pattern()?, arguments.end()?);
        let tables = self.tables_matching(&pattern).await?;
        self.listing("TABLE", tables.iter().map(TableName::to_string).collect())
    }

    /// Those of the default namespace come first.
    async fn tables_matching(&self, pattern: &Pattern) -> Result<Vec<TableName>> {
        let mut tables = self.admin.tables().await?;
        tables.retain(|table| pattern.matches_table(table));
        tables.sort_by_key(|table| table.namespace() != "default");
        Ok(tables)
    }

    pub(super) async fn has_table(&self, table: &TableName) -> Result<bool> {
        match self.admin.is_enabled(table).await {
            Err(Error::NotFound(_)) => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    pub(super) async fn exists(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let exists = self.has_table(&table).await?;
        self.output.line(format_args!("Table {table} does {}", if exists { "exist" } else { "not exist" }))?;
        Ok(Value::Flag(exists))
    }

    pub(super) async fn is_enabled(&mut self, mut arguments: Arguments, asked: bool) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let answer = self.admin.is_enabled(&table).await? == asked;
        self.output.line(answer).map(|()| Value::Flag(answer))
    }

    pub(super) fn get_table(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        Ok(Value::Table(table))
    }

    pub(super) async fn change_one(&mut self, mut arguments: Arguments, change: Change) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        self.change(&table, change).await.map(|()| Value::Nil)
    }

    pub(super) async fn change_all(
        &mut self,
        mut arguments: Arguments,
        change: Change,
        answer: Answer<'_>,
    ) -> Result<Value> {
        let (pattern, ()) = (arguments.required_pattern()?, arguments.end()?);
        let tables = self.tables_matching(&pattern).await?;
        self.output.lines(&tables)?;
        if tables.is_empty() {
            self.output.line(format_args!("No tables matched the regex {}", pattern.text))?;
        } else if self.confirm(&format!("{change:?} the above {} tables", tables.len()), answer)? {
            for table in &tables {
                self.change(table, change).await?;
            }
            let done = ["enabled", "disabled", "dropped"][change as usize];
            self.output.line(format_args!("{} tables successfully {done}", tables.len()))?;
        }
        Ok(Value::Nil)
    }

    async fn change(&mut self, table: &TableName, change: Change) -> Result<()> {
        match change {
            Change::Enable => self.admin.set_enabled(table, true).await,
            Change::Disable => self.admin.set_enabled(table, false).await,
            Change::Drop if self.admin.is_enabled(table).await? => {
                Err(invalid(format!("HBase table {table} is enabled. Disable it first")))
            }
            Change::Drop => {
                self.protect(table, "dropped").await?;
                self.admin.delete_table(table).await
            }
        }
    }

    pub(super) async fn truncate(&mut self, mut arguments: Arguments, keep_splits: bool) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        self.output.show(&format!("Truncating '{table}' table (it may take a while):\n"))?;
        if self.admin.is_enabled(&table).await? {
            self.output.show("Disabling table...\n")?;
        }
        self.protect(&table, "truncated").await?;
        self.output.show("Truncating table...\n")?;
        self.admin.truncate(&table, keep_splits).await.map(|()| Value::Nil)
    }

    /// Leaves the table disabled, with all its rows in a snapshot.
    async fn protect(&self, table: &TableName, purpose: &str) -> Result<()> {
        let snapshot = self.host.reserve_snapshot(table, purpose).await?;
        disable_behind_snapshot(&*self.admin, table, &snapshot).await?;
        self.host.notify(&format!(
            "snapshot {snapshot} keeps the rows of {table} for 7 days: to restore them, \
             run clone_snapshot '{snapshot}', 'NEW_TABLE'"
        ));
        Ok(())
    }
}
