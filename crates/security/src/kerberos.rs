//! Who the user is to Kerberos, and how that stays so for a long job.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use skep_model::{Config, Error, Result, network};

use crate::gss::{self, Context, Credential, Status};
use crate::principal::with_own_host;
use crate::sasl::Gssapi;
use crate::{Mechanism, Protection, ServerPrincipal};

const KEYTAB: &str = "hbase.client.keytab.file";
const PRINCIPAL: &str = "hbase.client.keytab.principal";
const KDC_TIMEOUT: Duration = Duration::from_secs(8);

/// Held while a cache is read or filled: a renewal empties it first.
static CACHES: Mutex<()> = Mutex::new(());
static RENEWING: LazyLock<Mutex<HashSet<Login>>> = LazyLock::new(Mutex::default);
static LAST_PRINCIPAL: Mutex<Option<String>> = Mutex::new(None);

/// A keytab, or else a ticket cache. Neither is read until a server is met.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    principal: Option<String>,
    keytab: Option<String>,
    cache: Option<String>,
    kinit: String,
}

impl Login {
    pub fn of(config: &Config) -> Self {
        let keytab = config.get(KEYTAB);
        let principal = config.get(PRINCIPAL).or_else(|| config.get("hbase.client.kerberos.principal"));
        let kinit = config.get("hadoop.kerberos.kinit.command").unwrap_or_else(|| "kinit".into());
        match keytab {
            Some(keytab) => Self { kinit, ..Self::from_keytab(keytab, principal) },
            None => Self { principal, keytab, cache: config.get("hadoop.security.kerberos.ticket.cache.path"), kinit },
        }
    }

    /// Without a principal, it is the keytab's first. The tickets stay in memory, apart from the user's own cache.
    pub fn from_keytab(keytab: String, principal: Option<String>) -> Self {
        let cache = Some(format!("MEMORY:skep {} {keytab}", principal.as_deref().unwrap_or_default()));
        Self { principal, keytab: Some(keytab), cache, kinit: String::new() }
    }

    /// The principal as which this process last logged in.
    pub fn last_principal() -> Option<String> {
        LAST_PRINCIPAL.lock().clone()
    }

    /// For a library that logs in by itself.
    pub fn keytab_and_cache(&self) -> (Option<&str>, Option<&str>) {
        (self.keytab.as_deref(), self.cache.as_deref())
    }

    /// Logs in if need be.
    pub async fn principal(&self) -> Result<String> {
        self.ask_kdc(|login| Ok(login.credential()?.principal)).await
    }

    /// SASL's GSSAPI, with a ticket for the server on `host`.
    pub async fn mechanism(
        &self,
        server: &ServerPrincipal,
        host: &str,
        protection: &Protection,
    ) -> Result<Box<dyn Mechanism>> {
        let (server, host, protection) = (server.clone(), host.to_owned(), protection.clone());
        self.ask_kdc(move |login| {
            let mut unknown = Vec::new();
            for name in server.candidates(&host) {
                let begun = Context::new(login.credential()?, &name).and_then(|mut it| Ok((it.step(&[])?, it)));
                match begun {
                    Ok((first, context)) => return Ok(Box::new(Gssapi::new(context, first, name, protection)) as _),
                    Err(status) if status.is_unknown_server() => unknown.push(name),
                    Err(status) if status.is_expired() || status.is_kdc_unreachable() => Err(login.failure(status))?,
                    Err(Status { text, .. }) => Err(Error::Denied(format!(
                        "no ticket for {name} is to be had: {text}. Check {}",
                        server.setting
                    )))?,
                }
            }
            let unknown = unknown.join(" or ");
            Err(Error::Denied(format!("the KDC knows no server {unknown}. Correct {}", server.setting)))
        })
        .await
    }

    async fn ask_kdc<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let (login, runtime) = (self.clone(), network::runtime());
        let working = runtime.spawn_blocking(move || {
            let _alone = CACHES.lock();
            work(&login)
        });
        let silent = |_| {
            let seconds = KDC_TIMEOUT.as_secs();
            Error::Unavailable(format!("no answer from the KDC within {seconds} s. Check its address in krb5.conf"))
        };
        runtime.spawn(async { tokio::time::timeout(KDC_TIMEOUT, working).await }).await?.map_err(silent)??
    }

    fn credential(&self) -> Result<Credential> {
        let credential = self.acquire()?;
        *LAST_PRINCIPAL.lock() = Some(credential.principal.clone());
        if self.keytab.is_none() && RENEWING.lock().insert(self.clone()) {
            let (login, lifetime) = (self.clone(), credential.lifetime);
            std::thread::spawn(move || login.keep_renewing(lifetime));
        }
        Ok(credential)
    }

    fn acquire(&self) -> Result<Credential> {
        let library = gss::functions()?;
        if let Some(keytab) = &self.keytab {
            std::fs::File::open(keytab.trim_start_matches("FILE:"))
                .map_err(|cause| Error::Invalid(format!("cannot read the keytab {keytab} ({KEYTAB}): {cause}")))?;
        }
        let places = [("client_keytab", &self.keytab), ("ccache", &self.cache)];
        let places: Vec<_> = places.iter().filter_map(|(kind, name)| Some([*kind, name.as_deref()?])).collect();
        let principal = self.principal.as_deref().map(with_own_host);
        Credential::acquire(library, principal.as_deref(), &places).map_err(|status| self.failure(status))
    }

    /// Runs `kinit -R` at half of each ticket's remaining life, as far as the KDC allows. Hadoop's client does the like.
    fn keep_renewing(self, mut lifetime: Duration) {
        while lifetime >= Duration::from_secs(2) {
            std::thread::sleep(lifetime / 2);
            let _alone = CACHES.lock();
            let mut kinit = Command::new(&self.kinit);
            kinit.arg("-R").args(self.cache.iter().flat_map(|cache| ["-c", cache]));
            // If it fails, the next connection after the ticket's end says what to do.
            let _ = kinit.stdin(Stdio::null()).output();
            lifetime = self.acquire().map_or(Duration::ZERO, |credential| credential.lifetime);
        }
        RENEWING.lock().remove(&self);
    }

    fn failure(&self, status: Status) -> Error {
        let cause = &status.text;
        if status.is_kdc_unreachable() {
            return Error::Unavailable(format!("{cause}. Check the KDC's address in krb5.conf"));
        }
        let mend = format!("Run kinit, or set {KEYTAB} and {PRINCIPAL}");
        let whom = self.principal.as_ref().map(|name| format!(" for {name}")).unwrap_or_default();
        Error::Denied(match &self.keytab {
            Some(keytab) => format!(
                "the Kerberos login{whom} from {keytab} failed: {cause}. Compare {PRINCIPAL} with klist -k, and \
                 check that the keytab is current"
            ),
            None if status.is_expired() => format!("the Kerberos ticket{whom} has expired. {mend}"),
            None => format!("there is no Kerberos ticket{whom}: {cause}. {mend}"),
        })
    }
}
