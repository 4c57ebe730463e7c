//! Reading and writing one object.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use object_store::path::Path;
use object_store::{GetOptions, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayloadMut};
use skep_model::Result;
use tokio::task::JoinSet;

use super::Bucket;
use crate::RandomRead;
use crate::read::read_within;
use crate::remote::{self, Upload};

/// An upload may have 10,000 parts, so an object may have 78 GiB.
const PART_BYTES: usize = 8 << 20;
const PARTS_IN_FLIGHT: usize = 2;

pub(super) struct S3File {
    pub bucket: Arc<Bucket>,
    pub name: Arc<str>,
    pub object: ObjectMeta,
}

impl RandomRead for S3File {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.object.size
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        let (bucket, name, key) = (self.bucket.clone(), self.name.clone(), self.object.location.clone());
        read_within(self, range, |range| {
            // The tag keeps a reader from mixing two objects that had one name.
            let options = GetOptions::new().with_range(Some(range.clone())).with_if_match(self.object.e_tag.clone());
            remote::spawn(async move {
                let read = async { bucket.store.get_opts(&key, options).await?.bytes().await };
                remote::whole(&name, &range, read.await.map_err(bucket.failure("read", &name))?)
            })
        })
    }
}

pub(super) struct S3Upload {
    bucket: Arc<Bucket>,
    name: String,
    key: Path,
    unsent: PutPayloadMut,
    /// Begun with the first full part. A smaller object is one request.
    multipart: Option<Box<dyn MultipartUpload>>,
    parts: JoinSet<object_store::Result<()>>,
}

impl S3Upload {
    pub fn new(bucket: Arc<Bucket>, name: String, key: Path) -> Self {
        Self { bucket, name, key, unsent: PutPayloadMut::new(), multipart: None, parts: JoinSet::new() }
    }

    async fn send_part(&mut self) -> object_store::Result<()> {
        self.await_parts(PARTS_IN_FLIGHT - 1).await?;
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            none => none.insert(self.bucket.store.put_multipart(&self.key).await?),
        };
        self.parts.spawn(multipart.put_part(mem::take(&mut self.unsent).freeze()));
        Ok(())
    }

    async fn await_parts(&mut self, until_left: usize) -> object_store::Result<()> {
        while self.parts.len() > until_left {
            self.parts.join_next().await.transpose()?.transpose()?;
        }
        Ok(())
    }

    async fn complete(&mut self) -> object_store::Result<()> {
        if self.multipart.is_some() && !self.unsent.is_empty() {
            self.send_part().await?;
        }
        self.await_parts(0).await?;
        match &mut self.multipart {
            Some(multipart) => multipart.complete().await.map(drop),
            None => self.bucket.store.put(&self.key, mem::take(&mut self.unsent).freeze()).await.map(drop),
        }
    }
}

#[async_trait]
impl Upload for S3Upload {
    async fn write(&mut self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            self.unsent.push(bytes.split_to(bytes.len().min(PART_BYTES - self.unsent.content_length())));
            if self.unsent.content_length() == PART_BYTES {
                self.send_part().await.map_err(self.bucket.failure("write", &self.name))?;
            }
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<()> {
        self.complete().await.map_err(self.bucket.failure("write", &self.name))
    }

    async fn abort(&mut self) {
        self.parts.shutdown().await;
        if let Some(multipart) = &mut self.multipart {
            let _ = multipart.abort().await;
        }
    }
}
