//! Runs scripts, statement by statement, and the commands that belong to the client: `source`, `!` and `quit`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Instant;

use skep_engine::Session;
use skep_hiveql::ast::Statement;
use skep_hiveql::{ScriptStatement, SqlError, mask_secrets, parse_statement, split_script};
use skep_model::{Config, Error, IoContext, Result};

use crate::args::{SessionArgs, SqlArgs};
use crate::interrupt::Interrupt;
use crate::output::{self, Format};
use crate::progress::{Bar, say};

pub const MAX_SOURCE_DEPTH: usize = 32;

/// Why a script did not run to its end.
pub enum Stop {
    /// `quit`, or nobody reads the rows any more.
    Quit,
    Failed(String),
    Interrupted,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::Cancelled => Self::Interrupted,
            error if output::is_closed_pipe(&error) => Self::Quit,
            error => Self::Failed(error.to_string()),
        }
    }
}

pub struct Runner {
    pub session: Session,
    pub interrupt: Interrupt,
    pub home: PathBuf,
    format: Format,
    silent: bool,
    verbose: bool,
    source_depth: usize,
}

impl SessionArgs {
    pub fn home(&self) -> Result<PathBuf> {
        let home = self.home.clone().or_else(|| Some(dirs::data_dir()?.join("skep")));
        home.ok_or_else(|| Error::Invalid("there is no data directory; give --home".into()))
    }

    pub fn apply(&self, session: &mut Session) -> Result<()> {
        for (name, value) in &self.hiveconf {
            session.set(name, value)?;
        }
        for (name, value) in &self.hivevar {
            session.set(&format!("hivevar:{name}"), value)?;
        }
        if let Some(database) = &self.database {
            session.use_database(&database.to_lowercase())?;
        }
        Ok(())
    }
}

pub fn read_script(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(Error::Invalid(format!("{} is not UTF-8 text; save it as that", path.display())))
        }
        read => read.or_cannot(|| format!("read {}", path.display())),
    }
}

impl Runner {
    pub fn open(args: &SqlArgs) -> Result<Self> {
        let home = args.session.home()?;
        let mut session =
            Session::open(&home, Config::from_environment()?, |text| say(format_args!("notice: {text}")))?;
        args.session.apply(&mut session)?;
        let format = args.format.unwrap_or_else(Format::for_standard_output);
        let interrupt = Interrupt::listen()?;
        Ok(Self { session, interrupt, home, format, silent: args.silent, verbose: args.verbose, source_depth: 0 })
    }

    pub async fn close(self) {
        self.session.close().await;
    }

    pub async fn run_file(&mut self, path: &Path) -> Result<(), Stop> {
        let script = read_script(path)?;
        self.run_script(&script, Some(path)).await
    }

    pub async fn run_script(&mut self, script: &str, path: Option<&Path>) -> Result<(), Stop> {
        let mut failures = 0;
        for statement in split_script(script) {
            match self.run_statement(statement, path).await {
                Err(Stop::Failed(message)) if self.session.flag("hive.cli.errors.ignore")? => {
                    say(format_args!("error: {message}"));
                    failures += 1;
                }
                outcome => outcome?,
            }
        }
        if failures > 0 { Err(Stop::Failed(format!("{failures} of the statements failed"))) } else { Ok(()) }
    }

    async fn run_statement(&mut self, statement: ScriptStatement<'_>, path: Option<&Path>) -> Result<(), Stop> {
        let text = self.session.substitute(statement.text)?;
        if self.verbose {
            say(format_args!("{};", mask_secrets(&text)));
        }
        let stop = |error: SqlError| {
            let (message, placed) = (error.render(&text, statement.origin), error.span.is_some());
            match (Stop::from(error.cause), path) {
                (Stop::Failed(_), Some(path)) if placed => Stop::Failed(format!("{}, {message}", path.display())),
                (Stop::Failed(_), Some(path)) => Stop::Failed(format!(
                    "{message}\n  in the statement at line {} of {}",
                    statement.origin.line,
                    path.display()
                )),
                (Stop::Failed(_), None) => Stop::Failed(message),
                (other, _) => other,
            }
        };
        match parse_statement(&text).map_err(stop)? {
            Statement::Quit => Err(Stop::Quit),
            Statement::Source(path) => self.source(Path::new(&path)).await,
            Statement::Shell(command) => shell(&command),
            parsed => self.execute(parsed).await.map_err(stop),
        }
    }

    async fn execute(&mut self, statement: Statement) -> Result<(), SqlError> {
        let began = Instant::now();
        let is_timed = !matches!(statement, Statement::Set { .. } | Statement::ShowSettings(_) | Statement::Reset(_));
        let bar = if self.silent { None } else { Bar::show(self.session.progress()) };
        let (format, header) = (self.format, self.session.flag("hive.cli.print.header")?);
        let mut fetched = None;
        let print = async |rows| output::print(rows, format, header).await.map(|count| fetched = Some(count));
        let summary = self.session.execute(statement, self.interrupt.raised(), print).await?;
        drop(bar);
        if is_timed && !self.silent {
            summary.iter().for_each(|line| say(format_args!("{line}")));
            let fetched = fetched.map(|count| format!(", Fetched: {count} row(s)")).unwrap_or_default();
            say(format_args!("Time taken: {:.3} seconds{fetched}", began.elapsed().as_secs_f64()));
        }
        Ok(())
    }

    async fn source(&mut self, path: &Path) -> Result<(), Stop> {
        if self.source_depth == MAX_SOURCE_DEPTH {
            return Err(Stop::Failed(format!("{} is sourced more than {MAX_SOURCE_DEPTH} files deep", path.display())));
        }
        self.source_depth += 1;
        let outcome = Box::pin(self.run_file(path)).await;
        self.source_depth -= 1;
        outcome
    }
}

/// As in Hive, no shell is involved: a variable's value cannot add a command.
fn shell(command: &str) -> Result<(), Stop> {
    let words =
        shlex::split(command).ok_or_else(|| Stop::Failed("the command has a quote that is never closed".into()))?;
    let (program, arguments) = words.split_first().ok_or_else(|| Stop::Failed("no command follows '!'".into()))?;
    let status = std::process::Command::new(program).args(arguments).status().or_cannot(|| format!("run {program}"))?;
    if status.success() { Ok(()) } else { Err(Stop::Failed(format!("{program} failed with {status}"))) }
}
