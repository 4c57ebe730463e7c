//! Servers that refuse, played by listeners of our own.

use skep_fs::FileSystems;
use skep_model::Error;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

pub fn s3(endpoint: &str, key: &str, secret: &str) -> FileSystems {
    let settings = [("fs.s3a.endpoint", endpoint), ("fs.s3a.access.key", key), ("fs.s3a.secret.key", secret)];
    FileSystems::new(settings.into_iter().collect())
}

#[tokio::test]
async fn a_refusal_that_repeats_the_keys_does_not_show_them() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let _ = client.read(&mut [0; 4096]).await;
            let body = "<Error><Code>InvalidAccessKeyId</Code><Message>no MARKER1</Message><Key>MARKER2</Key></Error>";
            let head = format!("HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: {}", body.len());
            let _ = client.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await;
        }
    });
    let files = s3(&format!("http://{address}"), "MARKER1", "MARKER2");
    let dir = files.parse("s3a://bucket/dir").unwrap();
    let message = files.list(&dir).await.unwrap_err().to_string();
    assert!(message.contains("s3a://bucket/dir") && message.contains("InvalidAccessKeyId"), "{message}");
    assert!(!message.contains("MARKER"), "{message}");
    assert!(matches!(files.stat(&dir).await, Err(Error::Denied(_))));
}

#[tokio::test]
async fn a_name_service_needs_the_address_of_each_member() {
    let files = FileSystems::new([("dfs.ha.namenodes.service", "a,b")].into_iter().collect());
    let error = files.stat(&files.parse("hdfs://service/x").unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("dfs.namenode.rpc-address.service.a"), "{error}");
}
