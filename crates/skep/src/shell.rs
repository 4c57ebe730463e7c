//! `skep shell`

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufReader, IsTerminal, stdin, stdout};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use clap::Args;
use rustyline::Editor;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use skep_engine::HBaseAccess;
use skep_hiveql::mask_secrets;
use skep_model::{Error, IoContext, Result, TableName};
use skep_shell::{Flow, Host, Lines, Output, Script, Settings, Shell, Statement, command_names};

use crate::args::{SessionArgs, SqlArgs, assignment};
use crate::output::standard_output;
use crate::progress::say;
use crate::prompt::{Names, editor};
use crate::runner::{Runner, Stop};

#[derive(Args)]
pub struct ShellArgs {
    /// Run these statements
    #[arg(short, value_name = "STATEMENTS", conflicts_with = "file")]
    execute: Option<String>,
    /// Run the statements in this file [default: standard input, or a prompt]
    file: Option<PathBuf>,
    /// Never prompt, as in HBase's shell
    #[arg(short, long)]
    noninteractive: bool,
    /// The embedded store's home [default: skep in your data directory]
    #[arg(long, value_name = "DIR", env = "SKEP_HOME")]
    home: Option<PathBuf>,
    /// A setting, such as hbase.zookeeper.quorum
    #[arg(long, short = 'D', value_name = "NAME=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

struct Surroundings(HBaseAccess);

#[async_trait(?Send)]
impl Host for Surroundings {
    async fn reserve_snapshot(&self, table: &TableName, purpose: &str) -> Result<String> {
        self.0.reserve_snapshot(table, purpose).await
    }

    fn notify(&self, text: &str) {
        say(format_args!("notice: {text}"));
    }
}

pub async fn run(args: ShellArgs) -> Result<(), Stop> {
    let session = SessionArgs { home: args.home.clone(), hiveconf: args.hiveconf.clone(), ..Default::default() };
    let runner = Runner::open(&SqlArgs { session, ..SqlArgs::default() })?;
    let (audited, mut status) = (runner.audit_command()?, 0);
    let outcome = run_in(&runner, &args).await.map(|given| status = given);
    runner.close().await;
    crate::runner::conclude(audited, outcome)?;
    match status {
        0 => Ok(()),
        status => {
            skep_client::exit_past_kerberos(status);
            std::process::exit(status.into())
        }
    }
}

/// Returns the status that `exit` gave.
async fn run_in(runner: &Runner, args: &ShellArgs) -> Result<u8, Stop> {
    let access = runner.session.hbase()?;
    let zone = access.zone;
    let settings = Settings {
        zone: Arc::new(move |seconds| zone.offset_at(seconds)),
        epoch_timestamps: runner.session.flag("hbase.shell.timestamp.format.epoch")?,
        scan_limit_bytes: access.scan_limit_bytes,
        scan_bytes_per_second: access.scan_bytes_per_second,
    };
    let shell = Shell::new(access.admin.clone(), Surroundings(access), settings, Output::new(standard_output()?));
    let mut session = ShellSession { shell, runner };
    match (&args.execute, &args.file) {
        (Some(text), _) => session.run_script(text.as_bytes(), None).await,
        (_, Some(path)) => {
            let file = File::open(path).or_cannot(|| format!("read {}", path.display()))?;
            session.run_script(BufReader::new(file), Some(path)).await
        }
        _ if stdin().is_terminal() && !args.noninteractive => session.prompt().await,
        _ => session.run_script(BufReader::new(stdin()), None).await,
    }
}

struct ShellSession<'a> {
    shell: Shell,
    runner: &'a Runner,
}

impl ShellSession<'_> {
    async fn run(&mut self, statement: Statement, script: &mut Script<impl Lines>) -> Result<Flow> {
        if stdout().is_terminal() {
            self.shell.output.set_width(comfy_table::Table::new().width().map(usize::from));
        }
        tokio::select! {
            biased;
            () = self.runner.interrupt.raised() => Err(Error::Cancelled),
            outcome = self.shell.run(statement, script) => outcome,
        }
    }

    /// A statement that cannot be read always ends the script, since the next lines may be the inside of it.
    async fn run_script(&mut self, lines: impl Lines, path: Option<&Path>) -> Result<u8, Stop> {
        let goes_on = self.runner.session.flag("hive.cli.errors.ignore")?;
        let file = path.map(|path| format!(" of {}", path.display())).unwrap_or_default();
        let at = |line, error| match Stop::from(error) {
            Stop::Failed(message) => Stop::Failed(format!("{message}\n  in the statement at line {line}{file}")),
            stop => stop,
        };
        let (mut script, mut failures) = (Script::new(lines), 0);
        while let Some(statement) = self.shell.read(&mut script).map_err(|error| at(script.line(), error))? {
            match self.run(statement, &mut script).await.map_err(|error| at(script.line(), error)) {
                Ok(Flow::Continue) => {}
                Ok(Flow::Exit(0)) => break,
                Ok(Flow::Exit(status)) => return Ok(status),
                Err(Stop::Failed(message)) if goes_on => {
                    say(format_args!("error: {message}"));
                    failures += 1;
                }
                Err(stop) => return Err(stop),
            }
        }
        if failures > 0 { Err(Stop::Failed(format!("{failures} of the statements failed"))) } else { Ok(0) }
    }

    async fn prompt(&mut self) -> Result<u8, Stop> {
        let history = self.runner.home.join("shell-history");
        let mut editor = editor(&history)?;
        editor.set_helper(Some(Names { sorted: command_names().map(String::from).collect(), is_sql: false }));
        let mut script = Script::new(Terminal { editor, history, pasted: VecDeque::new() });
        loop {
            let outcome = match self.shell.read(&mut script) {
                Ok(Some(statement)) => self.run(statement, &mut script).await,
                Ok(None) => return Ok(0),
                Err(error @ Error::Io { .. }) => return Err(error.into()),
                Err(error) => Err(error),
            };
            match outcome {
                Ok(Flow::Continue) => continue,
                Ok(Flow::Exit(status)) => return Ok(status),
                Err(Error::Cancelled) => say(format_args!("interrupted")),
                Err(error) => say(format_args!("error: {error}")),
            }
            script.lines().pasted.clear();
            self.runner.interrupt.clear();
        }
    }
}

struct Terminal {
    editor: Editor<Names, FileHistory>,
    history: PathBuf,
    /// The lines of one paste that have not run yet.
    pasted: VecDeque<Vec<u8>>,
}

impl Lines for Terminal {
    fn next_line(&mut self, continues_statement: bool) -> Result<Option<Vec<u8>>> {
        if self.pasted.is_empty() {
            let text = match self.editor.readline(if continues_statement { "hbase* " } else { "hbase> " }) {
                Ok(text) => text,
                Err(ReadlineError::Interrupted) => return Err(Error::Cancelled),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(std::io::Error::other(error)).or_cannot(|| "use the terminal".into()),
            };
            let noted = self.editor.add_history_entry(mask_secrets(&text));
            let _ = noted.and_then(|_| self.editor.append_history(&self.history));
            self.pasted.extend(text.split('\n').map(Vec::from));
        }
        Ok(self.pasted.pop_front())
    }
}
