//! Kerberos, tokens, access control and TLS. A secured bed is dear, so each proves several things.

mod kerberos;
mod renewal;
mod tls;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use skep_testkit::{Bed, stdout, unique};

use crate::interop::create;
use crate::skep::{Skep, numbers};

const NO_TICKET: &str = "FILE:/nonexistent";

#[test]
#[ignore = "needs the testbed"]
fn authentication_inside_tls() {
    let bed = Bed::start(&["--hdfs", "--kerberos", "auth", "--tls", "--secure-zookeeper"]);
    reads_and_writes(&Skep::on(&bed));
    kerberos::tokens(&bed);
    kerberos::no_weaker_protection(&bed);
    kerberos::zookeeper(&bed);
    tls::stores(&bed);
    tls::mistakes(&bed);
}

#[test]
#[ignore = "needs the testbed"]
fn integrity_and_short_tickets() {
    let bed = Bed::start(&["--hdfs", "--kerberos", "auth-int", "--zone"]);
    reads_and_writes(&Skep::on(&bed));
    kerberos::tokens(&bed);
    kerberos::mistakes(&bed);
    let zoned = "INSERT OVERWRITE DIRECTORY '/zone/out' SELECT 1";
    Skep::on(&bed).fails(zoned, &["/zone/", "HDFS encryption zone", "not supported"]);
    renewal::a_job_outlasts_its_tickets(&bed);
}

#[test]
#[ignore = "needs the testbed"]
fn privacy_under_access_control() {
    let aes = "hbase.rpc.crypto.encryption.aes.enabled=true";
    let bed = Bed::start(&["--hdfs", "--kerberos", "auth-conf", "--acl", "--set", aes]);
    reads_and_writes(&Skep::on(&bed));
    kerberos::tokens(&bed);
    kerberos::access_control(&bed);
}

#[test]
#[ignore = "needs the testbed"]
fn tls_and_a_password_for_zookeeper() {
    let bed = Bed::start(&["--tls", "--secure-zookeeper"]);
    reads_and_writes(&Skep::on(&bed));
    tls::without_kerberos(&bed);
}

/// Puts, a bulk load, and a query both live and from a snapshot, each larger than one wrapped message.
fn reads_and_writes(skep: &Skep) {
    let insert = |prefix| format!("INSERT INTO t SELECT concat('{prefix}', n), n FROM {};", numbers(5000));
    let (table, query) = (create("t", &unique("secured"), ", 'skep.splits' = 'b3'"), "SELECT count(*), sum(v) FROM t;");
    let bulk = "SET skep.write.mode=bulk; SET skep.load.placement=false;";
    let script = [&*table, &insert("a"), bulk, &insert("b"), query, "SET skep.read.mode=snapshot;", query];
    assert_eq!(skep.run(&script.concat()), "10000\t24995000\n".repeat(2));
}

/// A home of its own on the bed, with these settings.
fn client(bed: &Bed, settings: &[(&str, &str)]) -> Skep {
    let with = |skep: Skep, (name, value): &(&str, &str)| skep.with(&["--hiveconf", &format!("{name}={value}")]);
    settings.iter().fold(Skep::new().with_sites(Some(bed)), with)
}

/// Needs ZooKeeper, the master and a RegionServer.
fn use_hbase() -> String {
    create("t", "probe", "") + "SELECT count(*) FROM t"
}

fn fails_soon(skep: &Skep, sql: &str, parts: &[&str]) {
    let began = Instant::now();
    skep.fails(sql, parts);
    // Each time limit that it might have run into is at least this long.
    assert!(began.elapsed() < Duration::from_secs(10), "{parts:?}");
}

fn file(bed: &Bed, name: &str) -> String {
    bed.dir().join(name).display().to_string()
}

/// A new cache with a ticket of `user`.
fn kinit(bed: &Bed, user: &str, options: &[&str]) -> PathBuf {
    let cache = bed.dir().join(unique("cache"));
    let mut kinit = Command::new("kinit");
    kinit.envs(bed.client_variables()).args(options).arg("-c").arg(&cache);
    stdout(kinit.args(["-k", "-t", &file(bed, &format!("kdc/{user}.keytab")), user]));
    cache
}
