//! `OpenCSVSerde`: fields that may be quoted, one row to a line.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, BinaryBuilder};
use serde::{Deserialize, Serialize};
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, TextOptions};

use super::declared::DeclaredDelimiter;
use super::read::{Block, Parser};
use super::write::Printer;
use crate::convert;
use crate::format::Settings;
use crate::scan::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Csv {
    separator: u8,
    quote: u8,
    escape: u8,
}

impl Csv {
    pub fn new(settings: &Settings<'_>) -> Result<Self> {
        let character = |name: &str, default| match settings.properties.get(name).map(String::as_bytes) {
            None => Ok(default),
            Some(&[first, ..]) if first.is_ascii() => Ok(first),
            Some(other) => Err(Error::Unsupported(format!("{name}={}, which is no ASCII character,", Excerpt(other)))),
        };
        let (separator, quote) = (character("separatorChar", b',')?, character("quoteChar", b'"')?);
        // Hive takes a double quote to mean that none was chosen.
        let escape = Some(character("escapeChar", b'"')?).filter(|&escape| escape != b'"').unwrap_or(b'\\');
        if separator == quote || separator == escape || quote == escape {
            return Err(Error::Invalid("separatorChar, quoteChar and escapeChar must differ".into()));
        }
        Ok(Self { separator, quote, escape })
    }

    pub fn parser(self, request: &Request) -> Box<dyn Parser> {
        Box::new(CsvParser {
            syntax: self,
            declared: DeclaredDelimiter::new(&[self.separator], request, "'separatorChar'="),
            columns: request.wanted.iter().copied().zip(request.wanted_columns().cloned()).collect(),
        })
    }

    /// Quotes every value and leaves a NULL empty, as Hive does.
    pub fn printer(self, columns: &[Field]) -> Printer {
        let columns = columns.to_vec();
        Box::new(move |batch, out| {
            let printed = columns.iter().zip(batch.columns()).map(|(column, array)| convert::print(array, &column.ty));
            let printed: Vec<_> = printed.collect::<Result<_>>()?;
            for row in 0..batch.num_rows() {
                for (index, values) in printed.iter().enumerate() {
                    out.extend((index > 0).then_some(self.separator));
                    if values.is_valid(row) && !self.write_quoted(values.value(row), out) {
                        let (name, value) = (&columns[index].name, Excerpt(values.value(row)));
                        return Err(Error::BadValue(format!("column {name}: {value} holds a line end")));
                    }
                }
                out.push(b'\n');
            }
            Ok(())
        })
    }

    /// False if the value holds a line end.
    fn write_quoted(self, value: &[u8], out: &mut Vec<u8>) -> bool {
        out.push(self.quote);
        let mut copied = 0;
        for at in memchr::memchr2_iter(self.quote, self.escape, value) {
            out.extend_from_slice(&value[copied..=at]);
            copied = at;
        }
        out.extend_from_slice(&value[copied..]);
        out.push(self.quote);
        memchr::memchr2(b'\n', b'\r', value).is_none()
    }

    /// Puts the line's fields into `text` and their places there into `fields`. False if a quote is left open.
    ///
    /// Ill-formed lines come out as in opencsv 2.3: a stray escape is dropped, and a quote inside a field is kept.
    fn split(self, line: &[u8], text: &mut Vec<u8>, fields: &mut Vec<Range<usize>>) -> bool {
        let (mut in_quotes, mut in_field, mut start, mut at) = (false, false, 0, 0);
        text.clear();
        fields.clear();
        loop {
            let is_special =
                |&byte: &u8| byte == self.quote || byte == self.escape || (byte == self.separator && !in_quotes);
            let plain = line[at..].iter().position(is_special).unwrap_or(line.len() - at);
            text.extend_from_slice(&line[at..at + plain]);
            in_field |= plain > 0;
            at += plain;
            let Some(&byte) = line.get(at) else { break };
            let next = line.get(at + 1).copied();
            at += 1;
            if byte == self.separator {
                fields.push(start..text.len());
                (start, in_field) = (text.len(), false);
            } else if (in_quotes || in_field) && (next == Some(self.quote) || next == Some(byte)) {
                text.extend(next);
                at += 1;
                in_field ^= byte == self.quote;
            } else if byte == self.quote {
                if at > 3 && line[at - 2] != self.separator && next.is_some_and(|next| next != self.separator) {
                    match text.len() > start && text[start..].trim_ascii().is_empty() {
                        true => text.truncate(start),
                        false => text.push(byte),
                    }
                }
                (in_quotes, in_field) = (!in_quotes, !in_field);
            }
        }
        fields.extend((!in_quotes).then_some(start..text.len()));
        !in_quotes
    }
}

struct CsvParser {
    syntax: Csv,
    declared: DeclaredDelimiter,
    /// The wanted ones, with their positions in a line.
    columns: Vec<(usize, Field)>,
}

impl Parser for CsvParser {
    fn parse(&self, block: &Block<'_>) -> Result<Vec<ArrayRef>> {
        self.declared.check(block)?;
        let mut builders = Vec::from_iter(self.columns.iter().map(|_| BinaryBuilder::new()));
        let (mut text, mut fields) = (Vec::new(), Vec::new());
        for (row, line) in block.iter().enumerate() {
            if !self.syntax.split(line, &mut text, &mut fields) {
                let problem = "leaves a quote open; OpenCSVSerde cannot read a field with a line end in it";
                block.bad_values.report(|| format!("{}: {} {problem}", block.line(row), Excerpt(line)))?;
            }
            for ((position, _), builder) in self.columns.iter().zip(&mut builders) {
                builder.append_option(fields.get(*position).map(|field| &text[field.clone()]));
            }
        }
        let parse = |((_, column), builder): (&(usize, Field), &mut BinaryBuilder)| {
            let place = |row| block.field(row, &column.name);
            convert::parse(&builder.finish(), &column.ty, &TextOptions::default(), block.bad_values, &place)
        };
        self.columns.iter().zip(&mut builders).map(parse).collect()
    }

    fn advice(&self, line: &[u8]) -> Option<String> {
        self.declared.advice(line)
    }
}
