//! CREATE, ALTER and DROP DATABASE.

use skep_hiveql::ast::{AlterDatabase, CreateDatabase, Ident};
use skep_hiveql::{At, SqlResult};

use super::definition::{check_identifier, properties};
use super::drop;
use crate::catalog::{Database, Properties};
use crate::context::StatementContext;

pub(crate) const DEFAULT_DATABASE: &str = "default";

pub(super) fn create(context: &StatementContext, create: CreateDatabase) -> SqlResult<()> {
    let Ident { name, span } = create.name;
    check_identifier(&name).at(span)?;
    let location = create.location.map(|path| context.files.parse(&path.value).at(path.span)).transpose()?;
    let database = Database { name, comment: create.comment, location, properties: properties(create.properties)? };
    super::unless_exists(create.if_not_exists, context.catalog().create_database(&database)).at(span)
}

pub(super) fn alter(context: &StatementContext, name: &Ident, action: AlterDatabase) -> SqlResult<()> {
    let mut database = context.catalog().database(&name.name).at(name.span)?;
    match action {
        AlterDatabase::SetProperties(given) => database.properties.extend::<Properties>(properties(given)?),
        AlterDatabase::SetLocation(path) => database.location = Some(context.files.parse(&path.value).at(path.span)?),
        AlterDatabase::SetOwner(_) => context.notify("the catalog keeps no owners, so nothing changed".into()),
    }
    Ok(context.catalog().update_database(&database)?)
}

pub(super) async fn drop(context: &StatementContext, name: &Ident, if_exists: bool, cascade: bool) -> SqlResult<()> {
    if name.name == DEFAULT_DATABASE {
        return Err(name.span.invalid("the default database cannot be dropped"));
    }
    if if_exists && context.catalog().find_database(&name.name)?.is_none() {
        return Ok(());
    }
    let database = context.catalog().database(&name.name).at(name.span)?;
    let mut tables = context.catalog().tables(Some(&database.name))?;
    if let Some(table) = tables.first().filter(|_| !cascade) {
        return Err(name.span.invalid(format!("database {} still holds {}; add CASCADE", name.name, table.name.table)));
    }
    // An HBase table is kept while another table uses it, so those that may delete one go last.
    tables.sort_by_key(|table| (!table.temporary, drop::may_delete_hbase_table(table)));
    for table in &tables {
        drop::table(context, table).await?;
    }
    context.catalog().drop_database(&database.name)?;
    if database.location.is_none() && !context.is_dry_run() {
        context.files.delete_if_empty(&context.database_dir(&database)?).await?;
    }
    Ok(())
}
