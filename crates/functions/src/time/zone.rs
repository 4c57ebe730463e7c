//! Time zones by Java's names.

use chrono::{DateTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::Tz;
use skep_types::datetime::SECONDS_PER_DAY;

use super::calendar::{month_start, weekday, year_and_elapsed};

/// Java's three-letter names that the tz database lacks, or defines otherwise.
const SHORT_NAMES: &str = "ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires \
    ART=Africa/Cairo AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare \
    CNT=America/St_Johns CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris \
    IET=America/Indiana/Indianapolis IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia NET=Asia/Yerevan \
    NST=Pacific/Auckland PLT=Asia/Karachi PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles \
    SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh EST=-05:00 MST=-07:00 HST=-10:00 Z=UTC";

#[derive(Clone, Copy)]
pub enum Zone {
    /// Seconds east of Greenwich.
    Fixed(i32),
    Named(Tz),
}

impl Zone {
    /// A name, or an offset such as `+08:00`, `GMT+8` or `UTC-0330`.
    pub fn find(name: &str) -> Option<Self> {
        let name = SHORT_NAMES.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap_or(name);
        let offset = ["GMT", "UTC", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        match take_offset(offset.as_bytes()) {
            Some((seconds, [])) => Some(Self::Fixed(seconds)),
            _ => name.parse().ok().map(Self::Named),
        }
    }

    /// As `java.util.TimeZone`, which knows an offset only after `GMT`, and takes any unknown name for UTC.
    pub fn find_or_utc(name: &str) -> Self {
        match Self::find(name) {
            Some(Self::Fixed(_)) if name.starts_with(['+', '-', 'U']) => Self::Fixed(0),
            zone => zone.unwrap_or(Self::Fixed(0)),
        }
    }

    /// The offset at an instant, in seconds.
    pub fn offset_at(self, utc_seconds: i64) -> i32 {
        match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => zone.offset_from_utc_datetime(&tabulated(utc_seconds)).fix().local_minus_utc(),
        }
    }

    /// The offset of a time on the wall. In a gap or an overlap, it is the one before the change.
    pub fn offset_of_local(self, local_seconds: i64) -> i32 {
        let Self::Named(zone) = self else { return self.offset_at(local_seconds) };
        match zone.offset_from_local_datetime(&tabulated(local_seconds)).earliest() {
            Some(offset) => offset.fix().local_minus_utc(),
            None => self.offset_at(local_seconds - SECONDS_PER_DAY),
        }
    }
}

/// The library's tables end with 2099. A later time moves to an earlier year with the same weekdays.
fn tabulated(seconds: i64) -> NaiveDateTime {
    const YEAR_2099: i64 = 4_070_908_800;
    let mut shift = 0;
    if seconds >= YEAR_2099 {
        let march = month_start(year_and_elapsed(seconds / SECONDS_PER_DAY).0, 3);
        let twin = (2088..2099).map(|year| month_start(year, 3)).find(|&twin| weekday(twin) == weekday(march));
        shift = twin.map_or(0, |twin| (march - twin) * SECONDS_PER_DAY);
    }
    DateTime::from_timestamp(seconds - shift, 0).unwrap_or_default().naive_utc()
}

/// Reads a sign and `h`, `hh`, `hhmm`, `h:mm` or `hh:mm`. Returns the seconds and the rest.
pub(super) fn take_offset(text: &[u8]) -> Option<(i32, &[u8])> {
    let number = |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
    let (sign, text) = match text {
        [b'+', rest @ ..] => (1, rest),
        [b'-', rest @ ..] => (-1, rest),
        _ => return None,
    };
    let count = text.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
    let (hours, minutes, rest) = match text.split_at(count) {
        ([], _) => return None,
        (digits, rest) if count > 2 => (number(digits) / 100, number(digits) % 100, rest),
        (digits, &[b':', m0 @ b'0'..=b'9', m1 @ b'0'..=b'9', ref rest @ ..]) => {
            (number(digits), number(&[m0, m1]), rest)
        }
        (digits, rest) => (number(digits), 0, rest),
    };
    (hours < 24 && minutes < 60).then_some((sign * (hours * 3600 + minutes * 60), rest))
}

/// The name of the session's zone: `hive.local.time.zone`, or else the process's.
pub fn session_zone(settings: &skep_model::Config) -> String {
    let chosen = settings.get("hive.local.time.zone").filter(|zone| !zone.eq_ignore_ascii_case("local"));
    let variable = || std::env::var("TZ").ok().map(|zone| zone.trim_start_matches(':').to_owned());
    let named = chosen.or_else(variable).filter(|zone| !zone.is_empty());
    named.or_else(|| iana_time_zone::get_timezone().ok()).unwrap_or_else(|| "UTC".into())
}
