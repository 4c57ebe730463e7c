use crate::script::{blank_length, quoted_length};
use crate::{Span, SqlResult};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// A keyword or a bare name.
    Word,
    QuotedName,
    String,
    Number,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// Longer ones first.
const SYMBOLS: [&str; 27] = [
    "<=>", "<=", ">=", "<>", "!=", "==", "||", ",", "(", ")", "[", "]", ".", ":", "=", "<", ">", "+", "-", "*", "/",
    "%", "&", "|", "^", "~", "!",
];

/// The last token is always [`TokenKind::End`].
pub(crate) fn tokenize(text: &str) -> SqlResult<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut end = 0;
    loop {
        let start = end + blank_length(&text[end..]);
        let rest = &text[start..];
        let Some(first) = rest.chars().next() else {
            tokens.push(Token { kind: TokenKind::End, span: Span { start: end, end } });
            return Ok(tokens);
        };
        let here = Span { start, end: start + first.len_utf8() };
        // In `t.1st` and `a[0].2nd` neither the dot nor the digits start a number.
        let in_path = start == end
            && tokens.last().is_some_and(|last| match last.kind {
                TokenKind::Symbol => text[..end].ends_with(['.', ']']),
                _ => first == '.',
            });
        let (kind, length) = match first {
            '\'' | '"' => (TokenKind::String, closed(rest, here, "string")?),
            '`' => (TokenKind::QuotedName, quoted_name_length(rest, here)?),
            _ if !in_path && let Some(length) = number_length(rest.as_bytes()) => (TokenKind::Number, length),
            _ if is_word_byte(rest.as_bytes()[0]) => (TokenKind::Word, run(rest.as_bytes(), is_word_byte)),
            _ if rest.starts_with("/*") => return Err(here.invalid("this comment is never closed")),
            _ if rest.starts_with("${") => {
                let name = rest.split_inclusive(['}', ' ', '\n']).next().unwrap_or(rest).trim_end();
                return Err(Span { start, end: start + name.len() }.invalid("this variable is not set"));
            }
            _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => (TokenKind::Symbol, symbol.len()),
                None => return Err(here.invalid(format!("unexpected character {first:?}"))),
            },
        };
        end = start + length;
        tokens.push(Token { kind, span: Span { start, end } });
    }
}

fn closed(text: &str, opening: Span, what: &str) -> SqlResult<usize> {
    quoted_length(text.as_bytes()).ok_or_else(|| opening.invalid(format!("this {what} is never closed")))
}

/// Two backticks in a row stand for one.
fn quoted_name_length(text: &str, opening: Span) -> SqlResult<usize> {
    let mut length = 0;
    while text[length..].starts_with('`') {
        length += closed(&text[length..], opening, "name")?;
    }
    Ok(length)
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| belongs(byte)).count()
}

/// `None` also for a name that starts with digits, such as `2024_sales`.
fn number_length(text: &[u8]) -> Option<usize> {
    let digits = |from: usize| run(&text[from..], |byte| byte.is_ascii_digit());
    let whole = digits(0);
    let mut length = whole;
    if text.get(length) == Some(&b'.') {
        length += 1 + digits(length + 1);
    }
    if whole == 0 && length < 2 {
        return None;
    }
    if let Some(b'e' | b'E') = text.get(length) {
        let exponent = length + 1 + usize::from(matches!(text.get(length + 1), Some(b'+' | b'-')));
        if digits(exponent) > 0 {
            length = exponent + digits(exponent);
        }
    }
    let suffix = &text[length..length + run(&text[length..], is_word_byte)];
    let is_known = ["", "y", "s", "l", "d", "bd"].iter().any(|known| suffix.eq_ignore_ascii_case(known.as_bytes()));
    is_known.then_some(length + suffix.len())
}

/// The value of a string token, by the rules of Hive's `unescapeSQLString`.
pub(crate) fn unescape(token: &str) -> String {
    let mut rest = &token[1..token.len() - 1];
    let mut value = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.push_str(plain);
        let (character, length) = match escape.as_bytes() {
            [b'u', ..] if let Some(found) = unicode_escape(escape) => found,
            [a @ b'0'..=b'1', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                (char::from((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0')), 3)
            }
            [b'0', ..] => ('\0', 1),
            [b'b', ..] => ('\u{8}', 1),
            [b'n', ..] => ('\n', 1),
            [b'r', ..] => ('\r', 1),
            [b't', ..] => ('\t', 1),
            [b'Z', ..] => ('\u{1a}', 1),
            // LIKE needs to see these two backslashes.
            [b'%' | b'_', ..] => ('\\', 0),
            _ => escape.chars().next().map_or(('\\', 0), |other| (other, other.len_utf8())),
        };
        value.push(character);
        rest = &escape[length..];
    }
    value + rest
}

/// Reads `uXXXX`, with the escape after it if the two are a surrogate pair.
fn unicode_escape(escape: &str) -> Option<(char, usize)> {
    let unit = |text: &str| {
        let digits = text.get(..4).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let first = unit(&escape[1..])?;
    let second = escape[5..].strip_prefix("\\u").and_then(unit);
    let character = char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or('?');
    Some((character, if character.len_utf16() == 2 { 11 } else { 5 }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_start_numbers_or_names() {
        let text = "1.5e3 2BD .5 db.2024_a 1e 3x t.1 1. a<=>b";
        let tokens = tokenize(text).unwrap();
        let numbers = tokens.iter().filter(|token| token.kind == TokenKind::Number);
        let numbers: Vec<_> = numbers.map(|token| &text[token.span.start..token.span.end]).collect();
        assert_eq!(numbers, ["1.5e3", "2BD", ".5", "1."]);
    }

    #[test]
    fn escapes_follow_hive() {
        assert_eq!(unescape(r"'\001\0\t\\d\d\_\%\'\u00e9\uD83D\uDE00\u12\é'"), "\u{1}\0\t\\dd\\_\\%'é😀u12é");
    }
}
