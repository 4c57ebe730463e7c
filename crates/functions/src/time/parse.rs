//! Reading by a pattern as Java's lenient `SimpleDateFormat` does: fields roll over, and text may follow.

use skep_types::datetime::SECONDS_PER_DAY;

use super::calendar::{MONTHS, WEEKDAYS, month_start, weekday};
use super::format::{DateFormat, Token};
use super::zone::take_offset;

/// Each with its minutes east of Greenwich. A name comes before any that it starts with.
const ZONE_NAMES: [(&str, i32); 24] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 60),
    ("BST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("MSK", 180),
    ("HKT", 480),
    ("SGT", 480),
    ("JST", 540),
    ("KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("EDT", -240),
    ("EST", -300),
    ("CDT", -300),
    ("CST", -360),
    ("MDT", -360),
    ("MST", -420),
    ("PDT", -420),
    ("PST", -480),
];

#[derive(Default)]
struct Fields {
    year: Option<i64>,
    week_year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    week: Option<i64>,
    weekday: Option<i64>,
    hour_of_day: Option<i64>,
    hour_of_half: i64,
    is_afternoon: bool,
    is_before_christ: bool,
    /// The minutes, seconds and milliseconds, less the zone's offset.
    millis: i64,
}

impl DateFormat {
    /// Milliseconds since 1970. A year of two digits falls in the century that began 80 years before `this_year`.
    pub fn parse(&self, mut text: &[u8], this_year: i64) -> Option<i64> {
        let mut fields = Fields::default();
        for (index, &token) in self.0.iter().enumerate() {
            text = match token {
                Token::Literal(byte) => text.strip_prefix(&[byte])?,
                Token::Field { letter, count } => {
                    let blanks = text.iter().take_while(|byte| b" \t".contains(byte)).count();
                    if b"GEazZX".contains(&letter) || (b"ML".contains(&letter) && count >= 3) {
                        fields.read_name(letter, &text[blanks..])?
                    } else {
                        // A field is as wide as its letters only when another follows at once.
                        let abuts = matches!(self.0.get(index + 1), Some(Token::Field { .. }));
                        let (mut value, length) =
                            read_number(text.get(blanks..if abuts { count } else { text.len() })?)?;
                        if b"yY".contains(&letter) && count <= 2 && length == 2 && value >= 0 {
                            value = this_year - 80 + (value - (this_year - 80)).rem_euclid(100);
                        }
                        fields.set(letter, value);
                        &text[blanks + length..]
                    }
                }
            };
        }
        fields.resolve().filter(|_| !self.0.is_empty())
    }
}

/// The value, and the bytes that it took.
fn read_number(text: &[u8]) -> Option<(i64, usize)> {
    let sign = usize::from(text.first() == Some(&b'-'));
    let digits = text[sign..].iter().take_while(|byte| byte.is_ascii_digit());
    let (value, count) = digits
        .fold((0i32, 0), |(sum, count), digit| (sum.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1));
    (count > 0).then(|| (i64::from(value) * if sign == 1 { -1 } else { 1 }, sign + count))
}

fn strip_name<'a>(text: &'a [u8], name: &str) -> Option<&'a [u8]> {
    text.split_at_checked(name.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(name.as_bytes()))
        .map(|(_, rest)| rest)
}

/// Which of the names the text starts with, in full or by three letters, and the rest.
fn choose<'a>(text: &'a [u8], names: &[&str]) -> Option<(i64, &'a [u8])> {
    let strip = |name: &str| strip_name(text, name).or_else(|| strip_name(text, name.get(..3)?));
    names.iter().zip(0..).find_map(|(name, index)| Some((index, strip(name)?)))
}

fn take_zone(letter: u8, text: &[u8]) -> Option<(i32, &[u8])> {
    if letter == b'X' {
        return text.strip_prefix(b"Z").map_or_else(|| take_offset(text), |rest| Some((0, rest)));
    }
    let named = || ZONE_NAMES.iter().find_map(|(name, minutes)| Some((minutes * 60, strip_name(text, name)?)));
    take_offset(strip_name(text, "GMT").unwrap_or(text)).or_else(named)
}

impl Fields {
    fn read_name<'a>(&mut self, letter: u8, text: &'a [u8]) -> Option<&'a [u8]> {
        let (index, rest) = match letter {
            b'G' => choose(text, &["AD", "BC"])?,
            b'a' => choose(text, &["AM", "PM"])?,
            b'E' => choose(text, &WEEKDAYS)?,
            b'M' | b'L' => choose(text, &MONTHS).map(|(index, rest)| (index + 1, rest))?,
            _ => take_zone(letter, text).map(|(seconds, rest)| (seconds.into(), rest))?,
        };
        self.set(letter, index);
        Some(rest)
    }

    fn set(&mut self, letter: u8, value: i64) {
        match letter {
            b'G' => self.is_before_christ = value == 1,
            b'y' => self.year = Some(value),
            b'Y' => self.week_year = Some(value),
            b'M' | b'L' => self.month = Some(value),
            b'd' => self.day = Some(value),
            b'D' => self.day_of_year = Some(value),
            b'w' => self.week = Some(value),
            b'E' | b'u' => self.weekday = Some(value % 7),
            b'a' => self.is_afternoon = value == 1,
            b'H' => self.hour_of_day = Some(value),
            b'k' => self.hour_of_day = Some(if value == 24 { 0 } else { value }),
            b'K' => self.hour_of_half = value,
            b'h' => self.hour_of_half = if value == 12 { 0 } else { value },
            b'm' => self.millis += value * 60_000,
            b's' => self.millis += value * 1000,
            b'S' => self.millis += value,
            b'z' | b'Z' | b'X' => self.millis -= value * 1000,
            _ => {}
        }
    }

    fn resolve(&self) -> Option<i64> {
        let year = self.year.or(self.week_year).unwrap_or(1970);
        let year = if self.is_before_christ { 1 - year } else { year };
        let new_year = || month_start(year, 1);
        let days = if (self.week_year.is_some() && self.year.is_none()) || (self.week.is_some() && self.day.is_none()) {
            new_year() - weekday(new_year()) + (self.week.unwrap_or(1) - 1) * 7 + self.weekday.unwrap_or(0)
        } else if let (Some(day), None) = (self.day_of_year, self.day) {
            new_year() + day - 1
        } else {
            month_start(year, self.month.unwrap_or(1)) + self.day.unwrap_or(1) - 1
        };
        let hour = self.hour_of_day.unwrap_or(self.hour_of_half + 12 * i64::from(self.is_afternoon));
        (days * SECONDS_PER_DAY + hour * 3600).checked_mul(1000)?.checked_add(self.millis)
    }
}
