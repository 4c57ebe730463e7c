//! Which type two others meet in.

use skep_types::decimal::MAX_PRECISION;
use skep_types::{Field, HiveType};

/// The type in which `=` and `<` compare their sides.
pub fn comparison_type(a: &HiveType, b: &HiveType) -> Option<HiveType> {
    use HiveType::*;
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Void, other) | (other, Void) => Some(other.clone()),
        _ if !a.is_primitive() || !b.is_primitive() => nested(a, b, comparison_type),
        _ if a.is_text() && b.is_text() => Some(common_text(a, b)),
        (Date, Timestamp) | (Timestamp, Date) => Some(Timestamp),
        (time @ (Date | Timestamp | IntervalDayTime | IntervalYearMonth), text)
        | (text, time @ (Date | Timestamp | IntervalDayTime | IntervalYearMonth))
            if text.is_text() =>
        {
            Some(time.clone())
        }
        _ if a.is_numeric() && b.is_numeric() => Some(common_number(a, b)),
        (Timestamp | Boolean, other) | (other, Timestamp | Boolean) if other.is_numeric() => Some(Double),
        (Boolean, Timestamp) | (Timestamp, Boolean) => Some(Double),
        (Date, number) | (number, Date) if number.is_numeric() => Some(String),
        (Boolean, text) | (text, Boolean) if text.is_text() => Some(Double),
        _ if (a.is_numeric() && b.is_text()) || (a.is_text() && b.is_numeric()) => Some(Double),
        _ => None,
    }
}

/// The type of CASE, IF, COALESCE or `array()` over both, and the one in which IN looks for a value.
pub fn common_type(a: &HiveType, b: &HiveType) -> Option<HiveType> {
    use HiveType::*;
    match (a, b) {
        _ if a == b => Some(a.clone()),
        (Void, other) | (other, Void) => Some(other.clone()),
        _ if !a.is_primitive() || !b.is_primitive() => nested(a, b, common_type),
        _ if a.is_text() && b.is_text() => Some(common_text(a, b)),
        _ if a.is_numeric() && b.is_numeric() => Some(common_number(a, b)),
        (Date, Timestamp) | (Timestamp, Date) => Some(Timestamp),
        (text, other) | (other, text)
            if text.is_text() && (other.is_numeric() || matches!(other, Date | Timestamp)) =>
        {
            Some(String)
        }
        _ => None,
    }
}

/// The type of a column of UNION, INTERSECT or EXCEPT, where text does not meet numbers.
pub fn union_type(a: &HiveType, b: &HiveType) -> Option<HiveType> {
    let is_mixed = (a.is_text() && b.is_numeric()) || (a.is_numeric() && b.is_text());
    common_type(a, b).filter(|_| !is_mixed)
}

/// A number converts to any of a higher rank.
fn rank(ty: &HiveType) -> Option<u8> {
    Some(match ty {
        HiveType::TinyInt => 1,
        HiveType::SmallInt => 2,
        HiveType::Int => 3,
        HiveType::BigInt => 4,
        HiveType::Decimal { .. } => 5,
        HiveType::Float => 6,
        HiveType::Double => 7,
        _ => return None,
    })
}

pub(crate) fn common_number(a: &HiveType, b: &HiveType) -> HiveType {
    let wider = if rank(a) >= rank(b) { a } else { b };
    if !matches!(wider, HiveType::Decimal { .. }) {
        return wider.clone();
    }
    let ((precision_a, scale_a), (precision_b, scale_b)) = (decimal_digits(a), decimal_digits(b));
    let whole = (precision_a - scale_a).max(precision_b - scale_b);
    let scale = scale_a.max(scale_b).min(MAX_PRECISION - whole);
    HiveType::Decimal { precision: whole + scale, scale }
}

/// The precision and scale of the DECIMAL that Hive converts a type to.
pub(crate) fn decimal_digits(ty: &HiveType) -> (u8, u8) {
    match ty {
        HiveType::Decimal { precision, scale } => (*precision, *scale),
        HiveType::Void => (1, 0),
        HiveType::TinyInt => (3, 0),
        HiveType::SmallInt => (5, 0),
        HiveType::Int => (10, 0),
        HiveType::BigInt => (19, 0),
        _ => (MAX_PRECISION, 18),
    }
}

fn common_text(a: &HiveType, b: &HiveType) -> HiveType {
    match (a, b) {
        (HiveType::Char(a), HiveType::Char(b)) => HiveType::Char(*a.max(b)),
        (HiveType::Varchar(a), HiveType::Varchar(b)) => HiveType::Varchar(*a.max(b)),
        _ => HiveType::String,
    }
}

fn nested(a: &HiveType, b: &HiveType, meet: fn(&HiveType, &HiveType) -> Option<HiveType>) -> Option<HiveType> {
    match (a, b) {
        (HiveType::Array(a), HiveType::Array(b)) => Some(HiveType::array(meet(a, b)?)),
        (HiveType::Map(key_a, a), HiveType::Map(key_b, b)) => Some(HiveType::map(meet(key_a, key_b)?, meet(a, b)?)),
        (HiveType::Struct(a), HiveType::Struct(b)) if a.len() == b.len() => {
            let fields = a.iter().zip(b).map(|(a, b)| Some(Field::new(&a.name, meet(&a.ty, &b.ty)?)));
            fields.collect::<Option<_>>().map(HiveType::Struct)
        }
        _ => None,
    }
}
