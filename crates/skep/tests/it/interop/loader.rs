//! Bulk loads whose process is killed, or whose replies are lost, at chosen calls to real RegionServers.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use skep_client::Endpoint;
use skep_fs::{FileSystems, UrlExt, found};
use skep_model::{Backend, TableName};
use skep_testkit::{Bed, Fault, Relay, unique};

use super::{admin, chaos};
use crate::loads::{create, insert};
use crate::skep::{Outcome, Skep, numbers};

pub const LOAD: &str = "BulkLoadHFile";

/// A home whose loads stage in a directory of their own, on the bed's file system.
pub struct Loader<'a> {
    pub skep: Skep,
    pub table: TableName,
    bed: &'a Bed,
    staging: String,
    /// Listed once, since the master may be down later.
    servers: Vec<Endpoint>,
}

impl<'a> Loader<'a> {
    pub fn new(bed: &'a Bed) -> Self {
        let name = unique("loader");
        let staging = format!("{}-{name}", bed.variable("TESTBED_ROOTDIR"));
        let settings = ["--hiveconf", "skep.write.mode=bulk", "--hiveconf", &format!("hbase.fs.tmp.dir={staging}")];
        let servers = admin(bed, async |cluster| cluster.servers().await);
        Self {
            skep: Skep::new().with_sites(Some(bed)).with(&settings),
            table: name.parse().unwrap(),
            bed,
            staging,
            servers,
        }
    }

    /// The table `t` of [`create`]. It never compacts, so that its files can be counted.
    pub fn with_table(bed: &'a Bed) -> Self {
        let loader = Self::new(bed);
        loader.skep.run(&create("t", &format!(", 'hbase.table.name' = '{}'", loader.table)));
        admin(bed, async |cluster| {
            let mut schema = cluster.describe(&loader.table).await?;
            schema.attributes.insert("hbase.hstore.compaction.min".into(), "100".into());
            cluster.alter_table(&schema).await
        });
        loader
    }

    pub fn sql(&self, sql: &str) -> Command {
        let mut command = self.skep.command();
        command.args(["-e", sql]);
        command
    }

    /// Runs the command through a relay. `rule` gets each method, its count so far, and a way to kill the process.
    pub fn relayed(
        &self,
        mut command: Command,
        rule: impl Fn(&str, usize, &dyn Fn()) -> Fault + Send + Sync + 'static,
    ) -> Outcome {
        let (process, runtime) = (Arc::new(Mutex::new(None::<Child>)), tokio::runtime::Runtime::new().unwrap());
        let victim = process.clone();
        let rule = move |method: &str, count| {
            rule(method, count, &|| victim.lock().unwrap().iter_mut().for_each(|child| child.kill().unwrap()))
        };
        let relay = runtime.block_on(Relay::start(&self.servers, rule));
        command.args(["--hiveconf", &format!("skep.client.routes={}", relay.routes)]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let errors = child.stderr.take().unwrap();
        *process.lock().unwrap() = Some(child);
        let messages = std::io::read_to_string(errors).unwrap();
        let succeeded = process.lock().unwrap().take().unwrap().wait().unwrap().success();
        Outcome { succeeded, rows: String::new(), messages }
    }

    /// Kills the process as it makes the `nth` call of a method, which the server still gets.
    pub fn kill_at(&self, command: Command, at: &'static str, nth: usize) -> Outcome {
        self.relayed(command, move |method, count, kill| {
            if (method, count) == (at, nth) {
                kill();
            }
            Fault::None
        })
    }

    /// Kills the process once its load is seen in `state`.
    pub fn kill_in(&self, mut command: Command, state: &str) -> String {
        let mut child = command.spawn().unwrap();
        let id = loop {
            assert!(child.try_wait().unwrap().is_none(), "the load was never {state}");
            match self.skep.unfinished_loads().pop() {
                Some((id, seen)) if seen == state => break id,
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        };
        self.skep.load_fails(&["abort", &id], "is locked by process");
        child.kill().unwrap();
        child.wait().unwrap();
        id
    }

    pub fn stalled_in(&self, state: &str) -> String {
        let [(id, seen)] = &self.skep.unfinished_loads()[..] else { panic!("{}", self.skep.load(&["list", "--all"])) };
        assert_eq!(seen, &format!("{state} (stalled)"));
        id.clone()
    }

    /// Checks that `t` has the rows of [`insert`], and each of its stores so many files.
    pub fn assert_holds(&self, rows: usize, loads: usize) {
        assert_eq!(self.skep.run("SELECT count(*), count(a), count(b) FROM t"), format!("{rows}\t{rows}\t{rows}\n"));
        for (key, family) in [("0", "f"), ("0", "g"), ("9", "f"), ("9", "g")] {
            let files = admin(self.bed, async |cluster| cluster.store_files(&self.table, key.as_bytes(), family).await);
            assert_eq!(files.len(), loads, "{files:?}");
        }
        self.assert_clean();
    }

    pub fn assert_clean(&self) {
        assert_eq!(self.skep.unfinished_loads(), []);
        let files = FileSystems::new(self.bed.config());
        let left = admin(self.bed, async |_| found(files.list(&files.parse(&self.staging)?).await));
        let left = left.unwrap_or_default();
        assert!(left.is_empty(), "{:?}", left.iter().map(|entry| entry.url.to_hadoop()).collect::<Vec<_>>());
    }

    /// Kills a load at each kind of call and resumes it, then loses its replies. Each load must go in exactly once.
    pub fn survives_kills_and_lost_replies(&self) {
        let kills = [
            ("GetStoreFile", 1, "copying"),
            ("PrepareBulkLoad", 1, "loading"),
            (LOAD, 1, "loading"),
            ("CleanupBulkLoad", 2, "loading"),
            ("Multi", 1, "loading"),
        ];
        let mut loads = 0;
        for (method, nth, state) in kills {
            loads += 1;
            assert!(!self.kill_at(self.sql(&insert("t", 100 * loads)), method, nth).succeeded);
            self.skep.load(&["resume", &self.stalled_in(state)]);
            self.assert_holds(100 * loads, loads);
        }
        for fault in [Fault::Cut, Fault::Drop] {
            loads += 1;
            let sql = self.sql(&format!("SET skep.client.load.timeout=2000; {}", insert("t", 100 * loads)));
            let said = self.relayed(sql, move |method, count, _| match method {
                LOAD if count == 1 => fault,
                "FlushRegion" | "PrepareBulkLoad" | "CleanupBulkLoad" if count == 2 => Fault::Cut,
                _ => Fault::None,
            });
            assert!(said.succeeded, "{}", said.messages);
            self.assert_holds(100 * loads, loads);
        }
    }

    /// Three rounds of a chain of `links` over three families, each of which also rewrites 1,000 fixed rows. The loader
    /// is killed `kills` times a round and loses replies, regions split, and two readers watch the fixed rows.
    pub fn chains_stay_whole(&self, links: usize, kills: usize, under_chaos: bool) {
        let Self { skep, table, .. } = self;
        skep.run(&format!(
            "CREATE TABLE chain (k STRING, link STRING, place INT, round INT) STORED BY 'hbase'
             WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,l:link,s:place,d:round')
             TBLPROPERTIES ('hbase.table.name' = '{table}', 'skep.splits' = '1,2,3,4,5,6,7,8,9,a,b,c,d,e,f')"
        ));
        let fixed = Vec::from_iter((0..16).map(|digit| format!("k LIKE '{digit:x}-%'"))).join(" OR ");
        let mixed = format!(
            "SELECT count(*) FROM chain WHERE ({fixed}) AND NOT (link <=> concat('', round) AND place <=> round)"
        );
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let read = || {
                while !is_done.load(Relaxed) {
                    assert_eq!(skep.run(&mixed), "0\n");
                    std::thread::sleep(Duration::from_millis(700));
                }
            };
            let rounds = scope.spawn(|| (0..3).for_each(|round| self.load_chain(round, links, kills, !under_chaos)));
            let _readers = [scope.spawn(read), scope.spawn(read)];
            let _chaos = under_chaos.then(|| scope.spawn(|| chaos::disturb(self.bed, table, &is_done)));
            let outcome = rounds.join();
            is_done.store(true, Relaxed);
            outcome.unwrap();
        });
        let walked = skep.run(
            "SELECT a.round, count(*), count(DISTINCT a.place), count(b.k) FROM chain a
             LEFT JOIN chain b ON b.k = a.link AND b.round = a.round AND b.place = a.place + 1
             WHERE length(a.k) = 32 GROUP BY a.round ORDER BY a.round",
        );
        assert_eq!(
            walked,
            String::from_iter((0..3).map(|round| format!("{round}\t{links}\t{links}\t{}\n", links - 1)))
        );
        assert_eq!(skep.run(&format!("SELECT count(*), min(round) FROM chain WHERE {fixed}")), "1000\t2\n");
        self.assert_clean();
    }

    fn load_chain(&self, round: usize, links: usize, kills: usize, splits: bool) {
        let mut command = self.sql(&format!(
            "INSERT INTO chain SELECT md5(concat('{round}/', n)), md5(concat('{round}/', n + 1)), n, {round} FROM {}
             UNION ALL SELECT concat(lower(hex(n % 16)), '-', n), '{round}', {round}, {round} FROM {}",
            numbers(links),
            numbers(1000)
        ));
        for attempt in 0.. {
            let at = [LOAD, "CleanupBulkLoad", "PrepareBulkLoad"][attempt % 3];
            let said = self.relayed(command, move |method, count, kill| {
                if attempt < kills && (method, count) == (at, 2) {
                    kill();
                }
                if (method, count) == (LOAD, 3) { Fault::Cut } else { Fault::None }
            });
            if said.succeeded {
                return;
            }
            assert!(attempt < kills && !said.messages.contains("error"), "{}", said.messages);
            if splits && attempt == 0 {
                let key = format!("{:x}8", 15 - round);
                admin(self.bed, async |cluster| cluster.split(&self.table, key.as_bytes()).await);
            }
            command = self.skep.load_command(&["resume", &self.stalled_in("loading")]);
        }
    }
}

impl Drop for Loader<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            admin(self.bed, async |cluster| {
                cluster.set_enabled(&self.table, false).await?;
                cluster.delete_table(&self.table).await
            });
            self.staging.strip_prefix("file://").map(Path::new).map(std::fs::remove_dir);
        }
    }
}
