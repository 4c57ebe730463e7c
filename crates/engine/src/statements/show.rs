//! SHOW, and SET without a value.

use regex::RegexBuilder;
use skep_hiveql::ast::Show;
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};

use super::{describe, partitions, show_create, table_status};
use crate::catalog::Table;
use crate::context::StatementContext;
use crate::hbase;
use crate::rows::Rows;
use crate::settings::known::Setting;
use crate::settings::shown;

pub(super) async fn show(context: &StatementContext, what: Show) -> SqlResult<Rows> {
    let catalog = context.catalog();
    let tables = |database: Option<skep_hiveql::ast::Ident>, pattern, wanted: fn(&Table) -> bool| {
        let database = match database {
            Some(name) => catalog.database(&name.name).at(name.span)?.name,
            None => context.session.database.clone(),
        };
        let names = catalog.tables(Some(&database))?.into_iter().filter(wanted).map(|table| table.name.table);
        SqlResult::Ok(Rows::lines("tab_name", matching(names, pattern)?)?)
    };
    Ok(match what {
        Show::Databases { pattern } => {
            let names = catalog.databases()?.into_iter().map(|database| database.name);
            Rows::lines("database_name", matching(names, pattern.map(|pattern| pattern.replace('%', "*")))?)?
        }
        Show::Tables { database, pattern } => tables(database, pattern, |_| true)?,
        Show::Views { database, pattern } => tables(database, pattern, Table::is_view)?,
        Show::Columns { table, pattern } => {
            let table = context.table(&table)?;
            let names = table.all_columns().map(|column| column.field.name.clone());
            Rows::lines("field", matching(names, pattern)?.iter().map(describe::padded))?
        }
        Show::Partitions { table, partition } => {
            Rows::lines("partition", partitions::names(context, &context.table(&table)?, &partition).at(table.span)?)?
        }
        Show::Properties { table, key } => {
            let table = context.table(&table)?;
            let properties = describe::table_properties(&table);
            match key {
                None => Rows::text(["prpt_name", "prpt_value"], properties.into_iter().map(<[String; 2]>::from))?,
                Some(key) => {
                    let missing = || format!("Table {} does not have property: {key}", table.name);
                    Rows::text(
                        ["prpt_name", "prpt_value"],
                        [[properties.get(&key).cloned().unwrap_or_else(missing), " ".into()]],
                    )?
                }
            }
        }
        Show::CreateTable(name) => {
            Rows::lines("createtab_stmt", show_create::table(&context.table(&name)?, &name.to_string())?.lines())?
        }
        Show::CreateDatabase(name) => {
            let database = catalog.database(&name.name).at(name.span)?;
            Rows::lines("createdb_stmt", show_create::database(&database, &context.database_dir(&database)?).lines())?
        }
        Show::Functions { pattern } => {
            let builtin = skep_planner::function_names().into_iter().map(String::from);
            Rows::lines("tab_name", matching(builtin.chain(context.session.macros.keys().cloned()), pattern)?)?
        }
        Show::Conf(name) => {
            let unknown = || name.span.invalid(format!("{} is not a setting of skep", name.value));
            let setting = Setting::find(&name.value).ok_or_else(unknown)?;
            Rows::text(["default", "type", "desc"], [[setting.default, "STRING", setting.about].map(String::from)])?
        }
        Show::Regions(name) => hbase::show_regions(context, &context.table(&name)?).await.at(name.span)?,
        Show::TableExtended { database, pattern, partition } => {
            let database = database.map_or(context.session.database.clone(), |name| name.name);
            let mut all = catalog.tables(Some(&catalog.database(&database)?.name))?;
            let names = matching(all.iter().map(|table| table.name.table.clone()), Some(pattern))?;
            all.retain(|table| names.contains(&table.name.table));
            all.sort_by(|a, b| a.name.cmp(&b.name));
            let mut lines = Vec::new();
            for table in &all {
                lines.extend(table_status::lines(context, table, partitions::find(context, table, &partition)?).await?);
            }
            Rows::lines("tab_name", lines)?
        }
    })
}

pub(super) fn settings(context: &StatementContext, name: Option<String>) -> Result<Rows> {
    let line = |name: &str, value: Option<String>| match value {
        Some(value) => format!("{name}={}", shown(name, &value)),
        None => format!("{name} is undefined"),
    };
    match name {
        Some(name) => Rows::lines("set", [line(&name, context.session.settings.lookup(&name))]),
        None => {
            Rows::lines("set", context.session.settings.all().into_iter().map(|(name, value)| line(&name, Some(value))))
        }
    }
}

/// The names that Hive's pattern admits, sorted: `*` is any text, `.` any character, and `|` parts choices.
fn matching(names: impl Iterator<Item = String>, pattern: Option<String>) -> Result<Vec<String>> {
    let choice = |choice: &str| regex::escape(choice.trim()).replace(r"\*", ".*").replace(r"\.", ".");
    let choices: Vec<_> = pattern.as_deref().unwrap_or("*").split('|').map(choice).collect();
    let pattern = RegexBuilder::new(&format!("^(?:{})$", choices.join("|"))).case_insensitive(true).build();
    let pattern = pattern.map_err(|cause| Error::Invalid(format!("the pattern is too complex: {cause}")))?;
    let mut names: Vec<_> = names.filter(|name| pattern.is_match(name)).collect();
    names.sort();
    names.dedup();
    Ok(names)
}
