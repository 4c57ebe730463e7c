//! The ways in which a load ends. Each removes the load's own directories, and nothing else.
//!
//! `accesses` are always those of the journal's targets.

use skep_fs::found;
use skep_model::{Error, Result, now_millis};

use super::adopt::outcome;
use super::holds::restore_compaction;
use super::read_back::Sample;
use super::settle::settle;
use super::target::Access;
use crate::{Journal, State};

/// Ends a load for good, and says how much of it stays in the table.
pub async fn abort(journal: &Journal, accesses: &[Access]) -> Result<String> {
    let state = journal.state();
    if state.is_final() && journal.read(|record| record.scratch.is_empty()) {
        return Err(Error::Invalid(format!("load {} has already ended: it is {state}", journal.id())));
    }
    for (number, access) in accesses.iter().enumerate().filter(|(number, _)| !journal.calls(*number).is_empty()) {
        if let Some(target) = found(access.open(&journal.table()).await)? {
            settle(journal, number, &target).await?;
        }
    }
    restore_compactions(journal, accesses).await?;
    let outcome = outcome(journal);
    end(journal, if state.is_final() { state } else { State::Aborted }, accesses).await?;
    Ok(outcome)
}

/// Notes why a load stopped, and ends it unless it was kept to be resumed.
pub async fn give_up(journal: &Journal, accesses: &[Access], failure: String) -> Result<()> {
    let noted = journal.update(|record| record.failure = Some(failure));
    if journal.read(|record| record.is_kept) {
        restore_compactions(journal, accesses).await.and(noted)
    } else {
        end(journal, State::Failed, accesses).await
    }
}

async fn restore_compactions(journal: &Journal, accesses: &[Access]) -> Result<()> {
    for (number, access) in accesses.iter().enumerate() {
        restore_compaction(journal, number, &*access.backend).await?;
    }
    Ok(())
}

/// A directory that cannot be removed stays in the journal, for [`abort`].
pub(super) async fn end(journal: &Journal, state: State, accesses: &[Access]) -> Result<()> {
    // Before any file goes: a missing one would otherwise pass for loaded.
    let noted = journal.update(|record| {
        (record.state, record.ended_millis) = (state, record.ended_millis.or(Some(now_millis())));
        record.targets.iter_mut().for_each(|target| target.sample = Sample::default());
    });
    if state == State::Aborted && noted.is_err() {
        return noted;
    }
    let (mut left, mut outcome) = (Vec::new(), Ok(()));
    for (number, dir) in journal.read(|record| record.scratch.clone()) {
        if let Err(error) = accesses[number].files.delete(&dir).await {
            left.push((number, dir));
            outcome = Err(error);
        }
    }
    outcome.and(journal.update(|record| record.scratch = left))
}
