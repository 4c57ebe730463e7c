//! The digits that Java up to 18, on which Hive runs, gives a float in exponent form. They are not always the fewest.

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
            Self::generate(significand, exponent, wide.log10().floor() as i32)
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
    /// narrower margin on both sides. `magnitude` is the first digit's power of ten, or one more.
    #[cold]
    fn generate(significand: u64, exponent: i32, magnitude: i32) -> Self {
        let scaled = |twos: i32, tens: i32| BigUint::from(10u8).pow(tens.max(0) as u32) << twos.max(0);
        let quarter = scaled(exponent - 2, -magnitude);
        let unit = scaled(2 - exponent, magnitude);
        let mut rest = &quarter * significand * 4u8;
        let mut margin = quarter * if significand.is_power_of_two() { 1u8 } else { 2 };
        // Java counts the upper bound in only once its arithmetic has outgrown 64 bits.
        let bound_is_inside = (&unit >> unit.trailing_zeros().min(margin.trailing_zeros()).unwrap_or(0)).bits() > 59;
        let mut digits = Self { value: 0, exponent: magnitude };
        loop {
            digits.value = digits.value * 10 + u64::try_from(&rest / &unit).unwrap_or(0);
            rest %= &unit;
            let reach = &rest + &margin;
            let (down, up) = (rest < margin, reach > unit || bound_is_inside && reach == unit);
            if digits.exponent < magnitude && (down || up) {
                let twice = rest * 2u8;
                let nearer_up = twice > unit || twice == unit && digits.value % 2 == 1;
                digits.value += u64::from(up && (!down || nearer_up));
                return digits;
            }
            rest *= 10u8;
            margin *= 10u8;
            digits.exponent -= 1;
        }
    }
}
