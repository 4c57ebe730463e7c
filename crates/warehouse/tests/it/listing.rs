use std::os::unix::fs::symlink;

use skep_fs::UrlExt;
use skep_warehouse::Partition;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn files_come_in_name_order_without_hidden_ones() {
    let at = Fixture::local();
    for path in ["c", "b/z", "b/_tmp/x", "a", ".a.crc", "_SUCCESS", ".hive-staging/y", "base_rate=1/v"] {
        at.put(&format!("t/{path}"), "").await;
    }
    assert_eq!(at.read(&at.warehouse()).await.unwrap(), ["a:", "b/z:", "base_rate=1/v:", "c:"]);
    let file = at.url("t/a");
    assert_eq!(at.warehouse().list(&file, std::slice::from_ref(&file)).await.unwrap()[0][0].url, file);
}

#[tokio::test]
async fn what_would_read_short_or_twice_is_an_error() {
    let at = Fixture::local();
    let warehouse = at.warehouse();
    assert_fails(at.read(&warehouse).await, "/t does not exist");
    at.put("t/delta_0000001_0000001/bucket_00000", "").await;
    assert_fails(at.read(&warehouse).await, "delta_0000001_0000001 is not supported");
    at.files.delete(&at.url("t/delta_0000001_0000001")).await.unwrap();
    assert_fails(warehouse.list(&at.table.url, &[at.url("t/d=1")]).await, "d=1 does not exist");

    for (target, problem) in [("gone", "link does not exist"), (".", "leads in a circle")] {
        symlink(target, at.url("t/link").local_path().unwrap()).unwrap();
        assert_fails(at.read(&warehouse).await, problem);
        at.files.delete(&at.url("t/link")).await.unwrap();
    }
}

#[tokio::test]
async fn discovery_tells_partitions_from_strays() {
    let at = Fixture::local();
    for path in ["Day=1/site=a%2Fb/f", "day=__HIVE_DEFAULT_PARTITION__/site=c/f", "day=2/f", "site=x/f", "_logs/f"] {
        at.put(&format!("t/{path}"), "").await;
    }
    let found = at.warehouse().discover_partitions(&at.table.url, &["day", "site"]).await.unwrap();
    let partition = |day: Option<&str>, site: &str, path| Partition {
        values: vec![day.map(Into::into), Some(site.into())],
        location: at.url(path),
    };
    let default = partition(None, "c", "t/day=__HIVE_DEFAULT_PARTITION__/site=c");
    assert_eq!(found.partitions, [partition(Some("1"), "a/b", "t/Day=1/site=a%2Fb"), default]);
    assert_eq!(found.strays, [at.url("t/site=x"), at.url("t/day=2/f")]);
}
