//! `skep check`: plans scripts without changing anything, and reports by file and line.

use std::io::Write;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use skep_engine::{Finding, Session};
use skep_hiveql::ast::Statement;
use skep_hiveql::{ScriptStatement, SqlError, mask_secrets, parse_statement, split_script};
use skep_model::{Config, Error, IoContext, Result};

use crate::args::CheckArgs;
use crate::output::WRITE_ACTION;
use crate::progress::say;
use crate::runner::{MAX_SOURCE_DEPTH, Stop, read_script};

struct Checker {
    session: Session,
    notices: Receiver<String>,
    report: String,
    statements: usize,
    failures: usize,
}

/// The scripts share a catalog and a session, as if each were sourced in turn.
pub async fn run(args: CheckArgs) -> Result<(), Stop> {
    let (sender, notices) = mpsc::channel();
    let notify = move |text: &str| drop(sender.send(text.to_owned()));
    let mut session = Session::dry_run(&args.session.home()?, Config::from_environment()?, notify)?;
    args.session.apply(&mut session)?;
    let mut checker = Checker { session, notices, report: String::new(), statements: 0, failures: 0 };
    for path in &args.scripts {
        checker.script(path, &read_script(path)?, 0).await;
    }
    let written = std::io::stdout().write_all(checker.report.as_bytes()).or_cannot(|| WRITE_ACTION.into());
    if checker.failures > 0 {
        return Err(Stop::Failed(format!("{} of {} statement(s) would fail", checker.failures, checker.statements)));
    }
    say(format_args!("{} statement(s) checked, and none would fail", checker.statements));
    Ok(written?)
}

impl Checker {
    async fn script(&mut self, path: &Path, script: &str, depth: usize) {
        for ScriptStatement { text, origin, .. } in split_script(script) {
            self.statements += 1;
            let text = match self.session.substitute(text) {
                Ok(text) => text,
                Err(cause) => {
                    self.fail(path, origin.line, &cause);
                    continue;
                }
            };
            let outcome = match parse_statement(&text) {
                Ok(Statement::Quit) => break,
                Ok(Statement::Source(other)) => self.source(Path::new(&other), depth).await.map_err(SqlError::from),
                Ok(Statement::Shell(_)) => {
                    self.add(path, origin.line, "note", "the command is neither run nor checked");
                    continue;
                }
                Ok(statement) => self.statement(path, origin.line, statement).await,
                Err(error) => Err(error),
            };
            if let Err(SqlError { cause, span }) = outcome {
                let before = &text[..text.floor_char_boundary(span.map_or(0, |span| span.start))];
                self.fail(path, origin.after(before).line, &cause);
            }
        }
    }

    async fn statement(&mut self, path: &Path, line: usize, statement: Statement) -> Result<(), SqlError> {
        let findings = self.session.check(statement).await;
        while let Ok(notice) = self.notices.try_recv() {
            self.add(path, line, "note", &notice);
        }
        for finding in findings? {
            match finding {
                Finding::FullScan(text) => self.add(path, line, "full scan", &text),
                Finding::Difference(text) => self.add(path, line, "differs", &text),
            }
        }
        Ok(())
    }

    async fn source(&mut self, path: &Path, depth: usize) -> Result<()> {
        if depth == MAX_SOURCE_DEPTH {
            return Err(Error::Limit(format!("{} is sourced more than {MAX_SOURCE_DEPTH} files deep", path.display())));
        }
        Box::pin(self.script(path, &read_script(path)?, depth + 1)).await;
        Ok(())
    }

    fn fail(&mut self, path: &Path, line: usize, cause: &Error) {
        self.failures += 1;
        let kind = if matches!(cause, Error::Unsupported(_)) { "unsupported" } else { "error" };
        self.add(path, line, kind, &cause.to_string());
    }

    fn add(&mut self, path: &Path, line: usize, kind: &str, text: &str) {
        self.report += &format!("{}:{line}: {kind}: {}\n", path.display(), mask_secrets(text).replace('\n', " "));
    }
}
