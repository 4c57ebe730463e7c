//! The off-peak hours.

use std::fmt;
use std::str::FromStr;

use chrono::NaiveTime;
use skep_model::{Error, Result};

use crate::Time;

const FORMAT: &str = "%H:%M";

/// A stretch of each day, such as `23:00-05:00`. It holds its start and not its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    start: NaiveTime,
    end: NaiveTime,
}

impl Window {
    pub fn contains(&self, now: Time) -> bool {
        let (has_started, has_ended) = (now.time() >= self.start, now.time() >= self.end);
        if self.start < self.end { has_started && !has_ended } else { has_started || !has_ended }
    }
}

impl FromStr for Window {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let time = |text: &str| match text.trim() {
            "24:00" => Some(NaiveTime::MIN),
            text => NaiveTime::parse_from_str(text, FORMAT).ok(),
        };
        let window = text.split_once('-').and_then(|(start, end)| Some(Self { start: time(start)?, end: time(end)? }));
        window.ok_or_else(|| Error::Invalid("a window is two times of day, such as 23:00-05:00".into())).and_then(
            |window| {
                if window.start == window.end && !text.ends_with("24:00") {
                    return Err(Error::Invalid(
                        "a window cannot end when it starts; the whole day is 00:00-24:00".into(),
                    ));
                }
                Ok(window)
            },
        )
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.start.format(FORMAT), self.end.format(FORMAT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_may_cross_midnight() {
        let open_at = |window: &str| {
            let window: Window = window.parse().unwrap();
            ["00:00:00", "04:59:59", "05:00:00", "22:59:59", "23:00:00"]
                .map(|time| u8::from(window.contains(format!("2024-03-01T{time}+08:00").parse().unwrap())))
        };
        assert_eq!(open_at("23:00-05:00"), [1, 1, 0, 0, 1]);
        assert_eq!(open_at("5:00-23:00"), [0, 0, 1, 1, 0]);
        assert_eq!(open_at("23:00-24:00"), [0, 0, 0, 0, 1]);
        assert_eq!(open_at("00:00-24:00"), [1; 5]);
        assert!(["", "1-5", "01:00", "25:00-03:00", "03:00-03:00"].iter().all(|text| text.parse::<Window>().is_err()));
    }
}
