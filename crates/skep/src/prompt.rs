//! The interactive prompt.

use std::path::Path;

use rustyline::completion::{Completer, extract_word};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};
use skep_hiveql::{mask_secrets, split_script};

use crate::progress::say;
use crate::runner::{Runner, Stop};

const HISTORY_LENGTH: usize = 1000;

fn broken(error: ReadlineError) -> Stop {
    Stop::Failed(format!("cannot use the terminal: {error}"))
}

pub fn editor(history: &Path) -> Result<Editor<Names, FileHistory>, Stop> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_LENGTH);
    let mut editor = Editor::with_config(config.map_err(broken)?.build()).map_err(broken)?;
    // A history that is missing or cannot be written is no reason to stop.
    let _ = editor.load_history(history);
    Ok(editor)
}

pub async fn run(runner: &mut Runner) -> Result<(), Stop> {
    let history = runner.home.join("history");
    let mut editor = editor(&history)?;
    loop {
        editor.set_helper(Some(Names { sorted: runner.session.names()?, is_sql: true }));
        let script = match editor.readline(&format!("skep ({})> ", runner.session.database())) {
            Ok(script) => script,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(broken(error)),
        };
        let _ = editor.add_history_entry(mask_secrets(&script)).and_then(|_| editor.append_history(&history));
        match runner.run_script(&script, None).await {
            Ok(()) => {}
            Err(Stop::Quit) => return Ok(()),
            Err(Stop::Failed(message)) => say(format_args!("error: {message}")),
            Err(Stop::Interrupted) => say(format_args!("interrupted")),
        }
        runner.interrupt.clear();
    }
}

pub struct Names {
    /// What Tab completes.
    pub sorted: Vec<String>,
    /// A statement then goes on until its semicolon.
    pub is_sql: bool,
}

impl Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, word) = extract_word(line, cursor, None, |c| !c.is_alphanumeric() && c != '_');
        let word = word.to_lowercase();
        Ok((start, self.sorted.iter().filter(|name| name.starts_with(&word)).cloned().collect()))
    }
}

impl Validator for Names {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let is_open =
            self.is_sql && split_script(context.input()).last().is_some_and(|statement| !statement.terminated);
        Ok(if is_open { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for Names {
    type Hint = String;
}

impl Highlighter for Names {}

impl Helper for Names {}
