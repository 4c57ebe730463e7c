//! Keeps large scans away from the RegionServers, which serve the online application too.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use indicatif::HumanBytes;
use skep_model::{Error, Result};

use super::HBaseScan;
use crate::context::StatementContext;
use crate::exec::{ScanExec, ScanSpec};
use crate::settings::known::{READ_MODE, SCAN_LIMIT};

/// A smaller full scan is no cause for a notice, and is only told of in the statement's summary.
const NOTICED_BYTES: u64 = 8 << 20;

/// Refuses a plan with a live scan above `skep.scan.limit`, and tells of each other full one.
pub(crate) fn protect_clusters(context: &StatementContext, plan: &Arc<dyn ExecutionPlan>) -> Result<()> {
    if let Some(ScanSpec::HBase(scan)) = plan.downcast_ref::<ScanExec>().map(|scan| &**scan.spec())
        && scan.is_live()
        && !context.sources.is_plan_only()
    {
        check(context, scan)?;
    }
    plan.children().into_iter().try_for_each(|child| skep_hiveql::with_stack(|| protect_clusters(context, child)))
}

fn check(context: &StatementContext, scan: &HBaseScan) -> Result<()> {
    let (table, bytes) = (&scan.table, scan.estimated_bytes());
    let (size, advice) = (HumanBytes(bytes), format!("SET {}=snapshot to read its files instead", READ_MODE.name));
    let advice = if context.changes_rows { "run it for one range of keys at a time".into() } else { advice };
    let config = scan.origin.as_ref().map_or(&context.config, |origin| origin.table.config());
    let kind = if scan.is_full() { "full scan" } else { "scan" };
    if let Some(limit) = SCAN_LIMIT.number(config).filter(|&limit| bytes > limit) {
        return Err(Error::Invalid(format!(
            "this {kind} of {table} would read about {size} through the RegionServers, and {} is {}. \
             Filter on the key, raise the limit, or {advice}",
            SCAN_LIMIT.name,
            HumanBytes(limit),
        )));
    }
    let told = format!("scan of {table}: about {size} through the RegionServers. {advice}");
    match bytes {
        _ if !scan.is_full() => {}
        NOTICED_BYTES.. => context.sources.notify_once(context, format!("full {told}")),
        _ => context.summarize(format!("Made a full {told}")),
    }
    Ok(())
}
