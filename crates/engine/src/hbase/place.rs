//! Which HBase the settings name for a table, and whether that is still the one that it was created on.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use skep_client::Address;
use skep_fs::{Url, UrlExt};
use skep_hiveql::is_secret_name;
use skep_model::{Backend, Config, Error, Result};

use super::CLUSTER_ID;
use crate::catalog::{Binding, HBase, Table};
use crate::context::StatementContext;
use crate::settings::plain_name;

const QUORUM: &str = "hbase.zookeeper.quorum";
const CLIENT_PORT: &str = "hbase.zookeeper.property.clientPort";
pub(super) const ROOT_DIR: &str = "hbase.rootdir";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    Embedded,
    /// With the client's settings. They hold no secret, so a plan may carry them.
    Cluster(BTreeMap<String, String>),
    /// `hbase.rootdir` with no cluster named.
    Snapshots(Url),
}

/// The settings as one HBase table sees them.
pub(super) fn config(context: &StatementContext, table: &Table, hbase: &HBase) -> Config {
    let mut properties = table.all_properties();
    if let Some(hosts) = &hbase.quorum {
        let has = |name| properties.keys().any(|key| plain_name(key) == name);
        let port =
            hosts.rsplit_once(':').filter(|_| !has(CLIENT_PORT)).map(|(_, port)| (CLIENT_PORT.into(), port.into()));
        let quorum = (!has(QUORUM)).then(|| (QUORUM.into(), hosts.clone()));
        properties.extend(port.into_iter().chain(quorum));
    }
    context.session.settings.with_properties(&properties)
}

impl Place {
    /// The one that the settings name now.
    pub fn of(context: &StatementContext, table: &Table, hbase: &HBase) -> Result<Self> {
        Self::named_by(context, &config(context, table, hbase))
    }

    pub fn named_by(context: &StatementContext, config: &Config) -> Result<Self> {
        if Address::of(config)?.is_some() {
            let starts = ["hbase.", "zookeeper.", "hadoop.", "fs.default", "dfs.", "java.security.", "skep.client."];
            let names = config.iter().map(|(name, _)| name).filter(|name| starts.iter().any(|it| name.starts_with(it)));
            let (secrets, open): (BTreeMap<_, _>, _) = names
                .filter_map(|name| Some((name.to_owned(), config.get(name)?)))
                .partition(|it| is_secret_name(&it.0));
            context.resources.keep_secrets(open.iter().collect(), secrets.into_iter().collect());
            return Ok(Self::Cluster(open));
        }
        match config.get(ROOT_DIR) {
            Some(root) => Ok(Self::Snapshots(context.files.parse(&root)?)),
            None => Ok(Self::Embedded),
        }
    }

    /// As [`Self::of`], but it must be the place that the table was created on.
    pub async fn bound(context: &StatementContext, table: &Table, hbase: &HBase) -> Result<Self> {
        let place = match (Self::of(context, table, hbase)?, &hbase.binding) {
            (_, Binding::Snapshots { root }) => return Ok(Self::Snapshots(root.clone())),
            // The root directory is there for reading snapshots, and names no other HBase.
            (Self::Snapshots(_), Binding::Embedded) => Self::Embedded,
            (place, _) => place,
        };
        context.resources.touched.hbase_table(&hbase.table);
        let now = place.binding(context).await?;
        if now.is_same_place(&hbase.binding) {
            return Ok(place);
        }
        let named = match now {
            Binding::Cluster { .. } => format!("the settings now name {now}"),
            _ => "no setting names a cluster now (is HBASE_CONF_DIR unset?)".into(),
        };
        Err(Error::Invalid(format!(
            "{name} was created on {}, but {named}. Restore the settings, or bind the table anew with \
             ALTER TABLE {name} SET TBLPROPERTIES ('{CLUSTER_ID}' = '{}')",
            hbase.binding,
            now.id(),
            name = table.name,
        )))
    }

    /// Asks a cluster for its id.
    pub async fn binding(&self, context: &StatementContext) -> Result<Binding> {
        Ok(match self {
            Self::Embedded => Binding::Embedded,
            Self::Snapshots(root) => Binding::Snapshots { root: root.clone() },
            Self::Cluster(_) => Binding::Cluster { id: self.backend(context)?.id().await?, address: self.address()? },
        })
    }

    /// Tells places apart without asking them.
    pub fn address(&self) -> Result<String> {
        Ok(match self {
            Self::Embedded => String::new(),
            Self::Snapshots(root) => root.to_hadoop(),
            Self::Cluster(settings) => {
                Address::of(&settings.iter().collect())?.map(|it| it.to_string()).unwrap_or_default()
            }
        })
    }

    pub fn backend(&self, context: &StatementContext) -> Result<Arc<dyn Backend>> {
        match self {
            Self::Embedded => Ok(Arc::new(context.resources.store(&context.config)?)),
            Self::Cluster(settings) => Ok(Arc::new(context.resources.cluster(&settings.iter().collect())?)),
            Self::Snapshots(root) => Err(Error::Invalid(format!(
                "only the snapshots under {} can be read: hbase.rootdir is set, and no cluster is named",
                root.to_hadoop()
            ))),
        }
    }
}
