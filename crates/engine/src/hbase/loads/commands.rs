//! `skep load`

use skep_fs::found;
use skep_load::{Access, Event, ForeignFiles, Journal, LoadReport, StagedLoad, State, abort, give_up, metrics};
use skep_model::{Error, Result};

use super::sites::{self, Destination};
use super::{journals, watch};
use crate::catalog::{FullName, Storage, Table};
use crate::context::StatementContext;
use crate::settings::known::LOAD_BANDWIDTH;
use crate::settings::user_name;

pub enum LoadCommand {
    List {
        ended_too: bool,
    },
    Show {
        id: String,
        json: bool,
    },
    Approve(String),
    Resume(String),
    Abort(String),
    /// `table` is a name in the catalog, or else in HBase.
    Files {
        dir: String,
        table: String,
    },
    Metrics,
    /// Raises the alerts that no running process is left to raise.
    Check,
}

impl LoadCommand {
    pub(crate) async fn run(self, context: &StatementContext) -> Result<String> {
        let journals = journals(context);
        match self {
            Self::List { ended_too } => {
                let is_listed = |load: &&LoadReport| ended_too || !load.state.is_final() || !load.staging.is_empty();
                return Ok(reports(context)?.iter().filter(is_listed).map(line).collect());
            }
            Self::Show { id, json: true } => return Ok(journals.report(&id)?.to_json()),
            Self::Show { id, json: false } => return Ok(format!("{}\n", journals.report(&id)?)),
            Self::Metrics => return Ok(metrics(&reports(context)?)),
            Self::Approve(id) => {
                let journal = journals.open(&id).await?;
                journal.approve(&user_name())?;
                resume(context, journal).await?;
            }
            Self::Resume(id) => {
                let journal = journals.open(&id).await?;
                journal.check_resumable()?;
                if journal.state() == State::AwaitingApproval {
                    return Err(Error::Denied(format!("load {id} awaits an approval: run `skep load approve {id}`")));
                }
                resume(context, journal).await?;
            }
            Self::Abort(id) => end(context, journals.open(&id).await?).await?,
            Self::Files { dir, table } => load_files(context, &dir, &table).await?,
            Self::Check => check(context).await?,
        }
        Ok(String::new())
    }
}

/// Oldest first. One journal that cannot be read must not hide the others.
pub(super) fn reports(context: &StatementContext) -> Result<Vec<LoadReport>> {
    let journals = journals(context);
    let read = |id: &String| found(journals.report(id)).inspect_err(|error| context.notify(error.to_string())).ok()?;
    let mut reports: Vec<_> = journals.ids()?.iter().filter_map(read).collect();
    reports.sort_by_key(|report| report.began_millis);
    Ok(reports)
}

fn line(load: &LoadReport) -> String {
    format!("{}\t{}\t{}\t{}\t{}\t{}\n", load.id, load.status(), load.table, load.cells, load.user, load.began())
}

fn accesses(context: &StatementContext, journal: &Journal) -> Result<Vec<Access>> {
    journal.sites().into_iter().map(|site| sites::reach(context, site)).collect()
}

async fn resume(context: &StatementContext, journal: Journal) -> Result<()> {
    journal.keep();
    let watch = context.loads.watch(context, &journal, watch::alerts(&context.config)?);
    let mut targets = Vec::new();
    for access in accesses(context, &journal)? {
        sites::confirm(&access).await?;
        targets.push(access.open(&journal.table()).await?);
    }
    context.loads.set_accesses(watch, targets.iter().map(skep_load::Target::access).collect());
    if context.session.settings.is_explicit(LOAD_BANDWIDTH.name, &Default::default())
        && let Some(bandwidth) = LOAD_BANDWIDTH.number(&context.config)
    {
        journal.set_bandwidth(bandwidth);
    }
    super::commit(context, StagedLoad::resume(journal, targets, context.progress()).await?).await
}

/// A load that has not begun loading needs only its file systems, so it can end although its cluster is down.
async fn confirmed(context: &StatementContext, journal: &Journal) -> Result<Vec<Access>> {
    let accesses = accesses(context, journal)?;
    for access in accesses.iter().filter(|_| journal.state() == State::Loading) {
        sites::confirm(access).await?;
    }
    Ok(accesses)
}

async fn end(context: &StatementContext, journal: Journal) -> Result<()> {
    let outcome = abort(&journal, &confirmed(context, &journal).await?).await?;
    context.summarize(format!("Load {} is {} and its staging removed; {outcome}", journal.id(), journal.state()));
    journal.close().1?;
    watch::write_metrics(context)
}

async fn load_files(context: &StatementContext, dir: &str, table: &str) -> Result<()> {
    let destination = match mapped_table(context, table)? {
        Some(table) => {
            let Storage::Hbase(hbase) = &table.storage else {
                return Err(Error::Invalid(format!("{} is not an HBase table, so it takes no HFiles", table.name)));
            };
            Destination::open(context, &table, hbase, None).await?
        }
        None => Destination::unmapped(context, &table.parse()?).await?,
    };
    let examined =
        async { ForeignFiles::examine(&context.files, &context.files.parse(dir)?, context.progress()).await };
    let files = match examined.await {
        Ok(files) => files,
        Err(error) => {
            super::record_failure(context, &destination.config, &destination.target.writer.schema().name).await;
            return Err(error);
        }
    };
    let load = super::begin(context, &destination, files.families(), None).await?;
    super::commit(context, load.accept_foreign(files, context.progress()).await?).await
}

/// The catalog's table of that name, or else one that maps the HBase table of that name, so that its approval holds.
fn mapped_table(context: &StatementContext, name: &str) -> Result<Option<Table>> {
    let lower = name.to_lowercase();
    let (database, table) = lower.split_once('.').unwrap_or((&context.session.database, &lower));
    if let Some(table) = found(context.catalog().table(&FullName { database: database.into(), table: table.into() }))? {
        return Ok(Some(table));
    }
    let name = name.parse()?;
    let maps_it = |table: &Table| matches!(&table.storage, Storage::Hbase(hbase) if hbase.table == name);
    let bound: Vec<_> = context.catalog().tables(None)?.into_iter().filter(maps_it).collect();
    match &bound[..] {
        [] | [_] => Ok(bound.into_iter().next()),
        [first, second, ..] => Err(Error::Invalid(format!(
            "both {} and {} map HBase table {name}: name the one whose settings are to hold",
            first.name, second.name
        ))),
    }
}

async fn check(context: &StatementContext) -> Result<()> {
    let (journals, alerts) = (journals(context), watch::alerts(&context.config)?);
    let mut needy = Vec::new();
    for mut report in reports(context)?.into_iter().filter(|report| !report.state.is_final()) {
        let has_died = report.failure.is_none();
        if report.is_stalled() && (has_died || report.holds_compaction()) {
            let journal = journals.open(&report.id).await?;
            if journal.state() != report.state {
                continue;
            }
            journal.keep();
            let failure = report.failure.unwrap_or_else(|| "its process died".into());
            let ended = async { give_up(&journal, &confirmed(context, &journal).await?, failure).await };
            ended.await.unwrap_or_else(|error| context.notify(error.to_string()));
            report = journal.close().0;
            if has_died {
                watch::raise(&context.resources, &alerts, Event::Failed, &report).await;
            }
        }
        if report.missed_deadline && journals.claim_overdue(&report.id)? {
            watch::raise(&context.resources, &alerts, Event::MissedDeadline, &report).await;
        }
        if report.is_stalled() || report.missed_deadline {
            needy.push(report.id);
        }
    }
    watch::write_metrics(context)?;
    if needy.is_empty() { Ok(()) } else { Err(Error::Unavailable(format!("stalled or overdue: {}", needy.join(", ")))) }
}
