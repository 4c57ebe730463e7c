//! Patterns of one character class, such as `[^a-z]` and `\s+`. Their matches are many and short, and an automaton
//! would spend most of its time starting up.

use std::ops::Range;

use regex_syntax::hir::{Class, HirKind, Repetition};

#[derive(Clone)]
pub struct CharacterClass {
    holds: [bool; 256],
    repeats: bool,
}

impl CharacterClass {
    /// `None` for any other pattern, and for a class that has some characters beyond ASCII but not all.
    pub fn parse(pattern: &str) -> Option<Self> {
        let tree = regex_syntax::parse(pattern).ok()?;
        let (kind, repeats) = match tree.kind() {
            HirKind::Repetition(Repetition { min: 1, max: None, greedy: true, sub }) => (sub.kind(), true),
            kind => (kind, false),
        };
        let HirKind::Class(Class::Unicode(class)) = kind else { return None };
        let has = |character| class.iter().any(|range| (range.start()..=range.end()).contains(&character));
        let has_all_others = class.iter().any(|range| range.start() <= '\u{80}' && range.end() == char::MAX);
        let holds = std::array::from_fn(|byte| if byte < 0x80 { has(byte as u8 as char) } else { has_all_others });
        (has_all_others || class.is_ascii()).then_some(Self { holds, repeats })
    }

    #[inline]
    pub fn find(&self, text: &str, from: usize) -> Option<Range<usize>> {
        let holds = |byte: &u8| self.holds[usize::from(*byte)];
        let start = from + text.as_bytes()[from..].iter().position(holds)?;
        let length = match self.repeats {
            true => text.as_bytes()[start..].iter().take_while(|byte| holds(byte)).count(),
            false => text[start..].chars().next()?.len_utf8(),
        };
        Some(start..start + length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_finds_what_an_automaton_does() {
        let text = "é a_b  日本\n語x9\u{7F}\u{80}";
        for pattern in ["[a-z]", "[^a-z]", "[^a-z_]+", "[ \n]+", "[^\n]", "(?i)[xy]+"] {
            let (class, regex) = (CharacterClass::parse(pattern).unwrap(), regex::Regex::new(pattern).unwrap());
            for (from, _) in text.char_indices() {
                assert_eq!(class.find(text, from), regex.find_at(text, from).map(|found| found.range()), "{pattern}");
            }
        }
        for pattern in ["[aé]", "[^é]", "[ab]*", "[ab]+?", "([ab])", "[ab]c"] {
            assert!(CharacterClass::parse(pattern).is_none(), "{pattern}");
        }
    }
}
