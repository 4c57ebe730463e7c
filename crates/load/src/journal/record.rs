//! What the journal knows of a load. This is a stored format: a change that old readers would misread needs a new
//! [`VERSION`]. It holds no secret.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use skep_compact::Hold;
use skep_fs::Url;
use skep_model::{Staged, TableName, now_millis};

use crate::bulk::{Sample, Stamp};
use crate::{Counts, ReadBack, RegionShare};

pub const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The query runs. Only the statement itself can go on from here.
    Writing,
    Copying,
    Staged,
    AwaitingApproval,
    /// Some files may be in the table.
    Loading,
    Loaded,
    /// Before anything was loaded.
    Failed,
    Aborted,
}

impl State {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Loaded | Self::Failed | Self::Aborted)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where a load's files were first written.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Where the first target takes them from.
    InPlace,
    Offline,
    /// By something else.
    Foreign,
}

/// How another process finds a target again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// The cluster's, which must be the same then.
    pub id: String,
    /// For messages.
    pub address: String,
    /// The caller's to choose. None may be a secret.
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub id: String,
    pub table: TableName,
    pub user: String,
    pub state: State,
    pub began_millis: i64,
    pub ended_millis: Option<i64>,
    pub deadline_millis: Option<i64>,
    pub needs_approval: bool,
    pub holds_compaction: bool,
    /// Who gave it, and when.
    pub approval: Option<(String, i64)>,
    /// Why the latest attempt stopped.
    pub failure: Option<String>,
    /// Whether the files outlive a failure.
    pub is_kept: bool,
    pub stamp: Stamp,
    pub counts: Counts,
    /// Lines and rows of the input that were skipped.
    #[serde(default)]
    pub blank_rows: u64,
    pub bandwidth: Option<u64>,
    pub copied_bytes: u64,
    pub copy_millis: u64,
    /// The directories to remove, each with the target whose settings reach it.
    pub scratch: Vec<(usize, Url)>,
    pub origin: Origin,
    /// As first written, until every target has them.
    pub files: Vec<Staged>,
    pub targets: Vec<Delivery>,
}

/// Where one target stands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delivery {
    pub site: Site,
    pub dir: Url,
    /// One that a noted call names is in doubt.
    pub waiting: Vec<Staged>,
    pub loaded: Vec<Staged>,
    pub regions: Vec<RegionShare>,
    pub sample: Sample,
    pub read_back: Option<ReadBack>,
    pub locality: Option<f64>,
    /// Noted before it is taken, and forgotten after it is restored.
    pub hold: Option<Hold>,
}

impl Record {
    pub fn new(id: String, table: TableName, user: String) -> Self {
        Self {
            version: VERSION,
            id,
            table,
            user,
            state: State::Writing,
            began_millis: now_millis(),
            ended_millis: None,
            deadline_millis: None,
            needs_approval: false,
            holds_compaction: false,
            approval: None,
            failure: None,
            is_kept: false,
            stamp: Stamp::default(),
            counts: Counts::default(),
            blank_rows: 0,
            bandwidth: None,
            copied_bytes: 0,
            copy_millis: 0,
            scratch: Vec::new(),
            origin: Origin::InPlace,
            files: Vec::new(),
            targets: Vec::new(),
        }
    }
}

impl Delivery {
    pub fn new(site: Site, dir: Url) -> Self {
        let (waiting, loaded, regions) = Default::default();
        Self {
            site,
            dir,
            waiting,
            loaded,
            regions,
            sample: Sample::default(),
            read_back: None,
            locality: None,
            hold: None,
        }
    }
}
