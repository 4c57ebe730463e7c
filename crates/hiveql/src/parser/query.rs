use skep_types::{Field, HiveType};

use super::{MAX_NESTING, Parser};
use crate::ast::{
    Cte, Expr, FromClause, FromStep, GroupBy, GroupingSets, Ident, Limit, ObjectName, OrderItem, Query, QueryBody,
    Select, SelectItem, SetOperation, SetOperator, Transform,
};
use crate::lexer::TokenKind;
use crate::{Span, SqlResult};

const SET_OPERATORS: [(&str, SetOperator); 4] = [
    ("UNION", SetOperator::Union),
    ("INTERSECT", SetOperator::Intersect),
    ("EXCEPT", SetOperator::Except),
    ("MINUS", SetOperator::Except),
];

impl Parser<'_> {
    pub(super) fn query(&mut self) -> SqlResult<Query> {
        self.nested(|parser| {
            let start = parser.span();
            let with = parser.with_clause()?;
            let first = parser.query_term()?;
            parser.finish_query(start, with, first)
        })
    }

    /// Whether the parenthesis that comes next holds a query, and not joins or an expression that starts with one.
    pub(super) fn at_query_in_parens(&self) -> bool {
        let opened = (0..=MAX_NESTING).take_while(|&ahead| self.is(ahead, "(")).count();
        let is_any = |ahead, words: &[&str]| words.iter().any(|word| self.is(ahead, word));
        let starts_query = is_any(opened, &["SELECT", "FROM"])
            || self.is(opened, "WITH") && is_any(opened + 2, &["AS", "("])
            || self.is(opened, "VALUES") && self.is(opened + 1, "(");
        if opened == 0 || !starts_query {
            return false;
        }
        let (mut depth, mut unclosed, mut ahead) = (opened, opened, opened);
        while unclosed > 1 && self.peek_at(ahead).kind != TokenKind::End {
            depth = depth + usize::from(self.is(ahead, "(")) - usize::from(self.is(ahead, ")"));
            ahead += 1;
            if depth < unclosed {
                unclosed = depth;
                if !is_any(ahead, &[")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER", "LIMIT"]) {
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn with_clause(&mut self) -> SqlResult<Vec<Cte>> {
        self.refuse(&["WITH RECURSIVE"])?;
        let cte = |parser: &mut Self| {
            let (name, columns) = (parser.ident()?, parser.column_names()?);
            parser.expect("AS")?;
            Ok(Cte { name, columns, query: parser.in_parens(Self::query)? })
        };
        Ok(self.after("WITH", |parser| parser.list(cte))?.unwrap_or_default())
    }

    pub(super) fn query_term(&mut self) -> SqlResult<QueryBody> {
        if self.at("(") {
            return Ok(QueryBody::Nested(Box::new(self.in_parens(Self::query)?)));
        }
        if self.eat("VALUES") {
            return Ok(QueryBody::Values(self.list(|parser| parser.paren_list(Self::expr))?));
        }
        let from = self.after("FROM", Self::joined_relations)?;
        self.select(from)
    }

    /// Parses whatever follows a query's first term.
    pub(super) fn finish_query(&mut self, start: Span, with: Vec<Cte>, first: QueryBody) -> SqlResult<Query> {
        let mut operations = Vec::new();
        while let (span, Some(operator)) = (self.span(), self.choose(&SET_OPERATORS)) {
            let all = self.choose(&[("ALL", true), ("DISTINCT", false)]).unwrap_or(false);
            operations.push(SetOperation { operator, all, span: self.since(span), right: self.query_term()? });
        }
        let body = if operations.is_empty() { first } else { QueryBody::SetOperations(Box::new(first), operations) };

        let order_by = self.after("ORDER BY", Self::order_items)?.unwrap_or_default();
        let arranging = self.span();
        let (distribute_by, sort_by) = match self.after("CLUSTER BY", Self::cluster_keys)? {
            Some(both) => both,
            None => (
                self.after("DISTRIBUTE BY", Self::keys)?.unwrap_or_default(),
                self.after("SORT BY", Self::order_items)?.unwrap_or_default(),
            ),
        };
        if !order_by.is_empty() && !sort_by.is_empty() {
            return Err(arranging.invalid("a query cannot have both ORDER BY and SORT BY or CLUSTER BY"));
        }
        let limit = self.after("LIMIT", Self::limit)?;
        if SET_OPERATORS.iter().any(|(word, _)| self.at(word)) {
            return Err(self.span().invalid("a query with ORDER BY, SORT BY or LIMIT needs parentheses before this"));
        }
        Ok(Query { with, body, order_by, distribute_by, sort_by, limit, span: self.since(start) })
    }

    fn limit(&mut self) -> SqlResult<Limit> {
        let first = self.unsigned()?;
        Ok(match self.after(",", Self::unsigned)? {
            Some(count) => Limit { offset: first, count },
            None => Limit { offset: self.after("OFFSET", Self::unsigned)?.unwrap_or(0), count: first },
        })
    }

    pub(super) fn cluster_keys(&mut self) -> SqlResult<(Vec<Expr>, Vec<OrderItem>)> {
        let keys = self.keys()?;
        let order =
            keys.iter().map(|key| OrderItem { expr: key.clone(), descending: false, nulls_first: true }).collect();
        Ok((keys, order))
    }

    pub(super) fn order_items(&mut self) -> SqlResult<Vec<OrderItem>> {
        let items = self.list(|parser| {
            let expr = parser.expr()?;
            let descending = parser.descending();
            let nulls_first = parser.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]).unwrap_or(!descending);
            Ok(parser.unpack_tuple(expr).into_iter().map(move |expr| OrderItem { expr, descending, nulls_first }))
        })?;
        Ok(items.into_iter().flatten().collect())
    }

    pub(super) fn descending(&mut self) -> bool {
        self.choose(&[("ASC", false), ("DESC", true)]).unwrap_or(false)
    }

    /// `from` is the FROM clause of a statement that put it first.
    pub(super) fn select(&mut self, from: Option<FromClause>) -> SqlResult<QueryBody> {
        let start = self.span();
        let mut select = Select { from, ..Select::default() };
        if self.eat("SELECT TRANSFORM (") {
            select.items = self.list(Self::select_item)?;
            self.expect(")")?;
            select.transform = Some(self.transform(start)?);
        } else if self.eat_any(&["MAP", "REDUCE"]) {
            select.items = self.list(Self::select_item)?;
            select.transform = Some(self.transform(start)?);
        } else {
            self.expect("SELECT")?;
            select.distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]).unwrap_or(false);
            select.items = self.list(Self::select_item)?;
        }
        match &mut select.from {
            None => select.from = self.after("FROM", Self::joined_relations)?,
            Some(from) => {
                while let Some(view) = self.lateral_view()? {
                    from.steps.push(FromStep::LateralView(view));
                }
            }
        }
        select.filter = self.after("WHERE", Self::expr)?;
        select.group_by = self.after("GROUP BY", Self::group_by)?;
        select.having = self.after("HAVING", Self::expr)?;
        if self.eat("WINDOW") {
            select.windows = self.list(|parser| {
                let name = parser.ident()?;
                parser.expect("AS")?;
                Ok((name, parser.window()?))
            })?;
        }
        select.span = self.since(start);
        Ok(QueryBody::Select(Box::new(select)))
    }

    fn select_item(&mut self) -> SqlResult<SelectItem> {
        let start = self.span();
        if self.eat("*") {
            return Ok(SelectItem::Wildcard { table: None, span: start });
        }
        let star_at = |ahead| self.is(ahead - 1, ".") && self.is(ahead, "*");
        let qualified = self.is(1, ".") && star_at(4);
        if star_at(2) || qualified {
            let database = if qualified { Some(self.ident()?.name) } else { None };
            self.eat(".");
            let table = ObjectName { database, name: self.ident()?.name, span: self.since(start) };
            self.expect(". *")?;
            return Ok(SelectItem::Wildcard { table: Some(table), span: self.since(start) });
        }
        let expr = self.expr()?;
        let aliases = if self.at("AS (") {
            self.advance();
            self.column_names()?
        } else {
            self.alias()?.into_iter().collect()
        };
        Ok(SelectItem::Expr { expr, aliases })
    }

    pub(super) fn alias(&mut self) -> SqlResult<Option<Ident>> {
        if self.eat("AS") {
            return self.ident().map(Some);
        }
        let starts_clause = self.at_any(&["MINUS", "USING", "TABLESAMPLE (", "ROW FORMAT", "WITH", "MAP", "REDUCE"])
            || self.at_any(&["CLUSTER BY", "DISTRIBUTE BY", "SORT BY", "GROUPING SETS"])
            || self.at("LIMIT") && !self.is(1, ",") && !self.is(1, "FROM")
            || self.at("WINDOW") && self.is(2, "AS");
        (self.at_ident() && !starts_clause).then(|| self.ident()).transpose()
    }

    fn transform(&mut self, span: Span) -> SqlResult<Transform> {
        let input_format = self.row_format()?;
        self.refuse(&["RECORDWRITER"])?;
        self.expect("USING")?;
        let command = self.string()?;
        let column = |parser: &mut Self| {
            let name = parser.ident()?.name;
            let before_type = parser.next;
            // Any word may follow an untyped column, so a type is known only by parsing as one.
            let ty = parser.data_type().unwrap_or_else(|_| {
                parser.next = before_type;
                HiveType::String
            });
            Ok(Field::new(name, ty))
        };
        let columns = match self.eat("AS") {
            true if self.at("(") => self.paren_list(column)?,
            true => self.list(column)?,
            false => Vec::new(),
        };
        let output_format = self.row_format()?;
        self.refuse(&["RECORDREADER"])?;
        Ok(Transform { command, input_format, columns, output_format, span: self.since(span) })
    }

    fn group_by(&mut self) -> SqlResult<GroupBy> {
        for (opening, sets) in [("ROLLUP (", GroupingSets::Rollup), ("CUBE (", GroupingSets::Cube)] {
            if let Some(keys) = self.after(opening, Self::exprs)? {
                self.expect(")")?;
                return Ok(GroupBy { keys, sets });
            }
        }
        let keys = if self.at("GROUPING SETS") || self.eat("( )") { Vec::new() } else { self.keys()? };
        let set = |parser: &mut Self| match parser.eat("( )") {
            true => Ok(Vec::new()),
            false => parser.expr().map(|set| parser.unpack_tuple(set)),
        };
        let sets = match () {
            _ if self.eat("WITH ROLLUP") => GroupingSets::Rollup,
            _ if self.eat("WITH CUBE") => GroupingSets::Cube,
            _ if self.eat("GROUPING SETS") => GroupingSets::Listed(self.paren_list(set)?),
            _ => GroupingSets::Plain,
        };
        Ok(GroupBy { keys, sets })
    }
}
