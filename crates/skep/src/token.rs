//! `skep token`: delegation tokens, in the file that Hadoop's programs read too.

use std::path::PathBuf;

use clap::Args;
use skep_client::{Cluster, Token};
use skep_model::Error;

use crate::args::{SessionArgs, SqlArgs};
use crate::progress::say;
use crate::runner::{Runner, Stop, conclude};

#[derive(Args)]
pub struct TokenArgs {
    /// The file to write, for HADOOP_TOKEN_FILE_LOCATION to name. Whoever reads it can act as you
    file: PathBuf,
    #[command(flatten)]
    session: SessionArgs,
}

pub async fn run(TokenArgs { file, session }: TokenArgs) -> Result<(), Stop> {
    let runner = Runner::open(&SqlArgs { session, ..SqlArgs::default() })?;
    let audited = runner.audit_command()?;
    let work = async {
        let tokens = Cluster::new(&runner.session.config())?.delegation_tokens().await?;
        Token::save(&tokens, &file)?;
        tokens.iter().for_each(|token| say(format_args!("{}: {token:?}", file.display())));
        Ok(())
    };
    let outcome = tokio::select! {
        () = runner.interrupt.raised() => Err(Error::Cancelled),
        outcome = work => outcome,
    };
    conclude(audited, outcome.map_err(Stop::from))
}
