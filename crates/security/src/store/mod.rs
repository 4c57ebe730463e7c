//! Certificates, keys and passwords, in the files that Java's users keep them in.

mod input;
mod java;
mod password;
mod pbe;
mod pkcs12;

use std::time::SystemTime;

use base64::Engine;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use skep_model::{Config, Error, Result};

pub(crate) use self::input::{EXPLICIT, Input, SEQUENCE};
pub use self::password::Password;

/// A PEM, JKS, JCEKS or PKCS12 file. Its first bytes tell which.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeyStore {
    path: String,
    /// The start of the names of its settings.
    pub(crate) name: String,
    password: Password,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub certificates: Vec<CertificateDer<'static>>,
    pub keys: Vec<PrivateKeyDer<'static>>,
}

/// Why a store cannot be opened.
#[derive(Debug, PartialEq)]
enum Problem {
    Malformed,
    WrongPassword,
    UnknownCipher,
}

impl Problem {
    fn describe(&self, password_source: &str) -> String {
        match self {
            Self::Malformed => "it is damaged, or is not PEM, JKS, JCEKS or PKCS12".into(),
            Self::WrongPassword => format!("the password is wrong, or the file is damaged. Check {password_source}"),
            Self::UnknownCipher => "skep does not know its cipher. Convert it to PKCS12 with keytool or openssl".into(),
        }
    }
}

impl KeyStore {
    /// From `NAME.location` and `NAME.password`.
    pub fn of(config: &Config, name: &str) -> Option<Self> {
        let path = config.get(&format!("{name}.location"))?;
        Some(Self { path, name: name.into(), password: Password::of(config, &format!("{name}.password")) })
    }

    pub(crate) fn modified(&self) -> Option<SystemTime> {
        std::fs::metadata(&self.path).and_then(|file| file.modified()).ok()
    }

    pub(crate) fn unusable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Invalid(format!("cannot use {} ({}.location): {cause}", self.path, self.name))
    }

    pub(crate) fn read(&self, with_keys: bool) -> Result<Contents> {
        let (bytes, password) =
            (std::fs::read(&self.path).map_err(|cause| self.unusable(cause))?, self.password.read()?);
        let contents = match bytes.first() {
            Some(0xFE | 0xCE) => java::read(&bytes, password.as_deref(), with_keys),
            Some(&SEQUENCE) if !bytes.is_ascii() => pkcs12::read(&bytes, &password.unwrap_or_default()),
            _ => read_pem(&bytes, &password.unwrap_or_default()),
        };
        contents.map_err(|problem| self.unusable(problem.describe(&format!("{}.password", self.name))))
    }
}

fn read_pem(bytes: &[u8], password: &str) -> Result<Contents, Problem> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(Problem::UnknownCipher);
    }
    let certificates = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    let certificates = certificates.ok().filter(|all| !all.is_empty()).ok_or(Problem::Malformed)?;
    let mut keys: Vec<_> = PrivateKeyDer::pem_slice_iter(text.as_bytes()).flatten().collect();
    if let Some((_, rest)) = text.split_once("-----BEGIN ENCRYPTED PRIVATE KEY-----") {
        let encoded: String = rest.split('-').next().unwrap_or_default().split_whitespace().collect();
        let sealed = base64::engine::general_purpose::STANDARD.decode(encoded).map_err(|_| Problem::Malformed)?;
        keys.push(pbe::private_key(Input(&sealed), password)?);
    }
    Ok(Contents { certificates, keys })
}
