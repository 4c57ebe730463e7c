//! Logging in and protecting a connection, for any protocol that does so as Hadoop does.
//!
//! A protocol opens a [`Channel`], with [`Tls`] or without. It gets a [`Mechanism`] from a Kerberos [`Login`] or a
//! [`Token`], carries that one's messages in its own framing, and hands the resulting [`Layer`] to the channel.
//!
//! [`Error::Unavailable`](skep_model::Error::Unavailable) and [`Error::Io`](skep_model::Error::Io) may pass when tried
//! again. Every other error names what the user must mend.

mod channel;
mod gss;
mod kerberos;
mod name_node;
mod principal;
pub mod sasl;
mod store;
mod tls;
mod token;

pub use channel::{Channel, Reader, Writer};
pub use gss::exit_past_kerberos;
pub use kerberos::Login;
pub use name_node::{NameService, SecureHdfs};
pub use principal::ServerPrincipal;
pub use sasl::{Layer, Mechanism, Protection};
pub use store::{KeyStore, Password};
pub use tls::{Tls, TlsSettings, explain_tls};
pub use token::Token;
