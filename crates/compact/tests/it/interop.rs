use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::Bytes;
use chrono::TimeDelta;
use skep_client::Cluster;
use skep_compact::{Policy, Scheduler, Tables, Time, Verdict};
use skep_model::{Backend, FamilySchema, TableName, TableSchema};
use skep_testkit::{Bed, unique};

const PATIENCE: Duration = Duration::from_secs(120);

struct Fixture {
    cluster: Cluster,
    table: TableName,
    keys: Vec<Bytes>,
    home: tempfile::TempDir,
    /// Past 23:00.
    minutes: Arc<AtomicI64>,
}

impl Fixture {
    /// A table that HBase does not compact unasked.
    async fn create(bed: &Bed, regions: u8) -> Self {
        let cluster = Cluster::new(&bed.config()).unwrap();
        let family = FamilySchema::new("f").unwrap().with("hbase.hstore.compaction.min", 100);
        let schema = TableSchema::new(unique("compact").parse().unwrap(), vec![family]);
        let keys: Vec<_> = (0..regions).map(|region| Bytes::from(vec![b'a' + region])).collect();
        cluster.create_table(&schema, &keys[1..]).await.unwrap();
        Self { cluster, table: schema.name, keys, home: tempfile::tempdir().unwrap(), minutes: Arc::default() }
    }

    async fn add_files(&self, count: usize) {
        let table = self.cluster.table(&self.table).await.unwrap();
        for _ in 0..count {
            for key in &self.keys {
                table.put(key, &[("f", b"q", b"v")]).await.unwrap();
            }
            self.cluster.flush(&self.table).await.unwrap();
        }
    }

    async fn scheduler(&self) -> Scheduler {
        let policy = Policy { window: Some("23:30-00:30".parse().unwrap()), ..Policy::default() };
        let tables = Tables::new(&[self.table.to_string()]).unwrap();
        let (start, minutes) = ("2024-03-01T23:00:00Z".parse::<Time>().unwrap(), self.minutes.clone());
        let scheduler = Scheduler::open(self.cluster.clone(), tables, policy, self.home.path()).await.unwrap();
        scheduler.with_clock(move || start + TimeDelta::minutes(minutes.load(Relaxed)))
    }

    async fn compacted_regions(&self) -> usize {
        self.cluster.region_loads(&self.table).await.unwrap().iter().filter(|load| load.store_files == 1).count()
    }

    async fn await_compacted(&self, regions: usize) {
        let began = Instant::now();
        while self.compacted_regions().await < regions {
            assert!(began.elapsed() < PATIENCE, "{regions} regions were not compacted in time");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn delete(self) {
        self.cluster.set_enabled(&self.table, false).await.unwrap();
        self.cluster.delete_table(&self.table).await.unwrap();
    }
}

mod quick {
    use skep_compact::{Hold, hold, restore};

    use super::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn a_held_table_is_not_compacted_until_it_is_restored() {
        let fixture = Fixture::create(&Bed::shared(), 1).await;
        let (cluster, table) = (&fixture.cluster, &fixture.table);
        let mut eager = cluster.describe(table).await.unwrap();
        eager.families[0].attributes.insert("hbase.hstore.compaction.min".into(), "2".into());
        cluster.alter_table(&eager).await.unwrap();

        let held = hold(cluster, table).await.unwrap();
        fixture.add_files(4).await;
        assert_eq!(cluster.store_files(table, b"", "f").await.unwrap().len(), 4);
        assert_eq!(fixture.scheduler().await.dry_run().await.unwrap()[0].verdict, Verdict::Held);
        assert_eq!(Hold::on(&cluster.describe(table).await.unwrap()).as_ref(), Some(&held));

        restore(cluster, &held).await.unwrap();
        assert_eq!(cluster.describe(table).await.unwrap(), eager);
        fixture.await_compacted(1).await;
        fixture.delete().await;
    }
}

mod full {
    use super::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn two_schedulers_compact_one_region_at_a_time_until_the_window_closes() {
        let fixture = Fixture::create(&Bed::shared(), 20).await;
        fixture.add_files(2).await;
        let (mut first, mut second) = (fixture.scheduler().await, fixture.scheduler().await);
        let mut both_start = async || {
            let (first, second) = tokio::join!(first.round(|_| Ok(())), second.round(|_| Ok(())));
            let steps = [first, second].into_iter().flat_map(|round| round.unwrap().steps);
            steps.filter(|step| step.verdict == Verdict::Start).map(|step| step.region.name).collect::<Vec<_>>()
        };
        assert!(both_start().await.is_empty());
        assert_eq!(fixture.compacted_regions().await, 0);

        let (mut started, began) = (Vec::new(), Instant::now());
        while started.len() < 10 {
            fixture.minutes.store(30 + 6 * started.len() as i64, Relaxed);
            started.extend(both_start().await);
            // The bed has one server, so all but the last request must be done.
            assert!(fixture.compacted_regions().await + 1 >= started.len());
            assert!(began.elapsed() < PATIENCE);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        fixture.await_compacted(started.len()).await;
        fixture.minutes.store(90, Relaxed);
        assert!(both_start().await.is_empty());
        // It would fall short if a region had been asked for twice.
        assert_eq!(fixture.compacted_regions().await, started.len());
        let left = fixture.scheduler().await.dry_run().await.unwrap();
        assert_eq!(left.iter().filter(|step| step.verdict == Verdict::OutsideWindow).count(), 20 - started.len());
        fixture.delete().await;
    }
}
