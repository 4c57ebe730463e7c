//! Finds a Java pattern with the cheapest engine that can.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use memchr::memmem::Finder;
use skep_model::{Error, Excerpt, Result};

use super::class::CharacterClass;
use super::translate::{Translation, translate};

/// A regular expression in Java's dialect.
#[derive(Clone)]
pub struct JavaRegex {
    source: Arc<str>,
    engine: Engine,
    /// For text that ends with a line end, if the pattern has a `$`. Seldom needed, so compiled late.
    exact_ends: Option<Arc<OnceLock<Option<fancy_regex::Regex>>>>,
    /// The groups of the last [`Self::capture`].
    groups: Vec<Option<(usize, usize)>>,
    names: Arc<[Option<String>]>,
}

#[derive(Clone)]
enum Engine {
    Byte(u8),
    Literal(Box<Finder<'static>>),
    Class(Box<CharacterClass>),
    Automaton(regex::Regex, regex::CaptureLocations),
    Backtracking(Arc<fancy_regex::Regex>),
}

impl JavaRegex {
    pub fn compile(source: &str) -> Result<Self> {
        let invalid = |problem: &str| {
            let problem = problem.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Invalid(format!("the regular expression {} is invalid: {problem}", Excerpt(source.as_bytes())))
        };
        let Translation { pattern, backtracks, has_loose_end, literal } = translate(source, false).map_err(invalid)?;
        let engine = match literal.as_deref().map(str::as_bytes) {
            Some(&[byte]) => Engine::Byte(byte),
            Some(literal) => Engine::Literal(Box::new(Finder::new(literal).into_owned())),
            None if backtracks => Engine::Backtracking(
                fancy_regex::Regex::new(&pattern).map_err(|error| invalid(&error.to_string()))?.into(),
            ),
            None if let Some(class) = CharacterClass::parse(&pattern) => Engine::Class(class.into()),
            None => {
                let regex = regex::Regex::new(&pattern).map_err(|error| invalid(&error.to_string()))?;
                let locations = regex.capture_locations();
                Engine::Automaton(regex, locations)
            }
        };
        let names: Arc<[_]> = match &engine {
            Engine::Automaton(regex, _) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
            Engine::Backtracking(regex) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
            _ => [None].into(),
        };
        let exact_ends = has_loose_end.then(Arc::default);
        Ok(Self { source: source.into(), engine, exact_ends, groups: vec![None; names.len()], names })
    }

    /// The whole match counts as group 0.
    pub fn group_count(&self) -> usize {
        self.names.len()
    }

    pub fn group_named(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known.as_deref() == Some(name))
    }

    #[inline]
    fn engine_for_line(&self, text: &str) -> Option<&fancy_regex::Regex> {
        let compiled = self.exact_ends.as_ref()?;
        let compile = || fancy_regex::Regex::new(&translate(&self.source, true).ok()?.pattern).ok();
        text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).then(|| compiled.get_or_init(compile))?.as_ref()
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        match (&self.engine, self.engine_for_line(text)) {
            (Engine::Automaton(regex, _), None) => Ok(regex.is_match(text)),
            _ => Ok(self.find(text, 0)?.is_some()),
        }
    }

    /// The first match that starts at `from` or later.
    #[inline]
    pub fn find(&self, text: &str, from: usize) -> Result<Option<Range<usize>>> {
        let rest = &text.as_bytes()[from..];
        let backtrack = |regex: &fancy_regex::Regex| match regex.find_from_pos(text, from) {
            Ok(found) => Ok(found.map(|found| found.range())),
            Err(error) => Err(self.gave_up(&error)),
        };
        Ok(match &self.engine {
            Engine::Byte(byte) => crate::text::find_byte(*byte, rest).map(|at| from + at..from + at + 1),
            Engine::Literal(finder) => finder.find(rest).map(|at| from + at..from + at + finder.needle().len()),
            Engine::Class(class) => class.find(text, from),
            _ if let Some(regex) = self.engine_for_line(text) => backtrack(regex)?,
            Engine::Automaton(regex, _) => regex.find_at(text, from).map(|found| found.range()),
            Engine::Backtracking(regex) => backtrack(regex)?,
        })
    }

    /// As [`Self::find`], and keeps the groups for [`Self::group`].
    pub fn capture(&mut self, text: &str, from: usize) -> Result<Option<Range<usize>>> {
        let mut groups = std::mem::take(&mut self.groups);
        groups.fill(None);
        let backtracking = match &self.engine {
            Engine::Backtracking(regex) => self.engine_for_line(text).or(Some(regex)),
            _ => self.engine_for_line(text),
        };
        if let Some(regex) = backtracking {
            let captures = regex.captures_from_pos(text, from).map_err(|error| self.gave_up(&error))?;
            for (index, group) in groups.iter_mut().enumerate() {
                *group = captures.as_ref().and_then(|all| all.get(index)).map(|found| (found.start(), found.end()));
            }
        } else if let Engine::Automaton(regex, locations) = &mut self.engine {
            if regex.captures_read_at(locations, text, from).is_some() {
                groups.iter_mut().enumerate().for_each(|(index, group)| *group = locations.get(index));
            }
        } else {
            groups[0] = self.find(text, from)?.map(|found| (found.start, found.end));
        }
        self.groups = groups;
        Ok(self.group(0))
    }

    /// `None` for a group that took no part in the match.
    pub fn group(&self, index: usize) -> Option<Range<usize>> {
        self.groups[index].map(|(start, end)| start..end)
    }

    /// Calls `piece` for each part between matches, as Java's `split` does. A `limit` of 0 means none.
    #[inline]
    pub fn split<'t>(&self, text: &'t str, limit: usize, mut piece: impl FnMut(&'t str) -> Result<()>) -> Result<()> {
        let (mut start, mut from, mut count) = (0, Some(0), 1);
        while count != limit
            && let Some(at) = from
            && let Some(found) = self.find(text, at)?
        {
            from = resume_after(text, &found);
            if found.end > 0 {
                piece(&text[start..found.start])?;
                (start, count) = (found.end, count + 1);
            }
        }
        piece(&text[start..])
    }

    #[cold]
    fn gave_up(&self, error: &fancy_regex::Error) -> Error {
        Error::Limit(format!("the regular expression {} is too costly: {error}", Excerpt(self.source.as_bytes())))
    }
}

/// Where Java looks next: one character on after an empty match. `None` past the end.
#[inline]
pub(super) fn resume_after(text: &str, found: &Range<usize>) -> Option<usize> {
    if found.is_empty() { Some(found.end + text[found.end..].chars().next()?.len_utf8()) } else { Some(found.end) }
}
