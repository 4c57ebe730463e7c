use skep_model::*;
use skep_store::Options;
use tempfile::TempDir;

use crate::support::*;

/// Values that do not compress.
fn large(rows: std::ops::Range<u64>, version: u64) -> Vec<Edit> {
    let noise = |row: u64| {
        (1..=50).map(move |at| format!("{:x}", (row * 64 + at + version).wrapping_mul(0x9E37_79B9_7F4A_7C15)))
    };
    rows.map(|row| put(format!("{row:05}"), "f", noise(row).collect::<String>())).collect()
}

#[tokio::test]
async fn a_large_store_is_compacted_in_parts_and_split_in_the_middle() {
    let (dir, table, mut expected) = (TempDir::new().unwrap(), name("t"), Contents::new());
    let store = open(dir.path());
    let family = FamilySchema::new("f").unwrap().with("COMPRESSION", "NONE");
    store.create_table(&TableSchema::new(table.clone(), vec![family]), &[]).await.unwrap();
    let markers = (0..5000).step_by(7).map(|row| delete(format!("{row:05}"), "f")).collect();
    for edits in [large(0..4000, 0), large(2000..5000, 1), markers] {
        bulk_load(&store, "t", &edits).await.unwrap();
        apply(&mut expected, &edits);
    }
    store.compact(&table, true).await.unwrap();
    assert_eq!(data_files(dir.path()), 1);
    let middle = store.middle_key(&table, b"").await.unwrap().unwrap();
    assert!((&b"02000"[..]..&b"03000"[..]).contains(&&middle[..]), "{middle:?}");
    store.split_at(&table, &middle).await.unwrap();
    assert_eq!((store.regions(&table).await.unwrap().len(), data_files(dir.path())), (2, 2));
    assert!(contents(&store, "t").await == expected);
}

#[tokio::test]
async fn lookups_share_a_cache_that_keeps_to_its_size() {
    const CACHE_BYTES: usize = 200_000;
    let dir = TempDir::new().unwrap();
    let store = open_with(dir.path(), Options { cache_bytes: CACHE_BYTES as u64, ..options() });
    create(&store).await;
    let edits = large(0..800, 0);
    bulk_load(&store, "t", &edits).await.unwrap();
    contents(&store, "t").await;
    assert_eq!(store.cache_usage().bytes, 0, "a scan passes it by");
    for (row, .., value) in edits.iter().step_by(20) {
        let selector = store.selector(&name("t"), Selection::default()).await.unwrap();
        assert_eq!(selector.newest(row.as_bytes(), Column::one("f", "q")).await.unwrap().unwrap().1, value);
        assert!(store.cache_usage().bytes <= CACHE_BYTES);
    }
    let usage = store.cache_usage();
    assert!(usage.misses > 5 && usage.hits > 2 * usage.misses, "{usage:?}");
}

#[tokio::test]
async fn a_family_has_its_own_compaction_settings() {
    let dir = TempDir::new().unwrap();
    let (store, mut schema) = (open(dir.path()), schema("t"));
    schema.families[0].configuration.insert("hbase.hstore.compaction.min".into(), "5".into());
    store.create_table(&schema, &[]).await.unwrap();
    for value in 0..4 {
        bulk_load(&store, "t", &[put("a", "f", value), put("a", "g", value)]).await.unwrap();
    }
    store.compact(&name("t"), false).await.unwrap();
    assert_eq!(data_files(dir.path()), 4 + 1);
    schema.attributes.insert("hbase.hstore.compaction.ratio".into(), "high".into());
    assert!(store.alter_table(&schema).await.unwrap_err().to_string().contains("ratio=high"));
}
