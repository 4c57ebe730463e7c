//! A physical plan as text: a line for each node, and under each scan what it asks for and what it read.

use std::sync::Arc;

use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::{ExecutionPlan, displayable};
use skep_model::Result;

use super::{ReadAheadExec, ScanExec, ScanSpec};
use crate::context::StatementContext;

/// A longer line, as with a long IN list, is cut.
const MAX_LINE_CHARS: usize = 400;

/// `has_run` adds what each node counted.
pub(crate) async fn explain(
    context: &StatementContext,
    plan: &Arc<dyn ExecutionPlan>,
    has_run: bool,
) -> Result<Vec<String>> {
    let (mut lines, mut waiting) = (Vec::new(), vec![(0, plan)]);
    while let Some((depth, node)) = waiting.pop() {
        let mut children = node.children();
        children.extend(node.downcast_ref::<ReadAheadExec>().and_then(ReadAheadExec::origin));
        let is_shown = !node.is::<CooperativeExec>();
        waiting.extend(children.into_iter().rev().map(|child| (depth + usize::from(is_shown), child)));
        if !is_shown {
            continue;
        }
        let indent = "  ".repeat(depth);
        let output_rows = node.metrics().filter(|_| has_run).and_then(|metrics| metrics.output_rows());
        let output = output_rows.map(|rows| format!(" [rows={rows}]")).unwrap_or_default();
        lines.push(format!("{indent}{}{output}", cut(displayable(&**node).one_line().to_string().trim_end())));
        let Some(scan) = node.downcast_ref::<ScanExec>() else { continue };
        let [rows, bytes] = scan.read_so_far();
        let (mut details, account) = match &**scan.spec() {
            ScanSpec::HBase(scan) => (scan.details(context).await?, scan.account(context, rows, bytes).await?),
            ScanSpec::Files(_) => (Vec::new(), format!("rows_read={rows}, bytes_read={bytes}")),
        };
        details.extend(has_run.then_some(("read", account)));
        lines.extend(details.into_iter().map(|(label, text)| format!("{indent}    {label}: {}", cut(&text))));
    }
    Ok(lines)
}

fn cut(text: &str) -> String {
    match text.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
