//! Functions of text. Positions and lengths count code points.

pub(crate) mod codec;
pub(crate) mod compose;
pub(crate) mod mask;
pub(crate) mod number_format;
pub(crate) mod printf;
pub(crate) mod search;
pub(crate) mod words;

/// On the short text of most rows, a word at a time beats the setup of `memchr`.
#[inline]
pub(crate) fn find_byte(byte: u8, text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = text.as_chunks::<8>();
    if words.len() > 8 {
        return memchr::memchr(byte, text);
    }
    for (index, word) in words.iter().enumerate() {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zeros != 0 {
            return Some(index * 8 + zeros.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&other| other == byte).map(|at| words.len() * 8 + at)
}

/// Where the character after the first `count` starts, or the text ends.
#[inline]
fn skip_characters(text: &str, count: usize) -> usize {
    text.char_indices().nth(count).map_or(text.len(), |(at, _)| at)
}

#[inline]
fn push_character(character: char, out: &mut Vec<u8>) {
    match u8::try_from(character) {
        Ok(ascii @ ..0x80) => out.push(ascii),
        _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}
