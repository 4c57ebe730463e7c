//! The proleptic Gregorian calendar, on days since 1970.

use skep_types::datetime::{civil_from_days, days_from_civil, days_in_month};

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// 0 is Sunday.
pub(super) fn weekday(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

pub(super) fn monday_of(days: i64) -> i64 {
    days - (weekday(days) + 6) % 7
}

/// The first day of a month of any year. January is 1, and months beyond the year roll over.
pub(super) fn month_start(year: i64, month: i64) -> i64 {
    const DAYS_IN_400_YEARS: i64 = 146_097;
    let (year, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1);
    let in_cycle = days_from_civil(year.rem_euclid(400) as i32, month as u32, 1).expect("the date exists");
    year.div_euclid(400) * DAYS_IN_400_YEARS + i64::from(in_cycle)
}

/// The year of a day, and how many days of that year came before it.
pub(super) fn year_and_elapsed(days: i64) -> (i64, i64) {
    let year = civil_from_days(days as i32).0.into();
    (year, days - month_start(year, 1))
}

/// The week of ISO 8601, which belongs to the year of its Thursday.
pub(super) fn iso_week(days: i32) -> i32 {
    (year_and_elapsed(monday_of(days.into()) + 3).1 / 7 + 1) as i32
}

pub(super) fn month_end(days: i32) -> i32 {
    let (year, month, day) = civil_from_days(days);
    days + (days_in_month(year, month) - day) as i32
}

/// The same day of a later month, or its last day if it is too short.
pub(crate) fn plus_months(days: i32, months: i32) -> Option<i32> {
    let (year, month, day) = civil_from_days(days);
    let total = (year * 12 + month as i32 - 1).checked_add(months)?;
    let (year, month) = (total.div_euclid(12), total.rem_euclid(12) as u32 + 1);
    days_from_civil(year, month, day.min(days_in_month(year, month)))
}
