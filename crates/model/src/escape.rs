use std::fmt::{self, Display, Write};

/// Shows bytes as HBase's `Bytes.toStringBinary` does: printable ASCII as it is, the rest and `\` as `\xNN`.
pub struct Escaped<'a>(pub &'a [u8]);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'\\' => f.write_char(byte.into()),
            _ => write!(f, "\\x{byte:02X}"),
        })
    }
}

/// The bytes that [`Escaped`] shows as `text`. A backslash that starts no `\xNN` stands for itself.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let digits = part.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"\\x", part.as_bytes()].concat()),
        }
    }
    bytes
}

/// Shows a key or value in a message: quoted, escaped and cut short, so that errors do not spill data.
pub struct Excerpt<'a>(pub &'a [u8]);

impl Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        match self.0.split_at_checked(SHOWN) {
            Some((head, [_, ..])) => write!(f, "'{}'… ({} bytes)", Escaped(head), self.0.len()),
            _ => write!(f, "'{}'", Escaped(self.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_read_back() {
        assert_eq!(unescape(&Escaped(b"a\\x41\0\xFF").to_string()), b"a\\x41\0\xFF");
        assert_eq!(unescape(r"\x+1\x"), br"\x+1\x");
    }

    #[test]
    fn an_excerpt_hides_control_bytes_and_long_tails() {
        assert_eq!(Excerpt(b"a\\\x1b[2J").to_string(), r"'a\x5C\x1B[2J'");
        assert_eq!(Excerpt(&[b'x'; 65]).to_string(), format!("'{}'… (65 bytes)", "x".repeat(64)));
    }
}
