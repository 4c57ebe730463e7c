use skep_model::Error;

use super::Parser;
use crate::ast::{Arithmetic, Call, Comparison, Expr, ExprKind, Frame, FrameBound, Literal, ObjectName, Window};
use crate::lexer::TokenKind;
use crate::{Span, SqlResult};

/// Bounds the recursion of everything that walks a tree. Chains of AND, OR and `||` are flat and count once.
const MAX_HEIGHT: usize = 1024;

/// Hive's levels of precedence, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Lowest,
    Or,
    And,
    Not,
    Equality,
    Similarity,
    Is,
    BitOr,
    BitAnd,
    Concat,
    Sum,
    Product,
    BitXor,
    Sign,
    Access,
}

#[derive(Clone, Copy)]
enum Operator {
    Or,
    And,
    Compare(Comparison),
    Arithmetic(Arithmetic),
    Concat,
    Distinct,
    Is,
    /// IN, BETWEEN, LIKE or RLIKE, perhaps after NOT.
    Predicate,
    Field,
    Index,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> SqlResult<Expr> {
        self.nested(|parser| parser.tighter_than(Level::Lowest))
    }

    pub(super) fn exprs(&mut self) -> SqlResult<Vec<Expr>> {
        self.list(Self::expr)
    }

    /// A list of keys, which Hive lets stand in one pair of parentheses.
    pub(super) fn keys(&mut self) -> SqlResult<Vec<Expr>> {
        Ok(self.exprs()?.into_iter().flat_map(|key| self.unpack_tuple(key)).collect())
    }

    pub(super) fn unpack_tuple(&self, expr: Expr) -> Vec<Expr> {
        match expr.kind {
            ExprKind::Call(call) if self.source(call.name.span) == "(" => call.args,
            _ => vec![expr],
        }
    }

    fn tighter_than(&mut self, floor: Level) -> SqlResult<Expr> {
        let start = self.span();
        let siblings = std::mem::take(&mut self.height);
        let mut left = self.operand()?;
        loop {
            self.height += 1;
            if self.height > MAX_HEIGHT {
                let limit = format!("this expression is more than {MAX_HEIGHT} operators deep");
                return Err(self.span().error(Error::Limit(limit)));
            }
            let Some((operator, level)) = self.peek_operator().filter(|(_, level)| *level > floor) else { break };
            left = Expr { kind: self.apply(left, operator, level)?, span: self.since(start) };
        }
        self.height = self.height.max(siblings);
        Ok(left)
    }

    fn boxed(&mut self, floor: Level) -> SqlResult<Box<Expr>> {
        self.tighter_than(floor).map(Box::new)
    }

    fn peek_operator(&self) -> Option<(Operator, Level)> {
        let compare = |comparison, level| (Operator::Compare(comparison), level);
        let arithmetic = |arithmetic, level| (Operator::Arithmetic(arithmetic), level);
        let is_predicate = |ahead| ["IN", "BETWEEN", "LIKE", "RLIKE", "REGEXP"].iter().any(|word| self.is(ahead, word));
        Some(match self.source(self.span()) {
            "," | ")" => return None,
            "=" | "==" => compare(Comparison::Eq, Level::Equality),
            "<>" | "!=" => compare(Comparison::NotEq, Level::Equality),
            "<=>" => compare(Comparison::NullSafeEq, Level::Equality),
            "<" => compare(Comparison::Lt, Level::Similarity),
            "<=" => compare(Comparison::LtEq, Level::Similarity),
            ">" => compare(Comparison::Gt, Level::Similarity),
            ">=" => compare(Comparison::GtEq, Level::Similarity),
            "|" => arithmetic(Arithmetic::BitOr, Level::BitOr),
            "&" => arithmetic(Arithmetic::BitAnd, Level::BitAnd),
            "||" => (Operator::Concat, Level::Concat),
            "+" => arithmetic(Arithmetic::Add, Level::Sum),
            "-" => arithmetic(Arithmetic::Subtract, Level::Sum),
            "*" => arithmetic(Arithmetic::Multiply, Level::Product),
            "/" => arithmetic(Arithmetic::Divide, Level::Product),
            "%" => arithmetic(Arithmetic::Remainder, Level::Product),
            "^" => arithmetic(Arithmetic::BitXor, Level::BitXor),
            "." => (Operator::Field, Level::Access),
            "[" => (Operator::Index, Level::Access),
            _ if self.at("OR") => (Operator::Or, Level::Or),
            _ if self.at("AND") => (Operator::And, Level::And),
            _ if self.at("DIV") => arithmetic(Arithmetic::IntegerDivide, Level::Product),
            _ if self.at_any(&["IS DISTINCT", "IS NOT DISTINCT"]) => (Operator::Distinct, Level::Equality),
            _ if self.at("IS") => (Operator::Is, Level::Is),
            _ if is_predicate(usize::from(self.at_any(&["NOT", "!"]))) => (Operator::Predicate, Level::Similarity),
            _ => return None,
        })
    }

    fn apply(&mut self, left: Expr, operator: Operator, level: Level) -> SqlResult<ExprKind> {
        let (start, here) = (left.span, self.span());
        if !matches!(operator, Operator::Predicate | Operator::Or | Operator::And | Operator::Concat) {
            self.advance();
        }
        let left = Box::new(left);
        let (kind, negated) = match operator {
            Operator::Or => return Ok(ExprKind::Or(self.chain(*left, "OR", level)?)),
            Operator::And => return Ok(ExprKind::And(self.chain(*left, "AND", level)?)),
            Operator::Concat => return Ok(call("concat", self.chain(*left, "||", level)?, here)),
            Operator::Compare(comparison) => return Ok(ExprKind::Compare(left, comparison, self.boxed(level)?)),
            Operator::Arithmetic(arithmetic) => return Ok(ExprKind::Arithmetic(left, arithmetic, self.boxed(level)?)),
            Operator::Field => return Ok(ExprKind::Field(left, self.any_word()?)),
            Operator::Index => {
                let index = Box::new(self.expr()?);
                self.expect("]")?;
                return Ok(ExprKind::Index(left, index));
            }
            Operator::Distinct => {
                let negated = !self.eat("NOT");
                self.expect("DISTINCT FROM")?;
                (ExprKind::Compare(left, Comparison::NullSafeEq, self.boxed(level)?), negated)
            }
            Operator::Is => {
                let negated = self.eat("NOT");
                match self.choose(&[("NULL", None), ("UNKNOWN", None), ("TRUE", Some(true)), ("FALSE", Some(false))]) {
                    Some(None) => (ExprKind::IsNull(left), negated),
                    Some(Some(value)) => (ExprKind::IsBoolean(left, value), negated),
                    None => return Err(self.expected("NULL, TRUE or FALSE")),
                }
            }
            Operator::Predicate => {
                let negated = self.eat_any(&["NOT", "!"]);
                (self.predicate(left)?, negated)
            }
        };
        Ok(if negated { ExprKind::Not(Box::new(Expr { kind, span: self.since(start) })) } else { kind })
    }

    fn chain(&mut self, first: Expr, separator: &str, level: Level) -> SqlResult<Vec<Expr>> {
        let mut terms = vec![first];
        while self.eat(separator) {
            terms.push(self.tighter_than(level)?);
        }
        Ok(terms)
    }

    fn predicate(&mut self, value: Box<Expr>) -> SqlResult<ExprKind> {
        let here = self.span();
        if self.eat("IN") {
            return Ok(match self.at_query_in_parens() {
                true => ExprKind::InQuery(value, Box::new(self.in_parens(Self::query)?)),
                false => ExprKind::InList(value, self.paren_list(Self::expr)?),
            });
        }
        if self.eat("BETWEEN") {
            let low = self.boxed(Level::Is)?;
            self.expect("AND")?;
            return Ok(ExprKind::Between { value, low, high: self.boxed(Level::Is)? });
        }
        if let Some(name) = self.choose(&[("LIKE ANY (", "likeany"), ("LIKE ALL (", "likeall")]) {
            let args = std::iter::once(*value).chain(self.exprs()?).collect();
            self.expect(")")?;
            return Ok(call(name, args, here));
        }
        let name = if self.advance().eq_ignore_ascii_case("LIKE") { "like" } else { "rlike" };
        Ok(call(name, vec![*value, self.tighter_than(Level::Similarity)?], here))
    }

    fn operand(&mut self) -> SqlResult<Expr> {
        let start = self.span();
        if let Some(literal) = self.literal()? {
            let is_amount = !matches!(literal, Literal::Null | Literal::Boolean(_));
            let literal = Expr { kind: ExprKind::Literal(literal), span: self.since(start) };
            return Ok(if is_amount { self.maybe_interval(literal) } else { literal });
        }
        let prefixed = |parser: &mut Self, level| parser.nested(|parser| parser.boxed(level));
        let kind = match () {
            _ if self.eat_any(&["NOT", "!"]) => ExprKind::Not(prefixed(self, Level::Not)?),
            _ if self.eat("-") => ExprKind::Negate(prefixed(self, Level::Sign)?),
            _ if self.eat("+") => call("positive", vec![*prefixed(self, Level::Sign)?], start),
            _ if self.eat("~") => ExprKind::BitNot(prefixed(self, Level::Sign)?),
            _ if self.at_query_in_parens() => ExprKind::Subquery(Box::new(self.in_parens(Self::query)?)),
            _ if self.at("(") => match <[Expr; 1]>::try_from(self.paren_list(Self::expr)?) {
                Ok([only]) if matches!(only.kind, ExprKind::Literal(_)) => return Ok(self.maybe_interval(only)),
                Ok([only]) => only.kind,
                Err(fields) => call("struct", fields, start),
            },
            _ if self.eat("CASE") => self.case()?,
            _ if self.eat("EXISTS") => ExprKind::Exists(Box::new(self.in_parens(Self::query)?)),
            _ if self.at_interval() => self.interval()?,
            _ if self.eat("CAST (") => {
                let value = Box::new(self.expr()?);
                self.expect("AS")?;
                let ty = self.data_type()?;
                self.expect(")")?;
                ExprKind::Cast(value, ty)
            }
            _ if self.eat("EXTRACT (") => {
                let part = self.time_part()?;
                self.expect("FROM")?;
                let value = self.expr()?;
                self.expect(")")?;
                call(if part == "week" { "weekofyear" } else { &part }, vec![value], start)
            }
            _ if self.at_call() => ExprKind::Call(Box::new(self.call()?)),
            _ if self.at_any(&["CURRENT_DATE", "CURRENT_TIMESTAMP"]) => call(&self.ident()?.name, Vec::new(), start),
            _ if self.at_ident() => ExprKind::Column(self.ident()?.name),
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    fn case(&mut self) -> SqlResult<ExprKind> {
        let operand = if self.at("WHEN") { None } else { Some(Box::new(self.expr()?)) };
        let mut branches = Vec::new();
        while branches.is_empty() || self.at("WHEN") {
            self.expect("WHEN")?;
            let condition = self.expr()?;
            self.expect("THEN")?;
            branches.push((condition, self.expr()?));
        }
        let otherwise = self.after("ELSE", Self::expr)?.map(Box::new);
        self.expect("END")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }

    fn at_interval(&self) -> bool {
        let amount = 1 + usize::from(self.is(1, "-"));
        self.at("INTERVAL")
            && (self.is(1, "(") || matches!(self.peek_at(amount).kind, TokenKind::String | TokenKind::Number))
    }

    fn interval(&mut self) -> SqlResult<ExprKind> {
        self.expect("INTERVAL")?;
        let start = self.span();
        let negative = self.eat("-");
        let mut amount = match self.literal()? {
            Some(literal) => Expr { kind: ExprKind::Literal(literal), span: self.since(start) },
            None => self.in_parens(Self::expr)?,
        };
        if negative {
            amount = Expr { span: amount.span, kind: ExprKind::Negate(Box::new(amount)) };
        }
        let unit = self.next;
        let interval = self.maybe_interval(amount);
        if self.next == unit { Err(self.expected("a unit such as DAY or YEAR TO MONTH")) } else { Ok(interval.kind) }
    }

    fn time_part(&mut self) -> SqlResult<String> {
        if !self.at_any(&["YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFWEEK", "HOUR", "MINUTE", "SECOND"]) {
            return Err(self.expected("a part of a time, such as YEAR or HOUR"));
        }
        Ok(self.ident()?.name)
    }

    fn at_call(&self) -> bool {
        let named = self.at_ident() || self.at_any(&["LIKE", "LEFT", "RIGHT"]);
        named && (self.is(1, "(") || self.is(1, ".") && self.is(3, "("))
    }

    pub(super) fn call(&mut self) -> SqlResult<Call> {
        let mut name = match self.at_ident() {
            true => self.object_name()?,
            false => self.any_word().map(|word| ObjectName { database: None, name: word.name, span: word.span })?,
        };
        self.expect("(")?;
        let distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]).unwrap_or(false);
        let star = !distinct && self.eat("*");
        let args = if star || !distinct && self.at(")") { Vec::new() } else { self.exprs()? };
        if name.name == "floor" && self.eat("TO") {
            name.name = format!("floor_{}", self.time_part()?);
        }
        self.refuse(&["IGNORE NULLS", "RESPECT NULLS"])?;
        self.expect(")")?;
        self.refuse(&["IGNORE NULLS", "RESPECT NULLS", "WITHIN GROUP"])?;
        let over = self.after("OVER", Self::window)?;
        Ok(Call { name, args, distinct, star, over })
    }

    pub(super) fn window(&mut self) -> SqlResult<Window> {
        if !self.eat("(") {
            return Ok(Window { base: Some(self.ident()?), ..Window::default() });
        }
        let mut window = Window::default();
        if self.at_ident() && !self.is(1, "BY") && !self.at_any(&["ROWS", "RANGE"]) {
            window.base = Some(self.ident()?);
        }
        if self.eat("CLUSTER BY") {
            (window.partition_by, window.order_by) = self.cluster_keys()?;
        }
        if self.eat_any(&["PARTITION BY", "DISTRIBUTE BY"]) {
            window.partition_by = self.keys()?;
        }
        if self.eat_any(&["ORDER BY", "SORT BY"]) {
            window.order_by = self.order_items()?;
        }
        let span = self.span();
        if let Some(rows) = self.choose(&[("ROWS", true), ("RANGE", false)]) {
            let between = self.eat("BETWEEN");
            let start = self.frame_bound()?;
            let end =
                if between { self.expect("AND").and_then(|()| self.frame_bound())? } else { FrameBound::CurrentRow };
            window.frame = Some(Frame { rows, start, end, span: self.since(span) });
        }
        self.expect(")")?;
        Ok(window)
    }

    fn frame_bound(&mut self) -> SqlResult<FrameBound> {
        if self.eat("CURRENT ROW") {
            return Ok(FrameBound::CurrentRow);
        }
        let amount = if self.eat("UNBOUNDED") { None } else { Some(self.unsigned()?) };
        self.choose(&[("PRECEDING", FrameBound::Preceding(amount)), ("FOLLOWING", FrameBound::Following(amount))])
            .ok_or_else(|| self.expected("PRECEDING or FOLLOWING"))
    }
}

fn call(name: &str, args: Vec<Expr>, span: Span) -> ExprKind {
    let name = ObjectName { database: None, name: name.to_owned(), span };
    ExprKind::Call(Box::new(Call { name, args, distinct: false, star: false, over: None }))
}
