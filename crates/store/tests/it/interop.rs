mod quick {
    use skep_fs::{FileSystems, UrlExt};
    use skep_model::*;
    use skep_testkit::{Bed, copy_tree, unique};
    use tempfile::TempDir;

    use crate::support::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn hbase_clones_a_snapshot_and_sees_the_same_cells() {
        let (bed, dir, table) = (Bed::shared(), TempDir::new().unwrap(), unique("store"));
        let store = open(dir.path());
        let mut schema = schema(&table);
        schema.families[1] = schema.families[1].clone().with("VERSIONS", 3).with("DATA_BLOCK_ENCODING", "FAST_DIFF");
        store.create_table(&schema, &["m".into(), "~".into()]).await.unwrap();
        for step in 0..14 {
            let mut edits = vec![
                put(format!("a{step}"), "f", step),
                delete(format!("a{}", step - 3), "f"),
                put("z", "g", step),
                ("tie".into(), "f", "", 7, CellKind::PUT, step.to_string()),
            ];
            edits.extend((0..100).filter(|_| step == 0).map(|row| put(format!("n{row}"), "g", row)));
            match step % 3 {
                0 => bulk_load(&store, &table, &edits).await.unwrap(),
                _ => mutate(&store, &table, &edits).await.unwrap(),
            }
        }
        store.snapshot(&name(&table), &table, None).await.unwrap();

        // The manifest goes first, so that HBase's cleaner spares the files.
        let root = FileSystems::default().parse(&bed.variable("TESTBED_ROOTDIR")).unwrap().local_path().unwrap();
        for part in [format!(".hbase-snapshot/{table}"), "archive".into()] {
            copy_tree(&dir.path().join(&part), &root.join(&part));
        }
        let scan = Scan { max_versions: u32::MAX, ..Scan::whole(&schema) };
        let ours = skep_testkit::cells(&*store.open(&name(&table)).await.unwrap(), &scan).await.unwrap();
        assert_eq!(ours.len(), 3 + 100 + 3 + 1);
        // Once as cloned, and once after HBase has compacted it.
        assert_eq!(bed.judge("CloneSnapshot", &[&table]).lines().collect::<Vec<_>>(), [&ours[..], &ours[..]].concat());
    }
}

mod full {
    use crate::crashes::{Planted, cut_power, kill_writers};
    use crate::processes::small_statements_leave_few_files;

    #[tokio::test]
    #[ignore = "takes a minute or more"]
    async fn a_thousand_kills_lose_nothing() {
        kill_writers("interop::full::a_thousand_kills_lose_nothing", 1000, Planted::Nothing).await.unwrap();
    }

    #[tokio::test]
    #[ignore = "takes a minute or more"]
    async fn a_thousand_power_cuts_lose_nothing() {
        cut_power(1000, Planted::Nothing).await.unwrap();
    }

    #[tokio::test]
    #[ignore = "takes a minute or more"]
    async fn two_thousand_statements_leave_few_files() {
        small_statements_leave_few_files("interop::full::two_thousand_statements_leave_few_files", 2000).await;
    }
}
