//! A session of the shell.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use skep_model::{Admin, Result, TableName};

use crate::Output;
use crate::commands::{self, RecentWrites};
use crate::ruby::{Action, Lines, Script, Statement, Value, Variables};

/// What the program around the shell does for it.
#[async_trait(?Send)]
pub trait Host {
    /// A new name for a safety snapshot, noted so that the snapshot is removed in time.
    async fn reserve_snapshot(&self, table: &TableName, purpose: &str) -> Result<String>;
    /// Tells the user something that HBase's shell would not print.
    fn notify(&self, text: &str);
}

#[derive(Clone)]
pub struct Settings {
    /// The seconds that local time is ahead of UTC at a time in seconds.
    pub zone: Arc<dyn Fn(i64) -> i32 + Send + Sync>,
    /// `hbase.shell.timestamp.format.epoch`
    pub epoch_timestamps: bool,
    /// `skep.scan.limit`, on a cluster.
    pub scan_limit_bytes: Option<u64>,
    /// `skep.scan.rate`
    pub scan_bytes_per_second: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { zone: Arc::new(|_| 0), epoch_timestamps: false, scan_limit_bytes: None, scan_bytes_per_second: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    Exit(u8),
}

pub struct Shell {
    pub output: Output,
    pub(crate) admin: Arc<dyn Admin>,
    pub(crate) host: Box<dyn Host>,
    pub(crate) settings: Settings,
    pub(crate) writes: RecentWrites,
    variables: Variables,
}

impl Shell {
    pub fn new(admin: Arc<dyn Admin>, host: impl Host + 'static, settings: Settings, output: Output) -> Self {
        let (host, writes) = (Box::new(host), RecentWrites::default());
        Self { output, admin, host, settings, writes, variables: Variables::new() }
    }

    /// Waits for the script's next statement. `None` at its end.
    pub fn read(&self, script: &mut Script<impl Lines>) -> Result<Option<Statement>> {
        script.next(&self.variables)
    }

    /// A command that asks a question takes the answer from the script's next line.
    pub async fn run(&mut self, statement: Statement, script: &mut Script<impl Lines>) -> Result<Flow> {
        let outcome = self.act(statement, &mut || script.answer()).await;
        let flushed = self.output.flush();
        outcome.and_then(|flow| flushed.map(|()| flow))
    }

    async fn act(&mut self, Statement { variable, action }: Statement, answer: commands::Answer<'_>) -> Result<Flow> {
        let value = match action {
            Action::Value(value) => value,
            Action::Command { name, arguments } if name == "exit" || name == "quit" => {
                return Ok(Flow::Exit(arguments.first().map_or(Ok(0), Value::to_integer)? as u8));
            }
            Action::Command { name, arguments } if name == "help" || name == "puts" => {
                commands::run(self, &name, arguments, answer).await?
            }
            Action::Command { name, arguments } => {
                let began = Instant::now();
                let value = commands::run(self, &name, arguments, answer).await?;
                self.output.line(format_args!("Took {:.4} seconds", began.elapsed().as_secs_f64()))?;
                value
            }
        };
        if value != Value::Nil {
            self.output.line(format_args!("=> {value}"))?;
        }
        self.variables.extend(variable.map(|name| (name, value)));
        Ok(Flow::Continue)
    }
}
