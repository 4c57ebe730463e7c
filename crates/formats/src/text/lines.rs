//! The lines that start in a range of a file, a block at a time. LF, CRLF and CR each end a line.

use std::ops::Range;
use std::sync::Arc;

use skep_fs::RandomRead;
use skep_functions::Charset;
use skep_model::{Error, Result};

use super::charset::{Transcoder, has_utf16_mark};
use super::codec::Codec;
use super::source::Source;
use crate::scan::TARGET_BATCH_BYTES;

const MAX_LINE_BYTES: usize = 256 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The first bytes of files that would otherwise read as lines of rubbish, and what such a file is.
const NOT_TEXT: [(&[u8], &str); 10] = [
    (b"\xFF\xFE\0\0", "is in UTF-32; save it as UTF-8"),
    (b"\x1F\x8B\x08", "holds gzip data; such a file is compressed once, and its name ends with .gz"),
    (b"\x28\xB5\x2F\xFD", "holds zstd data; such a file is compressed once, and its name ends with .zst"),
    (b"BZh91AY&SY", "holds bzip2 data; such a file is compressed once, and its name ends with .bz2"),
    (b"\x89LZO\0", "is compressed with lzop, which is not supported"),
    (b"\xFD7zXZ\0", "is compressed with xz, which is not supported"),
    (b"PK\x03\x04", "is a zip archive or a workbook; unpack it, or save it as text"),
    (b"PAR1\x15", "is a Parquet file; declare the table STORED AS PARQUET"),
    (b"SEQ\x06", "is a SequenceFile, which is not supported"),
    (b"Obj\x01", "is an Avro file; declare the table STORED AS AVRO"),
];

pub struct LineReader {
    source: Source,
    text: Vec<u8>,
    /// Where `text` starts in the file's whole text.
    text_offset: u64,
    /// Lines that start here or later belong to another split.
    end_offset: u64,
    lines: Vec<Range<usize>>,
    /// Where the line after `lines` starts.
    next_start: usize,
    is_exhausted: bool,
}

impl LineReader {
    /// With a codec or a character set, `range` must be the whole file. A file in UTF-16 is all read by its first split.
    pub async fn open(
        file: Arc<dyn RandomRead>,
        range: Range<u64>,
        codec: Option<Codec>,
        charset: Option<Charset>,
    ) -> Result<Self> {
        // The byte before the range tells whether a line starts with it.
        let text_offset = range.start.saturating_sub(1);
        let mut reader = Self {
            source: Source::new(file.clone(), text_offset..range.end, codec),
            text: Vec::new(),
            text_offset,
            end_offset: if codec.is_some() { u64::MAX } else { range.end },
            lines: Vec::new(),
            next_start: 0,
            is_exhausted: false,
        };
        if range.start > 0 {
            reader.source.fill(&mut reader.text).await?;
            // UTF-16 has a zero byte in each line end, which spares other files a look at their start.
            if memchr::memchr(0, &reader.text).is_some()
                && has_utf16_mark(&file.read_range(0..file.len().min(2)).await?)
            {
                reader.end_offset = 0;
            }
            reader.skip(1).await?;
            return Ok(reader);
        }
        while reader.text.len() < 16 && reader.source.fill(&mut reader.text).await? {}
        if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| reader.text.starts_with(magic)) {
            return Err(Error::Invalid(format!("the table is of text, but {} {what}", reader.source.name())));
        }
        if let Some(transcoder) = Transcoder::new(charset, &reader.text) {
            reader.source.transcode(transcoder, &mut reader.text);
            reader.end_offset = u64::MAX;
        }
        Ok(reader)
    }

    /// The text that [`Self::lines`] points into.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The current block, without the line ends.
    pub fn lines(&self) -> &[Range<usize>] {
        &self.lines
    }

    pub fn file_offset(&self) -> u64 {
        self.source.offset()
    }

    /// Where the next line starts in the file's whole text.
    pub fn next_line_offset(&self) -> u64 {
        self.text_offset + self.next_start as u64
    }

    /// Passes over up to `count` lines, and returns how many there were.
    pub async fn skip(&mut self, count: u64) -> Result<u64> {
        let mut skipped = 0;
        while skipped < count && self.advance((count - skipped).min(1 << 16) as usize, 0).await? {
            skipped += self.lines.len() as u64;
        }
        Ok(skipped)
    }

    /// Moves to the next block of at most `limit` lines. The last `footer` lines never come. False at the end.
    pub async fn advance(&mut self, limit: usize, footer: usize) -> Result<bool> {
        self.lines.clear();
        let mut searched = self.next_start;
        while !self.find_lines(searched, limit + footer, footer) && !self.is_exhausted {
            self.drop_earlier_blocks();
            if self.text.len() - self.next_start > MAX_LINE_BYTES {
                let (name, offset) = (self.source.name(), self.next_line_offset());
                return Err(Error::Limit(format!("the line at byte {offset} of {name} is longer than 256 MiB")));
            }
            // A last CR is looked at again, since an LF may follow it.
            searched = self.text.len().saturating_sub(1);
            self.is_exhausted = !self.source.fill(&mut self.text).await?;
        }
        let kept = self.lines.len().saturating_sub(footer);
        self.next_start = self.lines.get(kept).map_or(self.next_start, |line| line.start);
        self.lines.truncate(kept);
        if self.text_offset == 0
            && self.text.starts_with(BYTE_ORDER_MARK)
            && let Some(first @ Range { start: 0, .. }) = self.lines.first_mut()
        {
            first.start += BYTE_ORDER_MARK.len();
        }
        Ok(kept > 0)
    }

    fn block_start(&self) -> usize {
        self.lines.first().map_or(self.next_start, |line| line.start)
    }

    fn drop_earlier_blocks(&mut self) {
        let dropped = self.block_start();
        if dropped > 0 {
            self.text.drain(..dropped);
            self.lines.iter_mut().for_each(|line| *line = line.start - dropped..line.end - dropped);
            self.next_start -= dropped;
            self.text_offset += dropped as u64;
        }
    }

    /// Adds the lines that end from `searched` on. True if the block is complete.
    fn find_lines(&mut self, searched: usize, most: usize, footer: usize) -> bool {
        let enough = self.block_start() + TARGET_BATCH_BYTES;
        let (text, lines) = (&self.text[..], &mut self.lines);
        let end = usize::try_from(self.end_offset.saturating_sub(self.text_offset)).unwrap_or(usize::MAX);
        let is_complete =
            |count: usize, start: usize| count == most || start >= end || (start > enough && count > footer);
        let mut start = self.next_start;
        for at in memchr::memchr2_iter(b'\n', b'\r', &text[searched..]).map(|at| at + searched) {
            if at < start {
                continue;
            } else if is_complete(lines.len(), start) {
                break;
            }
            let ending = match (text[at], text.get(at + 1)) {
                (b'\r', Some(b'\n')) => 2,
                (b'\r', None) if !self.is_exhausted => break,
                _ => 1,
            };
            lines.push(start..at);
            start = at + ending;
        }
        if self.is_exhausted && start < text.len() && !is_complete(lines.len(), start) {
            lines.push(start..text.len());
            start = text.len();
        }
        self.next_start = start;
        is_complete(lines.len(), start)
    }
}
