//! Reads DataFusion's filters as predicates on a table's columns, from which the mapping derives key ranges.

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use skep_mapping::{Comparison, Operand, Predicate};
use skep_planner::{HiveFunction, Operation};
use skep_types::{Field, HiveType};

use super::patterns::{like_prefix, regex_prefixes};

pub(super) fn predicate(filter: &Expr, columns: &[Field]) -> Predicate {
    known(filter, columns).unwrap_or(Predicate::Unknown)
}

fn known(filter: &Expr, columns: &[Field]) -> Option<Predicate> {
    let terms = |operator| split_binary(filter, operator).into_iter().map(|term| predicate(term, columns)).collect();
    let negated_if = |negated, predicate| if negated { Predicate::Not(Box::new(predicate)) } else { predicate };
    Some(match filter {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => Predicate::And(terms(Operator::And)),
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => Predicate::Or(terms(Operator::Or)),
        // Unlike `=`, it is false for NULL, so its negation says nothing.
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::IsNotDistinctFrom, right }) => {
            right.as_literal().filter(|constant| !constant.is_null())?;
            at_most(compare(left, Operator::Eq, right, columns)?)
        }
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
            compare(left, *op, right, columns).or_else(|| compare(right, op.swap()?, left, columns))?
        }
        Expr::Not(inner) => negated_if(true, known(inner, columns)?),
        Expr::Between(between) => {
            let low = compare(&between.expr, Operator::GtEq, &between.low, columns)?;
            let high = compare(&between.expr, Operator::LtEq, &between.high, columns)?;
            negated_if(between.negated, Predicate::And(vec![low, high]))
        }
        Expr::InList(list) => {
            let constants = list.list.iter().map(constant).collect::<Option<_>>()?;
            negated_if(list.negated, one_of(&list.expr, constants, columns)?)
        }
        Expr::Like(Like { negated, expr, pattern, escape_char: None | Some('\\'), case_insensitive: false }) => {
            negated_if(*negated, starts_with(operand(expr, columns)?, like_prefix(text(pattern)?)))
        }
        Expr::Column(_) => {
            Predicate::Compare(operand(filter, columns)?, Comparison::Eq, ScalarValue::from(true).to_array().ok()?)
        }
        _ => match HiveFunction::of(filter)? {
            (function, [value, pattern]) if is_call(function, &["rlike", "regexp"]) => {
                let (operand, prefixes) = (operand(value, columns)?, regex_prefixes(text(pattern)?)?);
                at_most(Predicate::Or(prefixes.into_iter().map(|prefix| Predicate::Prefix(operand, prefix)).collect()))
            }
            // The binder hides a second list over one value from DataFusion's simplifier.
            (function, [hidden]) if function.operation == Operation::Internal("as_is") => known(hidden, columns)?,
            _ => return None,
        },
    })
}

fn compare(value: &Expr, operator: Operator, bound: &Expr, columns: &[Field]) -> Option<Predicate> {
    let comparison = match operator {
        Operator::Eq => return one_of(value, vec![constant(bound)?], columns),
        Operator::NotEq => Comparison::NotEq,
        Operator::Lt => Comparison::Lt,
        Operator::LtEq => Comparison::LtEq,
        Operator::Gt => Comparison::Gt,
        Operator::GtEq => Comparison::GtEq,
        _ => return None,
    };
    Some(Predicate::Compare(compared(value, columns)?, comparison, constant(bound)?))
}

/// A struct equals a constant only if each of its fields does, as in `(a, b) IN ((1, 2), (3, 4))`.
fn one_of(value: &Expr, constants: Vec<ArrayRef>, columns: &[Field]) -> Option<Predicate> {
    let Some(count) = constants.first()?.as_struct_opt().map(|tuple| tuple.num_columns()) else {
        return Some(Predicate::In(compared(value, columns)?, constants));
    };
    let fields: Vec<_> = match HiveFunction::of(value) {
        Some((function, fields)) if is_call(function, &["struct"]) => {
            fields.iter().map(|field| operand(field, columns)).collect()
        }
        _ => {
            let whole = operand(value, columns).filter(|whole| whole.field.is_none())?;
            (0..count).map(|field| Some(Operand { field: Some(field), ..whole })).collect()
        }
    };
    // Within structs, NULL equals NULL.
    let equal = |(field, constant): (&Option<Operand>, &ArrayRef)| {
        Some(Predicate::In((*field)?, vec![constant.clone()])).filter(|_| constant.logical_null_count() == 0)
    };
    let all_equal = |tuple: &ArrayRef| {
        Some(Predicate::And(fields.iter().zip(tuple.as_struct_opt()?.columns()).filter_map(equal).collect()))
    };
    Some(at_most(Predicate::Or(constants.iter().map(all_equal).collect::<Option<_>>()?)))
}

/// Also text that is read as a date, as in `day = date_sub(current_date, 1)`. That does not keep its order.
fn compared(value: &Expr, columns: &[Field]) -> Option<Operand> {
    match HiveFunction::of(value) {
        Some((HiveFunction { operation: Operation::Cast, result: HiveType::Date, argument_types, .. }, [text]))
            if argument_types.iter().all(HiveType::is_text) =>
        {
            operand(text, columns)
        }
        _ => operand(value, columns),
    }
}

/// For a filter that holds only where the predicate does, and may fail there too.
fn at_most(predicate: Predicate) -> Predicate {
    Predicate::And(vec![predicate, Predicate::Unknown])
}

/// A column, a field of one, or the start of either, through casts that keep every value and its order.
pub(super) fn operand(expr: &Expr, columns: &[Field]) -> Option<Operand> {
    if let Expr::Column(column) = expr {
        return columns.iter().position(|it| it.name == column.name).map(Operand::column);
    }
    let (function, arguments) = HiveFunction::of(expr)?;
    let inner = operand(arguments.first()?, columns).filter(|inner| inner.leading.is_none())?;
    let ty = match (&columns[inner.column].ty, inner.field) {
        (HiveType::Struct(fields), Some(field)) => &fields[field].ty,
        (ty, _) => ty,
    };
    match (ty, &arguments[1..]) {
        (from, []) if function.operation == Operation::Cast && keeps_values(from, &function.result) => Some(inner),
        (HiveType::Struct(fields), [field]) if is_call(function, &["."]) && inner.field.is_none() => {
            let name = text(field)?;
            Some(Operand { field: Some(fields.iter().position(|it| it.name.eq_ignore_ascii_case(name))?), ..inner })
        }
        (ty, [start, length]) if ty.is_text() && is_call(function, &["substr", "substring"]) => {
            let leading = usize::try_from(integer(length)?)
                .ok()
                .filter(|&length| length > 0 && matches!(integer(start), Some(0 | 1)));
            Some(Operand { leading: Some(leading?), ..inner })
        }
        _ => None,
    }
}

fn is_call(function: &HiveFunction, names: &[&str]) -> bool {
    matches!(&function.operation, Operation::Call(name) if names.contains(&name.as_str()))
}

fn keeps_values(from: &HiveType, to: &HiveType) -> bool {
    let width = |ty: &HiveType| ty.to_arrow().primitive_width();
    (from.is_text() && *to == HiveType::String) || (from.is_integer() && to.is_integer() && width(from) <= width(to))
}

fn constant(expr: &Expr) -> Option<ArrayRef> {
    expr.as_literal()?.to_array().ok()
}

fn text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

fn integer(expr: &Expr) -> Option<i64> {
    i64::try_from(expr.as_literal()?.cast_to(&arrow::datatypes::DataType::Int64).ok()?).ok()
}

/// The pair holds the prefix, and whether a match needs nothing else.
fn starts_with(operand: Operand, (prefix, is_all): (String, bool)) -> Predicate {
    let prefix = Predicate::Prefix(operand, prefix);
    if is_all { prefix } else { at_most(prefix) }
}
