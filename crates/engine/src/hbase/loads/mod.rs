//! Bulk loads as the settings shape them: their clusters, staging, approval and alerts, and `skep load`.

mod commands;
mod sites;
mod watch;

use std::time::Duration;

use indicatif::HumanBytes;
use skep_fs::{Url, local_url};
use skep_load::{BulkLoad, BulkOptions, Journal, Journals, LoadReport, StagedLoad, Target};
use skep_model::{Config, Error, Result, TableName};

pub use self::commands::LoadCommand;
pub(super) use self::sites::Destination;
pub(crate) use self::watch::Watches;
use super::snapshots;
use super::write::summarize;
use crate::context::StatementContext;
use crate::settings::known::{
    LOAD_APPROVAL, LOAD_BANDWIDTH, LOAD_BYPASS, LOAD_COMMAND, LOAD_DEADLINE, LOAD_HOLD, LOAD_METRICS, LOAD_STAGING,
    LOAD_TARGETS, LOAD_WEBHOOK, WRITE_MODE,
};
use crate::settings::user_name;

fn journals(context: &StatementContext) -> Journals {
    Journals::new(context.resources.home.loads())
}

/// Whether the settings ask for a bulk load.
pub(super) fn is_chosen(config: &Config) -> bool {
    WRITE_MODE.text(config).map_or_else(|| staging_path(config).is_some(), |mode| mode.eq_ignore_ascii_case("bulk"))
}

/// Whether Puts would pass by an approval or by further clusters.
pub(super) fn is_demanded(config: &Config) -> bool {
    LOAD_APPROVAL.is(config, "required") || LOAD_TARGETS.text(config).is_some()
}

/// Starts a journal that the statement will see to its end. Also gives the number of that watch.
async fn watched_journal(context: &StatementContext, config: &Config, table: &TableName) -> Result<(Journal, usize)> {
    let alerts = watch::alerts(&context.config)?;
    let deadline = LOAD_DEADLINE.number(config).map(Duration::from_secs);
    let journal = journals(context).create(table.clone(), user_name(), deadline).await?;
    let watch = context.loads.watch(context, &journal, alerts);
    Ok((journal, watch))
}

/// For a statement that is failing before its load could begin, as when the cluster is down. The load still gets
/// its report and its alert.
pub(super) async fn record_failure(context: &StatementContext, config: &Config, table: &TableName) {
    if let Err(error) = watched_journal(context, config, table).await {
        context.notify(error.to_string());
    }
}

fn staging_path(config: &Config) -> Option<String> {
    LOAD_STAGING.text(config).or_else(|| config.get("hfile.temp.path"))
}

fn staging_dir(context: &StatementContext, config: &Config) -> Result<Option<Url>> {
    match staging_path(config).map(|path| context.files.parse(&path)).transpose()? {
        Some(url) if url.password().is_some() => {
            Err(Error::Invalid("the staging directory's URL holds a password: give it as a setting".into()))
        }
        url => Ok(url),
    }
}

/// `timestamp` is `hbase.put.timestamp`.
pub(super) async fn begin(
    context: &StatementContext,
    destination: &Destination,
    families: Vec<String>,
    timestamp: Option<i64>,
) -> Result<BulkLoad> {
    let Destination { target, config } = destination;
    target.writer.schema().check_described("a bulk load")?;
    let (table, needs_approval) = (&target.writer.schema().name, LOAD_APPROVAL.is(config, "required"));
    let mut options = BulkOptions { timestamp, needs_approval, ..BulkOptions::default() };
    if !target.is_cluster() && !needs_approval {
        let targets = destination.with_further_targets(context).await?;
        return BulkLoad::begin(Journal::in_memory(table.clone()), targets, families, &options).await;
    }
    // Whoever defines a table must not choose what its writers run, call or overwrite.
    for setting in [LOAD_WEBHOOK, LOAD_COMMAND, LOAD_METRICS] {
        if setting.text(config) != setting.text(&context.config) {
            return Err(Error::Invalid(format!("{} cannot be a table's property: SET it", setting.name)));
        }
    }
    let (journal, watch) = watched_journal(context, config, table).await?;
    let targets = destination.with_further_targets(context).await?;
    context.loads.set_accesses(watch, targets.iter().map(Target::access).collect());

    if !target.is_cluster() {
        // The store sweeps its own staging once the statement is over.
        options.temp_dir = Some(local_url(context.resources.home.staging())?);
        return BulkLoad::begin(journal, targets, families, &options).await;
    }
    snapshots::sweep(context, &*target.backend).await?;
    let (catalog, cluster_ids) = (context.catalog(), Vec::from_iter(targets.iter().map(|it| it.site.id.clone())));
    for id in &cluster_ids {
        options.last_timestamp = options.last_timestamp.max(catalog.last_load_stamp(id, table)?);
    }
    options.allow_bypass = LOAD_BYPASS.is(config, "true");
    options.holds_compaction = LOAD_HOLD.is(config, "true");
    options.temp_dir = staging_dir(context, config)?;
    options.bandwidth = LOAD_BANDWIDTH.number(config);
    let load = BulkLoad::begin(journal, targets, families, &options).await?;
    for id in cluster_ids.iter().filter(|_| timestamp.is_none()) {
        catalog.remember_load_stamp(id, table, load.timestamp())?;
    }
    Ok(load)
}

/// Loads the files, unless they must wait for an approval.
pub(super) async fn commit(context: &StatementContext, mut load: StagedLoad) -> Result<()> {
    let journal = load.journal().clone();
    let (id, table) = (journal.id(), journal.table());
    if load.stops_for_approval()? {
        let mut report = journal.report();
        report.running = false;
        context.notify(format!(
            "{report}\nnothing is loaded yet: run `skep load approve {id}`, or `skep load abort {id}`"
        ));
        return Ok(());
    }
    let report = load.commit(context.progress()).await?;
    let LoadReport { targets, copied_bytes, copy_millis, .. } = journal.report();
    if copied_bytes > 0 {
        let rate = HumanBytes(copied_bytes * 1000 / copy_millis.max(1));
        context.summarize(format!("Copied and checked {}, at {rate} a second", HumanBytes(copied_bytes)));
    }
    for target in &targets {
        let read_back = target.read_back.unwrap_or_default();
        let place = if targets.len() == 1 { table.to_string() } else { format!("{table} at {}", target.cluster) };
        if let hidden @ 1.. = read_back.behind_newer_cells + read_back.deleted_or_expired {
            context.notify(format!(
                "{hidden} of {} sampled cells are loaded into {place} but hidden: {} behind newer cells, {} deleted or expired",
                read_back.sampled, read_back.behind_newer_cells, read_back.deleted_or_expired
            ));
        }
        let locality = target.locality.map(|share| format!("; its locality is {share:.2}")).unwrap_or_default();
        let how = format!("in {} HFile(s) of {}{locality}", target.files, HumanBytes(target.bytes));
        summarize(context, report.counts, &format!("HBase table {place}"), &how);
    }
    Ok(())
}
