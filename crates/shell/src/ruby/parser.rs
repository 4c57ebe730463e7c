//! Statements. An expression has no effect, so it is worked out as it is read.
//!
//! ```text
//! statement = [variable "="] (command arguments | variable "." command arguments | value)
//! arguments = items | "(" items ")"
//! item      = value | value "=>" value
//! ```

use std::collections::HashMap;

use skep_model::{Error, Result};

use super::lexer::{Lexer, Lines, Token};
use super::{Pairs, Value, java, refuse};
use crate::{MAX_DEPTH, invalid};

pub(crate) type Variables = HashMap<String, Value>;

const KEYWORDS: &str =
    "begin case class def do for if lambda loop module proc unless until while require load eval system";

pub struct Statement {
    pub(crate) variable: Option<String>,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Command { name: String, arguments: Vec<Value> },
    Value(Value),
}

/// Statements, read one at a time.
pub struct Script<L> {
    lexer: Lexer<L>,
    ahead: Option<Token>,
    first_line: usize,
}

impl<L: Lines> Script<L> {
    pub fn new(lines: L) -> Self {
        Self { lexer: Lexer::new(lines), ahead: None, first_line: 0 }
    }

    /// Where the last statement began, counting from 1.
    pub fn line(&self) -> usize {
        self.first_line
    }

    pub fn lines(&mut self) -> &mut L {
        &mut self.lexer.lines
    }

    /// The next line, as the answer to a question.
    pub(crate) fn answer(&mut self) -> Result<Option<Vec<u8>>> {
        self.lexer.line_number += 1;
        self.lexer.lines.next_line(true)
    }

    /// After an error, the rest of its line is passed over.
    pub(crate) fn next(&mut self, variables: &Variables) -> Result<Option<Statement>> {
        Parser { script: self, variables, depth: 0 }.statement().inspect_err(|_| {
            self.ahead = None;
            self.lexer.skip_line();
        })
    }
}

struct Parser<'a, L> {
    script: &'a mut Script<L>,
    variables: &'a Variables,
    depth: usize,
}

impl<L: Lines> Parser<'_, L> {
    fn take(&mut self) -> Result<Token> {
        self.script.ahead.take().map_or_else(|| self.script.lexer.next(), Ok)
    }

    fn peek(&mut self) -> Result<&Token> {
        let token = self.take()?;
        Ok(self.script.ahead.insert(token))
    }

    fn eat(&mut self, token: &Token) -> Result<bool> {
        Ok(self.peek()? == token && self.script.ahead.take().is_some())
    }

    fn skip_breaks(&mut self) -> Result<()> {
        while self.eat(&Token::Break)? {}
        Ok(())
    }

    fn word(&mut self) -> Result<String> {
        match self.take()? {
            Token::Word(word) => Ok(word),
            token => Err(unexpected(token, "a name")),
        }
    }

    fn statement(&mut self) -> Result<Option<Statement>> {
        let mut first = loop {
            self.script.lexer.statement_bytes = 0;
            let token = self.take();
            self.script.first_line = self.script.lexer.line_number;
            match token? {
                Token::Break => {}
                Token::End => return Ok(None),
                token => break token,
            }
        };
        self.script.lexer.statement_bytes += 1;
        let mut variable = None;
        if let Token::Word(name) = &first
            && self.eat(&Token::Sign(b'='))?
        {
            variable = Some(name.clone());
            self.skip_breaks()?;
            first = self.take()?;
        }
        let action = self.action(first)?;
        match self.take()? {
            Token::Break | Token::End => Ok(Some(Statement { variable, action })),
            token => Err(unexpected(token, "a comma or the end of the statement")),
        }
    }

    fn action(&mut self, first: Token) -> Result<Action> {
        let Token::Word(word) = &first else { return self.value_from(first).map(Action::Value) };
        if matches!(word.as_str(), "import" | "java_import" | "include" | "include_class") {
            // The classes that a statement can use are known by their names alone.
            while !matches!(self.peek()?, Token::Break | Token::End) {
                self.take()?;
            }
            return Ok(Action::Value(Value::Nil));
        }
        let is_path = *self.peek()? == Token::Dot;
        let is_name = word.starts_with(char::is_lowercase) && !is_keyword(word) && java::literal(word).is_none();
        let (name, mut arguments) = match self.variables.get(word) {
            Some(table @ Value::Table(_)) if self.eat(&Token::Dot)? => (self.word()?, vec![table.clone()]),
            None if is_name && !is_path => (word.clone(), Vec::new()),
            _ => return self.value_from(first).map(Action::Value),
        };
        if self.eat(&Token::Sign(b'('))? {
            arguments.extend(self.items(Some(b')'))?);
        } else if !matches!(self.peek()?, Token::Break | Token::End | Token::Dot) {
            arguments.extend(self.items(None)?);
        }
        if self.eat(&Token::Dot)? {
            return Err(refuse(format_args!("method `{}` on the result of `{name}`", self.word()?)));
        }
        Ok(Action::Command { name, arguments })
    }

    /// Pairs without braces make one hash, which comes last.
    fn items(&mut self, close: Option<u8>) -> Result<Vec<Value>> {
        let (mut items, mut pairs) = (Vec::new(), Pairs::new());
        loop {
            self.skip_breaks()?;
            if close.map_or(Ok(false), |close| self.eat(&Token::Sign(close)))? {
                break;
            }
            let (item, is_key) = match self.take()? {
                Token::Label(name) => (Value::text(name), true),
                token => (self.value_from(token)?, self.eat(&Token::Arrow)?),
            };
            if is_key {
                self.skip_breaks()?;
                let token = self.take()?;
                pairs.push((item.to_text()?, self.value_from(token)?));
            } else {
                items.extend((!pairs.is_empty()).then(|| Value::Hash(std::mem::take(&mut pairs))));
                items.push(item);
            }
            if close.is_some() {
                self.skip_breaks()?;
            }
            if !self.eat(&Token::Sign(b','))? {
                match close {
                    Some(close) if !self.eat(&Token::Sign(close))? => {
                        return Err(unexpected(self.take()?, &format!("a comma or `{}`", close as char)));
                    }
                    _ => break,
                }
            }
        }
        items.extend((!pairs.is_empty()).then_some(Value::Hash(pairs)));
        Ok(items)
    }

    fn value_from(&mut self, first: Token) -> Result<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::Limit(format!("a statement may nest at most {MAX_DEPTH} levels")));
        }
        let mut value = match first {
            Token::Text(text) => Value::Text(text),
            Token::Integer(number) => Value::Integer(number),
            Token::Float(number) => Value::Float(number),
            Token::Sign(b'[') => Value::List(self.items(Some(b']'))?),
            Token::Sign(open @ (b'{' | b'(')) => {
                let mut items = self.items(Some(if open == b'{' { b'}' } else { b')' }))?;
                match (items.pop(), open) {
                    (None, b'{') => Value::Hash(Vec::new()),
                    (Some(item @ Value::Hash(_)), _) | (Some(item), b'(') if items.is_empty() => item,
                    _ => return Err(invalid("each entry of a hash is written KEY => VALUE")),
                }
            }
            Token::Word(word) if is_keyword(&word) => return Err(refuse(format_args!("`{word}`"))),
            Token::Word(word) => match self.variables.get(&word) {
                Some(value) => value.clone(),
                None => self.path(word)?,
            },
            token => return Err(unexpected(token, "a value")),
        };
        while self.eat(&Token::Dot)? {
            value = match self.word()?.as_str() {
                "to_s" | "to_java_bytes" | "getBytes" | "b" => Value::Text(value.to_bytes()?),
                method => return Err(refuse(format_args!("method `{method}`"))),
            };
            if self.eat(&Token::Sign(b'('))? && !self.items(Some(b')'))?.is_empty() {
                return Err(refuse("conversion with arguments"));
            }
        }
        self.depth -= 1;
        Ok(value)
    }

    /// A constant, or a call such as `org.apache.hadoop.hbase.util.Bytes.toBytes(1)`.
    fn path(&mut self, first: String) -> Result<Value> {
        if let Some(value) = java::literal(&first) {
            return Ok(value);
        }
        let (mut owner, mut member) = (String::new(), first);
        while self.eat(&Token::Dot)? {
            owner = std::mem::replace(&mut member, self.word()?);
        }
        let arguments = if self.eat(&Token::Sign(b'('))? { self.items(Some(b')'))? } else { Vec::new() };
        java::evaluate(&owner, &member, arguments)
    }
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word)
}

fn unexpected(token: Token, wanted: &str) -> Error {
    let found = match token {
        Token::Word(word) if is_keyword(&word) => return refuse(format_args!("`{word}`")),
        Token::Sign(sign) if !b",()[]{}".contains(&sign) => return refuse(format_args!("`{}`", sign as char)),
        Token::Word(word) | Token::Label(word) => format!("`{word:.64}`"),
        Token::Sign(sign) => format!("`{}`", sign as char),
        Token::Text(_) => "a string".into(),
        Token::Integer(_) | Token::Float(_) => "a number".into(),
        Token::Arrow => "`=>`".into(),
        Token::Dot => "`.`".into(),
        Token::Break => "the end of the line".into(),
        Token::End => "the end of the script".into(),
    };
    invalid(format!("expected {wanted}, and found {found}"))
}
