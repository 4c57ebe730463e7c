use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::{Decimal128Type, Int32Type};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, Operator, lit};
use skep_hiveql::ast::{self, Arithmetic, ExprKind, IntervalUnit, Literal};
use skep_hiveql::{At, Span, SqlResult, with_stack};
use skep_model::{Error, Excerpt, Result};
use skep_types::{HiveType, string};

use super::compare::connect;
use super::scope::Qualifier;
use super::{Binder, Scope, compare};
use crate::typed::Typed;

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr, scope: &mut Scope) -> SqlResult<Typed> {
        with_stack(|| self.expr_of_kind(&expr.kind, expr.span, scope)).at(expr.span)
    }

    pub(super) fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
        scope: &mut Scope,
    ) -> SqlResult<Vec<Typed>> {
        exprs.into_iter().map(|expr| self.expr(expr, scope)).collect()
    }

    pub(super) fn condition(&mut self, expr: &ast::Expr, scope: &mut Scope) -> SqlResult<Expr> {
        let value = self.expr(expr, scope)?;
        self.as_condition(value).at(expr.span)
    }

    pub(super) fn as_condition(&self, value: Typed) -> Result<Expr> {
        match value.ty {
            HiveType::Boolean | HiveType::Void => Ok(value.cast(&HiveType::Boolean, self.context)?.expr),
            other => Err(Error::Invalid(format!("a condition must be boolean, and this is {other}"))),
        }
    }

    fn expr_of_kind(&mut self, kind: &ExprKind, span: Span, scope: &mut Scope) -> SqlResult<Typed> {
        let context = self.context;
        Ok(match kind {
            ExprKind::Literal(literal) => self.literal(literal)?,
            ExprKind::Column(name) => match (scope.find(None, name, span)?, scope.grouping) {
                (Some(value), _) => value,
                (None, Some(grouping)) if name == "grouping__id" => grouping.id()?,
                (None, _) if name == "block__offset__inside__file" => return Err(span.unsupported(name.to_uppercase())),
                (None, _) => return Err(scope.unknown_column(None, name, span)),
            },
            ExprKind::Field(base, field) => self.field(base, field, span, scope)?,
            ExprKind::Index(base, index) => Typed::call("index", self.exprs([&**base, index], scope)?, context)?,
            ExprKind::Negate(value) => Typed::call("-", vec![self.expr(value, scope)?], context)?,
            ExprKind::BitNot(value) => Typed::call("~", vec![self.expr(value, scope)?], context)?,
            ExprKind::Arithmetic(left, operator, right) => {
                Typed::call(symbol(*operator), self.exprs([&**left, right], scope)?, context)?
            }
            ExprKind::Compare(left, comparison, right) => {
                compare::compare(self.expr(left, scope)?, *comparison, self.expr(right, scope)?, context)?
            }
            ExprKind::Not(value) => Typed::boolean(Expr::Not(Box::new(self.condition(value, scope)?))),
            ExprKind::And(terms) => connect(self.conditions(terms, scope)?, Operator::And),
            ExprKind::Or(terms) => connect(compare::gather_equalities(self.conditions(terms, scope)?), Operator::Or),
            ExprKind::IsNull(value) => Typed::boolean(self.expr(value, scope)?.expr.is_null()),
            ExprKind::IsBoolean(value, true) => Typed::boolean(self.condition(value, scope)?.is_true()),
            ExprKind::IsBoolean(value, false) => Typed::boolean(self.condition(value, scope)?.is_false()),
            ExprKind::Between { value, low, high } => {
                compare::between(self.expr(value, scope)?, self.exprs([&**low, high], scope)?, context)?
            }
            ExprKind::InList(value, list) => {
                compare::in_list(self.expr(value, scope)?, self.exprs(list, scope)?, context)?
            }
            ExprKind::InQuery(value, query) => self.in_subquery(value, query, scope)?,
            ExprKind::Exists(query) => self.exists(query, scope)?,
            ExprKind::Subquery(query) => self.scalar_subquery(query, scope)?,
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(operand.as_deref(), branches, otherwise.as_deref(), scope)?
            }
            ExprKind::Cast(value, ty) => self.expr(value, scope)?.cast(ty, context)?,
            ExprKind::Interval(amount, unit) => {
                let amount = self.expr(amount, scope)?;
                self.interval(amount, *unit)?
            }
            ExprKind::Call(call) => self.call(call, scope)?,
        })
    }

    fn conditions(&mut self, terms: &[ast::Expr], scope: &mut Scope) -> SqlResult<Vec<Expr>> {
        terms.iter().map(|term| self.condition(term, scope)).collect()
    }

    /// A table's column comes before a field of a struct that has the table's name.
    fn field(&mut self, base: &ast::Expr, field: &ast::Ident, span: Span, scope: &mut Scope) -> SqlResult<Typed> {
        if let Some(qualifier) = as_qualifier(base) {
            if let Some(column) = scope.find(Some(qualifier), &field.name, span)? {
                return Ok(column);
            }
            if let (None, table) = qualifier
                && scope.find(None, table, base.span)?.is_none()
            {
                return Err(match scope.has_table(table) {
                    true => scope.unknown_column(Some(qualifier), &field.name, span),
                    false => base.span.invalid(format!("no table or column here is named {table}")),
                });
            }
        }
        self.expr(base, scope)?.field(&field.name, self.context).at(field.span)
    }

    fn literal(&self, literal: &Literal) -> Result<Typed> {
        Ok(match *literal {
            Literal::Null => Typed::null(HiveType::Void)?,
            Literal::Boolean(value) => Typed::new(lit(value), HiveType::Boolean),
            Literal::TinyInt(value) => Typed::new(lit(value), HiveType::TinyInt),
            Literal::SmallInt(value) => Typed::new(lit(value), HiveType::SmallInt),
            Literal::Int(value) => Typed::new(lit(value), HiveType::Int),
            Literal::BigInt(value) => Typed::new(lit(value), HiveType::BigInt),
            Literal::Double(value) => Typed::new(lit(value), HiveType::Double),
            Literal::Decimal { unscaled, precision, scale } => Typed::new(
                lit(ScalarValue::Decimal128(Some(unscaled), precision, scale as i8)),
                HiveType::Decimal { precision, scale },
            ),
            Literal::String(ref text) => Typed::string(&string::from_bytes(text.as_bytes())),
            Literal::Date(ref text) => self.convert_literal(Typed::string(text), &HiveType::Date)?,
            Literal::Timestamp(ref text) => self.convert_literal(Typed::string(text), &HiveType::Timestamp)?,
        })
    }

    /// Unlike in a CAST, a constant that does not convert is an error.
    fn convert_literal(&self, value: Typed, ty: &HiveType) -> Result<Typed> {
        let given = value.constant().filter(|given| !given.is_null()).map(ScalarValue::to_string);
        let converted = value.cast(ty, self.context)?;
        match given.filter(|_| converted.constant().is_some_and(ScalarValue::is_null)) {
            Some(given) => Err(Error::Invalid(format!("{} is not a valid {ty}", Excerpt(given.as_bytes())))),
            None => Ok(converted),
        }
    }

    fn interval(&self, amount: Typed, unit: IntervalUnit) -> Result<Typed> {
        let (name, ty, factor) = match unit {
            IntervalUnit::YearToMonth => return self.convert_literal(amount, &HiveType::IntervalYearMonth),
            IntervalUnit::DayToSecond => return self.convert_literal(amount, &HiveType::IntervalDayTime),
            IntervalUnit::Year => ("years", HiveType::IntervalYearMonth, 12),
            IntervalUnit::Month => ("months", HiveType::IntervalYearMonth, 1),
            IntervalUnit::Day => ("days", HiveType::IntervalDayTime, 86_400),
            IntervalUnit::Hour => ("hours", HiveType::IntervalDayTime, 3_600),
            IntervalUnit::Minute => ("minutes", HiveType::IntervalDayTime, 60),
            IntervalUnit::Second => ("seconds", HiveType::IntervalDayTime, 1),
        };
        if ty == HiveType::IntervalYearMonth {
            return Ok(Typed::internal(
                name,
                vec![self.convert_literal(amount, &HiveType::Int)?],
                ty,
                move |columns| {
                    let amounts = columns[0].as_primitive::<Int32Type>();
                    Ok(Arc::new(amounts.unary_opt::<_, Int32Type>(|amount| amount.checked_mul(factor))))
                },
            ));
        }
        let amount = self.convert_literal(amount, &HiveType::Decimal { precision: 20, scale: 9 })?;
        Ok(Typed::internal(name, vec![amount], ty, move |columns| {
            let amounts = columns[0].as_primitive::<Decimal128Type>();
            let seconds = amounts.unary::<_, Decimal128Type>(|amount| amount.wrapping_mul(factor.into()));
            Ok(Arc::new(seconds.with_data_type(HiveType::IntervalDayTime.to_arrow())))
        }))
    }
}

fn as_qualifier(expr: &ast::Expr) -> Option<Qualifier<'_>> {
    match &expr.kind {
        ExprKind::Column(table) => Some((None, table)),
        ExprKind::Field(base, table) if let ExprKind::Column(database) = &base.kind => {
            Some((Some(database), &table.name))
        }
        _ => None,
    }
}

fn symbol(operator: Arithmetic) -> &'static str {
    match operator {
        Arithmetic::Add => "+",
        Arithmetic::Subtract => "-",
        Arithmetic::Multiply => "*",
        Arithmetic::Divide => "/",
        Arithmetic::IntegerDivide => "div",
        Arithmetic::Remainder => "%",
        Arithmetic::BitAnd => "&",
        Arithmetic::BitOr => "|",
        Arithmetic::BitXor => "^",
    }
}
