//! Reads big-endian fields and DER. `None` means that the bytes are not what was asked for.

pub const INTEGER: u8 = 0x02;
pub const OCTETS: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
/// The context's first tag, around another element.
pub const EXPLICIT: u8 = 0xA0;
const INDEFINITE: u8 = 0x80;

#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(Some(width).filter(|&width| width <= 4)?)?.iter().fold(0, |sum, &byte| sum << 8 | byte as usize))
    }

    /// Bytes after their length, which is `width` bytes.
    pub fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        self.number(width).and_then(|length| self.take(length))
    }

    /// The tag and the content of the next element of DER.
    pub fn any(&mut self) -> Option<(u8, Self)> {
        let content = match *self.take(2)? {
            [tag, length @ 0..0x80] => (tag, self.take(length.into())?),
            [tag, width] if width != INDEFINITE => (tag, self.counted(usize::from(width) - 0x80)?),
            _ => return None,
        };
        Some((content.0, Self(content.1)))
    }

    /// The content of the next element. One with another tag is left unread.
    pub fn element(&mut self, tag: u8) -> Option<Self> {
        self.0.starts_with(&[tag]).then(|| self.any())?.map(|(_, content)| content)
    }

    pub fn integer(&mut self) -> Option<usize> {
        let mut digits = self.element(INTEGER)?;
        digits.number(digits.0.len())
    }

    /// A sequence that starts with an OID: that, and the rest.
    pub fn identified(&mut self) -> Option<(&'a [u8], Self)> {
        let mut rest = self.element(SEQUENCE)?;
        Some((rest.element(OID)?.0, rest))
    }
}
