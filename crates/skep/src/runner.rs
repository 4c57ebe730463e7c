//! Runs scripts, statement by statement, and the commands that belong to the client: `source`, `!` and `quit`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use skep_engine::{Audited, Session};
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

/// Logs how a statement or a command ended.
pub fn conclude(audited: Audited, outcome: Result<(), Stop>) -> Result<(), Stop> {
    let logged = match &outcome {
        Ok(()) | Err(Stop::Quit) => audited.end("ok", None),
        Err(Stop::Failed(message)) => audited.end("failed", Some(message)),
        Err(Stop::Interrupted) => audited.end("cancelled", None),
    };
    outcome.and(logged.map_err(Stop::from))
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
    let name = path.display().to_string();
    decode_script(&std::fs::read(path).or_cannot(|| format!("read {name}"))?, &name)
}

/// UTF-8, or UTF-16 after a byte order mark. Comments may be in any character set.
pub fn decode_script(bytes: &[u8], name: &str) -> Result<String> {
    let (script, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // Hive reads a script line by line, so even a string that spans lines holds no CR.
    let script = script.replace("\r\n", "\n").replace('\r', "\n");
    let first_bad = || split_script(&script).find_map(|statement| statement.find(char::REPLACEMENT_CHARACTER));
    match is_malformed.then(first_bad).flatten() {
        Some(at) => Err(Error::Invalid(format!("{name}, line {}: this is not UTF-8 text; save it as that", at.line))),
        None => Ok(script),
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

    /// For a subcommand, whose statement is the command line.
    pub fn audit_command(&self) -> Result<Audited> {
        let arguments: Vec<_> = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
        self.session.audit(&format!("skep {}", arguments.join(" ")))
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
        let text = self.session.substitute(statement.text);
        let audited = self.session.audit(text.as_deref().unwrap_or(statement.text))?;
        let outcome = match text {
            Ok(text) => self.run_text(text, statement, path).await,
            Err(error) => Err(error.into()),
        };
        conclude(audited, outcome)
    }

    async fn run_text(
        &mut self,
        text: String,
        statement: ScriptStatement<'_>,
        path: Option<&Path>,
    ) -> Result<(), Stop> {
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
            Statement::Shell(command) => shell(&command, &self.interrupt).await,
            parsed => self.execute(parsed).await.map_err(stop),
        }
    }

    async fn execute(&mut self, statement: Statement) -> Result<(), SqlError> {
        let began = Instant::now();
        let is_timed = !matches!(statement, Statement::Set { .. } | Statement::ShowSettings(_) | Statement::Reset(_));
        let bar = if self.silent { None } else { Bar::show(self.session.progress()) };
        let is_command = !is_timed || matches!(statement, Statement::Dfs(_) | Statement::Resource { .. });
        let (format, header) = (self.format, self.session.flag("hive.cli.print.header")? && !is_command);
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

/// As in Hive, no shell is involved, and quotes mean nothing: a variable's value cannot add a command.
async fn shell(command: &str, interrupt: &Interrupt) -> Result<(), Stop> {
    let mut arguments = command.split_whitespace();
    let program = arguments.next().ok_or_else(|| Stop::Failed("no command follows '!'".into()))?;
    let run = tokio::process::Command::new(program).args(arguments).kill_on_drop(true).status();
    let status = tokio::select! {
     () = interrupt.raised() => return Err(Stop::Interrupted),
     status = run => status.or_cannot(|| format!("run {program}"))?,
    };
    if status.success() {
        return Ok(());
    }
    // Ctrl-C reaches the command too, which may end before we hear of it.
    match tokio::time::timeout(Duration::from_millis(100), interrupt.raised()).await {
        Ok(()) => Err(Stop::Interrupted),
        Err(_) => Err(Stop::Failed(format!("{program} failed with {status}"))),
    }
}
