//! Taking a command's arguments and options apart.

use std::collections::VecDeque;

use bytes::Bytes;
use fancy_regex::Regex;
use skep_model::{Error, Excerpt, MAX_ROW_KEY_BYTES, Result, TableName};

use crate::invalid;
use crate::ruby::{Pairs, Value};

pub(crate) struct Arguments {
    values: VecDeque<Value>,
    usage: &'static str,
}

impl Arguments {
    pub fn new(values: Vec<Value>, usage: &'static str) -> Self {
        Self { values: values.into(), usage }
    }

    pub fn next(&mut self) -> Result<Value> {
        self.values.pop_front().ok_or_else(|| invalid(format!("an argument is missing; write {}", self.usage)))
    }

    /// The next one, unless it is nil or the options.
    pub fn optional(&mut self) -> Option<Value> {
        self.values.pop_front_if(|value| !matches!(value, Value::Hash(_))).filter(|value| *value != Value::Nil)
    }

    pub fn text(&mut self) -> Result<String> {
        self.next()?.to_text()
    }

    pub fn table(&mut self) -> Result<TableName> {
        match self.next()? {
            Value::Table(name) => Ok(name),
            name => name.to_text()?.parse(),
        }
    }

    pub fn row(&mut self) -> Result<Bytes> {
        row_key(&self.next()?)
    }

    /// With none, every name matches.
    pub fn pattern(&mut self) -> Result<Pattern> {
        if self.values.is_empty() {
            self.values.push_back(Value::text(".*"));
        }
        self.required_pattern()
    }

    pub fn required_pattern(&mut self) -> Result<Pattern> {
        let text = self.text()?;
        let bad = |cause| invalid(format!("{} is no regular expression: {cause}", Excerpt(text.as_bytes())));
        Ok(Pattern { regex: Regex::new(&format!("^(?:{text})$")).map_err(bad)?, text })
    }

    /// All that are left, with lists flattened.
    pub fn rest(&mut self) -> Vec<Value> {
        Value::List(std::mem::take(&mut self.values).into()).flatten()
    }

    /// The hashes that end the arguments, as one.
    pub fn options(mut self) -> Result<Options> {
        let mut pairs = Vec::new();
        for value in self.rest() {
            let extra = |_| invalid(format!("there is an argument too many; write {}", self.usage));
            pairs.extend(value.into_pairs().map_err(extra)?);
        }
        Ok(Options(pairs))
    }

    /// Fails if any are left.
    pub fn end(self) -> Result<()> {
        self.options()?.end()
    }
}

pub(crate) fn row_key(value: &Value) -> Result<Bytes> {
    let key = value.to_bytes()?;
    match (1..=MAX_ROW_KEY_BYTES).contains(&key.len()) {
        true => Ok(key),
        false => Err(invalid(format!("the row key {} must have 1 to {MAX_ROW_KEY_BYTES} bytes", Excerpt(&key)))),
    }
}

/// A regular expression for whole names.
pub(crate) struct Pattern {
    regex: Regex,
    pub text: String,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name).unwrap_or(false)
    }

    pub fn matches_table(&self, table: &TableName) -> bool {
        self.matches(&table.to_string()) || (self.text.contains(':') && self.matches(&format!("default:{table}")))
    }
}

/// The entries of a hash that nothing has used yet.
pub(crate) struct Options(pub Pairs);

impl Options {
    /// Of several with one key, the last counts.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.0.extract_if(.., |(name, _)| name == key).last().map(|(_, value)| value).filter(|it| *it != Value::Nil)
    }

    /// An error names the key.
    pub fn get<T>(&mut self, key: &str, convert: impl FnOnce(&Value) -> Result<T>) -> Result<Option<T>> {
        let named = |error| if let Error::Invalid(text) = error { invalid(format!("{key}: {text}")) } else { error };
        self.take(key).map(|value| convert(&value).map_err(named)).transpose()
    }

    pub fn flag(&mut self, key: &str) -> Result<Option<bool>> {
        self.get(key, Value::to_flag)
    }

    /// Zero and below mean none, as they do to HBase's shell.
    pub fn count(&mut self, key: &str) -> Result<Option<u32>> {
        let count = self.get(key, Value::to_integer)?.filter(|&count| count > 0);
        Ok(count.map(|count| count.min(i32::MAX.into()) as u32))
    }

    /// A hash of texts.
    pub fn properties(&mut self, key: &str) -> Result<Vec<(String, String)>> {
        Ok(self.get(key, |hash| Self(hash.clone().into_pairs()?).into_texts())?.unwrap_or_default())
    }

    pub fn into_texts(self) -> Result<Vec<(String, String)>> {
        self.0.into_iter().map(|(name, value)| Ok((name, value.to_text()?))).collect()
    }

    /// Refuses whatever is left, by name.
    pub fn end(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(key, _)| Err(Error::Unsupported(format!("the option {key:.64}, here,"))))
    }
}
