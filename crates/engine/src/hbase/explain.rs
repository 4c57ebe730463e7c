//! What EXPLAIN says of an HBase scan.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, ident};
use indicatif::HumanBytes;
use itertools::Itertools;
use skep_model::{Escaped, KeyRanges, Qualifiers, Result, Source};

use super::HBaseScan;
use super::ends::{End, Ends};
use super::lookup::Lookup;
use super::scan::{Origin, may_skip};
use crate::context::StatementContext;

const RANGES_SHOWN: usize = 8;

impl HBaseScan {
    pub fn heading(&self) -> String {
        format!("table={}, source={}", self.table, self.source)
    }

    /// Labels, each with its text.
    pub async fn details(&self, context: &StatementContext) -> Result<Vec<(&'static str, String)>> {
        let is_pending = self.origin.as_ref().is_some_and(|origin| origin.table.shortcuts.is_pending());
        let keys = match &self.scan.ranges {
            _ if self.is_full() && !is_pending => "all (FULL SCAN)".into(),
            ranges if ranges.is_all() && is_pending => "chosen when the query runs".into(),
            ranges if ranges.is_all() => "all".into(),
            ranges => listed(ranges),
        };
        let source = context.sources.open(context, &self.source).await?;
        let mut lines = vec![("key ranges", keys)];
        lines.extend((!self.scan.hints.is_empty()).then(|| ("row tests", self.scan.hints.to_string())));
        if let Some(origin) = &self.origin {
            let shortcuts = &origin.table.shortcuts;
            lines.extend(shortcuts.lookups.iter().map(|it| ("lookup", lookup(it))));
            lines.extend(shortcuts.ends.as_deref().map(|it| ("stops early", ends(it))));
            lines.extend(filters(context, &*source, origin, &self.projection)?);
        }
        let cells = self.scan.columns.iter().map(|column| match &column.qualifiers {
            Qualifiers::One(qualifier) => format!("{}:{}", column.family, Escaped(qualifier)),
            Qualifiers::Prefix(prefix) => format!("{}:{}*", column.family, Escaped(prefix)),
        });
        let values = if self.scan.decoded.is_empty() || self.scan.ignores_values { " (no values)" } else { "" };
        lines.push(("cells", format!("{}{values}", cells.format(", "))));
        lines.extend(
            (self.scan.time_range.start > 0).then(|| ("versions", format!("since {}", self.scan.time_range.start))),
        );
        lines.extend(self.scan.limit.map(|rows| ("limit", rows.to_string())));

        let regions = source.region_ranges().await?;
        let touched = regions.iter().filter(|region| !self.scan.ranges.within(region).is_empty()).count();
        let bound = if is_pending { "at most " } else { "" };
        lines.push(("regions", format!("{bound}{touched} of {}", regions.len())));
        let bound = if may_skip(&self.scan.hints) { "at most " } else { bound };
        lines.push(("estimated bytes", format!("{bound}{}", HumanBytes(self.estimated_bytes()))));
        Ok(lines)
    }

    /// For EXPLAIN ANALYZE, given what the splits yielded.
    pub async fn account(&self, context: &StatementContext, rows: usize, bytes: usize) -> Result<String> {
        let first = self.origin.as_ref().and_then(|origin| origin.table.shortcuts.ends.as_ref()?.found.get());
        let (rows, bytes) = first.map_or((rows, bytes), |first| (rows + first.rows_read, bytes + first.bytes_read));
        let source = context.sources.open(context, &self.source).await?.reads();
        Ok(format!("rows_read={rows}, bytes_read={bytes}, source_rows={}, source_bytes={}", source.rows, source.bytes))
    }
}

fn listed(ranges: &KeyRanges) -> String {
    let gets = ranges.iter().filter(|range| range.as_point().is_some()).count();
    let more = if ranges.len() > RANGES_SHOWN { ", …" } else { "" };
    let shown = ranges.iter().take(RANGES_SHOWN).format(", ");
    match ranges.len() - gets {
        0 if gets == 0 => "none".into(),
        0 => format!("{gets} get(s): {shown}{more}"),
        scans if gets == 0 => format!("{scans} range(s): {shown}{more}"),
        scans => format!("{scans} range(s) and {gets} get(s): {shown}{more}"),
    }
}

fn lookup(lookup: &Lookup) -> String {
    match lookup {
        Lookup::Keys { count, .. } => format!("{count} key(s) from the other side of the join"),
        Lookup::TooMany => "none, since the other side of the join has too many keys".into(),
        Lookup::Pending => "the keys of the other side of the join, if they turn out few; otherwise a scan".into(),
    }
}

fn ends(ends: &Ends) -> String {
    let names = ends.wanted.ends.iter().map(|end| if *end == End::Least { "least" } else { "greatest" });
    let then = if ends.found.initialized() { "; the key ranges are what was left after that" } else { "" };
    format!("after the {} row(s) with the {} {}{then}", ends.wanted.rows, names.format(" and "), readable(&ends.value))
}

/// A filter is pushed if it narrows the scan alone, or if the scan would be wider without it.
fn filters(
    context: &StatementContext,
    source: &dyn Source,
    origin: &Origin,
    projection: &[usize],
) -> Result<Vec<(&'static str, String)>> {
    let Origin { table, filters, .. } = origin;
    if !table.pushes_down() {
        return Ok(vec![("pushed filters", "none, since pushdown is turned off".into())]);
    }
    let scan = |filters: &[Expr]| {
        table.scan_for(context, projection, filters, &[]).map(|scan| (source.usable_hints(&scan), scan.ranges))
    };
    let (with_none, with_all) = (scan(&[])?, scan(filters)?);
    let (mut pushed, mut leftover) = (Vec::new(), Vec::new());
    for (position, filter) in filters.iter().enumerate() {
        let others = || [&filters[..position], &filters[position + 1..]].concat();
        let is_pushed = scan(&filters[position..=position])? != with_none || scan(&others())? != with_all;
        if is_pushed { &mut pushed } else { &mut leftover }.push(readable(filter));
    }
    let text = |filters: Vec<_>| if filters.is_empty() { "none".into() } else { filters.iter().join("; ") };
    Ok(vec![("pushed filters", text(pushed)), ("leftover filters", text(leftover))])
}

/// With constants as SQL writes them, and not as `Int32(1)`.
fn readable(expr: &Expr) -> String {
    let plain = expr.clone().transform(|part| {
        let Some(constant) = part.as_literal() else { return Ok(Transformed::no(part)) };
        let text = constant.try_as_str().flatten().map_or_else(|| constant.to_string(), |text| format!("{text:?}"));
        Ok(Transformed::yes(ident(text)))
    });
    plain.map_or_else(|_| expr.to_string(), |plain| plain.data.to_string())
}
