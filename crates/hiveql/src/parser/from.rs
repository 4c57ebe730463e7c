use super::Parser;
use crate::SqlResult;
use crate::ast::{AsOf, FromClause, FromStep, Join, JoinKind, LateralView, Relation, RelationKind, Sample};
use crate::lexer::TokenKind;

const JOINS: [(&str, JoinKind); 12] = [
    (",", JoinKind::Inner),
    ("JOIN", JoinKind::Inner),
    ("INNER JOIN", JoinKind::Inner),
    ("CROSS JOIN", JoinKind::Inner),
    ("LEFT JOIN", JoinKind::Left),
    ("LEFT OUTER JOIN", JoinKind::Left),
    ("RIGHT JOIN", JoinKind::Right),
    ("RIGHT OUTER JOIN", JoinKind::Right),
    ("FULL JOIN", JoinKind::Full),
    ("FULL OUTER JOIN", JoinKind::Full),
    ("LEFT SEMI JOIN", JoinKind::LeftSemi),
    ("LEFT ANTI JOIN", JoinKind::LeftAnti),
];

impl Parser<'_> {
    pub(super) fn joined_relations(&mut self) -> SqlResult<FromClause> {
        self.refuse(&["UNIQUEJOIN"])?;
        let mut from = self.relation_with_views()?;
        loop {
            let start = self.span();
            if let Some(kind) = self.choose(&JOINS) {
                let span = self.since(start);
                let right = self.relation_with_views()?;
                let on = self.after("ON", Self::expr)?;
                let using = if on.is_none() && self.eat("USING") { self.paren_list(Self::ident)? } else { Vec::new() };
                from.steps.push(FromStep::Join(Join { kind, right, on, using, span }));
            } else if let Some(view) = self.lateral_view()? {
                from.steps.push(FromStep::LateralView(view));
            } else {
                return Ok(from);
            }
        }
    }

    fn relation_with_views(&mut self) -> SqlResult<FromClause> {
        let mut from = FromClause { first: self.relation()?, steps: Vec::new() };
        while let Some(view) = self.lateral_view()? {
            from.steps.push(FromStep::LateralView(view));
        }
        Ok(from)
    }

    pub(super) fn lateral_view(&mut self) -> SqlResult<Option<LateralView>> {
        if self.eat_any(&["LATERAL TABLE (", ", LATERAL TABLE ("]) {
            let call = self.call()?;
            self.expect(")")?;
            self.eat("AS");
            return Ok(Some(LateralView { outer: false, call, alias: self.ident()?, columns: self.column_names()? }));
        }
        if !self.eat("LATERAL VIEW") {
            return Ok(None);
        }
        let outer = self.eat("OUTER");
        let (call, alias) = (self.call()?, self.ident()?);
        let columns = self.after("AS", |parser| parser.list(Self::ident))?.unwrap_or_default();
        Ok(Some(LateralView { outer, call, alias, columns }))
    }

    fn relation(&mut self) -> SqlResult<Relation> {
        let start = self.span();
        let mut kind = if self.at_query_in_parens() || self.eat("TABLE") {
            RelationKind::Query(Box::new(self.in_parens(Self::query)?))
        } else if self.at("(") {
            RelationKind::Joined(Box::new(self.nested(|parser| parser.in_parens(Self::joined_relations))?))
        } else if self.is(1, "(") && self.peek_at(2).kind == TokenKind::String && !self.is(3, "=") {
            RelationKind::Function { name: self.ident()?, args: self.paren_list(Self::string)?, as_of: self.as_of()? }
        } else {
            let name = self.object_name()?;
            if self.at("(") {
                let feature =
                    if self.is(1, "ON") { "a partitioned table function" } else { "a list after a table's name" };
                return Err(self.span().unsupported(feature));
            }
            RelationKind::Table { name, as_of: self.as_of()?, sample: self.sample()? }
        };
        let span = self.since(start);
        self.refuse(&["NATURAL JOIN"])?;
        let alias = self.alias()?;
        let columns = if alias.is_some() { self.column_names()? } else { Vec::new() };
        if let RelationKind::Table { as_of, sample, .. } = &mut kind {
            *as_of = self.as_of()?.or(as_of.take());
            *sample = self.sample()?.or(sample.take());
        }
        Ok(Relation { kind, alias, columns, span })
    }

    fn as_of(&mut self) -> SqlResult<Option<AsOf>> {
        if self.eat("FOR SYSTEM_VERSION") {
            self.expect("AS OF")?;
            return Ok(Some(AsOf::Version(self.string()?.value)));
        }
        self.after("FOR", |parser| {
            parser.expect("SYSTEM_TIME AS OF")?;
            Ok(AsOf::Time(Box::new(parser.expr()?)))
        })
    }

    fn sample(&mut self) -> SqlResult<Option<Sample>> {
        self.after("TABLESAMPLE", |parser| parser.in_parens(Self::sample_size))
    }

    fn sample_size(&mut self) -> SqlResult<Sample> {
        let start = self.span();
        if self.eat("BUCKET") {
            let bucket = self.unsigned()?;
            self.expect("OUT OF")?;
            let buckets = self.unsigned()?;
            if !(1..=buckets).contains(&bucket) || i32::try_from(buckets).is_err() {
                return Err(self.since(start).invalid("the bucket must be from 1 to the number of buckets"));
            }
            return Ok(Sample::Bucket { bucket, buckets, on: self.after("ON", Self::exprs)?.unwrap_or_default() });
        }
        if self.is(1, "ROWS") {
            let rows = self.unsigned()?;
            self.advance();
            return Ok(Sample::Rows(rows));
        }
        let amount = self.advance().to_ascii_lowercase();
        let sample = if self.eat("PERCENT") {
            amount.parse().ok().filter(|percent| (0.0..=100.0).contains(percent)).map(Sample::Percent)
        } else {
            let bytes =
                |(unit, shift): (char, u32)| amount.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << shift);
            [('b', 0), ('k', 10), ('m', 20), ('g', 30)].into_iter().find_map(bytes).map(Sample::Bytes)
        };
        sample.ok_or_else(|| {
            start.invalid("syntax error: expected ROWS, up to 100 PERCENT, a size such as 10M, or BUCKET")
        })
    }
}
