//! Functions of real numbers.

use std::cmp::Ordering;
use std::f64::consts::{E, LN_2, PI};

use arrow::array::{ArrayRef, make_comparator, new_null_array};
use arrow::compute::{SortOptions, interleave};
use parking_lot::Mutex;
use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::batch::Batch;
use crate::call::{BIGINT, Call, DOUBLE, Functions, INT};
use crate::operators::number_type;
use crate::{Bound, comparison_type};

pub(crate) const FUNCTIONS: Functions = &[
    ("abs", abs),
    ("sign", sign),
    ("sqrt", |call| within(call, |x| x < 0.0, f64::sqrt)),
    ("cbrt", |call| real(call, f64::cbrt)),
    ("exp", |call| real(call, f64::exp)),
    ("ln", |call| within(call, |x| x <= 0.0, f64::ln)),
    ("log", log),
    ("log2", |call| within(call, |x| x <= 0.0, |x| x.ln() / LN_2)),
    ("log10", |call| within(call, |x| x <= 0.0, f64::log10)),
    ("pow", power),
    ("power", power),
    ("sin", |call| real(call, f64::sin)),
    ("cos", |call| real(call, f64::cos)),
    ("tan", |call| real(call, f64::tan)),
    // Java has these from fdlibm, as the libm crate does, down to the last bit.
    ("asin", |call| within(call, |x| x.abs() > 1.0, libm::asin)),
    ("acos", |call| within(call, |x| x.abs() > 1.0, libm::acos)),
    ("atan", |call| real(call, libm::atan)),
    ("degrees", |call| real(call, |x| x * 180.0 / PI)),
    ("radians", |call| real(call, |x| x / 180.0 * PI)),
    ("pi", |call| call.takes(&[])?.gives(DOUBLE, |batch| batch.fill(|_| Some(PI)))),
    ("e", |call| call.takes(&[])?.gives(DOUBLE, |batch| batch.fill(|_| Some(E)))),
    ("factorial", factorial),
    ("rand", rand),
    ("width_bucket", width_bucket),
    ("greatest", |call| extreme(call, Ordering::Greater)),
    ("least", |call| extreme(call, Ordering::Less)),
];

pub(crate) fn real(call: &Call, apply: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Result<Bound> {
    within(call, |_| false, apply)
}

/// Gives NULL outside the function's domain.
fn within(
    call: &Call,
    is_outside: impl Fn(f64) -> bool + Send + Sync + 'static,
    apply: impl Fn(f64) -> f64 + Send + Sync + 'static,
) -> Result<Bound> {
    call.takes(&[DOUBLE])?.gives(DOUBLE, move |batch| {
        let x = batch.numbers(0);
        batch.fill(|row| (!is_outside(x.at(row))).then(|| apply(x.at(row))))
    })
}

fn of_two(call: &Call, apply: impl Fn(f64, f64) -> Option<f64> + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[DOUBLE, DOUBLE])?.gives(DOUBLE, move |batch| {
        let (a, b) = (batch.numbers(0), batch.numbers(1));
        batch.fill(|row| apply(a.at(row), b.at(row)))
    })
}

fn log(call: &Call) -> Result<Bound> {
    if call.len() == 1 {
        return within(call, |x| x <= 0.0, f64::ln);
    }
    of_two(call, |base, x| if base <= 1.0 || x <= 0.0 { None } else { Some(x.ln() / base.ln()) })
}

pub(crate) fn power(call: &Call) -> Result<Bound> {
    // C makes 1 of these; Java does not.
    of_two(call, |x, y| Some(if x.abs() == 1.0 && !y.is_finite() { f64::NAN } else { x.powf(y) }))
}

pub(crate) fn abs(call: &Call) -> Result<Bound> {
    let ty = match number_type(call, 0)? {
        ty @ (HiveType::Decimal { .. } | HiveType::BigInt) => ty,
        ty if ty.is_integer() => INT,
        _ => return real(call, f64::abs),
    };
    call.takes(std::slice::from_ref(&ty))?.gives(ty, |batch| {
        if batch.result.is_integer() {
            let values = batch.integers(0);
            return batch.fill_integers(|row| Some(values.at(row).wrapping_abs()));
        }
        let values = batch.numbers::<i128>(0);
        batch.fill(|row| Some(values.at(row).abs()))
    })
}

fn sign(call: &Call) -> Result<Bound> {
    if !matches!(call.ty(0), HiveType::Decimal { .. }) {
        return real(call, |x| {
            if x > 0.0 {
                1.0
            } else if x == 0.0 {
                0.0
            } else {
                -1.0
            }
        });
    }
    call.takes_unchanged(1..=1)?.gives(INT, |batch| {
        let values = batch.numbers::<i128>(0);
        batch.fill(|row| Some(values.at(row).signum() as i32))
    })
}

fn factorial(call: &Call) -> Result<Bound> {
    call.takes(&[INT])?.gives(BIGINT, |batch| {
        let n = batch.integers(0);
        batch.fill(|row| (0..=20).contains(&n.at(row)).then(|| (1..=n.at(row)).product::<i64>()))
    })
}

/// With a seed, the numbers are those of `java.util.Random`, seeded by the first row.
fn rand(call: &Call) -> Result<Bound> {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;
    let generator = Mutex::new(None);
    let bound = call.takes_at_least(0, &[BIGINT])?.gives(DOUBLE, move |batch| {
        let batch = batch.seeing_nulls();
        let Some(seed) = batch.values.first() else {
            let mut random = rand::rng();
            return batch.fill(|_| Some(rand::RngExt::random::<f64>(&mut random)));
        };
        let seed = if seed.inner().is_null(0) { 0 } else { batch.numbers::<u64>(0).at(0) };
        let mut generator = generator.lock();
        let state = generator.get_or_insert(seed ^ MULTIPLIER);
        let mut next = |bits: u32| {
            *state = state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
            *state >> (48 - bits)
        };
        batch.fill(|_| Some(((next(26) << 27) + next(27)) as f64 / (1u64 << 53) as f64))
    });
    bound.map(Bound::into_volatile)
}

fn width_bucket(call: &Call) -> Result<Bound> {
    call.takes(&[DOUBLE, DOUBLE, DOUBLE, INT])?.gives(INT, |batch| {
        let ([x, start, end], counts) = ([0, 1, 2].map(|index| batch.numbers::<f64>(index)), batch.numbers::<i32>(3));
        batch.try_fill(|row| {
            let (x, start, end, count) = (x.at(row), start.at(row), end.at(row), counts.at(row));
            if count <= 0 || start == end {
                return Err(Error::Invalid("width_bucket needs two different bounds and at least one bucket".into()));
            }
            let bucket = (f64::from(count) * (x - start) / (end - start)).floor().clamp(-1.0, count.into());
            Ok(Some((bucket + 1.0) as i32))
        })
    })
}

fn extreme(call: &Call, wanted: Ordering) -> Result<Bound> {
    call.expect_count(2..)?;
    let ty = call.types().iter().try_fold(HiveType::Void, |common, ty| comparison_type(&common, ty));
    let ty = ty.filter(HiveType::is_primitive).ok_or_else(|| call.invalid("its arguments cannot be compared"))?;
    Ok(Bound::new(vec![ty.clone(); call.len()], ty, move |batch| {
        (1..batch.values.len())
            .try_fold(batch.array(0)?, |best, index| pick(&batch, &best, &batch.array(index)?, wanted))
    }))
}

fn pick(batch: &Batch, best: &ArrayRef, other: &ArrayRef, wanted: Ordering) -> Result<ArrayRef> {
    let compare = make_comparator(other, best, SortOptions::default()).map_err(Error::internal)?;
    let choose = |row| if batch.skips(row) { (2, 0) } else { (usize::from(compare(row, row) == wanted), row) };
    let choices: Vec<_> = (0..batch.rows).map(choose).collect();
    interleave(&[best, other, &new_null_array(best.data_type(), 1)], &choices).map_err(Error::internal)
}
