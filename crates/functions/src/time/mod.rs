//! The parts of dates and timestamps, and calendar arithmetic.

pub(crate) mod calendar;
pub(crate) mod epoch;
mod format;
mod parse;
pub(crate) mod zone;

use skep_model::Result;
use skep_types::HiveType;
use skep_types::datetime::{
    DATES, NANOS_PER_SECOND, SECONDS_PER_DAY, civil_from_days, date_of, parse_date, split_seconds, write_date,
};

use self::calendar::{WEEKDAYS, iso_week, monday_of, month_end, month_start, plus_months, weekday};
use self::format::DateFormat;
use crate::Bound;
use crate::batch::{Batch, Numbers, Texts};
use crate::call::{BOOLEAN, Call, DATE, DOUBLE, Functions, INT, STRING, TIMESTAMP};
use crate::digits::Rounding;
use crate::pattern::Pattern;
use crate::rounding::round_double;

pub(crate) const FUNCTIONS: Functions = &[
    ("year", |call| of_months(call, |months| months / 12, |days| civil_from_days(days).0)),
    ("month", |call| of_months(call, |months| months % 12, |days| civil_from_days(days).1 as i32)),
    ("quarter", |call| of_date(call, INT, |days| civil_from_days(days).1.div_ceil(3) as i32)),
    ("day", day),
    ("dayofmonth", day),
    ("dayofweek", |call| of_date(call, INT, |days| weekday(days.into()) as i32 + 1)),
    ("weekofyear", |call| of_date(call, INT, iso_week)),
    ("hour", |call| of_time(call, |seconds| seconds / 3600 % 24)),
    ("minute", |call| of_time(call, |seconds| seconds / 60 % 60)),
    ("second", |call| of_time(call, |seconds| seconds % 60)),
    ("to_date", |call| of_date(call, DATE, |days| days)),
    ("date_add", |call| add_days(call, 1)),
    ("date_sub", |call| add_days(call, -1)),
    ("datediff", datediff),
    ("add_months", add_months),
    ("months_between", months_between),
    ("last_day", last_day),
    ("next_day", next_day),
    ("floor_year", |call| floor_date(call, |days| period_start(days, 12))),
    ("floor_quarter", |call| floor_date(call, |days| period_start(days, 3))),
    ("floor_month", |call| floor_date(call, |days| period_start(days, 1))),
    ("floor_week", |call| floor_date(call, |days| monday_of(days.into()) as i32)),
    ("floor_day", |call| floor_date(call, |days| days)),
    ("floor_hour", |call| floor(call, |seconds| seconds - seconds.rem_euclid(3600))),
    ("floor_minute", |call| floor(call, |seconds| seconds - seconds.rem_euclid(60))),
    ("floor_second", |call| floor(call, |seconds| seconds)),
];

/// A date argument. Most functions read text more narrowly than CAST does: no `T` may follow the date.
enum Dates<'a> {
    Days(Numbers<i32>),
    Text(Texts<'a>),
}

impl<'a> Dates<'a> {
    /// The type to ask for as the first parameter.
    fn parameter(call: &Call) -> HiveType {
        if call.ty(0).is_text() { STRING } else { DATE }
    }

    fn read(batch: &Batch<'a>) -> Self {
        let is_text = batch.values[0].inner().data_type().is_string();
        if is_text { Self::Text(batch.texts(0)) } else { Self::Days(batch.numbers(0)) }
    }

    #[inline]
    fn at(&self, row: usize) -> Option<i32> {
        match self {
            Self::Days(days) => Some(days.at(row)),
            Self::Text(texts) => parse_date(texts.at(row).as_bytes()),
        }
    }
}

fn of_date(call: &Call, result: HiveType, part: impl Fn(i32) -> i32 + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[Dates::parameter(call)])?.gives(result, move |batch| {
        let dates = Dates::read(&batch);
        batch.fill(|row| dates.at(row).map(&part))
    })
}

fn of_months(
    call: &Call,
    of_interval: fn(i32) -> i32,
    part: impl Fn(i32) -> i32 + Send + Sync + 'static,
) -> Result<Bound> {
    if *call.ty(0) != HiveType::IntervalYearMonth {
        return of_date(call, INT, part);
    }
    call.takes_unchanged(1..=1)?.gives(INT, move |batch| {
        let months = batch.numbers(0);
        batch.fill(|row| Some(of_interval(months.at(row))))
    })
}

fn day(call: &Call) -> Result<Bound> {
    match call.ty(0) {
        HiveType::IntervalDayTime => of_time(call, |seconds| seconds / SECONDS_PER_DAY),
        _ => of_date(call, INT, |days| civil_from_days(days).2 as i32),
    }
}

/// `part` gets the seconds of the day, or all the seconds of an interval.
fn of_time(call: &Call, part: impl Fn(i64) -> i64 + Send + Sync + 'static) -> Result<Bound> {
    let is_interval = *call.ty(0) == HiveType::IntervalDayTime;
    call.takes(&[if is_interval { HiveType::IntervalDayTime } else { TIMESTAMP }])?.gives(INT, move |batch| {
        let values = batch.numbers::<i128>(0);
        batch.fill(|row| {
            let seconds = match values.at(row) {
                nanos if is_interval => (nanos / NANOS_PER_SECOND) as i64,
                moment => split_seconds(moment).0.rem_euclid(SECONDS_PER_DAY),
            };
            Some(part(seconds) as i32)
        })
    })
}

fn add_days(call: &Call, sign: i32) -> Result<Bound> {
    call.takes(&[Dates::parameter(call), INT])?.gives(DATE, move |batch| {
        let (dates, counts) = (Dates::read(&batch), batch.numbers::<i32>(1));
        batch
            .fill(|row| dates.at(row)?.checked_add(counts.at(row).checked_mul(sign)?).filter(|sum| DATES.contains(sum)))
    })
}

fn datediff(call: &Call) -> Result<Bound> {
    call.takes(&[DATE, DATE])?.gives(INT, |batch| {
        let (end, start) = (batch.numbers::<i32>(0), batch.numbers::<i32>(1));
        batch.fill(|row| end.at(row).checked_sub(start.at(row)))
    })
}

/// The last day of a month stays the last.
fn add_months(call: &Call) -> Result<Bound> {
    let format = Pattern::bind_or(call, 2, "yyyy-MM-dd", DateFormat::compile)?;
    call.takes_at_least(2, &[TIMESTAMP, INT, STRING])?.gives(STRING, move |batch| {
        let (moments, months, mut formats) = (batch.numbers(0), batch.numbers(1), format.read(&batch));
        batch.try_write(|row, out| {
            let (days, (seconds, nanos)) = (date_of(moments.at(row)), split_seconds(moments.at(row)));
            let Some(later) = plus_months(days, months.at(row)) else { return Ok(None) };
            let later = if days == month_end(days) { month_end(later) } else { later };
            Ok(formats.at(row)?.write(seconds + i64::from(later - days) * SECONDS_PER_DAY, nanos / 1_000_000, out))
        })
    })
}

/// Whole between equal days or last days. Otherwise the rest counts in months of 31 days.
fn months_between(call: &Call) -> Result<Bound> {
    call.takes_at_least(2, &[TIMESTAMP, TIMESTAMP, BOOLEAN])?.gives(DOUBLE, |batch| {
        let (moments, mut scratch) = ([0, 1].map(|index| batch.numbers::<i128>(index)), Vec::new());
        let rounds = (batch.values.len() > 2).then(|| batch.integers(2));
        batch.fill(|row| {
            let [a, b] = moments.each_ref().map(|moments| {
                let days = date_of(moments.at(row));
                let (year, month, day) = civil_from_days(days);
                let second = split_seconds(moments.at(row)).0 - i64::from(days - day as i32) * SECONDS_PER_DAY;
                (year * 12 + month as i32, day, days == month_end(days), second)
            });
            let rest = if a.1 == b.1 || (a.2 && b.2) { 0 } else { a.3 - b.3 };
            let months = f64::from(a.0 - b.0) + rest as f64 / (31 * SECONDS_PER_DAY) as f64;
            let is_rounded = rounds.as_ref().is_none_or(|rounds| rounds.at(row) != 0);
            Some(if is_rounded { round_double(months, 8, Rounding::HalfUp, &mut scratch) } else { months })
        })
    })
}

fn last_day(call: &Call) -> Result<Bound> {
    call.takes(&[Dates::parameter(call)])?.gives(STRING, |batch| {
        let dates = Dates::read(&batch);
        batch.write_some(|row, out| dates.at(row).map(|days| write_date(month_end(days), out)))
    })
}

/// A function of a date and a word that gives a date as text.
fn by_word(call: &Call, apply: impl Fn(i32, &str) -> Option<i32> + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[Dates::parameter(call), STRING])?.gives(STRING, move |batch| {
        let (dates, words) = (Dates::read(&batch), batch.texts(1));
        batch.write_some(|row, out| apply(dates.at(row)?, words.at(row)).map(|days| write_date(days, out)))
    })
}

fn next_day(call: &Call) -> Result<Bound> {
    by_word(call, |days, word| {
        let is_named = |name: &&str| [&name[..2], &name[..3], name].iter().any(|form| form.eq_ignore_ascii_case(word));
        let wanted = WEEKDAYS.iter().position(is_named)? as i64;
        Some(days + 1 + (wanted - weekday(days.into()) - 1).rem_euclid(7) as i32)
    })
}

pub(crate) fn truncate(call: &Call) -> Result<Bound> {
    by_word(call, |days, word| match word {
        "MONTH" | "MON" | "MM" => Some(period_start(days, 1)),
        "QUARTER" | "Q" => Some(period_start(days, 3)),
        "YEAR" | "YYYY" | "YY" => Some(period_start(days, 12)),
        _ => None,
    })
}

fn period_start(days: i32, months: u32) -> i32 {
    let (year, month, _) = civil_from_days(days);
    month_start(year.into(), ((month - 1) / months * months + 1).into()) as i32
}

fn floor_date(call: &Call, start: fn(i32) -> i32) -> Result<Bound> {
    floor(call, move |seconds| i64::from(start(seconds.div_euclid(SECONDS_PER_DAY) as i32)) * SECONDS_PER_DAY)
}

fn floor(call: &Call, start: impl Fn(i64) -> i64 + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[TIMESTAMP])?.gives(TIMESTAMP, move |batch| {
        let moments = batch.numbers(0);
        batch.fill(|row| Some(i128::from(start(split_seconds(moments.at(row)).0)) * NANOS_PER_SECOND))
    })
}
