//! A table at one instant, kept whole for its reader.
//!
//! Each set of files has a view file that names them, and a sweep spares the files of any view that is pinned.

use std::sync::Arc;

use bytes::Bytes;
use itertools::Itertools;
use skep_fs::{Pin, Url, UrlExt};
use skep_model::{Result, TableName};
use skep_region::{FileSource, ReadOptions, RegionFiles, StoreFile};

use crate::creation::PRIVATE;
use crate::store::TABLES;
use crate::sweep::VIEW_PREFIX;
use crate::table::{DataFile, Table, unique_name};
use crate::{Store, pending};

pub(crate) struct View {
    pub table: Table,
    pub pending: Vec<Bytes>,
    pub pin: Option<Pin>,
}

impl Store {
    /// The pin is taken within the transaction, so no commit, and hence no sweep, can come before it.
    pub(crate) fn view(&self, name: &TableName) -> Result<View> {
        self.read_table(name, |db, mut table| {
            let pin =
                if table.view.is_empty() { None } else { Pin::take(&self.table_url(&table.dir)?.child(&table.view)?)? };
            Ok(View { pending: db.pending(&mut table)?, table, pin })
        })
    }

    pub(crate) fn source(&self, View { table, pending, pin }: View) -> Result<FileSource> {
        let dir = Arc::new(FileDir { store: self.clone(), url: self.table_url(&table.dir)?, _pin: pin });
        let regions =
            pending::by_region(&pending, &table)?.into_iter().enumerate().map(|(region, memory)| RegionFiles {
                range: table.range(region),
                files: table.regions[region].files.iter().map(|file| dir.store_file(file)).collect(),
                memory,
            });
        let options = ReadOptions { cache: Some(self.0.cache.clone()), ..ReadOptions::at(self.now()) };
        FileSource::new(table.schema()?, regions.collect(), options)
    }

    pub(crate) async fn make_table_dir(&self, table: &Table) -> Result<Url> {
        let dir = self.table_url(&table.dir)?;
        self.files().mkdirs(&dir, PRIVATE).await?;
        Ok(dir)
    }

    /// Gives the table a view of its files, and makes their names durable. It is then fit to commit.
    pub(crate) async fn write_view(&self, table: &mut Table) -> Result<()> {
        let dir = self.table_url(&table.dir)?;
        if table.view.is_empty() {
            for parent in [self.url(), &self.url().child(TABLES)?] {
                self.files().sync_dir(parent).await?;
            }
        }
        table.view = format!("{VIEW_PREFIX}{}", unique_name());
        let names = table.file_names().into_iter().join("\n");
        self.files().write(&dir.child(&table.view)?, names).await?;
        self.files().sync_dir(&dir).await
    }
}

/// A directory of HFiles, with the pin that keeps them there.
pub(crate) struct FileDir {
    pub store: Store,
    pub url: Url,
    pub _pin: Option<Pin>,
}

impl FileDir {
    pub fn store_file(self: &Arc<Self>, file: &DataFile) -> StoreFile {
        let (dir, name) = (self.clone(), file.name.clone());
        let open = move || {
            let (dir, url) = (dir.clone(), dir.url.child(&name));
            Box::pin(async move { dir.store.files().open(&url?).await }) as _
        };
        StoreFile {
            family: file.family.clone(),
            name: file.name.clone(),
            size: file.size,
            half: None,
            open: Arc::new(open),
        }
    }
}
