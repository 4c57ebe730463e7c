//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::compact::CompactArgs;
use crate::output::Format;

/// HiveQL on Apache HBase, with no Hive, Hadoop client or JVM.
///
/// With no statements given, skep reads them from standard input, or prompts for them on a terminal.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(flatten)]
    pub sql: SqlArgs,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Args, Default)]
pub struct SqlArgs {
    /// Run these statements
    #[arg(short, value_name = "SQL", allow_hyphen_values = true, conflicts_with = "file")]
    pub execute: Option<String>,
    /// Run the statements in this file
    #[arg(short)]
    pub file: Option<PathBuf>,
    /// Run this file first
    #[arg(short, value_name = "FILE")]
    pub init: Vec<PathBuf>,
    #[command(flatten)]
    pub session: SessionArgs,
    /// How rows are printed [default: table on a terminal, else tsv]
    #[arg(long)]
    pub format: Option<Format>,
    /// Show no progress and no timings; notices and errors still show
    #[arg(short = 'S', long)]
    pub silent: bool,
    /// Echo each statement to standard error
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args, Default)]
pub struct SessionArgs {
    /// The catalog, warehouse and embedded store [default: skep in your data directory]
    #[arg(long, value_name = "DIR", env = "SKEP_HOME")]
    pub home: Option<PathBuf>,
    /// The database to start in
    #[arg(long)]
    pub database: Option<String>,
    /// A setting, as SET gives it
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub hiveconf: Vec<(String, String)>,
    /// A variable for ${hivevar:NAME} and ${NAME}
    #[arg(short = 'd', long, visible_alias = "define", value_name = "NAME=VALUE", value_parser = assignment)]
    pub hivevar: Vec<(String, String)>,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Checked in turn, in one session
    #[arg(required = true, value_name = "SCRIPT")]
    pub scripts: Vec<PathBuf>,
    #[command(flatten)]
    pub session: SessionArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// List what would fail in scripts, their full scans, and where answers part from Hive's; changes nothing
    Check(CheckArgs),
    /// Compact the regions that need it, a few at a time
    Compact(CompactArgs),
    /// Show what an HFile holds
    Hfile(HfileArgs),
    /// List, approve, resume or abort bulk loads, or load a directory of HFiles
    Load(crate::load::LoadArgs),
    /// Run statements of HBase's shell
    Shell(crate::shell::ShellArgs),
    /// Write delegation tokens for HBase and HDFS, for a process that has no ticket or keytab
    Token(crate::token::TokenArgs),
}

#[derive(Args)]
pub struct HfileArgs {
    /// A local path, or an hdfs:// or s3a:// URL
    pub file: String,
    /// Print one cell a line: row, family:qualifier, timestamp, kind and value
    #[arg(long)]
    pub cells: bool,
    /// Verify checksums, order, counts, the index and the bloom filter
    #[arg(long)]
    pub check: bool,
    /// Also print cells that carry visibility labels or ACLs
    #[arg(long, requires = "cells")]
    pub ignore_labels: bool,
}

impl Cli {
    pub fn from_environment() -> Self {
        // Hive also takes its long options with one dash, and old scripts spell them so.
        let with_two_dashes = |argument: OsString| match argument.to_str() {
            Some(old @ ("-hiveconf" | "-hivevar" | "-database" | "-define")) => format!("-{old}").into(),
            _ => argument,
        };
        Self::parse_from(std::env::args_os().map(with_two_dashes))
    }
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("it has no '='")
}
