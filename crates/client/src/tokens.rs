//! Delegation tokens: for processes that hold no keytab, and for a RegionServer that moves the user's files.

use prost::Message;
use skep_model::network::runtime;
use skep_model::{Error, Result};
use skep_security::{SecureHdfs, Token};

use crate::failure::Task;
use crate::proto::token::{CALL_COPROCESSOR, CoprocessorCall, CoprocessorRequest, TokenReply};
use crate::security::{AUTHENTICATION, Security};
use crate::{Cluster, clock};

pub const HBASE_TOKEN: &str = "HBASE_AUTH_TOKEN";

/// A token for HDFS that a RegionServer may use.
pub(crate) struct Loan {
    pub token: Token,
    /// Where to cancel it, if it was made for the occasion.
    issuer: Option<SecureHdfs>,
}

impl Cluster {
    /// New tokens for this cluster and for its HDFS, with which their holder acts as the user.
    pub async fn delegation_tokens(&self) -> Result<Vec<Token>> {
        let Security { kerberos: Some(_), hdfs, .. } = &self.settings().security else {
            return Err(Error::Invalid(format!("tokens need a cluster with {AUTHENTICATION}=kerberos")));
        };
        let (service, method) = ("AuthenticationService".into(), "GetAuthenticationToken".into());
        let call = CoprocessorCall { service, method, ..CoprocessorCall::default() };
        let request = |region| CoprocessorRequest { region, call: call.clone() };
        let (task, meta) = (Task::new("get a token from HBase's TokenProvider"), "hbase:meta".parse()?);
        let (_, reply) = self.ask_region(&task, &meta, &[], &CALL_COPROCESSOR, request).await?;
        let issued = TokenReply::decode(reply.result.state()).ok().and_then(|reply| reply.token);
        let issued = issued.ok_or_else(|| Error::Remote("HBase's TokenProvider sent no token".into()))?;
        let mut tokens = vec![Token {
            identifier: issued.identifier,
            password: issued.password,
            kind: HBASE_TOKEN.into(),
            service: issued.service,
        }];
        if let Some(hdfs) = hdfs.clone() {
            tokens.push(self.ask_hdfs(async move { hdfs.new_token().await }).await?);
        }
        Ok(tokens)
    }

    /// Without one, the server moves a load's files as itself, which takes HDFS's superuser. Only a server that
    /// proves who it is gets one.
    pub(crate) async fn lend_token(&self) -> Result<Option<Loan>> {
        let Security { kerberos: Some(_), hdfs: Some(hdfs), delegation: true, .. } = self.settings().security.clone()
        else {
            return Ok(None);
        };
        self.ask_hdfs(async move {
            Ok(Some(match hdfs.given_token().await? {
                Some(token) => Loan { token, issuer: None },
                None => Loan { token: hdfs.new_token().await?, issuer: Some(hdfs) },
            }))
        })
        .await
    }

    /// If this fails, the token expires by itself.
    pub(crate) async fn end_loan(&self, loan: Loan) {
        if let Some(hdfs) = loan.issuer {
            let _ = self.ask_hdfs(async move { hdfs.cancel_token(loan.token).await }).await;
        }
    }

    /// As HDFS knows the user.
    pub(crate) async fn file_user(&self) -> Result<String> {
        let Some(hdfs) = self.settings().security.hdfs.clone() else { return Ok(self.settings().user.clone()) };
        self.ask_hdfs(async move { hdfs.user_name().await }).await
    }

    async fn ask_hdfs<T: Send + 'static>(&self, call: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let limit = self.settings().contact_timeout;
        let silent = |_| Error::Unavailable(format!("no answer from HBase's NameNode within {} s", limit.as_secs()));
        runtime().spawn(clock::timeout(limit, call)).await?.map_err(silent)?
    }
}
