//! Where creating, filling and dropping tables part from Hive.

use skep_fs::UrlExt;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{CreateTable, InsertTarget, ObjectName, Statement};

use crate::catalog::{Storage, Table};
use crate::context::StatementContext;
use crate::hbase;
use crate::statements::definition::{self, Holder};

/// Call it before the statement changes the catalog.
pub(super) fn differences(context: &StatementContext, statement: &Statement) -> SqlResult<Vec<String>> {
    let find = |name: &ObjectName| context.catalog().find_table(&context.full_name(name));
    Ok(match statement {
        Statement::CreateTable(create) if find(&create.name)?.is_none() => Vec::from_iter(of_create(context, create)?),
        Statement::DropTable { name, .. } => Vec::from_iter(find(name)?.as_ref().and_then(of_drop)),
        Statement::DropDatabase { name, cascade: true, .. } => {
            context.catalog().tables(Some(&name.name))?.iter().filter_map(of_drop).collect()
        }
        Statement::Truncate { table, .. } => {
            let table = find(table)?.filter(|table| matches!(table.storage, Storage::Hbase(_)));
            Vec::from_iter(table.map(|it| format!("{} is emptied, after a snapshot; Hive refuses", it.name)))
        }
        Statement::Change(change) => {
            vec![format!("the mapped cells of {} are changed in place; Hive refuses", context.full_name(&change.table))]
        }
        Statement::Insert(inserts) => {
            let mut found = Vec::new();
            for insert in inserts {
                found.extend(match &insert.target {
                    InsertTarget::Table(target) => find(&target.name)?.as_ref().and_then(of_insert),
                    InsertTarget::Directory(_) => {
                        Some("the directory is replaced only if it holds nothing but output of skep or Hive".into())
                    }
                });
            }
            found
        }
        _ => Vec::new(),
    })
}

fn of_create(context: &StatementContext, create: &CreateTable) -> SqlResult<Option<String>> {
    let (holder, _) = definition::holder(&context.config, create.row_format.clone(), create.storage.clone())?;
    let text = match (&create.query, create.external) {
        (Some(_), _) => "the HBase table is created and filled; Hive fails",
        (None, true) => "the HBase table is created if it is missing; Hive fails then",
        (None, false) => "the HBase table is adopted if it exists; Hive fails then",
    };
    Ok(matches!(holder, Holder::HBase).then(|| text.into()))
}

fn of_drop(table: &Table) -> Option<String> {
    match &table.storage {
        Storage::Hbase(stored) if table.is_purged_on_drop() => Some(format!(
            "HBase table {} is deleted, after a snapshot, since external.table.purge is set",
            stored.table
        )),
        _ if table.external => None,
        Storage::Hbase(stored) if hbase::may_delete(table, stored) => {
            Some(format!("HBase table {} is deleted only if skep created it, and after a snapshot", stored.table))
        }
        Storage::Hbase(stored) => Some(format!("HBase table {} stays, since skep did not create it", stored.table)),
        Storage::Files(files) if !files.created_directory => {
            Some(format!("the files in {} stay, since skep did not create it", files.location.to_hadoop()))
        }
        _ => None,
    }
}

fn of_insert(table: &Table) -> Option<String> {
    let name = &table.name;
    let is_nested = table.columns.iter().any(|column| !column.field.ty.is_primitive());
    match &table.storage {
        Storage::Hbase(_) if is_nested => Some(format!(
            "in {name}, a NULL inside an array or struct is kept, and a value that cannot be read back is an error"
        )),
        Storage::Files(files) if files.storage().is_ok_and(|it| it == skep_formats::Storage::Delimited) => {
            let has_text = is_nested || table.columns.iter().any(|column| column.field.ty.is_text());
            (has_text && !table.all_properties().contains_key("escape.delim"))
                .then(|| format!("text that holds a delimiter of {name} is an error; Hive writes it"))
        }
        _ => None,
    }
}
