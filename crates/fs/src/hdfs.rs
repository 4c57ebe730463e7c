//! HDFS, through one NameNode or a high-availability name service.

mod data_node;
mod login;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::{BoxFuture, select_ok};
use hdfs_native::client::FileStatus;
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use skep_model::{Config, Error, Result, network};
use skep_security::{NameService, SecureHdfs};
use tokio::sync::Mutex;
use url::Url;

use self::data_node::DataNode;
use self::login::Identity;
use crate::driver::{Driver, Sink, Stat};
use crate::path::append;
use crate::read::read_within;
use crate::remote::{self, CALL, FIRST_CONTACT, Upload, UploadSink, WITH_RETRIES, within};
use crate::{RandomRead, UrlExt};

#[derive(Clone)]
pub(crate) struct Hdfs(Arc<Service>);

struct Service {
    /// `hdfs://host:port` or `hdfs://name-service`.
    address: String,
    /// For messages.
    peer: String,
    /// The client's settings, once for each NameNode that could be asked first.
    routes: Vec<HashMap<String, String>>,
    user: Option<String>,
    secure: Option<SecureHdfs>,
    client: Mutex<Option<Client>>,
}

impl Hdfs {
    pub fn new(url: &Url, config: &Config) -> Result<Self> {
        let NameService { name, addresses } = NameService::of(url, config)?;
        let secure = SecureHdfs::of(url, config)?;
        let mut settings: HashMap<_, _> =
            config.iter().filter_map(|(name, _)| Some((name.to_owned(), config.get(name)?))).collect();
        // The library takes any other spelling for Kerberos.
        settings.insert(
            "hadoop.security.authentication".into(),
            if secure.is_some() { "kerberos" } else { "simple" }.into(),
        );
        let (address, hosts, routes) = match name {
            Some(name) => {
                let members_setting = format!("dfs.ha.namenodes.{name}");
                let members = config.get(&members_setting).unwrap_or_default();
                let mut members: Vec<_> = members.split(',').map(str::trim).filter(|id| !id.is_empty()).collect();
                let route = |_| {
                    members.rotate_left(1);
                    settings.insert(members_setting.clone(), members.join(","));
                    settings.clone()
                };
                let routes = (0..addresses.len().max(1)).map(route).collect();
                (name.clone(), format!("{name} ({})", addresses.join(", ")), routes)
            }
            None => {
                // With no standby to wait for, a refused connection should be reported and not retried for minutes.
                settings.entry("dfs.client.failover.max.attempts".into()).or_insert("2".into());
                (addresses.concat(), addresses.concat(), vec![settings])
            }
        };
        Ok(Self(Arc::new(Service {
            address: format!("hdfs://{address}"),
            peer: format!("HDFS at {hosts}"),
            routes,
            // Under Kerberos the ticket says who we are.
            user: config.get("hadoop.user.name").filter(|_| secure.is_none()),
            secure,
            client: Mutex::default(),
        })))
    }

    /// Runs `work` on the network runtime, with the client and the path of `url`.
    async fn call<T: Send + 'static, F: Future<Output = hdfs_native::Result<T>> + Send>(
        &self,
        verb: &'static str,
        url: &Url,
        work: impl FnOnce(Client, String) -> F + Send + 'static,
    ) -> Result<T> {
        let (service, url) = (self.0.clone(), url.clone());
        remote::spawn(async move {
            let client = service.client().await?;
            let result = service.attempt(CALL, verb, &url.to_hadoop(), work(client, url.path_text())).await;
            if let Err(Error::Unavailable(_)) = result {
                service.client.lock().await.take();
            }
            result
        })
        .await
    }
}

impl Service {
    /// The library waits for ever on a NameNode that is silent, so every order of them is tried at once.
    async fn client(&self) -> Result<Client> {
        let mut client = self.client.lock().await;
        if let Some(client) = &*client {
            return Ok(client.clone());
        }
        let identity = within(FIRST_CONTACT, &self.peer, Identity::prove(self)).await?;
        let race = select_ok(self.routes.iter().map(|settings| Box::pin(self.connect(settings, &identity))));
        let (first, _) = self.attempt(FIRST_CONTACT, "reach", &self.peer, race).await.map_err(|error| match error {
            // The library drops the NameNode's reason.
            Error::Unavailable(cause) if self.secure.is_none() && cause.contains("listener disconnected") => {
                Error::Unavailable(format!(
                    "{} hung up at once, as it does if it demands Kerberos. If so, point HADOOP_CONF_DIR at the \
                     cluster's site files, or set hadoop.security.authentication=kerberos",
                    self.peer
                ))
            }
            error => error,
        })?;
        Ok(client.insert(first).clone())
    }

    async fn connect(&self, settings: &HashMap<String, String>, identity: &Identity) -> hdfs_native::Result<Client> {
        let builder = identity.apply(ClientBuilder::new().with_url(&self.address).with_config(settings));
        let client = builder.with_io_runtime(network::runtime().clone()).build()?;
        client.get_file_info("/").await?;
        Ok(client)
    }

    async fn attempt<T>(
        &self,
        limit: Duration,
        verb: &str,
        name: &str,
        work: impl Future<Output = hdfs_native::Result<T>>,
    ) -> Result<T> {
        within(limit, &self.peer, async { work.await.map_err(|error| failure(verb, name, error)) }).await
    }
}

#[async_trait]
impl Driver for Hdfs {
    async fn stat(&self, url: &Url) -> Result<Stat> {
        let status = self.call("look up", url, |client, path| async move { client.get_file_info(&path).await }).await?;
        Ok(stat(url.clone(), &status))
    }

    async fn list(&self, dir: &Url) -> Result<Vec<Stat>> {
        let entries =
            self.call("list", dir, |client, path| async move { client.list_status(&path, false).await }).await?;
        if matches!(entries.as_slice(), [only] if only.path == dir.path_text()) {
            return Err(Error::Invalid(format!("{} is not a directory", dir.to_hadoop())));
        }
        let url = |status: &FileStatus| append(dir, status.path.rsplit('/').next().unwrap_or_default().as_bytes());
        Ok(entries.iter().map(|status| stat(url(status), status)).collect())
    }

    async fn open(&self, url: &Url) -> Result<Arc<dyn RandomRead>> {
        let reader = self.call("open", url, |client, path| async move { client.read(&path).await }).await?;
        Ok(Arc::new(HdfsFile { service: self.0.clone(), name: url.to_hadoop().into(), reader: Arc::new(reader) }))
    }

    async fn create(&self, url: &Url) -> Result<Box<dyn Sink>> {
        let options = WriteOptions::default().create_parent(false);
        let writer =
            self.call("create", url, |client, path| async move { client.create(&path, options).await }).await?;
        Ok(UploadSink::start(HdfsUpload { hdfs: self.clone(), url: url.clone(), name: url.to_hadoop(), writer }))
    }

    async fn create_on(&self, url: &Url, host: &str, config: &Config) -> Result<Option<Box<dyn Sink>>> {
        Ok(Some(DataNode::probe(self, url, host, config).await?.create()))
    }

    async fn mkdirs(&self, dir: &Url, mode: u32) -> Result<()> {
        self.call(
            "create the directory",
            dir,
            move |client, path| async move { client.mkdirs(&path, mode, true).await },
        )
        .await
    }

    async fn rename(&self, from: &Url, to: &Url) -> Result<()> {
        let target = to.path_text();
        match self.call("rename", from, |client, path| async move { client.rename(&path, &target, false).await }).await
        {
            Err(Error::AlreadyExists(_)) => Err(Error::AlreadyExists(to.to_hadoop())),
            Err(Error::NotFound(_)) => {
                self.stat(from).await?;
                let (from, to) = (from.to_hadoop(), to.to_hadoop());
                Err(Error::Remote(format!("cannot rename {from} to {to}, whose directory does not exist")))
            }
            renamed => renamed,
        }
    }

    async fn delete(&self, url: &Url) -> Result<()> {
        let deleted = self.call("delete", url, |client, path| async move { client.delete(&path, true).await }).await?;
        if deleted { Ok(()) } else { Err(Error::NotFound(url.to_hadoop())) }
    }

    async fn delete_if_empty(&self, dir: &Url) -> Result<bool> {
        self.call("delete", dir, |client, path| async move {
            if !client.get_file_info(&path).await?.isdir {
                return Ok(false);
            }
            match client.delete(&path, false).await {
                Err(HdfsError::RPCError(class, _)) if class.ends_with("PathIsNotEmptyDirectoryException") => Ok(false),
                deleted => deleted,
            }
        })
        .await
    }

    async fn set_mode(&self, url: &Url, mode: u32) -> Result<()> {
        self.call("set the mode of", url, move |client, path| async move { client.set_permission(&path, mode).await })
            .await
    }
}

fn stat(url: Url, status: &FileStatus) -> Stat {
    let (size, modified) = (status.length as u64, status.modification_time as i64);
    Stat { url, size, modified, is_dir: status.isdir, is_symlink: false }
}

fn failure(verb: &str, name: &str, error: HdfsError) -> Error {
    // A Java message goes on with a stack trace.
    let message = |cause: &str| format!("cannot {verb} {name}: {}", cause.lines().next().unwrap_or_default());
    match error {
        HdfsError::FileNotFound(_) => Error::NotFound(name.into()),
        HdfsError::AlreadyExists(_) => Error::AlreadyExists(name.into()),
        HdfsError::UnsupportedFeature(feature) if feature.contains("encryption zone") => {
            Error::Unsupported(format!("{name} is in an HDFS encryption zone, which"))
        }
        HdfsError::RPCError(class, cause) | HdfsError::FatalRPCError(class, cause) => {
            match class.rsplit('.').next().unwrap_or_default() {
                "FileNotFoundException" => Error::NotFound(name.into()),
                "AccessControlException" | "AuthorizationException" => Error::Denied(message(&cause)),
                "DSQuotaExceededException" | "NSQuotaExceededException" => Error::Limit(message(&cause)),
                "SafeModeException" | "StandbyException" => Error::Unavailable(message(&cause)),
                _ => Error::Remote(message(&cause)),
            }
        }
        HdfsError::GSSAPIError(_, _, cause) => Error::Denied(message(&format!("{cause}. Run kinit, or use a keytab"))),
        HdfsError::SASLError(_) | HdfsError::NoSASLMechanism => Error::Denied(message(&error.to_string())),
        HdfsError::IOError(cause) => Error::Unavailable(message(&cause.to_string())),
        error => Error::Remote(message(&error.to_string())),
    }
}

struct HdfsFile {
    service: Arc<Service>,
    name: Arc<str>,
    reader: Arc<FileReader>,
}

impl RandomRead for HdfsFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.reader.file_length() as u64
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        let (service, name, reader) = (self.service.clone(), self.name.clone(), self.reader.clone());
        read_within(self, range, |range| {
            remote::spawn(async move {
                let read = reader.read_range(range.start as usize, (range.end - range.start) as usize);
                remote::whole(&name, &range, service.attempt(WITH_RETRIES, "read", &name, read).await?)
            })
        })
    }
}

struct HdfsUpload {
    hdfs: Hdfs,
    url: Url,
    name: String,
    writer: FileWriter,
}

#[async_trait]
impl Upload for HdfsUpload {
    async fn write(&mut self, bytes: Bytes) -> Result<()> {
        self.hdfs.0.attempt(WITH_RETRIES, "write", &self.name, self.writer.write_bytes(bytes)).await.map(drop)
    }

    async fn finish(&mut self) -> Result<()> {
        let close = async {
            match self.writer.hsync().await {
                // An erasure-coded file cannot be synced.
                Ok(()) | Err(HdfsError::UnsupportedFeature(_)) => self.writer.close().await,
                failed => failed,
            }
        };
        self.hdfs.0.attempt(WITH_RETRIES, "write", &self.name, close).await
    }

    async fn abort(&mut self) {
        let _ = self.hdfs.delete(&self.url).await;
    }
}
