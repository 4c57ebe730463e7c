//! The `{=expression}` parts of a key template. The engine evaluates them; here is what their form alone tells.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray};
use serde::{Deserialize, Serialize};
use skep_hiveql::ast::{Arithmetic, Expr, ExprKind, Literal};
use skep_model::{Error, Result};
use skep_types::{Field, HiveType, string};

/// A salt with more values than this is not fanned out.
const MAX_VALUES: u64 = 65_536;

/// A `{=expression}`, bound to the table's columns and cast to STRING. It gives one answer for one input.
pub trait KeyExpression: Send + Sync {
    /// The indices of the columns that it reads.
    fn inputs(&self) -> &[usize];

    /// `inputs` holds an array of `rows` values for each of [`Self::inputs`].
    fn evaluate(&self, inputs: &[ArrayRef], rows: usize) -> Result<StringArray>;
}

/// One for each of [`Mapping::key_expressions`](crate::Mapping::key_expressions), so for most tables none.
pub type KeyExpressions = Vec<Arc<dyn KeyExpression>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Salt {
    pub text: String,
    /// Its position among the template's expressions.
    pub index: usize,
    /// The bytes that every value has.
    pub width: Option<usize>,
    domain: Option<Domain>,
}

/// All that an expression can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Domain {
    Hex {
        digits: usize,
        upper_case: bool,
    },
    /// From `least` up to but not including `end`, with zeros in front to fill `digits`.
    Numbers {
        least: i64,
        end: i64,
        digits: usize,
    },
}

impl Salt {
    pub fn parse(text: &str, index: usize, width: Option<usize>, columns: &[Field]) -> Result<Self, String> {
        let expr = skep_hiveql::parse_expr(text).map_err(|error| format!("in {{={text}}}: {}", error.cause))?;
        let domain = Domain::of(&expr, columns);
        let padded = match call(&expr) {
            Some(("lpad" | "rpad", [_, length, _])) => count(length),
            _ => None,
        };
        Ok(Self { text: text.into(), index, width: width.or(domain.and_then(Domain::width)).or(padded), domain })
    }

    /// Every value, if they are known and few.
    pub fn values(&self) -> Option<Vec<Vec<u8>>> {
        Some(match self.domain? {
            Domain::Hex { digits, upper_case } => {
                let end = 16u64.checked_pow(digits.try_into().ok()?).filter(|&end| end <= MAX_VALUES)?;
                let spell =
                    |value| if upper_case { format!("{value:0digits$X}") } else { format!("{value:0digits$x}") };
                (0..end).map(|value| spell(value).into()).collect()
            }
            Domain::Numbers { least, end, .. } if end.abs_diff(least) > MAX_VALUES => return None,
            Domain::Numbers { least, end, digits } => {
                (least..end).map(|value| format!("{value:0digits$}").into()).collect()
            }
        })
    }

    pub fn bound<'a>(&self, expressions: &'a KeyExpressions) -> Result<&'a dyn KeyExpression> {
        let bound = expressions.get(self.index).map(Arc::as_ref);
        bound.ok_or_else(|| Error::internal(format_args!("the key's expression {} is not bound", self.text)))
    }

    /// The bytes of this part for each row. `column` gives the values of an input.
    pub fn evaluate(
        &self,
        expressions: &KeyExpressions,
        rows: usize,
        column: impl FnMut(usize) -> Result<ArrayRef>,
    ) -> Result<BinaryArray> {
        let bound = self.bound(expressions)?;
        let inputs = bound.inputs().iter().copied().map(column).collect::<Result<Vec<_>>>()?;
        Ok(string::array_to_bytes(&bound.evaluate(&inputs, rows)?))
    }
}

impl Domain {
    fn of(expr: &Expr, columns: &[Field]) -> Option<Self> {
        let hex = |digits| Some(Self::Hex { digits, upper_case: false });
        match &expr.kind {
            ExprKind::Cast(inner, HiveType::String) => return Self::of(inner, columns),
            // A remainder has its dividend's sign, and even `abs` leaves the least integer negative.
            ExprKind::Arithmetic(dividend, Arithmetic::Remainder, modulus) if is_integer(dividend, columns) => {
                let end = count(modulus)? as i64;
                return Some(Self::Numbers { least: 1 - end, end, digits: 1 });
            }
            _ => {}
        }
        match call(expr)? {
            ("md5", [_]) => hex(32),
            ("sha" | "sha1", [_]) => hex(40),
            ("sha2", [_, bits]) => hex(count(bits)? / 4),
            ("pmod", [dividend, modulus]) if is_integer(dividend, columns) => {
                Some(Self::Numbers { least: 0, end: count(modulus)? as i64, digits: 1 })
            }
            ("abs", [inner]) => match Self::of(inner, columns)? {
                Self::Numbers { end, digits: 1, .. } => Some(Self::Numbers { least: 0, end, digits: 1 }),
                _ => None,
            },
            ("upper" | "ucase", [inner]) => match Self::of(inner, columns)? {
                Self::Hex { digits, .. } => Some(Self::Hex { digits, upper_case: true }),
                numbers => Some(numbers),
            },
            ("substr" | "substring", [inner, start, length]) => {
                match (Self::of(inner, columns)?, count(start)?, count(length)?) {
                    (Self::Hex { digits, upper_case }, start, length) if start + length <= digits + 1 => {
                        Some(Self::Hex { digits: length, upper_case })
                    }
                    _ => None,
                }
            }
            ("lpad", [inner, length, Expr { kind: ExprKind::Literal(Literal::String(pad)), .. }]) if pad == "0" => {
                let Self::Numbers { least: 0, end, .. } = Self::of(inner, columns)? else { return None };
                let digits = count(length).filter(|&digits| digits <= 18)?;
                Some(Self::Numbers { least: 0, end, digits }).filter(|padded| padded.width().is_some())
            }
            _ => None,
        }
    }

    fn width(self) -> Option<usize> {
        match self {
            Self::Hex { digits, .. } => Some(digits),
            Self::Numbers { least, end, digits } => {
                (least == 0 && (end - 1).to_string().len() <= digits).then_some(digits)
            }
        }
    }
}

/// Whether the expression is surely an integer.
fn is_integer(expr: &Expr, columns: &[Field]) -> bool {
    match (&expr.kind, call(expr)) {
        (ExprKind::Column(name), _) => columns.iter().any(|column| column.name == *name && column.ty.is_integer()),
        (ExprKind::Cast(_, ty), _) => ty.is_integer(),
        (ExprKind::Arithmetic(_, operator, _), _) => matches!(operator, Arithmetic::BitAnd | Arithmetic::IntegerDivide),
        (_, Some(("abs", [inner]))) => is_integer(inner, columns),
        (_, Some((name, _))) => matches!(name, "hash" | "murmur_hash" | "crc32"),
        _ => false,
    }
}

fn call(expr: &Expr) -> Option<(&str, &[Expr])> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    Some((&call.name.name, &call.args))
}

/// A literal above zero.
fn count(expr: &Expr) -> Option<usize> {
    match expr.kind {
        ExprKind::Literal(Literal::Int(count @ 1..)) => Some(count as usize),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_salts_tell_their_width_and_values() {
        for (text, width, values) in [
            ("substr(md5(u), 1, 4)", Some(4), Some((65_536, "ffff"))),
            ("UPPER(substring(sha1(u), 3, 1))", Some(1), Some((16, "F"))),
            ("md5(u)", Some(32), None),
            ("pmod(hash(u), 10)", Some(1), Some((10, "9"))),
            ("abs(hash(u)) % 16", None, Some((31, "15"))),
            ("lpad(cast(pmod(crc32(u), 8) as string), 2, '0')", Some(2), Some((8, "07"))),
            ("pmod(N, 4)", Some(1), Some((4, "3"))),
            ("pmod(u, 4)", None, None),
        ] {
            let salt = Salt::parse(text, 0, None, &[Field::new("n", HiveType::Int)]).unwrap();
            let found = salt.values().map(|all| (all.len(), all[all.len() - 1].clone()));
            assert_eq!((salt.width, found), (width, values.map(|(count, last)| (count, last.into()))), "{text}");
        }
    }
}
