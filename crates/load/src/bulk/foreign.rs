//! A directory of HFiles that something else wrote: `DIR/FAMILY/NAME`, as HBase's own loader expects.

use bytes::Bytes;
use skep_fs::{FileSystems, Stat, Url, UrlExt};
use skep_hfile::{HFile, check};
use skep_model::{Error, Excerpt, Progress, Result, Staged};

/// Files that are sound. A load copies them, and leaves them as they are.
pub struct ForeignFiles(pub(super) Vec<Staged>);

impl ForeignFiles {
    /// Reads every file whole, since a RegionServer would take a damaged one.
    pub async fn examine(files: &FileSystems, dir: &Url, progress: &Progress) -> Result<Self> {
        let mut found = Vec::new();
        for family in visible(files, dir).await? {
            if !family.is_dir {
                return Err(Error::Invalid(format!(
                    "{} is not a family's directory: the files must lie in DIR/FAMILY",
                    family.url.to_hadoop()
                )));
            }
            found.extend(visible(files, &family.url).await?.into_iter().map(|file| (family.name(), file)));
        }
        progress.begin("checking HFiles");
        progress.expect(found.iter().map(|(_, file)| file.size).sum());
        let mut staged = Vec::new();
        for (family, file) in found {
            staged.extend(examine_file(files, family, file.url).await?);
            progress.advance(0, file.size);
        }
        if staged.is_empty() {
            return Err(Error::Invalid(format!("{} holds no HFile with a cell", dir.to_hadoop())));
        }
        Ok(Self(staged))
    }

    pub fn families(&self) -> Vec<String> {
        self.0.iter().map(|file| file.family.clone()).collect()
    }
}

/// Without `_SUCCESS`, checksum files and the like.
async fn visible(files: &FileSystems, dir: &Url) -> Result<Vec<Stat>> {
    Ok(files.list(dir).await?.into_iter().filter(|entry| !entry.name().starts_with(['_', '.'])).collect())
}

/// `None` if it has no cells.
async fn examine_file(files: &FileSystems, family: String, url: Url) -> Result<Option<Staged>> {
    let file = HFile::open(files.open(&url).await?).await?;
    file.require_cell_order()?;
    let cells = check(&file).await?.cells;
    let Some((first, last)) = file.first_key().zip(file.info().last_key()) else { return Ok(None) };
    let refuse = |why: String| Err(Error::Invalid(format!("{} cannot be loaded: {why}", file.name())));
    if let Some(key) = [first, last].iter().find(|key| key.family != family.as_bytes()) {
        return refuse(format!("its cells are of family {}, not {family}", Excerpt(key.family)));
    }
    if file.info().time_range().is_some_and(|times| *times.end() == i64::MAX) {
        return refuse("a cell has the timestamp 2^63-1, which would hide every later write".into());
    }
    let [first_row, last_row] = [first.row, last.row].map(Bytes::copy_from_slice);
    Ok(Some(Staged { url, family, first_row, last_row, bytes: file.byte_count(), cells }))
}
