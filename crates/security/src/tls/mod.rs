//! TLS for a client, with or without a certificate of its own.

mod verifier;

use std::io;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, CertificateError, ClientConfig};
use skep_model::{Config, Error, Result};
use tokio::io::BufReader;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use self::verifier::Verifier;
use crate::{Channel, KeyStore};

/// The library asks for a few kilobytes at a time.
const READ_BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TlsSettings {
    identity: Option<KeyStore>,
    /// The system's roots if there is none.
    trust: Option<KeyStore>,
    checks_host: bool,
    /// Java's names. Each list that is empty allows all that is safe.
    protocols: Vec<String>,
    suites: Vec<String>,
    /// The settings that turn TLS on, and that name the two stores.
    names: [String; 3],
}

impl TlsSettings {
    /// `switch` turned TLS on. `prefix` starts the other settings, as in `hbase.rpc.tls.`, and `stores` go on from
    /// it to the names of the key store and the trust store.
    pub fn of(config: &Config, switch: &str, prefix: &str, stores: [&str; 2], checks_host: bool) -> Result<Self> {
        let get = |name| config.get(&format!("{prefix}{name}"));
        if let Some(name) = ["clr", "crl", "ocsp"].into_iter().find(|&it| get(it).is_some_and(|flag| flag == "true")) {
            return Err(Error::Unsupported(format!("checking certificates for revocation ({prefix}{name})")));
        }
        let list = |name| get(name).iter().flat_map(|list| list.split(',')).map(|item| item.trim().into()).collect();
        let [keys, trust] = stores.map(|store| format!("{prefix}{store}"));
        Ok(Self {
            identity: KeyStore::of(config, &keys),
            trust: KeyStore::of(config, &trust),
            checks_host,
            protocols: list("enabledProtocols"),
            suites: list("ciphersuites"),
            names: [switch.into(), keys, trust],
        })
    }

    fn load(&self) -> Result<ClientConfig> {
        let allows = |list: &[String], name: String| list.is_empty() || list.contains(&name);
        #[allow(deprecated, reason = "for its lack of post-quantum key exchange, which Java 17 lacks too")]
        let mut provider = rustls::crypto::ring::default_provider();
        provider.cipher_suites.retain(|suite| {
            allows(&self.suites, format!("{:?}", suite.suite()).replace("TLS13", "TLS"))
                && allows(&self.protocols, format!("{:?}", suite.version().version).replace('_', "."))
        });
        let provider = Arc::new(provider);
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|_| {
            Error::Unsupported(
                "TLS with those ciphersuites and enabledProtocols, which allow no AEAD suite of 1.2 or 1.3,".into(),
            )
        })?;
        let trusted = match &self.trust {
            Some(store) => store.read(false)?.certificates,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let untrusting = || Error::Invalid(format!("no certificate is trusted. Set {}.location", self.names[2]));
        let verifier = Verifier::new(trusted, self.checks_host, provider.clone()).ok_or_else(untrusting)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match &self.identity {
            Some(store) => builder.with_client_cert_resolver(Arc::new(identity(store, &provider)?)),
            None => builder.with_no_client_auth(),
        })
    }
}

/// The first key that has a certificate, with that one's issuers.
fn identity(store: &KeyStore, provider: &CryptoProvider) -> Result<SingleCertAndKey> {
    let contents = store.read(true)?;
    for key in contents.keys {
        let key = provider.key_provider.load_private_key(key).map_err(|cause| store.unusable(cause))?;
        let mut chains = contents.certificates.iter().map(|leaf| verifier::chain(leaf, &contents.certificates));
        let fitting = |chain| Some(CertifiedKey::new(chain, key.clone())).filter(|pair| pair.keys_match().is_ok());
        if let Some(pair) = chains.find_map(fitting) {
            return Ok(pair.into());
        }
    }
    Err(store.unusable("it holds no private key with an X.509 v3 certificate"))
}

type Loaded = ([Option<SystemTime>; 2], TlsConnector);

/// Reads the stores for the first connection, and again when they have changed.
#[derive(Default)]
pub struct Tls(Mutex<Option<Loaded>>);

impl Tls {
    /// The server's certificate must name `host`. [`explain_tls`] tells a refusal from a failure of the network.
    pub async fn connect(&self, settings: &TlsSettings, stream: TcpStream, host: &str) -> Result<io::Result<Channel>> {
        let modified = [&settings.identity, &settings.trust].map(|store| store.as_ref()?.modified());
        let connector = match &mut *self.0.lock() {
            Some((then, connector)) if *then == modified => connector.clone(),
            slot => slot.insert((modified, Arc::new(settings.load()?).into())).1.clone(),
        };
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| Error::Invalid(format!("{host} is no name that a certificate can hold")))?;
        let connected = connector.connect(name, BufReader::with_capacity(READ_BUFFER_BYTES, stream)).await;
        Ok(connected.map(tokio::io::split).map(|(reader, writer)| Channel::over(reader, writer)))
    }
}

/// The cause and the mend, if TLS itself failed. A server's refusal of our certificate may come with the first read.
pub fn explain_tls(error: &io::Error, settings: &TlsSettings) -> Option<String> {
    use AlertDescription::*;
    use CertificateError::{NotValidForName, NotValidForNameContext};
    let ([switch, keys, trust], error) = (&settings.names, error.get_ref()?.downcast_ref::<rustls::Error>()?);
    Some(match error {
        rustls::Error::InvalidCertificate(cause @ (NotValidForName | NotValidForNameContext { .. })) => {
            format!("its TLS certificate is for another host ({cause}). Give it one that names it")
        }
        rustls::Error::InvalidCertificate(cause) => {
            format!("its TLS certificate is not trusted ({cause}). Check it, and that {trust}.location holds its CA")
        }
        rustls::Error::AlertReceived(
            alert @ (BadCertificate
            | CertificateRequired
            | CertificateUnknown
            | CertificateExpired
            | UnknownCA
            | HandshakeFailure
            | DecryptError
            | UnsupportedCertificate),
        ) => format!(
            "it refused the TLS handshake ({alert:?}). Check that {keys}.location holds a certificate that it trusts"
        ),
        rustls::Error::InvalidMessage(_) => format!("it does not speak TLS. If that is meant, set {switch}=false"),
        error => format!("TLS failed: {error}"),
    })
}
