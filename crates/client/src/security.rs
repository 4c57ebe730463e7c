//! What a configuration says about logging in to HBase and protecting its connections.

use skep_model::{Config, Error, Result};
use skep_security::{Login, Protection, SecureHdfs, ServerPrincipal, TlsSettings};

use crate::directories::Directories;
use crate::proto::Service;

pub const AUTHENTICATION: &str = "hbase.security.authentication";
pub const TLS: &str = "hbase.client.netty.tls.enabled";
pub const DELEGATION: &str = "skep.client.delegation";
pub const MASTER_PRINCIPAL: &str = "hbase.master.kerberos.principal";
pub const REGION_SERVER_PRINCIPAL: &str = "hbase.regionserver.kerberos.principal";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Security {
    pub kerberos: Option<Kerberos>,
    pub tls: Option<TlsSettings>,
    /// Where HBase keeps its files, if that needs a login.
    pub hdfs: Option<SecureHdfs>,
    /// Whether this cluster may be shown the user's tokens.
    pub delegation: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Kerberos {
    pub login: Login,
    pub protection: Protection,
    /// Whether the servers offer AES in place of a mechanism's own cipher.
    pub offers_aes: bool,
    master: Option<ServerPrincipal>,
    region_server: Option<ServerPrincipal>,
}

impl Security {
    pub fn of(config: &Config, directories: &Directories) -> Result<Self> {
        let kerberos = match config.get(AUTHENTICATION).map(|method| method.trim().to_ascii_lowercase()).as_deref() {
            None | Some("simple") => None,
            Some("kerberos") => Some(Kerberos {
                login: Login::of(config),
                protection: Protection::of(config, "hbase.rpc.protection")?,
                offers_aes: flag(config, "hbase.rpc.crypto.encryption.aes.enabled")? == Some(true),
                master: ServerPrincipal::of(config, MASTER_PRINCIPAL),
                region_server: ServerPrincipal::of(config, REGION_SERVER_PRINCIPAL),
            }),
            Some(method) => return Err(Error::Unsupported(format!("{AUTHENTICATION}={method}"))),
        };
        let tls = || {
            let checks_host = flag(config, "hbase.client.netty.tls.verify.server.hostname")? != Some(false);
            TlsSettings::of(config, TLS, "hbase.rpc.tls.", ["keystore", "truststore"], checks_host)
        };
        Ok(Self {
            kerberos,
            tls: (flag(config, TLS)? == Some(true)).then(tls).transpose()?,
            // What is wrong with these settings is reported when a file is needed.
            hdfs: directories.root().and_then(|root| SecureHdfs::of(&root, config)).ok().flatten(),
            delegation: flag(config, DELEGATION)? != Some(false),
        })
    }
}

impl Kerberos {
    /// Whom a server of `service` may be. Masters and RegionServers both answer as a registry.
    pub fn principals(&self, service: Service) -> Vec<&ServerPrincipal> {
        let (master, region_server) = (self.master.as_ref(), self.region_server.as_ref());
        let mut principals: Vec<_> = match service {
            Service::Master => master.or(region_server).into_iter().collect(),
            Service::Client | Service::Admin => region_server.or(master).into_iter().collect(),
            Service::Registry => master.into_iter().chain(region_server).collect(),
        };
        principals.dedup_by_key(|principal| &principal.pattern);
        principals
    }
}

/// A misspelt value must not turn a protection off.
pub fn flag(config: &Config, name: &str) -> Result<Option<bool>> {
    let unclear = |text| Error::Invalid(format!("{name} must be true or false, not '{text}'"));
    config.get(name).map(|text| text.trim().to_ascii_lowercase().parse().map_err(|_| unclear(text))).transpose()
}
