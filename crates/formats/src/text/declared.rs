//! Notices that a file has another delimiter than its table declares.

use memchr::memmem;
use skep_model::{Excerpt, Result};

use super::read::Block;
use crate::scan::Request;

/// With their spelling in HiveQL. A space comes last, since prose has many.
const USUAL_DELIMITERS: [(u8, &str); 6] =
    [(1, r"\001"), (b'\t', r"\t"), (b',', ","), (b';', r"\073"), (b'|', "|"), (b' ', " ")];

pub struct DeclaredDelimiter {
    delimiter: Vec<u8>,
    column_count: usize,
    /// What comes before a delimiter in the table's DDL.
    clause: &'static str,
}

impl DeclaredDelimiter {
    pub fn new(delimiter: &[u8], request: &Request, clause: &'static str) -> Self {
        Self { delimiter: delimiter.into(), column_count: request.columns.len(), clause }
    }

    /// With the wrong delimiter a first column of text takes the whole line, and no value is bad.
    /// So that is reported where all of a file's first lines agree on it.
    pub fn check(&self, block: &Block<'_>) -> Result<()> {
        let [unambiguous @ .., _space] = &USUAL_DELIMITERS;
        let advice = (block.is_first && !block.lines.is_empty())
            .then(|| self.suggest(block.iter(), unambiguous).or_else(|| self.suggest_over_commas(block)));
        advice.flatten().map_or(Ok(()), |advice| block.bad_values.report(|| format!("{}: {advice}", block.line(0))))
    }

    /// Where the comma is the decimal mark, spreadsheets part fields by semicolons or tabs, and lines still have commas.
    fn suggest_over_commas(&self, block: &Block<'_>) -> Option<String> {
        let fields = |byte: u8, line: &[u8]| memchr::memchr_iter(byte, line).count() + 1;
        if self.delimiter != b"," || block.iter().any(|line| fields(b',', line) >= self.column_count) {
            return None;
        }
        let mut candidates = USUAL_DELIMITERS.iter().filter(|(byte, _)| b";\t".contains(byte));
        let (_, likely) =
            candidates.find(|(byte, _)| block.iter().all(|line| fields(*byte, line) == self.column_count))?;
        Some(format!("the line has too few commas; should the table have {}'{likely}'?", self.clause))
    }

    /// For a line that has a bad value.
    pub fn advice(&self, line: &[u8]) -> Option<String> {
        self.suggest([line].into_iter(), &USUAL_DELIMITERS)
    }

    /// Some if no line has the table's delimiter, and all have enough of another.
    fn suggest<'a>(&self, lines: impl Iterator<Item = &'a [u8]> + Clone, candidates: &[(u8, &str)]) -> Option<String> {
        if self.column_count < 2 || lines.clone().any(|line| memmem::find(line, &self.delimiter).is_some()) {
            return None;
        }
        let fits = |byte, line| memchr::memchr_iter(byte, line).count() + 1 >= self.column_count;
        let (_, likely) = candidates.iter().find(|(byte, _)| lines.clone().all(|line| fits(*byte, line)))?;
        let (own, clause) = (Excerpt(&self.delimiter), self.clause);
        Some(format!("the line has no {own}, the table's delimiter; should the table have {clause}'{likely}'?"))
    }
}
