//! As whom the library logs in.

use hdfs_native::ClientBuilder;
use skep_model::Result;
use skep_security::Login;

use super::Service;

pub(super) enum Identity {
    /// A name that nobody checks; else that of the process.
    Simple(Option<String>),
    Kerberos {
        principal: String,
        login: Login,
    },
    /// The library finds it in the token file, if it dials a lone NameNode by the token's own spelling.
    Token {
        service: String,
    },
}

impl Identity {
    /// Logs in once without the library, which would accept an unsecured NameNode or less protection than was set.
    pub async fn prove(service: &Service) -> Result<Self> {
        let Some(secure) = &service.secure else { return Ok(Self::Simple(service.user.clone())) };
        let token = secure.given_token().await?;
        secure.check(token.as_ref()).await?;
        Ok(match token {
            Some(token) => Self::Token { service: token.service },
            None => Self::Kerberos { principal: secure.login.principal().await?, login: secure.login.clone() },
        })
    }

    pub fn apply(&self, mut builder: ClientBuilder) -> ClientBuilder {
        match self {
            Self::Simple(Some(user)) => builder.with_user(user),
            Self::Token { service } if !service.starts_with("ha-hdfs:") => {
                builder.with_url(format!("hdfs://{service}"))
            }
            Self::Simple(None) | Self::Token { .. } => builder,
            Self::Kerberos { principal, login } => {
                let (keytab, cache) = login.keytab_and_cache();
                builder = keytab.into_iter().fold(builder, ClientBuilder::with_kerberos_keytab);
                cache.into_iter().fold(builder, ClientBuilder::with_kerberos_cache).with_kerberos_principal(principal)
            }
        }
    }
}
