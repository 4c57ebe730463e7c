//! Calls to the master, and the procedures that they start.

use skep_model::{Error, Result, TableName, TableSchema};

use crate::failure::{Attempt, Failure, Task, missing_table};
use crate::proto::master::{DESCRIBE, FINISHED, List, PROCEDURE_RESULT, Procedure, RUNNING};
use crate::proto::{Method, Part};
use crate::{Cluster, Endpoint};

impl Cluster {
    /// The request may arrive more than once, so one that changes something carries a nonce.
    pub(crate) async fn ask_master<Q: Part, R: Part>(
        &self,
        task: &Task,
        method: &Method<Q, R>,
        request: &Q,
    ) -> Result<R> {
        Ok(self.retrying(task, || self.call_master(method, request)).await?.1)
    }

    pub(crate) async fn run_procedure<Q: Part>(
        &self,
        task: &Task,
        method: &Method<Q, Procedure>,
        request: &Q,
    ) -> Result<()> {
        match self.ask_master(task, method, request).await?.id {
            Some(id) => self.await_procedure(task, id).await,
            None => Ok(()),
        }
    }

    pub(crate) async fn await_procedure(&self, task: &Task, id: u64) -> Result<()> {
        let request = Procedure { id: Some(id) };
        let is_done = || async {
            let (master, result) = self.retrying(task, || self.call_master(&PROCEDURE_RESULT, &request)).await?;
            let failure = match (result.state, result.exception) {
                (RUNNING, _) => return Ok(false),
                (FINISHED, None) => return Ok(true),
                (FINISHED, Some(exception)) => Failure::carried(&master, &exception.cause),
                _ => Failure::fatal(Error::Remote, format!("{master} no longer knows how procedure {id} ended")),
            };
            Err(failure.into_error(task))
        };
        self.poll_until(task, is_done).await
    }

    pub(crate) async fn read_schema(&self, task: &Task, table: &TableName) -> Result<TableSchema> {
        let found = self.ask_master(task, &DESCRIBE, &List { items: vec![table.into()] }).await?;
        found.items.first().ok_or_else(|| missing_table(table))?.try_into()
    }

    pub(crate) async fn call_master<Q: Part, R: Part>(
        &self,
        method: &Method<Q, R>,
        request: &Q,
    ) -> Attempt<(Endpoint, R)> {
        let (master, reply) = self.call_holder("the master", |marks| &marks.master, method, request).await?;
        Ok((master, reply.message))
    }
}
