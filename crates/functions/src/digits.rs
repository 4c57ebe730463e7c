//! A number as decimal digits, which is how Hive rounds and formats doubles as well as decimals.

use skep_types::decimal::{MAX_PRECISION, power_of_ten, rescale};
use skep_types::float::{self, Float};
use skep_types::integer;

/// `value / 10^scale`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Digits {
    pub value: i128,
    pub scale: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    HalfUp,
    HalfEven,
    /// Towards zero.
    Down,
    Floor,
    Ceiling,
}

impl Digits {
    pub fn new(value: i128, scale: u8) -> Self {
        Self { value, scale: scale.into() }
    }

    /// The digits that Java prints. `None` for NaN and the infinities.
    pub fn of_float<T: Float>(value: T, scratch: &mut Vec<u8>) -> Option<Self> {
        let wide: f64 = value.into();
        if !wide.is_finite() {
            return None;
        }
        scratch.clear();
        float::write(value, scratch);
        let mut parts = scratch.split(|&byte| byte == b'E');
        let (significand, exponent) = (parts.next()?, parts.next().map_or(Some(0), integer::parse::<i32>)?);
        let digits = significand.iter().filter(|byte| byte.is_ascii_digit());
        let magnitude = digits.fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0'));
        let fraction = significand.iter().rev().position(|&byte| byte == b'.')? as i32;
        Some(Self { value: if wide < 0.0 { -magnitude } else { magnitude }, scale: fraction - exponent })
    }

    /// Keeps at most `places` digits after the point. A negative count rounds to tens, hundreds and so on.
    pub fn round(self, places: i32, rounding: Rounding) -> Self {
        let dropped = i64::from(self.scale) - i64::from(places);
        if dropped <= 0 {
            return self;
        }
        let magnitude = self.value.unsigned_abs();
        let unit = if dropped > MAX_PRECISION.into() { u128::MAX } else { power_of_ten(dropped as u8) as u128 };
        let kept = magnitude / unit;
        let rest = magnitude - kept * unit;
        let goes_away = match rounding {
            Rounding::HalfUp => rest >= unit - rest,
            Rounding::HalfEven => rest > unit - rest || (rest == unit - rest && kept % 2 == 1),
            Rounding::Down => false,
            Rounding::Floor => rest > 0 && self.value < 0,
            Rounding::Ceiling => rest > 0 && self.value > 0,
        };
        Self { value: (kept as i128 + i128::from(goes_away)) * self.value.signum(), scale: places }
    }

    /// The unscaled value at another scale; `None` on overflow.
    pub fn at_scale(self, scale: u8) -> Option<i128> {
        rescale(self.value, self.scale, scale.into())
    }

    /// The number of digits in `value`.
    pub fn count(self) -> i32 {
        self.value.unsigned_abs().checked_ilog10().map_or(1, |log| log as i32 + 1)
    }

    /// The nearest double.
    pub fn to_double(self, scratch: &mut Vec<u8>) -> f64 {
        // One division of exact operands rounds correctly.
        if self.value.unsigned_abs() < 1 << 53 && (0..=18).contains(&self.scale) {
            return self.value as i64 as f64 / power_of_ten(self.scale as u8) as i64 as f64;
        }
        self.parse(scratch)
    }

    /// The nearest float of either width, by way of text.
    pub fn parse<T: Float>(self, scratch: &mut Vec<u8>) -> T {
        scratch.clear();
        integer::write(self.value, scratch);
        scratch.push(b'e');
        integer::write(-i64::from(self.scale), scratch);
        float::parse(scratch).expect("digits and an exponent are a float")
    }

    /// Appends the magnitude without its point: `places` digits after it, and at least `whole` before it.
    /// The scale is at most `places`.
    pub fn write_unscaled(self, places: usize, whole: usize, out: &mut Vec<u8>) {
        if self.value == 0 {
            return out.resize(out.len() + whole + places, b'0');
        }
        let zeros = (places as i64 - i64::from(self.scale)) as usize;
        out.resize(out.len() + (whole + places).saturating_sub(self.count() as usize + zeros), b'0');
        integer::write(self.value.unsigned_abs(), out);
        out.resize(out.len() + zeros, b'0');
    }
}
