//! The `skep` command. Rows go to standard output, and nothing else does.

mod args;
mod check;
mod compact;
mod hfile;
mod interrupt;
mod load;
mod output;
mod progress;
mod prompt;
mod runner;
mod shell;
mod token;

use std::io::IsTerminal;
use std::process::ExitCode;

use args::{Cli, Command, SqlArgs};
use runner::{Runner, Stop};
use skep_engine::STACK_BYTES;
use skep_model::IoContext;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::from_environment();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build().expect("the system starts a thread");
    let handle = runtime.handle().clone();
    let work = runtime.spawn_blocking(move || {
        handle.block_on(async {
            match cli.command {
                Some(Command::Check(args)) => check::run(args).await,
                Some(Command::Compact(args)) => run_compact(args).await,
                Some(Command::Hfile(args)) => hfile::run(args).await.map_err(Stop::from),
                Some(Command::Load(args)) => load::run(args).await,
                Some(Command::Shell(args)) => shell::run(args).await,
                Some(Command::Token(args)) => token::run(args).await,
                None => run_sql(cli.sql).await,
            }
        })
    });
    // A panic has already printed its message.
    let outcome = runtime.block_on(work).unwrap_or(Err(Stop::Failed("internal error".into())));
    runtime.shutdown_background();
    let status = match outcome {
        Ok(()) | Err(Stop::Quit) => 0,
        Err(Stop::Failed(message)) => {
            progress::say(format_args!("error: {message}"));
            1
        }
        Err(Stop::Interrupted) => {
            progress::say(format_args!("interrupted"));
            interrupt::EXIT_STATUS
        }
    };
    skep_client::exit_past_kerberos(status);
    status.into()
}

async fn run_compact(args: compact::CompactArgs) -> Result<(), Stop> {
    let session = args::SessionArgs { home: args.home.clone(), hiveconf: args.hiveconf.clone(), ..Default::default() };
    let runner = Runner::open(&SqlArgs { session, ..SqlArgs::default() })?;
    let audited = runner.audit_command()?;
    let outcome = compact::run(&args, &runner.session.config(), &runner.home, runner.interrupt.raised()).await;
    runner::conclude(audited, outcome.map_err(Stop::from))
}

async fn run_sql(args: SqlArgs) -> Result<(), Stop> {
    let mut runner = Runner::open(&args)?;
    let work = async {
        for path in &args.init {
            runner.run_file(path).await?;
        }
        match (&args.execute, &args.file) {
            (Some(script), _) => runner.run_script(script, None).await,
            (_, Some(path)) => runner.run_file(path).await,
            _ if std::io::stdin().is_terminal() => prompt::run(&mut runner).await,
            _ => {
                let mut script = Vec::new();
                std::io::Read::read_to_end(&mut std::io::stdin(), &mut script)
                    .or_cannot(|| "read standard input".into())?;
                runner.run_script(&runner::decode_script(&script, "standard input")?, None).await
            }
        }
    };
    let outcome = work.await;
    runner.close().await;
    outcome
}
