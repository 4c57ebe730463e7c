//! What holds on every file system.

use bytes::Bytes;
use skep_fs::{FileSystems, Url, UrlExt};
use skep_model::Error;

const ODD_NAME: &str = "a b%41#?+é=,";

pub async fn check(files: &FileSystems, root: &Url) {
    let dir = root.descend(["one", ODD_NAME]).unwrap();
    let (file, missing) = (dir.child(ODD_NAME).unwrap(), dir.child("missing").unwrap());
    assert!(matches!(files.list(&dir).await, Err(Error::NotFound(_))));
    files.mkdirs(&dir, 0o755).await.unwrap();
    files.mkdirs(&dir, 0o755).await.unwrap();
    assert_eq!(files.list(&dir).await.unwrap(), []);
    assert_eq!(names(files, &dir.parent().unwrap()).await, [format!("{ODD_NAME}/")]);

    // More than two parts of an upload.
    let content = Bytes::from((0..=250).collect::<Vec<u8>>().repeat(70_000));
    let len = content.len() as u64;
    let mut writer = files.create(&file).await.unwrap();
    for chunk in content.chunks(3_000_001) {
        writer.write(content.slice_ref(chunk)).await.unwrap();
    }
    assert_eq!(writer.finish().await.unwrap(), len);
    let stat = files.stat(&file).await.unwrap();
    assert_eq!((stat.size, stat.is_dir), (len, false));
    assert!((stat.modified - skep_model::now_millis()).abs() < 600_000);
    assert!(files.read(&file).await.unwrap() == content);
    let open = files.open(&file).await.unwrap();
    assert_eq!(open.read_range(len - 9..len).await.unwrap(), content[content.len() - 9..]);
    assert_eq!(open.read_range(len..len).await.unwrap(), "");
    assert!(matches!(open.read_range(len - 1..len + 1).await, Err(Error::Corrupt { .. })));
    assert!(matches!(files.create(&file).await, Err(Error::AlreadyExists(_))));
    assert!(files.list(&file).await.is_err());

    let mut dropped = files.create(&missing).await.unwrap();
    dropped.write(content.slice(..9 << 20)).await.unwrap();
    dropped.write(content.slice(..9)).await.unwrap();
    drop(dropped);
    assert!(matches!(files.stat(&missing).await, Err(Error::NotFound(name)) if name.ends_with("/missing")));
    assert!(matches!(files.open(&missing).await, Err(Error::NotFound(_))));
    assert!(matches!(files.rename(&missing, &dir.child("x").unwrap()).await, Err(Error::NotFound(_))));
    assert!(!files.delete(&missing).await.unwrap());

    let (empty, small) = (dir.child("empty").unwrap(), dir.child("small").unwrap());
    files.write(&empty, "").await.unwrap();
    files.write(&small, "text").await.unwrap();
    assert!(matches!(files.rename(&small, &empty).await, Err(Error::AlreadyExists(name)) if name.ends_with("/empty")));
    assert_eq!(files.read(&empty).await.unwrap(), "");
    files.link_or_copy(&small, &dir.child("twin").unwrap()).await.unwrap();
    assert!(files.delete(&small).await.unwrap());
    assert!(!files.delete_if_empty(&dir).await.unwrap());

    let moved = root.child("two").unwrap();
    files.rename(&dir, &moved).await.unwrap();
    files.sync_dir(root).await.unwrap();
    assert_eq!(names(files, &moved).await, [ODD_NAME, "empty", "twin"]);
    assert_eq!(files.read(&moved.child("twin").unwrap()).await.unwrap(), "text");
    assert!(!files.exists(&file).await.unwrap());

    let hollow = moved.child("hollow").unwrap();
    files.mkdirs(&hollow, 0o700).await.unwrap();
    assert!(files.delete_if_empty(&hollow).await.unwrap());
    assert!(files.delete(&moved).await.unwrap());
    assert!(!files.exists(&moved).await.unwrap());
}

async fn names(files: &FileSystems, dir: &Url) -> Vec<String> {
    files.list(dir).await.unwrap().iter().map(|entry| entry.name() + if entry.is_dir { "/" } else { "" }).collect()
}
