//! The functions that take Java's regular expressions.

mod blocks;
mod class;
mod matcher;
mod translate;

use skep_model::{Error, Excerpt, Result};
use skep_types::HiveType;

pub use self::matcher::JavaRegex;
use self::matcher::resume_after;
use crate::Bound;
use crate::build::{ByteColumn, Offsets, check_size, map_array};
use crate::call::{BOOLEAN, Call, Functions, INT, STRING};
use crate::pattern::Pattern;

pub(crate) const FUNCTIONS: Functions = &[
    ("rlike", rlike),
    ("regexp", rlike),
    ("regexp_extract", extract),
    ("regexp_replace", replace),
    ("split", split),
    ("str_to_map", str_to_map),
];

/// An empty pattern matches nothing.
fn rlike(call: &Call) -> Result<Bound> {
    let regex = Pattern::bind(call, 1, JavaRegex::compile)?;
    call.takes(&[STRING, STRING])?.gives(BOOLEAN, move |batch| {
        let (texts, sources, mut regexes) = (batch.texts(0), batch.texts(1), regex.read(&batch));
        batch.try_test(|row| Ok(Some(!sources.at(row).is_empty() && regexes.at(row)?.is_match(texts.at(row))?)))
    })
}

/// No match gives the empty string, and a group that took no part gives NULL.
fn extract(call: &Call) -> Result<Bound> {
    let regex = Pattern::bind(call, 1, JavaRegex::compile)?;
    call.takes_at_least(2, &[STRING, STRING, INT])?.gives(STRING, move |batch| {
        let (texts, groups, mut regexes) = (batch.texts(0), batch.numbers_or(2, 1), regex.read(&batch));
        // Input often repeats, as a file's name does. The regex then still holds the groups.
        let mut last = None;
        batch.try_write(|row, out| {
            let (text, matcher) = (texts.at(row), regexes.at(row)?);
            if !regex.is_constant() || last != Some(text) {
                matcher.capture(text, 0)?;
                last = Some(text);
            }
            if matcher.group(0).is_none() {
                return Ok(Some(()));
            }
            let group = usize::try_from(groups.at(row)).ok().filter(|&group| group < matcher.group_count());
            let group = group.ok_or_else(|| no_group(groups.at(row)))?;
            Ok(matcher.group(group).map(|found| out.extend_from_slice(&text.as_bytes()[found])))
        })
    })
}

fn no_group(group: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the regular expression has no group {group}"))
}

fn replace(call: &Call) -> Result<Bound> {
    let regex = Pattern::bind(call, 1, JavaRegex::compile)?;
    call.takes(&[STRING, STRING, STRING])?.gives(STRING, move |batch| {
        let (texts, replacements, mut regexes) = (batch.texts(0), batch.texts(2), regex.read(&batch));
        batch.try_write(|row, out| {
            let (text, replacement, regex) = (texts.at(row), replacements.at(row), regexes.at(row)?);
            let is_plain = !replacement.bytes().any(|byte| byte == b'$' || byte == b'\\');
            let (mut copied, mut from) = (0, Some(0));
            while let Some(at) = from
                && let Some(found) = if is_plain { regex.find(text, at)? } else { regex.capture(text, at)? }
            {
                out.extend_from_slice(&text.as_bytes()[copied..found.start]);
                if is_plain {
                    out.extend_from_slice(replacement.as_bytes());
                } else {
                    expand(replacement, regex, text, out)?;
                }
                check_size(out.len())?;
                (copied, from) = (found.end, resume_after(text, &found));
            }
            out.extend_from_slice(&text.as_bytes()[copied..]);
            Ok(Some(()))
        })
    })
}

/// `$1` and `${name}` stand for groups, and `\` makes the next character plain.
fn expand(replacement: &str, regex: &JavaRegex, text: &str, out: &mut Vec<u8>) -> Result<()> {
    let mut rest = replacement.as_bytes();
    while let Some(at) = memchr::memchr2(b'$', b'\\', rest) {
        out.extend_from_slice(&rest[..at]);
        let group;
        (group, rest) = match &rest[at..] {
            [b'\\', plain, after @ ..] => {
                out.push(*plain);
                rest = after;
                continue;
            }
            [b'$', first @ b'0'..=b'9', after @ ..] => longest_group(usize::from(first - b'0'), after, regex)?,
            [b'$', b'{', after @ ..] if let Some(end) = memchr::memchr(b'}', after) => {
                let name = String::from_utf8_lossy(&after[..end]);
                (regex.group_named(&name).ok_or_else(|| no_group(Excerpt(name.as_bytes())))?, &after[end + 1..])
            }
            _ => {
                let shown = Excerpt(replacement.as_bytes());
                return Err(Error::Invalid(format!(r"the replacement {shown} needs a \ before a plain $ or \")));
            }
        };
        out.extend_from_slice(&text.as_bytes()[regex.group(group).unwrap_or_default()]);
        check_size(out.len())?;
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// Further digits belong to the number for as long as such a group exists.
fn longest_group<'a>(mut group: usize, mut rest: &'a [u8], regex: &JavaRegex) -> Result<(usize, &'a [u8])> {
    while let [digit @ b'0'..=b'9', after @ ..] = rest
        && group * 10 + usize::from(digit - b'0') < regex.group_count()
    {
        (group, rest) = (group * 10 + usize::from(digit - b'0'), after);
    }
    if group < regex.group_count() { Ok((group, rest)) } else { Err(no_group(group)) }
}

fn split(call: &Call) -> Result<Bound> {
    let regex = Pattern::bind(call, 1, JavaRegex::compile)?;
    call.takes(&[STRING, STRING])?.gives(HiveType::array(STRING), move |batch| {
        let (texts, mut regexes) = (batch.texts(0), regex.read(&batch));
        batch.write_lists(|row, items| regexes.at(row)?.split(texts.at(row), 0, |piece| items.push(Some(piece))))
    })
}

/// NULL gives an empty map, and empty pairs at the end are dropped.
fn str_to_map(call: &Call) -> Result<Bound> {
    let between = Pattern::bind_or(call, 1, ",", JavaRegex::compile)?;
    let within = Pattern::bind_or(call, 2, ":", JavaRegex::compile)?;
    call.takes_at_least(1, &[STRING, STRING, STRING])?.gives(HiveType::map(STRING, STRING), move |batch| {
        let (texts, mut between, mut within) = (batch.texts(0), between.read(&batch), within.read(&batch));
        let [mut keys, mut values] = [(); 2].map(|()| ByteColumn::new(batch.rows, 0));
        let (mut offsets, mut pairs) = (Offsets::new(batch.rows), Vec::new());
        for row in 0..batch.rows {
            if !batch.skips(row) {
                between.at(row)?.split(texts.at(row), 0, |pair| {
                    pairs.push(pair);
                    Ok(())
                })?;
            }
            let has_separator = pairs.len() > 1;
            while has_separator && pairs.pop_if(|pair| pair.is_empty()).is_some() {}
            for pair in pairs.drain(..) {
                let (mut parts, mut count) = ([None; 2], 0);
                within.at(row)?.split(pair, 2, |part| {
                    (parts[count], count) = (Some(part), count + 1);
                    Ok(())
                })?;
                keys.push(parts[0])?;
                values.push(parts[1])?;
            }
            offsets.end(keys.len())?;
        }
        map_array(batch.result, &offsets.finish(), &keys.finish(&STRING)?, &values.finish(&STRING)?, None)
    })
}
