//! DATE as days and TIMESTAMP as nanoseconds since 1970, in the proleptic Gregorian calendar of years 0 to 9999.

use std::ops::RangeInclusive;

use crate::integer::{self, parse_digits, split_digits};
use crate::string::trim;

pub const NANOS_PER_MILLI: i128 = 1_000_000;
pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const SECONDS_PER_DAY: i64 = 86_400;
pub const NANOS_PER_DAY: i128 = SECONDS_PER_DAY as i128 * NANOS_PER_SECOND;

/// From 0000-01-01 to 9999-12-31.
pub const DATES: RangeInclusive<i32> = -719_528..=2_932_896;
pub const TIMESTAMPS: RangeInclusive<i128> =
    *DATES.start() as i128 * NANOS_PER_DAY..=(*DATES.end() as i128 + 1) * NANOS_PER_DAY - 1;

/// The calendar repeats every 400 years. Counting from 1 March of year 0 puts each leap day at a year's end.
const DAYS_PER_CYCLE: i64 = 146_097;
const DAYS_FROM_FIRST_MARCH: i64 = 719_468;

pub fn days_in_month(year: i32, month: u32) -> u32 {
    match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// `None` for a date that does not exist or is outside [`DATES`].
#[inline]
pub fn days_from_civil(year: i32, month: u32, day: u32) -> Option<i32> {
    if !(0..=9999).contains(&year) || !(1..=12).contains(&month) || !(1..=days_in_month(year, month)).contains(&day) {
        return None;
    }
    let year = (year + 400 - i32::from(month < 3)) as u32;
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    Some((i64::from(days) - DAYS_PER_CYCLE - DAYS_FROM_FIRST_MARCH) as i32)
}

/// The year, month and day.
#[inline]
pub fn civil_from_days(days: i32) -> (i32, u32, u32) {
    let days = i64::from(days) + DAYS_FROM_FIRST_MARCH;
    let in_cycle = days.rem_euclid(DAYS_PER_CYCLE) as u32;
    let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
    let in_year = in_cycle - (year * 365 + year / 4 - year / 100);
    let from_march = (5 * in_year + 2) / 153;
    let month = (from_march + 2) % 12 + 1;
    let year = days.div_euclid(DAYS_PER_CYCLE) as i32 * 400 + year as i32 + i32::from(month < 3);
    (year, month, in_year - (153 * from_march + 2) / 5 + 1)
}

/// Whole seconds, rounded down, and the nanoseconds after them.
#[inline]
pub fn split_seconds(timestamp: i128) -> (i64, u32) {
    const NANOS: i64 = NANOS_PER_SECOND as i64;
    match i64::try_from(timestamp) {
        Ok(small) => (small.div_euclid(NANOS), small.rem_euclid(NANOS) as u32),
        Err(_) => (timestamp.div_euclid(NANOS_PER_SECOND) as i64, timestamp.rem_euclid(NANOS_PER_SECOND) as u32),
    }
}

/// The day that a timestamp falls on.
#[inline]
pub fn date_of(timestamp: i128) -> i32 {
    split_seconds(timestamp).0.div_euclid(SECONDS_PER_DAY) as i32
}

/// `y-M-d` between blanks. Whatever follows a space is ignored.
#[inline]
pub fn parse_date(text: &[u8]) -> Option<i32> {
    let (days, rest) = take_date(trim(text))?;
    matches!(rest, [] | [b' ', ..]).then_some(days)
}

/// `y-M-d H:m:s` between blanks, with up to nine fraction digits, or with `T` for the space. A date alone is `None`.
#[inline]
pub fn parse_timestamp(text: &[u8]) -> Option<i128> {
    let (days, [b' ' | b'T', time @ ..]) = take_date(trim(text))? else { return None };
    Some(i128::from(days) * NANOS_PER_DAY + parse_time(time)?)
}

/// Nanoseconds from `H:m:s` with an optional fraction.
#[inline]
pub(crate) fn parse_time(text: &[u8]) -> Option<i128> {
    let (hour @ 0..24, [b':', rest @ ..]) = take_number(text)? else { return None };
    let (minute @ 0..60, [b':', rest @ ..]) = take_number(rest)? else { return None };
    let (second @ 0..60, rest) = take_number(rest)? else { return None };
    let nanos = match rest {
        [] => 0,
        [b'.', fraction @ ..] => parse_nanos(fraction)?,
        _ => return None,
    };
    Some((i64::from(hour * 3600 + minute * 60 + second) * NANOS_PER_SECOND as i64 + nanos).into())
}

/// The nanoseconds that one to nine fraction digits stand for.
#[inline]
pub(crate) fn parse_nanos(fraction: &[u8]) -> Option<i64> {
    let missing = 9usize.checked_sub(fraction.len())?;
    Some(parse_digits(fraction)? * 10i64.pow(missing as u32))
}

#[inline]
fn take_date(text: &[u8]) -> Option<(i32, &[u8])> {
    let (year, [b'-', rest @ ..]) = take_number(text)? else { return None };
    let (month, [b'-', rest @ ..]) = take_number(rest)? else { return None };
    let (day, rest) = take_number(rest)?;
    Some((days_from_civil(year.try_into().ok()?, month, day)?, rest))
}

#[inline]
fn take_number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = split_digits(text);
    Some((parse_digits(digits)?.try_into().ok()?, rest))
}

/// `yyyy-MM-dd`
pub fn write_date(days: i32, out: &mut Vec<u8>) {
    let (year, month, day) = civil_from_days(days);
    if let Ok(year @ 0..10_000) = u32::try_from(year) {
        out.extend_from_slice([two_digits(year / 100), two_digits(year % 100)].as_flattened());
    } else {
        out.push(if year < 0 { b'-' } else { b'+' });
        integer::write_padded(year.unsigned_abs().into(), 4, out);
    }
    let ([m0, m1], [d0, d1]) = (two_digits(month), two_digits(day));
    out.extend_from_slice(&[b'-', m0, m1, b'-', d0, d1]);
}

/// `yyyy-MM-dd HH:mm:ss`, then any fraction without its trailing zeros.
pub fn write_timestamp(timestamp: i128, out: &mut Vec<u8>) {
    let (seconds, nanos) = split_seconds(timestamp);
    write_date(seconds.div_euclid(SECONDS_PER_DAY) as i32, out);
    write_time(seconds.rem_euclid(SECONDS_PER_DAY) as u32, out);
    if nanos > 0 {
        out.push(b'.');
        integer::write_padded(nanos.into(), 9, out);
        while out.pop_if(|last| *last == b'0').is_some() {}
    }
}

/// A space, then `HH:mm:ss`.
pub(crate) fn write_time(second_of_day: u32, out: &mut Vec<u8>) {
    let [[h0, h1], [m0, m1], [s0, s1]] =
        [second_of_day / 3600, second_of_day / 60 % 60, second_of_day % 60].map(two_digits);
    out.extend_from_slice(&[b' ', h0, h1, b':', m0, m1, b':', s0, s1]);
}

#[inline]
fn two_digits(value: u32) -> [u8; 2] {
    [b'0' + (value / 10) as u8, b'0' + (value % 10) as u8]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_round_trip_over_the_whole_calendar() {
        assert_eq!(parse_date(b"0000-01-01"), Some(*DATES.start()));
        assert_eq!(parse_date(b" 1970-1-1 and more"), Some(0));
        assert_eq!(parse_date(b"9999-12-31"), Some(*DATES.end()));
        for days in DATES.step_by(97) {
            let mut text = Vec::new();
            write_date(days, &mut text);
            assert_eq!(parse_date(&text), Some(days));
        }
    }

    #[test]
    fn timestamps_round_trip() {
        for text in ["1969-12-31 23:59:59.123456789", "0001-01-01 00:00:00", "9999-12-31 23:59:59.000001"] {
            let mut out = Vec::new();
            write_timestamp(parse_timestamp(text.as_bytes()).unwrap(), &mut out);
            assert_eq!(out, text.as_bytes());
        }
        assert_eq!(parse_timestamp(b"1970-1-1T0:0:1.5"), Some(1_500_000_000));
    }

    #[test]
    fn what_does_not_exist_does_not_roll_over() {
        for text in ["2024-02-30", "1900-02-29", "2024-13-01", "2024-01-02T03:04:05", "10000-01-01"] {
            assert_eq!(parse_date(text.as_bytes()), None, "{text}");
        }
        for time in ["", " 24:00:00", " 01:02", " 01:02:03Z", " 01:02:03.1234567890"] {
            assert_eq!(parse_timestamp(format!("2024-01-02{time}").as_bytes()), None, "{time}");
        }
    }
}
