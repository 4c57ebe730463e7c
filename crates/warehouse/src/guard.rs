//! Decides what may be deleted. Links are never followed below the directory in question.

use skep_fs::{Stat, Url, UrlExt, found, local_url};
use skep_model::{Error, Result};

use crate::names::{is_companion_file, is_hidden, is_output_dir, is_output_file, is_work_in_progress};
use crate::{TableDir, Warehouse};

/// What an overwrite removes.
#[derive(Default)]
pub struct Contents {
    pub files: Vec<Stat>,
    /// Each before those inside it.
    pub dirs: Vec<Url>,
}

impl Warehouse {
    /// Fails unless the contents of `dir`, the table's location or a partition's, may be replaced. A commit checks
    /// this too; calling it first refuses a statement before any work is done.
    pub async fn check_overwrite(&self, table: &TableDir, dir: &Url) -> Result<()> {
        self.replaceable_contents(table, dir).await.map(drop)
    }

    /// Fails unless a path that the user named may be deleted or moved. Nothing within one of `sealed` may.
    pub async fn check_removable(&self, entry: &Stat, sealed: &[Url]) -> Result<()> {
        let refuse = |why: String| Err(Error::Invalid(format!("refusing to remove {}: {why}", entry.url.to_hadoop())));
        let resolved = match entry.url.parent() {
            Some(parent) => resolve(&parent)?.child(&entry.name())?,
            None => entry.url.clone(),
        };
        if let Some(why) = self.protection(&entry.url, &resolved)? {
            return refuse(why);
        }
        for path in sealed {
            if resolved.is_within(&resolve(path)?) {
                return refuse(format!("{} is protected", path.to_hadoop()));
            }
        }
        if entry.is_dir && !entry.is_symlink && self.files.exists(&entry.url.child("hbase.version")?).await? {
            return refuse("it is the root directory of an HBase".into());
        }
        Ok(())
    }

    /// Why `path` is never deleted. `resolved` is the same without links.
    fn protection(&self, path: &Url, resolved: &Url) -> Result<Option<String>> {
        if resolved.parent().is_none() {
            return Ok(Some("it is the root of a file system".into()));
        }
        for protected in &self.protected {
            if protected.is_within(path) || resolve(protected)?.is_within(resolved) {
                return Ok(Some(format!("{} is protected", protected.to_hadoop())));
            }
        }
        Ok(None)
    }

    pub(crate) async fn replaceable_contents(&self, table: &TableDir, dir: &Url) -> Result<Contents> {
        let refuse =
            |why: String| Error::Invalid(format!("refusing to delete the contents of {}: {why}", dir.to_hadoop()));
        if let Some(why) = self.protection(dir, &resolve(dir)?)? {
            return Err(refuse(why));
        }
        let mut contents = Contents::default();
        match self.files.try_stat(dir).await? {
            None => return Ok(contents),
            Some(stat) if !stat.is_dir => return Err(refuse("it is a file".into())),
            Some(_) => {}
        }
        let owned = self.owns(table, dir).await?;
        let mut unvisited = vec![dir.clone()];
        while let Some(dir) = unvisited.pop() {
            for entry in found(self.files.list(&dir).await)?.unwrap_or_default() {
                let name = entry.name();
                if !owned && !is_output(&entry, &name) {
                    return Err(refuse(format!("{} was not written by skep or Hive", entry.url.to_hadoop())));
                }
                match entry.is_dir && !entry.is_symlink {
                    true if !is_hidden(&name) || name.contains('=') => {
                        contents.dirs.push(entry.url.clone());
                        unvisited.push(entry.url);
                    }
                    false if !is_hidden(&name) || is_companion_file(&name) => contents.files.push(entry),
                    _ => {}
                }
            }
        }
        Ok(contents)
    }

    /// Whether `dir` lies in a directory that skep created, with no link leading out of it.
    pub(crate) async fn owns(&self, table: &TableDir, dir: &Url) -> Result<bool> {
        Ok(table.created_by_skep
            && dir.is_within(&table.url)
            && resolve(dir)?.is_within(&resolve(&table.url)?)
            && !self.files.try_stat(&table.url).await?.is_some_and(|stat| stat.is_symlink))
    }
}

fn is_output(entry: &Stat, name: &str) -> bool {
    let by_name = if entry.is_dir { is_output_dir(name) } else { is_output_file(name) || is_companion_file(name) };
    !entry.is_symlink && (by_name || is_work_in_progress(name))
}

/// The path without links, as far as it exists.
pub fn resolve(url: &Url) -> Result<Url> {
    let Some(path) = url.local_path() else { return Ok(url.clone()) };
    let resolve_from =
        |existing: &std::path::Path| Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?));
    local_url(path.ancestors().find_map(resolve_from).as_ref().unwrap_or(&path))
}
