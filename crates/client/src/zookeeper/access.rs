//! How ZooKeeper is logged in to, and whether through TLS.

use regex::Regex;
use skep_model::{Config, Error, Result};
use skep_security::sasl::Digest;
use skep_security::{Login, Mechanism, Protection, ServerPrincipal, TlsSettings};

use crate::security::{Security, flag};

pub const JAAS_FILE: &str = "java.security.auth.login.config";
pub const TLS: &str = "hbase.zookeeper.property.client.secure";
const SASL: &str = "zookeeper.sasl.client";
const PRINCIPAL: &str = "zookeeper.server.principal";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub tls: Option<TlsSettings>,
    /// HBase leaves the nodes that clients need open to all, so by default skep logs in only when it is refused.
    pub logs_in_at_once: bool,
    credentials: Option<Credentials>,
    server: ServerPrincipal,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Credentials {
    Kerberos(Login),
    Password { user: String, password: String },
}

impl Access {
    pub fn of(config: &Config, security: &Security) -> Result<Self> {
        let (sasl, jaas) = (flag(config, SASL)?, config.get(JAAS_FILE));
        let from_jaas =
            jaas.map(|path| read_jaas(&path, config)).transpose()?.flatten().filter(|_| sasl != Some(false));
        let uses_kerberos = sasl.unwrap_or(security.kerberos.is_some());
        let service = config.get("zookeeper.sasl.client.username").unwrap_or_else(|| "zookeeper".into());
        let pattern = config.get(PRINCIPAL).unwrap_or_else(|| format!("{service}/_HOST"));
        let tls = || {
            let checks_host = flag(config, "hbase.zookeeper.property.ssl.hostnameVerification")? != Some(false);
            TlsSettings::of(config, TLS, "hbase.zookeeper.property.ssl.", ["keyStore", "trustStore"], checks_host)
        };
        Ok(Self {
            tls: (flag(config, TLS)? == Some(true)).then(tls).transpose()?,
            logs_in_at_once: from_jaas.is_some() || sasl == Some(true),
            credentials: from_jaas.or_else(|| uses_kerberos.then(|| Credentials::Kerberos(Login::of(config)))),
            server: ServerPrincipal { pattern, setting: PRINCIPAL },
        })
    }

    pub async fn mechanism(&self, host: &str) -> Result<Box<dyn Mechanism>> {
        match self.credentials.clone() {
            Some(Credentials::Kerberos(login)) => login.mechanism(&self.server, host, &Protection::none()).await,
            Some(Credentials::Password { user, password }) => {
                let advice = "Check the user and the password in the JAAS file";
                Ok(Box::new(Digest::new(user, password, "zookeeper/zk-sasl-md5".into(), Protection::none(), advice)))
            }
            None => Err(Error::Denied(format!(
                "it demands a login. For Kerberos set hbase.security.authentication=kerberos or {SASL}=true, and \
                 for a password {JAAS_FILE}"
            ))),
        }
    }
}

/// `Client { module required name="value" …; };`
fn read_jaas(path: &str, config: &Config) -> Result<Option<Credentials>> {
    let regex = |pattern: &str| Regex::new(pattern).map_err(Error::internal);
    let text = std::fs::read_to_string(path.trim_start_matches("file:"))
        .map_err(|cause| Error::Invalid(format!("cannot read {path} ({JAAS_FILE}): {cause}")))?;
    let text = regex(r#"(?s)("[^"]*")|//[^\n]*|/\*.*?\*/"#)?.replace_all(&text, "$1");
    let name = regex::escape(&config.get("zookeeper.sasl.clientconfig").unwrap_or_else(|| "Client".into()));
    let Some(section) = regex(&format!(r#"\b{name}\s*\{{((?:"[^"]*"|[^"}}])*)\}}"#))?.captures(&text) else {
        return Ok(None);
    };
    let options: Config = (regex(r#"(\w+)\s*=\s*(?:"([^"]*)"|([^\s;]+))"#)?.captures_iter(&section[1]))
        .filter_map(|option| Some((option[1].to_owned(), option.get(2).or(option.get(3))?.as_str())))
        .collect();
    let keytab = options.get("keyTab").filter(|_| options.get("useKeyTab").is_some_and(|flag| flag == "true"));
    Ok(Some(match (options.get("username").zip(options.get("password")), keytab) {
        (Some((user, password)), _) => Credentials::Password { user, password },
        (None, Some(keytab)) => Credentials::Kerberos(Login::from_keytab(keytab, options.get("principal"))),
        (None, None) => Credentials::Kerberos(Login::of(config)),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clients_section_of_a_jaas_file_is_found() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "KafkaClient { m required username=k password=k; };\r\n// Client { };\r\n\
                    Client {\r\n  m required /* username=old */ username=ann password=\"a}//b\";\r\n};";
        std::fs::write(&file, text).unwrap();
        let found = read_jaas(file.path().to_str().unwrap(), &Config::default()).unwrap();
        assert!(found == Some(Credentials::Password { user: "ann".into(), password: "a}//b".into() }));
    }
}
