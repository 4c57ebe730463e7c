//! `create`, `alter` and `describe`.

use skep_model::{Error, Result, TableName, TableSchema};

use crate::arguments::{Arguments, Options};
use crate::descriptors::{change_family, change_table, new_family, show_family, show_table};
use crate::ruby::Value;
use crate::{Shell, invalid, splits};

impl Shell {
    pub(super) async fn create(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (mut schema, mut keys) = (TableSchema::new(arguments.table()?, Vec::new()), Vec::new());
        for argument in arguments.rest() {
            let mut options = as_options(argument)?;
            // Without braces, those of a family and those of the table come as one hash.
            if let Some(name) = options.get("NAME", Value::to_text)? {
                put_family(&mut schema, &name, &mut options)?;
            }
            if options.get("METHOD", Value::to_text)?.is_some_and(|method| method != "table_att") {
                return Err(invalid("the only METHOD of create is 'table_att'"));
            }
            keys = splits::take(&mut options)?.unwrap_or(keys);
            change_table(&mut schema, &mut options)?;
            self.ignore(options)?;
        }
        if schema.families.is_empty() {
            return Err(invalid(format!("HBase table {} needs at least one family", schema.name)));
        }
        self.admin.create_table(&schema, &keys).await?;
        self.output.line(format_args!("Created table {}", schema.name))?;
        Ok(Value::Table(schema.name))
    }

    pub(super) async fn alter(&mut self, mut arguments: Arguments) -> Result<Value> {
        let mut schema = self.admin.describe(&arguments.table()?).await?;
        for argument in arguments.next()?.flatten().into_iter().chain(arguments.rest()) {
            let mut options = as_options(argument)?;
            let (method, names) = match options.take("delete") {
                Some(name) => (Some("delete".into()), Some(name)),
                None => (options.get("METHOD", Value::to_text)?, options.take("NAME")),
            };
            let names: Vec<_> = names.into_iter().flat_map(Value::flatten).map(|name| name.to_text()).collect();
            if names.is_empty() && method.as_ref().is_some_and(|method| method != "table_att") {
                return Err(invalid("this METHOD needs a NAME"));
            }
            for name in names {
                change_named(&mut schema, method.as_deref(), &name?, &mut options)?;
            }
            change_table(&mut schema, &mut options)?;
            self.ignore(options)?;
        }
        self.admin.alter_table(&schema).await?;
        self.output.line("Updating all regions with the new schema...")?;
        self.report_altered(&schema.name).await
    }

    pub(super) async fn alter_status(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        self.report_altered(&table).await
    }

    async fn report_altered(&mut self, table: &TableName) -> Result<Value> {
        if self.admin.is_enabled(table).await? {
            let regions = self.admin.regions(table).await?.len();
            self.output.line(format_args!("{regions}/{regions} regions updated."))?;
        } else {
            self.output.line("All regions updated.")?;
        }
        self.output.line("Done.").map(|()| Value::Nil)
    }

    pub(super) async fn describe(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (table, ()) = (arguments.table()?, arguments.end()?);
        let schema = self.admin.describe(&table).await?;
        let state = if self.admin.is_enabled(&table).await? { "ENABLED" } else { "DISABLED" };
        self.output.line(format_args!("Table {table} is {state}\n{}", show_table(&schema)))?;
        self.output.line("COLUMN FAMILIES DESCRIPTION")?;
        self.output.lines(schema.families.iter().map(|family| show_family(family) + "\n"))?;
        self.output.footer(schema.families.len())?;
        self.say_if_quotas_are_off().await
    }

    pub(super) async fn say_if_quotas_are_off(&mut self) -> Result<Value> {
        if !self.has_table(&"hbase:quota".parse()?).await? {
            self.output.line("Quota is disabled")?;
        }
        Ok(Value::Nil)
    }

    /// Only a quoted key can be left: an unknown constant is an error.
    fn ignore(&mut self, options: Options) -> Result<()> {
        self.output.lines(options.0.iter().map(|(key, _)| format!("Unknown argument ignored: {key}")))
    }
}

/// A bare name is a family.
fn as_options(argument: Value) -> Result<Options> {
    match argument {
        name @ Value::Text(_) => Ok(Options(vec![("NAME".into(), name)])),
        hash => hash.into_pairs().map(Options),
    }
}

fn put_family(schema: &mut TableSchema, name: &str, options: &mut Options) -> Result<()> {
    let place = schema.families.partition_point(|family| family.name.as_str() < name);
    if schema.family(name).is_err() {
        schema.families.insert(place, new_family(name)?);
    }
    change_family(&mut schema.families[place], options)
}

fn change_named(schema: &mut TableSchema, method: Option<&str>, name: &str, options: &mut Options) -> Result<()> {
    match method {
        None => put_family(schema, name, options),
        Some("delete") if schema.family(name).map(|_| schema.families.len())? == 1 => {
            Err(invalid(format!("{name} is the last family of HBase table {}", schema.name)))
        }
        Some("delete") => {
            schema.families.retain(|family| family.name != name);
            Ok(())
        }
        Some("table_att_unset" | "table_conf_unset") => {
            let removed = schema.attributes.remove(name).or(schema.configuration.remove(name));
            removed.map(drop).ok_or_else(|| Error::NotFound(format!("attribute {name} of HBase table {}", schema.name)))
        }
        Some(method) => Err(Error::Unsupported(format!("the METHOD '{method:.64}' with a NAME"))),
    }
}
