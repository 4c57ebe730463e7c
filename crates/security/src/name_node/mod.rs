//! What the HDFS library does not do: it accepts any NameNode at any level of protection, and gets no tokens.

mod rpc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use regex::Regex;
use skep_model::{Config, Error, Result};
use url::Url;

use self::rpc::{Session, TokenHolder};
use crate::{Login, Protection, Token};

const DEFAULT_PORT: u16 = 8020;
const AUTHENTICATION: &str = "hadoop.security.authentication";
const PRINCIPAL_PATTERN: &str = "dfs.namenode.kerberos.principal.pattern";

/// The NameNodes behind an `hdfs://` URL.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NameService {
    /// For a service with standbys.
    pub name: Option<String>,
    /// Each is `host:port`.
    pub addresses: Vec<String>,
}

impl NameService {
    pub fn of(url: &Url, config: &Config) -> Result<Self> {
        let nameless = || Error::Invalid(format!("hdfs:{} names no NameNode, and nor does fs.defaultFS", url.path()));
        let host = url.host_str().ok_or_else(nameless)?;
        let Some(members) = config.get(&format!("dfs.ha.namenodes.{host}")) else {
            let address = config.get(&format!("dfs.namenode.rpc-address.{}", url.authority()));
            let address = address.unwrap_or_else(|| format!("{host}:{}", url.port().unwrap_or(DEFAULT_PORT)));
            return Ok(Self { name: None, addresses: vec![address] });
        };
        let address_of = |id| {
            let setting = format!("dfs.namenode.rpc-address.{host}.{id}");
            config.get(&setting).ok_or_else(|| Error::Invalid(format!("the name service {host} needs {setting}")))
        };
        let addresses = members.split(',').map(str::trim).filter(|id| !id.is_empty()).map(address_of);
        Ok(Self { name: Some(host.into()), addresses: addresses.collect::<Result<_>>()? })
    }
}

/// A name service that demands Kerberos. Its calls must run on the network runtime, and have no time limit.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SecureHdfs {
    pub login: Login,
    service: NameService,
    protection: Protection,
    principal_pattern: Option<String>,
    /// Whether a token names its NameNode by address, and not by host.
    tokens_use_ip: bool,
}

impl SecureHdfs {
    /// `None` if `url` is on another file system, or if Hadoop is not secured.
    pub fn of(url: &Url, config: &Config) -> Result<Option<Self>> {
        match config.get(AUTHENTICATION).map(|method| method.trim().to_ascii_lowercase()).as_deref() {
            _ if url.scheme() != "hdfs" => Ok(None),
            None | Some("simple") => Ok(None),
            Some("kerberos") => Ok(Some(Self {
                login: Login::of(config),
                service: NameService::of(url, config)?,
                protection: Protection::of(config, "hadoop.rpc.protection")?,
                principal_pattern: config.get(PRINCIPAL_PATTERN),
                tokens_use_ip: config.get("hadoop.security.token.service.use_ip").is_none_or(|flag| flag != "false"),
            })),
            Some(method) => Err(Error::Unsupported(format!("{AUTHENTICATION}={method}"))),
        }
    }

    /// The token for this service that the process was given.
    pub async fn given_token(&self) -> Result<Option<Token>> {
        let tokens = Token::from_environment("HDFS_DELEGATION_TOKEN")?;
        if tokens.is_empty() {
            return Ok(None);
        }
        let service = self.token_service().await;
        Ok(tokens.into_iter().find(|token| token.service == service))
    }

    /// As HDFS knows the user, by Hadoop's default rule.
    pub async fn user_name(&self) -> Result<String> {
        let owner = self.given_token().await?.and_then(|token| token.hdfs_owner());
        let principal = if let Some(owner) = owner { owner } else { self.login.principal().await? };
        Ok(principal.split(['/', '@']).next().unwrap_or_default().into())
    }

    /// Logs in to a NameNode, with `token` or else with Kerberos, to see that it is what the settings demand.
    pub async fn check(&self, token: Option<&Token>) -> Result<()> {
        self.on_any(|address| async move { Session::open(self, address, token).await.map(drop) }).await
    }

    /// A new token, with which its holder acts as the user.
    pub async fn new_token(&self) -> Result<Token> {
        let renewer = rpc::Renewer { name: self.user_name().await? };
        let holder: TokenHolder = self.call("getDelegationToken", &renewer).await?;
        let token = holder.token.ok_or_else(|| Error::Remote("the NameNode gives out no delegation tokens".into()))?;
        Ok(Token { service: self.token_service().await, ..token })
    }

    pub async fn cancel_token(&self, token: Token) -> Result<()> {
        self.call("cancelDelegationToken", &TokenHolder { token: Some(token) }).await
    }

    async fn call<R: prost::Message + Default>(&self, method: &str, request: &impl prost::Message) -> Result<R> {
        self.on_any(|address| async move { Session::open(self, address, None).await?.call(method, request).await })
            .await
    }

    /// Asks all at once, since some may be standbys or silent.
    async fn on_any<'a, T, F: Future<Output = Result<T>>>(&'a self, ask: impl Fn(&'a str) -> F) -> Result<T> {
        let mut answers: FuturesUnordered<_> = self.service.addresses.iter().map(|address| ask(address)).collect();
        let mut last = Error::Invalid("the name service lists no NameNode".into());
        while let Some(answer) = answers.next().await {
            match answer {
                Err(error @ Error::Unavailable(_)) => last = error,
                decided => return decided,
            }
        }
        Err(last)
    }

    async fn token_service(&self) -> String {
        if let Some(name) = &self.service.name {
            return format!("ha-hdfs:{name}");
        }
        let address = &self.service.addresses[0];
        let resolved = tokio::net::lookup_host(address).await.ok().filter(|_| self.tokens_use_ip);
        // Java prefers IPv4.
        resolved.and_then(|all| all.min_by_key(|it| it.is_ipv6())).map_or(address.clone(), |it| it.to_string())
    }

    /// A NameNode says what its principal is, and Hadoop's default is to accept any.
    fn check_principal(&self, name: &str) -> Result<()> {
        let Some(pattern) = &self.principal_pattern else { return Ok(()) };
        let without_realm = pattern.split_once('@').map_or(pattern.as_str(), |(name, _)| name);
        let glob = [(r"\*", ".*"), (r"\?", "."), (r"\{", "(?:"), (",", "|"), (r"\}", ")")];
        let regex = glob.iter().fold(regex::escape(without_realm), |text, (from, to)| text.replace(from, to));
        if Regex::new(&format!("^(?:{regex})$")).is_ok_and(|regex| regex.is_match(name)) {
            return Ok(());
        }
        Err(Error::Denied(format!("it runs as {name}, which does not match {PRINCIPAL_PATTERN}={pattern}")))
    }
}
