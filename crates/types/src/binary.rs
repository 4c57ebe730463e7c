//! BINARY as base64.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};

/// The standard alphabet, padded, on one line.
pub fn write_base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    STANDARD.encode_slice(bytes, &mut out[start..]).expect("the space was just measured");
}

/// Appends the bytes if the text is what an encoder writes: either alphabet, padded or not, on any number of lines.
pub fn parse_base64(text: &[u8], out: &mut Vec<u8>) -> bool {
    let start = out.len();
    let mut decode =
        |text: &[u8]| STANDARD_PAD_INDIFFERENT.decode_vec(text, out).inspect_err(|_| out.truncate(start)).is_ok();
    decode(text) || {
        let unwrapped = text.iter().filter(|byte| !b"\r\n".contains(byte));
        decode(&unwrapped.map(|&byte| to_standard_alphabet(byte)).collect::<Vec<_>>())
    }
}

/// As Hive's `unbase64`: skips foreign bytes, stops at the first `=` and drops leftover bits.
pub fn parse_base64_leniently(text: &[u8], out: &mut Vec<u8>) {
    let (mut bits, mut count) = (0u32, 0);
    for sextet in text.iter().take_while(|&&byte| byte != b'=').filter_map(|&byte| sextet(byte)) {
        bits = bits << 6 | u32::from(sextet);
        count += 6;
        if count >= 8 {
            count -= 8;
            out.push((bits >> count) as u8);
        }
    }
}

/// Whether Hive would take a field for base64.
pub fn resembles_base64(text: &[u8]) -> bool {
    text.iter().all(|&byte| sextet(byte).is_some() || b"= \t\r\n".contains(&byte))
}

fn to_standard_alphabet(byte: u8) -> u8 {
    match byte {
        b'-' => b'+',
        b'_' => b'/',
        _ => byte,
    }
}

fn sextet(byte: u8) -> Option<u8> {
    match to_standard_alphabet(byte) {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' => Some(62),
        b'/' => Some(63),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_encoder_writes_is_base64() {
        let mut out = Vec::new();
        assert!(parse_base64(b"APv//g==", &mut out) && parse_base64(b"APv_\r\n_g", &mut out));
        assert!(!parse_base64(b"125", &mut out) && !parse_base64(b"hello world", &mut out));
        parse_base64_leniently(b"125", &mut out);
        assert_eq!(out, b"\x00\xFB\xFF\xFE\x00\xFB\xFF\xFE\xD7\x6E");
    }
}
