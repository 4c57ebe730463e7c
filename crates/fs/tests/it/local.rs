use std::os::unix::fs::{PermissionsExt, symlink};

use skep_fs::{FaultyDisk, FileSystems, Url, UrlExt, local_url};
use skep_model::Error;
use tempfile::TempDir;

fn scratch() -> (TempDir, Url, FileSystems) {
    let dir = TempDir::new().unwrap();
    let url = local_url(dir.path()).unwrap();
    (dir, url, FileSystems::default())
}

#[tokio::test]
async fn the_local_disk_keeps_the_contract() {
    let (_dir, root, files) = scratch();
    crate::contract::check(&files, &root).await;
    assert!(files.free_space(&root.child("later").unwrap()).unwrap().unwrap() > 0);
}

#[tokio::test]
async fn deleting_never_follows_a_link() {
    let (dir, root, files) = scratch();
    for name in ["kept", "doomed"] {
        files.mkdirs(&root.child(name).unwrap(), 0o777).await.unwrap();
    }
    assert_eq!(dir.path().join("kept").metadata().unwrap().permissions().mode() & 0o777, 0o777);
    let kept = root.descend(["kept", "file"]).unwrap();
    files.write(&kept, "x").await.unwrap();
    for link in ["doomed/link", "link"] {
        symlink(dir.path().join("kept"), dir.path().join(link)).unwrap();
    }
    let link = Url::parse(&format!("{root}/link/")).unwrap();
    let stat = files.stat(&link).await.unwrap();
    assert!(stat.is_symlink && stat.is_dir);
    assert!(files.delete(&link).await.unwrap() && files.delete(&root.child("doomed").unwrap()).await.unwrap());
    assert!(files.exists(&kept).await.unwrap());
}

#[tokio::test]
async fn a_file_that_shrinks_while_open_is_an_error() {
    let (dir, root, files) = scratch();
    let url = root.child("file").unwrap();
    files.write(&url, "0123456789").await.unwrap();
    let file = files.open(&url).await.unwrap();
    std::fs::write(dir.path().join("file"), "01234").unwrap();
    assert!(matches!(file.read_range(2..8).await, Err(Error::Corrupt { offset: 2, .. })));
}

#[tokio::test]
async fn a_write_that_fails_at_any_call_leaves_no_file() {
    let (_dir, root, files) = scratch();
    let url = root.child("file").unwrap();
    for call in 1..=3 {
        assert!(files.with_faults(FaultyDisk::fail_nth(call)).write(&url, "x").await.is_err());
        assert!(!files.exists(&url).await.unwrap());
    }
    files.with_faults(FaultyDisk::fail_nth(4)).write(&url, "x").await.unwrap();
}
