//! Addresses at which no HBase answers.

use std::io::{Read, Write};
use std::net::TcpListener;

use futures::executor::block_on;
use skep_client::Cluster;
use skep_model::{Backend, Config, Error};

const REGISTRIES: [&str; 2] = ["hbase.zookeeper.quorum", "hbase.client.bootstrap.servers"];

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

/// No Tokio runtime polls the client here.
fn failure(setting: &str, address: &str) -> Error {
    let mut config: Config = [(setting, address), ("skep.client.contact.timeout", "200ms")].into_iter().collect();
    config.extend([
        ("hadoop.user.name", "ann"),
        ("hbase.client.username", "LOGIN"),
        ("hbase.client.password", "LOGIN"),
    ]);
    block_on(Cluster::new(&config).unwrap().describe(&"t".parse().unwrap())).unwrap_err()
}

#[test]
fn a_closed_port_is_named_with_the_table() {
    // Bound, so that nobody else gets the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    for setting in REGISTRIES {
        let Error::Unavailable(message) = failure(setting, &address) else { panic!("{setting}") };
        assert!(message.contains(&address) && message.contains("HBase table t"), "{message}");
    }
}

#[test]
fn a_silent_listener_is_named() {
    for setting in REGISTRIES {
        let (_listener, address) = listener();
        let Error::Unavailable(message) = failure(setting, &address) else { panic!("{setting}") };
        assert!(message.contains(&address), "{message}");
    }
}

#[test]
fn another_protocol_is_told_apart_and_gets_no_login() {
    let (listener, address) = listener();
    let server = std::thread::spawn(move || {
        let (mut stream, mut received) = (listener.accept().unwrap().0, Vec::new());
        stream.write_all(b"\0\0\0\x04\xFF\xFF\xFF\xFF").unwrap();
        stream.read_to_end(&mut received).unwrap();
        String::from_utf8_lossy(&received).into_owned()
    });
    let message = failure(REGISTRIES[1], &address).to_string();
    assert!(message.contains(&address) && message.contains("not valid in HBase's protocol"), "{message}");
    let received = server.join().unwrap();
    assert!(received.starts_with("HBas") && received.contains("ann") && !received.contains("LOGIN"), "{received:?}");
}
