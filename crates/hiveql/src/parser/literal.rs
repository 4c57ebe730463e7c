use super::Parser;
use crate::SqlResult;
use crate::ast::{Expr, ExprKind, IntervalUnit, Literal};
use crate::lexer::TokenKind;

const MAX_PRECISION: usize = 38;

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> SqlResult<Option<Literal>> {
        let before_string = self.peek_at(1).kind == TokenKind::String;
        Ok(Some(match self.kind() {
            TokenKind::String => Literal::String(self.string()?.value),
            TokenKind::Number => {
                let span = self.span();
                number(self.advance()).ok_or_else(|| span.invalid("this number does not fit its type"))?
            }
            _ if self.eat("NULL") => Literal::Null,
            _ if self.eat("TRUE") => Literal::Boolean(true),
            _ if self.eat("FALSE") => Literal::Boolean(false),
            _ if self.eat("- 128Y") => Literal::TinyInt(i8::MIN),
            _ if self.eat("- 32768S") => Literal::SmallInt(i16::MIN),
            _ if self.eat("- 9223372036854775808L") => Literal::BigInt(i64::MIN),
            _ if before_string && self.eat("DATE") => Literal::Date(self.string()?.value),
            _ if before_string && self.eat("TIMESTAMP") => Literal::Timestamp(self.string()?.value),
            _ => return Ok(None),
        }))
    }

    /// Makes an interval of `amount` if a unit comes next.
    pub(super) fn maybe_interval(&mut self, amount: Expr) -> Expr {
        const UNITS: [(&str, IntervalUnit); 14] = [
            ("YEAR TO MONTH", IntervalUnit::YearToMonth),
            ("DAY TO SECOND", IntervalUnit::DayToSecond),
            ("YEAR", IntervalUnit::Year),
            ("YEARS", IntervalUnit::Year),
            ("MONTH", IntervalUnit::Month),
            ("MONTHS", IntervalUnit::Month),
            ("DAY", IntervalUnit::Day),
            ("DAYS", IntervalUnit::Day),
            ("HOUR", IntervalUnit::Hour),
            ("HOURS", IntervalUnit::Hour),
            ("MINUTE", IntervalUnit::Minute),
            ("MINUTES", IntervalUnit::Minute),
            ("SECOND", IntervalUnit::Second),
            ("SECONDS", IntervalUnit::Second),
        ];
        match (self.kind() == TokenKind::Word).then(|| self.choose(&UNITS)).flatten() {
            Some(unit) => Expr { span: self.since(amount.span), kind: ExprKind::Interval(Box::new(amount), unit) },
            None => amount,
        }
    }
}

/// A number with no suffix takes the first type that holds it, of INT, BIGINT, DECIMAL and DOUBLE.
fn number(token: &str) -> Option<Literal> {
    let digits = token.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let double = || digits.parse().ok().map(Literal::Double);
    match token[digits.len()..].to_ascii_lowercase().as_str() {
        "y" => digits.parse().ok().map(Literal::TinyInt),
        "s" => digits.parse().ok().map(Literal::SmallInt),
        "l" => digits.parse().ok().map(Literal::BigInt),
        "d" => double(),
        "bd" => decimal(digits),
        _ if digits.contains(['e', 'E']) => double(),
        _ => {
            let integer = digits.parse().map(Literal::Int).or_else(|_| digits.parse().map(Literal::BigInt));
            integer.ok().or_else(|| decimal(digits)).or_else(double)
        }
    }
}

/// Hive drops trailing zeros, so `1.50` is a DECIMAL(2,1), and rounds a fraction that makes the number too long.
fn decimal(text: &str) -> Option<Literal> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let point = whole.len() as isize + isize::from(exponent.parse::<i8>().ok()?);
    let zeros = |count: isize| "0".repeat(count.max(0) as usize);
    let digits =
        format!("{}{whole}{fraction}{}", zeros(-point), zeros(point - (whole.len() + fraction.len()) as isize));
    let (whole, fraction) = digits.split_at(point.max(0) as usize);
    let whole = whole.trim_start_matches('0');

    let (fraction, dropped) = fraction.split_at(fraction.len().min(MAX_PRECISION.checked_sub(whole.len())?));
    let mut unscaled = format!("0{whole}{fraction}").parse::<i128>().ok()? + i128::from(dropped >= "5");
    let mut scale = fraction.len() as u8;
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    let precision = scale.max(unscaled.checked_ilog10().unwrap_or(0) as u8 + 1);
    (usize::from(precision) <= MAX_PRECISION).then_some(Literal::Decimal { unscaled, precision, scale })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_hives_types() {
        let decimal = |unscaled, precision, scale| Some(Literal::Decimal { unscaled, precision, scale });
        assert_eq!(number("2147483647"), Some(Literal::Int(i32::MAX)));
        assert_eq!(number("2147483648"), Some(Literal::BigInt(1 << 31)));
        assert_eq!(number("9223372036854775808"), decimal(1 << 63, 19, 0));
        assert_eq!(number("01.50"), decimal(15, 2, 1));
        assert_eq!(number("0.05"), decimal(5, 2, 2));
        assert_eq!(number("0.0"), decimal(0, 1, 0));
        assert_eq!(number("1.5e2BD"), decimal(150, 3, 0));
        assert_eq!(number("15e-3bd"), decimal(15, 3, 3));
        assert_eq!(number(&format!("0.{}", "9".repeat(39))), decimal(1, 1, 0));
        assert_eq!(number(&format!("1{}", "0".repeat(38))), Some(Literal::Double(1e38)));
        assert_eq!(number("1e7"), Some(Literal::Double(1e7)));
        assert_eq!(number("128Y"), None);
    }
}
