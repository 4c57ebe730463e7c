//! The account of one load, as JSON and as text.

use std::fmt;

use chrono::DateTime;
use serde::{Deserialize, Serialize};
use skep_model::{Staged, now_millis};

use crate::journal::{Delivery, Origin, Record};
use crate::{ReadBack, State};

#[derive(Clone, Debug, Serialize)]
pub struct LoadReport {
    pub id: String,
    pub table: String,
    pub state: State,
    /// Whether a process works on it now.
    pub running: bool,
    pub user: String,
    pub began_millis: i64,
    pub ended_millis: Option<i64>,
    pub deadline_millis: Option<i64>,
    pub missed_deadline: bool,
    pub approved_by: Option<String>,
    pub approved_millis: Option<i64>,
    pub failure: Option<String>,
    /// Unknown for files that something else wrote.
    pub rows: Option<u64>,
    pub cells: u64,
    pub repeated_rows: u64,
    pub empty_rows: u64,
    /// Lines and rows of the input that were skipped.
    pub blank_rows: u64,
    pub copied_bytes: u64,
    /// With the check of the copies.
    pub copy_millis: u64,
    /// The load's directories that still exist.
    pub staging: Vec<String>,
    pub targets: Vec<TargetReport>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TargetReport {
    pub cluster: String,
    pub files: usize,
    pub bytes: u64,
    /// Those that are known to be in. After a crash more may be.
    pub loaded_files: usize,
    pub loaded_cells: u64,
    pub read_back: Option<ReadBack>,
    /// Of the whole table after the load, as HBase measures it on HDFS.
    pub locality: Option<f64>,
    /// Whether the load has yet to turn the table's compactions on again.
    pub holds_compaction: bool,
    /// As they were when the files were staged.
    pub regions: Vec<RegionShare>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RegionShare {
    pub start_key: String,
    pub server: Option<String>,
    pub files: usize,
    pub cells: u64,
    pub bytes: u64,
    /// Its bytes over the mean of all regions.
    pub skew: f64,
}

impl LoadReport {
    pub(crate) fn of(record: &Record, running: bool) -> Self {
        let end = record.ended_millis.unwrap_or_else(now_millis);
        let (approved_by, approved_millis) = record.approval.clone().unzip();
        Self {
            id: record.id.clone(),
            table: record.table.to_string(),
            state: record.state,
            running,
            user: record.user.clone(),
            began_millis: record.began_millis,
            ended_millis: record.ended_millis,
            deadline_millis: record.deadline_millis,
            missed_deadline: record.deadline_millis.is_some_and(|deadline| end >= deadline),
            approved_by,
            approved_millis,
            failure: record.failure.clone(),
            rows: (record.origin != Origin::Foreign).then_some(record.counts.rows),
            cells: record.counts.cells,
            repeated_rows: record.counts.repeated_rows,
            empty_rows: record.counts.empty_rows,
            blank_rows: record.blank_rows,
            copied_bytes: record.copied_bytes,
            copy_millis: record.copy_millis,
            staging: record.scratch.iter().map(|(_, dir)| skep_fs::UrlExt::to_hadoop(dir)).collect(),
            targets: record.targets.iter().map(TargetReport::of).collect(),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text for keys") + "\n"
    }

    /// Whether it neither runs nor waits as planned, so that someone must resume or abort it.
    pub fn is_stalled(&self) -> bool {
        !self.running && !self.state.is_final() && self.state != State::AwaitingApproval
    }

    pub fn holds_compaction(&self) -> bool {
        self.targets.iter().any(|target| target.holds_compaction)
    }

    /// The state, and whether the load has stalled in it.
    pub fn status(&self) -> String {
        format!("{}{}", self.state, if self.is_stalled() { " (stalled)" } else { "" })
    }

    pub fn began(&self) -> String {
        time(self.began_millis)
    }
}

impl TargetReport {
    fn of(Delivery { site, waiting, loaded, regions, read_back, locality, hold, .. }: &Delivery) -> Self {
        Self {
            cluster: site.address.clone(),
            files: waiting.len() + loaded.len(),
            bytes: waiting.iter().chain(loaded).map(|file| file.bytes).sum(),
            loaded_files: loaded.len(),
            loaded_cells: loaded.iter().map(|file: &Staged| file.cells).sum(),
            read_back: *read_back,
            locality: *locality,
            holds_compaction: hold.is_some(),
            regions: regions.clone(),
        }
    }

    pub fn skew(&self) -> f64 {
        self.regions.iter().map(|region| region.skew).fold(0.0, f64::max)
    }
}

fn time(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis).unwrap_or_default().format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

impl fmt::Display for LoadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, table, user, cells, .. } = self;
        write!(f, "load {id} into {table}: {}\nbegun by {user} at {}", self.status(), self.began())?;
        if let Some((user, millis)) = self.approved_by.as_ref().zip(self.approved_millis) {
            write!(f, "\napproved by {user} at {}", time(millis))?;
        }
        if let Some(deadline) = self.deadline_millis {
            write!(f, "\ndeadline {}{}", time(deadline), if self.missed_deadline { ", missed" } else { "" })?;
        }
        self.failure.iter().try_for_each(|failure| write!(f, "\nfailure: {failure}"))?;
        self.staging.iter().try_for_each(|dir| write!(f, "\nstaged in {dir}"))?;
        write!(f, "\n{}{cells} cell(s)", self.rows.map(|rows| format!("{rows} row(s), ")).unwrap_or_default())?;
        for (count, kind) in [(self.repeated_rows, "repeated"), (self.empty_rows, "empty"), (self.blank_rows, "blank")]
        {
            if count > 0 {
                write!(f, ", {count} {kind} row(s)")?;
            }
        }
        for target @ TargetReport { cluster, files, bytes, loaded_files, .. } in &self.targets {
            write!(
                f,
                "\n{cluster}: {files} file(s) of {bytes} bytes, {loaded_files} loaded, skew {:.2}",
                target.skew()
            )?;
            target.locality.iter().try_for_each(|locality| write!(f, ", locality {locality:.2}"))?;
            if target.holds_compaction {
                f.write_str(", compactions held back")?;
            }
            write!(f, "\n{:>7} {:>13} {:>15} {:>6}  region starts at", "files", "cells", "bytes", "skew")?;
            for RegionShare { start_key, files, cells, bytes, skew, .. } in &target.regions {
                write!(f, "\n{files:>7} {cells:>13} {bytes:>15} {skew:>6.2}  '{start_key}'")?;
            }
        }
        Ok(())
    }
}
