//! Hive's timestamps in Parquet, little-endian:
//!
//! ```text
//! nanoseconds of the day: i64 | Julian day number: i32
//! ```
//!
//! Before 1582-10-15, Hive 3 and Spark 2 number a date's day as if it were of the Julian calendar.

use skep_types::datetime::{NANOS_PER_DAY, civil_from_days, date_of, days_from_civil};

pub const BYTES: usize = 12;
const DAY_NUMBER_OF_1970: i64 = 2_440_588;
/// 1582-10-15, in days since 1970.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const DAYS_SKIPPED_BY_THE_REFORM: i64 = 10;
/// 0000-03-01 in the Julian calendar, in days since 1970.
const JULIAN_MARCH_OF_YEAR_0: i64 = -719_470;
const DAYS_PER_FOUR_YEARS: i64 = 1461;

/// In Hive's calendar. None for the ten days that it lacks.
pub fn encode(timestamp: i128) -> Option<[u8; BYTES]> {
    let date = date_of(timestamp);
    let nanos = (timestamp - i128::from(date) * NANOS_PER_DAY) as i64;
    let day = match i64::from(date) {
        day @ FIRST_GREGORIAN_DAY.. => day,
        day if day >= FIRST_GREGORIAN_DAY - DAYS_SKIPPED_BY_THE_REFORM => return None,
        _ => day_of_julian_date(civil_from_days(date)),
    };
    let mut bytes = [0; BYTES];
    bytes[..8].copy_from_slice(&nanos.to_le_bytes());
    bytes[8..].copy_from_slice(&((day + DAY_NUMBER_OF_1970) as i32).to_le_bytes());
    Some(bytes)
}

pub fn decode(&[nanos @ .., a, b, c, d]: &[u8; BYTES], has_julian_dates: bool) -> i128 {
    let (nanos, day) = (i64::from_le_bytes(nanos), i64::from(i32::from_le_bytes([a, b, c, d])) - DAY_NUMBER_OF_1970);
    let time_on = |day: i64| i128::from(day) * NANOS_PER_DAY + i128::from(nanos);
    if nanos < 0 {
        // Spark's count of microseconds wrapped around.
        return i128::from((time_on(day) / 1000) as i64) * 1000;
    }
    time_on(if has_julian_dates && day < FIRST_GREGORIAN_DAY { same_gregorian_date(day).unwrap_or(day) } else { day })
}

/// Years are counted from March, so that a leap day comes last.
fn day_of_julian_date((year, month, day): (i32, u32, u32)) -> i64 {
    let (year, month) = (i64::from(year) - i64::from(month < 3), i64::from((month + 9) % 12));
    JULIAN_MARCH_OF_YEAR_0 + (year * DAYS_PER_FOUR_YEARS).div_euclid(4) + (153 * month + 2) / 5 + i64::from(day) - 1
}

/// The day whose Gregorian date is written as this day's Julian one is. A leap day that it lacks becomes March 1.
fn same_gregorian_date(day: i64) -> Option<i64> {
    let days = day - JULIAN_MARCH_OF_YEAR_0;
    let year = (4 * days + 3).div_euclid(DAYS_PER_FOUR_YEARS);
    let day_of_year = days - (year * DAYS_PER_FOUR_YEARS).div_euclid(4);
    // Counting back from the next March also reaches January and February of the year 0.
    let first_march = |year: i64| days_from_civil(year.try_into().ok()?, 3, 1).map(i64::from);
    Some(first_march(year).or_else(|| Some(first_march(year + 1)? - 366))? + day_of_year)
}

#[cfg(test)]
mod tests {
    use skep_types::datetime::{DATES, parse_timestamp};

    use super::*;

    fn day_number(time: &str) -> Option<i32> {
        let [.., a, b, c, d] = encode(parse_timestamp(time.as_bytes()).unwrap())?;
        Some(i32::from_le_bytes([a, b, c, d]))
    }

    #[test]
    fn days_are_numbered_across_the_calendar_reform() {
        assert_eq!(day_number("1582-10-15 00:00:00"), Some(2_299_161));
        assert_eq!(day_number("1582-10-14 23:59:59"), None);
        assert_eq!(day_number("1582-10-04 23:59:59"), Some(2_299_160));
        assert_eq!(day_number("0001-01-01 00:00:00"), Some(1_721_424));
    }

    #[test]
    fn times_of_all_years_come_back() {
        for day in DATES.step_by(29) {
            let time = i128::from(day) * NANOS_PER_DAY + 86_399_999_999_999;
            assert!(encode(time).is_none_or(|bytes| decode(&bytes, true) == time), "day {day}");
        }
    }
}
