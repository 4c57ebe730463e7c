//! Arithmetic and bit operators.

mod decimal;
mod time;

use arrow::array::{ArrayRef, Datum, Scalar};
use arrow::compute::kernels::numeric;
use arrow::error::ArrowError;
use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::batch::Batch;
use crate::call::{BIGINT, Call, DOUBLE, Functions, INT};
use crate::coerce::common_number;
use crate::{Bound, Value};

pub(crate) const FUNCTIONS: Functions = &[
    ("+", |call| if call.len() == 1 { positive(call) } else { arithmetic(call, Operator::Add) }),
    ("-", |call| if call.len() == 1 { negative(call) } else { arithmetic(call, Operator::Subtract) }),
    ("*", |call| arithmetic(call, Operator::Multiply)),
    ("/", |call| arithmetic(call, Operator::Divide)),
    ("%", |call| arithmetic(call, Operator::Remainder)),
    ("mod", |call| arithmetic(call, Operator::Remainder)),
    ("pmod", |call| arithmetic(call, Operator::PositiveRemainder)),
    ("div", divide_integers),
    ("positive", positive),
    ("negative", negative),
    ("&", |call| bitwise(call, |a, b| a & b)),
    ("|", |call| bitwise(call, |a, b| a | b)),
    ("^", |call| bitwise(call, |a, b| a ^ b)),
    ("~", complement),
    ("shiftleft", |call| shift(call, i32::wrapping_shl, i64::wrapping_shl)),
    ("shiftright", |call| shift(call, i32::wrapping_shr, i64::wrapping_shr)),
    ("shiftrightunsigned", |call| {
        shift(
            call,
            |a, by| a.cast_unsigned().wrapping_shr(by) as i32,
            |a, by| a.cast_unsigned().wrapping_shr(by) as i64,
        )
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    PositiveRemainder,
}

/// An argument's type as a number: text counts as DOUBLE.
pub(crate) fn number_type(call: &Call, index: usize) -> Result<HiveType> {
    match call.ty(index) {
        ty if ty.is_text() => Ok(DOUBLE),
        ty if ty.is_numeric() || *ty == HiveType::Void => Ok(ty.clone()),
        _ => Err(call.wrong_type(index, "a number")),
    }
}

fn arithmetic(call: &Call, operator: Operator) -> Result<Bound> {
    call.expect_count(2..=2)?;
    if matches!(operator, Operator::Add | Operator::Subtract) && call.types().iter().any(time::is_time) {
        return time::bind(call, operator == Operator::Subtract);
    }
    let (a, b) = (number_type(call, 0)?, number_type(call, 1)?);
    let ty = match common_number(&a, &b) {
        HiveType::Decimal { .. } if a == HiveType::Void || b == HiveType::Void => DOUBLE,
        HiveType::Decimal { .. } => return decimal::bind(call, operator),
        _ if operator == Operator::Divide => DOUBLE,
        HiveType::Void => return Ok(Bound::always_null(call.types(), HiveType::Void)),
        ty => ty,
    };
    call.takes(&[ty.clone(), ty.clone()])?.gives(ty, move |batch| match (operator, batch.result) {
        (Operator::Add, _) => with_arrow(&batch, numeric::add_wrapping),
        (Operator::Subtract, _) => with_arrow(&batch, numeric::sub_wrapping),
        (Operator::Multiply, _) => with_arrow(&batch, numeric::mul_wrapping),
        (Operator::Divide, _) => divide(&batch, |a: f64, b| a / b),
        (Operator::Remainder, HiveType::Float) => divide(&batch, |a: f32, b| a % b),
        (Operator::Remainder, HiveType::Double) => divide(&batch, |a: f64, b| a % b),
        (Operator::Remainder, _) => divide_widened(&batch, i64::wrapping_rem),
        (_, HiveType::Float) => divide(&batch, |a: f32, b| (a % b + b) % b),
        (_, HiveType::Double) => divide(&batch, |a: f64, b| (a % b + b) % b),
        (_, HiveType::BigInt) => divide(&batch, |a: i64, b| a.wrapping_rem(b).wrapping_add(b).wrapping_rem(b)),
        _ => divide_widened(&batch, |a, b| i64::from((a % b + b) as i32) % b),
    })
}

fn with_arrow(batch: &Batch, kernel: fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>) -> Result<ArrayRef> {
    let datum = |value: &Value| -> Box<dyn Datum> {
        match value.clone() {
            Value::Array(array) => Box::new(array),
            Value::Scalar(one) => Box::new(Scalar::new(one)),
        }
    };
    kernel(&*datum(&batch.values[0]), &*datum(&batch.values[1])).map_err(Error::internal)
}

/// Division by zero gives NULL.
fn divide<T: arrow::datatypes::ArrowNativeType>(batch: &Batch, apply: impl Fn(T, T) -> T) -> Result<ArrayRef> {
    let (a, b) = (batch.numbers::<T>(0), batch.numbers::<T>(1));
    batch.fill(|row| (b.at(row) != T::default()).then(|| apply(a.at(row), b.at(row))))
}

fn divide_widened(batch: &Batch, apply: impl Fn(i64, i64) -> i64) -> Result<ArrayRef> {
    let (a, b) = (batch.integers(0), batch.integers(1));
    batch.fill_integers(|row| (b.at(row) != 0).then(|| apply(a.at(row), b.at(row))))
}

/// The widest type among the arguments, which must be integers.
fn integer_type(call: &Call) -> Result<HiveType> {
    let widest = call.types().iter().enumerate().try_fold(HiveType::Void, |widest, (index, ty)| match ty {
        _ if ty.is_integer() || *ty == HiveType::Void => Ok(common_number(&widest, ty)),
        _ => Err(call.wrong_type(index, "an integer")),
    })?;
    Ok(if widest == HiveType::Void { INT } else { widest })
}

fn divide_integers(call: &Call) -> Result<Bound> {
    integer_type(call)?;
    call.takes(&[BIGINT, BIGINT])?.gives(BIGINT, |batch| divide(&batch, i64::wrapping_div))
}

fn positive(call: &Call) -> Result<Bound> {
    let ty = if time::is_interval(call.ty(0)) { call.ty(0).clone() } else { number_type(call, 0)? };
    call.takes(std::slice::from_ref(&ty))?.gives(ty, |batch| batch.array(0))
}

fn negative(call: &Call) -> Result<Bound> {
    let Bound { argument_types, result, .. } = positive(call)?;
    Ok(Bound::new(argument_types, result, |batch| match batch.result {
        HiveType::Void => batch.array(0),
        _ => numeric::neg_wrapping(&batch.array(0)?).map_err(Error::internal),
    }))
}

fn bitwise(call: &Call, apply: impl Fn(i64, i64) -> i64 + Send + Sync + 'static) -> Result<Bound> {
    let ty = integer_type(call)?;
    call.takes(&[ty.clone(), ty.clone()])?.gives(ty, move |batch| {
        let (a, b) = (batch.integers(0), batch.integers(1));
        batch.fill_integers(|row| Some(apply(a.at(row), b.at(row))))
    })
}

fn complement(call: &Call) -> Result<Bound> {
    let ty = integer_type(call)?;
    call.takes(std::slice::from_ref(&ty))?.gives(ty, |batch| {
        let values = batch.integers(0);
        batch.fill_integers(|row| Some(!values.at(row)))
    })
}

fn shift(
    call: &Call,
    int: impl Fn(i32, u32) -> i32 + Send + Sync + 'static,
    long: impl Fn(i64, u32) -> i64 + Send + Sync + 'static,
) -> Result<Bound> {
    let ty = if *call.ty(0) == BIGINT { BIGINT } else { INT };
    call.takes(&[ty.clone(), INT])?.gives(ty, move |batch| {
        let (values, by) = (batch.integers(0), batch.numbers::<u32>(1));
        match batch.result {
            HiveType::BigInt => batch.fill(|row| Some(long(values.at(row), by.at(row)))),
            _ => batch.fill(|row| Some(int(values.at(row) as i32, by.at(row)))),
        }
    })
}
