//! Big-endian integers and the two kinds of varint.
//!
//! A *leb* is protobuf's varint. A *vlong* is Hadoop's (`WritableUtils`): a first byte from -112 to 127 is the value,
//! -113 to -120 announces 1 to 8 big-endian bytes, and -121 to -128 does the same for an inverted negative number.

/// Bytes that are taken from the front. Each method gives `None` if too few are left.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline(always)]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline(always)]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline(always)]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    /// A length of up to 35 bits.
    #[inline(always)]
    pub fn leb(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.u8()?;
            value |= usize::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    #[inline(always)]
    pub fn vlong(&mut self) -> Option<i64> {
        let first = self.u8()? as i8;
        if first >= -112 {
            return Some(first.into());
        }
        let negative = first < -120;
        let bytes = self.take((if negative { -120 } else { -112 } - first) as usize)?;
        let magnitude = bytes.iter().fold(0, |value, &byte| value << 8 | i64::from(byte));
        Some(if negative { !magnitude } else { magnitude })
    }

    /// Bytes after their length as a vlong.
    pub fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.vlong()?.try_into().ok()?;
        self.take(length)
    }
}

#[inline]
pub(crate) fn put_leb(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_vlong(out: &mut Vec<u8>, value: i64) {
    if (-112..=127).contains(&value) {
        return out.push(value as u8);
    }
    let (magnitude, base) = if value < 0 { (!value, -120) } else { (value, -112) };
    let skipped = magnitude.leading_zeros() as usize / 8;
    out.push((base - (8 - skipped as i8)) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[skipped..]);
}

pub(crate) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_vlong(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_varints_differ_from_128_on() {
        let (mut leb, mut vlong) = (Vec::new(), Vec::new());
        put_leb(&mut leb, 300);
        put_vlong(&mut vlong, 300);
        assert_eq!((&leb[..], &vlong[..]), (&[0xAC, 0x02][..], &[0x8E, 0x01, 0x2C][..]));
        assert_eq!(Input(&leb).leb(), Some(300));
    }

    #[test]
    fn vlongs_of_every_width_come_back() {
        for value in (0..63).flat_map(|bit| [1 << bit, (1 << bit) - 1, -(1 << bit)]).chain([-113, i64::MIN, i64::MAX]) {
            let mut bytes = Vec::new();
            put_vlong(&mut bytes, value);
            assert_eq!(Input(&bytes).vlong(), Some(value));
            assert_eq!(Input(&bytes[..bytes.len() - 1]).vlong(), None);
        }
    }
}
