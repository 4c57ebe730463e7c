//! The type that some stored values have.

use skep_types::datetime::{parse_date, parse_timestamp};

/// With fewer values, any type is a guess.
const FEW_VALUES: usize = 3;
/// Whatever else a DOUBLE is, it seldom lies outside this range; an integer's bytes seldom read as one inside it.
const USUAL_DOUBLES: std::ops::Range<f64> = 1e-20..1e20;
const USUAL_FLOATS: std::ops::Range<f32> = 1e-9..1e10;

/// What a value may be read as. Each is counted.
#[derive(Clone, Copy)]
enum Form {
    Text,
    /// Digits with no zero in front, which an integer would lose.
    Integer,
    Number,
    Digits,
    Boolean,
    Date,
    Timestamp,
    /// Text with Hive's separator of items, or of a map's keys too.
    Items,
    Entries,
    /// Four or eight bytes that are a float of a usual size.
    Float,
    /// Bytes that start as those of a small integer do.
    SmallInteger,
    Flag,
}

#[derive(Clone, Default)]
pub(super) struct Evidence {
    /// Also those that are empty or the null sequence, which any type reads.
    pub cells: usize,
    values: usize,
    forms: [usize; Form::Flag as usize + 1],
    widths: Span,
    /// Digits behind the point.
    scales: Span,
}

/// The least and the greatest.
#[derive(Clone, Copy, Default)]
struct Span(Option<(usize, usize)>);

impl Span {
    fn add(&mut self, other: Option<(usize, usize)>) {
        self.0 = self.0.into_iter().chain(other).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    fn constant(self) -> Option<usize> {
        self.0.filter(|(least, greatest)| least == greatest).map(|(least, _)| least)
    }
}

pub(super) struct Guess {
    pub ty: String,
    pub is_binary: bool,
    pub doubt: Option<String>,
}

impl Guess {
    pub fn text(ty: &str) -> Self {
        Self { ty: ty.into(), is_binary: false, doubt: None }
    }

    fn binary(ty: &str) -> Self {
        Self { is_binary: true, ..Self::text(ty) }
    }

    pub fn but(self, doubt: impl Into<String>) -> Self {
        Self { doubt: Some(doubt.into()), ..self }
    }

    pub fn storage(&self) -> char {
        if self.is_binary { 'b' } else { 's' }
    }
}

pub(super) fn is_text(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| text.chars().all(|it| !it.is_control() || it.is_ascii_whitespace()))
}

impl Evidence {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut evidence = Self::default();
        values.into_iter().for_each(|value| evidence.add(value));
        evidence
    }

    pub fn add(&mut self, value: &[u8]) {
        self.cells += 1;
        if matches!(value, b"" | b"\\N") {
            return;
        }
        self.values += 1;
        self.widths.add(Some((value.len(), value.len())));
        let text = str::from_utf8(value).unwrap_or_default();
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let (whole, fraction) =
            text.trim_start_matches('-').split_once('.').unwrap_or((text.trim_start_matches('-'), ""));
        let is_plain = is_digits(whole) && (whole == "0" || !whole.starts_with('0'));
        let is_integer = is_plain && text.parse::<i64>().is_ok();
        let is_number = is_integer || is_plain && text.contains('.') && text.parse::<f64>().is_ok();
        if is_number {
            self.scales.add(Some(if is_digits(fraction) { (fraction.len(), fraction.len()) } else { (0, 0) }));
        }
        let is_items = value.split(|byte| matches!(byte, 2 | 3)).all(is_text);
        let is_float = match (value.try_into(), value.try_into()) {
            (Ok(bytes), _) => USUAL_DOUBLES.contains(&f64::from_be_bytes(bytes).abs()),
            (_, Ok(bytes)) => USUAL_FLOATS.contains(&f32::from_be_bytes(bytes).abs()),
            _ => false,
        };
        let is_zero = value.iter().all(|&byte| byte == 0);
        for (form, applies) in [
            (Form::Text, is_text(value)),
            (Form::Integer, is_integer),
            (Form::Number, is_number),
            (Form::Digits, is_digits(text)),
            (Form::Boolean, text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")),
            (Form::Date, value.len() == 10 && parse_date(value).is_some()),
            (Form::Timestamp, value.len() >= 19 && parse_timestamp(value).is_some()),
            (Form::Items, is_items),
            (Form::Entries, is_items && value.contains(&3)),
            (Form::Float, is_float || is_zero),
            (Form::SmallInteger, matches!(value[0], 0 | 0xFF)),
            (Form::Flag, matches!(value, [0 | 1 | 0xFF])),
        ] {
            self.forms[form as usize] += usize::from(applies);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        (self.cells, self.values) = (self.cells + other.cells, self.values + other.values);
        self.forms.iter_mut().zip(other.forms).for_each(|(count, more)| *count += more);
        self.widths.add(other.widths.0);
        self.scales.add(other.scales.0);
    }

    fn all(&self, form: Form) -> bool {
        self.forms[form as usize] == self.values
    }

    pub fn is_text(&self) -> bool {
        self.all(Form::Text)
    }

    /// The width, if all are digits and some have zeros in front to fill it.
    pub fn padded_width(&self) -> Option<usize> {
        self.widths.constant().filter(|&width| self.all(Form::Digits) && !self.all(Form::Integer) && width <= 18)
    }

    pub fn guess(&self) -> Guess {
        let guess = match self.values {
            0 => return Guess::text("STRING").but("no value was seen"),
            _ if self.is_text() => self.guess_text(),
            _ => self.guess_binary(),
        };
        match guess.doubt {
            None if self.values < FEW_VALUES && guess.ty != "STRING" => {
                guess.but(format!("only {} value(s) seen", self.values))
            }
            _ => guess,
        }
    }

    fn guess_text(&self) -> Guess {
        let typed = [
            (Form::Integer, "BIGINT"),
            (Form::Boolean, "BOOLEAN"),
            (Form::Date, "DATE"),
            (Form::Timestamp, "TIMESTAMP"),
        ];
        if let Some((_, ty)) = typed.iter().find(|(form, _)| self.all(*form)) {
            return Guess::text(ty);
        }
        let numbers = self.forms[Form::Number as usize];
        match self.scales.constant() {
            Some(scale @ 2..=18) if numbers == self.values && self.widths.0.is_some_and(|(_, most)| most <= 38) => {
                Guess::text(&format!("DECIMAL(38,{scale})"))
            }
            _ if numbers == self.values => Guess::text("DOUBLE"),
            _ if self.all(Form::Digits) => {
                Guess::text("STRING").but("digits, but with zeros in front or too many for BIGINT")
            }
            _ if numbers > self.values / 2 => {
                Guess::text("STRING").but(format!("{numbers} of {} values are numbers", self.values))
            }
            _ => Guess::text("STRING"),
        }
    }

    fn guess_binary(&self) -> Guess {
        let number = |integer: &str, float: &str| match (self.all(Form::SmallInteger), self.all(Form::Float)) {
            (true, _) => Guess::binary(integer),
            (_, true) => Guess::binary(float).but(format!("the bytes could also be a large {integer}")),
            _ => Guess::binary(integer).but(format!("the bytes could also be a {float} or BINARY")),
        };
        match self.widths.constant() {
            Some(1) if self.all(Form::Flag) => Guess::binary("BOOLEAN").but("the byte could also be a TINYINT"),
            Some(1) => Guess::binary("TINYINT"),
            Some(2) => Guess::binary("SMALLINT"),
            Some(4) if !self.all(Form::Items) => number("INT", "FLOAT"),
            Some(8) if !self.all(Form::Items) => number("BIGINT", "DOUBLE"),
            _ if self.all(Form::Entries) => Guess::text("MAP<STRING,STRING>").but("it has the separators of a map"),
            _ if self.all(Form::Items) => Guess::text("ARRAY<STRING>").but("it could also be a STRUCT"),
            _ => match self.forms[Form::Text as usize] {
                0 => Guess::binary("BINARY").but("neither text nor a number"),
                texts => Guess::binary("BINARY").but(format!("{texts} of {} values are text", self.values)),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess<T: AsRef<[u8]>>(values: &[T]) -> String {
        let guess = Evidence::of(values.iter().map(AsRef::as_ref)).guess();
        format!("{}#{}{}", guess.ty, guess.storage(), if guess.doubt.is_some() { "?" } else { "" })
    }

    #[test]
    fn text_gets_a_type_only_if_every_value_fits_it() {
        for (values, expected) in [
            ("1,-20,0,,\\N", "BIGINT#s"),
            ("1,007,30", "STRING#s?"),
            ("1,2,3,n/a", "STRING#s?"),
            ("1.50,-0.25,10.00", "DECIMAL(38,2)#s"),
            ("1.5,2,1.0E7", "DOUBLE#s"),
            ("1.2.3,1.2.4,--1", "STRING#s"),
            ("2024-02-29,1999-01-01,2000-01-01", "DATE#s"),
            ("2023-02-29,1999-01-01,2000-01-01", "STRING#s"),
            ("true,FALSE,true", "BOOLEAN#s"),
            ("a\x02b,c,d", "ARRAY<STRING>#s?"),
            ("7", "BIGINT#s?"),
        ] {
            assert_eq!(guess(&Vec::from_iter(values.split(','))), expected, "{values}");
        }
    }

    #[test]
    fn bytes_are_told_apart_by_their_width_and_size() {
        assert_eq!(guess(&[0, -5, 1_700_000_000_000].map(i64::to_be_bytes)), "BIGINT#b");
        assert_eq!(guess(&[0, 48, -1].map(i32::to_be_bytes)), "INT#b");
        assert_eq!(guess(&[0.0, -2.5, 1e9].map(f64::to_be_bytes)), "DOUBLE#b?");
        assert_eq!(guess(&[0.1, 3.0, 7.5].map(f32::to_be_bytes)), "FLOAT#b?");
        assert_eq!(guess(&[&b"\0\0\0\x01"[..], b"12", b"\xFF"]), "BINARY#b?");
    }
}
