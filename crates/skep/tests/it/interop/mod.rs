//! Whole statements, judged by real HBase and real Hive.

mod chaos;
mod full;
mod loader;
mod quick;

use skep_client::Cluster;
use skep_model::Backend;
use skep_testkit::{Bed, data};

use crate::pushdown::random::Trial;
use crate::skep::Skep;

fn with_data(skep: Skep) -> Skep {
    skep.with(&["--hivevar", &format!("data={}", data("").canonicalize().unwrap().display())])
}

/// `name (k STRING, v INT)` on the HBase table `table`. `more` starts with a comma and adds table properties.
fn create(name: &str, table: &str, more: &str) -> String {
    format!(
        "CREATE TABLE {name} (k STRING, v INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v')
         TBLPROPERTIES ('hbase.table.name' = '{table}'{more});"
    )
}

/// Acts on HBase behind skep's back.
fn admin<T>(bed: &Bed, act: impl AsyncFnOnce(Cluster) -> skep_model::Result<T>) -> T {
    tokio::runtime::Runtime::new().unwrap().block_on(act(Cluster::new(&bed.config()).unwrap())).unwrap()
}

/// Runs a trial in the embedded store, through the RegionServers, and on a snapshot.
fn check_on_hbase(trial: &Trial) {
    let (bed, table) = (Bed::shared(), &trial.table);
    let (embedded, expected) = trial.judge();
    trial.check(&embedded, "", &expected);
    let skep = Skep::on(&bed);
    skep.run(&trial.setup);
    trial.check(&skep, "", &expected);
    admin(&bed, async |hbase| hbase.snapshot(&table.parse()?, table, None).await);
    trial.check(&skep, &format!("SET hive.hbase.snapshot.name={table};"), &expected);
}
