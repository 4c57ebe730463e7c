//! Flushing, compacting, splitting and listing regions.

use skep_model::{Error, Escaped, Excerpt, KeyRange, Result, TableName};

use crate::arguments::{Arguments, row_key};
use crate::ruby::Value;
use crate::{Shell, invalid};

impl Shell {
    /// The keys that a table's name, a region's name or its encoded name stands for.
    async fn table_or_region(&self, arguments: &mut Arguments) -> Result<(TableName, KeyRange)> {
        let name = match arguments.next()? {
            Value::Table(table) => table.to_string(),
            name => String::from_utf8_lossy(&name.to_bytes()?).into_owned(),
        };
        let encoded = name.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
        let tables = match name.split_once(',') {
            Some((table, _)) => vec![table.parse()?],
            None => {
                let table = name.parse()?;
                let is_hash = name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
                if !is_hash || self.has_table(&table).await? {
                    return Ok((table, KeyRange::ALL));
                }
                self.admin.tables().await?
            }
        };
        for table in tables {
            if let Some(region) = self.admin.regions(&table).await?.into_iter().find(|region| region.name == encoded) {
                return Ok((table, region.range));
            }
        }
        Err(Error::NotFound(format!("region {}", Excerpt(name.as_bytes()))))
    }

    async fn family_of(&self, table: &TableName, arguments: &mut Arguments) -> Result<Option<String>> {
        let Some(name) = arguments.optional() else { return Ok(None) };
        Ok(Some(self.admin.describe(table).await?.family(&name.to_text()?)?.name.clone()))
    }

    /// With a family named, the others are flushed too.
    pub(super) async fn flush(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, range) = self.table_or_region(&mut arguments).await?;
        self.family_of(&table, &mut arguments).await?;
        arguments.end()?;
        self.admin.flush_regions(&table, &range).await.map(|()| Value::Nil)
    }

    pub(super) async fn compact(&mut self, mut arguments: Arguments, major: bool) -> Result<Value> {
        let (table, range) = self.table_or_region(&mut arguments).await?;
        let family = self.family_of(&table, &mut arguments).await?;
        if let Some(kind) = arguments.optional().filter(|kind| *kind != Value::text("NORMAL")) {
            return Err(Error::Unsupported(format!("a compaction of the type {:.64}", kind.to_string())));
        }
        arguments.end()?;
        self.admin.compact_regions(&table, &range, family.as_deref(), major).await.map(|()| Value::Nil)
    }

    pub(super) async fn compaction_state(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let state = match self.admin.compactions(&table).await? {
            (false, false) => "NONE",
            (true, false) => "MINOR",
            (false, true) => "MAJOR",
            (true, true) => "MAJOR_AND_MINOR",
        };
        self.output.line(state).map(|()| Value::text(state))
    }

    pub(super) async fn split(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, range) = self.table_or_region(&mut arguments).await?;
        let mut keys = Vec::from_iter(arguments.optional().map(|key| row_key(&key)).transpose()?);
        arguments.end()?;
        if keys.is_empty() {
            for region in self.admin.regions(&table).await?.iter().filter(|it| range.contains(&it.range.start)) {
                keys.extend(self.admin.middle_key(&table, &region.range.start).await?);
            }
        }
        if keys.is_empty() {
            return Err(invalid(format!("no region of HBase table {table} has a middle to split at; give a key")));
        }
        for key in keys {
            if !range.contains(&key) {
                return Err(invalid(format!("the key {} is not in that region", Excerpt(&key))));
            }
            self.admin.split_at(&table, &key).await?;
        }
        Ok(Value::Nil)
    }

    pub(super) async fn get_splits(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let regions = self.admin.regions(&table).await?;
        let keys: Vec<_> = regions.iter().skip(1).map(|region| Escaped(&region.range.start).to_string()).collect();
        self.output.line(format_args!("Total number of splits = {}", regions.len()))?;
        self.output.lines(&keys)?;
        Ok(Value::List(keys.into_iter().map(Value::text).collect()))
    }

    pub(super) async fn list_regions(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let mut rows = vec![["SERVER_NAME", "REGION_NAME", "START_KEY", "END_KEY"].map(String::from)];
        for region in self.admin.regions(&table).await? {
            let [start, end] = [region.range.start, region.range.end.unwrap_or_default()];
            let server = region.server.unwrap_or_default();
            rows.push([server, region.name, Escaped(&start).to_string(), Escaped(&end).to_string()]);
        }
        let widths: [_; 4] = std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
        let count = rows.len() - 1;
        rows.insert(1, widths.map(|width| "-".repeat(width)));
        for row in rows {
            self.output
                .line(String::from_iter(row.iter().zip(widths).map(|(it, width)| format!(" {it:>width$} |"))))?;
        }
        self.output.line(format_args!(" {count} rows")).map(|()| Value::Nil)
    }
}
