//! Writes each row only if it still holds the cells that its statement read.
//!
//! From HBase 2.4 a call carries many rows, each with a filter on all those cells. An older server would ignore the
//! filters, so there the rows are read again, and then written one by one on the condition of a single cell.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use skep_model::{
    Cell, CellBatch, CellChange, CellKind, Column, Error, Expected, KeyRange, Result, Row, Scan, TableName,
};

use super::{Call, Fate, Outcome, Write};
use crate::failure::{Attempt, Failure};
use crate::proto::data::{Condition, GuardedActions, GuardedRequest, MUTATE_GUARDED, MultiResponse};
use crate::proto::filter::{self, EQUAL, GREATER_OR_EQUAL, LESS};
use crate::region_cache::Location;
use crate::{Cluster, Endpoint};

/// A server syncs its log for each conditional row, and holds a handler meanwhile.
pub const CALL_ROWS: usize = 100;

impl Write<'_> {
    pub(super) async fn send_guarded(&self, server: &Endpoint, call: &Call, changes: &CellBatch) -> Outcome {
        let (request, block) = self.encode(call);
        let rows = call.parts.iter().flat_map(|(region, rows)| rows.iter().map(move |&row| (region, row)));
        let rows: Vec<_> = rows.collect();
        let actions = request.regions.into_iter().flat_map(|region| region.actions).zip(&rows);
        let actions = actions.map(|(action, (region, _))| GuardedActions::on(region.specifier(), vec![action]));
        let mut outcome = Outcome::default();
        match self.takes_filters(rows[0].0).await {
            Ok(true) => {
                let guarded =
                    |(actions, &(_, row))| GuardedActions { condition: Some(every_cell(changes.row(row))), ..actions };
                let request = GuardedRequest { regions: actions.zip(&rows).map(guarded).collect(), condition: None };
                let reply = self.cluster.transport().call(server, &MUTATE_GUARDED, &request, block).await;
                for (index, &(region, row)) in rows.iter().enumerate() {
                    let reply = reply.as_ref().map_err(Failure::clone);
                    self.note(&mut outcome, region, row, reply.and_then(|it| verdict(server, &it.message, index)));
                }
            }
            Ok(false) => self.send_singly(server, &rows, actions.collect(), block, changes, &mut outcome).await,
            Err(failure) => outcome.note(failure),
        }
        outcome
    }

    /// Asks with a condition that has nothing to write, which only HBase 2.4 and later answer.
    async fn takes_filters(&self, region: &Location) -> Attempt<bool> {
        let condition = Condition { row: region.range.start.clone(), ..Condition::default() };
        let nothing =
            GuardedActions { condition: Some(condition), ..GuardedActions::on(region.specifier(), Vec::new()) };
        let request = GuardedRequest { regions: vec![GuardedActions { atomic: false, ..nothing }], condition: None };
        let reply = self.cluster.call_region(region, &MUTATE_GUARDED, &request).await?.message;
        let outcome = reply.regions.into_iter().next().unwrap_or_default();
        let Some(exception) = outcome.exception else { return Ok(outcome.processed.is_some()) };
        let failure = Failure::carried(region.server()?, &exception);
        self.cluster.learn_from(region, &failure);
        Err(failure)
    }

    async fn send_singly(
        &self,
        server: &Endpoint,
        rows: &[(&Arc<Location>, usize)],
        actions: Vec<GuardedActions>,
        mut block: Bytes,
        changes: &CellBatch,
        outcome: &mut Outcome,
    ) {
        let indexes: Vec<_> = rows.iter().map(|&(_, row)| row).collect();
        let states = match self.cluster.review(&self.schema.name, changes, &indexes).await {
            Ok(states) => states,
            Err(error) => return outcome.note(Failure::fatal(Error::Remote, error.to_string())),
        };
        for ((&(region, row), actions), state) in rows.iter().zip(actions).zip(states) {
            let cells = block.split_to(self.row_bytes[row]);
            if !state.is_as_read {
                outcome.fates.push((row, Fate::Refused));
            } else if outcome.failure.is_none() {
                let request = GuardedRequest { regions: vec![actions], condition: one_cell(changes.row(row)) };
                let reply = self.cluster.transport().call(server, &MUTATE_GUARDED, &request, cells).await;
                self.note(outcome, region, row, reply.and_then(|reply| verdict(server, &reply.message, 0)));
            }
        }
    }

    fn note(&self, outcome: &mut Outcome, region: &Location, row: usize, was_written: Attempt<bool>) {
        match was_written {
            Ok(was_written) => outcome.fates.push((row, if was_written { Fate::Written } else { Fate::Refused })),
            Err(failure) => {
                self.cluster.learn_from(region, &failure);
                outcome.fates.extend(failure.in_doubt.then_some((row, Fate::InDoubt)));
                outcome.note(failure);
            }
        }
    }

    /// Reads the rows whose replies were lost. Only one that is just as the statement read it is offered again.
    pub(super) async fn settle_doubts(&self, doubted: &[usize], fates: &mut [Fate]) -> Result<()> {
        let open: Vec<_> = doubted.iter().copied().filter(|&row| fates[row] != Fate::Written).collect();
        let Some(changes) = self.changes.filter(|_| !open.is_empty()) else { return Ok(()) };
        for (&row, state) in open.iter().zip(self.cluster.review(&self.schema.name, changes, &open).await?) {
            if state.is_as_written {
                fates[row] = Fate::Written;
            } else if !state.is_as_read {
                fates[row] = Fate::Refused;
            }
        }
        Ok(())
    }
}

fn verdict(server: &Endpoint, reply: &MultiResponse, index: usize) -> Attempt<bool> {
    let unanswered = || Failure::lost(server, "its reply leaves out a row");
    let outcome = reply.regions.get(index).ok_or_else(unanswered)?;
    match outcome.exception.as_ref().or(outcome.actions.iter().find_map(|action| action.exception.as_ref())) {
        Some(exception) => Err(Failure::carried(server, exception)),
        None => outcome.processed.or(reply.processed).ok_or_else(unanswered),
    }
}

/// The server passes a row if the filter leaves it any cell, so some cell is always expected to be there.
fn every_cell(changes: Row<'_>) -> Condition {
    let test = |carrier: Cell<'_>| {
        let (operator, value, drops_missing) = match CellChange::of(carrier).expected {
            Expected::Anything => return None,
            Expected::Absent => (LESS, &[][..], false),
            Expected::Present => (GREATER_OR_EQUAL, &[][..], true),
            Expected::Version { value, .. } => (EQUAL, value, true),
        };
        let (family, qualifier) = name(carrier);
        Some(filter::cell_test(family, qualifier, operator, filter::equal_to(copy(value)), drops_missing))
    };
    // Spares the server the rest of a wide row.
    let named = filter::qualifier_prefixes(changes.cells().map(|cell| copy(cell.key.qualifier)).collect());
    let filter = filter::all_of(std::iter::once(named).chain(changes.cells().filter_map(test)).collect());
    Condition { row: copy(changes.key()), filter, ..Condition::default() }
}

/// At best a cell that is both there and about to be replaced. An empty value stands for an absent cell.
fn one_cell(changes: Row<'_>) -> Option<Condition> {
    let candidates = changes.cells().filter_map(|carrier| match CellChange::of(carrier) {
        CellChange { expected: Expected::Version { value, .. }, kind, .. } => Some((kind.is_some(), value, carrier)),
        CellChange { expected: Expected::Absent, kind, .. } => Some((kind.is_some(), &[][..], carrier)),
        _ => None,
    });
    let (_, value, carrier) = candidates.max_by_key(|&(is_written, value, _)| (is_written, !value.is_empty()))?;
    let (family, qualifier) = name(carrier);
    Some(Condition {
        row: copy(changes.key()),
        family: Some(family),
        qualifier: Some(qualifier),
        operator: Some(EQUAL),
        comparator: Some(filter::equal_to(copy(value))),
        filter: None,
    })
}

fn copy(bytes: &[u8]) -> Bytes {
    Bytes::copy_from_slice(bytes)
}

fn name(cell: Cell<'_>) -> (String, Bytes) {
    (String::from_utf8_lossy(cell.key.family).into_owned(), copy(cell.key.qualifier))
}

struct RowState {
    is_as_read: bool,
    is_as_written: bool,
}

impl Cluster {
    /// How some `rows` of the changes stand in the table now.
    async fn review(&self, table: &TableName, changes: &CellBatch, rows: &[usize]) -> Result<Vec<RowState>> {
        let rows = || rows.iter().map(|&row| changes.row(row));
        let names: HashSet<_> = rows().flat_map(|row| row.cells().map(name)).collect();
        let columns = names.into_iter().map(|(family, qualifier)| Column::one(family, qualifier)).collect();
        let scan = Scan { ranges: rows().map(|row| KeyRange::point(row.key())).collect(), ..Scan::new(columns) };
        let batches: Vec<_> = self.read(table.clone(), scan, Arc::default()).try_collect().await?;
        let stored = batches.iter().flat_map(CellBatch::cells);
        let stored: HashMap<_, _> =
            stored.map(|cell| ((cell.key.row, cell.key.family, cell.key.qualifier), cell)).collect();
        let state = |row: Row<'_>| {
            let mut state = RowState { is_as_read: true, is_as_written: true };
            for carrier @ Cell { key, .. } in row.cells() {
                let (change, newest) = (CellChange::of(carrier), stored.get(&(key.row, key.family, key.qualifier)));
                state.is_as_read &= change.expected.is_met_by(newest.copied());
                state.is_as_written &= change.kind.is_none_or(|kind| {
                    newest.map(|cell| cell.value) == (kind == CellKind::PUT).then_some(change.value)
                });
            }
            state
        };
        Ok(rows().map(state).collect())
    }
}
