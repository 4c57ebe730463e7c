//! An S3 bucket as a tree of files.
//!
//! A directory is a prefix that some key has. To make an empty one we put the marker `NAME_$folder$`, as EMR does.
//! Hadoop's S3A hides those from listings. Its own marker, `NAME/`, is understood too, but cannot be deleted.

pub(crate) mod credentials;
mod object;
mod settings;

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, future, stream};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use skep_model::{Config, Error, Result};
use tokio::sync::OnceCell;
use url::Url;

use self::object::{S3File, S3Upload};
use crate::driver::{Driver, Sink, Stat};
use crate::path::append;
use crate::remote::{self, FIRST_CONTACT, UploadSink, within};
use crate::{FileWriter, RandomRead, UrlExt, found};

const MARKER_SUFFIX: &str = "_$folder$";
/// The most that one request may copy.
const MAX_COPY_BYTES: u64 = 5 << 30;
const COPIES_IN_FLIGHT: usize = 8;

type StoreResult<T> = object_store::Result<T>;

pub(crate) struct S3(Arc<Bucket>);

struct Bucket {
    store: AmazonS3,
    /// For messages.
    peer: String,
    secrets: Vec<String>,
    contacted: OnceCell<()>,
}

impl S3 {
    pub fn new(url: &Url, config: &Config) -> Result<Self> {
        let name = url.host_str().ok_or_else(|| Error::Invalid(format!("{} names no bucket", url.to_hadoop())))?;
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, _)| name.starts_with("AWS_") || name == "HOME");
        let settings::Settings { builder, endpoint, secrets } = settings::read(name, config, &variables.collect())?;
        let store = builder.build().map_err(|error| {
            Error::Invalid(format!("the settings for the bucket {name} are wrong: {}", explain(&error, &secrets)))
        })?;
        Ok(Self(Arc::new(Bucket { store, peer: format!("S3 at {endpoint}"), secrets, contacted: OnceCell::new() })))
    }

    /// Runs `work` on the network runtime, with the key of `url`. The library bounds each request and its retries.
    async fn call<T: Send + 'static, F: Future<Output = StoreResult<T>> + Send>(
        &self,
        verb: &'static str,
        url: &Url,
        work: impl FnOnce(Arc<Bucket>, Path) -> F + Send + 'static,
    ) -> Result<T> {
        let (bucket, name, key) = (self.0.clone(), url.to_hadoop(), key_of(url)?);
        remote::spawn(async move {
            let contact = async {
                match bucket.store.head(&marker(&key).map_err(bucket.failure(verb, &name))?).await {
                    Err(error @ object_store::Error::Generic { .. }) => Err(bucket.failure(verb, &name)(error)),
                    _answered => Ok(()),
                }
            };
            bucket.contacted.get_or_try_init(|| within(FIRST_CONTACT, &bucket.peer, contact)).await?;
            work(bucket.clone(), key).await.map_err(bucket.failure(verb, &name))
        })
        .await
    }

    /// Every object that makes up the file or directory at `url`.
    async fn objects(&self, url: &Url) -> Result<Vec<ObjectMeta>> {
        let objects = self.call("list", url, |bucket, key| async move {
            let mut objects: Vec<_> = bucket.store.list(Some(&key)).try_collect().await?;
            objects.extend(bucket.head(&key).await?);
            objects.extend(bucket.head(&marker(&key)?).await?);
            Ok(objects)
        });
        Some(objects.await?).filter(|objects| !objects.is_empty()).ok_or_else(|| Error::NotFound(url.to_hadoop()))
    }

    async fn copy_object(&self, object: ObjectMeta, from: &Url, to: &Url) -> Result<()> {
        let rest = &object.location.as_ref()[key_of(from)?.as_ref().len()..];
        let target = Path::parse(format!("{}{rest}", key_of(to)?)).map_err(Error::internal)?;
        if object.size > MAX_COPY_BYTES {
            let sink = UploadSink::start(S3Upload::new(self.0.clone(), to.to_hadoop(), target));
            let source = Arc::new(S3File { bucket: self.0.clone(), name: from.to_hadoop().into(), object });
            return FileWriter { url: to.clone(), sink, written: 0, faults: None }.fill_from(source).await.map(drop);
        }
        self.call("copy", from, move |bucket, _| async move {
            match bucket.store.copy(&object.location, &target).await {
                // A marker `NAME/`, listed without its slash.
                Err(object_store::Error::NotFound { .. }) if object.size == 0 => Ok(()),
                copied => copied,
            }
        })
        .await
    }

    async fn delete_objects(&self, url: &Url, objects: Vec<ObjectMeta>) -> Result<()> {
        self.call("delete", url, |bucket, _| async move {
            let keys = stream::iter(objects.into_iter().map(|object| Ok(object.location))).boxed();
            bucket.store.delete_stream(keys).try_for_each(|_| future::ok(())).await
        })
        .await
    }

    async fn refuse_existing(&self, url: &Url) -> Result<()> {
        match found(self.stat(url).await)? {
            Some(_) => Err(Error::AlreadyExists(url.to_hadoop())),
            None => Ok(()),
        }
    }
}

impl Bucket {
    async fn head(&self, key: &Path) -> StoreResult<Option<ObjectMeta>> {
        match self.store.head(key).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            object => object.map(Some),
        }
    }

    async fn is_dir(&self, key: &Path) -> StoreResult<bool> {
        Ok(self.store.list(Some(key)).try_next().await?.is_some() || self.head(&marker(key)?).await?.is_some())
    }

    fn failure(&self, verb: &str, name: &str) -> impl FnOnce(object_store::Error) -> Error {
        use object_store::Error::{NotFound, PermissionDenied, Precondition, Unauthenticated};
        move |error| {
            let message = format!("cannot {verb} {name} ({}): {}", self.peer, explain(&error, &self.secrets));
            match error {
                NotFound { .. } => Error::NotFound(name.into()),
                PermissionDenied { .. } | Unauthenticated { .. } => Error::Denied(message),
                Precondition { .. } => Error::Remote(format!("{name} was replaced while it was being read")),
                _ => Error::Remote(message),
            }
        }
    }
}

#[async_trait]
impl Driver for S3 {
    async fn stat(&self, url: &Url) -> Result<Stat> {
        let own = url.clone();
        let stat = self.call("look up", url, |bucket, key| async move {
            if key.is_root() {
                return bucket.store.list(None).try_next().await.map(|_| Some(directory(own)));
            }
            Ok(match bucket.head(&key).await? {
                Some(object) if object.size > 0 => Some(file(own, &object)),
                _ if bucket.is_dir(&key).await? => Some(directory(own)),
                object => object.map(|object| file(own, &object)),
            })
        });
        stat.await?.ok_or_else(|| Error::NotFound(url.to_hadoop()))
    }

    async fn list(&self, dir: &Url) -> Result<Vec<Stat>> {
        let listing = self
            .call("list", dir, |bucket, key| async move { bucket.store.list_with_delimiter(Some(&key)).await })
            .await?;
        let own = key_of(dir)?;
        let mut dirs: Vec<_> = listing.common_prefixes.iter().filter_map(Path::filename).collect();
        let mut entries = Vec::new();
        for object in listing.objects.iter().filter(|object| object.location != own) {
            let name = object.location.filename().unwrap_or_default();
            match name.strip_suffix(MARKER_SUFFIX) {
                Some(name) => dirs.push(name),
                None => entries.push(file(append(dir, name.as_bytes()), object)),
            }
        }
        dirs.sort_unstable();
        dirs.dedup();
        entries.extend(dirs.into_iter().filter_map(|name| dir.child(name).ok()).map(directory));
        if entries.is_empty() && !self.stat(dir).await?.is_dir {
            return Err(Error::Invalid(format!("{} is not a directory", dir.to_hadoop())));
        }
        Ok(entries)
    }

    async fn open(&self, url: &Url) -> Result<Arc<dyn RandomRead>> {
        let object = self.call("open", url, |bucket, key| async move { bucket.store.head(&key).await }).await?;
        Ok(Arc::new(S3File { bucket: self.0.clone(), name: url.to_hadoop().into(), object }))
    }

    async fn create(&self, url: &Url) -> Result<Box<dyn Sink>> {
        if self.call("create", url, |bucket, key| async move { bucket.head(&key).await }).await?.is_some() {
            return Err(Error::AlreadyExists(url.to_hadoop()));
        }
        Ok(UploadSink::start(S3Upload::new(self.0.clone(), url.to_hadoop(), key_of(url)?)))
    }

    async fn mkdirs(&self, dir: &Url, _mode: u32) -> Result<()> {
        match found(self.stat(dir).await)? {
            Some(stat) if stat.is_dir => Ok(()),
            Some(_) => Err(Error::AlreadyExists(dir.to_hadoop())),
            None => {
                self.call("create the directory", dir, |bucket, key| async move {
                    bucket.store.put(&marker(&key)?, PutPayload::new()).await.map(drop)
                })
                .await
            }
        }
    }

    async fn rename(&self, from: &Url, to: &Url) -> Result<()> {
        let objects = self.objects(from).await?;
        self.refuse_existing(to).await?;
        if to.is_within(from) {
            return Err(Error::Invalid(format!("cannot move {} into itself", from.to_hadoop())));
        }
        stream::iter(objects.clone())
            .map(Ok)
            .try_for_each_concurrent(COPIES_IN_FLIGHT, |object| self.copy_object(object, from, to))
            .await?;
        self.delete_objects(from, objects).await
    }

    async fn delete(&self, url: &Url) -> Result<()> {
        self.delete_objects(url, self.objects(url).await?).await
    }

    async fn delete_if_empty(&self, dir: &Url) -> Result<bool> {
        self.call("delete", dir, |bucket, key| async move {
            let marker = marker(&key)?;
            let empty =
                bucket.store.list(Some(&key)).try_next().await?.is_none() && bucket.head(&marker).await?.is_some();
            if empty { bucket.store.delete(&marker).await.map(|()| true) } else { Ok(false) }
        })
        .await
    }
}

fn key_of(url: &Url) -> Result<Path> {
    Path::parse(url.path_text())
        .map_err(|cause| Error::Invalid(format!("{} cannot be on S3: {cause}", url.to_hadoop())))
}

fn marker(dir: &Path) -> StoreResult<Path> {
    Ok(Path::parse(format!("{dir}{MARKER_SUFFIX}"))?)
}

fn file(url: Url, object: &ObjectMeta) -> Stat {
    Stat { url, size: object.size, modified: object.last_modified.timestamp_millis(), is_dir: false, is_symlink: false }
}

fn directory(url: Url) -> Stat {
    Stat { url, size: 0, modified: 0, is_dir: true, is_symlink: false }
}

/// The cause in brief. A refusal's body may repeat the request with its keys, so only its code and message are kept.
fn explain(error: &object_store::Error, secrets: &[String]) -> String {
    let text = error.to_string();
    let element = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0);
    let innermost = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
    let cause = match element("Code") {
        Some(code) => format!("{code}: {}", element("Message").unwrap_or_default()),
        None => innermost.map(ToString::to_string).unwrap_or_default(),
    };
    let cause = secrets.iter().fold(cause, |cause, secret| cause.replace(secret, "***"));
    cause.lines().next().unwrap_or_default().trim_end_matches([':', ' ']).to_owned()
}
