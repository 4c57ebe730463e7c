//! A job of five minutes under tickets of two. It mostly sleeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use skep_testkit::Bed;
use tokio::net::{TcpListener, TcpStream};

use super::{NO_TICKET, client, file, kinit};
use crate::interop::create;
use crate::skep::{Skep, numbers};

const CONNECTION_LIFE: Duration = Duration::from_secs(40);

/// Passes connections on to `server` and cuts each after a while. Returns its address.
async fn cutting_proxy(server: String, connections: Arc<AtomicUsize>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            connections.fetch_add(1, Relaxed);
            let mut server = TcpStream::connect(&server).await.unwrap();
            let pass = async move { tokio::io::copy_bidirectional(&mut client, &mut server).await };
            tokio::spawn(tokio::time::timeout(CONNECTION_LIFE, pass));
        }
    });
    address
}

pub fn a_job_outlasts_its_tickets(bed: &Bed) {
    let table = create("slow", "slow", "");
    let fill = format!("INSERT INTO slow SELECT concat(n, space(1000)), n FROM {}", numbers(3200));
    client(bed, &[]).run(&(table.clone() + &fill));

    let (runtime, connections) = (tokio::runtime::Runtime::new().unwrap(), Arc::new(AtomicUsize::new(0)));
    let server = format!("localhost:{}", bed.config().get("hbase.regionserver.port").unwrap());
    let route = format!("{server}={}", runtime.block_on(cutting_proxy(server.clone(), connections.clone())));
    let settings = [("skep.client.routes", &*route), ("skep.scan.rate", "10k")];
    let keytab = file(bed, "kdc/brief.keytab");
    let from_keytab = [("hbase.client.keytab.file", &*keytab), ("hbase.client.keytab.principal", "brief@SKEP.TEST")];
    let from_keytab = client(bed, &[settings, from_keytab].concat()).with_variable("KRB5CCNAME", NO_TICKET);
    let from_cache = |options| client(bed, &settings).with_variable("KRB5CCNAME", kinit(bed, "brief", options));
    let (renewable, lapsing) = (from_cache(&["-r", "1h"]), from_cache(&["-l", "90s"]));

    // HDFS is needed before the scan, and again after it.
    let job =
        |dir: &str| format!("{table} INSERT OVERWRITE DIRECTORY '/{dir}' SELECT sum(v) FROM slow; dfs -cat /{dir}/*");
    let finishes = |skep: &Skep, dir| {
        let began = Instant::now();
        assert_eq!(skep.run(&job(dir)), "5118400\n");
        assert!(began.elapsed() >= Duration::from_secs(300));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| finishes(&from_keytab, "keytab"));
        scope.spawn(|| finishes(&renewable, "renewable"));
        lapsing.fails(&job("lapsing"), &["has expired", "kinit"]);
    });
    assert!(connections.load(Relaxed) >= 2 * 7);
}
