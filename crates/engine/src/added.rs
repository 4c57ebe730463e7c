//! The jars, files and archives that ADD has named. Only the files have a use: TRANSFORM's scripts find them.

use std::path::PathBuf;

use skep_fs::{FileSystems, UrlExt};
use skep_hiveql::ast::ResourceKind;
use skep_model::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Added(Vec<(ResourceKind, String)>);

impl Added {
    pub fn add(&mut self, files: &FileSystems, kind: ResourceKind, paths: &[String]) -> Result<()> {
        for path in paths {
            let entry = (kind, full_path(files, kind, path)?);
            if !self.0.contains(&entry) {
                self.0.push(entry);
            }
        }
        Ok(())
    }

    /// All of the kind, if `paths` is empty.
    pub fn delete(&mut self, files: &FileSystems, kind: ResourceKind, paths: &[String]) -> Result<()> {
        let paths = paths.iter().map(|path| full_path(files, kind, path)).collect::<Result<Vec<_>>>()?;
        self.0.retain(|(own, path)| *own != kind || !(paths.is_empty() || paths.contains(path)));
        Ok(())
    }

    pub fn list(&self, kind: ResourceKind) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| *own == kind).map(|(_, path)| path.as_str())
    }

    pub fn script_files(&self) -> Vec<PathBuf> {
        self.list(ResourceKind::File).map(PathBuf::from).collect()
    }

    pub fn check_files_exist(&self) -> Result<()> {
        let missing = self.script_files().into_iter().find(|path| !path.exists());
        missing.map_or(Ok(()), |path| Err(Error::NotFound(format!("the file {}", path.display()))))
    }
}

fn full_path(files: &FileSystems, kind: ResourceKind, path: &str) -> Result<String> {
    if kind != ResourceKind::File {
        return Ok(path.into());
    }
    let url = if path.contains("://") { files.parse(path) } else { files.parse_local(path) }?;
    let remote = || Error::Unsupported("ADD FILE from a remote file system (copy it with dfs -get)".into());
    Ok(url.local_path().ok_or_else(remote)?.display().to_string())
}
