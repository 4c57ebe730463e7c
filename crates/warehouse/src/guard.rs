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

    pub(crate) async fn replaceable_contents(&self, table: &TableDir, dir: &Url) -> Result<Contents> {
        let refuse =
            |why: String| Error::Invalid(format!("refusing to delete the contents of {}: {why}", dir.to_hadoop()));
        let resolved = resolve(dir)?;
        if resolved.parent().is_none() {
            return Err(refuse("it is the root of a file system".into()));
        }
        for path in &self.protected {
            if path.is_within(dir) || resolve(path)?.is_within(&resolved) {
                return Err(refuse(format!("{} is protected", path.to_hadoop())));
            }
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
