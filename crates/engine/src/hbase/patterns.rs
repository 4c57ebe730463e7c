//! What the matches of a LIKE or RLIKE pattern start with.

/// The prefix, and whether a match needs nothing else.
pub(super) fn like_prefix(pattern: &str) -> (String, bool) {
    let (mut prefix, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            '%' => return (prefix, rest.all(|next| next == '%')),
            '_' => break,
            '\\' => prefix.extend(rest.next()),
            plain => prefix.push(plain),
        }
    }
    (prefix, false)
}

/// Every match starts with one of these. `None` unless each choice of the pattern is anchored by `^`.
pub(super) fn regex_prefixes(pattern: &str) -> Option<Vec<String>> {
    // Quoting and flags change what the other characters mean.
    if pattern.contains(r"\Q") || pattern.contains('|') && pattern.replace("(?:", "").contains("(?") {
        return None;
    }
    let mut prefixes = Vec::new();
    for choice in choices(pattern)?.0 {
        let (head, rest) = literal_head(choice.strip_prefix('^')?);
        let group = rest.strip_prefix("(?:").or(rest.strip_prefix('(')).and_then(choices);
        match group.filter(|(_, after)| !after.starts_with(MAY_OMIT)) {
            Some((inner, _)) => prefixes.extend(inner.iter().map(|it| format!("{head}{}", literal_head(it).0))),
            None => prefixes.push(head),
        }
    }
    Some(prefixes)
}

const MAY_OMIT: [char; 3] = ['?', '*', '{'];

/// The choices up to the end of the pattern or of the open group, and what follows that.
fn choices(pattern: &str) -> Option<(Vec<&str>, &str)> {
    let (mut found, mut start, mut groups, mut classes) = (Vec::new(), 0, 0, 0);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, classes, groups) {
            // `\c` takes the next character too.
            ('\\', ..) => _ = characters.next().filter(|(_, escaped)| *escaped != 'c')?,
            ('[', ..) if pattern[at + 1..].trim_start_matches('^').starts_with(']') => return None,
            ('[', ..) => classes += 1,
            (']', 1.., _) => classes -= 1,
            ('(', 0, _) => groups += 1,
            (')', 0, 1..) => groups -= 1,
            (')' | '|', 0, 0) => {
                found.push(&pattern[start..at]);
                start = at + 1;
                if character == ')' {
                    return Some((found, &pattern[start..]));
                }
            }
            _ => {}
        }
    }
    found.push(&pattern[start..]);
    Some((found, ""))
}

/// The characters that a choice surely starts with, and the rest of it.
fn literal_head(choice: &str) -> (String, &str) {
    let (mut head, mut rest) = (String::new(), choice);
    loop {
        let mut characters = rest.chars();
        let literal = match characters.next() {
            Some('\\') => characters.next().filter(char::is_ascii_punctuation),
            plain => plain.filter(|plain| !".+()[]^$?*{".contains(*plain)),
        };
        match literal.filter(|_| !characters.as_str().starts_with(MAY_OMIT)) {
            Some(literal) => head.push(literal),
            None => return (head, rest),
        }
        rest = characters.as_str();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_stop_at_the_first_wildcard() {
        assert_eq!(like_prefix(r"a\_b%%"), ("a_b".into(), true));
        assert_eq!(like_prefix("a%b"), ("a".into(), false));
        assert_eq!(like_prefix("ab"), ("ab".into(), false));
        for (pattern, prefixes) in [
            (r"^u1\|d.*", Some("u1|d")),
            ("^abc?", Some("ab")),
            (r"^a\d", Some("a")),
            ("^a+b", Some("a")),
            ("^ab|^c[|(]d", Some("ab c")),
            ("^a(?:b|c(d|e)|f?)g", Some("ab ac a")),
            ("^a(b|c)?", Some("a")),
            ("^a|b", None),
            ("^a[](]|b", None),
            ("^a(?i)b", Some("a")),
            ("^a(?x)#(\n|b", None),
            ("a", None),
        ] {
            assert_eq!(regex_prefixes(pattern).map(|found| found.join(" ")).as_deref(), prefixes, "{pattern}");
        }
    }
}
