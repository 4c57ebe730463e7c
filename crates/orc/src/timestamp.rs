//! A timestamp is stored as seconds since 2015-01-01 00:00 in the writer's zone, and nanoseconds.
//!
//! The nanoseconds lose their trailing zeros: `digits << 3 | (zeros - 1)`, or `nanoseconds << 3` with under two zeros.
//! Java divides its milliseconds toward zero, so a time before 1970 with a fraction of 1 ms or more is stored one second late.

use chrono::{DateTime, Offset, TimeZone};
use chrono_tz::Tz;
use skep_types::datetime::{NANOS_PER_MILLI, NANOS_PER_SECOND, split_seconds};

use crate::Damage;

const UTC_BASE: i64 = 1_420_070_400;

/// The stored pair, for a writer in UTC. None in the last second of 1969, which would read as the first of 1970.
pub fn encode(timestamp: i128) -> Option<(i64, i64)> {
    let (mut seconds, nanos) = split_seconds(timestamp);
    let nanos = i64::from(nanos);
    if seconds < 0 && i128::from(nanos) >= NANOS_PER_MILLI {
        seconds = Some(seconds + 1).filter(|&late| late < 0)?;
    }
    if nanos == 0 || nanos % 100 != 0 {
        return Some((seconds - UTC_BASE, nanos << 3));
    }
    let (mut digits, mut zeros) = (nanos / 100, 2);
    while digits % 10 == 0 {
        digits /= 10;
        zeros += 1;
    }
    Some((seconds - UTC_BASE, digits << 3 | (zeros - 1)))
}

/// Gives back the time that the writer's clock showed.
pub struct Decoder {
    zone: Tz,
    base: i64,
}

impl Decoder {
    pub fn new(zone: Tz) -> Self {
        let base = zone.with_ymd_and_hms(2015, 1, 1, 0, 0, 0).earliest().map_or(UTC_BASE, |base| base.timestamp());
        Self { zone, base }
    }

    pub fn decode(&self, seconds: i64, nanos: i64) -> Result<i128, Damage> {
        const OUT_OF_RANGE: Damage = "a timestamp is out of range";
        let scale = if nanos & 7 == 0 { 1 } else { 10i128.pow((nanos & 7) as u32 + 1) };
        // Arrow's writer stores negative nanoseconds.
        let nanos = Some(i128::from(nanos >> 3) * scale).filter(|nanos| nanos.abs() < NANOS_PER_SECOND);
        let nanos = nanos.ok_or(OUT_OF_RANGE)?;
        let mut seconds = seconds.saturating_add(self.base);
        if seconds < 0 && nanos >= NANOS_PER_MILLI {
            seconds = seconds.saturating_sub(1);
        }
        if self.zone != Tz::UTC {
            let instant = DateTime::from_timestamp(seconds, 0).ok_or(OUT_OF_RANGE)?;
            seconds += i64::from(self.zone.offset_from_utc_datetime(&instant.naive_utc()).fix().local_minus_utc());
        }
        Ok(i128::from(seconds) * NANOS_PER_SECOND + nanos)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_come_back_on_both_sides_of_1970() {
        let decoder = Decoder::new(Tz::UTC);
        for seconds in [-62_135_596_800i128, -2, 0, 253_402_300_799] {
            for nanos in [0, 1, 100, 999_999, 1_000_000, 100_000_000, 999_999_999] {
                let time = seconds * NANOS_PER_SECOND + nanos;
                let (seconds, nanos) = encode(time).unwrap();
                assert_eq!(decoder.decode(seconds, nanos), Ok(time));
            }
        }
        assert_eq!(encode(1_000), Some((-UTC_BASE, 0x0a)));
        assert_eq!(encode(-1_000_000), None);
    }

    #[test]
    fn summer_time_in_the_writers_zone_is_undone() {
        let july_first = 181 * 86_400;
        let time = Decoder::new(Tz::America__Los_Angeles).decode(july_first - 3_600, 0);
        assert_eq!(time, Ok(i128::from(UTC_BASE + july_first) * NANOS_PER_SECOND));
    }
}
