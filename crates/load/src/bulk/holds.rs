//! Holds back the compactions of a load's target. The journal knows of a hold from before it is taken until after it
//! is restored.

use std::sync::Arc;

use skep_compact::{Hold, hold, restore};
use skep_model::{Backend, Result};

use crate::Journal;

pub async fn hold_compaction(journal: &Journal, number: usize, backend: Arc<dyn Backend>) -> Result<()> {
    // The table's own note says what to restore.
    let (table, turn) = (journal.table(), journal.turn_to_alter().await);
    journal.update(|record| record.targets[number].hold = Some(Hold { table: table.clone(), previous: None }))?;
    // The master goes on with the change if the load is cancelled, so a restore must wait for it.
    let taking = tokio::spawn(async move {
        let _turn = turn;
        hold(&*backend, &table).await
    });
    let taken = taking.await??;
    journal.amend(|record| record.targets[number].hold = Some(taken));
    Ok(())
}

pub async fn restore_compaction(journal: &Journal, number: usize, backend: &dyn Backend) -> Result<()> {
    let Some(hold) = journal.read(|record| record.targets.get(number)?.hold.clone()) else { return Ok(()) };
    let _turn = journal.turn_to_alter().await;
    restore(backend, &hold).await?;
    journal.update(|record| record.targets[number].hold = None)
}
