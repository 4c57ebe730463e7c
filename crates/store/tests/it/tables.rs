use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use skep_model::*;
use skep_store::Options;
use tempfile::TempDir;

use crate::support::*;

fn message<T>(result: Result<T>) -> String {
    result.err().expect("it fails").to_string()
}

#[tokio::test]
async fn tables_and_namespaces_come_and_go() {
    let dir = TempDir::new().unwrap();
    let store = open(&dir.path().join("store"));
    assert_eq!(store.tables().await.unwrap(), []);
    assert_eq!(message(store.open(&name("t")).await), "HBase table t does not exist");
    assert!(!dir.path().join("store").exists());

    assert_eq!(message(store.create_table(&schema("ns:t"), &[]).await), "namespace ns does not exist");
    store.create_namespace("ns").await.unwrap();
    store.create_table(&schema("ns:t"), &[]).await.unwrap();
    create(&store).await;
    assert_eq!(store.tables().await.unwrap(), [name("t"), name("ns:t")]);
    let ranges: Vec<_> = store.regions(&name("t")).await.unwrap().into_iter().map(|region| region.range).collect();
    assert_eq!(ranges, KeyRange::between_splits(&[Bytes::from("m")]));
    assert_eq!(store.describe(&name("t")).await.unwrap().families[0].attributes["COMPRESSION"], "SNAPPY");

    bulk_load(&store, "ns:t", &[put("a", "f", 1)]).await.unwrap();
    mutate(&store, "ns:t", &[put("b", "f", 1)]).await.unwrap();
    assert_eq!(contents(&store, "t").await, Contents::new());
    assert!(message(store.delete_namespace("ns").await).contains("not empty"));
    assert!(message(store.delete_table(&name("ns:t")).await).contains("must be disabled"));
    store.set_enabled(&name("ns:t"), false).await.unwrap();
    assert!(message(store.writer(&name("ns:t")).await).contains("is disabled"));
    store.delete_table(&name("ns:t")).await.unwrap();
    assert_eq!(data_files(dir.path()), 0);
    store.create_table(&schema("ns:t"), &[]).await.unwrap();
    assert_eq!(contents(&store, "ns:t").await, Contents::new());
}

#[tokio::test]
async fn bad_requests_change_nothing() {
    let dir = TempDir::new().unwrap();
    let store = open(dir.path());
    create(&store).await;
    assert_eq!(message(store.create_table(&schema("t"), &[]).await), "HBase table t already exists");
    assert!(message(store.create_table(&schema("T"), &[]).await).contains("only in case"));
    assert!(message(store.create_namespace("DEFAULT").await).contains("only in case"));
    assert!(message(store.create_table(&schema("u"), &["b".into(), "a".into()]).await).contains("ascending"));
    let family = |name: &str| FamilySchema { name: name.into(), ..FamilySchema::new("f").unwrap() };
    for bad in [family("F"), family("../x"), family("h").with("COMPRESSION", "RAR"), family("h").with("VERSIONS", 0)] {
        assert!(store.create_table(&TableSchema::new(name("u"), vec![family("f"), bad]), &[]).await.is_err());
    }
    for snapshot in ["../x", "/x", ".tmp"] {
        assert!(matches!(store.snapshot(&name("t"), snapshot, None).await, Err(Error::Invalid(_))));
        assert!(matches!(store.delete_snapshot(snapshot).await, Err(Error::Invalid(_))));
    }
    assert!(message(mutate(&store, "t", &[put("a", "f", 1), put("b", "h", 1)]).await).contains("family 'h'"));

    let writer = store.writer(&name("t")).await.unwrap();
    let fits = stage(&*writer, "1", &[put("a", "f", 1)]).await.unwrap();
    let spans = stage(&*writer, "2", &[put("a", "g", 1), put("z", "g", 1)]).await.unwrap();
    let answers = writer.adopt(&[fits, spans]).await.unwrap();
    assert!(matches!(answers[..], [Adopted::Refused(_), Adopted::Misfit]));
    assert_eq!(contents(&store, "t").await, Contents::new());
    assert_eq!(store.tables().await.unwrap(), [name("t")]);
}

#[tokio::test]
async fn a_family_that_is_removed_and_added_again_is_empty() {
    let dir = TempDir::new().unwrap();
    let store = open(dir.path());
    create(&store).await;
    bulk_load(&store, "t", &[put("a", "g", "filed")]).await.unwrap();
    mutate(&store, "t", &[put("b", "f", "kept"), put("b", "g", "logged")]).await.unwrap();
    let mut without_g = schema("t");
    without_g.families.pop();
    store.alter_table(&without_g).await.unwrap();
    store.alter_table(&schema("t")).await.unwrap();
    assert_eq!(contents(&store, "t").await, [("b/f:q".into(), "kept".into())].into());
}

#[tokio::test]
async fn a_snapshot_outlives_its_table_until_it_expires() {
    let dir = TempDir::new().unwrap();
    let time = Arc::new(AtomicI64::new(1_000_000));
    let clock = time.clone();
    let store = open_with(dir.path(), Options { clock: Arc::new(move || clock.load(Ordering::Relaxed)), ..options() });
    create(&store).await;
    bulk_load(&store, "t", &[put("a", "f", 1)]).await.unwrap();
    mutate(&store, "t", &[put("z", "g", 2)]).await.unwrap();
    let expected = contents(&store, "t").await;
    store.snapshot(&name("t"), "brief", Some(Duration::from_secs(60))).await.unwrap();
    store.snapshot(&name("t"), "lasting", None).await.unwrap();
    assert!(matches!(store.snapshot(&name("t"), "brief", None).await, Err(Error::AlreadyExists(_))));
    store.set_enabled(&name("t"), false).await.unwrap();
    store.delete_table(&name("t")).await.unwrap();

    time.fetch_add(61_000, Ordering::Relaxed);
    assert_eq!(store.snapshots().await.unwrap().len(), 1);
    assert!(matches!(store.clone_snapshot("brief", &name("t")).await, Err(Error::NotFound(_))));
    store.clone_snapshot("lasting", &name("t")).await.unwrap();
    store.delete_snapshot("lasting").await.unwrap();
    assert_eq!(contents(&store, "t").await, expected);
    assert_eq!(data_files(dir.path()), 2);
}
