//! JSON as Hive's Jackson reads and writes it: control characters and unknown escapes are allowed in strings,
//! and text may follow the value.

use skep_types::{float, string};

use crate::text::codec::{UPPER_DIGITS, hex_byte, write_hex};

const MAX_DEPTH: usize = 1000;

/// The values of one text in their order, each container before what it holds. Reused from row to row.
#[derive(Default)]
pub(super) struct Document<'a> {
    text: &'a [u8],
    nodes: Vec<Node>,
}

/// A string's range leaves out its quotes.
#[derive(Clone, Copy)]
struct Node {
    kind: Kind,
    start: usize,
    end: usize,
    /// The node after this one and all that it holds.
    next: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Its children are a key and a value in turn.
    Object,
    Array,
    String,
    EscapedString,
    /// An integer, `true` or `false`.
    Plain,
    Float,
    Null,
}

impl<'a> Document<'a> {
    pub const ROOT: usize = 0;

    /// The root's kind, or `None` if the text is not JSON.
    pub fn parse(&mut self, text: &'a str) -> Option<Kind> {
        self.text = text.as_bytes();
        self.nodes.clear();
        self.value(0, 0).map(|_| self.kind(Self::ROOT))
    }

    /// The next byte that is not white space, and where it is.
    #[inline]
    fn token(&self, mut at: usize) -> Option<(u8, usize)> {
        while let b' ' | b'\t' | b'\n' | b'\r' = self.text.get(at)? {
            at += 1;
        }
        Some((self.text[at], at))
    }

    /// Reads a value, and returns where it ends.
    fn value(&mut self, from: usize, depth: usize) -> Option<usize> {
        let (first, start) = self.token(from)?;
        let word = |word: &[u8]| self.text[start..].starts_with(word).then_some(start + word.len());
        let (kind, end) = match first {
            b'{' | b'[' if depth < MAX_DEPTH => return self.container(start, depth),
            b'"' => return self.string(start + 1),
            b't' => (Kind::Plain, word(b"true")?),
            b'f' => (Kind::Plain, word(b"false")?),
            b'n' => (Kind::Null, word(b"null")?),
            _ => self.number(start)?,
        };
        self.nodes.push(Node { kind, start, end, next: self.nodes.len() + 1 });
        Some(end)
    }

    fn container(&mut self, start: usize, depth: usize) -> Option<usize> {
        let (kind, closing) = if self.text[start] == b'{' { (Kind::Object, b'}') } else { (Kind::Array, b']') };
        let node = self.nodes.len();
        self.nodes.push(Node { kind, start, end: start, next: 0 });
        let (mut token, mut at) = self.token(start + 1)?;
        while token != closing {
            if kind == Kind::Object {
                let (b'"', key) = self.token(at)? else { return None };
                let end = self.string(key + 1)?;
                let (b':', colon) = self.token(end)? else { return None };
                at = colon + 1;
            }
            let end = self.value(at, depth + 1)?;
            (token, at) = self.token(end)?;
            match token {
                b',' => at += 1,
                _ if token != closing => return None,
                _ => {}
            }
        }
        self.nodes[node].next = self.nodes.len();
        Some(at + 1)
    }

    #[inline]
    fn string(&mut self, start: usize) -> Option<usize> {
        let (mut kind, mut end) = (Kind::String, start);
        loop {
            end += self.text.get(end..)?.iter().position(|&byte| byte == b'"' || byte == b'\\')?;
            if self.text[end] == b'"' {
                self.nodes.push(Node { kind, start, end, next: self.nodes.len() + 1 });
                return Some(end + 1);
            }
            if self.text.get(end + 1) == Some(&b'u') {
                code_unit(&self.text[end + 2..])?;
            }
            (kind, end) = (Kind::EscapedString, end + 2);
        }
    }

    fn number(&self, start: usize) -> Option<(Kind, usize)> {
        let digits = |from: usize| {
            Some(from + self.text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count())
                .filter(|&end| end > from)
        };
        let skip = |at: usize, any: &[u8]| self.text.get(at).is_some_and(|byte| any.contains(byte)).then_some(at + 1);
        let first = skip(start, b"-").unwrap_or(start);
        let whole = digits(first).filter(|&end| self.text[first] != b'0' || end == first + 1)?;
        let mut end = skip(whole, b".").map_or(Some(whole), digits)?;
        if let Some(exponent) = skip(end, b"eE") {
            end = digits(skip(exponent, b"+-").unwrap_or(exponent))?;
        }
        Some((if end == whole { Kind::Plain } else { Kind::Float }, end))
    }

    pub fn kind(&self, node: usize) -> Kind {
        self.nodes[node].kind
    }

    fn source(&self, node: usize) -> &'a [u8] {
        &self.text[self.nodes[node].start..self.nodes[node].end]
    }

    fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        let within = move |child: usize| Some(child).filter(|&child| child < self.nodes[node].next);
        std::iter::successors(within(node + 1), move |&child| within(self.nodes[child].next))
    }

    /// Nothing unless the node is an array.
    pub fn items(&self, node: usize) -> impl Iterator<Item = usize> {
        self.children(node).filter(move |_| self.kind(node) == Kind::Array)
    }

    /// The last value of that key, if the node is an object.
    pub fn member(&self, node: usize, key: &[u8]) -> Option<usize> {
        let is_key = |&child: &usize| match self.kind(child) {
            Kind::String => self.source(child) == key,
            _ => {
                let mut unescaped = Vec::new();
                unescape(self.source(child), |part| unescaped.extend_from_slice(part));
                unescaped == key
            }
        };
        let keys = (self.kind(node) == Kind::Object).then(|| self.children(node).step_by(2))?;
        keys.filter(is_key).last().map(|child| child + 1)
    }

    /// Appends a string's own text, or any other value as JSON. `None` for null.
    pub fn write_text(&self, node: usize, out: &mut Vec<u8>) -> Option<()> {
        match self.kind(node) {
            Kind::Null => return None,
            Kind::String => out.extend_from_slice(self.source(node)),
            Kind::EscapedString => unescape(self.source(node), |part| out.extend_from_slice(part)),
            _ => self.write_json(node, out),
        }
        Some(())
    }

    pub fn write_array(&self, items: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
        self.write_container(items, *b"[,]", out);
    }

    /// `marks` are the opening, what follows the first of each two children, and the closing.
    fn write_container(&self, children: impl Iterator<Item = usize>, marks: [u8; 3], out: &mut Vec<u8>) {
        out.push(marks[0]);
        for (index, child) in children.enumerate() {
            out.extend((index > 0).then_some(if index % 2 == 1 { marks[1] } else { b',' }));
            self.write_json(child, out);
        }
        out.push(marks[2]);
    }

    fn write_json(&self, node: usize, out: &mut Vec<u8>) {
        match self.kind(node) {
            Kind::Object => self.write_container(self.children(node), *b"{:}", out),
            Kind::Array => self.write_array(self.children(node), out),
            Kind::String | Kind::EscapedString => {
                out.push(b'"');
                unescape(self.source(node), |part| part.iter().for_each(|&byte| write_escaped(byte, out)));
                out.push(b'"');
            }
            Kind::Float => float::write(float::parse::<f64>(self.source(node)).unwrap_or_default(), out),
            Kind::Plain | Kind::Null => out.extend_from_slice(self.source(node)),
        }
    }
}

fn write_escaped(byte: u8, out: &mut Vec<u8>) {
    match b"\"\\\x08\x0C\n\r\t".iter().position(|&special| special == byte) {
        Some(at) => out.extend_from_slice(&[b'\\', b"\"\\bfnrt"[at]]),
        None if byte < b' ' => {
            out.extend_from_slice(br"\u00");
            write_hex(&[byte], UPPER_DIGITS, out);
        }
        None => out.push(byte),
    }
}

fn code_unit(digits: &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes([hex_byte(digits.get(..2)?)?, hex_byte(digits.get(2..4)?)?]))
}

/// Hands a string's text to `part`, piece by piece. Half a surrogate pair becomes `?`, as in Java.
fn unescape(mut rest: &[u8], mut part: impl FnMut(&[u8])) {
    while let Some(at) = memchr::memchr(b'\\', rest) {
        part(&rest[..at]);
        rest = &rest[at..];
        if rest[1] == b'u' {
            let units = std::iter::from_fn(|| code_unit(rest.strip_prefix(br"\u")?).inspect(|_| rest = &rest[6..]));
            for character in char::decode_utf16(units) {
                part(string::from_bytes(character.unwrap_or('?').encode_utf8(&mut [0; 4]).as_bytes()).as_bytes());
            }
        } else {
            part(&[b"bfnrt".iter().position(|&letter| letter == rest[1]).map_or(rest[1], |at| b"\x08\x0C\n\r\t"[at])]);
            rest = &rest[2..];
        }
    }
    part(rest);
}
