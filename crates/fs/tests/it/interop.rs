mod full {
    use std::net::TcpListener;

    use bytes::Bytes;
    use skep_fs::{FileSystems, Url, UrlExt};
    use skep_model::Error;
    use skep_testkit::Bed;

    use crate::contract;
    use crate::unreachable::s3;

    /// `dir` must be on a cluster with a data node on `host`.
    async fn check_placed_files(files: &FileSystems, dir: &Url, host: &str) {
        let (whole, dropped) = (dir.child("placed 100%+ü").unwrap(), dir.child("dropped").unwrap());
        let chunks: Vec<_> = (0..8).map(|index| Bytes::from(vec![index; 1 << 20])).collect();
        for url in [&whole, &dropped] {
            let mut writer = files.create_on(url, Some(host)).await.unwrap();
            for chunk in &chunks {
                writer.write(chunk.clone()).await.unwrap();
            }
            if *url == whole {
                writer.finish().await.unwrap();
            }
        }
        assert_eq!(files.take_placement_notice(), None);
        assert!(files.read(&whole).await.unwrap() == chunks.concat());
        assert!(!files.exists(&dropped).await.unwrap());
        assert!(matches!(files.create_on(&whole, Some(host)).await, Err(Error::AlreadyExists(_))));
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn hdfs_and_s3_keep_the_contract() {
        let bed = Bed::start(&["--hdfs"]);
        let files = FileSystems::new(bed.config());
        let root = files.parse(&bed.variable("TESTBED_ROOTDIR")).unwrap().parent().unwrap();
        contract::check(&files, &root.child("direct").unwrap()).await;
        check_placed_files(&files, &root, "localhost").await;

        files.mkdirs(&root.child("public").unwrap(), 0o777).await.unwrap();
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = bed.config();
        config.set("dfs.ha.namenodes.service", "silent, live");
        config.set("dfs.namenode.rpc-address.service.silent", silent.local_addr().unwrap().to_string());
        config.set("dfs.namenode.rpc-address.service.live", root.authority());
        config.set("hadoop.user.name", "ann");
        let files = FileSystems::new(config);
        contract::check(&files, &files.parse("hdfs://service/public").unwrap()).await;
        let forbidden = files.mkdirs(&files.parse("hdfs://service/direct/ann").unwrap(), 0o700).await;
        assert!(matches!(forbidden, Err(Error::Denied(message)) if message.contains("user=ann")));

        bed.run("s3", &[] as &[&str]);
        let [endpoint, key, secret] =
            ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| bed.variable(name));
        let root = files.parse("s3a://skep/contract").unwrap();
        contract::check(&s3(&endpoint, &key, &secret), &root).await;
        assert!(matches!(s3(&endpoint, &key, "wrong").stat(&root).await, Err(Error::Denied(_))));
    }

    #[tokio::test]
    #[ignore = "waits out a deadline"]
    async fn a_silent_server_is_named() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap().to_string();
        let files = s3(&format!("http://{address}"), "key", "secret");
        let urls = [format!("hdfs://{address}/x"), "s3://bucket/x".into()].map(|text| files.parse(&text).unwrap());
        for result in futures::future::join_all(urls.iter().map(|url| files.stat(url))).await {
            assert!(matches!(&result, Err(Error::Unavailable(message)) if message.contains(&address)), "{result:?}");
        }
    }
}
