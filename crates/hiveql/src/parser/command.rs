//! Commands whose arguments are bare text, which the lexer never sees.

use crate::ast::{ResourceAction, ResourceKind, Statement};
use crate::lexer::is_word_byte;
use crate::script::{blank_length, quoted_length};
use crate::{Span, SqlResult};

#[derive(Clone, Copy)]
enum Command {
    Set,
    Reset,
    Dfs,
    Source,
    Shell,
    Quit,
    Resource(ResourceAction, ResourceKind),
}

pub(crate) fn is_command(text: &str) -> bool {
    recognize(text).is_some()
}

/// The command that `text` starts with, and the text after its name.
fn recognize(text: &str) -> Option<(Command, &str)> {
    if let Some(rest) = text.strip_prefix('!') {
        return Some((Command::Shell, rest));
    }
    let (word, rest) = first_word(text);
    let action = match word.as_str() {
        "set" => return Some((Command::Set, rest)),
        "reset" => return Some((Command::Reset, rest)),
        "dfs" => return Some((Command::Dfs, rest)),
        "source" => return Some((Command::Source, rest)),
        "quit" | "exit" => return Some((Command::Quit, rest)),
        "add" => ResourceAction::Add,
        "list" => ResourceAction::List,
        "delete" => ResourceAction::Delete,
        _ => return None,
    };
    let (word, rest) = first_word(rest.trim_start());
    let kind = match word.trim_end_matches('s') {
        "jar" => ResourceKind::Jar,
        "file" => ResourceKind::File,
        "archive" => ResourceKind::Archive,
        _ => return None,
    };
    Some((Command::Resource(action, kind), rest))
}

fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = text.split_at(text.bytes().take_while(|&byte| is_word_byte(byte)).count());
    (word.to_ascii_lowercase(), rest)
}

/// `None` when the text is not a command.
pub(super) fn parse(text: &str) -> Option<SqlResult<Statement>> {
    let span = Span { start: blank_length(text), end: text.len() };
    let (command, rest) = recognize(&text[span.start..])?;
    let bare = without_comments(rest).replace("\\;", ";");
    let bare = bare.trim();
    let needs_argument = !matches!(
        command,
        Command::Set
            | Command::Reset
            | Command::Quit
            | Command::Resource(ResourceAction::List | ResourceAction::Delete, _)
    );
    if needs_argument && bare.is_empty() {
        return Some(Err(span.invalid("this command needs an argument")));
    }
    Some(Ok(match command {
        Command::Set => return Some(set(bare, span)),
        Command::Reset => Statement::Reset(words(bare).into_iter().filter(|word| word != "-d").collect()),
        Command::Dfs => Statement::Dfs(words(bare)),
        Command::Source => Statement::Source(words(bare).join(" ")),
        Command::Shell => Statement::Shell(rest.trim().replace("\\;", ";")),
        Command::Quit => Statement::Quit,
        Command::Resource(action, kind) => Statement::Resource { action, kind, paths: words(bare) },
    }))
}

fn set(text: &str, span: Span) -> SqlResult<Statement> {
    let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name.trim(), Some(value.trim())));
    match value {
        None if name.is_empty() || name == "-v" => Ok(Statement::ShowSettings(None)),
        None if first_word(name).0 == "role" && name.contains(' ') => Err(span.unsupported("SET ROLE")),
        _ if name.is_empty() || name.contains(char::is_whitespace) => {
            Err(span.invalid("syntax error: expected SET name=value"))
        }
        None => Ok(Statement::ShowSettings(Some(name.to_owned()))),
        Some(value) => Ok(Statement::Set { name: name.to_owned(), value: value.to_owned() }),
    }
}

/// Drops each `--` that follows white space outside quotes, with the rest of its line.
fn without_comments(text: &str) -> String {
    let code = |line: &str| {
        let bytes = line.as_bytes();
        let mut at = 0;
        while at < bytes.len() {
            at += match bytes[at..] {
                [b'-', b'-', ..] if at == 0 || bytes[at - 1].is_ascii_whitespace() => return at,
                [b'\'' | b'"' | b'`', ..] => quoted_length(&bytes[at..]).unwrap_or(1),
                _ => 1,
            };
        }
        bytes.len()
    };
    text.lines().map(|line| &line[..code(line)]).collect::<Vec<_>>().join("\n")
}

/// Splits at white space outside quotes, and drops the quotes.
fn words(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quote = None;
    for character in text.chars() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _) if character.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().into_iter().for_each(|word| word.push(character)),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
