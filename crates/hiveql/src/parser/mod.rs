//! A recursive-descent parser. This file holds the cursor over the tokens; its siblings hold the grammar.

mod alter;
mod command;
mod create;
mod expr;
mod from;
mod insert;
mod literal;
mod query;
mod statement;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use command::is_command;
use skep_model::Error;
use skep_types::HiveType;

use crate::ast::{Expr, Ident, ObjectName, Property, Query, Statement, Text};
use crate::lexer::{Token, TokenKind, tokenize, unescape};
use crate::{MAX_STATEMENT_BYTES, Span, SqlError, SqlResult};

const MAX_NESTING: usize = 256;

/// Words that are never a bare name. Hive reserves more, but the rest cause no doubt.
const RESERVED: [&str; 42] = [
    "all",
    "and",
    "as",
    "between",
    "by",
    "case",
    "create",
    "cross",
    "distinct",
    "else",
    "end",
    "except",
    "exists",
    "false",
    "for",
    "from",
    "full",
    "group",
    "having",
    "in",
    "inner",
    "insert",
    "intersect",
    "into",
    "is",
    "join",
    "lateral",
    "left",
    "like",
    "not",
    "null",
    "on",
    "or",
    "order",
    "right",
    "select",
    "table",
    "then",
    "true",
    "union",
    "when",
    "where",
];

/// Parses one statement, given without its semicolon and with its variables substituted.
pub fn parse_statement(text: &str) -> SqlResult<Statement> {
    match command::parse(text) {
        Some(command) => command,
        None => parse_whole(text, Parser::statement),
    }
}

pub fn parse_query(text: &str) -> SqlResult<Query> {
    parse_whole(text, Parser::query)
}

pub fn parse_expr(text: &str) -> SqlResult<Expr> {
    parse_whole(text, Parser::expr)
}

pub fn parse_type(text: &str) -> SqlResult<HiveType> {
    parse_whole(text, Parser::data_type)
}

fn parse_whole<'a, T>(text: &'a str, rule: impl FnOnce(&mut Parser<'a>) -> SqlResult<T>) -> SqlResult<T> {
    if text.len() > MAX_STATEMENT_BYTES {
        return Err(crate::too_long().into());
    }
    let mut parser = Parser { text, tokens: tokenize(text)?, next: 0, nesting: 0, height: 0 };
    let parsed = rule(&mut parser)?;
    if parser.at_end() { Ok(parsed) } else { Err(parser.expected("the end of the statement")) }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    next: usize,
    nesting: usize,
    /// The height of the tallest finished tree within the expression being parsed.
    height: usize,
}

impl<'a> Parser<'a> {
    fn peek_at(&self, ahead: usize) -> Token {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self) -> TokenKind {
        self.peek_at(0).kind
    }

    fn span(&self) -> Span {
        self.peek_at(0).span
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    fn source(&self, span: Span) -> &'a str {
        &self.text[span.start..span.end]
    }

    fn advance(&mut self) -> &'a str {
        let text = self.source(self.span());
        self.next += usize::from(!self.at_end());
        text
    }

    fn at_end(&self) -> bool {
        self.kind() == TokenKind::End
    }

    /// Whether the token so far ahead is this keyword or symbol.
    fn is(&self, ahead: usize, word: &str) -> bool {
        self.source(self.peek_at(ahead).span).eq_ignore_ascii_case(word)
    }

    /// Whether these keywords or symbols, separated by spaces, come next.
    fn at(&self, words: &str) -> bool {
        words.as_bytes().split(|&byte| byte == b' ').enumerate().all(|(ahead, word)| {
            let span = self.peek_at(ahead).span;
            self.text.as_bytes()[span.start..span.end].eq_ignore_ascii_case(word)
        })
    }

    fn at_any(&self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.at(words))
    }

    fn eat(&mut self, words: &str) -> bool {
        let found = self.at(words);
        if found {
            self.next += words.split(' ').count();
        }
        found
    }

    fn eat_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.eat(words))
    }

    /// The value paired with the first of the choices that comes next.
    fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|&(_, value)| value)
    }

    fn expect(&mut self, words: &str) -> SqlResult<()> {
        words.split(' ').try_for_each(|word| match self.eat(word) {
            true => Ok(()),
            false if word.len() == 1 => Err(self.expected(&format!("'{word}'"))),
            false => Err(self.expected(word)),
        })
    }

    /// The token itself is left to the rendering, which masks secrets.
    fn expected(&self, what: &str) -> SqlError {
        let ending = if self.at_end() { ", but the statement ends" } else { "" };
        self.span().invalid(format!("syntax error: expected {what}{ending}"))
    }

    /// Fails if one of these features comes next, naming it.
    fn refuse(&self, features: &[&str]) -> SqlResult<()> {
        match features.iter().find(|words| self.at(words)) {
            Some(words) => Err(self.span().unsupported(*words)),
            None => Ok(()),
        }
    }

    /// Applies a rule that may contain itself.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<T> {
        // The outermost query and its expressions are not nested in anything.
        if self.nesting >= MAX_NESTING + 2 {
            return Err(self.span().error(Error::Limit(format!("this is nested more than {MAX_NESTING} levels deep"))));
        }
        self.nesting += 1;
        let parsed = crate::with_stack(|| rule(self));
        self.nesting -= 1;
        parsed
    }

    /// Applies the rule if these words come next.
    fn after<T>(&mut self, words: &str, rule: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<Option<T>> {
        self.eat(words).then(|| rule(self)).transpose()
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> SqlResult<T>) -> SqlResult<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn in_parens<T>(&mut self, rule: impl FnOnce(&mut Self) -> SqlResult<T>) -> SqlResult<T> {
        self.expect("(")?;
        let parsed = rule(self)?;
        self.expect(")")?;
        Ok(parsed)
    }

    fn paren_list<T>(&mut self, item: impl FnMut(&mut Self) -> SqlResult<T>) -> SqlResult<Vec<T>> {
        self.in_parens(|parser| parser.list(item))
    }

    fn at_ident(&self) -> bool {
        match self.kind() {
            TokenKind::Word => !RESERVED.iter().any(|word| self.is(0, word)),
            kind => kind == TokenKind::QuotedName,
        }
    }

    fn ident(&mut self) -> SqlResult<Ident> {
        if self.kind() == TokenKind::Word && !self.at_ident() {
            return Err(self.expected("a name; a reserved word needs `backticks` to be one"));
        }
        self.any_word()
    }

    /// A name in a place where even a reserved word causes no doubt.
    fn any_word(&mut self) -> SqlResult<Ident> {
        let span = self.span();
        let text = self.source(span);
        let name = match self.kind() {
            TokenKind::Word => text.to_ascii_lowercase(),
            TokenKind::QuotedName if text.len() > 2 => text[1..text.len() - 1].replace("``", "`").to_lowercase(),
            _ => return Err(self.expected("a name")),
        };
        self.advance();
        Ok(Ident { name, span })
    }

    /// A list of names in parentheses, if one comes next.
    fn column_names(&mut self) -> SqlResult<Vec<Ident>> {
        if self.at("(") { self.paren_list(Self::ident) } else { Ok(Vec::new()) }
    }

    fn object_name(&mut self) -> SqlResult<ObjectName> {
        let Ident { name: first, span } = self.ident()?;
        let (database, name) = match (self.after(".", Self::any_word)?, first.split_once('.')) {
            (Some(second), _) => (Some(first), second.name),
            // SHOW CREATE TABLE prints `db.t` within one pair of backticks.
            (None, Some((database, name))) => (Some(database.to_owned()), name.to_owned()),
            (None, None) => (None, first),
        };
        Ok(ObjectName { database, name, span: self.since(span) })
    }

    /// Neighbouring strings are joined.
    fn string(&mut self) -> SqlResult<Text> {
        let start = self.span();
        if self.kind() != TokenKind::String {
            return Err(self.expected("a string in quotes"));
        }
        let mut value = unescape(self.advance());
        while self.kind() == TokenKind::String {
            value += &unescape(self.advance());
        }
        Ok(Text { value, span: self.since(start) })
    }

    fn unsigned<T: std::str::FromStr>(&mut self) -> SqlResult<T> {
        let number = self.source(self.span()).parse().map_err(|_| self.expected("a whole number within range"))?;
        self.advance();
        Ok(number)
    }

    fn comment(&mut self) -> SqlResult<Option<String>> {
        Ok(self.after("COMMENT", Self::string)?.map(|text| text.value))
    }

    fn properties(&mut self) -> SqlResult<Vec<Property>> {
        self.paren_list(|parser| {
            if parser.kind() != TokenKind::String {
                return Err(parser.expected("a property name in quotes"));
            }
            let span = parser.span();
            let key = unescape(parser.advance());
            parser.expect("=")?;
            Ok(Property { key, value: parser.string()?.value, span: parser.since(span) })
        })
    }

    fn properties_after(&mut self, words: &str) -> SqlResult<Vec<Property>> {
        Ok(self.after(words, Self::properties)?.unwrap_or_default())
    }
}
