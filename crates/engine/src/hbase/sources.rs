//! The sources that a statement has open. Each is opened once, so every mention of a table sees the same rows.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_fs::Url;
use skep_model::{Backend, Result, Source, TableName};
use skep_snapshot::{ReadOptions, Root};

use super::as_of::{Past, PastSource};
use super::{Place, snapshots};
use crate::context::StatementContext;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum SourceSpec {
    Live { place: Place, table: TableName },
    Snapshot { root: Url, name: String, now_millis: Option<i64>, ignore_labels: bool },
    Past(Box<SourceSpec>, Past),
}

impl SourceSpec {
    pub fn is_cluster(&self) -> bool {
        match self {
            Self::Past(present, _) => present.is_cluster(),
            _ => matches!(self, Self::Live { place: Place::Cluster(_), .. }),
        }
    }
}

impl fmt::Display for SourceSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live { place: Place::Embedded, .. } => f.write_str("embedded"),
            Self::Live { .. } => f.write_str("live"),
            Self::Snapshot { name, .. } => write!(f, "snapshot {name}"),
            Self::Past(present, past) => write!(f, "{present} as of {} ms", past.millis),
        }
    }
}

/// A snapshot that exists for this statement alone.
pub(super) struct Temporary {
    pub backend: Arc<dyn Backend>,
    pub name: String,
}

#[derive(Default)]
pub(crate) struct Sources {
    open: tokio::sync::Mutex<HashMap<SourceSpec, Arc<dyn Source>>>,
    /// By cluster id and table, once they are complete.
    pub(super) taken: tokio::sync::Mutex<HashMap<(String, TableName), String>>,
    /// From before they are asked for.
    pub(super) temporary: Mutex<Vec<Temporary>>,
    /// What the user was told about sources, so that it is told once.
    told: Mutex<Vec<String>>,
    plan_only: AtomicBool,
}

impl Sources {
    pub(super) async fn open(&self, context: &StatementContext, spec: &SourceSpec) -> Result<Arc<dyn Source>> {
        let mut open = self.open.lock().await;
        if let Some(source) = open.get(spec) {
            return Ok(source.clone());
        }
        let source = match spec {
            SourceSpec::Live { place, table } => place.backend(context)?.open(table).await?,
            SourceSpec::Snapshot { root, name, now_millis, ignore_labels } => {
                let options = ReadOptions { now: *now_millis, ignore_labels: *ignore_labels };
                Root::new(context.files.clone(), root.clone()).open(name, &options).await?
            }
            SourceSpec::Past(present, past) => {
                drop(open);
                return Ok(Arc::new(PastSource { present: self.open_boxed(context, present).await?, past: *past }));
            }
        };
        context.resources.touched.hbase_table(&source.schema().name);
        open.insert(spec.clone(), source.clone());
        Ok(source)
    }

    fn open_boxed<'a>(
        &'a self,
        context: &'a StatementContext,
        spec: &'a SourceSpec,
    ) -> BoxFuture<'a, Result<Arc<dyn Source>>> {
        Box::pin(self.open(context, spec))
    }

    /// Says that no row will be read, so that no snapshot is taken.
    pub fn plan_only(&self, plan_only: bool) {
        self.plan_only.store(plan_only, Relaxed);
    }

    pub(super) fn is_plan_only(&self) -> bool {
        self.plan_only.load(Relaxed)
    }

    pub(super) fn notify_once(&self, context: &StatementContext, text: String) {
        let mut told = self.told.lock();
        if !told.contains(&text) {
            told.push(text.clone());
            context.notify(text);
        }
    }

    /// Ends the statement's use of its sources, however the statement ended.
    pub async fn release(&self, context: &StatementContext) {
        self.open.lock().await.clear();
        let temporary = std::mem::take(&mut *self.temporary.lock());
        for snapshot in temporary {
            let was_completed = self.taken.lock().await.values().any(|name| *name == snapshot.name);
            snapshots::remove_temporary(context, &snapshot, was_completed).await;
        }
    }
}
