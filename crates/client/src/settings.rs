//! What a configuration says about how to talk to a cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use skep_model::{Config, Error, Result};

use crate::directories::Directories;
use crate::security::{DELEGATION, MASTER_PRINCIPAL, REGION_SERVER_PRINCIPAL, Security};
use crate::{Address, Endpoint, zookeeper};

const CONTACT_TIMEOUT: &str = "skep.client.contact.timeout";
const CONNECT_TIMEOUT: &str = "skep.client.connect.timeout";
const CALL_TIMEOUT: &str = "skep.client.call.timeout";
const LOAD_TIMEOUT: &str = "skep.client.load.timeout";
const PROCEDURE_TIMEOUT: &str = "skep.client.procedure.timeout";
const RETRY_TIMEOUT: &str = "skep.client.retry.timeout";
const CALLS: &str = "skep.client.calls";
const CALLS_PER_SERVER: &str = "skep.client.calls.per.server";
const WRITES_PER_SERVER: &str = "skep.client.writes.per.server";
const ROUTES: &str = "skep.client.routes";

/// Everything that a [`Cluster`](crate::Cluster) takes from a [`Config`]. Equal settings can share one client.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    pub(crate) address: Address,
    pub(crate) user: String,
    pub(crate) directories: Directories,
    pub(crate) security: Security,
    pub(crate) zookeeper: zookeeper::Access,
    /// Until the first answer of any HBase server.
    pub(crate) contact_timeout: Duration,
    pub(crate) connect_timeout: Duration,
    pub(crate) call_timeout: Duration,
    pub(crate) load_timeout: Duration,
    pub(crate) procedure_timeout: Duration,
    /// How long failures may go on without progress.
    pub(crate) retry_timeout: Duration,
    pub(crate) zookeeper_timeout: Duration,
    pub(crate) calls: u32,
    pub(crate) calls_per_server: u32,
    pub(crate) writes_per_server: u32,
    pub(crate) lock_directory: Option<PathBuf>,
    pub(crate) max_cell_bytes: usize,
    /// Where to dial a server that is not to be reached under its own name.
    pub(crate) routes: BTreeMap<Endpoint, Endpoint>,
}

impl Settings {
    /// The settings of our own that the client reads. The README describes them.
    pub const NAMES: [&str; 11] = [
        CONTACT_TIMEOUT,
        CONNECT_TIMEOUT,
        CALL_TIMEOUT,
        LOAD_TIMEOUT,
        PROCEDURE_TIMEOUT,
        RETRY_TIMEOUT,
        CALLS,
        CALLS_PER_SERVER,
        WRITES_PER_SERVER,
        ROUTES,
        DELEGATION,
    ];

    /// `None` if `config` names no cluster.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let Some(address) = Address::of(config)? else { return Ok(None) };
        let directories = Directories::of(config);
        let security = Security::of(config, &directories)?;
        let timeout = |names: &[&str], seconds| -> Result<Duration> {
            Ok(first_duration(config, names)?.unwrap_or(Duration::from_secs(seconds)))
        };
        let contact_timeout = timeout(&[CONTACT_TIMEOUT], 15)?;
        let retry_timeout = match first_duration(config, &[RETRY_TIMEOUT])? {
            Some(own) => own,
            None => {
                let limits = [first_duration(config, &["hbase.client.operation.timeout"])?, time_of_retries(config)?];
                limits.into_iter().flatten().min().unwrap_or(Duration::from_secs(300))
            }
        };
        let zookeeper_timeout = first_duration(config, &["zookeeper.session.timeout"])?.unwrap_or(contact_timeout);
        let max_cell_bytes = config.parse::<i64>("hbase.client.keyvalue.maxsize")?.unwrap_or(10 << 20);
        Ok(Some(Self {
            address,
            user: user(config),
            directories,
            zookeeper: zookeeper::Access::of(config, &security)?,
            security,
            contact_timeout,
            connect_timeout: timeout(&[CONNECT_TIMEOUT, "hbase.ipc.client.socket.timeout.connect"], 10)?,
            call_timeout: timeout(&[CALL_TIMEOUT, "hbase.rpc.timeout"], 60)?,
            load_timeout: timeout(&[LOAD_TIMEOUT], 600)?,
            procedure_timeout: timeout(&[PROCEDURE_TIMEOUT], 600)?,
            retry_timeout,
            zookeeper_timeout: zookeeper_timeout.max(Duration::from_secs(1)),
            calls: cap(config, CALLS, 32)?,
            calls_per_server: cap(config, CALLS_PER_SERVER, 4)?,
            writes_per_server: cap(config, WRITES_PER_SERVER, 2)?,
            lock_directory: None,
            max_cell_bytes: usize::try_from(max_cell_bytes).ok().filter(|&bytes| bytes > 0).unwrap_or(usize::MAX),
            routes: routes(config)?,
        }))
    }

    /// Readies `base` for a `layer` over it. If that points at other servers, they get no password of `base`. If it
    /// is a table's, and so perhaps not the user's own, they get none of the user's tokens either.
    pub fn withhold_secrets(base: &mut Config, layer: &Config, is_tables: bool) {
        let mut both = base.clone();
        if Address::of(layer).is_ok_and(|address| address.is_some()) {
            Address::SETTINGS.iter().for_each(|name| both.remove(name));
        }
        both.extend(layer.iter());
        let moves = Address::of(&both).is_ok_and(|now| now.is_some() && now != Address::of(base).ok().flatten());
        let renames = [MASTER_PRINCIPAL, REGION_SERVER_PRINCIPAL].iter().any(|name| both.get(name) != base.get(name));
        if moves {
            base.remove(zookeeper::JAAS_FILE);
        }
        if is_tables && (moves || renames) && base.get(DELEGATION).is_none() {
            base.set(DELEGATION, "false");
        }
    }

    /// Whether only the user may give this setting, and no table.
    pub fn is_users_own(name: &str) -> bool {
        [DELEGATION, zookeeper::JAAS_FILE, "hadoop.kerberos.kinit.command"].contains(&name)
    }

    /// Holds the cap on calls per server across all the processes that name this directory. It is made when first
    /// needed, and nothing else may remove its files.
    pub fn with_lock_directory(self, directory: PathBuf) -> Self {
        Self { lock_directory: Some(directory), ..self }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }
}

fn user(config: &Config) -> String {
    (config.get("hadoop.user.name"))
        .or_else(|| std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty()))
        .or_else(|| whoami::username().ok())
        .unwrap_or_else(|| "skep".into())
}

/// Milliseconds, or a number with `ms`, `s`, `m` or `h`. As in HBase, zero means no limit.
fn first_duration(config: &Config, names: &[&str]) -> Result<Option<Duration>> {
    /// The most that a call's header can hold.
    const LONGEST_MILLIS: u64 = i32::MAX as u64;
    let Some((name, text)) = names.iter().find_map(|name| Some((name, config.get(name)?))) else { return Ok(None) };
    let text = text.trim();
    let units = [("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("", 1)];
    let millis = units.into_iter().find_map(|(unit, millis)| {
        Some(text.strip_suffix(unit)?.trim_end().parse::<u64>().ok()?.saturating_mul(millis))
    });
    match millis {
        Some(millis @ 1..LONGEST_MILLIS) => Ok(Some(Duration::from_millis(millis))),
        Some(_) => Ok(Some(Duration::from_millis(LONGEST_MILLIS))),
        None => Err(Error::Invalid(format!("{name}={text}: give milliseconds, or a time such as 30s or 5m"))),
    }
}

/// As long as HBase's own client would pause over `hbase.client.retries.number` retries. We try more often, so
/// counting tries would give up sooner than the user means.
fn time_of_retries(config: &Config) -> Result<Option<Duration>> {
    const PAUSES: [u64; 11] = [1, 2, 3, 5, 10, 20, 40, 100, 100, 100, 100];
    const LATER_PAUSE: u64 = 200;
    let Some(retries) = config.parse::<u32>("hbase.client.retries.number")? else { return Ok(None) };
    let pause = config.parse::<u32>("hbase.client.pause")?.unwrap_or(100);
    let later = u64::from(retries).saturating_sub(PAUSES.len() as u64) * LATER_PAUSE;
    let pauses = PAUSES.iter().take(retries as usize).sum::<u64>() + later;
    Ok(Some(Duration::from_millis(pauses.saturating_mul(pause.into()))))
}

fn cap(config: &Config, name: &str, default: u32) -> Result<u32> {
    match config.parse(name)?.unwrap_or(default) {
        calls @ 1..=1000 => Ok(calls),
        calls => Err(Error::Invalid(format!("{name}={calls}: give a number from 1 to 1000"))),
    }
}

fn routes(config: &Config) -> Result<BTreeMap<Endpoint, Endpoint>> {
    let route = |text: &str| {
        let (from, to) = text.split_once('=')?;
        Some((Endpoint::parse(from.trim(), None)?, Endpoint::parse(to.trim(), None)?))
    };
    let routes: Option<_> = config.get(ROUTES).iter().flat_map(|list| list.split(',')).map(route).collect();
    routes.ok_or_else(|| Error::Invalid(format!("{ROUTES} takes a list of host:port=host:port")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(more: &[(&str, &str)]) -> Result<Settings> {
        let config = more.iter().copied().chain([("hbase.zookeeper.quorum", "zk.invalid")]).collect();
        Settings::of(&config).map(Option::unwrap)
    }

    #[test]
    fn our_timeouts_outrank_those_of_hbase() {
        let both = settings(&[("hbase.rpc.timeout", "1500"), (CALL_TIMEOUT, "2m")]).unwrap();
        assert_eq!(both.call_timeout, Duration::from_secs(120));
        let theirs = settings(&[("hbase.rpc.timeout", "1500"), ("zookeeper.session.timeout", "30")]).unwrap();
        assert_eq!((theirs.call_timeout.as_millis(), theirs.zookeeper_timeout.as_millis()), (1500, 1000));
    }

    #[test]
    fn a_count_of_retries_becomes_a_time() {
        let millis = |count| settings(&[("hbase.client.retries.number", count)]).unwrap().retry_timeout.as_millis();
        assert_eq!([millis("0"), millis("3"), millis("15")], [0, 600, 128_100]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for (name, value) in [
            ("hbase.security.authentication", "digest"),
            ("hbase.client.netty.tls.enabled", "yes"),
            (CALL_TIMEOUT, "soon"),
            (CALLS, "0"),
            (ROUTES, "a=b"),
        ] {
            assert!(settings(&[(name, value)]).is_err_and(|error| error.to_string().contains(name)), "{name}");
        }
    }

    #[test]
    fn a_layer_that_points_elsewhere_gets_no_token_or_password() {
        let kept = |layer: (&str, &str)| {
            let mut base = [("hbase.zookeeper.quorum", "a"), (zookeeper::JAAS_FILE, "f")].into_iter().collect();
            Settings::withhold_secrets(&mut base, &[layer].into_iter().collect(), true);
            (base.get(DELEGATION).is_none(), base.get(zookeeper::JAAS_FILE).is_some())
        };
        assert_eq!([("hbase.zookeeper.quorum", "A:2181"), (CALLS, "1")].map(kept), [(true, true); 2]);
        assert_eq!([("hbase.zookeeper.quorum", "b"), ("hbase.masters", "a")].map(kept), [(false, false); 2]);
        assert_eq!(kept((REGION_SERVER_PRINCIPAL, "eve")), (false, true));
    }

    #[test]
    fn a_login_never_enters_the_settings() {
        let login = [("hbase.client.username", "root"), ("hbase.client.password", "hunter2")];
        assert!(settings(&login).unwrap() == settings(&[]).unwrap());
    }
}
