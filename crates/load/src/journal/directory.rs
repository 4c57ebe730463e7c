//! The journals of all the loads of one home.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use skep_fs::{Lock, Pin, local_url};
use skep_model::{Error, Excerpt, IoContext, Result, TableName};
use uuid::Uuid;

use super::record::{Record, VERSION};
use super::{Journal, OVERDUE_FILE, RECORD_FILE, calls_path, if_present};
use crate::LoadReport;

const LOCK_FILE: &str = "lock";
/// An id starts with its time, so ids sort by age.
const ID_TIME: &str = "%Y%m%d-%H%M%S";
/// How long a load that has ended is remembered.
const RETENTION: TimeDelta = TimeDelta::days(30);
/// Outlasts another process's look at whether the load is running.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Journals(PathBuf);

impl Journals {
    pub fn new(dir: PathBuf) -> Self {
        Self(dir)
    }

    pub async fn create(&self, table: TableName, user: String, deadline: Option<Duration>) -> Result<Journal> {
        self.forget_old_loads()?;
        let id = format!("{}-{:.6}", Utc::now().format(ID_TIME), Uuid::new_v4().simple().to_string());
        let dir = self.0.join(&id);
        let create = || std::fs::create_dir_all(&dir).and_then(|()| File::open(&self.0)?.sync_all());
        create().or_cannot(|| format!("create {}", dir.display()))?;
        let (lock, mut record) = (lock(&dir, &id).await?, Record::new(id, table, user));
        let millis = |time: Duration| i64::try_from(time.as_millis()).unwrap_or(i64::MAX);
        record.deadline_millis = deadline.map(|time| record.began_millis.saturating_add(millis(time)));
        let journal = Journal::new(record, Vec::new(), Some((dir, lock)));
        journal.update(|_| ()).map(|()| journal)
    }

    /// Fails while another process works on the load.
    pub async fn open(&self, id: &str) -> Result<Journal> {
        let dir = self.dir_of(id)?;
        let lock = lock(&dir, id).await?;
        let (record, mut calls) = (read_record(&dir)?, Vec::new());
        for target in 0..record.targets.len() {
            let path = calls_path(&dir, target);
            let text = if_present(std::fs::read(&path)).or_cannot(|| format!("read {}", path.display()))?;
            // A line that was cut short belongs to a call that was never made.
            let lines = text.iter().flat_map(|text| text.split(|&byte| byte == b'\n'));
            calls.extend(lines.filter_map(|line| Some((target, serde_json::from_slice(line).ok()?))));
        }
        Ok(Journal::new(record, calls, Some((dir, lock))))
    }

    /// Oldest first.
    pub fn ids(&self) -> Result<Vec<String>> {
        let list = || -> std::io::Result<Vec<_>> { if_present(self.0.read_dir())?.into_iter().flatten().collect() };
        let entries = list().or_cannot(|| format!("list {}", self.0.display()))?;
        let mut ids: Vec<_> = entries.into_iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.retain(|id| self.dir_of(id).is_ok());
        ids.sort();
        Ok(ids)
    }

    pub fn report(&self, id: &str) -> Result<LoadReport> {
        let dir = self.dir_of(id)?;
        let is_locked = Pin::is_held(&local_url(dir.join(LOCK_FILE))?)?;
        let record = read_record(&dir)?;
        Ok(LoadReport::of(&record, is_locked && !record.state.is_final()))
    }

    /// True for the one caller who is to report the load's missed deadline.
    pub fn claim_overdue(&self, id: &str) -> Result<bool> {
        let path = self.dir_of(id)?.join(OVERDUE_FILE);
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true).or_cannot(|| format!("create {}", path.display())),
        }
    }

    fn dir_of(&self, id: &str) -> Result<PathBuf> {
        let is_id = id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let dir = Some(self.0.join(id)).filter(|dir| is_id && dir.join(RECORD_FILE).exists());
        dir.ok_or_else(|| Error::NotFound(format!("load {}", Excerpt(id.as_bytes()))))
    }

    fn forget_old_loads(&self) -> Result<()> {
        let oldest = (Utc::now() - RETENTION).format(ID_TIME).to_string();
        for dir in self.ids()?.into_iter().take_while(|id| *id < oldest).map(|id| self.0.join(id)) {
            if read_record(&dir).is_ok_and(|record| record.state.is_final() && record.scratch.is_empty()) {
                // Another load may be at it too.
                let _ = std::fs::remove_dir_all(dir);
            }
        }
        Ok(())
    }
}

async fn lock(dir: &Path, id: &str) -> Result<Lock> {
    Lock::acquire(&dir.join(LOCK_FILE), &format!("load {id}"), LOCK_PATIENCE).await
}

fn read_record(dir: &Path) -> Result<Record> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let path = dir.join(RECORD_FILE);
    let text = std::fs::read(&path).or_cannot(|| format!("read {}", path.display()))?;
    let damaged = |error: serde_json::Error| Error::corrupt(path.display(), error.column() as u64, error);
    match serde_json::from_slice::<Versioned>(&text).map_err(damaged)?.version {
        VERSION => serde_json::from_slice(&text).map_err(damaged),
        other => Err(Error::Unsupported(format!("version {other} of a load's journal ({})", path.display()))),
    }
}
