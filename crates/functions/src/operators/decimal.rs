//! DECIMAL arithmetic: exact, then rounded half up to the result's scale. A result that does not fit is NULL.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::i256;
use skep_model::Result;
use skep_types::HiveType;
use skep_types::decimal::{MAX_PRECISION, divide_rounding, fits, normalize, rescale};

use super::Operator;
use crate::Bound;
use crate::batch::{Batch, numbers_of};
use crate::call::Call;
use crate::coerce::decimal_digits;
use crate::digits::Digits;

/// A result above 38 digits gives up fraction digits, but keeps this many.
const LEAST_SCALE: u8 = 6;

pub(super) fn bind(call: &Call, operator: Operator) -> Result<Bound> {
    let types = [0, 1].map(|index| decimal_digits(call.ty(index)));
    let [a, b] = types.map(|(precision, scale)| HiveType::Decimal { precision, scale });
    let (precision, scale) = result_digits(operator, operand_digits(call, 0, &a)?, operand_digits(call, 1, &b)?);
    let scales = Scales { a: types[0].1.into(), b: types[1].1.into(), result: scale.into() };
    call.takes(&[a, b])?.gives(HiveType::Decimal { precision, scale }, move |batch| match operator {
        Operator::Add => each(&batch, precision, |a, b| scales.add(a, b)),
        Operator::Subtract => each(&batch, precision, |a, b| scales.add(a, -b)),
        Operator::Multiply => each(&batch, precision, |a, b| scales.multiply(a, b)),
        Operator::Divide => each(&batch, precision, |a, b| scales.divide(a, b)),
        Operator::Remainder => each(&batch, precision, |a, b| scales.remainder(a, b, false)),
        Operator::PositiveRemainder => each(&batch, precision, |a, b| scales.remainder(a, b, true)),
    })
}

/// A constant counts with the digits of its value, not those of its type.
fn operand_digits(call: &Call, index: usize, ty: &HiveType) -> Result<(u8, u8)> {
    let (precision, scale) = decimal_digits(ty);
    let Some(constant) = call.constant(index, ty)?.filter(|value| value.is_valid(0)) else {
        return Ok((precision, scale));
    };
    let (value, scale) = normalize(numbers_of::<i128>(&constant)[0], scale);
    Ok(((Digits::new(value, scale).count() as u8).max(scale), scale))
}

fn result_digits(operator: Operator, (precision_a, a): (u8, u8), (precision_b, b): (u8, u8)) -> (u8, u8) {
    let (whole_a, whole_b) = (precision_a - a, precision_b - b);
    let (whole, scale) = match operator {
        Operator::Add | Operator::Subtract => (whole_a.max(whole_b) + 1, a.max(b)),
        Operator::Multiply => (whole_a + whole_b + 1, a + b),
        Operator::Divide => (whole_a + b, LEAST_SCALE.max(a + precision_b + 1)),
        Operator::Remainder => (whole_a.min(whole_b), a.max(b)),
        Operator::PositiveRemainder => return ((whole_a.max(whole_b) + a.max(b)).min(MAX_PRECISION), a.max(b)),
    };
    if whole + scale <= MAX_PRECISION {
        return (whole + scale, scale);
    }
    (MAX_PRECISION, MAX_PRECISION.saturating_sub(whole).max(scale.min(LEAST_SCALE)))
}

fn each(batch: &Batch, precision: u8, apply: impl Fn(i128, i128) -> Option<i128>) -> Result<ArrayRef> {
    let (a, b) = (batch.numbers(0), batch.numbers(1));
    batch.fill(|row| apply(a.at(row), b.at(row)).filter(|&value| fits(value, precision)))
}

/// Each operation tries 128 bits, then 256, which hold any exact result that could fit.
#[derive(Clone, Copy)]
struct Scales {
    a: i32,
    b: i32,
    result: i32,
}

impl Scales {
    fn add(self, a: i128, b: i128) -> Option<i128> {
        let common = self.a.max(self.b);
        let narrow = || rescale(a, self.a, common)?.checked_add(rescale(b, self.b, common)?);
        match narrow() {
            Some(sum) => rescale(sum, common, self.result),
            None => self.finish(widen(a, common - self.a)?.checked_add(widen(b, common - self.b)?)?, common),
        }
    }

    fn multiply(self, a: i128, b: i128) -> Option<i128> {
        match a.checked_mul(b) {
            Some(product) => rescale(product, self.a + self.b, self.result),
            None => self.finish(widen(a, 0)?.checked_mul(widen(b, 0)?)?, self.a + self.b),
        }
    }

    fn divide(self, a: i128, b: i128) -> Option<i128> {
        let shift = self.result + self.b - self.a;
        match rescale(a, 0, shift) {
            _ if b == 0 => None,
            Some(dividend) if shift >= 0 => Some(divide_rounding(dividend, b)),
            _ => divide_wide(widen(a, shift.max(0))?, widen(b, (-shift).max(0))?),
        }
    }

    fn remainder(self, a: i128, b: i128, takes_divisors_sign: bool) -> Option<i128> {
        let common = self.a.max(self.b);
        let divisor = widen(b, common - self.b)?;
        let rest = widen(a, common - self.a)?.checked_rem(divisor)?;
        self.finish(if takes_divisors_sign { (rest + divisor) % divisor } else { rest }, common)
    }

    fn finish(self, exact: i256, scale: i32) -> Option<i128> {
        divide_wide(exact, widen(1, scale - self.result)?)
    }
}

/// `value * 10^zeros`
fn widen(value: i128, zeros: i32) -> Option<i256> {
    i256::from_i128(value).checked_mul(i256::from_i128(10).checked_pow(zeros.try_into().ok()?)?)
}

fn divide_wide(dividend: i256, divisor: i256) -> Option<i128> {
    let (quotient, rest) = (dividend.checked_div(divisor)?, dividend.checked_rem(divisor)?.wrapping_abs());
    let goes_away = rest >= divisor.wrapping_abs() - rest;
    (if goes_away { quotient + dividend.signum() * divisor.signum() } else { quotient }).to_i128()
}
