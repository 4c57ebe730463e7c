use prost::Message;
use skep_model::{Error, now_millis};
use skep_snapshot::ReadOptions;
use skep_testkit::files_under;

use crate::sample::*;

#[tokio::test]
async fn a_split_table_gives_each_row_once_and_nothing_is_written() {
    let sample = Sample::with_snapshot();
    sample.write(".hbase-snapshot/.tmp/unfinished/.snapshotinfo", "");
    sample.write("hbase.id", [&b"PBUF"[..], &field(1, "the-id")].concat());
    let (root, before) = (sample.root(), files_under(sample.dir.path()));
    assert_eq!(sample.rows().await.unwrap(), ROWS);
    let listed = root.list().await.unwrap();
    assert!(matches!(&listed[..], [only] if only.name == "s" && only.table.name() == "t"));
    assert_eq!(root.schema("s").await.unwrap(), root.manifest("s").await.unwrap().schema);
    assert_eq!(root.cluster_id().await.unwrap().unwrap(), "the-id");
    assert!(matches!(root.describe("other").await, Err(Error::NotFound(what)) if what.contains("snapshot 'other'")));
    assert_eq!(files_under(sample.dir.path()), before);
}

#[tokio::test]
async fn the_older_layouts_give_the_same_rows() {
    let with_magic = |bytes: &[u8]| [b"PBUF", bytes].concat();
    for version in [Some(2), None] {
        let sample = Sample::new();
        let write = |path: String, bytes: Vec<u8>| sample.write(&format!(".hbase-snapshot/s/{path}"), bytes);
        sample.write_description(version);
        write(".tabledesc/.tableinfo.0000000001".into(), with_magic(&sample.schema.encode_to_vec()));
        write(".tabledesc/.tableinfo.0000000002.99".into(), b"PB".into());
        for region in &sample.regions {
            if version.is_some() {
                write(format!("region-manifest.{}", region.name()), region.manifest());
                continue;
            }
            write(format!("{}/.regioninfo", region.name()), with_magic(&region.info.encode_length_delimited_to_vec()));
            for (name, reference, _) in &region.files {
                write(format!("{}/f/{name}", region.name()), reference.as_deref().map_or(Vec::new(), with_magic));
            }
        }
        assert_eq!(sample.rows().await.unwrap(), ROWS);
        assert_eq!(sample.root().schema("s").await.unwrap().families.len(), 1);
    }
}

#[tokio::test]
async fn cells_expire_only_if_a_later_time_is_asked_for() {
    let sample = Sample::with_snapshot();
    let options = ReadOptions { now: Some(now_millis()), ..ReadOptions::default() };
    assert_eq!(rows(&*sample.root().open("s", &options).await.unwrap()).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn files_are_followed_into_the_archive() {
    let sample = Sample::with_snapshot();
    let source = sample.root().open("s", &ReadOptions::default()).await.unwrap();
    std::fs::rename(sample.path("data/default"), sample.path("archive/data/default")).unwrap();
    assert_eq!(rows(&*source).await.unwrap(), ROWS);
}
