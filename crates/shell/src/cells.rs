//! Cells as text: formatters and timestamps.

use std::fmt::Write;
use std::sync::Arc;

use chrono::{DateTime, Datelike, Timelike};
use num_bigint::BigInt;
use skep_model::{Cell, CellBatch, CellKind, Column, Error, Escaped, Excerpt, Result};

use crate::output::Layout;
use crate::ruby::show_float;

/// The seconds that local time is ahead of UTC at a time in seconds.
pub(crate) type Zone = Arc<dyn Fn(i64) -> i32 + Send + Sync>;

/// A method of HBase's `Bytes`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Formatter {
    #[default]
    StringBinary,
    String,
    Hex,
    Short,
    Int,
    Long,
    Float,
    Double,
    Boolean,
    BigDecimal,
}

impl Formatter {
    /// From `toInt` or `c(org.apache.hadoop.hbase.util.Bytes).toInt`. `None` if the text is no formatter's name.
    pub fn named(text: &str) -> Result<Option<Self>> {
        let method = match text.strip_prefix("c(").and_then(|rest| rest.split_once(").")) {
            Some((class, method)) => Self::check_class(class).map(|()| method)?,
            None => text,
        };
        Ok(Some(match method {
            "toStringBinary" => Self::StringBinary,
            "toString" => Self::String,
            "toHex" => Self::Hex,
            "toShort" => Self::Short,
            "toInt" => Self::Int,
            "toLong" => Self::Long,
            "toFloat" => Self::Float,
            "toDouble" => Self::Double,
            "toBoolean" => Self::Boolean,
            "toBigDecimal" => Self::BigDecimal,
            _ => return Ok(None),
        }))
    }

    pub fn check_class(class: &str) -> Result<()> {
        match class {
            "Bytes" | "org.apache.hadoop.hbase.util.Bytes" => Ok(()),
            _ => Err(Error::Unsupported(format!("the Java formatter class {class:.100}"))),
        }
    }

    /// As in Java, a number is read from the first bytes.
    #[inline]
    pub fn push(self, bytes: &[u8], out: &mut String) -> Result<()> {
        let shown = match self {
            Self::StringBinary => {
                // Without a branch for each byte, so that it is vectorized.
                let is_plain = bytes.iter().fold(true, |all, &byte| all & matches!(byte, b' '..=b'[' | b']'..=b'~'));
                match str::from_utf8(bytes) {
                    Ok(text) if is_plain => out.push_str(text),
                    _ => _ = write!(out, "{}", Escaped(bytes)),
                }
                return Ok(());
            }
            Self::String => Some(String::from_utf8_lossy(bytes).into_owned()),
            Self::Hex => Some(hex::encode(bytes)),
            Self::Short => bytes.first_chunk().map(|&it| i16::from_be_bytes(it).to_string()),
            Self::Int => bytes.first_chunk().map(|&it| i32::from_be_bytes(it).to_string()),
            Self::Long => bytes.first_chunk().map(|&it| i64::from_be_bytes(it).to_string()),
            Self::Float => bytes.first_chunk().map(|&it| show_float(f32::from_be_bytes(it).into())),
            Self::Double => bytes.first_chunk().map(|&it| show_float(f64::from_be_bytes(it))),
            Self::Boolean => (bytes.len() == 1).then(|| (bytes[0] != 0).to_string()),
            Self::BigDecimal => big_decimal(bytes),
        };
        let unfit = || Error::BadValue(format!("to{self:?} cannot read {}, of {} bytes", Excerpt(bytes), bytes.len()));
        out.push_str(&shown.ok_or_else(unfit)?);
        Ok(())
    }
}

/// An i32 scale and the unscaled number, printed as Java's `BigDecimal` is.
fn big_decimal(bytes: &[u8]) -> Option<String> {
    let (scale, unscaled) = bytes.split_first_chunk().filter(|(_, unscaled)| (1..=4096).contains(&unscaled.len()))?;
    let (scale, number) = (i64::from(i32::from_be_bytes(*scale)), BigInt::from_signed_bytes_be(unscaled).to_string());
    let (sign, digits) = number.split_at(number.starts_with('-').into());
    let exponent = digits.len() as i64 - 1 - scale;
    let (digits, whole, suffix) = match scale >= 0 && exponent >= -6 {
        true => (format!("{digits:0>width$}", width = scale as usize + 1), exponent.max(0) as usize + 1, String::new()),
        false => (digits.into(), 1, format!("E{exponent:+}")),
    };
    let point = if whole < digits.len() { "." } else { "" };
    Some(format!("{sign}{}{point}{}{suffix}", &digits[..whole], &digits[whole..]))
}

/// How a `get` or a `scan` shows its cells.
#[derive(Clone, Default)]
pub(crate) struct CellFormat {
    /// For row keys, families, qualifiers and values.
    pub formatter: Formatter,
    pub by_column: Vec<(Column, Formatter)>,
    pub max_length: Option<usize>,
    /// With none, timestamps are numbers.
    pub zone: Option<Zone>,
    pub layout: Layout,
}

impl CellFormat {
    /// The lines of a `scan`, or without keys those of a `get`.
    pub fn show(&self, batch: &CellBatch, with_keys: bool) -> Result<String> {
        let mut out = String::with_capacity(batch.cell_count() * 96);
        let (mut left, mut right, mut clock) = (String::new(), String::new(), Clock::default());
        for row in batch.rows() {
            left.clear();
            if with_keys {
                self.formatter.push(row.key(), &mut left)?;
            }
            for cell in row.cells() {
                right.clear();
                if with_keys {
                    right.push_str("column=");
                    self.push_column(&cell, &mut right)?;
                    right.push_str(", ");
                } else {
                    left.clear();
                    self.push_column(&cell, &mut left)?;
                }
                self.push_content(&cell, &mut clock, &mut right)?;
                self.layout.push_row(&mut out, &left, &right);
            }
        }
        Ok(out)
    }

    fn push_column(&self, cell: &Cell, out: &mut String) -> Result<()> {
        self.formatter.push(cell.key.family, out)?;
        out.push(':');
        self.formatter.push(cell.key.qualifier, out)
    }

    fn push_content(&self, Cell { key, value }: &Cell, clock: &mut Clock, out: &mut String) -> Result<()> {
        let start = out.len();
        out.push_str("timestamp=");
        out.push_str(clock.show(key.timestamp, self.zone.as_ref()));
        if key.kind == CellKind::PUT {
            let own = self.by_column.iter().rfind(|(column, _)| column.matches(key.family, key.qualifier));
            out.push_str(", value=");
            own.map_or(self.formatter, |&(_, formatter)| formatter).push(value, out).map_err(|error| {
                let (row, family, qualifier) = (Excerpt(key.row), Escaped(key.family), Excerpt(key.qualifier));
                Error::BadValue(format!("in row {row}, column {family}:{qualifier}: {error}"))
            })?;
        } else {
            let _ = write!(out, ", type={}", key.kind);
        }
        if let Some((end, _)) = self.max_length.and_then(|length| out[start..].char_indices().nth(length)) {
            out.truncate(start + end);
        }
        Ok(())
    }
}

/// Remembers the last timestamp, which neighbouring cells often share.
#[derive(Default)]
struct Clock {
    millis: Option<i64>,
    text: String,
}

impl Clock {
    fn show(&mut self, millis: i64, zone: Option<&Zone>) -> &str {
        if self.millis.replace(millis) != Some(millis) {
            self.text.clear();
            let _ = match zone {
                Some(zone) => write_local_time(&mut self.text, millis, zone),
                None => write!(self.text, "{millis}"),
            };
        }
        &self.text
    }
}

/// Java's `LocalDateTime`, which leaves out trailing parts that are zero.
fn write_local_time(out: &mut String, millis: i64, zone: &Zone) -> std::fmt::Result {
    // The calendar repeats every 400 years, which reaches the timestamps that count nanoseconds.
    const CYCLE_SECONDS: i64 = 146_097 * 86_400;
    let (seconds, millis) = (millis.div_euclid(1000), millis.rem_euclid(1000));
    let (cycles, seconds) = (seconds / CYCLE_SECONDS, seconds % CYCLE_SECONDS);
    let offset = zone(seconds + cycles.min(1) * CYCLE_SECONDS);
    let time = DateTime::from_timestamp(seconds + i64::from(offset), 0).unwrap_or_default();
    let year = i64::from(time.year()) + 400 * cycles;
    let (sign, month, day) = (if year > 9999 { "+" } else { "" }, time.month(), time.day());
    write!(out, "{sign}{year:04}-{month:02}-{day:02}T{:02}:{:02}", time.hour(), time.minute())?;
    match (time.second(), millis) {
        (0, 0) => Ok(()),
        (second, 0) => write!(out, ":{second:02}"),
        (second, millis) => write!(out, ":{second:02}.{millis:03}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_print_as_in_java() {
        let show =
            |scale: i32, unscaled: i16| big_decimal(&[&scale.to_be_bytes()[..], &unscaled.to_be_bytes()].concat());
        let shown = [show(2, -12345), show(4, 5), show(0, 7), show(-2, 12), show(10, 1)].map(Option::unwrap);
        assert_eq!(shown, ["-123.45", "0.0005", "7", "1.2E+3", "1E-10"]);
    }

    #[test]
    fn times_are_local_and_may_be_far_off() {
        let zone: Zone = Arc::new(|_| 8 * 3600);
        assert_eq!(Clock::default().show(1000, Some(&zone)), "1970-01-01T08:00:01");
        assert_eq!(Clock::default().show(i64::MAX, Some(&zone)), "+292278994-08-17T15:12:55.807");
    }
}
