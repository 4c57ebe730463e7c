//! `LOAD DATA`: files join a table as they are.

use std::collections::BTreeMap;

use skep_fs::{Stat, Url, UrlExt};
use skep_model::{Error, Result};

use crate::guard::resolve;
use crate::names::is_hidden;
use crate::plan::{DirChange, Incoming, Naming, can_rename};
use crate::warehouse::change_several_at_once;
use crate::{Committed, Staging, TableDir, Warehouse};

#[derive(Clone, Debug)]
pub struct LoadData {
    /// A file, a directory, or a pattern in Hadoop's glob syntax.
    pub source: Url,
    /// The table's location or a partition's.
    pub dir: Url,
    /// LOCAL copies the files. Otherwise they move.
    pub keep_source: bool,
    pub overwrite: bool,
}

impl Warehouse {
    /// The files that a [`LoadData`] would take, so that the caller can check their format. None is an error.
    pub async fn load_sources(&self, source: &Url) -> Result<Vec<Stat>> {
        let mut sources = Vec::new();
        for matched in crate::glob::expand(&self.files, source).await? {
            sources.extend(if matched.is_dir { self.files.list(&matched.url).await? } else { vec![matched] });
        }
        sources.retain(|file| !is_hidden(&file.name()));
        if let Some(dir) = sources.iter().find(|entry| entry.is_dir) {
            return Err(Error::Invalid(format!("the source holds the directory {}", dir.url.to_hadoop())));
        }
        if sources.is_empty() {
            return Err(Error::Invalid(format!("no files match the path {}", source.to_hadoop())));
        }
        Ok(sources)
    }

    /// Loads all the files or, with an error, none. One whose name is taken gets `_copy_N`.
    pub async fn load_data(&self, table: &TableDir, load: &LoadData) -> Result<Committed> {
        if load.overwrite {
            self.check_overwrite(table, &load.dir).await?;
        }
        let transaction = self.begin_with(table, Naming::Own).await?;
        let mut copied = Vec::new();
        let change = self.stage_sources(table, load, &transaction.staging(), &mut copied).await;
        let mut committed =
            transaction.commit_or_abort(change.map(|change| BTreeMap::from([(load.dir.clone(), change)]))).await?;
        let delete = |source| async move { self.files.delete(source).await.map(drop) };
        let deleted = change_several_at_once(copied.iter().map(delete).collect()).await;
        committed.leftovers = committed.leftovers.or(deleted.err());
        Ok(committed)
    }

    /// `copied` gets the sources that had to be copied in order to move, and are to be deleted afterwards.
    async fn stage_sources(
        &self,
        table: &TableDir,
        load: &LoadData,
        staging: &Staging,
        copied: &mut Vec<Url>,
    ) -> Result<DirChange> {
        let mut change = DirChange { overwrite: load.overwrite, ..Default::default() };
        let own_dirs = [resolve(&table.url)?, resolve(&load.dir)?];
        let mut copies = Vec::new();
        for source in self.load_sources(&load.source).await? {
            let name = source.name();
            // A file of the table itself must be read before the commit, and leave with it.
            let place = source.url.parent().map_or(Ok(source.url.clone()), |dir| resolve(&dir)?.child(&name))?;
            let in_table = own_dirs.iter().zip([&table.url, &load.dir]).find(|(own, _)| place.is_within(own));
            if !load.keep_source && in_table.is_none() && !source.is_symlink && can_rename(self, &source.url, &load.dir)
            {
                change.incoming.push(Incoming { file: source, name });
                continue;
            }
            let copy = staging.new_file("")?;
            change.incoming.push(Incoming { file: Stat { url: copy.clone(), ..source.clone() }, name });
            copies.push((source.url.clone(), copy, source.size));
            match in_table {
                _ if load.keep_source => {}
                Some((own, spelled)) => {
                    let below = place.path_text().split_off(own.path_text().len());
                    let url = spelled.descend(below.split('/').filter(|name| !name.is_empty()))?;
                    change.outgoing.push(Stat { url, ..source });
                }
                None => copied.push(source.url),
            }
        }
        let copy = |(from, to, size): (Url, Url, u64)| async move {
            if self.files.copy(&from, &to).await? != size {
                return Err(Error::Invalid(format!("{} changed while it was loaded", from.to_hadoop())));
            }
            Ok(())
        };
        change_several_at_once(copies.into_iter().map(copy).collect()).await?;
        Ok(change)
    }
}
