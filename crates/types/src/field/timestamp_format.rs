//! The entries of `timestamp.formats`: Joda's patterns and Hive's named forms. They are only read.

use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};

use crate::datetime::{self, NANOS_PER_DAY, NANOS_PER_SECOND, TIMESTAMPS, days_from_civil};
use crate::decimal;
use crate::integer::{parse_digits, split_digits};

const MONTHS: &str = "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
const NUMBER_LETTERS: &[u8] = b"yYuMdDHhkKmsS";
const OTHER_LETTERS: &[u8] = b"aEZXz";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimestampFormat {
    Millis,
    Pattern(Vec<Token>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Token {
    Literal(u8),
    /// A letter, and how often it is repeated.
    Letters(u8, usize),
}

impl Token {
    fn is_number(self) -> bool {
        matches!(self, Self::Letters(letter, count) if NUMBER_LETTERS.contains(&letter) && (letter != b'M' || count < 3))
    }
}

impl TimestampFormat {
    /// Entries are parted by commas; `\,` is a comma within one.
    pub fn parse_list(list: &str) -> Result<Vec<Self>> {
        let mut formats = Vec::new();
        for entry in list.replace("\\,", "\0").split(',').map(|entry| entry.trim().replace('\0', ",")) {
            match entry.to_ascii_lowercase().as_str() {
                "" => {}
                "millis" => formats.push(Self::Millis),
                "rfc1123" => formats.push(Self::pattern("EEE, d MMM yyyy HH:mm:ss Z")?),
                "iso8601" => {
                    for tail in ["Z", ".SZ"] {
                        formats.push(Self::pattern(&format!("yyyy-MM-dd'T'HH:mm:ss{tail}"))?);
                    }
                }
                _ => formats.push(Self::pattern(&entry)?),
            }
        }
        Ok(formats)
    }

    fn pattern(pattern: &str) -> Result<Self> {
        let (mut tokens, mut quoted) = (Vec::new(), false);
        for run in pattern.as_bytes().chunk_by(|a, b| a == b) {
            match run[0] {
                b'\'' => {
                    tokens.extend(std::iter::repeat_n(Token::Literal(b'\''), run.len() / 2));
                    quoted ^= run.len() % 2 == 1;
                }
                byte if quoted || !byte.is_ascii_alphabetic() => {
                    tokens.extend(run.iter().map(|_| Token::Literal(byte)))
                }
                letter if NUMBER_LETTERS.contains(&letter) || OTHER_LETTERS.contains(&letter) => {
                    tokens.push(Token::Letters(letter, run.len()));
                }
                letter => {
                    let letter = char::from(letter);
                    return Err(Error::Unsupported(format!("the letter {letter} in timestamp.formats ({pattern})")));
                }
            }
        }
        Ok(Self::Pattern(tokens))
    }

    /// Keeps every fraction digit. A missing date is 1970-01-01, and a time with an offset becomes UTC.
    pub fn parse(&self, text: &[u8]) -> Option<i128> {
        match self {
            Self::Millis => decimal::parse(text, decimal::MAX_PRECISION, 6),
            Self::Pattern(tokens) => Reading::of(tokens, text)?.timestamp(),
        }
        .filter(|timestamp| TIMESTAMPS.contains(timestamp))
    }
}

#[derive(Default)]
struct Reading {
    year: i64,
    month: i64,
    day: i64,
    days_after: i64,
    hour: i64,
    afternoon: Option<bool>,
    seconds: i64,
    nanos: i64,
}

impl Reading {
    fn of(tokens: &[Token], mut text: &[u8]) -> Option<Self> {
        let mut reading = Self { year: 1970, month: 1, day: 1, ..Self::default() };
        for (index, &token) in tokens.iter().enumerate() {
            match token {
                Token::Literal(byte) => _ = text.split_off_first().filter(|next| next.eq_ignore_ascii_case(&byte))?,
                Token::Letters(letter, count) if token.is_number() => {
                    // Only a number that runs into the next is held to its width.
                    let abuts = tokens.get(index + 1).is_some_and(|next| next.is_number());
                    let length = split_digits(text).0.len().min(if abuts { count.max(2) } else { usize::MAX });
                    reading.set_number(letter, count, text.split_off(..length)?)?;
                }
                Token::Letters(b'M', _) => reading.month = take_name(&mut text, MONTHS)? + 1,
                Token::Letters(b'E', _) => _ = take_name(&mut text, WEEKDAYS)?,
                Token::Letters(b'a', _) => reading.afternoon = Some(take_name(&mut text, "AM PM")? == 1),
                Token::Letters(..) => reading.seconds -= take_offset(&mut text)?,
            }
        }
        text.is_empty().then_some(reading)
    }

    fn set_number(&mut self, letter: u8, count: usize, digits: &[u8]) -> Option<()> {
        match (letter, parse_digits(digits)?) {
            (b'y' | b'Y' | b'u', year) if count == 2 && digits.len() == 2 => {
                // Joda takes the hundred years that start eighty years ago.
                let today = skep_model::now_millis() / 1000 / datetime::SECONDS_PER_DAY;
                let earliest = i64::from(datetime::civil_from_days(today as i32).0) - 80;
                self.year = earliest + (year - earliest).rem_euclid(100);
            }
            (b'y' | b'Y' | b'u', year @ 0..=9999) => self.year = year,
            (b'M', month @ 1..=12) => self.month = month,
            (b'd', day @ 1..=31) => self.day = day,
            (b'D', day @ 1..=366) => self.days_after = day - 1,
            (b'H', hour @ 0..=23) | (b'k', hour @ 1..=24) => self.hour = hour % 24,
            (b'K', hour @ 0..=11) | (b'h', hour @ 1..=12) => self.hour = hour % 12,
            (b'm', minute @ 0..=59) => self.seconds += minute * 60,
            (b's', second @ 0..=59) => self.seconds += second,
            (b'S', _) => self.nanos = datetime::parse_nanos(digits)?,
            _ => return None,
        }
        Some(())
    }

    fn timestamp(&self) -> Option<i128> {
        let days = days_from_civil(self.year as i32, self.month as u32, self.day as u32)? + self.days_after as i32;
        let hour = self.afternoon.map_or(self.hour, |afternoon| self.hour % 12 + 12 * i64::from(afternoon));
        let time = i128::from(hour * 3600 + self.seconds) * NANOS_PER_SECOND + i128::from(self.nanos);
        (days <= days_from_civil(self.year as i32, 12, 31)?).then(|| i128::from(days) * NANOS_PER_DAY + time)
    }
}

/// The index of the name that starts the text, in full or as three letters.
fn take_name(text: &mut &[u8], names: &str) -> Option<i64> {
    names.split(' ').zip(0..).find_map(|(name, index)| {
        let mut forms = [name, &name[..name.len().min(3)]].into_iter().map(str::as_bytes);
        let form = forms.find(|form| text.get(..form.len()).is_some_and(|start| start.eq_ignore_ascii_case(form)))?;
        text.split_off(..form.len()).map(|_| index)
    })
}

/// Seconds east of UTC, from `Z`, `UTC`, `GMT`, `+hh`, `+hhmm` or `+hh:mm`.
fn take_offset(text: &mut &[u8]) -> Option<i64> {
    if take_name(text, "Z UTC GMT").is_some() {
        return Some(0);
    }
    let sign = match text.split_off_first()? {
        b'+' => 1,
        b'-' => -1,
        _ => return None,
    };
    let hours = parse_digits(text.split_off(..2)?).filter(|&hours| hours < 24)?;
    let tail = text.strip_prefix(b":").unwrap_or(text);
    let minutes = tail.get(..2).and_then(parse_digits).filter(|&minutes| minutes < 60).inspect(|_| *text = &tail[2..]);
    Some(sign * (hours * 3600 + minutes.unwrap_or(0) * 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_their_times() {
        for (formats, text, expected) in [
            ("yyyy-MM-dd'T'HH:mm:ss.SSSSSS", "2001-02-03T04:05:06.123456", "2001-02-03 04:05:06.123456"),
            ("millis,yyyyMMddHH", "1500.5", "1970-01-01 00:00:01.5005"),
            ("yyyyMMddHH", "2026100123", "2026-10-01 23:00:00"),
            ("MMM d\\, yyyy h:mm a", "feb 3, 2001 12:05 AM", "2001-02-03 00:05:00"),
            ("HH 'o''clock'", "07 o'clock", "1970-01-01 07:00:00"),
            ("iso8601", "2001-02-03T04:05:06.7+01:30", "2001-02-03 02:35:06.7"),
            ("rfc1123", "Tue, 3 Jun 2008 11:05:30 GMT", "2008-06-03 11:05:30"),
            ("yyyy/DDD", "2023/366", "none"),
            ("dd.MM.yyyy", "30.02.2024", "none"),
        ] {
            let formats = TimestampFormat::parse_list(formats).unwrap();
            let read = formats.iter().find_map(|format| format.parse(text.as_bytes()));
            assert_eq!(read, datetime::parse_timestamp(expected.as_bytes()), "{text}");
        }
        assert!(TimestampFormat::parse_list("yyyy-ww").is_err());
    }
}
