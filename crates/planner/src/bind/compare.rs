//! Comparisons, as DataFusion's own operators over operands of one type, which key pushdown can read.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator, binary_expr, lit};
use skep_functions::{Context, common_type, comparison_type};
use skep_hiveql::ast::Comparison;
use skep_model::Result;
use skep_types::HiveType;

use crate::plans::balanced;
use crate::typed::{Typed, meeting_type};

pub(super) fn compare(left: Typed, comparison: Comparison, right: Typed, context: &Context) -> Result<Typed> {
    let (operator, mirrored) = match comparison {
        Comparison::Eq => (Operator::Eq, Operator::Eq),
        Comparison::NotEq => (Operator::NotEq, Operator::NotEq),
        Comparison::Lt => (Operator::Lt, Operator::Gt),
        Comparison::LtEq => (Operator::LtEq, Operator::GtEq),
        Comparison::Gt => (Operator::Gt, Operator::Lt),
        Comparison::GtEq => (Operator::GtEq, Operator::LtEq),
        Comparison::NullSafeEq => (Operator::IsNotDistinctFrom, Operator::IsNotDistinctFrom),
    };
    let (value, operator, other) = match (left.constant(), right.constant()) {
        (Some(_), None) => (right, mirrored, left),
        _ => (left, operator, right),
    };
    let (value, mut others) = align(value, vec![other], context)?;
    Ok(Typed::boolean(binary_expr(value, operator, others.remove(0))))
}

pub(super) fn between(value: Typed, bounds: Vec<Typed>, context: &Context) -> Result<Typed> {
    let sides = bounds.into_iter().zip([Comparison::GtEq, Comparison::LtEq]);
    let sides = sides.map(|(bound, comparison)| Ok(compare(value.clone(), comparison, bound, context)?.expr));
    Ok(connect(sides.collect::<Result<_>>()?, Operator::And))
}

/// Only constants other than NULL stay in the list, since DataFusion's simplifier treats lists as sets of those.
pub(super) fn in_list(value: Typed, list: Vec<Typed>, context: &Context) -> Result<Typed> {
    // The list meets in a type of its own first, so `s IN ('a', 1)` compares text.
    let list = match meeting_type(list.iter().map(|item| &item.ty), common_type, "the list's values") {
        Ok(ty) => list.into_iter().map(|item| item.cast(&ty, context)).collect::<Result<_>>()?,
        Err(_) => list,
    };
    let (value, list) = align(value, list, context)?;
    let (constants, others): (Vec<_>, Vec<_>) = list.into_iter().partition(is_known);
    let lookup = (!constants.is_empty()).then(|| value.clone().in_list(constants, false));
    let terms = lookup.into_iter().chain(others.into_iter().map(|other| value.clone().eq(other)));
    Ok(connect(terms.map(|term| Typed::boolean(term).expr).collect(), Operator::Or))
}

fn is_known(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(|constant| !constant.is_null())
}

/// Joins conditions with AND or OR.
pub(super) fn connect(mut terms: Vec<Expr>, operator: Operator) -> Typed {
    // DataFusion folds two lists over one value that have nothing in common to FALSE, even for a NULL. So it is shown
    // only the first, unless their union is wanted.
    let mut listed = HashMap::new();
    for term in &mut terms {
        let (test, is_union) = match &*term {
            Expr::Not(negated) => (&**negated, false),
            plain => (plain, operator == Operator::Or),
        };
        if let Expr::InList(test) = test
            && listed.insert(test.expr.clone(), is_union).is_some_and(|was_union| !(was_union && is_union))
        {
            let hidden = vec![Typed::new(std::mem::take(term), HiveType::Boolean)];
            *term = Typed::internal("as_is", hidden, HiveType::Boolean, |columns| Ok(columns[0].clone())).expr;
        }
    }
    match balanced(terms, operator) {
        Some(tree @ Expr::BinaryExpr(_)) => Typed::boolean(tree),
        only => Typed::new(only.unwrap_or_else(|| lit(operator == Operator::And)), HiveType::Boolean),
    }
}

/// Converts a value and those that it is compared with to one type: the value's own, if that changes no answer.
pub(super) fn align(value: Typed, others: Vec<Typed>, context: &Context) -> Result<(Expr, Vec<Expr>)> {
    let types = std::iter::once(&value).chain(&others).map(|operand| &operand.ty);
    let ty = match meeting_type(types, comparison_type, "the compared values")? {
        HiveType::Void => HiveType::Boolean,
        ty => ty,
    };
    if value.constant().is_none()
        && let Some(constants) = others.iter().map(|other| narrow(other, &value.ty, &ty, context)).collect()
    {
        return Ok((value.expr, constants));
    }
    let others = others.into_iter().map(|other| Ok(other.cast(&ty, context)?.expr)).collect::<Result<_>>()?;
    Ok((value.cast(&ty, context)?.expr, others))
}

/// The constant as a value of `own`, if comparing in that type gives what Hive gives. `common` is where they meet.
fn narrow(constant: &Typed, own: &HiveType, common: &HiveType, context: &Context) -> Option<Expr> {
    use HiveType::*;
    constant.constant()?;
    let cast = |value: &Typed, ty| value.clone().cast(ty, context).ok();
    let narrowed = cast(constant, own)?;
    let is_exact = || Some(cast(&narrowed, common)?.constant()? == cast(constant, common)?.constant()?);
    let agrees = match own {
        _ if *own == constant.ty || constant.ty == Void => true,
        // Hive reads a constant in the type of the column that it meets.
        Float => true,
        Char(_) if let Some(ScalarValue::Utf8(Some(text))) = constant.constant() => {
            narrowed.constant()?.try_as_str()? == Some(text.trim_end_matches(' '))
        }
        // Many of these share one FLOAT or DOUBLE, and all of them equal it.
        Int | BigInt | Decimal { .. } if *common == Float => false,
        BigInt | Decimal { .. } if constant.ty == Double => false,
        TinyInt | SmallInt | Int | BigInt | Decimal { .. } | Date => is_exact()?,
        _ => false,
    };
    agrees.then_some(narrowed.expr)
}

/// Turns `k = 1 OR k = 2` into `k IN (1, 2)`, which is one lookup however many keys there are.
pub(super) fn gather_equalities(terms: Vec<Expr>) -> Vec<Expr> {
    let mut gathered: Vec<(Expr, Vec<Expr>)> = Vec::new();
    let mut places = HashMap::new();
    for term in terms {
        match term {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
                if is_known(&right) && !left.is_volatile() =>
            {
                let place = *places.entry(left).or_insert_with_key(|value| {
                    gathered.push((*value.clone(), Vec::new()));
                    gathered.len() - 1
                });
                gathered[place].1.push(*right);
            }
            other => gathered.push((other, Vec::new())),
        }
    }
    let term = |(value, mut constants): (Expr, Vec<Expr>)| match constants.len() {
        0 => value,
        1 => value.eq(constants.remove(0)),
        _ => value.in_list(constants, false),
    };
    gathered.into_iter().map(term).collect()
}

pub(super) fn like(value: Typed, pattern: Typed, context: &Context) -> Result<Typed> {
    // Hive escapes only `%` and `_`. Any other backslash is itself, which Arrow wants doubled.
    let replace =
        |text, (old, new)| Typed::call("replace", vec![text, Typed::string(old), Typed::string(new)], context);
    let escapes = [(r"\", r"\\"), (r"\\%", r"\%"), (r"\\_", r"\_")];
    let pattern = escapes.into_iter().try_fold(pattern.cast(&HiveType::String, context)?, replace)?.expr;
    let value = value.cast(&HiveType::String, context)?.expr;
    Ok(Typed::boolean(Expr::Like(Like::new(false, Box::new(value), Box::new(pattern), None, false))))
}
