mod full {
    use skep_testkit::{Bed, unique};

    use crate::answers::{Case, FROM_HIVE};
    use crate::tables::SCRIPT;

    /// Keeps Hive's many small jobs short, and off its vectorized operators, whose answers can differ.
    const SETTINGS: &str = "SET hive.auto.convert.join=false;
        SET hive.stats.autogather=false;
        SET hive.stats.column.autogather=false;
        SET hive.compute.query.using.stats=false;
        SET hive.exec.counters.pull.interval=50;
        SET mapreduce.task.io.sort.mb=2;
        SET hive.strict.checks.cartesian.product=false;
        SET hive.vectorized.execution.enabled=false;";

    #[test]
    #[ignore = "needs the testbed"]
    fn the_recorded_answers_are_hives() {
        let cases: Vec<_> = FROM_HIVE.into_iter().flat_map(Case::read).collect();
        let queries: String = cases.iter().map(|case| format!("!echo @@;\n{};\n", case.query)).collect();
        let database = unique("answers");
        let output = Bed::shared().hive(&format!(
            "{SETTINGS}\nCREATE DATABASE {database};\nUSE {database};\n{SCRIPT}{queries}DROP DATABASE {database} CASCADE;\n"
        ));
        let answers: Vec<_> = output.split("@@\n").skip(1).collect();
        assert_eq!(answers.len(), cases.len());
        let differences: Vec<_> = cases.iter().zip(answers).filter_map(|(case, answer)| case.check(answer)).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    }
}
