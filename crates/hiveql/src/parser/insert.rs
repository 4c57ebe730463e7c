use super::Parser;
use crate::ast::{
    ChangeRows, Comparison, Cte, DirectoryTarget, FromClause, Insert, InsertTarget, Load, PartitionSpec,
    PartitionValue, Statement, TableTarget,
};
use crate::{Span, SqlResult};

impl Parser<'_> {
    /// A query or an insert: both may start with WITH and FROM.
    pub(super) fn query_or_insert(&mut self) -> SqlResult<Statement> {
        let start = self.span();
        let with = self.with_clause()?;
        let first = match self.after("FROM", Self::joined_relations)? {
            Some(from) if self.at("INSERT") => return self.multi_insert(start, &with, &from),
            Some(from) => self.select(Some(from))?,
            None if self.at("INSERT") => {
                let target = self.insert_target()?;
                let mut query = self.query()?;
                query.with.splice(0..0, with);
                return Ok(Statement::Insert(vec![Insert { target, query }]));
            }
            None => self.query_term()?,
        };
        Ok(Statement::Query(Box::new(self.finish_query(start, with, first)?)))
    }

    fn multi_insert(&mut self, start: Span, with: &[Cte], from: &FromClause) -> SqlResult<Statement> {
        let mut inserts = Vec::new();
        while self.at("INSERT") {
            let target = self.insert_target()?;
            let select = self.select(Some(from.clone()))?;
            inserts.push(Insert { target, query: self.finish_query(start, with.to_vec(), select)? });
        }
        Ok(Statement::Insert(inserts))
    }

    fn insert_target(&mut self) -> SqlResult<InsertTarget> {
        self.expect("INSERT")?;
        let overwrite =
            self.choose(&[("OVERWRITE", true), ("INTO", false)]).ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        if overwrite && let Some(local) = self.choose(&[("LOCAL DIRECTORY", true), ("DIRECTORY", false)]) {
            let (path, row_format, storage) = (self.string()?, self.row_format()?, self.storage()?);
            return Ok(InsertTarget::Directory(DirectoryTarget { local, path, row_format, storage }));
        }
        self.eat("TABLE");
        let (name, partition) = (self.object_name()?, self.partition_spec()?);
        let if_not_exists = overwrite && self.eat("IF NOT EXISTS");
        let columns = if self.at_query_in_parens() { Vec::new() } else { self.column_names()? };
        Ok(InsertTarget::Table(TableTarget { name, overwrite, partition, if_not_exists, columns }))
    }

    pub(super) fn partition_spec(&mut self) -> SqlResult<PartitionSpec> {
        self.partition_comparisons(&[("=", Comparison::Eq), ("==", Comparison::Eq)])
    }

    pub(super) fn partition_comparisons(&mut self, allowed: &[(&str, Comparison)]) -> SqlResult<PartitionSpec> {
        let value = |parser: &mut Self| {
            let (column, comparison) = (parser.ident()?, parser.choose(allowed));
            let value = comparison.map(|_| parser.expr()).transpose()?;
            Ok(PartitionValue { column, comparison: comparison.unwrap_or(Comparison::Eq), value })
        };
        Ok(self.after("PARTITION", |parser| parser.paren_list(value))?.unwrap_or_default())
    }

    pub(super) fn load(&mut self) -> SqlResult<Statement> {
        self.expect("DATA")?;
        let local = self.eat("LOCAL");
        self.expect("INPATH")?;
        let (path, overwrite) = (self.string()?, self.eat("OVERWRITE"));
        self.expect("INTO TABLE")?;
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        self.refuse(&["INPUTFORMAT"])?;
        Ok(Statement::Load(Load { local, path, overwrite, table, partition }))
    }

    pub(super) fn update(&mut self) -> SqlResult<Statement> {
        let table = self.object_name()?;
        let alias = if self.at("SET") { None } else { self.alias()? };
        self.expect("SET")?;
        let assignments = self.list(|parser| {
            let column = parser.ident()?;
            parser.expect("=")?;
            Ok((column, parser.expr()?))
        })?;
        let filter = self.after("WHERE", Self::expr)?;
        Ok(Statement::Change(Box::new(ChangeRows { table, alias, assignments, filter })))
    }

    pub(super) fn delete(&mut self) -> SqlResult<Statement> {
        self.expect("FROM")?;
        let table = self.object_name()?;
        // An alias counts only before WHERE, so that a stray word cannot pass for one and delete every row.
        let alias = if self.at("AS") || self.is(1, "WHERE") { self.alias()? } else { None };
        let filter = self.after("WHERE", Self::expr)?;
        Ok(Statement::Change(Box::new(ChangeRows { table, alias, assignments: Vec::new(), filter })))
    }
}
