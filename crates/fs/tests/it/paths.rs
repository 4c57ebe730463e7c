use skep_fs::{FileSystems, UrlExt};

fn files(settings: &[(&str, &str)]) -> FileSystems {
    FileSystems::new(settings.iter().copied().collect())
}

#[test]
fn paths_print_as_hadoop_prints_them() {
    let here = std::env::current_dir().unwrap();
    for (text, printed) in [
        ("/a/b/", "file:/a/b".to_owned()),
        ("file:/a//./x/../b", "file:/a/b".into()),
        ("file:///a %41#?\\\t/%2e%2e", "file:/a %41#?\\\t/%2e%2e".into()),
        ("x/hour=1:30", format!("file:{}/x/hour=1:30", here.display())),
        ("hdfs://Service/a b", "hdfs://Service/a b".into()),
        ("s3a://bucket", "s3a://bucket/".into()),
    ] {
        assert_eq!(files(&[]).parse(text).unwrap().to_hadoop(), printed);
    }
}

#[test]
fn a_path_with_no_host_is_on_the_default_file_system() {
    let files = files(&[("fs.defaultFS", "hdfs://node:9"), ("hadoop.user.name", "ann")]);
    for (text, path) in [("/a", "/a"), ("a", "/user/ann/a"), ("hdfs:///a", "/a")] {
        assert_eq!(files.parse(text).unwrap().to_hadoop(), format!("hdfs://node:9{path}"));
    }
    assert_eq!(files.parse_local("/a").unwrap().to_hadoop(), "file:/a");
    assert!(files.parse_local("hdfs://node/a").is_err());
}

#[test]
fn bad_paths_are_refused_without_showing_a_password() {
    for text in ["", "file://tmp/x", "hdfs://node:port/x", "s3a://key:hunter2@bucket/x", "s3a://key:hun/ter2@bucket"] {
        assert!(!files(&[]).parse(text).unwrap_err().to_string().contains("hun"), "{text}");
    }
}

#[test]
fn a_child_stays_in_its_directory() {
    let dir = files(&[]).parse("/a/b").unwrap();
    for name in ["", ".", "..", "../x", "/x", "a\0"] {
        assert!(dir.child(name).is_err(), "{name}");
    }
    for name in ["%2e%2e", "..\\x", "c:", "?#"] {
        let child = dir.child(name).unwrap();
        assert_eq!((child.file_name().as_str(), child.parent()), (name, Some(dir.clone())));
        assert!(child.is_within(&dir) && !dir.is_within(&child));
    }
    assert!(!files(&[]).parse("/a/bc").unwrap().is_within(&dir));
}
