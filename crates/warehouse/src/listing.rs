//! The data files of a table or partition.

use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use skep_fs::{Stat, Url, UrlExt};
use skep_model::{Error, Result};

use crate::Warehouse;
use crate::guard::resolve;
use crate::lock::{LockSite, POLL_INTERVAL};
use crate::names::{is_hidden, is_transactional_dir};
use crate::warehouse::several_at_once;

impl Warehouse {
    /// The data files in each of `locations`: the table's own, or those of its partitions. They come sorted by
    /// name, with those of a subdirectory in its place, and all from between the same two commits.
    pub async fn list(&self, table: &Url, locations: &[Url]) -> Result<Vec<Vec<Stat>>> {
        let list_all = || several_at_once(locations.iter().map(|location| self.list_location(location)).collect());
        if !self.files.try_stat(table).await?.is_some_and(|stat| stat.is_dir) {
            return list_all().await;
        }
        let (site, start) = (LockSite::new(&self.lock_dir, table)?, Instant::now());
        loop {
            // The note changes after a journal appears and before any file moves, so it betrays a whole commit
            // that falls between two looks at the journal.
            let note = site.note();
            let journal = self.settle_for_reader(table).await?;
            if let Some(unseen) = journal.as_ref().map_or(Some(Default::default()), |journal| journal.unseen(table)) {
                let listed = list_all().await;
                if self.read_journal(table).await? == journal && site.note() == note {
                    let mut listed = listed?;
                    listed.iter_mut().for_each(|files| files.retain(|file| !unseen.contains(&file.url.path_text())));
                    return Ok(listed);
                }
            }
            if start.elapsed() >= self.lock_wait {
                return Err(journal.map_or_else(
                    || Error::Unavailable(format!("{} keeps changing while it is listed", table.to_hadoop())),
                    |journal| journal.in_the_way(table),
                ));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn list_location(&self, location: &Url) -> Result<Vec<Stat>> {
        let Some(stat) = self.files.try_stat(location).await? else {
            return Err(Error::NotFound(format!("the location {}", location.to_hadoop())));
        };
        self.data_files(stat, &[]).await
    }

    /// `links` are the targets of the links that led here.
    fn data_files<'a>(&'a self, entry: Stat, links: &'a [Url]) -> BoxFuture<'a, Result<Vec<Stat>>> {
        async move {
            if !entry.is_dir {
                if entry.is_symlink && entry.size == 0 {
                    // A link to nothing must not pass for an empty file.
                    self.files.open(&entry.url).await?;
                }
                return Ok(vec![entry]);
            }
            let mut links = links.to_vec();
            if entry.is_symlink {
                let target = resolve(&entry.url)?;
                if links.contains(&target) {
                    return Err(Error::Invalid(format!("{} is a link that leads in a circle", entry.url.to_hadoop())));
                }
                links.push(target);
            }
            let mut entries = self.list_subdirectory(&entry.url).await?.unwrap_or_default();
            entries.retain(|entry| !is_hidden(&entry.name()));
            if let Some(dir) = entries.iter().find(|entry| entry.is_dir && is_transactional_dir(&entry.name())) {
                return Err(Error::Unsupported(format!("the transactional directory {}", dir.url.to_hadoop())));
            }
            let below = several_at_once(entries.into_iter().map(|entry| self.data_files(entry, &links)).collect());
            Ok(below.await?.into_iter().flatten().collect())
        }
        .boxed()
    }
}
