//! Equality of rows and qualifiers, which a scan tests for every cell.

/// `a == b` with no call, and with no branch that depends on the exact length, since that one cannot be predicted.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    let length = a.len().min(b.len());
    let same_length = a.len() == b.len();
    let (a, b) = (&a[..length], &b[..length]);
    // Words that overlap cover all lengths of a class.
    macro_rules! same_words {
        ($word:ty, $($start:expr),+) => {{
            const SIZE: usize = size_of::<$word>();
            let word = |bytes: &[u8], start: usize| {
                bytes[start.min(length - SIZE)..].first_chunk().map_or(0, |&word| <$word>::from_ne_bytes(word))
            };
            $((word(a, $start) ^ word(b, $start)))|+ == 0
        }};
    }
    same_length
        & match length {
            16..=64 => same_words!(u128, 0, 16, 32, 48),
            4..8 => same_words!(u32, 0, 4),
            8..16 => same_words!(u64, 0, 8),
            1..4 => same_words!(u8, 0, 1, 2),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_seen_at_every_position() {
        for length in 0..70 {
            let a = vec![7; length];
            assert!(same_bytes(&a, &a.clone()) && !same_bytes(&a, &vec![7; length + 1]));
            for position in 0..length {
                let mut b = a.clone();
                b[position] = 8;
                assert!(!same_bytes(&a, &b));
            }
        }
    }
}
