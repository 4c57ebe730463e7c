//! Hive's timestamps in Parquet, little-endian. As in Hive 3, the calendar is Gregorian for all years.
//!
//! ```text
//! nanoseconds of the day: i64 | Julian day number: i32
//! ```

use skep_types::datetime::{NANOS_PER_DAY, date_of};

pub const BYTES: usize = 12;
const DAY_NUMBER_OF_1970: i32 = 2_440_588;

pub fn encode(timestamp: i128) -> [u8; BYTES] {
    let date = date_of(timestamp);
    let nanos = (timestamp - i128::from(date) * NANOS_PER_DAY) as i64;
    let mut bytes = [0; BYTES];
    bytes[..8].copy_from_slice(&nanos.to_le_bytes());
    bytes[8..].copy_from_slice(&date.wrapping_add(DAY_NUMBER_OF_1970).to_le_bytes());
    bytes
}

pub fn decode(&[nanos @ .., a, b, c, d]: &[u8; BYTES]) -> i128 {
    let day = i128::from(i32::from_le_bytes([a, b, c, d])) - i128::from(DAY_NUMBER_OF_1970);
    let nanos = i64::from_le_bytes(nanos);
    let time = day * NANOS_PER_DAY + i128::from(nanos);
    // Spark leaves negative nanoseconds where its count of microseconds wrapped around.
    if nanos < 0 { i128::from((time / 1000) as i64) * 1000 } else { time }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_nanosecond_of_1969_ends_its_day() {
        let bytes = encode(-1);
        assert_eq!(bytes[..8], 86_399_999_999_999i64.to_le_bytes());
        assert_eq!(bytes[8..], 2_440_587i32.to_le_bytes());
        assert_eq!(decode(&bytes), -1);
    }
}
