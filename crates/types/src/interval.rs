//! INTERVAL YEAR TO MONTH as months, and INTERVAL DAY TO SECOND as nanoseconds.

use crate::datetime::{NANOS_PER_DAY, SECONDS_PER_DAY, parse_time, split_seconds, write_time};
use crate::integer::{self, parse_digits, split_digits, split_sign};
use crate::string::trim;

/// `y-m`, with an optional sign.
pub fn parse_year_month(text: &[u8]) -> Option<i32> {
    let (negative, unsigned) = split_sign(trim(text));
    let (years, [b'-', months @ ..]) = split_digits(unsigned) else { return None };
    let months = parse_digits(months).filter(|&months| months < 12)?;
    let total = parse_digits(years)?.checked_mul(12)?.checked_add(months)?;
    (if negative { -total } else { total }).try_into().ok()
}

/// `d H:m:s`, with an optional sign and fraction.
pub fn parse_day_time(text: &[u8]) -> Option<i128> {
    let (negative, unsigned) = split_sign(trim(text));
    let (days, [b' ', time @ ..]) = split_digits(unsigned) else { return None };
    let total = i128::from(i32::try_from(parse_digits(days)?).ok()?) * NANOS_PER_DAY + parse_time(time)?;
    Some(if negative { -total } else { total })
}

pub fn write_year_month(months: i32, out: &mut Vec<u8>) {
    if months < 0 {
        out.push(b'-');
    }
    integer::write(months.unsigned_abs() / 12, out);
    out.push(b'-');
    integer::write(months.unsigned_abs() % 12, out);
}

/// Always with nine fraction digits.
pub fn write_day_time(nanos: i128, out: &mut Vec<u8>) {
    if nanos < 0 {
        out.push(b'-');
    }
    let (seconds, nanos) = split_seconds(nanos.saturating_abs());
    integer::write(seconds.div_euclid(SECONDS_PER_DAY), out);
    write_time(seconds.rem_euclid(SECONDS_PER_DAY) as u32, out);
    out.push(b'.');
    integer::write_padded(nanos.into(), 9, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_covers_every_field() {
        let mut out = Vec::new();
        write_year_month(parse_year_month(b"-1-2").unwrap(), &mut out);
        write_day_time(parse_day_time(b"-0 2:3:4.5").unwrap(), &mut out);
        assert_eq!(out, b"-1-2-0 02:03:04.500000000");
        assert_eq!((parse_year_month(b"-1-2"), parse_year_month(b"1-12")), (Some(-14), None));
    }
}
