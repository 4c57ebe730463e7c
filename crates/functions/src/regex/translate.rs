//! Rewrites a pattern of `java.util.regex` in the syntax of the `regex` and `fancy-regex` crates.

use std::fmt::Write;

const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const VERTICAL_SPACE: &str = r"\n\x0B\f\r\x{85}\x{2028}\x{2029}";
const HORIZONTAL_SPACE: &str = r"\t \x{A0}\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}";

#[derive(Default)]
pub(super) struct Translation {
    pub pattern: String,
    /// Look-around, back references and possessive repeats need `fancy-regex`.
    pub backtracks: bool,
    /// Whether there is a `$` that may also match before a last line end.
    pub has_loose_end: bool,
    /// The text to find, if the pattern is no more than that.
    pub literal: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    dot_matches_all: bool,
    multiline: bool,
    comments: bool,
    unicode_case: bool,
    unicode_classes: bool,
}

struct Translator<'a> {
    rest: &'a str,
    exact_ends: bool,
    flags: Flags,
    /// The flags outside each open group.
    outer: Vec<Flags>,
    class_depth: usize,
    done: Translation,
}

type Step = Result<(), &'static str>;

/// Unless `exact_ends`, `$` matches at the very end alone, which needs no backtracking.
pub(super) fn translate(java: &str, exact_ends: bool) -> Result<Translation, &'static str> {
    let done = Translation { literal: Some(String::new()), ..Translation::default() };
    let mut translator =
        Translator { rest: java, exact_ends, flags: Flags::default(), outer: Vec::new(), class_depth: 0, done };
    while let Some(character) = translator.next() {
        translator.step(character)?;
    }
    Ok(translator.done)
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` too.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        self.rest.split_once(end).inspect(|(_, rest)| self.rest = rest).map(|(taken, _)| taken)
    }

    fn syntax(&mut self, text: &str) {
        self.done.literal = None;
        self.done.pattern.push_str(text);
    }

    fn backtracking(&mut self, text: &str) {
        self.done.backtracks = true;
        self.syntax(text);
    }

    fn literal(&mut self, character: char) {
        if let Some(literal) = &mut self.done.literal {
            literal.push(character);
        }
        let (pattern, code) = (&mut self.done.pattern, u32::from(character));
        // Java folds the case of ASCII alone unless told otherwise.
        let keeps_case = !character.is_ascii() && !self.flags.unicode_case && self.class_depth == 0;
        let _ = if keeps_case { write!(pattern, r"(?-i:\x{{{code:X}}})") } else { write!(pattern, r"\x{{{code:X}}}") };
    }

    fn step(&mut self, character: char) -> Step {
        match character {
            '\\' => return self.escape(),
            '#' if self.flags.comments => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            _ if self.flags.comments && character.is_ascii_whitespace() => {}
            '[' => self.open_class(),
            _ if self.class_depth > 0 => self.in_class(character),
            '(' => return self.open_group(),
            ')' => {
                self.flags = self.outer.pop().ok_or("a ) closes nothing")?;
                self.syntax(")");
            }
            '.' if self.flags.dot_matches_all => self.syntax("(?s:.)"),
            '.' => self.syntax(&format!("[^{LINE_ENDS}]")),
            '^' => self.syntax(if self.flags.multiline { "(?mR:^)" } else { r"\A" }),
            '$' if self.flags.multiline => self.syntax("(?mR:$)"),
            '$' => self.loose_end(),
            '|' => self.syntax("|"),
            '*' | '+' | '?' => self.repeat(character.encode_utf8(&mut [0; 4])),
            '{' => {
                let is_counts = |counts: &&str| counts.starts_with(|first: char| first.is_ascii_digit());
                let counts =
                    self.until("}").filter(is_counts).ok_or(r"a { that starts no count needs a \ before it")?;
                self.repeat(&format!("{{{counts}}}"));
            }
            _ => self.literal(character),
        }
        Ok(())
    }

    fn repeat(&mut self, quantifier: &str) {
        self.syntax(quantifier);
        if self.eat("+") {
            self.backtracking("+");
        }
    }

    fn loose_end(&mut self) {
        self.done.has_loose_end = true;
        if self.exact_ends {
            self.backtracking(&format!(r"(?:\z|(?=\r\n\z)|(?!(?<=\r)\n)(?=[{LINE_ENDS}]\z))"));
        } else {
            self.syntax(r"\z");
        }
    }

    fn open_class(&mut self) {
        self.class_depth += 1;
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.syntax(opening);
        if let Some(first) = [']', '-'].into_iter().find(|first| self.eat(first.encode_utf8(&mut [0; 4]))) {
            self.literal(first);
        }
        self.range();
    }

    fn in_class(&mut self, character: char) {
        match character {
            ']' => {
                self.class_depth -= 1;
                self.syntax("]");
            }
            '&' if self.eat("&") => self.syntax("&&"),
            _ => self.member(character),
        }
    }

    /// One character, in a class or not.
    fn member(&mut self, character: char) {
        let ends_range = self.done.pattern.ends_with('-');
        self.literal(character);
        if !ends_range {
            self.range();
        }
    }

    /// In a class, a hyphen makes a range only between two single characters.
    fn range(&mut self) {
        let follows_character = self.class_depth > 0 && self.done.pattern.ends_with('}');
        if follows_character && !self.rest.starts_with("-]") && !self.rest.starts_with("-[") && self.eat("-") {
            self.syntax("-");
        }
    }

    fn open_group(&mut self) -> Step {
        self.outer.push(self.flags);
        if let Some(kind) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind)) {
            self.backtracking(&format!("({kind}"));
        } else if self.eat("?<") {
            let name = self.until(">").ok_or("a group's name has no end")?;
            self.syntax(&format!("(?<{name}>"));
        } else if self.eat("?") {
            return self.set_flags();
        } else {
            self.syntax("(");
        }
        Ok(())
    }

    fn set_flags(&mut self) -> Step {
        let (mut is_on, mut case) = (true, "");
        loop {
            match self.next().ok_or("a group is not closed")? {
                '-' => is_on = false,
                'i' => case = if is_on { "i" } else { "-i" },
                's' => self.flags.dot_matches_all = is_on,
                'm' => self.flags.multiline = is_on,
                'x' => self.flags.comments = is_on,
                'u' => self.flags.unicode_case = is_on,
                'U' => (self.flags.unicode_classes, self.flags.unicode_case) = (is_on, is_on),
                ':' => break self.syntax(&format!("(?{case}:")),
                ')' => {
                    self.outer.pop();
                    break if !case.is_empty() {
                        self.syntax(&format!("(?{case})"));
                    };
                }
                _ => return Err("a flag is unknown"),
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Step {
        let letter = self.next().ok_or(r"it ends with a \")?;
        match letter {
            'd' | 'w' | 's' | 'D' | 'W' | 'S' if self.flags.unicode_classes => self.syntax(&format!(r"[\{letter}]")),
            'd' | 'D' => self.class(letter, "0-9"),
            'w' | 'W' => self.class(letter, "0-9A-Za-z_"),
            's' | 'S' => self.class(letter, r"\t-\r "),
            'h' | 'H' => self.class(letter, HORIZONTAL_SPACE),
            'v' | 'V' => self.class(letter, VERTICAL_SPACE),
            'p' | 'P' => return self.property(letter),
            'R' => self.syntax(&format!(r"(?:\r\n|[{VERTICAL_SPACE}])")),
            'b' | 'B' | 'A' | 'z' => self.syntax(&format!(r"\{letter}")),
            'Z' => self.loose_end(),
            'G' | '1'..='9' => self.backtracking(&format!(r"(?:\{letter})")),
            'k' => {
                let name = self.until(">").ok_or("a group's name has no end")?;
                self.backtracking(&format!(r"\k{name}>"));
            }
            'Q' => {
                let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                quoted.chars().for_each(|character| self.literal(character));
            }
            _ => {
                let character = self.escaped_character(letter).ok_or(r"a \ sequence is unknown")?;
                self.member(character);
            }
        }
        Ok(())
    }

    /// An upper-case letter means the opposite.
    fn class(&mut self, letter: char, members: &str) {
        self.syntax(&format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }));
    }

    fn property(&mut self, letter: char) -> Step {
        let name = if self.eat("{") { self.until("}").map(str::to_owned) } else { self.next().map(String::from) };
        let name = name.ok_or(r"a \p has no name")?;
        let members = match name.as_str() {
            "Lower" | "Upper" | "ASCII" | "Alpha" | "Digit" | "Alnum" | "Punct" | "Graph" | "Print" | "Blank"
            | "Cntrl" | "XDigit" | "Space" => format!("[:{}:]", name.to_ascii_lowercase()),
            _ if let Some(range) = name.strip_prefix("In").and_then(super::blocks::range) => range,
            _ => format!(r"\p{{{}}}", name.trim_start_matches("Is").trim_start_matches("java")),
        };
        self.class(letter, &members);
        Ok(())
    }

    fn escaped_character(&mut self, letter: char) -> Option<char> {
        let code = match letter {
            't' => 9,
            'n' => 10,
            'f' => 12,
            'r' => 13,
            'a' => 7,
            'e' => 27,
            'c' => u32::from(self.next()?) ^ 64,
            '0' => self.code(8, if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 })?,
            'x' if self.eat("{") => u32::from_str_radix(self.until("}")?, 16).ok()?,
            'x' => self.code(16, 2)?,
            'u' => match self.code(16, 4)? {
                high @ 0xD800..0xDC00 if self.eat(r"\u") => {
                    0x1_0000 + ((high - 0xD800) << 10) + self.code(16, 4)?.checked_sub(0xDC00)?
                }
                code => code,
            },
            _ => return Some(letter).filter(|letter| !letter.is_ascii_alphabetic()),
        };
        char::from_u32(code)
    }

    fn code(&mut self, radix: u32, most_digits: usize) -> Option<u32> {
        let count = self.rest.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok()
    }
}
