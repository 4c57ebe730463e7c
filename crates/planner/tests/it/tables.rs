//! A catalog in memory, filled by the script that also makes the tables in Hive.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::execution::SessionState;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionConfig;
use skep_functions::Context;
use skep_hiveql::ast::{AsOf, CreateMacro, InsertTarget, Statement};
use skep_hiveql::{Position, SqlError, SqlResult, parse_query, parse_statement, split_script};
use skep_model::{Error, Result};
use skep_planner::{Catalog, InsertInto, Planned, Resolved, Table, View, from_datafusion, plan_insert, plan_query};
use skep_types::{BadValues, Field, arrow_schema, print};

pub const SCRIPT: &str = include_str!("../answers/tables.hql");

pub fn context() -> Context {
    Context { time_zone: "UTC".into(), now_millis: 0, user: "tester".into(), database: "default".into() }
}

pub struct Tables {
    tables: HashMap<String, (Vec<Field>, Vec<RecordBatch>)>,
    views: HashMap<String, (String, Vec<String>)>,
    macros: HashMap<String, CreateMacro>,
    pub settings: HashMap<&'static str, &'static str>,
    pub session: SessionState,
    partitions: usize,
}

impl Tables {
    /// With several partitions, each row is a batch of its own and they are dealt among the partitions.
    pub async fn new(partitions: usize) -> Self {
        let config = SessionConfig::new().with_target_partitions(partitions);
        let session = skep_planner::session_state(config, Arc::default(), Vec::new());
        let (tables, views, macros, settings) = Default::default();
        let mut tables = Self { tables, views, macros, settings, session, partitions: 1 };
        for statement in split_script(SCRIPT) {
            tables.execute(statement.text).await.unwrap();
        }
        Self { partitions, ..tables }
    }

    pub async fn execute(&mut self, sql: &str) -> SqlResult<()> {
        match parse_statement(sql)? {
            Statement::CreateTable(table) => {
                let columns = table.columns.into_iter().map(|column| Field::new(column.name.name, column.ty));
                self.tables.insert(table.name.name, (columns.collect(), Vec::new()));
            }
            Statement::CreateView(view) => {
                let columns = view.columns.into_iter().map(|(column, _)| column.name).collect();
                self.views.insert(view.name.name, (view.query.text, columns));
            }
            Statement::CreateMacro(definition) => drop(self.macros.insert(definition.name.name.clone(), *definition)),
            Statement::Insert(ref inserts) if let InsertTarget::Table(target) = &inserts[0].target => {
                let (table, columns) = (&target.name.name, &self.tables[&target.name.name].0);
                let is_named = |&index: &usize| target.columns.iter().any(|column| column.name == columns[index].name);
                let filled: Vec<_> =
                    (0..columns.len()).filter(|index| target.columns.is_empty() || is_named(index)).collect();
                let into = InsertInto { table, columns, filled: &filled, bad_values: &BadValues::default() };
                let rows = self.run(&plan_insert(&inserts[0].query, &into, self, &context())?).await?;
                self.tables.get_mut(table).unwrap().1.extend(rows);
            }
            other => panic!("{other:?}"),
        }
        Ok(())
    }

    pub fn plan(&self, sql: &str) -> SqlResult<Planned> {
        plan_query(&parse_query(sql)?, self, &context())
    }

    /// Also checks that the arrays have exactly the Arrow types of the planned columns.
    async fn run(&self, planned: &Planned) -> Result<Vec<RecordBatch>> {
        let plan = self.session.create_physical_plan(&planned.plan).await.map_err(from_datafusion)?;
        let batches = collect(plan, self.session.task_ctx()).await.map_err(from_datafusion)?;
        let relabel =
            |batch: RecordBatch| RecordBatch::try_new(arrow_schema(&planned.columns), batch.columns().to_vec());
        batches.into_iter().map(relabel).collect::<Result<_, _>>().map_err(Error::internal)
    }

    /// The rows as Hive prints them, or the error as the user sees it.
    pub async fn answer(&self, sql: &str) -> String {
        let rows = async {
            let (planned, mut text) = (self.plan(sql)?, Vec::new());
            for batch in self.run(&planned).await? {
                print::write_tab_separated(&batch, &planned.columns, &mut text)?;
            }
            Ok::<_, SqlError>(String::from_utf8(text).unwrap())
        };
        rows.await.unwrap_or_else(|error| error.render(sql, Position::START))
    }
}

impl Catalog for Tables {
    fn relation(&self, database: &str, name: &str, _: Option<&AsOf>) -> Result<Resolved> {
        if let Some((text, columns)) = self.views.get(name).cloned() {
            return Ok(Resolved::View(View { text, database: database.into(), columns }));
        }
        let (columns, batches) =
            self.tables.get(name).cloned().ok_or_else(|| Error::NotFound(format!("table {name}")))?;
        let mut partitions = vec![Vec::new(); self.partitions];
        if self.partitions == 1 {
            partitions[0] = batches;
        } else {
            let rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(|row| batch.slice(row, 1)));
            rows.enumerate().for_each(|(index, row)| partitions[index % self.partitions].push(row));
        }
        let source = provider_as_source(Arc::new(MemTable::try_new(arrow_schema(&columns), partitions).unwrap()));
        let (virtual_columns, columns) = columns.into_iter().partition(|column| column.name.contains("__"));
        Ok(Resolved::Table(Table { source, columns, virtual_columns, bucket_columns: Vec::new() }))
    }

    fn find_macro(&self, name: &str) -> Option<CreateMacro> {
        self.macros.get(name).cloned()
    }

    fn setting(&self, name: &str) -> Option<String> {
        self.settings.get(name).map(|value| value.to_string())
    }
}
