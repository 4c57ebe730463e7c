//! The HBase that a session's settings name, for `skep shell`, which has no catalog table to go by.

use std::sync::Arc;

use skep_client::Address;
use skep_functions::Zone;
use skep_model::{Admin, Error, Result, SAFETY_SNAPSHOT_LIFE, TableName};

use super::place::ROOT_DIR;
use super::snapshots;
use crate::context::{SessionState, StatementContext};
use crate::resources::Resources;
use crate::settings::known::{SCAN_LIMIT, SCAN_RATE};

pub struct HBaseAccess {
    pub admin: Arc<dyn Admin>,
    pub zone: Zone,
    /// `None` in the embedded store, where a scan hurts nobody.
    pub scan_limit_bytes: Option<u64>,
    pub scan_bytes_per_second: Option<u64>,
    resources: Arc<Resources>,
    session: Arc<SessionState>,
}

impl HBaseAccess {
    pub(crate) fn new(resources: Arc<Resources>, session: Arc<SessionState>) -> Result<Self> {
        let context = StatementContext::new(resources.clone(), session.clone())?;
        let config = &context.config;
        let is_cluster = Address::of(config)?.is_some();
        let admin: Arc<dyn Admin> = match config.get(ROOT_DIR) {
            _ if is_cluster => Arc::new(resources.cluster(config)?),
            Some(_) => return Err(Error::Invalid(format!("{ROOT_DIR} is set, and no cluster is named"))),
            None => Arc::new(resources.store(config)?),
        };
        Ok(Self {
            admin,
            zone: Zone::find_or_utc(&context.function_context().time_zone),
            scan_limit_bytes: SCAN_LIMIT.number(config).filter(|_| is_cluster),
            scan_bytes_per_second: SCAN_RATE.number(config).filter(|&rate| rate > 0),
            resources,
            session,
        })
    }

    /// Journals the name of a safety snapshot, as DROP TABLE does.
    pub async fn reserve_snapshot(&self, table: &TableName, purpose: &str) -> Result<String> {
        let context = StatementContext::new(self.resources.clone(), self.session.clone())?;
        snapshots::reserve(&context, &*self.admin, table, purpose, SAFETY_SNAPSHOT_LIFE, None).await
    }
}
