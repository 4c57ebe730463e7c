use std::sync::Arc;

use bytes::Bytes;
use skep_client::Cluster;
use skep_fs::FileSystems;
use skep_model::FamilySchema;
use skep_testkit::{Bed, unique};

use crate::bulk::Target;
use crate::model::schema;

async fn create(bed: &Bed, shape: impl Fn(FamilySchema) -> FamilySchema, splits: &[Bytes]) -> (Cluster, Target) {
    let (cluster, schema) = (Cluster::new(&bed.config()).unwrap(), schema(&unique("load"), shape));
    let target = Target::create(FileSystems::new(bed.config()), Arc::new(cluster.clone()), &schema, splits).await;
    (cluster, target)
}

async fn delete(target: Target) {
    target.backend.set_enabled(&target.table, false).await.unwrap();
    target.backend.delete_table(&target.table).await.unwrap();
}

mod quick {
    use rand::prelude::*;
    use skep_load::{PutOptions, put};
    use skep_model::{Cell, CellKind, Durability, Key, Progress, SERVER_TIME, now_millis};

    use super::*;
    use crate::model::{Input, assert_fails};

    async fn write(target: &Target, row: &str, timestamp: i64, kind: CellKind, value: &str) {
        let key = Key { row: row.as_bytes(), family: b"f", qualifier: b"a", timestamp, kind };
        let cells = [Cell { key, value: value.as_bytes() }].into_iter().collect();
        target.writer().await.mutate(cells, Durability::SyncWal).await.unwrap();
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn puts_and_loads_give_hbase_the_models_cells() {
        let shape = |family: FamilySchema| match &*family.name {
            "f" => family.with("VERSIONS", 10).with("COMPRESSION", "SNAPPY").with("BLOOMFILTER", "ROWCOL"),
            _ => family.with("VERSIONS", 10).with("DATA_BLOCK_ENCODING", "FAST_DIFF").with("BLOCKSIZE", 1024),
        };
        let (_, mut target) = create(&Bed::shared(), shape, &["a".into(), "b".into()]).await;
        let (dir, mut expected) = (tempfile::tempdir().unwrap(), std::collections::BTreeMap::new());
        for seed in 0..6 {
            let (input, timestamp) = (Input::random(&mut StdRng::seed_from_u64(seed)), 100 + seed as i64);
            if seed % 2 == 0 {
                let options = PutOptions { timestamp: Some(timestamp), ..PutOptions::default() };
                let sorted = input.sort(50_000, dir.path()).await;
                put(&sorted, &*target.writer().await, options, &Progress::default()).await.unwrap();
            } else {
                target.options.timestamp = Some(timestamp);
                target.load(target.writer().await, &input).await.unwrap();
            }
            expected.extend(input.expected(timestamp).0);
            assert!(target.cells().await.into_iter().eq(expected.clone()), "seed {seed}");
        }
        delete(target).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn a_load_takes_its_turn_among_puts_and_deletes() {
        let (_, target) = create(&Bed::shared(), |family| family, &[]).await;
        let future = now_millis() + 3_600_000;
        write(&target, "00000", SERVER_TIME, CellKind::PUT, "before").await;
        write(&target, "00001", SERVER_TIME, CellKind::DELETE_COLUMN, "").await;
        write(&target, "00002", future, CellKind::DELETE_COLUMN, "").await;
        write(&target, "00003", future, CellKind::PUT, "future").await;
        let (report, _) = target.load(target.writer().await, &Input::numbered(5, 1)).await.unwrap();
        write(&target, "00004", SERVER_TIME, CellKind::PUT, "after").await;

        let found = report.read_back;
        assert_eq!((found.sampled, found.behind_newer_cells, found.deleted_or_expired), (10, 1, 1));
        let of_f = target.cells().await.into_iter().filter(|(place, _)| place.1 == b"f");
        let values: Vec<_> = of_f.map(|(_, value)| String::from_utf8(value).unwrap()).collect();
        assert_eq!(values, ["value 0", "value 1", "future", "after"]);
        delete(target).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn loads_stop_before_a_store_would_block() {
        let held_back = |family: FamilySchema| {
            family.with("hbase.hstore.blockingStoreFiles", 6).with("hbase.hstore.compaction.min", 100)
        };
        let ((_, target), input) = (create(&Bed::shared(), held_back, &[]).await, Input::numbered(5, 1));
        for _ in 0..2 {
            target.load(target.writer().await, &input).await.unwrap();
        }
        assert_fails(target.load(target.writer().await, &input).await, "has 2 files and the load would add 1");
        delete(target).await;
    }
}

mod full {
    use skep_fs::UrlExt;
    use skep_model::Progress;

    use super::*;
    use crate::bulk::eighths;
    use crate::model::Input;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn files_load_whole_on_hdfs_after_their_region_has_split_into_eight() {
        let bed = Bed::start(&["--hdfs"]);
        let (cluster, target) = create(&bed, |family| family.with("COMPRESSION", "SNAPPY"), &[]).await;
        let input = Input::numbered(80_000, 4);
        let (staged, stamp) = target.stage(target.writer().await, &input).await.unwrap();
        assert_eq!(staged.files().len(), 2);
        for key in eighths(80_000) {
            cluster.split(&target.table, &key).await.unwrap();
        }
        assert_eq!(staged.commit(&Progress::default()).await.unwrap().files.len(), 16);
        assert!(target.cells().await == input.expected(stamp).0);
        let staging = target.writer().await.staging().await.unwrap();
        let left = target.files.list(&staging).await.unwrap();
        assert!(left.iter().all(|entry| !entry.url.file_name().starts_with("skep-load")), "{left:?}");
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn placement_puts_the_only_replica_beside_its_region_server() {
        const ROWS: usize = 18_000;
        let bed = Bed::start(&["--hdfs", "--datanodes", "3"]);
        let splits: Vec<_> = (1..18).map(|region| Bytes::from(format!("{:05}", region * ROWS / 18))).collect();
        let input = Input::numbered(ROWS, 2);
        let load_with = async |name: &str, value: &str| {
            let ((_, mut target), mut config) = (create(&bed, |family| family, &splits).await, bed.config());
            config.set(name, value);
            target.files = FileSystems::new(config);
            let (_, stamp) = target.load(target.writer().await, &input).await.unwrap();
            assert!(target.cells().await == input.expected(stamp).0);
            let locality = target.writer().await.locality().await.unwrap().unwrap();
            println!("locality {locality:.2} with {name}={value}");
            (locality, target.files.take_placement_notice())
        };
        assert!(matches!(load_with("skep.load.placement", "true").await, (0.95.., None)));
        assert!(matches!(load_with("skep.load.placement", "false").await, (..0.6, None)));

        let not_webhdfs = bed.config().get("dfs.datanode.ipc.address").unwrap();
        let (_, notice) = load_with("dfs.datanode.http.address", &not_webhdfs).await;
        assert!(notice.unwrap().starts_with("36 of 36 file(s) could not be placed"));
    }
}
