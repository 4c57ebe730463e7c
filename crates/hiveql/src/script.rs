use crate::Position;

/// One statement of a script, without its semicolon or the comments before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScriptStatement<'a> {
    pub text: &'a str,
    pub origin: Position,
    /// Whether a semicolon followed. A prompt asks for more lines until one does.
    pub terminated: bool,
}

/// Cuts a script at the semicolons outside quotes and comments, leaving out empty statements.
pub fn split_script(script: &str) -> impl Iterator<Item = ScriptStatement<'_>> {
    let mut rest = script.strip_prefix('\u{feff}').unwrap_or(script);
    let mut position = Position::START;
    std::iter::from_fn(move || {
        loop {
            let blank = blank_length(rest);
            let origin = position.after(&rest[..blank]);
            rest = &rest[blank..];
            if rest.is_empty() {
                return None;
            }
            let length = statement_length(rest);
            let (text, terminated) = (rest[..length].trim_end(), length < rest.len());
            let (consumed, tail) = rest.split_at(length + usize::from(terminated));
            (position, rest) = (origin.after(consumed), tail);
            if !text.is_empty() {
                return Some(ScriptStatement { text, origin, terminated });
            }
        }
    })
}

impl ScriptStatement<'_> {
    /// Where `character` first occurs outside comments.
    pub fn find(&self, character: char) -> Option<Position> {
        let mut rest = self.text;
        while let Some(first) = rest.chars().next() {
            let quoted = ['\'', '"', '`'].contains(&first).then(|| quoted_length(rest.as_bytes())).flatten();
            let length = quoted.unwrap_or(first.len_utf8());
            if let Some(at) = rest[..length].find(character) {
                return Some(self.origin.after(&self.text[..self.text.len() - rest.len() + at]));
            }
            rest = &rest[comment_length(rest.as_bytes()).unwrap_or(length)..];
        }
        None
    }
}

/// The length of the white space and comments that `text` starts with. Hints count as comments, and a comment that
/// is never closed does not.
pub(crate) fn blank_length(text: &str) -> usize {
    let mut rest = text.trim_start();
    while let Some(length) = comment_length(rest.as_bytes()) {
        rest = rest[length..].trim_start();
    }
    text.len() - rest.len()
}

fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'-', b'-', ..] => Some(text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len())),
        [b'/', b'*', body @ ..] => body.windows(2).position(|pair| pair == b"*/").map(|at| at + 4),
        _ => None,
    }
}

/// The length, with both quotes, of the string or quoted name that `text` starts with.
pub(crate) fn quoted_length(text: &[u8]) -> Option<usize> {
    let quote = text[0];
    let mut at = 1;
    while *text.get(at)? != quote {
        at += if text[at] == b'\\' && quote != b'`' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn statement_length(text: &str) -> usize {
    // Commands hold bare paths and values, where `/*` is a glob and a lone quote is just a character.
    let is_command = crate::parser::is_command(text);
    let text = text.as_bytes();
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        at += match byte {
            b';' => return at,
            b'\\' => 2,
            b'\'' | b'"' | b'`' if is_command => {
                quoted_length(rest).filter(|&length| !rest[..length].contains(&b'\n')).unwrap_or(1)
            }
            b'\'' | b'"' | b'`' => quoted_length(rest).unwrap_or(rest.len()),
            b'-' if !is_command || text[at - 1].is_ascii_whitespace() && !text.starts_with(b"!") => {
                comment_length(rest).unwrap_or(1)
            }
            b'/' if !is_command && rest.starts_with(b"/*") => comment_length(rest).unwrap_or(rest.len()),
            _ => 1,
        };
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(script: &str) -> Vec<(&str, usize, usize)> {
        split_script(script).map(|found| (found.text, found.origin.line, found.origin.column)).collect()
    }

    #[test]
    fn statements_keep_their_places() {
        let script = "\u{feff}-- it's; a comment\r\nSELECT ';', \"\\\";\" ;; /* ; */ SELECT `a;` -- b;\r\n, 2;\n--";
        assert_eq!(split(script), [("SELECT ';', \"\\\";\"", 2, 1), ("SELECT `a;` -- b;\r\n, 2", 2, 30)]);
    }

    #[test]
    fn commands_may_hold_globs_and_lone_quotes() {
        let texts: Vec<_> = split_script("dfs -rm /a/*;\nSET a=it's;\n!ls --all /b/*/;").map(|it| it.text).collect();
        assert_eq!(texts, ["dfs -rm /a/*", "SET a=it's", "!ls --all /b/*/"]);
    }

    #[test]
    fn an_open_quote_leaves_the_statement_unfinished() {
        let terminated: Vec<_> = split_script("SELECT 1; SELECT 'a;").map(|found| found.terminated).collect();
        assert_eq!(terminated, [true, false]);
    }
}
