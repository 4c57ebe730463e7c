//! Works out the moves of a commit: what leaves, and under which names the new files arrive.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;

use skep_fs::{ScratchDir, Stat, Url, UrlExt, found};
use skep_model::{Error, Result};

use crate::journal::{Arrival, Departure, Moves};
use crate::names::{copy_name, task_file, task_number};
use crate::warehouse::{DIR_MODE, several_at_once};
use crate::{TableDir, Warehouse};

/// Past this an overwrite starts the numbers again, so that they keep their leading zero.
const RESTART_NUMBERS_AT: u32 = 50_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// `000007_0`, above every number that is there. Names sort in the order of writing, and a reader that has
    /// listed an old file never opens a new one in its place.
    NextNumbers,
    /// From `000000_0`, where scripts look for it.
    FromZero,
    /// The file's own name, with `_copy_N` if that is taken.
    Own,
}

pub struct Incoming {
    pub file: Stat,
    /// The extension, or with [`Naming::Own`] the whole name.
    pub name: String,
}

#[derive(Default)]
pub struct DirChange {
    pub incoming: Vec<Incoming>,
    pub overwrite: bool,
    /// More files to delete.
    pub outgoing: Vec<Stat>,
}

pub struct Planner<'a> {
    pub warehouse: &'a Warehouse,
    pub table: &'a TableDir,
    pub staging: &'a Url,
    pub naming: Naming,
}

impl Planner<'_> {
    /// Copies the files of partitions that a rename cannot reach into staging directories of their own.
    pub async fn bring_near(&self, changes: &mut BTreeMap<Url, DirChange>) -> Result<Vec<ScratchDir>> {
        let (files, mut outposts) = (&self.warehouse.files, Vec::new());
        for (dir, change) in changes {
            let near = self.staging_near(dir)?;
            if near == *self.staging {
                continue;
            }
            outposts.push(ScratchDir::create(files, near.clone(), DIR_MODE).await?);
            for Incoming { file, .. } in change.incoming.iter_mut().filter(|new| new.file.url.is_within(self.staging)) {
                let copy = near.child(&file.name())?;
                files.copy(&file.url, &copy).await?;
                file.url = copy;
            }
        }
        Ok(outposts)
    }

    pub async fn plan(&self, changes: &BTreeMap<Url, DirChange>) -> Result<Moves> {
        let mut moves = Moves::default();
        let overwritten = changes.iter().filter(|(_, change)| change.overwrite);
        let old = overwritten.map(|(dir, _)| self.warehouse.replaceable_contents(self.table, dir));
        let mut leaving = BTreeMap::new();
        for contents in several_at_once(old.collect()).await? {
            leaving.extend(contents.files.into_iter().map(|file| (file.url.to_hadoop(), file)));
            moves.old_dirs.extend(contents.dirs);
        }
        leaving.extend(
            changes.values().flat_map(|change| &change.outgoing).map(|file| (file.url.to_hadoop(), file.clone())),
        );
        let targets: HashSet<_> = changes.keys().map(Url::to_hadoop).collect();
        moves.old_dirs.retain(|dir| !targets.contains(&dir.to_hadoop()));

        let listings = several_at_once(changes.keys().map(|dir| self.survey(dir)).collect()).await?;
        let mut made = HashSet::new();
        for ((dir, change), (entries, missing)) in changes.iter().zip(listings) {
            moves.new_dirs.extend(missing.into_iter().rev().filter(|dir| made.insert(dir.clone())));
            let staying = entries.iter().filter(|entry| !leaving.contains_key(&entry.url.to_hadoop()));
            let mut taken: HashSet<_> = staying.map(Stat::name).collect();
            let mut number = self.first_number(&entries, change);
            for Incoming { file, name } in &change.incoming {
                let mut copies = 0..;
                let next_name = || match (self.naming, copies.next()) {
                    (Naming::Own, Some(0)) => name.clone(),
                    (Naming::Own, copy) => copy_name(name, copy.unwrap_or_default()),
                    _ => {
                        number += 1;
                        task_file(number - 1, name)
                    }
                };
                let name = std::iter::repeat_with(next_name).find(|name| taken.insert(name.clone()));
                let to = dir.child(&name.unwrap_or_default())?;
                let displaced = leaving.remove(&to.to_hadoop()).map(|_| format!("displaced-{}", moves.arrivals.len()));
                let displaced = displaced.map(|name| self.staging_near(dir)?.child(&name)).transpose()?;
                moves.arrivals.push(Arrival { from: file.url.clone(), to, size: file.size, displaced });
            }
        }
        let depart = |Stat { url, size, modified, .. }| Departure { url, size, modified };
        moves.departures = leaving.into_values().map(depart).collect();
        Ok(moves)
    }

    fn staging_near(&self, dir: &Url) -> Result<Url> {
        let reachable = can_rename(self.warehouse, self.staging, dir);
        if reachable { Ok(self.staging.clone()) } else { dir.child(&self.staging.file_name()) }
    }

    fn first_number(&self, entries: &[Stat], change: &DirChange) -> u32 {
        let next = entries.iter().filter_map(|entry| task_number(&entry.name())).max().map_or(0, |last| last + 1);
        if self.naming == Naming::FromZero || (change.overwrite && next >= RESTART_NUMBERS_AT) { 0 } else { next }
    }

    /// What `dir` holds; or else it and its missing parents, from the inside out.
    async fn survey(&self, dir: &Url) -> Result<(Vec<Stat>, Vec<Url>)> {
        let files = &self.warehouse.files;
        let mut missing = Vec::new();
        for path in std::iter::successors(Some(dir.clone()), Url::parent).take_while(|path| path.parent().is_some()) {
            match files.try_stat(&path).await? {
                Some(stat) if stat.is_dir => break,
                Some(_) => return Err(not_a_directory(&path)),
                None => missing.push(path),
            }
        }
        let entries = if missing.is_empty() { found(files.list(dir).await)? } else { None };
        Ok((entries.unwrap_or_default(), missing))
    }
}

/// Whether the two paths, or their nearest parents that exist, are on one file system and one local disk.
pub fn can_rename(warehouse: &Warehouse, from: &Url, to: &Url) -> bool {
    let device = |url: &Url| url.local_path()?.ancestors().find_map(|path| Some(path.metadata().ok()?.dev()));
    warehouse.files.same_file_system(from, to) && device(from) == device(to)
}

pub fn not_a_directory(path: &Url) -> Error {
    Error::Invalid(format!("cannot write into {}, which is a file", path.to_hadoop()))
}
