//! `skep compact`

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args, value_parser};
use skep_client::Cluster;
use skep_compact::{Hold, Policy, Scheduler, Step, Tables, Window, parse_duration, restore};
use skep_model::{Backend, Config, Error, IoContext, Result};

use crate::args::assignment;
use crate::output::{WRITE_ACTION, standard_output};
use crate::progress::say;

#[derive(Args)]
#[command(group(ArgGroup::new("strategy").required(true).multiple(true)))]
pub struct CompactArgs {
    /// HBase tables, as NAME or NAMESPACE:NAME; * stands for any text
    #[arg(value_name = "TABLE", required_unless_present = "all", conflicts_with = "all")]
    tables: Vec<String>,
    /// Every table
    #[arg(long)]
    all: bool,
    /// Start compactions only in these hours of local time; alone, it takes any region with files to merge
    #[arg(long, value_name = "HH:MM-HH:MM", group = "strategy")]
    window: Option<Window>,
    /// Take regions whose last major compaction is this old, such as 7d
    #[arg(long, value_name = "TIME", value_parser = parse_duration, group = "strategy")]
    older_than: Option<Duration>,
    /// Take regions with this many files in one store
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u16).range(2..), group = "strategy")]
    files: Option<u16>,
    /// Compactions at once on a server, whoever started them
    #[arg(long, value_name = "COUNT", default_value = "1")]
    per_server: NonZeroUsize,
    /// Compactions at once in the cluster, whoever started them
    #[arg(long, value_name = "COUNT", default_value = "2")]
    in_all: NonZeroUsize,
    /// Say what would be done now and why, and do nothing
    #[arg(long, conflicts_with = "service")]
    dry_run: bool,
    /// Keep running until SIGTERM
    #[arg(long)]
    service: bool,
    /// The pause between two looks at the cluster [default: 5s, or 60s as a service]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    interval: Option<Duration>,
    /// Only end the holds that loads have left on the tables
    #[arg(long, group = "strategy", conflicts_with_all = ["window", "older_than", "files", "dry_run", "service"])]
    release: bool,
    /// Schedulers that share it count each other's requests [default: skep in your data directory]
    #[arg(long, value_name = "DIR", env = "SKEP_HOME")]
    pub home: Option<PathBuf>,
    /// A setting, such as hbase.zookeeper.quorum
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
}

/// Compactions that are under way when `stop` completes go on in HBase.
pub async fn run(args: &CompactArgs, config: &Config, home: &Path, stop: impl Future<Output = ()>) -> Result<()> {
    tokio::select! {
        outcome = work(args, config, home) => outcome,
        () = stop => if args.service { Ok(()) } else { Err(Error::Cancelled) },
    }
}

async fn work(args: &CompactArgs, config: &Config, home: &Path) -> Result<()> {
    let cluster = Cluster::new(config)?;
    let tables = if args.all { Tables::new(&["*"]) } else { Tables::new(&args.tables) }?;
    if args.release {
        return release(&cluster, &tables).await;
    }
    let policy = Policy {
        window: args.window,
        max_age: args.older_than,
        min_files: args.files.map(usize::from),
        per_server: args.per_server.get(),
        in_all: args.in_all.get(),
    };
    let scheduler = Scheduler::open(cluster, tables, policy, &home.join("compact")).await?;
    if args.dry_run {
        let steps = scheduler.dry_run().await?;
        steps.iter().try_for_each(print)?;
        say(format_args!("{} region(s) are due; nothing was requested", steps.len()));
        Ok(())
    } else if args.service {
        serve(scheduler, args.interval.unwrap_or(Duration::from_secs(60))).await
    } else {
        run_once(scheduler.each_region_once(), args.interval.unwrap_or(Duration::from_secs(5))).await
    }
}

async fn run_once(mut scheduler: Scheduler, interval: Duration) -> Result<()> {
    loop {
        let round = scheduler.round(print).await?;
        let left = round.steps.len();
        if !scheduler.is_open() {
            say(format_args!("the window is closed; {left} region(s) are due"));
            return Ok(());
        }
        if !round.is_unfinished {
            if left > 0 {
                say(format_args!("notice: skipped {left} region(s) of tables that have compactions off"));
            }
            return Ok(());
        }
        tokio::time::sleep(interval).await;
    }
}

async fn serve(mut scheduler: Scheduler, interval: Duration) -> Result<()> {
    loop {
        if scheduler.is_open() {
            match scheduler.round(print).await {
                Ok(_) => {}
                Err(error @ (Error::Unavailable(_) | Error::Remote(_) | Error::NotFound(_))) => {
                    say(format_args!("notice: {error}; trying again in {} s", interval.as_secs()))
                }
                Err(error) => return Err(error),
            }
        }
        tokio::time::sleep(interval).await;
    }
}

async fn release(cluster: &Cluster, tables: &Tables) -> Result<()> {
    let present = cluster.tables().await?;
    tables.check(&present)?;
    for table in present.iter().filter(|table| tables.contains(table)) {
        if let Some(hold) = Hold::on(&cluster.describe(table).await?) {
            restore(cluster, &hold).await?;
            say(format_args!("released {table}"));
        }
    }
    Ok(())
}

fn print(step: &Step) -> Result<()> {
    standard_output()?.write_all(format!("{step}\n").as_bytes()).or_cannot(|| WRITE_ACTION.into())
}
