//! `skep load`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use skep_engine::LoadCommand;
use skep_model::IoContext;

use crate::args::{SessionArgs, SqlArgs, assignment};
use crate::output::{WRITE_ACTION, standard_output};
use crate::progress::Bar;
use crate::runner::{Runner, Stop};

#[derive(Args)]
pub struct LoadArgs {
    #[command(subcommand)]
    verb: Verb,
    /// The home whose loads are meant [default: skep in your data directory]
    #[arg(long, global = true, value_name = "DIR", env = "SKEP_HOME")]
    home: Option<PathBuf>,
    /// A setting, as SET gives it
    #[arg(long, global = true, value_name = "NAME=VALUE", value_parser = assignment)]
    hiveconf: Vec<(String, String)>,
}

#[derive(Subcommand)]
enum Verb {
    /// Print the unfinished loads: id, state, table, cells, user and start
    List {
        /// Also those that have ended
        #[arg(long)]
        all: bool,
    },
    /// Print a load's rows, bytes, files and skew per region
    Show {
        id: String,
        /// As its JSON report
        #[arg(long)]
        json: bool,
    },
    /// Commit a load that awaits an approval, and record who did
    Approve { id: String },
    /// Finish a load that was stopped, from its files
    Resume { id: String },
    /// End a load and remove its files; what is already loaded stays
    Abort { id: String },
    /// Load the HFiles in DIR/FAMILY/ into a table, named as in the catalog or in HBase; they stay as they are
    Files { dir: String, table: String },
    /// Print Prometheus metrics
    Metrics,
    /// Alert on loads that have died or are overdue, and fail if there are any
    Check,
}

pub async fn run(LoadArgs { verb, home, hiveconf }: LoadArgs) -> Result<(), Stop> {
    let command = match verb {
        Verb::List { all } => LoadCommand::List { ended_too: all },
        Verb::Show { id, json } => LoadCommand::Show { id, json },
        Verb::Approve { id } => LoadCommand::Approve(id),
        Verb::Resume { id } => LoadCommand::Resume(id),
        Verb::Abort { id } => LoadCommand::Abort(id),
        Verb::Files { dir, table } => LoadCommand::Files { dir, table },
        Verb::Metrics => LoadCommand::Metrics,
        Verb::Check => LoadCommand::Check,
    };
    let session = SessionArgs { home, hiveconf, ..SessionArgs::default() };
    let runner = Runner::open(&SqlArgs { session, ..SqlArgs::default() })?;
    let audited = runner.audit_command()?;
    let bar = Bar::show(runner.session.progress());
    let outcome = runner.session.manage_loads(command, runner.interrupt.raised()).await;
    drop(bar);
    runner.close().await;
    let print = |text: String| standard_output()?.write_all(text.as_bytes()).or_cannot(|| WRITE_ACTION.into());
    crate::runner::conclude(audited, outcome.and_then(print).map_err(Stop::from))
}
