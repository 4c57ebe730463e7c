//! Writing through one data node's WebHDFS. HDFS then takes that node for the writer, and gives it the first replica.

use std::convert::Infallible;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::{SinkExt, StreamExt};
use hdfs_native::HdfsError;
use http_body::Frame;
use http_body_util::StreamBody;
use reqwest::{Body, Client, RequestBuilder, redirect};
use skep_model::{Config, Error, Result};
use url::Url;

use super::{Hdfs, failure};
use crate::UrlExt;
use crate::driver::{Driver, Sink};
use crate::remote::{self, Upload, UploadSink, WITH_RETRIES, within};

const HTTP_ADDRESS: &str = "dfs.datanode.http.address";
const DEFAULT_HTTP_PORT: u16 = 9864;
/// Short, since the file can be written without this node.
const PROBE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 << 10;

/// A data node that has shown that it can reach the place of a new file.
pub(super) struct DataNode {
    http: Client,
    /// The file on that node, with the user and the NameNode in the query.
    endpoint: Url,
    peer: String,
    hdfs: Hdfs,
    url: Url,
}

impl DataNode {
    /// Writes nothing, so after an error the file can still be created in the plain way.
    pub async fn probe(hdfs: &Hdfs, url: &Url, host: &str, config: &Config) -> Result<Self> {
        let address = format!("{host}:{}", http_port(config)?);
        let peer = format!("WebHDFS at {address}");
        let mut endpoint = Url::parse(&format!("http://{address}/webhdfs/v1{}", url.path()))
            .map_err(|cause| Error::Invalid(format!("{peer}: {cause}")))?;
        let user = hdfs.0.user.clone().or_else(|| std::env::var("HADOOP_USER_NAME").ok());
        endpoint
            .query_pairs_mut()
            .append_pair("namenoderpcaddress", hdfs.0.address.trim_start_matches("hdfs://"))
            .append_pair("user.name", &user.or_else(|| whoami::username().ok()).unwrap_or_default());
        let http = Client::builder().no_proxy().redirect(redirect::Policy::none()).tls_built_in_root_certs(false);
        let node =
            Self { http: http.build().map_err(Error::internal)?, endpoint, peer, hdfs: hdfs.clone(), url: url.clone() };

        // Only the NameNode can have told the node that the file is missing.
        let open = node.send(node.http.get(node.endpoint.clone()).query(&[("op", "OPEN"), ("length", "0")]));
        let peer = node.peer.clone();
        match remote::spawn(async move { within(PROBE, &peer, open).await }).await {
            Err(Error::NotFound(_)) => Ok(node),
            Err(error) => Err(error),
            Ok(()) => Err(Error::AlreadyExists(url.to_hadoop())),
        }
    }

    /// The whole file is the body of one request.
    pub fn create(self) -> Box<dyn Sink> {
        let (body, chunks) = mpsc::channel(0);
        let frames = StreamBody::new(chunks.map(|chunk: Bytes| Ok::<_, Infallible>(Frame::data(chunk))));
        let query = [("op", "CREATE"), ("createflag", "create,sync_block"), ("createparent", "false")];
        let reply = Some(self.send(self.http.put(self.endpoint.clone()).query(&query).body(Body::wrap(frames))));
        UploadSink::start(NodeUpload { node: self, body, reply })
    }

    /// Starts the request at once. Dropping the result ends it.
    fn send(&self, request: RequestBuilder) -> BoxFuture<'static, Result<()>> {
        let (peer, name) = (self.peer.clone(), self.url.to_hadoop());
        remote::spawn(async move {
            let lost = |error| Error::Unavailable(format!("cannot reach {peer}: {}", root_cause(&error)));
            let mut reply = request.send().await.map_err(lost)?;
            let mut text = Vec::new();
            if reply.status().is_success() {
                return Ok(());
            }
            while text.len() < MAX_REPLY_BYTES
                && let Ok(Some(chunk)) = reply.chunk().await
            {
                text.extend(chunk);
            }
            Err(match exception(&text) {
                Some(thrown) => failure("write", &name, thrown),
                None => Error::Remote(format!("{peer} answered {}", reply.status())),
            })
        })
    }
}

fn http_port(config: &Config) -> Result<u16> {
    let is = |name, value| config.get(name).is_some_and(|given| given.eq_ignore_ascii_case(value));
    if is("hadoop.security.authentication", "kerberos") {
        return Err(Error::Unsupported("WebHDFS with Kerberos".into()));
    }
    if is("dfs.http.policy", "HTTPS_ONLY") {
        return Err(Error::Unsupported("WebHDFS over HTTPS".into()));
    }
    if is("dfs.webhdfs.enabled", "false") {
        return Err(Error::Unavailable("dfs.webhdfs.enabled is false".into()));
    }
    let Some(address) = config.get(HTTP_ADDRESS) else { return Ok(DEFAULT_HTTP_PORT) };
    let port = address.rsplit_once(':').and_then(|(_, port)| port.parse().ok()).filter(|&port| port != 0);
    port.ok_or_else(|| Error::Invalid(format!("{HTTP_ADDRESS}={address} names no port")))
}

/// `{"RemoteException": {"javaClassName": …, "message": …}}`
fn exception(reply: &[u8]) -> Option<HdfsError> {
    let reply: serde_json::Value = serde_json::from_slice(reply).ok()?;
    let field = |name: &str| reply["RemoteException"][name].as_str().map(String::from);
    Some(HdfsError::RPCError(field("javaClassName")?, field("message").unwrap_or_default()))
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

struct NodeUpload {
    node: DataNode,
    body: mpsc::Sender<Bytes>,
    reply: Option<BoxFuture<'static, Result<()>>>,
}

impl NodeUpload {
    async fn await_reply(&mut self) -> Result<()> {
        let reply = self.reply.take().ok_or_else(|| Error::internal("a file was written to after its end"))?;
        within(WITH_RETRIES, &self.node.peer, reply).await
    }
}

#[async_trait]
impl Upload for NodeUpload {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        let send = async { Ok(self.body.send(bytes).await.is_ok()) };
        if within(WITH_RETRIES, &self.node.peer, send).await? {
            return Ok(());
        }
        self.await_reply().await?;
        Err(Error::Remote(format!("{} ended {} early", self.node.peer, self.node.url.to_hadoop())))
    }

    async fn finish(&mut self) -> Result<()> {
        self.body.close_channel();
        self.await_reply().await
    }

    async fn abort(&mut self) {
        self.reply = None;
        let _ = self.node.hdfs.delete(&self.node.url).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_comes_from_the_site_unless_webhdfs_is_out_of_reach() {
        let port = |name, value| http_port(&[(name, value)].into_iter().collect()).map_err(|error| error.to_string());
        assert_eq!(port(HTTP_ADDRESS, "0.0.0.0:50075"), Ok(50075));
        assert_eq!(port(HTTP_ADDRESS, "a:0").unwrap_err(), "dfs.datanode.http.address=a:0 names no port");
        assert_eq!(port("dfs.http.policy", "https_only").unwrap_err(), "WebHDFS over HTTPS is not supported");
        assert!(port("hadoop.security.authentication", "kerberos").is_err());
        assert!(port("dfs.webhdfs.enabled", "false").is_err());
    }
}
