//! What a busy cluster does to a table, and worse: on a bed of the test's own, with two RegionServers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rand::prelude::*;
use skep_client::Cluster;
use skep_model::{Backend, Result, TableName};
use skep_testkit::Bed;

use super::admin;

const SEED: u64 = 7;
const PAUSE: Duration = Duration::from_secs(2);
const ACTIONS: [&str; 6] = ["flush", "move", "split", "compact", "merge", "alter"];
const VICTIMS: [&str; 3] = ["regionserver1", "master", "regionserver2"];
/// After so many actions, a server is killed and started again.
const ACTIONS_PER_KILL: usize = 6;

/// Disturbs a table whose keys start with hex digits until `is_done`, and at least until each kind of action was tried.
pub fn disturb(bed: &Bed, table: &TableName, is_done: &AtomicBool) {
    println!("seed {SEED}");
    let mut random = StdRng::seed_from_u64(SEED);
    for step in (0..).take_while(|&step| step < ACTIONS.len() || !is_done.load(Relaxed)) {
        let (action, key) = (ACTIONS[step % ACTIONS.len()], format!("{:03x}", random.random_range(0..0xF00)));
        // HBase refuses some, such as a merge of a region that has just split.
        let outcome = admin(bed, async |cluster| Ok(act(&cluster, table, action, &key).await));
        println!("{action} at {key}: {outcome:?}");
        if step % ACTIONS_PER_KILL == 2 {
            let victim = VICTIMS[step / ACTIONS_PER_KILL % VICTIMS.len()];
            println!("kill {victim}");
            bed.run("down", &[victim]);
            bed.run("up", &[""; 0]);
        }
        std::thread::sleep(PAUSE);
    }
}

async fn act(cluster: &Cluster, table: &TableName, action: &str, key: &str) -> Result<()> {
    match action {
        "flush" => cluster.flush(table).await,
        "split" => cluster.split(table, key.as_bytes()).await,
        "compact" => cluster.compact(table, key.as_bytes(), true).await,
        "merge" => cluster.merge(table, key.as_bytes()).await,
        "move" => move_away(cluster, table, key.as_bytes()).await,
        _ => {
            let mut schema = cluster.describe(table).await?;
            schema.attributes.insert("disturbed".into(), key.into());
            cluster.alter_table(&schema).await
        }
    }
}

async fn move_away(cluster: &Cluster, table: &TableName, key: &[u8]) -> Result<()> {
    let now = cluster.regions(table).await?.into_iter().find(|region| region.range.contains(key)).unwrap().server;
    let servers = cluster.servers().await?;
    let other = servers.iter().find(|server| Some(server.to_string()) != now).unwrap_or(&servers[0]);
    cluster.move_region(table, key, other).await
}
