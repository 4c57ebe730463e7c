//! A file's text from some offset on: fetched ahead of need where that pays, and decompressed.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures::future::BoxFuture;
use skep_fs::RandomRead;
use skep_model::{Error, Result};

use super::charset::Transcoder;
use super::codec::{Codec, Member};

/// Small enough that the text is still in the cache when it is parsed.
const STEP_BYTES: usize = 256 << 10;
const REMOTE_READ_BYTES: u64 = 4 << 20;
const REMOTE_READS_AHEAD: usize = 2;
/// Usually enough for the line that crosses the end of a split.
const OVERRUN_BYTES: u64 = 16 << 10;

pub struct Source {
    file: Arc<dyn RandomRead>,
    /// What is sure to be needed and not yet asked for. Its start moves on past its end if more is needed.
    planned: Range<u64>,
    reads: VecDeque<BoxFuture<'static, Result<Bytes>>>,
    input: Bytes,
    /// Of the start of `input`.
    offset: u64,
    codec: Option<Codec>,
    member: Option<Member>,
    transcoder: Option<Transcoder>,
}

impl Source {
    /// Reads on past the end of `range` for as long as it is asked to.
    pub fn new(file: Arc<dyn RandomRead>, range: Range<u64>, codec: Option<Codec>) -> Self {
        let planned = range.start..file.len().min(range.end + OVERRUN_BYTES);
        Self {
            file,
            planned,
            reads: VecDeque::new(),
            input: Bytes::new(),
            offset: range.start,
            codec,
            member: None,
            transcoder: None,
        }
    }

    pub fn name(&self) -> &str {
        self.file.name()
    }

    /// How far into the file the text so far reaches.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Converts the text so far, and all that follows. Offsets in the text then say nothing of the file, so all of it is read.
    pub fn transcode(&mut self, mut transcoder: Transcoder, text: &mut Vec<u8>) {
        transcoder.convert(text, 0, false);
        self.planned.end = self.file.len();
        self.transcoder = Some(transcoder);
    }

    /// Appends some text. False at the end of the file.
    pub async fn fill(&mut self, text: &mut Vec<u8>) -> Result<bool> {
        let before = text.len();
        let has_more = self.fill_raw(text).await?;
        if let Some(transcoder) = &mut self.transcoder {
            transcoder.convert(text, before, !has_more);
            self.transcoder.take_if(|_| !has_more);
        }
        Ok(has_more || text.len() > before)
    }

    async fn fill_raw(&mut self, text: &mut Vec<u8>) -> Result<bool> {
        let before = text.len();
        text.reserve(STEP_BYTES);
        while text.len() == before {
            if self.input.is_empty() {
                self.input = self.fetch().await?;
            }
            if self.input.is_empty() && self.member.is_none() {
                return Ok(false);
            }
            let used = match self.codec {
                Some(codec) => self.decode(codec, text)?,
                None => {
                    text.extend_from_slice(&self.input[..self.input.len().min(STEP_BYTES)]);
                    text.len() - before
                }
            };
            self.input.advance(used);
            self.offset += used as u64;
        }
        Ok(true)
    }

    fn decode(&mut self, codec: Codec, text: &mut Vec<u8>) -> Result<usize> {
        let damaged = |problem: &dyn std::fmt::Display| {
            Error::corrupt(self.file.name(), self.offset, format_args!("as a {} file, {problem}", codec.extension()))
        };
        let mut member = self.member.take().map_or_else(|| codec.member(), Ok).map_err(Error::internal)?;
        let before = text.len();
        let (used, has_ended) = member.decode(&self.input, text).map_err(|cause| damaged(&cause))?;
        if !has_ended && used == 0 && text.len() == before {
            return Err(damaged(&"it is cut short"));
        }
        self.member = (!has_ended).then_some(member);
        Ok(used)
    }

    /// Empty at the end of the file.
    async fn fetch(&mut self) -> Result<Bytes> {
        let (size, ahead) =
            if self.file.is_remote() { (REMOTE_READ_BYTES, REMOTE_READS_AHEAD) } else { (STEP_BYTES as u64, 0) };
        if self.planned.is_empty() && self.reads.is_empty() {
            self.planned.end = self.file.len().min(self.planned.end + size);
        }
        while self.reads.len() <= ahead && !self.planned.is_empty() {
            let end = self.planned.end.min(self.planned.start + size);
            self.reads.push_back(self.file.read_range(self.planned.start..end));
            self.planned.start = end;
        }
        match self.reads.pop_front() {
            Some(read) => read.await,
            None => Ok(Bytes::new()),
        }
    }
}

/// A whole file, decompressed if `name` is given and has a codec's extension.
pub fn text_of(file: Arc<dyn RandomRead>, name: Option<&skep_fs::Url>) -> Source {
    let range = 0..file.len();
    Source::new(file, range, name.and_then(Codec::of_file))
}
