mod full {
    use skep_fs::{FaultyDisk, FileSystems, Url};
    use skep_testkit::Bed;

    use crate::fixture::Fixture;
    use crate::{commits, faults, load_data};

    async fn check(files: &FileSystems, parent: &Url) {
        let new = || Fixture::under(files, parent);
        commits::check_appends_and_overwrites(&new()).await;
        commits::check_partition_on_local_disk(&new()).await;
        load_data::check_copies_and_moves(&new()).await;
        faults::check_each_call(new, FaultyDisk::fail_from, 3).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn commits_are_whole_on_hdfs() {
        let bed = Bed::start(&["--hdfs"]);
        let hdfs = FileSystems::new(bed.config());
        check(&hdfs, &hdfs.parse("/warehouse").unwrap()).await;
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn commits_are_whole_on_s3() {
        let bed = Bed::start(&[]);
        bed.run("s3", &[] as &[&str]);
        let settings = [
            ("fs.s3a.endpoint", bed.variable("AWS_ENDPOINT_URL")),
            ("fs.s3a.access.key", bed.variable("AWS_ACCESS_KEY_ID")),
            ("fs.s3a.secret.key", bed.variable("AWS_SECRET_ACCESS_KEY")),
        ];
        let s3 = FileSystems::new(settings.into_iter().collect());
        check(&s3, &s3.parse("s3a://skep/warehouse").unwrap()).await;
    }
}
