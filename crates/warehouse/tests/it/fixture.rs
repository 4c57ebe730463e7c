use std::time::Duration;

use skep_fs::{FileSystems, Url, UrlExt, found, local_url};
use skep_model::Result;
use skep_warehouse::{Change, Committed, TableDir, Transaction, Warehouse};
use tempfile::TempDir;

/// A directory of the test's own, in which the table is `t`.
pub struct Fixture {
    pub files: FileSystems,
    pub root: Url,
    pub table: TableDir,
    pub home: TempDir,
}

/// A directory below the table, the contents of its new files, and whether they overwrite.
pub type Write<'a> = (&'a str, &'a [&'a str], bool);

impl Fixture {
    pub fn local() -> Self {
        let home = TempDir::new().unwrap();
        Self::with_home(FileSystems::default(), local_url(home.path().join("data")).unwrap(), home)
    }

    pub fn under(files: &FileSystems, parent: &Url) -> Self {
        Self::with_home(files.clone(), parent.child(&skep_testkit::unique("w")).unwrap(), TempDir::new().unwrap())
    }

    fn with_home(files: FileSystems, root: Url, home: TempDir) -> Self {
        Self { files, table: TableDir { url: root.child("t").unwrap(), created_by_skep: true }, root, home }
    }

    pub fn warehouse(&self) -> Warehouse {
        self.warehouse_on(self.files.clone())
    }

    pub fn warehouse_on(&self, files: FileSystems) -> Warehouse {
        let protected = vec![self.url("safe/hbase")];
        Warehouse::new(files, self.home.path().join("locks"), protected).with_lock_wait(Duration::from_millis(200))
    }

    pub fn url(&self, path: &str) -> Url {
        self.root.descend(path.split_terminator('/')).unwrap()
    }

    pub async fn put(&self, path: &str, text: &str) {
        self.files.mkdirs(&self.url(path).parent().unwrap(), 0o755).await.unwrap();
        self.files.write(&self.url(path), text.to_owned()).await.unwrap();
    }

    pub async fn stage(&self, transaction: &Transaction, writes: &[Write<'_>]) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for &(dir, texts, overwrite) in writes {
            let mut files = Vec::new();
            for &text in texts {
                let file = transaction.staging().new_file("")?;
                self.files.write(&file, text.to_owned()).await?;
                files.push(file);
            }
            changes.push(Change { dir: self.url(&format!("t/{dir}")), files, overwrite });
        }
        Ok(changes)
    }

    pub async fn write(&self, warehouse: &Warehouse, writes: &[Write<'_>]) -> Result<Committed> {
        let transaction = warehouse.begin(&self.table).await?;
        let changes = self.stage(&transaction, writes).await?;
        transaction.commit(changes).await
    }

    /// `path:text` for each file that a query of the table reads.
    pub async fn read(&self, warehouse: &Warehouse) -> Result<Vec<String>> {
        let mut shown = Vec::new();
        for file in warehouse.list(&self.table.url, std::slice::from_ref(&self.table.url)).await?.concat() {
            shown.push(self.show(&self.table.url, &file.url).await);
        }
        Ok(shown)
    }

    /// `path:text` for each file below `dir`, hidden or not, and `path/` for each empty directory.
    pub async fn on_disk(&self, dir: &str) -> Vec<String> {
        let top = self.url(dir);
        let (mut shown, mut unvisited) = (Vec::new(), vec![top.clone()]);
        while let Some(dir) = unvisited.pop() {
            // The testbed's S3 goes on showing directories that are gone.
            let Some(entries) = found(self.files.list(&dir).await).unwrap() else { continue };
            if entries.is_empty() && dir != top {
                shown.push(format!("{}/", &dir.path_text()[top.path_text().len() + 1..]));
            }
            for entry in entries.into_iter().filter(|entry| entry.name() != ".skep-keep") {
                if entry.is_dir { unvisited.push(entry.url) } else { shown.push(self.show(&top, &entry.url).await) }
            }
        }
        shown.sort();
        shown
    }

    async fn show(&self, top: &Url, file: &Url) -> String {
        let text = self.files.read(file).await.unwrap();
        format!("{}:{}", &file.path_text()[top.path_text().len() + 1..], String::from_utf8_lossy(&text))
    }
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = result.err().expect("it fails").to_string();
    assert!(message.contains(expected), "{message}");
}
