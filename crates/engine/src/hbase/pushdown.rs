//! Reads DataFusion's filters as predicates on a table's columns, from which the mapping derives key ranges.

use arrow::array::ArrayRef;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::utils::split_binary;
use datafusion::logical_expr::{BinaryExpr, Expr, Like, Operator};
use skep_mapping::{Comparison, Operand, Predicate};
use skep_planner::{HiveFunction, Operation};
use skep_types::{Field, HiveType};

pub(super) fn predicate(filter: &Expr, columns: &[Field]) -> Predicate {
    known(filter, columns).unwrap_or(Predicate::Unknown)
}

fn known(filter: &Expr, columns: &[Field]) -> Option<Predicate> {
    let terms = |operator| split_binary(filter, operator).into_iter().map(|term| predicate(term, columns)).collect();
    let negated_if = |negated, predicate| if negated { Predicate::Not(Box::new(predicate)) } else { predicate };
    Some(match filter {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => Predicate::And(terms(Operator::And)),
        Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }) => Predicate::Or(terms(Operator::Or)),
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
            negated_if(list.negated, Predicate::In(operand(&list.expr, columns)?, constants))
        }
        Expr::Like(Like { negated, expr, pattern, escape_char: None | Some('\\'), case_insensitive: false }) => {
            negated_if(*negated, starts_with(operand(expr, columns)?, like_prefix(text(pattern)?)))
        }
        Expr::Column(_) => {
            Predicate::Compare(operand(filter, columns)?, Comparison::Eq, ScalarValue::from(true).to_array().ok()?)
        }
        _ => match HiveFunction::of(filter)? {
            (function, [value, pattern]) if is_call(function, &["rlike", "regexp"]) => {
                starts_with(operand(value, columns)?, (regex_prefix(text(pattern)?)?, false))
            }
            _ => return None,
        },
    })
}

fn compare(value: &Expr, operator: Operator, bound: &Expr, columns: &[Field]) -> Option<Predicate> {
    let comparison = match operator {
        Operator::Eq => Comparison::Eq,
        Operator::NotEq => Comparison::NotEq,
        Operator::Lt => Comparison::Lt,
        Operator::LtEq => Comparison::LtEq,
        Operator::Gt => Comparison::Gt,
        Operator::GtEq => Comparison::GtEq,
        _ => return None,
    };
    Some(Predicate::Compare(operand(value, columns)?, comparison, constant(bound)?))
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
    if is_all { prefix } else { Predicate::And(vec![prefix, Predicate::Unknown]) }
}

fn like_prefix(pattern: &str) -> (String, bool) {
    let (mut prefix, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            '%' => return (prefix, rest.all(|next| next == '%')),
            '_' => break,
            '\\' => prefix.extend(rest.next()),
            plain => prefix.push(plain),
        }
    }
    (prefix, false)
}

/// What every match of a pattern that is anchored by `^` starts with.
fn regex_prefix(pattern: &str) -> Option<String> {
    let (mut prefix, mut rest) = (String::new(), pattern.strip_prefix('^')?.chars());
    let mut open = true;
    while let Some(character) = rest.next() {
        let literal = match character {
            // Another choice need not be anchored at all.
            '|' => return None,
            '\\' => rest.next().filter(char::is_ascii_punctuation),
            '?' | '*' | '{' if open => {
                prefix.pop();
                None
            }
            special if ".+()[]^$?*{".contains(special) => None,
            plain => Some(plain),
        };
        open &= literal.is_some();
        prefix.extend(literal.filter(|_| open));
    }
    Some(prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_stop_at_the_first_wildcard() {
        assert_eq!(like_prefix(r"a\_b%%"), ("a_b".into(), true));
        assert_eq!(like_prefix("a%b"), ("a".into(), false));
        assert_eq!(like_prefix("ab"), ("ab".into(), false));
        let prefixes = [r"^u1\|d.*", "^abc?", r"^a\d", "^a|b", "a"].map(regex_prefix);
        assert_eq!(prefixes, [Some("u1|d".into()), Some("ab".into()), Some("a".into()), None, None]);
    }
}
