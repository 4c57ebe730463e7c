use skep_fs::FileSystems;
use skep_model::*;
use skep_snapshot::{ReadOptions, Root};
use skep_testkit::files_under;
use tempfile::TempDir;

use crate::support::*;

#[tokio::test]
async fn readers_keep_their_files_through_compaction_and_drop() {
    let dir = TempDir::new().unwrap();
    let (store, other) = (open(dir.path()), open(dir.path()));
    create(&store).await;
    bulk_load(&store, "t", &[put("a", "f", 1), put("z", "g", 2)]).await.unwrap();
    mutate(&store, "t", &[put("b", "f", 3)]).await.unwrap();
    store.snapshot(&name("t"), "s", None).await.unwrap();
    let expected = contents(&store, "t").await;
    let root = Root::new(FileSystems::default(), store.root().await.unwrap());
    assert_eq!(root.cluster_id().await.unwrap().unwrap(), other.id().await.unwrap());
    let readers = [store.open(&name("t")).await.unwrap(), root.open("s", &ReadOptions::default()).await.unwrap()];

    mutate(&other, "t", &[delete("a", "f")]).await.unwrap();
    other.compact(&name("t"), true).await.unwrap();
    other.delete_snapshot("s").await.unwrap();
    other.set_enabled(&name("t"), false).await.unwrap();
    other.delete_table(&name("t")).await.unwrap();
    for reader in readers {
        assert_eq!(contents_of(&*reader).await, expected);
    }
    create(&other).await;
    open(dir.path()).writer(&name("t")).await.unwrap();
    assert_eq!(data_files(dir.path()), 0);
}

#[tokio::test]
async fn a_writer_holds_up_only_writers_of_its_table() {
    let dir = TempDir::new().unwrap();
    let (store, other) = (open(dir.path()), open(dir.path()));
    create(&store).await;
    store.create_table(&schema("u"), &[]).await.unwrap();
    mutate(&store, "t", &[put("a", "f", 1)]).await.unwrap();
    let writer = store.writer(&name("t")).await.unwrap();
    let staged = stage(&*writer, "abandoned", &[put("b", "f", 1)]).await.unwrap();

    let refusal = other.writer(&name("t")).await.err().unwrap().to_string();
    assert!(refusal.contains(&format!("table t is locked by process {}", std::process::id())), "{refusal}");
    assert_eq!(contents(&other, "t").await.len(), 1);
    other.snapshot(&name("t"), "s", None).await.unwrap();
    mutate(&other, "u", &[put("a", "f", 1)]).await.unwrap();

    drop(writer);
    other.writer(&name("t")).await.unwrap();
    assert!(!FileSystems::default().exists(&staged.url).await.unwrap());
}

#[tokio::test]
async fn reading_writes_nothing() {
    let dir = TempDir::new().unwrap();
    create(&open(dir.path())).await;
    bulk_load(&open(dir.path()), "t", &[put("a", "f", 1)]).await.unwrap();
    mutate(&open(dir.path()), "t", &[put("b", "f", 1)]).await.unwrap();
    let state = || {
        let paths = files_under(dir.path()).into_iter().chain([dir.path().into()]);
        paths.map(|path| (path.metadata().unwrap().modified().unwrap(), path)).collect::<Vec<_>>()
    };
    let before = state();
    assert_eq!(contents(&open(dir.path()), "t").await.len(), 2);
    assert_eq!(state(), before);
}
