//! What a FROM clause reads: tables, views, WITH queries and subqueries.

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, lit};
use skep_hiveql::ast::{self, AsOf, Comparison, RelationKind, Sample};
use skep_hiveql::{At, SqlResult, parse_query, with_stack};
use skep_model::{Error, Result};
use skep_types::HiveType;

use super::scope::Reach;
use super::{Binder, Column, Relation, Scope, compare, inside};
use crate::error::Planning;
use crate::typed::Typed;
use crate::{Resolved, Table, View, plans};

impl Binder<'_> {
    pub(super) fn relation(&mut self, source: &ast::Relation) -> SqlResult<Relation> {
        let mut relation = match &source.kind {
            RelationKind::Table { name, as_of, sample } => {
                let (relation, bucket_columns) = self.named_relation(name, as_of.as_ref()).at(name.span)?;
                match sample {
                    Some(sample) => self.sample(relation, sample, &bucket_columns).at(source.span)?,
                    None => relation,
                }
            }
            RelationKind::Function { name, args, as_of } => {
                let arguments: Vec<_> = args.iter().map(|text| text.value.clone()).collect();
                let table = self.catalog.table_function(&name.name, &arguments, as_of.as_ref()).at(source.span)?;
                let mut relation = self.scan(&name.name, table)?;
                relation.label(None, &name.name);
                relation
            }
            RelationKind::Query(query) => {
                let mut relation = self.query(query, None)?;
                relation.columns.iter_mut().for_each(|column| column.table = None);
                relation
            }
            RelationKind::Joined(from) => with_stack(|| self.joined_relations(from))?,
        };
        if let Some(alias) = &source.alias {
            relation.label(None, &alias.name);
        }
        relation.rename(&source.columns)?;
        Ok(relation)
    }

    /// Also gives the columns that a table is clustered by.
    fn named_relation(&mut self, name: &ast::ObjectName, as_of: Option<&AsOf>) -> SqlResult<(Relation, Vec<String>)> {
        let cte = self.ctes.iter().rposition(|cte| name.database.is_none() && cte.name.name == name.name);
        let database = name.database.clone().unwrap_or_else(|| self.database.clone());
        let resolved = if cte.is_some() { None } else { Some(self.catalog.relation(&database, &name.name, as_of)?) };
        let (mut relation, bucket_columns) = match (resolved, cte) {
            (Some(Resolved::Table(mut table)), _) => {
                let bucket_columns = std::mem::take(&mut table.bucket_columns);
                (self.scan(&name.name, table)?, bucket_columns)
            }
            _ if as_of.is_some() => {
                return Err(name.span.invalid(format!("AS OF applies only to a table, and {name} is not one")));
            }
            (Some(Resolved::View(view)), _) => {
                let relation = self.expand(name.span, |binder| binder.view(view));
                (inside(relation, &format!("view {name}"), name.span)?, Vec::new())
            }
            (None, cte) => (self.expand(name.span, |binder| binder.cte(cte.unwrap_or_default()))?, Vec::new()),
        };
        relation.label(Some(&database), &name.name);
        Ok((relation, bucket_columns))
    }

    pub(super) fn scan(&mut self, name: &str, table: Table) -> Result<Relation> {
        let name = self.names.table(name);
        let hidden = table
            .virtual_columns
            .iter()
            .map(|field| Column { reach: Reach::ByName, ..Column::of_field(Some(&name), field) });
        let columns = table.columns.iter().map(|field| Column::of_field(Some(&name), field)).chain(hidden).collect();
        let plan = LogicalPlanBuilder::scan(name, table.source, None).and_then(LogicalPlanBuilder::build).planned()?;
        Ok(Relation::new(plan, columns))
    }

    /// A WITH query sees only those before it, and is computed anew at each mention, as in Hive.
    fn cte(&mut self, index: usize) -> SqlResult<Relation> {
        let later = self.ctes.split_off(index);
        let relation = self.query(&later[0].query, None).and_then(|mut relation| {
            relation.rename(&later[0].columns)?;
            Ok(relation)
        });
        self.ctes.extend(later);
        relation
    }

    fn view(&mut self, view: View) -> SqlResult<Relation> {
        let query = parse_query(&view.text)?;
        let around = (std::mem::take(&mut self.ctes), std::mem::replace(&mut self.database, view.database));
        let relation = self.query(&query, None);
        (self.ctes, self.database) = around;
        let mut relation = relation?;

        // A table under a `*` may have gained columns since. The view keeps the ones that it had.
        if relation.columns.len() != view.columns.len() {
            let find = |name: &String| {
                let found = relation.columns.iter().find(|column| column.name == *name).cloned();
                found.ok_or_else(|| Error::Invalid(format!("its query no longer gives the column {name}")))
            };
            relation.columns = view.columns.iter().map(find).collect::<Result<_>>()?;
        }
        relation.columns.iter_mut().zip(view.columns).for_each(|(column, name)| column.name = name);
        Ok(relation)
    }

    fn sample(&mut self, mut relation: Relation, sample: &Sample, bucket_columns: &[String]) -> SqlResult<Relation> {
        if let (Sample::Percent(_) | Sample::Bytes(_), LogicalPlan::TableScan(scan)) = (sample, &mut relation.plan)
            && let Some(part) = self.catalog.leading_part(&scan.source, sample)
        {
            scan.source = part;
            return Ok(relation);
        }
        let context = self.context;
        let int = |value: u32| Typed::new(lit(value as i32), HiveType::Int);
        let is_taken = match sample {
            Sample::Rows(count) => return Ok(relation.limit(ast::Limit { offset: 0, count: *count })?),
            Sample::Bytes(_) => {
                return Err(Error::Unsupported("TABLESAMPLE by size of anything but a table of files".into()).into());
            }
            Sample::Percent(percent) => {
                let share = Typed::new(lit(percent / 100.0), HiveType::Double);
                compare::compare(Typed::call("rand", Vec::new(), context)?, Comparison::Lt, share, context)?
            }
            Sample::Bucket { bucket, buckets, on } => {
                let mut keys = self.exprs(on, &mut Scope::over_columns(&relation.columns, "TABLESAMPLE"))?;
                if keys.is_empty() {
                    let column = |name: &String| relation.columns.iter().find(|column| column.name == *name);
                    keys.extend(bucket_columns.iter().filter_map(column).map(|column| column.value.clone()));
                }
                if keys.is_empty() {
                    return Err(Error::Invalid("the table has no buckets, so the sample needs ON".into()).into());
                }
                let hash = Typed::call("murmur_hash", keys, context)?;
                let hash = Typed::call("&", vec![hash, int(i32::MAX as u32)], context)?;
                compare::compare(
                    Typed::call("%", vec![hash, int(*buckets)], context)?,
                    Comparison::Eq,
                    int(bucket - 1),
                    context,
                )?
            }
        };
        Ok(relation.with_plan(|plan| plans::filter(plan, vec![is_taken.expr]))?)
    }
}
