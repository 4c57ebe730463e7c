//! Tokens, from lines that are asked for only when a statement needs them.

use std::io::BufRead;

use bytes::Bytes;
use skep_model::{Error, Excerpt, IoContext, Result};

use super::refuse;
use crate::invalid;

const MAX_STATEMENT_BYTES: usize = 16 << 20;

/// Where statements come from.
pub trait Lines {
    /// `None` at the end. The line's own end may be left on.
    fn next_line(&mut self, continues_statement: bool) -> Result<Option<Vec<u8>>>;
}

impl<R: BufRead> Lines for R {
    fn next_line(&mut self, _: bool) -> Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        let mut limited = std::io::Read::take(self, MAX_STATEMENT_BYTES as u64 + 1);
        let length = limited.read_until(b'\n', &mut line).or_cannot(|| "read the script".into())?;
        Ok((length > 0).then_some(line))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    /// `name:` before a value.
    Label(String),
    Text(Bytes),
    Integer(i64),
    Float(f64),
    /// `=>`
    Arrow,
    /// `.` or `::`
    Dot,
    Sign(u8),
    /// A line's end, or `;`.
    Break,
    End,
}

pub(super) struct Lexer<L> {
    pub lines: L,
    line: Vec<u8>,
    at: usize,
    pub line_number: usize,
    /// Zero between statements.
    pub statement_bytes: usize,
}

impl<L: Lines> Lexer<L> {
    pub fn new(lines: L) -> Self {
        Self { lines, line: Vec::new(), at: 0, line_number: 0, statement_bytes: 0 }
    }

    pub fn skip_line(&mut self) {
        self.at = self.line.len();
    }

    /// Reads another line if this one is used up. `false` at the end.
    fn fill(&mut self, in_string: bool) -> Result<bool> {
        if self.at < self.line.len() {
            return Ok(true);
        }
        let Some(mut line) = self.lines.next_line(self.statement_bytes > 0)? else { return Ok(false) };
        self.statement_bytes += line.len() + 1;
        if self.statement_bytes > MAX_STATEMENT_BYTES {
            return Err(Error::Limit("a statement may have at most 16 MiB".into()));
        }
        line.pop_if(|last| *last == b'\n');
        line.pop_if(|last| *last == b'\r');
        line.push(b'\n');
        let mark = if self.line_number == 0 && line.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        self.at = if in_string { 0 } else { mark + prompt_length(&line[mark..]) };
        (self.line, self.line_number) = (line, self.line_number + 1);
        Ok(true)
    }

    fn rest(&self) -> &[u8] {
        &self.line[self.at..]
    }

    fn take_while(&mut self, most: usize, belongs: impl Fn(u8) -> bool) -> String {
        let taken: String = self.rest().iter().take(most).take_while(|&&b| belongs(b)).map(|&b| b as char).collect();
        self.at += taken.len();
        taken
    }

    fn word(&mut self) -> String {
        self.take_while(usize::MAX, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'?' | b'!'))
    }

    pub fn next(&mut self) -> Result<Token> {
        loop {
            if !self.fill(false)? {
                return Ok(Token::End);
            }
            let (length, token) = match *self.rest() {
                [b' ' | b'\t', ..] => (1, None),
                [0xC2, 0xA0, ..] | [b'\\', b'\n'] => (2, None),
                [b'#', ref comment @ ..] => (comment.len(), None),
                [b'\n' | b';', ..] => (1, Some(Token::Break)),
                [b'=', b'>', ..] => (2, Some(Token::Arrow)),
                [b':', b':', ..] => (2, Some(Token::Dot)),
                [b'.', b'.', ..] => return Err(refuse("range `..`")),
                [b'.', ..] => (1, Some(Token::Dot)),
                [quote @ (b'\'' | b'"'), ..] => return self.string(quote).map(Token::Text),
                [b'0'..=b'9', ..] | [b'-' | b'+', b'0'..=b'9', ..] => return self.number(),
                [b':', b'a'..=b'z' | b'A'..=b'Z', ..] => {
                    self.at += 1;
                    return Ok(Token::Text(self.word().into()));
                }
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                    let word = self.word();
                    let is_label = self.rest().starts_with(b": ");
                    self.at += usize::from(is_label);
                    return Ok(if is_label { Token::Label(word) } else { Token::Word(word) });
                }
                [0xE2, 0x80, 0x98 | 0x99 | 0x9C | 0x9D, ..] => {
                    return Err(invalid("the statement has typographic quotes: write ' or \" in their place"));
                }
                [sign, ..] if sign.is_ascii_graphic() => (1, Some(Token::Sign(sign))),
                _ => return Err(invalid(format!("cannot read {}", Excerpt(self.rest().trim_ascii_end())))),
            };
            self.at += length;
            if let Some(token) = token {
                return Ok(token);
            }
        }
    }

    fn number(&mut self) -> Result<Token> {
        let sign = self.take_while(1, |byte| matches!(byte, b'-' | b'+'));
        let mut digits = self.word();
        if let [b'.', b'0'..=b'9', ..] = self.rest() {
            self.at += 1;
            digits = format!("{digits}.{}", self.word());
        }
        if digits.ends_with(['e', 'E']) && !digits.starts_with("0x") {
            digits += &self.take_while(1, |byte| matches!(byte, b'-' | b'+'));
            digits += &self.word();
        }
        let digits = digits.replace('_', "").to_lowercase();
        let integer = |digits, radix| i64::from_str_radix(&format!("{sign}{digits}"), radix).ok().map(Token::Integer);
        let token = match digits.as_bytes() {
            [b'0', b'x', ..] => integer(&digits[2..], 16),
            [b'0', b'b', ..] => integer(&digits[2..], 2),
            _ if digits.contains(['.', 'e']) => format!("{sign}{digits}").parse().ok().map(Token::Float),
            [b'0', ..] => integer(&digits, 8),
            // Too large for any argument but a value, which is stored as its digits.
            all if all.iter().all(u8::is_ascii_digit) => {
                integer(&digits, 10).or(Some(Token::Text(format!("{sign}{digits}").into())))
            }
            _ => None,
        };
        token.ok_or_else(|| invalid(format!("{} is not a number; put text in quotes", Excerpt(digits.as_bytes()))))
    }

    fn string(&mut self, quote: u8) -> Result<Bytes> {
        let mut text = Vec::new();
        self.at += 1;
        while self.fill(true)? {
            let (byte, next) = (self.line[self.at], self.line.get(self.at + 1).copied());
            self.at += 1;
            match (byte, next) {
                _ if byte == quote => return Ok(text.into()),
                (b'#', Some(b'{')) if quote == b'"' => return Err(refuse("string interpolation `#{…}`")),
                (b'\\', _) if quote == b'"' => self.escape(&mut text)?,
                (b'\\', Some(escaped @ (b'\\' | b'\''))) => {
                    self.at += 1;
                    text.push(escaped);
                }
                _ => text.push(byte),
            }
        }
        Err(invalid("a string is never closed"))
    }

    /// After a backslash in double quotes. Each line ends in a line feed, so some byte follows.
    fn escape(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let octal = self.take_while(3, |byte| matches!(byte, b'0'..=b'7'));
        if let Ok(code) = u16::from_str_radix(&octal, 8) {
            text.push(code as u8);
            return Ok(());
        }
        let letter = self.line[self.at];
        self.at += 1;
        let bad = || invalid(format!("\\{} needs hexadecimal digits after it", letter as char));
        let is_hex = |byte: u8| byte.is_ascii_hexdigit();
        match letter {
            b'\n' => {}
            b'x' => text.push(u8::from_str_radix(&self.take_while(2, is_hex), 16).map_err(|_| bad())?),
            b'u' => {
                let in_braces = !self.take_while(1, |byte| byte == b'{').is_empty();
                let code = u32::from_str_radix(&self.take_while(if in_braces { 6 } else { 4 }, is_hex), 16);
                text.extend(code.ok().and_then(char::from_u32).ok_or_else(bad)?.to_string().bytes());
                self.take_while(in_braces.into(), |byte| byte == b'}');
            }
            b'c' | b'C' | b'M' => return Err(refuse(format_args!("escape `\\{}`", letter as char))),
            _ => text.push(
                b"abtnvfres"
                    .iter()
                    .position(|&it| it == letter)
                    .map_or(letter, |at| b"\x07\x08\t\n\x0B\x0C\r\x1B "[at]),
            ),
        }
        Ok(())
    }
}

/// A prompt that was pasted with its statement: `hbase> `, `hbase:001:0> ` or `hbase(main):002:1* `.
fn prompt_length(line: &[u8]) -> usize {
    let Some(rest) = line.trim_ascii_start().strip_prefix(b"hbase") else { return 0 };
    let rest = rest.strip_prefix(b"(main)").unwrap_or(rest);
    let counters = rest.iter().take_while(|byte| matches!(byte, b':' | b'0'..=b'9')).count();
    if matches!(rest.get(counters), Some(b'>' | b'*')) { line.len() - rest.len() + counters + 1 } else { 0 }
}
