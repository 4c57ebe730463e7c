//! The digits that Java up to 18, on which Hive runs, gives a float in exponent form. They are not always the fewest.

use std::f64::consts::{LOG10_2, LOG10_E};

use num_bigint::BigUint;

use super::Float;

/// The number `value` × 10^`exponent`.
pub struct Digits {
    pub value: u64,
    pub exponent: i32,
}

impl Digits {
    /// The number is finite and above zero.
    pub fn of<T: Float>(number: T) -> Self {
        let wide: f64 = number.into();
        let bits = wide.to_bits();
        let stored_exponent = (bits >> 52) as i32;
        let wide_significand = bits & ((1 << 52) - 1) | u64::from(stored_exponent > 0) << 52;
        let wide_exponent = stored_exponent.max(1) - 1075;
        // The number is `significand` × 2^`exponent`, and its neighbours are one unit of the significand away.
        let exponent = (wide_exponent + 53 - T::PRECISION).max(T::LEAST_EXPONENT);
        let significand = wide_significand >> (exponent - wide_exponent);

        let fits_long = wide < i64::MAX as f64;
        if fits_long && wide.fract() == 0.0 {
            Self::of_whole(wide as u64, exponent)
        } else if fits_long && exponent > T::LEAST_EXPONENT && !significand.is_power_of_two() {
            Self::fewest(number)
        } else {
            Self::generate(significand, exponent)
        }
    }

    /// A whole number keeps all its digits but those below a quarter of its last place.
    fn of_whole(number: u64, last_place: i32) -> Self {
        let dropped = if last_place > 2 { (1u64 << (last_place - 2)).ilog10() } else { 0 };
        let unit = 10u64.pow(dropped);
        Self { value: (number + unit / 2) / unit, exponent: dropped as i32 }
    }

    fn fewest(number: impl Float) -> Self {
        let mut buffer = ryu::Buffer::new();
        let text = buffer.format_finite(number);
        let (digits, exponent) = text.split_once('e').map_or((text, 0), |(a, b)| (a, b.parse().unwrap_or(0)));
        let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let value = digits.bytes().filter(u8::is_ascii_digit).fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0'));
        Self { value, exponent: exponent - places }
    }

    /// Steele and White's digit generation, with Java's habits: at least two digits, and at a power of two the
    /// narrower margin on both sides.
    #[cold]
    fn generate(significand: u64, exponent: i32) -> Self {
        let magnitude = estimate_magnitude(significand, exponent);
        let margin_twos = exponent - 1 - i32::from(significand.is_power_of_two());
        let scaled = |sign: i32| {
            BigUint::from(5u8).pow((-sign * magnitude).max(0) as u32) << (sign * (margin_twos - magnitude)).max(0)
        };
        let (mut margin, unit) = (scaled(1), scaled(-1));
        let (mut rest, ten_units) = ((&margin * significand) << (exponent - margin_twos), &unit * 10u8);
        let mut digits = Self { value: 0, exponent: magnitude };
        loop {
            digits.value = digits.value * 10 + u64::try_from(&rest / &unit).unwrap_or(0);
            rest = rest % &unit * 10u8;
            margin *= 10u8;
            let (down, up) = may_round(&rest, &margin, &ten_units);
            if digits.exponent < magnitude && (down || up) {
                let twice = rest * 2u8;
                let nearer_up = twice > ten_units || twice == ten_units && digits.value % 2 == 1;
                digits.value += u64::from(up && (!down || nearer_up));
                return digits;
            }
            digits.exponent -= 1;
        }
    }
}

/// The first digit's power of ten, or one more: the logarithm is taken along its tangent at 1.5.
fn estimate_magnitude(significand: u64, exponent: i32) -> i32 {
    let top = significand.ilog2();
    let fraction = significand as f64 / (1u64 << top) as f64;
    ((fraction - 1.5) * LOG10_E / 1.5 + 1.5f64.log10() + f64::from(exponent + top as i32) * LOG10_2).floor() as i32
}

/// Whether the digits so far, as they are or with one added, read back as the number. Where the unit fits a `long`,
/// Java leaves out the upper bound and lets its sums overflow.
fn may_round(rest: &BigUint, margin: &BigUint, unit: &BigUint) -> (bool, bool) {
    let Ok(unit) = i64::try_from(unit) else { return (rest < margin, rest + margin >= *unit) };
    let [rest, margin] = [rest, margin].map(|number| number.iter_u64_digits().next().unwrap_or(0) as i64);
    (margin <= 0 || rest < margin, margin <= 0 || rest.wrapping_add(margin) > unit)
}
