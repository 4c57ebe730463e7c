//! Sums and differences of dates, timestamps and intervals. A result outside the years 0 to 9999 is NULL.

use skep_model::Result;
use skep_types::HiveType::{self, Date, IntervalDayTime, IntervalYearMonth, Timestamp, Void};
use skep_types::datetime::{NANOS_PER_DAY, TIMESTAMPS, date_of};

use crate::Bound;
use crate::call::Call;
use crate::time::calendar::plus_months;

pub(super) fn is_interval(ty: &HiveType) -> bool {
    matches!(ty, IntervalYearMonth | IntervalDayTime)
}

pub(super) fn is_time(ty: &HiveType) -> bool {
    is_interval(ty) || matches!(ty, Date | Timestamp)
}

pub(super) fn bind(call: &Call, subtracts: bool) -> Result<Bound> {
    let sign = if subtracts { -1 } else { 1 };
    match (call.ty(0), call.ty(1)) {
        (Void, ty) | (ty, Void) => Ok(Bound::always_null(call.types(), ty.clone())),
        (IntervalYearMonth, IntervalYearMonth) => call.takes_unchanged(..)?.gives(IntervalYearMonth, move |batch| {
            let (a, b) = (batch.numbers::<i32>(0), batch.numbers::<i32>(1));
            batch.fill(|row| a.at(row).checked_add(b.at(row).checked_mul(sign)?))
        }),
        (Date | Timestamp, IntervalYearMonth) => add_months(call, 0, sign),
        (IntervalYearMonth, Date | Timestamp) if !subtracts => add_months(call, 1, sign),
        (IntervalDayTime, IntervalDayTime) => {
            add_nanos(call, [IntervalDayTime, IntervalDayTime, IntervalDayTime], sign)
        }
        (Date | Timestamp, IntervalDayTime) => add_nanos(call, [Timestamp, IntervalDayTime, Timestamp], sign),
        (IntervalDayTime, Date | Timestamp) if !subtracts => {
            add_nanos(call, [IntervalDayTime, Timestamp, Timestamp], sign)
        }
        (Date | Timestamp, Date | Timestamp) if subtracts => {
            add_nanos(call, [Timestamp, Timestamp, IntervalDayTime], sign)
        }
        _ => Err(call.invalid("a date or timestamp goes with an interval; see also date_add and datediff")),
    }
}

fn add_nanos(call: &Call, [a, b, result]: [HiveType; 3], sign: i32) -> Result<Bound> {
    let longest = i128::from(i32::MAX) * NANOS_PER_DAY;
    let range = if result == Timestamp { TIMESTAMPS } else { -longest..=longest };
    call.takes(&[a, b])?.gives(result, move |batch| {
        let (a, b) = (batch.numbers::<i128>(0), batch.numbers::<i128>(1));
        batch.fill(|row| Some(a.at(row) + b.at(row) * i128::from(sign)).filter(|sum| range.contains(sum)))
    })
}

/// `moment` is the place of the date or timestamp among the two arguments.
fn add_months(call: &Call, moment: usize, sign: i32) -> Result<Bound> {
    call.takes_unchanged(..)?.gives(call.ty(moment).clone(), move |batch| {
        let months = batch.numbers::<i32>(1 - moment);
        let later = |days, row| plus_months(days, months.at(row).checked_mul(sign)?);
        if *batch.result == Date {
            let days = batch.numbers(moment);
            return batch.fill(|row| later(days.at(row), row));
        }
        let moments = batch.numbers::<i128>(moment);
        batch.fill(|row| {
            let days = date_of(moments.at(row));
            Some(moments.at(row) + i128::from(later(days, row)? - days) * NANOS_PER_DAY)
        })
    })
}
