//! The hashes of bloom filters (`JenkinsHash`, `MurmurHash`, `MurmurHash3`).

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hash {
    Jenkins = 0,
    Murmur2 = 1,
    Murmur3 = 2,
}

impl Hash {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Jenkins, Self::Murmur2, Self::Murmur3].get(number as usize).copied()
    }

    /// The two hashes from which all of a key's bits follow.
    #[inline]
    pub fn pair(self, key: &[u8]) -> [u32; 2] {
        let hash = |seed| match self {
            Self::Jenkins => lookup3(key, seed),
            Self::Murmur2 => murmur2(key, seed),
            Self::Murmur3 => murmur3(key, seed),
        };
        let first = hash(0);
        [first, hash(first)]
    }
}

#[inline]
fn murmur2(key: &[u8], seed: u32) -> u32 {
    const M: u32 = 0x5BD1_E995;
    let (words, tail) = key.as_chunks();
    let mut hash = words.iter().fold(seed ^ key.len() as u32, |hash, &word| {
        let word = u32::from_le_bytes(word).wrapping_mul(M);
        hash.wrapping_mul(M) ^ (word ^ word >> 24).wrapping_mul(M)
    });
    // The tail is read and mixed in without a branch on its length, which cannot be predicted.
    let tail_word = match key.last_chunk() {
        Some(&last) => (u64::from(u32::from_le_bytes(last)) >> (32 - 8 * tail.len())) as u32,
        None => little_endian(tail),
    };
    // HBase extends the sign of these bytes, as the original does not.
    hash ^= tail_word.to_le_bytes().iter().rfold(0, |word, &byte| word << 8 ^ byte as i8 as u32);
    hash = hash.wrapping_mul(std::hint::select_unpredictable(tail.is_empty(), 1, M));
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}

fn murmur3(key: &[u8], seed: u32) -> u32 {
    let scramble = |word: u32| word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (words, tail) = key.as_chunks();
    let mut hash = words.iter().fold(seed, |hash, &word| {
        (hash ^ scramble(u32::from_le_bytes(word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    hash ^= scramble(little_endian(tail)) ^ key.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    hash ^ hash >> 16
}

fn lookup3(key: &[u8], seed: u32) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(key.len() as u32).wrapping_add(seed); 3];
    let mut rounds = key.chunks(12).peekable();
    while let Some(round) = rounds.next() {
        for (part, word) in state.iter_mut().zip(round.chunks(4)) {
            *part = part.wrapping_add(little_endian(word));
        }
        if rounds.peek().is_some() {
            for (step, turn) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [a, b, c] = [step, step + 1, step + 2].map(|index| index % 3);
                state[a] = state[a].wrapping_sub(state[c]) ^ state[c].rotate_left(turn);
                state[c] = state[c].wrapping_add(state[b]);
            }
        } else {
            for (step, turn) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let [b, c] = [step + 1, step + 2].map(|index| index % 3);
                state[c] = (state[c] ^ state[b]).wrapping_sub(state[b].rotate_left(turn));
            }
        }
    }
    state[2]
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_values() {
        assert_eq!(lookup3(b"Four score and seven years ago", 0), 0x1777_0551);
        assert_eq!(lookup3(b"Four score and seven years ago", 1), 0xCD62_8161);
        assert_eq!(murmur3(b"The quick brown fox jumps over the lazy dog", 0), 0x2E4F_F723);
    }
}
