//! From an optimized logical plan, or a part of one, to a physical plan.

use std::sync::Arc;

use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use skep_model::Result;
use skep_planner::from_datafusion;

use super::shape::{build_side_bytes, shape};
use super::{Grain, Runnable, ScanExec, scanned_bytes};
use crate::context::StatementContext;
use crate::hbase;

pub(crate) struct Planner {
    pub context: Arc<StatementContext>,
    pub state: SessionState,
    /// For the plan's sorts, joins and aggregates.
    pub memory: u64,
}

impl Planner {
    /// An estimate of the stored bytes that the plan's scans read.
    pub async fn stored_bytes(&self, plan: &LogicalPlan) -> Result<u64> {
        Ok(scanned_bytes(&physical(&self.state, plan).await?, ScanExec::stored_bytes))
    }

    pub async fn runnable(&self, logical: &LogicalPlan, grain: Grain) -> Result<Runnable> {
        let mut plan = physical(&self.state, logical).await?;
        if build_side_bytes(&plan) > self.memory / 2 {
            let mut merging = self.state.clone();
            merging.config_mut().options_mut().optimizer.prefer_hash_join = false;
            plan = physical(&merging, logical).await?;
        }
        hbase::protect_clusters(&self.context, &plan)?;
        let (plan, lookahead) = shape(plan, grain, &self.context.budget).map_err(from_datafusion)?;
        Ok(Runnable { plan, context: self.state.task_ctx(), lookahead })
    }
}

async fn physical(state: &SessionState, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
    state.query_planner().create_physical_plan(plan, state).await.map_err(from_datafusion)
}
