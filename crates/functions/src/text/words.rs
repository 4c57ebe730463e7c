//! Functions of words and their spelling.

use skep_model::Result;
use skep_types::HiveType;

use super::push_character;
use crate::Bound;
use crate::build::{ByteColumn, Offsets, list_array};
use crate::call::{Call, Functions, INT, STRING};

pub(crate) const FUNCTIONS: Functions = &[
    ("initcap", |call| call.rewrites_text(initcap)),
    ("soundex", |call| {
        call.takes(&[STRING])?.gives(STRING, |batch| {
            let texts = batch.texts(0);
            batch.write_some(|row, out| soundex(texts.at(row), out))
        })
    }),
    ("levenshtein", levenshtein),
    ("sentences", sentences),
];

fn initcap(text: &str, out: &mut Vec<u8>) {
    let mut starts_word = true;
    for character in text.chars() {
        if starts_word && character.to_uppercase().len() == 1 {
            character.to_uppercase().for_each(|upper| push_character(upper, out));
        } else {
            character.to_lowercase().for_each(|lower| push_character(lower, out));
        }
        starts_word = character.is_whitespace();
    }
}

/// `None` if a letter that counts is not English.
fn soundex(text: &str, out: &mut Vec<u8>) -> Option<()> {
    const CODES: &[u8; 26] = b"01230120022455012623010202";
    let code = |letter: char| letter.is_ascii().then(|| CODES[usize::from(letter as u8 - b'A')]);
    let mut letters = text.chars().filter(|character| character.is_alphabetic()).flat_map(char::to_uppercase);
    let Some(first) = letters.next() else { return Some(()) };
    let (mut last, end) = (code(first)?, out.len() + 4);
    out.push(first as u8);
    for letter in letters.filter(|letter| !['H', 'W'].contains(letter)) {
        if out.len() == end {
            break;
        }
        let digit = code(letter)?;
        if digit != b'0' && digit != last {
            out.push(digit);
        }
        last = digit;
    }
    out.resize(end, b'0');
    Some(())
}

fn levenshtein(call: &Call) -> Result<Bound> {
    call.takes(&[STRING, STRING])?.gives(INT, |batch| {
        let (a, b) = (batch.texts(0), batch.texts(1));
        // Each character of `b`, with the distance from its prefix to the part of `a` seen so far.
        let mut costs: Vec<(char, i32)> = Vec::new();
        batch.fill(|row| {
            costs.clear();
            costs.extend(b.at(row).chars().zip(1..));
            let mut distance = costs.len() as i32;
            for (character, seen) in a.at(row).chars().zip(0..) {
                let mut diagonal = seen;
                distance = seen + 1;
                for (other, cost) in &mut costs {
                    distance = (diagonal + i32::from(character != *other)).min(distance.min(*cost) + 1);
                    diagonal = std::mem::replace(cost, distance);
                }
            }
            Some(distance)
        })
    })
}

/// The language and country are accepted and change nothing.
fn sentences(call: &Call) -> Result<Bound> {
    call.takes_at_least(1, &[STRING, STRING, STRING])?.gives(HiveType::array(HiveType::array(STRING)), |batch| {
        let batch = batch.skipping_nulls_of(1);
        let (texts, mut words) = (batch.texts(0), ByteColumn::new(batch.rows, 0));
        let (mut sentence_ends, mut row_ends, mut count) = (Offsets::new(batch.rows), Offsets::new(batch.rows), 0);
        for row in 0..batch.rows {
            let mut rest = texts.get(row).unwrap_or_default();
            while !rest.is_empty() {
                let sentence;
                (sentence, rest) = rest.split_at(sentence_length(rest));
                push_words(sentence, &mut words)?;
                sentence_ends.end(words.len())?;
                count += 1;
            }
            row_ends.end(count)?;
        }
        list_array(row_ends.finish(), list_array(sentence_ends.finish(), words.finish(&STRING)?, None)?, batch.nulls)
    })
}

/// A full stop ends a sentence only before a space and something other than a small letter or a digit.
fn sentence_length(text: &str) -> usize {
    let mut from = 0;
    while let Some(at) = text[from..].find(['.', '!', '?']) {
        let closed = text[from + at..].trim_start_matches(['.', '!', '?', '"', '\'', ')']);
        let next = closed.trim_start();
        let goes_on = next.len() == closed.len() || next.starts_with(|c: char| c.is_lowercase() || c.is_numeric());
        if text[from + at..text.len() - closed.len()].contains(['!', '?']) || !goes_on {
            return text.len() - next.len();
        }
        from = text.len() - next.len();
    }
    text.len()
}

/// One mark between two letters, or between two digits, belongs to the word.
fn push_words(sentence: &str, words: &mut ByteColumn) -> Result<()> {
    let mut rest = sentence;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        let mut after = rest[start..].trim_start_matches(char::is_alphanumeric);
        loop {
            let is_number = rest[..rest.len() - after.len()].ends_with(char::is_numeric);
            let (marks, kind): (&[char], fn(char) -> bool) = if is_number {
                (&['.', ',', '\''], char::is_numeric)
            } else {
                (&['.', '-', '_', '\''], char::is_alphabetic)
            };
            let Some(more) = after.strip_prefix(marks).filter(|more| more.starts_with(kind)) else { break };
            after = more.trim_start_matches(char::is_alphanumeric);
        }
        words.push(Some(&rest[start..rest.len() - after.len()]))?;
        rest = after;
    }
    Ok(())
}
