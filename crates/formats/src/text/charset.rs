//! Text in other character sets than UTF-8: that of `serialization.encoding`, or UTF-16 after a byte order mark.

use encoding_rs::{Decoder, UTF_16BE, UTF_16LE};
use skep_functions::Charset;
use skep_model::{Error, Excerpt, Result};

/// The set that a table's files are in. `None` if their bytes can be taken as they are.
pub fn declared(name: Option<&str>) -> Result<Option<Charset>> {
    Ok(name.map(Charset::find).transpose()?.filter(|charset| !matches!(charset, Charset::Utf8 | Charset::Ascii)))
}

pub fn has_utf16_mark(head: &[u8]) -> bool {
    matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}

/// Turns a file's text into UTF-8, piece by piece.
pub enum Transcoder {
    /// The library takes this name for windows-1252, and Java does not.
    Latin1,
    Other(Box<Decoder>),
}

impl Transcoder {
    /// For a file that starts with `head`. A byte order mark counts for more than what the table declares.
    pub fn new(declared: Option<Charset>, head: &[u8]) -> Option<Self> {
        let marked = encoding_rs::Encoding::for_bom(head).map(|(encoding, _)| encoding);
        let encoding = match (marked, declared) {
            (Some(encoding), _) => Some(encoding).filter(|_| has_utf16_mark(head))?,
            (None, None) => return None,
            (None, Some(Charset::Latin1)) => return Some(Self::Latin1),
            (None, Some(Charset::Legacy(encoding))) => encoding,
            (None, Some(Charset::Utf16Little)) => UTF_16LE,
            (None, Some(_)) => UTF_16BE,
        };
        Some(Self::Other(Box::new(encoding.new_decoder_with_bom_removal())))
    }

    /// Converts the end of `text`, from `start` on. As in Hive, bytes that stand for nothing become U+FFFD.
    pub fn convert(&mut self, text: &mut Vec<u8>, start: usize, is_last: bool) {
        let raw = text.split_off(start);
        match self {
            Self::Latin1 => Charset::Latin1.decode(&raw, text),
            Self::Other(decoder) => {
                let room = decoder.max_utf8_buffer_length(raw.len()).expect("a piece is far below the largest size");
                text.resize(start + room, 0);
                let (_, _, written, _) = decoder.decode_to_utf8(&raw, &mut text[start..], is_last);
                text.truncate(start + written);
            }
        }
    }
}

/// Lines of UTF-8 in another set. Hive writes `?` for a character that the set lacks; here that is an error.
pub fn encode(charset: Charset, lines: &[u8]) -> Result<Vec<u8>> {
    if !matches!(charset, Charset::Latin1 | Charset::Legacy(_)) {
        return Err(Error::Unsupported("writing text in UTF-16".into()));
    }
    let (mut encoded, mut read_back) = (Vec::with_capacity(lines.len()), Vec::new());
    for line in lines.split_inclusive(|&byte| byte == b'\n') {
        let start = encoded.len();
        charset.encode(&String::from_utf8_lossy(line), &mut encoded);
        read_back.clear();
        charset.decode(&encoded[start..], &mut read_back);
        if read_back != line {
            let line = Excerpt(line.trim_ascii_end());
            return Err(Error::BadValue(format!("the row {line} has a character that serialization.encoding lacks")));
        }
    }
    Ok(encoded)
}
