//! The clusters that a load goes to, and how a later process finds them again.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use skep_client::Address;
use skep_fs::FileSystems;
use skep_load::{Access, Site, Target};
use skep_model::{Backend, Config, Error, IoContext, Result, TableName, Writer};

use crate::catalog::{Binding, HBase, Table};
use crate::context::StatementContext;
use crate::hbase::place::{self, Place};
use crate::settings::known::LOAD_TARGETS;

/// In a [`Site`]'s settings: the directory whose site files describe it.
const SITE_DIR: &str = "site.dir";

/// An HBase table that is open for writes, and the settings as it sees them.
#[derive(Clone)]
pub(crate) struct Destination {
    pub target: Target,
    pub config: Config,
}

impl Destination {
    /// `writer` is one that the statement already has for the table.
    pub async fn open(
        context: &StatementContext,
        table: &Table,
        hbase: &HBase,
        writer: Option<Arc<dyn Writer>>,
    ) -> Result<Self> {
        let (config, place) = (place::config(context, table, hbase), Place::bound(context, table, hbase).await?);
        let access = access(context, &config, &place, &hbase.binding)?;
        let target = match writer {
            Some(writer) => access.with_writer(writer),
            None => access.open(&hbase.table).await?,
        };
        Ok(Self { target, config })
    }

    /// An HBase table that the catalog does not know, where the session's settings point.
    pub(super) async fn unmapped(context: &StatementContext, table: &TableName) -> Result<Self> {
        let (config, place) = (context.config.clone(), Place::named_by(context, &context.config)?);
        let access = access(context, &config, &place, &place.binding(context).await?)?;
        Ok(Self { target: access.open(table).await?, config })
    }

    /// The table, and then its namesakes in the clusters of `skep.load.targets`.
    pub(super) async fn with_further_targets(&self, context: &StatementContext) -> Result<Vec<Target>> {
        let (mut targets, dirs) = (vec![self.target.clone()], LOAD_TARGETS.text(&self.config).unwrap_or_default());
        let invalid = |why: String| Error::Invalid(format!("{}: {why}", LOAD_TARGETS.name));
        for dir in dirs.split(',').map(str::trim).filter(|dir| !dir.is_empty()) {
            if !self.target.is_cluster() {
                return Err(invalid("the table itself must be on a cluster, and it is in the embedded store".into()));
            }
            let path = Path::new(dir).canonicalize().or_cannot(|| format!("read {dir}, of {}", LOAD_TARGETS.name))?;
            let settings = BTreeMap::from([(SITE_DIR.into(), path.display().to_string())]);
            let mut access = reach(context, Site { settings, ..Site::default() })?;
            access.site.id = access.backend.id().await?;
            if targets.iter().any(|other| other.site.id == access.site.id) {
                return Err(invalid(format!("the load already goes to the cluster that {dir} names")));
            }
            targets.push(access.open(&self.target.writer.schema().name).await.map_err(|error| match error {
                Error::NotFound(table) => Error::NotFound(format!("{table} at {}", access.site.address)),
                error => error,
            })?);
        }
        Ok(targets)
    }
}

fn access(context: &StatementContext, config: &Config, place: &Place, binding: &Binding) -> Result<Access> {
    let mut site = Site { id: binding.id().into(), address: "the embedded store".into(), ..Site::default() };
    if let Place::Cluster(settings) = place {
        // Time limits and routes belong to the process.
        let lasting = settings.clone().into_iter().filter(|(name, _)| !name.starts_with("skep.client."));
        (site.address, site.settings) = (place.address()?, lasting.collect());
    }
    Ok(Access { files: file_systems(context, config), backend: place.backend(context)?, site })
}

/// A table may set how its files are written, but not where the session's credentials are sent.
fn file_systems(context: &StatementContext, config: &Config) -> FileSystems {
    let is_own =
        |name: &str| name.starts_with("hbase.") || name.starts_with("skep.load.") || name == "hadoop.user.name";
    FileSystems::new(context.config.iter().chain(config.iter().filter(|(name, _)| is_own(name))).collect())
}

/// Asks no server. What `SET` and `--hiveconf` give now wins over what the first site was stored with.
pub(super) fn reach(context: &StatementContext, mut site: Site) -> Result<Access> {
    if site.id == Binding::Embedded.id() {
        return Ok(Access { files: context.files.clone(), backend: Place::Embedded.backend(context)?, site });
    }
    let (config, files) = match site.settings.get(SITE_DIR) {
        Some(dir) => {
            let mut config = Config::default();
            config.read_site_dir(Path::new(dir))?;
            config.extend(context.config.iter().filter(|(name, _)| name.starts_with("skep.")));
            let unnamed = || Error::Invalid(format!("{}: no site file in {dir} names a cluster", LOAD_TARGETS.name));
            site.address = Address::of(&config)?.ok_or_else(unnamed)?.to_string();
            (config.clone(), FileSystems::new(config))
        }
        None => {
            let (settings, mut stored) = (&context.session.settings, site.settings.clone());
            stored.retain(|name, _| !settings.is_explicit(name, &BTreeMap::new()));
            let config = settings.with_properties(&stored);
            let files = file_systems(context, &config);
            (config, files)
        }
    };
    let backend: Arc<dyn Backend> = Arc::new(context.resources.cluster(&config)?);
    Ok(Access { files, backend, site })
}

/// Fails if the address now leads to another cluster.
pub(super) async fn confirm(Access { backend, site, .. }: &Access) -> Result<()> {
    if site.id == Binding::Embedded.id() {
        return Ok(());
    }
    match backend.id().await? {
        id if id == site.id => Ok(()),
        id => Err(Error::Invalid(format!(
            "the load was staged for the cluster with id {} at {}, but the settings now name the one with id {id}",
            site.id, site.address
        ))),
    }
}
