use skep_client::Cluster;
use skep_shell::Settings;
use skep_testkit::{Bed, unique};

use crate::support::*;
use crate::{random, tour};

fn on_cluster(bed: &Bed, settings: Settings) -> Session {
    Session::on(Cluster::new(&bed.config()).unwrap(), settings)
}

/// Removes what a script has left in a namespace.
async fn clean_up(bed: &Bed, namespace: &str) {
    let (mut session, tables) = (on_cluster(bed, Settings::default()), format!("'{namespace}:.*'"));
    if !session.run(&format!("list {tables}")).await.contains("\n0 row") {
        session.run(&format!("disable_all {tables}\ny\ndrop_all {tables}\ny\ndrop_namespace '{namespace}'")).await;
    }
    if !session.run(&format!("list_snapshots '{namespace}_.*'")).await.contains("\n0 row") {
        session.run(&format!("delete_all_snapshot '{namespace}_.*'\ny")).await;
    }
}

fn in_namespace(script: &str, namespace: &str) -> String {
    ["'", "\""].iter().fold(script.into(), |script: String, quote| {
        script.replace(&format!("{quote}{}", tour::NAMESPACE), &format!("{quote}{namespace}"))
    })
}

/// A cluster's servers judge our own filters, markers and versions.
async fn random_scripts_print_the_same(seeds: std::ops::Range<u64>, statements: u32) {
    let bed = Bed::shared();
    for seed in seeds {
        let namespace = unique("random");
        let script = random::script(seed, &namespace, statements);
        let expected = on_cluster(&bed, Settings::default()).attempt(&script).await;
        clean_up(&bed, &namespace).await;
        assert_same(&Session::embedded().run(&script).await, &expected.unwrap(), &format!("seed {seed}"));
    }
}

mod quick {
    use super::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn a_cluster_prints_what_hbase_does() {
        let (bed, namespace) = (Bed::shared(), unique("tour"));
        let printed = on_cluster(&bed, Settings::default()).attempt(&in_namespace(tour::SCRIPT, &namespace)).await;
        clean_up(&bed, &namespace).await;
        assert_same(&printed.unwrap().replace(&namespace, tour::NAMESPACE), tour::PRINTED, "the tour");
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn a_random_script_prints_the_same_on_both_backends() {
        random_scripts_print_the_same(0..1, 300).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn scans_spare_the_servers_and_cells_take_a_ttl() {
        let (bed, namespace) = (Bed::shared(), unique("spare"));
        let cluster = Cluster::new(&bed.config()).unwrap();
        let mut session = Session::on(cluster.clone(), Settings::default());
        let puts: String = (0..300).map(|row| format!("t.put 'r{row:03}', 'f:q', '{}'\n", "x".repeat(500))).collect();
        let create = format!("t = create '{namespace}:t', {{NAME => 'f', BLOCKSIZE => 1024}}");
        session.run(&format!("create_namespace '{namespace}'\n{create}\n{puts}")).await;

        let before = cluster.counters().rows_scanned;
        assert!(session.run("t.scan FILTER => \"PrefixFilter('r29')\"").await.ends_with("\n10 row(s)\n"));
        assert_eq!(cluster.counters().rows_scanned - before, 10);
        let mut limited = on_cluster(&bed, Settings { scan_limit_bytes: Some(1000), ..Settings::default() });
        limited.fails(&format!("count '{namespace}:t'"), "skep.scan.limit").await;
        limited.run(&format!("scan '{namespace}:t', LIMIT => 1")).await;

        session.run("t.put 'brief', 'f:q', 1, 5, {TTL => 1000}; t.put 'lasting', 'f:q', 1, {TTL => 3600000}").await;
        assert!(session.run("t.count").await.contains("301 row(s)"));
        session.fails("t.incr 'r000', 'f:q'", "not a long").await;
        assert!(session.run("t.flush; t.split; t.get_splits").await.contains("splits = 2"));
        assert!(session.run("status").await.contains(" 0 dead"));
        clean_up(&bed, &namespace).await;
    }
}

mod full {
    use std::io::{Seek, Write};

    use super::*;

    /// What HBase's own shell prints for each script, in one run of it.
    fn real_shell(bed: &Bed, scripts: &[String]) -> Vec<String> {
        const MARK: &str = "next script";
        let mut input = tempfile::tempfile().unwrap();
        scripts.iter().for_each(|script| writeln!(input, "puts '{MARK}'\n{script}").unwrap());
        writeln!(input, "exit").and_then(|()| input.rewind()).unwrap();
        let printed = comparable(&skep_testkit::stdout(bed.command("shell").stdin(input)));
        printed.split(&format!("{MARK}\n")).skip(1).map(String::from).collect()
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn the_real_shell_prints_the_same_for_the_tour_and_for_random_scripts() {
        let (bed, namespaces) = (Bed::shared(), [(); 3].map(|()| unique("real")));
        let mut scripts = vec![in_namespace(tour::SCRIPT, &namespaces[0])];
        scripts.extend((1..).zip(&namespaces[1..]).map(|(seed, namespace)| random::script(seed, namespace, 300)));
        let printed = real_shell(&bed, &scripts);
        for namespace in &namespaces {
            clean_up(&bed, namespace).await;
        }
        let tour = printed[0].replace(&namespaces[0], tour::NAMESPACE);
        if std::env::var_os("SKEP_RECORD").is_some() {
            std::fs::write(skep_testkit::repository("tests/shell/tour.out"), &tour).unwrap();
        } else {
            assert_same(&tour, tour::PRINTED, "the real shell's tour");
        }
        for seed in 1..scripts.len() {
            assert_same(&Session::embedded().run(&scripts[seed]).await, &printed[seed], &format!("seed {seed}"));
        }
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn many_random_scripts_print_the_same_on_both_backends() {
        random_scripts_print_the_same(10..16, 1500).await;
    }
}
