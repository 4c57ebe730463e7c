//! Prometheus's text format, with a series for each table so that their number stays small.

use std::collections::BTreeMap;

use super::report::LoadReport;
use crate::State;

/// A name, its help, and its value for a table's loads, which come oldest first.
type Gauge = (&'static str, &'static str, fn(&[&LoadReport]) -> Option<f64>);

const GAUGES: [Gauge; 12] = [
    ("running", "Loads that a process works on.", |loads| count(loads, |load| load.running)),
    ("awaiting_approval", "Loads that await an approval.", |loads| {
        count(loads, |it| it.state == State::AwaitingApproval)
    }),
    ("stalled", "Loads that must be resumed or aborted.", |loads| count(loads, LoadReport::is_stalled)),
    ("overdue", "Unfinished loads past their deadline.", |loads| {
        count(loads, |load| load.missed_deadline && !load.state.is_final())
    }),
    ("last_failed", "1 if the latest load failed.", |loads| Some(loads.last()?.failure.is_some().into())),
    ("last_success_timestamp_seconds", "When the last successful load ended.", |loads| {
        Some(last_success(loads)?.ended_millis? as f64 / 1000.0)
    }),
    ("last_success_duration_seconds", "How long the last successful load took.", |loads| {
        last_success(loads).and_then(|load| Some((load.ended_millis? - load.began_millis) as f64 / 1000.0))
    }),
    ("last_success_rows", "Rows of the last successful load.", |loads| Some(last_success(loads)?.rows? as f64)),
    ("last_success_cells", "Cells of the last successful load.", |loads| Some(last_success(loads)?.cells as f64)),
    ("last_success_bytes", "Size of the last successful load's files, in its first cluster.", |loads| {
        Some(last_success(loads)?.targets.first()?.bytes as f64)
    }),
    ("last_success_files", "Files of the last successful load, in its first cluster.", |loads| {
        Some(last_success(loads)?.targets.first()?.files as f64)
    }),
    ("last_success_skew", "The fullest region's share of the last successful load, over the mean.", |loads| {
        Some(last_success(loads)?.targets.first()?.skew())
    }),
];

fn count(loads: &[&LoadReport], is_counted: fn(&LoadReport) -> bool) -> Option<f64> {
    Some(loads.iter().filter(|load| is_counted(load)).count() as f64)
}

fn last_success<'a>(loads: &[&'a LoadReport]) -> Option<&'a LoadReport> {
    loads.iter().copied().filter(|load| load.state == State::Loaded).max_by_key(|load| load.ended_millis)
}

/// `reports` come oldest first.
pub fn metrics(reports: &[LoadReport]) -> String {
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    reports.iter().for_each(|report| by_table.entry(&report.table).or_default().push(report));
    let mut text = String::new();
    for (name, help, value) in GAUGES {
        text += &format!("# HELP skep_load_{name} {help}\n# TYPE skep_load_{name} gauge\n");
        // A table's name holds nothing that a label would have to escape.
        let line =
            |(table, loads): (_, &Vec<_>)| Some(format!("skep_load_{name}{{table=\"{table}\"}} {}\n", value(loads)?));
        text.extend(by_table.iter().filter_map(line));
    }
    text
}
