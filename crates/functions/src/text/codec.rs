//! Bytes and numbers as text: hex, base64, other bases and character sets.

use encoding_rs::{EncoderResult, Encoding};
use skep_model::{Error, Excerpt, Result};
use skep_types::{binary, string};

use super::push_character;
use crate::Bound;
use crate::call::{BIGINT, BINARY, Call, Functions, INT, STRING};
use crate::pattern::Pattern;

pub(crate) const FUNCTIONS: Functions = &[
    ("hex", hex),
    ("unhex", |call| to_bytes(call, unhex)),
    ("base64", |call| call.describes_bytes(binary::write_base64)),
    ("unbase64", |call| {
        to_bytes(call, |text, out| {
            binary::parse_base64_leniently(text, out);
            Some(())
        })
    }),
    ("bin", |call| in_radix(call, 2)),
    ("conv", conv),
    ("encode", encode),
    ("decode", decode),
];

pub(crate) const UPPER_DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub(crate) const LOWER_DIGITS: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";

#[inline]
pub(crate) fn write_hex(bytes: &[u8], digits: &[u8; 36], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * bytes.len(), 0);
    for (pair, &byte) in out[start..].as_chunks_mut().0.iter_mut().zip(bytes) {
        *pair = [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]];
    }
}

#[inline]
pub(super) fn write_in_radix(mut value: u64, radix: u64, digits: &[u8; 36], out: &mut Vec<u8>) {
    let start = out.len();
    while value > 0 || out.len() == start {
        out.push(digits[(value % radix) as usize]);
        value /= radix;
    }
    out[start..].reverse();
}

fn hex(call: &Call) -> Result<Bound> {
    if call.ty(0).is_integer() {
        return in_radix(call, 16);
    }
    call.describes_bytes(|bytes, out| write_hex(bytes, UPPER_DIGITS, out))
}

fn in_radix(call: &Call, radix: u64) -> Result<Bound> {
    call.takes(&[BIGINT])?.gives(STRING, move |batch| {
        let values = batch.numbers(0);
        batch.write(|row, out| write_in_radix(values.at(row), radix, UPPER_DIGITS, out))
    })
}

fn to_bytes(call: &Call, read: impl Fn(&[u8], &mut Vec<u8>) -> Option<()> + Send + Sync + 'static) -> Result<Bound> {
    call.takes(&[STRING])?.gives(BINARY, move |batch| {
        let texts = batch.texts(0);
        batch.write_some(|row, out| read(texts.at(row).as_bytes(), out))
    })
}

pub(crate) fn hex_byte(digits: &[u8]) -> Option<u8> {
    digits.iter().try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)? as u8))
}

/// An odd digit comes first.
fn unhex(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    text.rchunks(2).rev().try_for_each(|digits| hex_byte(digits).map(|byte| out.push(byte)))
}

/// Works on 64 bits, which are signed if the new base is negative. Reading stops at the first foreign digit,
/// and an overflow gives all ones.
fn conv(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, INT, INT])?.gives(STRING, |batch| {
        let (texts, from, to) = (batch.texts(0), batch.numbers::<u32>(1), batch.numbers::<i32>(2));
        batch.write_some(|row, out| {
            let (text, from, to) = (texts.at(row), from.at(row), to.at(row));
            if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.unsigned_abs()) {
                return None;
            }
            let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
            let mut digits = digits.chars().map_while(|digit| digit.to_digit(from));
            let sum = digits.try_fold(0u64, |sum, digit| sum.checked_mul(from.into())?.checked_add(digit.into()));
            let mut value = sum.map_or(-1, u64::cast_signed);
            if to > 0 && is_negative {
                value = if value < 0 { -1 } else { -value };
            } else if to < 0 && (is_negative || value < 0) {
                out.push(b'-');
                value = value.wrapping_abs();
            }
            write_in_radix(value.cast_unsigned(), to.unsigned_abs().into(), UPPER_DIGITS, out);
            Some(())
        })
    })
}

/// A character set, by its name in Java.
#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Written big-endian after a byte order mark.
    Utf16,
    Utf16Big,
    Utf16Little,
    /// One that agrees with ASCII, such as GBK or windows-1252.
    Legacy(&'static Encoding),
}

impl Charset {
    pub fn find(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_uppercase().replace(['-', '_'], "").as_str() {
            "USASCII" | "ASCII" => Self::Ascii,
            "ISO88591" | "LATIN1" => Self::Latin1,
            "UTF8" => Self::Utf8,
            "UTF16" => Self::Utf16,
            "UTF16BE" => Self::Utf16Big,
            "UTF16LE" => Self::Utf16Little,
            _ => {
                let found = Encoding::for_label(name.as_bytes()).filter(|encoding| encoding.is_ascii_compatible());
                Self::Legacy(
                    found
                        .ok_or_else(|| Error::Unsupported(format!("the character set {}", Excerpt(name.as_bytes()))))?,
                )
            }
        })
    }

    /// A character that the set lacks becomes `?`.
    pub fn encode(self, text: &str, out: &mut Vec<u8>) {
        match self {
            Self::Utf8 => string::write_bytes(text, out),
            Self::Ascii => out.extend(text.chars().map(|c| if c.is_ascii() { c as u8 } else { b'?' })),
            Self::Latin1 => out.extend(text.chars().map(|c| u8::try_from(c).unwrap_or(b'?'))),
            Self::Legacy(encoding) => encode_legacy(encoding, text, out),
            Self::Utf16Little => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16 | Self::Utf16Big => {
                let mark = (self == Self::Utf16 && !text.is_empty()).then_some(0xFEFF);
                out.extend(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes));
            }
        }
    }

    /// Bytes that stand for no character become U+FFFD.
    pub fn decode(self, bytes: &[u8], out: &mut Vec<u8>) {
        const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
        let push = |character| push_character(character, out);
        match (self, bytes) {
            (Self::Utf8, _) => {
                out.extend_from_slice(string::from_bytes(String::from_utf8_lossy(bytes).as_bytes()).as_bytes());
            }
            (Self::Ascii, _) => bytes.iter().map(|&b| if b.is_ascii() { b.into() } else { UNKNOWN }).for_each(push),
            (Self::Latin1, _) => bytes.iter().copied().map(char::from).for_each(push),
            (Self::Legacy(encoding), _) => {
                out.extend_from_slice(encoding.decode_without_bom_handling(bytes).0.as_bytes())
            }
            (Self::Utf16, [0xFF, 0xFE, rest @ ..]) => Self::Utf16Little.decode(rest, out),
            (Self::Utf16, [0xFE, 0xFF, rest @ ..]) => Self::Utf16Big.decode(rest, out),
            _ => {
                let (pairs, odd) = bytes.as_chunks();
                let unit = if self == Self::Utf16Little { u16::from_le_bytes } else { u16::from_be_bytes };
                let characters = char::decode_utf16(pairs.iter().copied().map(unit)).map(|c| c.unwrap_or(UNKNOWN));
                characters.chain(odd.iter().map(|_| UNKNOWN)).for_each(push);
            }
        }
    }
}

fn encode_legacy(encoding: &'static Encoding, mut text: &str, out: &mut Vec<u8>) {
    let (mut encoder, mut buffer) = (encoding.new_encoder(), [0; 256]);
    while !text.is_empty() {
        let (outcome, read, written) = encoder.encode_from_utf8_without_replacement(text, &mut buffer, false);
        out.extend_from_slice(&buffer[..written]);
        out.extend(matches!(outcome, EncoderResult::Unmappable(_)).then_some(b'?'));
        text = &text[read..];
    }
}

fn encode(call: &Call) -> Result<Bound> {
    let charset = Pattern::bind(call, 1, Charset::find)?;
    call.takes(&[STRING, STRING])?.gives(BINARY, move |batch| {
        let (texts, mut charsets) = (batch.texts(0), charset.read(&batch));
        batch.try_write(|row, out| charsets.at(row).map(|charset| charset.encode(texts.at(row), out)).map(Some))
    })
}

fn decode(call: &Call) -> Result<Bound> {
    let charset = Pattern::bind(call, 1, Charset::find)?;
    call.takes(&[BINARY, STRING])?.gives(STRING, move |batch| {
        let (bytes, mut charsets) = (batch.bytes(0), charset.read(&batch));
        batch.try_write(|row, out| charsets.at(row).map(|charset| charset.decode(bytes.at(row), out)).map(Some))
    })
}
