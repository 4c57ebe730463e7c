//! Which tables a scheduler looks after.

use regex::RegexSet;
use skep_model::{Error, Result, TableName};

/// HBase's table names, in which `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Tables {
    patterns: Vec<String>,
    matcher: RegexSet,
}

impl Tables {
    pub fn new(patterns: &[impl AsRef<str>]) -> Result<Self> {
        let patterns: Vec<String> = patterns.iter().map(|pattern| pattern.as_ref().into()).collect();
        let expressions = patterns.iter().map(|pattern| format!("^{}$", regex::escape(pattern).replace(r"\*", ".*")));
        let matcher =
            RegexSet::new(expressions).map_err(|cause| Error::Invalid(format!("bad table names: {cause}")))?;
        Ok(Self { patterns, matcher })
    }

    pub fn contains(&self, table: &TableName) -> bool {
        self.matching(table).next().is_some()
    }

    /// Refuses a name or pattern that matches none of `present`, as a misspelling would.
    pub fn check(&self, present: &[TableName]) -> Result<()> {
        let is_used = |index| present.iter().any(|table| self.matching(table).any(|found| found == index));
        match self.patterns.iter().enumerate().find(|&(index, pattern)| pattern != "*" && !is_used(index)) {
            Some((_, pattern)) => Err(Error::NotFound(format!("HBase table {pattern}"))),
            None => Ok(()),
        }
    }

    fn matching(&self, table: &TableName) -> impl Iterator<Item = usize> {
        let spellings = [table.to_string(), format!("{}:{}", table.namespace(), table.name())];
        spellings.into_iter().flat_map(|spelling| self.matcher.matches(&spelling))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let present = ["a.b", "axb", "logs:a", "logs:b"].map(|name| name.parse().unwrap());
        let chosen = |pattern| present.each_ref().map(|table| Tables::new(&[pattern]).unwrap().contains(table) as u8);
        assert_eq!(chosen("a.b"), [1, 0, 0, 0]);
        assert_eq!(chosen("default:*"), [1, 1, 0, 0]);
        assert_eq!(chosen("logs:*"), [0, 0, 1, 1]);
        assert_eq!(chosen("*"), [1; 4]);
        let missing = Tables::new(&["a*", "log:*"]).unwrap().check(&present).unwrap_err();
        assert_eq!(missing.to_string(), "HBase table log:* does not exist");
    }
}
