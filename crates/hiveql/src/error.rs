use std::fmt::{self, Display, Write};

use skep_model::Error;

use crate::{hide_known_secrets, mask_secrets};

pub type SqlResult<T> = Result<T, SqlError>;

/// A range of bytes in a statement's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn invalid(self, message: impl Into<String>) -> SqlError {
        self.error(Error::Invalid(message.into()))
    }

    pub fn unsupported(self, feature: impl Into<String>) -> SqlError {
        self.error(Error::Unsupported(feature.into()))
    }

    pub fn error(self, cause: Error) -> SqlError {
        SqlError { cause, span: Some(self) }
    }
}

/// A place in a script. Both numbers count from 1, the column in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub fn after(self, text: &str) -> Self {
        match text.rsplit_once('\n') {
            Some((_, last)) => Self { line: self.line + text.matches('\n').count(), column: last.chars().count() + 1 },
            None => Self { line: self.line, column: self.column + text.chars().count() },
        }
    }
}

/// A failure with the part of the statement that caused it, where that is known.
#[derive(Debug)]
pub struct SqlError {
    pub cause: Error,
    pub span: Option<Span>,
}

impl SqlError {
    /// The message, then the line, the column and the offending text with secrets masked.
    ///
    /// `text` is what was parsed, and `origin` is where it starts in its script.
    pub fn render(&self, text: &str, origin: Position) -> String {
        /// Characters shown on either side of the fault.
        const CONTEXT: usize = 80;
        let cause = hide_known_secrets(&self.cause.to_string());
        let Some(span) = self.span else { return cause };
        let text = mask_secrets(text);
        let (before, after) = text.split_at(text.floor_char_boundary(span.start));
        let Position { line, column } = origin.after(before);

        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let head = before.rsplit('\n').next().unwrap_or_default();
        let hidden = head.chars().count().saturating_sub(CONTEXT);
        let head: String =
            (hidden > 0).then_some('…').into_iter().chain(head.chars().skip(hidden).map(printable)).collect();
        let rest = after.lines().next().unwrap_or_default();
        let mut tail: String = rest.chars().take(CONTEXT).map(printable).collect();
        if rest.chars().nth(CONTEXT).is_some() {
            tail.push('…');
        }
        let width = rest[..rest.floor_char_boundary(span.end.saturating_sub(span.start))].chars().count();

        let mut message = format!("line {line}, column {column}: {cause}\n  {head}{tail}\n  ");
        let _ = write!(message, "{}{}", " ".repeat(head.chars().count()), "^".repeat(width.clamp(1, CONTEXT)));
        message
    }
}

impl From<Error> for SqlError {
    fn from(cause: Error) -> Self {
        Self { cause, span: None }
    }
}

impl Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for SqlError {}

/// Gives a failure a place in the statement, unless it has one.
pub trait At<T> {
    fn at(self, span: Span) -> SqlResult<T>;
}

impl<T, E: Into<SqlError>> At<T> for Result<T, E> {
    fn at(self, span: Span) -> SqlResult<T> {
        self.map_err(|error| {
            let SqlError { cause, span: own } = error.into();
            SqlError { cause, span: own.or(Some(span)) }
        })
    }
}
