//! A store file, which HBase may move to its archive at any moment.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use skep_fs::{FileSystems, RandomRead, Url, UrlExt};
use skep_model::{Error, Result};

use crate::{Location, Root};

pub(crate) const ARCHIVE: &[&str] = &["archive"];
/// The directories above `data` that a file may be in, in the order of search.
pub(crate) const STORE_AREAS: &[&[&str]] = &[&[], ARCHIVE, &[".tmp"], &["mobdir"]];
pub(crate) const MOB_AREAS: &[&[&str]] = &[&["mobdir"], ARCHIVE];

pub(crate) fn place(root: &Url, area: &[&str], family: &str, location: &Location) -> Result<Url> {
    let Location { table, region, file } = location;
    root.descend(area)?.descend(["data", table.namespace(), table.name(), region, family, file])
}

/// Opens the file in the first of `areas` that has it.
pub(crate) async fn open(
    root: &Root,
    areas: &[&[&str]],
    family: &str,
    location: &Location,
    size: Option<u64>,
) -> Result<Arc<dyn RandomRead>> {
    let places = areas.iter().map(|area| place(&root.url, area, family, location)).collect::<Result<_>>()?;
    let search = Search { files: root.files.clone(), places };
    let file = search.run(size).await?;
    // An open local file stays readable wherever it goes.
    if !file.is_remote() {
        return Ok(file);
    }
    let (name, len) = (file.name().into(), file.len());
    Ok(Arc::new(MovingFile { name, len, shared: Arc::new((search, Mutex::new(file))) }))
}

struct Search {
    files: FileSystems,
    places: Vec<Url>,
}

impl Search {
    async fn run(&self, size: Option<u64>) -> Result<Arc<dyn RandomRead>> {
        let mut denied = None;
        // Twice, since a file can move to a place that was just looked at.
        for place in [&self.places, &self.places].into_iter().flatten() {
            match (self.files.open(place).await, size) {
                (Ok(file), Some(size)) if file.len() != size => {
                    let problem = format!("it has {} bytes, but the snapshot lists {size}", file.len());
                    return Err(Error::corrupt(file.name(), file.len().min(size), problem));
                }
                (Err(Error::NotFound(_)), _) => {}
                (Err(error @ Error::Denied(_)), _) => denied = denied.or(Some(error)),
                (Err(Error::Io { action, source }), _) if source.kind() == std::io::ErrorKind::PermissionDenied => {
                    denied = denied.or(Some(Error::Io { action, source }));
                }
                (opened, _) => return opened,
            }
        }
        let missing = || format!("the snapshot's file {} (also sought in the archive)", self.places[0].to_hadoop());
        Err(denied.unwrap_or_else(|| Error::NotFound(missing())))
    }
}

struct MovingFile {
    name: String,
    len: u64,
    /// With the file where it was last found.
    shared: Arc<(Search, Mutex<Arc<dyn RandomRead>>)>,
}

impl RandomRead for MovingFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> u64 {
        self.len
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        let (shared, len) = (self.shared.clone(), self.len);
        let mut read = shared.1.lock().read_range(range.clone());
        Box::pin(async move {
            let (search, current) = &*shared;
            for _ in &search.places {
                match read.await {
                    Err(Error::NotFound(_)) => {}
                    result => return result,
                }
                let file = search.run(Some(len)).await?;
                read = file.read_range(range.clone());
                *current.lock() = file;
            }
            read.await
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An object that was deleted after it was opened.
    struct Gone;

    impl RandomRead for Gone {
        fn name(&self) -> &str {
            "gone"
        }

        fn len(&self) -> u64 {
            5
        }

        fn is_remote(&self) -> bool {
            true
        }

        fn read_range(&self, _: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
            Box::pin(async { Err(Error::NotFound("gone".into())) })
        }
    }

    #[tokio::test]
    async fn a_read_resumes_where_the_file_went() {
        let dir = tempfile::tempdir().unwrap();
        let places = ["live", "archived"].map(|name| skep_fs::local_url(dir.path().join(name)).unwrap());
        let search = Search { files: FileSystems::default(), places: places.into() };
        let file = MovingFile { name: String::new(), len: 5, shared: Arc::new((search, Mutex::new(Arc::new(Gone)))) };
        assert!(matches!(file.read_range(1..3).await, Err(Error::NotFound(name)) if name.contains("/live")));
        std::fs::write(dir.path().join("archived"), "abcde").unwrap();
        assert_eq!(file.read_range(1..3).await.unwrap(), "bc");
    }
}
