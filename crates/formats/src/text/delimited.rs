//! Fields with a delimiter between them: `LazySimpleSerDe`, and `MultiDelimitSerDe` for a delimiter of several bytes.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, BinaryArray};
use memchr::memmem;
use serde::{Deserialize, Serialize};
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, FieldCodec, Properties, TextOptions};

use super::declared::DeclaredDelimiter;
use super::read::{Block, Parser};
use super::write::Printer;
use crate::format::Settings;
use crate::scan::Request;

const EXTENDED_BOOLEANS: &str = "hive.lazysimple.extended_boolean_literal";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delimited {
    options: TextOptions,
    delimiter: Vec<u8>,
}

impl Delimited {
    pub fn new(settings: &Settings<'_>) -> Result<Self> {
        let options = Self::options(settings.properties.clone(), settings)?;
        Ok(Self { delimiter: vec![options.separator(0)], options })
    }

    pub fn with_long_delimiter(settings: &Settings<'_>) -> Result<Self> {
        let mut properties = settings.properties.clone();
        let delimiter = properties.remove("field.delim").filter(|delimiter| !delimiter.is_empty());
        let delimiter =
            delimiter.ok_or_else(|| Error::Invalid("MultiDelimitSerDe needs the property field.delim".into()))?;
        Ok(Self { options: Self::options(properties, settings)?, delimiter: delimiter.into() })
    }

    fn options(mut properties: Properties, settings: &Settings<'_>) -> Result<TextOptions> {
        properties.extend(settings.any(&[EXTENDED_BOOLEANS]).map(|value| (EXTENDED_BOOLEANS.into(), value)));
        TextOptions::from_properties(&properties)
    }

    pub fn codecs<'a>(&self, columns: impl Iterator<Item = &'a Field>) -> Result<Vec<(String, FieldCodec)>> {
        columns.map(|column| Ok((column.name.clone(), FieldCodec::for_file(&column.ty, &self.options)?))).collect()
    }

    pub fn parser(&self, request: &Request) -> Result<Box<dyn Parser>> {
        let through = request.wanted.last().map_or(0, |last| last + 1);
        Ok(Box::new(DelimitedParser {
            syntax: self.clone(),
            declared: DeclaredDelimiter::new(&self.delimiter, request, "FIELDS TERMINATED BY "),
            column_count: request.columns.len(),
            slots: (0..through).map(|column| request.wanted.binary_search(&column).ok()).collect(),
            codecs: self.codecs(request.wanted_columns())?,
        }))
    }

    pub fn printer(&self, columns: &[Field]) -> Result<Printer> {
        let (syntax, codecs) = (self.clone(), self.codecs(columns.iter())?);
        Ok(Box::new(move |batch, out| {
            let encode = |((name, codec), array): (&(String, FieldCodec), &ArrayRef)| {
                let fields = codec.encode(array, &|_| format!("column {name}"))?;
                syntax.check_long_delimiter(name, &fields).map(|()| fields)
            };
            let columns: Vec<_> = codecs.iter().zip(batch.columns()).map(encode).collect::<Result<_>>()?;
            for row in 0..batch.num_rows() {
                for (index, fields) in columns.iter().enumerate() {
                    match &syntax.delimiter[..] {
                        _ if index == 0 => {}
                        &[byte] => out.push(byte),
                        bytes => out.extend_from_slice(bytes),
                    }
                    out.extend_from_slice(if fields.is_null(row) {
                        syntax.options.null_sequence()
                    } else {
                        fields.value(row)
                    });
                }
                out.push(b'\n');
            }
            Ok(())
        }))
    }

    /// The codecs know only of the single byte in `options`.
    fn check_long_delimiter(&self, column: &str, fields: &BinaryArray) -> Result<()> {
        if self.delimiter == [self.options.separator(0)] {
            return Ok(());
        }
        let (finder, mut joined) = (memmem::Finder::new(&self.delimiter), Vec::new());
        for field in fields.iter().flatten() {
            // The end of a field and the start of the delimiter may also make one.
            joined.clear();
            joined.extend(field.iter().chain(&self.delimiter));
            if finder.find(&joined) != Some(field.len()) {
                let (field, delimiter) = (Excerpt(field), Excerpt(&self.delimiter));
                return Err(Error::BadValue(format!("column {column}: {field} would be split at {delimiter}")));
            }
        }
        Ok(())
    }
}

struct DelimitedParser {
    syntax: Delimited,
    declared: DeclaredDelimiter,
    column_count: usize,
    /// For each column up to the last that is wanted, its place among the wanted.
    slots: Vec<Option<usize>>,
    codecs: Vec<(String, FieldCodec)>,
}

impl Parser for DelimitedParser {
    fn parse(&self, block: &Block<'_>) -> Result<Vec<ArrayRef>> {
        self.declared.check(block)?;
        let Delimited { options, delimiter } = &self.syntax;
        let columns = match (&delimiter[..], options.escape()) {
            (&[delimiter], None) => self.split(block, |line| Matches::new(block.text, line, delimiter)),
            (&[delimiter], Some(_)) => self.split(block, |line| {
                let mut rest = Some(&block.text[line.clone()]);
                std::iter::from_fn(move || {
                    rest = options.split_once(rest?, delimiter).1;
                    Some(line.end - rest?.len() - 1)
                })
            }),
            _ => {
                let finder = memmem::Finder::new(delimiter);
                self.split(block, |line| finder.find_iter(&block.text[line.clone()]).map(move |at| line.start + at))
            }
        };
        let decode = |((name, codec), fields): (&(String, FieldCodec), Vec<_>)| {
            codec.decode(&fields, block.bad_values, &|row| block.field(row, name))
        };
        self.codecs.iter().zip(columns).map(decode).collect()
    }

    fn advice(&self, line: &[u8]) -> Option<String> {
        let is_quoted =
            line.starts_with(b"\"") || memmem::find(line, &[&self.syntax.delimiter[..], b"\""].concat()).is_some();
        let quotes = "quotes have no meaning in this table; ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' reads them";
        self.declared.advice(line).or_else(|| is_quoted.then(|| quotes.into()))
    }
}

impl DelimitedParser {
    /// The fields of each wanted column. `delimiters` gives the offsets of those in a line.
    fn split<'a, I: Iterator<Item = usize>>(
        &self,
        block: &Block<'a>,
        delimiters: impl Fn(Range<usize>) -> I,
    ) -> Vec<Vec<Option<&'a [u8]>>> {
        let mut columns = vec![vec![None; block.lines.len()]; self.codecs.len()];
        let takes_rest = if self.syntax.options.last_takes_rest() { self.column_count - 1 } else { usize::MAX };
        let width = self.syntax.delimiter.len();
        for (row, line) in block.lines.iter().enumerate() {
            let (mut delimiters, mut start) = (delimiters(line.clone()), line.start);
            for (column, slot) in self.slots.iter().enumerate() {
                let end = delimiters.next().filter(|_| column != takes_rest);
                if let &Some(slot) = slot {
                    columns[slot][row] = Some(&block.text[start..end.unwrap_or(line.end)]);
                }
                let Some(end) = end else { break };
                start = end + width;
            }
        }
        columns
    }
}

const WINDOW: usize = u64::BITS as usize;

/// The offsets of a byte in a line, found 64 bytes at a time. On short fields this is far faster than `memchr`.
struct Matches<'a> {
    text: &'a [u8],
    byte: u8,
    /// From the start of the window that `bits` covers to the end of the line.
    rest: Range<usize>,
    bits: u64,
}

impl<'a> Matches<'a> {
    #[inline]
    fn new(text: &'a [u8], line: Range<usize>, byte: u8) -> Self {
        let mut matches = Self { text, byte, rest: line, bits: 0 };
        matches.load();
        matches
    }

    #[inline]
    fn load(&mut self) {
        let text = &self.text[self.rest.start..];
        let bits = match text.first_chunk::<WINDOW>() {
            // The comparison is vectorised, and each product gathers eight of its results in its top byte.
            Some(window) => {
                let hits: [u8; WINDOW] = std::array::from_fn(|at| u8::from(window[at] == self.byte));
                let gather = |&hits| u64::from_le_bytes(hits).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                hits.as_chunks().0.iter().map(gather).rev().fold(0, |bits, eight| bits << 8 | eight)
            }
            None => text.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(byte == self.byte)),
        };
        self.bits = if self.rest.len() < WINDOW { bits & !(u64::MAX << self.rest.len()) } else { bits };
    }
}

impl Iterator for Matches<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            if self.rest.len() <= WINDOW {
                return None;
            }
            self.rest.start += WINDOW;
            self.load();
        }
        let at = self.rest.start + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_are_found_in_every_line_of_a_text() {
        let text = Vec::from_iter((0..200u32).map(|at| if at * at % 7 < 2 { b',' } else { b'-' }));
        for (start, end) in (0..=200).flat_map(|end| (0..=end).step_by(5).map(move |start| (start, end))) {
            assert!(Matches::new(&text, start..end, b',').eq((start..end).filter(|&at| text[at] == b',')));
        }
    }
}
