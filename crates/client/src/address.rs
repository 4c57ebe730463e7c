//! Which cluster a configuration names.

use std::fmt;

use skep_model::{Config, Error, Excerpt, Result};

const QUORUM: &str = "hbase.zookeeper.quorum";
const CLIENT_PORT: &str = "hbase.zookeeper.property.clientPort";
const PARENT: &str = "zookeeper.znode.parent";
const BOOTSTRAP: &str = "hbase.client.bootstrap.servers";
const MASTERS: &str = "hbase.masters";
const REGISTRY: &str = "hbase.client.registry.impl";

/// A host and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    /// Reads `host`, `host:port` or `[IPv6]:port`.
    pub(crate) fn parse(text: &str, default_port: Option<u16>) -> Option<Self> {
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()?),
            _ => (text, default_port?),
        };
        let is_valid = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(literal) => literal.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)),
        };
        is_valid.then(|| Self { host: host.trim_matches(['[', ']']).to_ascii_lowercase(), port })
    }

    /// A host as HBase reports it, where IPv6 may have no brackets.
    pub(crate) fn advertised(host: &str, port: u16) -> Option<Self> {
        let bare = Self { host: host.trim_matches(['[', ']']).into(), port };
        Self::parse(&bare.to_string(), None)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Where a cluster is found. It holds no secret, and the order in which hosts were listed does not matter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    ZooKeeper {
        quorum: Vec<Endpoint>,
        parent: String,
    },
    /// Masters or RegionServers that answer as a registry.
    Servers(Vec<Endpoint>),
}

impl Address {
    /// The settings that name a cluster or choose among several names. Where a layer of settings names a cluster
    /// of its own, take these from that layer alone.
    pub const SETTINGS: [&str; 4] = [QUORUM, BOOTSTRAP, MASTERS, REGISTRY];

    /// `None` if `config` names no cluster: there is no default host. Of several names, the quorum counts unless
    /// `hbase.client.registry.impl` chooses another.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let registry = config.get(REGISTRY);
        let candidates: &[&str] = match registry.as_deref().and_then(|class| class.trim().rsplit('.').next()) {
            None => &[QUORUM, BOOTSTRAP, MASTERS],
            Some("ZKConnectionRegistry" | "ZKAsyncRegistry" | "ZooKeeperRegistry") => &[QUORUM],
            Some("RpcConnectionRegistry") => &[BOOTSTRAP, MASTERS],
            Some("MasterRegistry") => &[MASTERS],
            Some(class) => return Err(Error::Unsupported(format!("the connection registry {class} ({REGISTRY})"))),
        };
        let Some((setting, list)) = candidates.iter().find_map(|&name| Some((name, config.get(name)?))) else {
            let unset = || Error::Invalid(format!("the registry that {REGISTRY} chooses needs {}", candidates[0]));
            return registry.map_or(Ok(None), |_| Err(unset()));
        };
        let hosts = |port_setting, default| endpoints(setting, &list, config.parse(port_setting)?.unwrap_or(default));
        Ok(Some(match setting {
            QUORUM => {
                let parent = config.get(PARENT).unwrap_or_else(|| "hbase".into());
                let parent = format!("/{}", parent.trim().trim_matches('/'));
                Self::ZooKeeper { quorum: hosts(CLIENT_PORT, 2181)?, parent }
            }
            BOOTSTRAP => Self::Servers(hosts("hbase.regionserver.port", 16020)?),
            _ => Self::Servers(hosts("hbase.master.port", 16000)?),
        }))
    }
}

fn endpoints(setting: &str, list: &str, default_port: u16) -> Result<Vec<Endpoint>> {
    let invalid = |text: &str| {
        // What stands before an @ may be a password.
        let shown = text.rsplit('@').next().unwrap_or_default();
        Error::Invalid(format!("{setting} holds {}: it takes a list of host or host:port", Excerpt(shown.as_bytes())))
    };
    let items = list.split([',', ';']).map(str::trim).filter(|item| !item.is_empty());
    let endpoints: Option<Vec<_>> = items.map(|item| Endpoint::parse(item, Some(default_port))).collect();
    let mut endpoints = endpoints.filter(|endpoints| !endpoints.is_empty()).ok_or_else(|| invalid(list))?;
    endpoints.sort();
    endpoints.dedup();
    Ok(endpoints)
}

pub(crate) fn join(endpoints: &[Endpoint]) -> String {
    endpoints.iter().map(Endpoint::to_string).collect::<Vec<_>>().join(",")
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZooKeeper { quorum, parent } => write!(f, "{}{parent}", join(quorum)),
            Self::Servers(servers) => f.write_str(&join(servers)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(settings: &[(&str, &str)]) -> Result<Option<String>> {
        Ok(Address::of(&settings.iter().copied().collect())?.map(|address| address.to_string()))
    }

    #[test]
    fn a_quorum_has_one_spelling() {
        let found = address(&[(QUORUM, "B, a:7 ,[::1],b"), (CLIENT_PORT, "9"), (PARENT, "/x/")]);
        assert_eq!(found.unwrap().unwrap(), "[::1]:9,a:7,b:9/x");
        assert_eq!(address(&[("hbase.rootdir", "/data")]).unwrap(), None);
    }

    #[test]
    fn the_registry_setting_chooses_among_names() {
        let both = [(QUORUM, "z"), (BOOTSTRAP, "r")];
        assert_eq!(address(&both).unwrap().unwrap(), "z:2181/hbase");
        let rpc = (REGISTRY, "org.apache.hadoop.hbase.client.RpcConnectionRegistry");
        assert_eq!(address(&[both[0], both[1], rpc]).unwrap().unwrap(), "r:16020");
        assert!(address(&[both[0], rpc]).unwrap_err().to_string().contains(BOOTSTRAP));
        assert!(matches!(address(&[(REGISTRY, "com.example.Own")]), Err(Error::Unsupported(_))));
    }

    #[test]
    fn a_bad_host_is_refused_without_its_password() {
        for list in ["a:port", "a:70000", ",", "a b", "user:hunter2@a:1"] {
            let message = address(&[(QUORUM, list)]).unwrap_err().to_string();
            assert!(message.contains(QUORUM) && !message.contains("hunter2"), "{message}");
        }
    }
}
