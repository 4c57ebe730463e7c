mod quick {
    use std::fmt::Write;

    use rand::prelude::*;
    use skep_model::{CellKind, Escaped};
    use skep_testkit::Bed;

    use crate::history::History;
    use crate::tables::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn hbase_s_region_scanner_gives_the_same_cells() {
        let dir = tempfile::tempdir().unwrap();
        let (mut script, mut expected) = (String::new(), String::new());
        for seed in 0..40 {
            let rng = &mut StdRng::seed_from_u64(seed);
            // When HBase 2.6.1 skips the rest of the column with the empty qualifier, it can skip family markers too.
            let mut history = History::random_where(rng, |entry| {
                !entry.qualifier.is_empty()
                    || matches!(entry.kind, CellKind::DELETE_FAMILY | CellKind::DELETE_FAMILY_VERSION)
            });
            history.memory.clear();
            writeln!(script, "table t{seed} {NOW}").unwrap();
            for family in &history.families {
                let attributes: String =
                    family.attributes.iter().map(|(name, value)| format!(" {name}={value}")).collect();
                writeln!(script, "family {}{attributes}", family.name).unwrap();
            }
            for file in &history.files {
                std::fs::write(dir.path().join(&file.name), &file.bytes).unwrap();
                writeln!(script, "file {} {}", file.family, file.name).unwrap();
            }
            for _ in 0..5 {
                let scan = history.random_scan(rng);
                let line = format!("scan {} {} {}\n", scan.max_versions, scan.time_range.start, scan.time_range.end);
                script += &line;
                write!(expected, "# t{seed} {line}").unwrap();
                for entry in rows(&history.source(vec![history.region()]), &scan, 2000).await.unwrap().concat() {
                    writeln!(expected, "{:?} {}", entry.key(), Escaped(&entry.value)).unwrap();
                }
            }
        }
        std::fs::write(dir.path().join("script"), script).unwrap();
        let found = Bed::shared().judge("RegionScans", &[dir.path()]);
        let [found, expected] = [&found, &expected].map(|text| text.split("# ").collect::<Vec<_>>());
        assert_eq!(found.len(), expected.len());
        let (given_up, ended): (Vec<_>, Vec<_>) =
            found.iter().zip(&expected).partition(|(found, _)| found.ends_with("gave up\n"));
        println!("HBase did not end {:?}", given_up.iter().map(|(found, _)| found).collect::<Vec<_>>());
        assert!(given_up.len() < found.len() / 10);
        for (found, expected) in ended {
            assert!(found == expected, "HBase: {found}\nskep: {expected}");
        }
    }
}
