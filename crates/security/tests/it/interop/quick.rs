//! Certificates as `keytool` and `openssl` make them by default, against a TLS server in this process.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use skep_security::{Channel, Tls, TlsSettings, explain_tls};
use tokio::net::TcpListener;

/// Self-signed, for the common name `rs1`.
fn make(dir: &Path, name: &str, options: &str) {
    let words = format!("req -x509 -newkey ed25519 -nodes -subj /CN=rs1 -keyout {name}.key -out {name}.pem {options}");
    assert!(Command::new("openssl").args(words.split_whitespace()).current_dir(dir).output().unwrap().status.success());
}

#[allow(deprecated, reason = "it takes the one provider that is built in")]
async fn connect(dir: &Path, shown: &str, trusted: &str, host: &str) -> Result<(), String> {
    let chain = vec![CertificateDer::from_pem_file(dir.join(format!("{shown}.pem"))).unwrap()];
    let key = PrivateKeyDer::from_pem_file(dir.join(format!("{shown}.key"))).unwrap();
    let server = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let stream = Channel::dial("127.0.0.1", listener.local_addr().unwrap().port()).await.unwrap();
    let accept = tokio_rustls::TlsAcceptor::from(Arc::new(server)).accept(listener.accept().await.unwrap().0);

    let config = [("trust.location", dir.join(format!("{trusted}.pem")).display().to_string())].into_iter().collect();
    let (settings, tls) = (TlsSettings::of(&config, "on", "", ["keys", "trust"], true).unwrap(), Tls::default());
    let (connected, _) = tokio::join!(tls.connect(&settings, stream, host), accept);
    connected.unwrap().map(drop).map_err(|error| explain_tls(&error, &settings).unwrap())
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_trusted_certificate_must_still_name_the_host() {
    let home = tempfile::tempdir().unwrap();
    let dir = home.path();
    make(dir, "common", "");
    make(dir, "alternative", "-addext subjectAltName=DNS:rs2");
    assert_eq!(connect(dir, "common", "common", "rs1").await, Ok(()));
    assert_eq!(connect(dir, "alternative", "alternative", "rs2").await, Ok(()));
    assert!(connect(dir, "common", "common", "rs2").await.unwrap_err().contains("for another host"));
    assert!(connect(dir, "alternative", "alternative", "rs1").await.unwrap_err().contains("for another host"));
    assert!(connect(dir, "common", "alternative", "rs1").await.unwrap_err().contains("not trusted"));
}
