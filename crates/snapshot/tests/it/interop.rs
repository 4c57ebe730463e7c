//! Snapshots of random histories on real HBase, against HBase's own scans.

use std::collections::{BTreeMap, HashSet};

use skep_fs::FileSystems;
use skep_model::{Config, Scan, TimeRange};
use skep_snapshot::{ReadOptions, Root};
use skep_testkit::{Bed, cells, unique};

const CODECS: [&str; 6] = ["NONE", "GZ", "SNAPPY", "LZ4", "LZO", "ZSTD"];
/// Not any seed will do: some histories send a compaction of HBase 2.6.1 into an endless loop.
const SEED_FOR_2_6: u64 = 1;

/// HBase's cells, by snapshot and scan.
struct Answers(BTreeMap<(String, String), Vec<String>>);

impl Answers {
    fn of_history(bed: &Bed, seed: u64, codecs: &[&str]) -> Self {
        println!("seed {seed}");
        let mut answers = BTreeMap::<_, Vec<_>>::new();
        let output = bed.judge("History", &[&[&*unique("history"), &*seed.to_string()], codecs].concat());
        for line in output.lines() {
            let [snapshot, scan, cell] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
            answers.entry((snapshot.into(), scan.into())).or_default().push(cell.into());
        }
        assert!(answers.len() >= 6);
        let mut answers = Self(answers);
        println!("HBase contradicts itself on {} cells", answers.drop_contradictions());
        answers
    }

    /// Drops from each scan of newest versions the cells that the scan of all versions shows to be deleted, and
    /// counts them. The two scans of HBase 2 can contradict each other in rows with an empty qualifier.
    fn drop_contradictions(&mut self) -> usize {
        let all = self.0.iter().filter(|((_, kind), _)| kind == "all");
        let visible: HashSet<_> =
            all.flat_map(|((snapshot, _), cells)| cells.iter().map(move |cell| format!("{snapshot} {cell}"))).collect();
        let mut dropped = 0;
        for ((snapshot, _), cells) in self.0.iter_mut().filter(|((_, kind), _)| kind == "newest") {
            dropped += cells.extract_if(.., |cell| !visible.contains(&format!("{snapshot} {cell}"))).count();
        }
        dropped
    }

    async fn check(&self, root: &Root) {
        for ((snapshot, kind), expected) in &self.0 {
            let manifest = root.manifest(snapshot).await.unwrap();
            assert!(manifest.regions.iter().flat_map(|region| &region.files).any(|file| file.half.is_some()));
            assert!(manifest.regions.last().unwrap().files.is_empty());
            let source = root.open(snapshot, &ReadOptions::default()).await.unwrap();
            let mut scan = Scan::whole(&root.schema(snapshot).await.unwrap());
            if let Some((start, end)) = kind.split_once('-') {
                scan.time_range = TimeRange { start: start.parse().unwrap(), end: end.parse().unwrap() };
                scan.max_versions = 2;
            } else if kind == "all" {
                scan.max_versions = u32::MAX;
            }
            let found = cells(&*source, &scan).await.unwrap();
            let same = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
            assert_eq!(found.get(same), expected.get(same), "{snapshot}, scan {kind}");
        }
    }
}

fn root(config: Config, path: &str) -> Root {
    let files = FileSystems::new(config);
    Root::new(files.clone(), files.parse(path).unwrap())
}

mod full {
    use std::net::TcpListener;

    use skep_fs::UrlExt;

    use super::*;

    async fn check_version(version: &str, seed: u64) {
        let bed = Bed::start(&["--hbase", version]);
        let answers = Answers::of_history(&bed, seed, &["NONE", "GZ"]);
        answers.check(&root(bed.config(), &bed.variable("TESTBED_ROOTDIR"))).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn every_codec_and_encoding_reads_as_hbase_scans_it() {
        let bed = Bed::shared();
        let answers = Answers::of_history(&bed, SEED_FOR_2_6, &CODECS);
        let root = root(bed.config(), &bed.variable("TESTBED_ROOTDIR"));
        answers.check(&root).await;
        assert_eq!(root.cluster_id().await.unwrap().unwrap().len(), 36);
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn snapshots_of_hbase_1_7() {
        check_version("1.7", 17).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn snapshots_of_hbase_2_4() {
        check_version("2.4", 24).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn snapshots_on_hdfs_and_s3() {
        let bed = Bed::start(&["--hdfs"]);
        let answers = Answers::of_history(&bed, SEED_FOR_2_6, &CODECS);
        let direct = root(bed.config(), &bed.variable("TESTBED_ROOTDIR"));
        answers.check(&direct).await;

        bed.run("s3", &[] as &[&str]);
        let dead = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = bed.config();
        config.extend([
            ("dfs.ha.namenodes.service", "dead,live".into()),
            ("dfs.namenode.rpc-address.service.dead", dead.local_addr().unwrap().to_string()),
            ("dfs.namenode.rpc-address.service.live", direct.url().authority().into()),
            ("fs.s3a.endpoint", bed.variable("AWS_ENDPOINT_URL")),
            ("fs.s3a.access.key", bed.variable("AWS_ACCESS_KEY_ID")),
            ("fs.s3a.secret.key", bed.variable("AWS_SECRET_ACCESS_KEY")),
        ]);
        answers.check(&root(config.clone(), "hdfs://service/hbase")).await;

        // The archive comes last, since files move into it.
        let (files, copy) = (FileSystems::new(config.clone()), root(config, "s3a://skep/hbase"));
        let mut pending: Vec<_> =
            ["archive", "mobdir", "data", ".hbase-snapshot"].map(|dir| vec![dir.to_owned()]).into();
        while let Some(path) = pending.pop() {
            let listed = skep_fs::found(files.list(&direct.url().descend(&path).unwrap()).await).unwrap();
            for entry in listed.unwrap_or_default() {
                let path = [&path[..], &[entry.name()]].concat();
                if entry.is_dir {
                    pending.push(path);
                } else {
                    skep_fs::found(files.copy(&entry.url, &copy.url().descend(&path).unwrap()).await).unwrap();
                }
            }
        }
        answers.check(&copy).await;
    }
}
