//! Sees a statement's loads to their end, however the statement ends: cleanup, report, metrics and alerts.

use std::sync::Arc;

use parking_lot::Mutex;
use skep_load::{Access, Alerts, Event, Journal, State, give_up, metrics};
use skep_model::{Config, Error, IoContext, Result};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::journals;
use crate::context::StatementContext;
use crate::resources::Resources;
use crate::settings::known::{LOAD_COMMAND, LOAD_METRICS, LOAD_WEBHOOK};

#[derive(Default)]
pub(crate) struct Watches(Mutex<Vec<Watch>>);

struct Watch {
    journal: Journal,
    alerts: Alerts,
    accesses: Vec<Access>,
    /// Dropping it stops the timer, though not in the middle of an alert.
    is_running: oneshot::Sender<()>,
    timer: JoinHandle<()>,
}

pub(super) fn alerts(config: &Config) -> Result<Alerts> {
    let unclosed = || Error::Invalid(format!("{} has a quote that is never closed", LOAD_COMMAND.name));
    let command = shlex::split(&LOAD_COMMAND.text(config).unwrap_or_default()).ok_or_else(unclosed)?;
    Alerts::new(LOAD_WEBHOOK.text(config).as_deref(), command)
}

pub(super) async fn raise(resources: &Resources, alerts: &Alerts, event: Event, report: &skep_load::LoadReport) {
    alerts.raise(event, report).await.iter().for_each(|error| (resources.notify)(&error.to_string()));
}

impl Watches {
    /// Returns the number for [`Self::set_accesses`].
    pub(super) fn watch(&self, context: &StatementContext, journal: &Journal, alerts: Alerts) -> usize {
        let (is_running, ended) = oneshot::channel();
        let timer = tokio::spawn({
            let (resources, journals) = (Arc::clone(&context.resources), journals(context));
            let (journal, alerts) = (journal.clone(), alerts.clone());
            async move {
                let Some(time_left) = journal.time_left() else { return };
                let _ = tokio::time::timeout(time_left, ended).await;
                if journal.report().missed_deadline && journals.claim_overdue(&journal.id()).unwrap_or(true) {
                    (resources.notify)(&format!("load {} has missed its deadline", journal.id()));
                    raise(&resources, &alerts, Event::MissedDeadline, &journal.report()).await;
                }
            }
        });
        let mut watches = self.0.lock();
        watches.push(Watch { journal: journal.clone(), alerts, accesses: Vec::new(), is_running, timer });
        watches.len() - 1
    }

    pub(super) fn set_accesses(&self, watch: usize, accesses: Vec<Access>) {
        self.0.lock()[watch].accesses = accesses;
    }

    /// What goes wrong here is only a notice, since it changes nothing about the statement's outcome.
    pub async fn conclude(&self, context: &StatementContext, failure: Option<&Error>) {
        let watches = std::mem::take(&mut *self.0.lock());
        if watches.is_empty() {
            return;
        }
        let notify = |outcome: Result<()>| outcome.unwrap_or_else(|error| context.notify(error.to_string()));
        for Watch { journal, alerts, accesses, is_running, timer } in watches {
            let (id, state) = (journal.id(), journal.state());
            let failure = failure.filter(|_| !state.is_final() && state != State::AwaitingApproval);
            if let Some(failure) = failure {
                notify(give_up(&journal, &accesses, failure.to_string()).await);
            }
            accesses
                .iter()
                .filter_map(|access| access.files.take_placement_notice())
                .for_each(|text| context.notify(text));
            let (report, stored) = journal.close();
            notify(stored);
            if report.state.is_final() && !report.staging.is_empty() {
                context
                    .notify(format!("{} could not be removed: run `skep load abort {id}`", report.staging.join(", ")));
            }
            if matches!(failure, Some(Error::Cancelled)) && report.is_stalled() {
                context.notify(format!("go on with `skep load resume {id}`, or end it with `skep load abort {id}`"));
            }
            if report.holds_compaction() {
                context.notify(format!("the compactions of {} are still off: run `skep load check`", report.table));
            }
            if failure.is_some() {
                raise(&context.resources, &alerts, Event::Failed, &report).await;
            }
            drop(is_running);
            notify(timer.await.map_err(Error::from));
        }
        notify(write_metrics(context));
    }
}

/// A collector must never see half a file.
pub(super) fn write_metrics(context: &StatementContext) -> Result<()> {
    let Some(path) = LOAD_METRICS.text(&context.config) else { return Ok(()) };
    let (text, draft) = (metrics(&super::commands::reports(context)?), format!("{path}.{}", std::process::id()));
    std::fs::write(&draft, text).and_then(|()| std::fs::rename(&draft, &path)).or_cannot(|| format!("write {path}"))
}
