//! Tables to test on.

use std::ops::Range;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use skep_client::{Cluster, Table};
use skep_model::{
    Backend, Cell, CellBatch, CellBatchBuilder, CellKind, Config, Durability, Escaped, FamilySchema, Key, Result, Row,
    SERVER_TIME, Scan, Source, Split, Staged, TableName, TableSchema, Writer,
};
use skep_testkit::{Bed, Fault, Relay, unique};

pub struct Fixture {
    pub config: Config,
    pub cluster: Cluster,
    pub name: TableName,
    pub table: Table,
}

impl Fixture {
    /// The families are `f`, which keeps three versions, `g` and `h`.
    pub async fn new(bed: &Bed, splits: &[&str]) -> Self {
        let config = bed.config();
        let cluster = Cluster::new(&config).unwrap();
        let name: TableName = unique("client").parse().unwrap();
        let [f, g, h] = ["f", "g", "h"].map(|name| FamilySchema::new(name).unwrap());
        let splits: Vec<Bytes> = splits.iter().map(|&split| split.to_owned().into()).collect();
        let schema = TableSchema::new(name.clone(), vec![f.with("VERSIONS", 3), g, h]);
        cluster.create_table(&schema, &splits).await.unwrap();
        Self { table: cluster.table(&name).await.unwrap(), config, cluster, name }
    }

    /// A client of its own, whose calls to RegionServers pass through a relay.
    pub async fn relayed(
        &self,
        settings: &[(&str, &str)],
        rule: impl Fn(&str, usize) -> Fault + Send + Sync + 'static,
    ) -> (Self, Relay) {
        let relay = Relay::start(&self.cluster.servers().await.unwrap(), rule).await;
        let mut config = self.config.clone();
        config.extend(settings.iter().copied().chain([("skep.client.routes", &*relay.routes)]));
        let cluster = Cluster::new(&config).unwrap();
        (Self { table: cluster.table(&self.name).await.unwrap(), config, cluster, name: self.name.clone() }, relay)
    }

    pub async fn write(&self, cells: CellBatch) {
        self.table.mutate(cells, Durability::SyncWal).await.unwrap();
    }

    /// Rows whose one cell `f:q` repeats their key.
    pub async fn fill(&self, rows: Range<usize>) {
        self.write(batch(rows.map(|row| (key(row), key(row))))).await;
    }

    pub fn whole(&self, rows_per_call: Option<u32>) -> Scan {
        let mut scan = Scan::whole(self.table.schema());
        scan.tuning.rows_per_call = rows_per_call;
        scan
    }

    /// All of a scan as one split, as a single worker reads it.
    pub fn stream(&self, scan: &Scan) -> BoxStream<'static, Result<CellBatch>> {
        Source::scan(&self.table, scan, Split { ranges: scan.ranges.clone(), bytes: 0 })
    }

    /// Reads split by split.
    pub async fn batches(&self, scan: &Scan) -> Result<Vec<CellBatch>> {
        let splits = self.table.splits(scan, 1).await?;
        stream::iter(splits).flat_map(|split| Source::scan(&self.table, scan, split)).try_collect().await
    }

    pub async fn keys(&self, scan: &Scan) -> Vec<String> {
        keys_of(&self.batches(scan).await.unwrap())
    }

    /// Each row as `key family:qualifier=value…`.
    pub async fn rows(&self, scan: &Scan) -> Vec<String> {
        let cell =
            |Cell { key, value }| format!(" {}:{}={}", Escaped(key.family), Escaped(key.qualifier), Escaped(value));
        let batches = self.batches(scan).await.unwrap();
        let rows = batches.iter().flat_map(CellBatch::rows);
        rows.map(|row| format!("{}{}", Escaped(row.key()), row.cells().map(cell).collect::<String>())).collect()
    }

    /// Has HBase's own writer make a file for each family and list of rows.
    pub async fn stage(&self, bed: &Bed, files: &[(&str, &str)]) -> Vec<Staged> {
        let directory = format!("{}/{} load", self.table.staging().await.unwrap(), self.name);
        let (mut staged, mut arguments) = (Vec::new(), Vec::new());
        for (index, &(family, rows)) in files.iter().enumerate() {
            let path = format!("{directory}/{index}");
            let [first_row, last_row] =
                [rows.split(',').next(), rows.rsplit(',').next()].map(|row| row.unwrap().to_owned().into());
            staged.push(Staged {
                url: path.parse().unwrap(),
                family: family.into(),
                first_row,
                last_row,
                bytes: 0,
                cells: 0,
            });
            arguments.extend([path, family.into(), rows.into()]);
        }
        bed.judge("SmallHFiles", &arguments);
        staged
    }

    pub async fn remove(self) {
        self.cluster.set_enabled(&self.name, false).await.unwrap();
        self.cluster.delete_table(&self.name).await.unwrap();
    }
}

pub fn key(row: usize) -> String {
    format!("r{row:06}")
}

pub fn keys(rows: impl IntoIterator<Item = usize>) -> Vec<String> {
    rows.into_iter().map(key).collect()
}

pub fn keys_of(batches: &[CellBatch]) -> Vec<String> {
    batches.iter().flat_map(CellBatch::rows).map(|row: Row| Escaped(row.key()).to_string()).collect()
}

/// `column` is `family:qualifier`.
pub fn put<'a>(
    row: &'a (impl AsRef<[u8]> + ?Sized),
    column: &'a str,
    value: &'a (impl AsRef<[u8]> + ?Sized),
) -> Cell<'a> {
    let (family, qualifier) =
        column.split_once(':').map(|(family, rest)| (family.as_bytes(), rest.as_bytes())).unwrap();
    let key = Key { row: row.as_ref(), family, qualifier, timestamp: SERVER_TIME, kind: CellKind::PUT };
    Cell { key, value: value.as_ref() }
}

/// Rows with the one cell `f:q`.
pub fn batch(rows: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> CellBatch {
    let mut builder = CellBatchBuilder::default();
    for (row, value) in rows {
        builder.push(put(&row, "f:q", &value));
        builder.end_row();
    }
    builder.finish()
}

/// A size of the full run, scaled by `SKEP_TEST_SCALE`, which is 0.1 unless set.
pub fn scaled(full: usize) -> usize {
    let scale: f64 = std::env::var("SKEP_TEST_SCALE").map_or(0.1, |text| text.parse().unwrap());
    ((full as f64 * scale) as usize).max(1)
}
