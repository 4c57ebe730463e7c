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
    fn an_excerpt_hides_control_bytes_and_long_tails() {
        assert_eq!(Excerpt(b"a\\\x1b[2J").to_string(), r"'a\x5C\x1B[2J'");
        assert_eq!(Excerpt(&[b'x'; 65]).to_string(), format!("'{}'… (65 bytes)", "x".repeat(64)));
    }
}
