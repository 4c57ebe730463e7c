//! The patterns of Java's `SimpleDateFormat`, in American English and UTC, and printing by them.

use skep_model::{Error, Excerpt, Result};
use skep_types::datetime::{SECONDS_PER_DAY, civil_from_days};
use skep_types::integer::write_padded;

use super::calendar::{MONTHS, WEEKDAYS, weekday, year_and_elapsed};

const LETTERS: &[u8] = b"GyYMLwWDdFEuaHkKhmsSzZX";

#[derive(Clone)]
pub(super) struct DateFormat(pub Vec<Token>);

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Field { letter: u8, count: usize },
}

impl DateFormat {
    pub fn compile(pattern: &str) -> Result<Self> {
        let invalid = |problem| Error::Invalid(format!("the date pattern {} {problem}", Excerpt(pattern.as_bytes())));
        let (mut tokens, mut is_quoted) = (Vec::new(), false);
        for run in pattern.as_bytes().chunk_by(|a, b| a == b) {
            match run[0] {
                b'\'' => {
                    tokens.extend(std::iter::repeat_n(Token::Literal(b'\''), run.len() / 2));
                    is_quoted ^= run.len() % 2 == 1;
                }
                byte if is_quoted || !byte.is_ascii_alphabetic() => {
                    tokens.extend(run.iter().copied().map(Token::Literal))
                }
                letter if LETTERS.contains(&letter) => tokens.push(Token::Field { letter, count: run.len() }),
                letter => return Err(invalid(format!("has the unknown letter {}", char::from(letter)))),
            }
        }
        if is_quoted { Err(invalid("has an unclosed quote".into())) } else { Ok(Self(tokens)) }
    }

    /// `None` for a time that is millions of years away.
    pub fn write(&self, seconds: i64, millis: u32, out: &mut Vec<u8>) -> Option<()> {
        let days = Some(seconds.div_euclid(SECONDS_PER_DAY)).filter(|days| days.abs() < 1 << 30)?;
        let (year, month, day) = civil_from_days(days as i32);
        let (year, month, day) = (i64::from(year), i64::from(month), i64::from(day));
        let second = seconds.rem_euclid(SECONDS_PER_DAY);
        let hour = second / 3600;
        // An American week starts on Sunday and belongs to the year of its Saturday.
        let week = || year_and_elapsed(days + 6 - weekday(days));
        for &token in &self.0 {
            let (letter, count) = match token {
                Token::Literal(byte) => {
                    out.push(byte);
                    continue;
                }
                Token::Field { letter, count } => (letter, count),
            };
            let mut name =
                |full: &str| out.extend_from_slice(&full.as_bytes()[..if count < 4 { 3 } else { full.len() }]);
            match letter {
                b'y' => write_year(year, count, out),
                b'M' | b'L' if count < 3 => write_number(month, count, out),
                b'd' => write_number(day, count, out),
                b'H' => write_number(hour, count, out),
                b'm' => write_number(second / 60 % 60, count, out),
                b's' => write_number(second % 60, count, out),
                b'S' => write_number(millis.into(), count, out),
                b'k' => write_number((hour + 23) % 24 + 1, count, out),
                b'K' => write_number(hour % 12, count, out),
                b'h' => write_number((hour + 11) % 12 + 1, count, out),
                b'Y' => write_year(week().0, count, out),
                b'w' => write_number(week().1 / 7 + 1, count, out),
                b'W' => write_number((day - 1 + weekday(days - day + 1)) / 7 + 1, count, out),
                b'D' => write_number(year_and_elapsed(days).1 + 1, count, out),
                b'F' => write_number((day - 1) / 7 + 1, count, out),
                b'u' => write_number((weekday(days) + 6) % 7 + 1, count, out),
                b'M' | b'L' => name(MONTHS[month as usize - 1]),
                b'E' => name(WEEKDAYS[weekday(days) as usize]),
                b'a' => out.extend_from_slice(if hour < 12 { b"AM" } else { b"PM" }),
                b'G' => out.extend_from_slice(if year > 0 { b"AD" } else { b"BC" }),
                b'z' => out.extend_from_slice(if count < 4 { b"UTC" } else { b"Coordinated Universal Time" }),
                b'Z' => out.extend_from_slice(b"+0000"),
                _ => out.push(b'Z'),
            }
        }
        Some(())
    }
}

#[inline]
fn write_year(year: i64, count: usize, out: &mut Vec<u8>) {
    let of_era = if year > 0 { year } else { 1 - year };
    write_number(if count == 2 { of_era % 100 } else { of_era }, count, out);
}

#[inline]
fn write_number(value: i64, width: usize, out: &mut Vec<u8>) {
    let pair = |value: i64| [b'0' + value as u8 / 10, b'0' + value as u8 % 10];
    match (width, value) {
        (2, 0..100) => out.extend_from_slice(&pair(value)),
        (4, 0..10_000) => out.extend_from_slice([pair(value / 100), pair(value % 100)].as_flattened()),
        _ => write_padded(value as u64, width, out),
    }
}
