//! Reads a split: skips the header and blank lines, hands the rest to a parser, and says where a bad value is.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::ArrayRef;
use futures::stream::{self, StreamExt};
use parking_lot::Mutex;
use skep_fs::Url;
use skep_model::{Error, Result};
use skep_types::BadValues;

use super::codec::Codec;
use super::lines::LineReader;
use super::{Syntax, TextFormat, json};
use crate::scan::{MAX_BATCH_ROWS, Request, RowStream, Rows, TARGET_BATCH_BYTES};

/// A header may have a title and the like above it.
const MAX_HEADER_LINE: u64 = 10;

/// What one statement's scans have learnt of the lines in its files.
#[derive(Debug, Default)]
pub struct LineCounts {
    blank: AtomicU64,
    /// The number of lines that start before an offset in a file.
    before: Mutex<BTreeMap<(Url, u64), u64>>,
}

impl LineCounts {
    /// The blank lines that were skipped.
    pub fn blank(&self) -> u64 {
        self.blank.load(Relaxed)
    }

    /// Counts on from the nearest known offset, so that bad values in every split do not take quadratic time.
    async fn before(&self, request: &Request, offset: u64) -> Result<u64> {
        let key = |offset| (request.split.url.clone(), offset);
        let known = self.before.lock().range(key(0)..=key(offset)).next_back().map(|((_, at), &count)| (*at, count));
        let (start, count) = known.unwrap_or((0, 0));
        let count =
            count + LineReader::open(request.file.clone(), start..offset, None, None).await?.skip(u64::MAX).await?;
        self.before.lock().insert(key(offset), count);
        Ok(count)
    }
}

/// Turns lines into the wanted columns.
pub trait Parser: Send + Sync {
    fn parse(&self, block: &Block<'_>) -> Result<Vec<ArrayRef>>;

    /// How the table may be wrongly declared, given a line that has a bad value.
    fn advice(&self, _line: &[u8]) -> Option<String> {
        None
    }
}

/// Lines to parse, each of which makes a row.
pub struct Block<'a> {
    pub text: &'a [u8],
    pub lines: &'a [Range<usize>],
    pub bad_values: &'a BadValues,
    /// Whether these are the first rows of the file.
    pub is_first: bool,
    file: &'a str,
    /// With the blank ones.
    all_lines: &'a [Range<usize>],
    lines_before: u64,
    last_blamed: Cell<Option<usize>>,
}

impl<'a> Block<'a> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + Clone + use<'a> {
        let text = self.text;
        self.lines.iter().map(move |line| &text[line.clone()])
    }

    fn line_number(&self, row: usize) -> u64 {
        self.lines_before + self.all_lines.partition_point(|line| line.start <= self.lines[row].start) as u64
    }

    /// For a message about a line that cannot be taken apart.
    pub fn line(&self, row: usize) -> String {
        format!("{}, line {}", self.file, self.line_number(row))
    }

    /// For a message about a field.
    pub fn field(&self, row: usize, column: &str) -> String {
        self.last_blamed.set(Some(row));
        format!("{}, column {column}", self.line(row))
    }
}

struct SplitReader {
    request: Request,
    parser: Box<dyn Parser>,
    reader: LineReader,
    header_lines: u64,
    footer_lines: usize,
    /// Where the split's lines start from.
    start: u64,
    /// How many come before that. Known only once a message needs it, since it takes reading them.
    lines_before: Option<u64>,
    lines_read: u64,
    has_rows: bool,
}

impl TextFormat {
    pub async fn read(self, request: Request) -> Result<RowStream> {
        let parser = match &self.syntax {
            Syntax::Delimited(syntax) => syntax.parser(&request)?,
            Syntax::Csv(syntax) => syntax.parser(&request),
            Syntax::Json(options) => json::parser(options, &request),
            Syntax::Regex(pattern) => pattern.parser(&request)?,
        };
        let (file, codec) = (&request.file, Codec::of_file(&request.split.url));
        let charset = super::charset::declared(self.encoding.as_deref())?;
        let Range { mut start, end } = request.split.range;
        if start > 0 && self.header_lines > 0 {
            // A long header reaches into later splits.
            let mut header = LineReader::open(file.clone(), 0..file.len(), codec, charset).await?;
            header.skip(self.header_lines).await?;
            start = start.max(header.next_line_offset()).min(end);
        }
        let mut reader = LineReader::open(file.clone(), start..end, codec, charset).await?;
        let lines_before = if start == 0 { Some(reader.skip(self.header_lines).await?) } else { None };
        let Self { header_lines, footer_lines, .. } = self;
        let (lines_read, has_rows) = (0, false);
        let split = SplitReader {
            request,
            parser,
            reader,
            header_lines,
            footer_lines,
            start,
            lines_before,
            lines_read,
            has_rows,
        };
        Ok(stream::try_unfold(split, async |mut split| Ok(split.next().await?.map(|rows| (rows, split)))).boxed())
    }
}

impl SplitReader {
    async fn next(&mut self) -> Result<Option<Rows>> {
        let field_bytes = self.request.wanted.len().max(1) * size_of::<&[u8]>();
        let limit = (TARGET_BATCH_BYTES / field_bytes).clamp(1, MAX_BATCH_ROWS);
        if !self.reader.advance(limit, self.footer_lines).await? {
            return Ok(None);
        }
        let (all_lines, context) = (self.reader.lines(), &self.request.context);
        // In a table of one column, a blank line is how an empty string is written.
        let filled = (self.request.columns.len() > 1 && all_lines.iter().any(Range::is_empty))
            .then(|| Vec::from_iter(all_lines.iter().filter(|line| !line.is_empty()).cloned()));
        let lines = filled.as_deref().unwrap_or(all_lines);
        context.lines.blank.fetch_add((all_lines.len() - lines.len()) as u64, Relaxed);

        let arrays = match self.lines_before {
            Some(_) => self.parse(lines, &context.bad_values)?,
            None => match self.parse(lines, &BadValues::default()) {
                Ok(arrays) => arrays,
                Err(_) => {
                    self.lines_before = Some(context.lines.before(&self.request, self.start).await?);
                    self.parse(lines, &context.bad_values)?
                }
            },
        };
        self.lines_read += all_lines.len() as u64;
        self.has_rows |= !lines.is_empty();
        Ok(Some(Rows { count: lines.len(), arrays, offset: self.reader.file_offset() }))
    }

    fn parse(&self, lines: &[Range<usize>], bad_values: &BadValues) -> Result<Vec<ArrayRef>> {
        let block = Block {
            text: self.reader.text(),
            lines,
            bad_values,
            is_first: self.start == 0 && !self.has_rows,
            file: self.request.file.name(),
            all_lines: self.reader.lines(),
            lines_before: self.lines_before.unwrap_or(0) + self.lines_read,
            last_blamed: Cell::new(None),
        };
        self.parser.parse(&block).map_err(|error| match (error, block.last_blamed.get()) {
            (Error::BadValue(message), Some(row)) => match self.advice(&block, row) {
                Some(advice) => Error::BadValue(format!("{message}\n{advice}")),
                None => Error::BadValue(message),
            },
            (error, _) => error,
        })
    }

    fn advice(&self, block: &Block<'_>, row: usize) -> Option<String> {
        let (line, number) = (&block.text[block.lines[row].clone()], block.line_number(row));
        let mut words = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let names_a_column = words
            .any(|word| self.request.columns.iter().any(|column| word.eq_ignore_ascii_case(column.name.as_bytes())));
        // Labels have no field that starts with a digit, which a row of data with a number or a time has.
        let mut words = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let is_labels = !words.any(|word| word.first().is_some_and(u8::is_ascii_digit));
        let is_first = number == self.header_lines + 1;
        let is_header = is_labels && (is_first || (number <= MAX_HEADER_LINE && names_a_column));
        let header = is_header
            .then(|| format!("if that line is a header, set the table property 'skip.header.line.count'='{number}'"));
        let advice = Vec::from_iter(self.parser.advice(line).into_iter().chain(header));
        (!advice.is_empty()).then(|| advice.join("\n"))
    }
}
