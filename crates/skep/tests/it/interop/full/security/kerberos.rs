use std::time::Duration;

use skep_testkit::{Bed, stdout};

use super::{NO_TICKET, client, fails_soon, file, kinit, reads_and_writes, use_hbase};
use crate::interop::create;

const USE_HDFS: &str = "dfs -ls /";
const KEYTAB: &str = "hbase.client.keytab.file";
const PRINCIPAL: &str = "hbase.client.keytab.principal";

pub fn tokens(bed: &Bed) {
    let (issuer, path) = (client(bed, &[]), file(bed, "tokens"));
    stdout(issuer.bare().args(["token", &path]));
    let worker = |settings| {
        client(bed, settings).with_variable("KRB5CCNAME", NO_TICKET).with_variable("HADOOP_TOKEN_FILE_LOCATION", &path)
    };
    // ZooKeeper knows no tokens, so where it demands a login a worker asks the master.
    let master = format!("localhost:{}", bed.config().get("hbase.master.port").unwrap());
    let registry = [("hbase.masters", master.as_str())];
    reads_and_writes(&worker(&registry));
    if bed.config().get("hbase.zookeeper.property.client.secure").is_some() {
        return;
    }
    assert_eq!(worker(&[("hbase.rpc.crypto.encryption.aes.enabled", "false")]).run(&use_hbase()), "0\n");
    let elsewhere = create("t", "probe", &format!(", 'hbase.masters' = '{master}'"));
    worker(&[]).fails(&elsewhere, &["no Kerberos ticket"]);

    let mut bytes = std::fs::read(&path).unwrap();
    let end_of_password = bytes.windows(16).position(|bytes| bytes == b"HBASE_AUTH_TOKEN").unwrap() - 3;
    bytes[end_of_password] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    let with_ticket_too = client(bed, &[]).with_variable("HADOOP_TOKEN_FILE_LOCATION", &path);
    fails_soon(&with_ticket_too, &use_hbase(), &["no login to localhost:", "skep token"]);
}

pub fn mistakes(bed: &Bed) {
    let expiring = kinit(bed, "skep", &["-l", "1s"]);
    std::thread::sleep(Duration::from_secs(2));
    let keytab = file(bed, "kdc/skep.keytab");
    for sql in [&*use_hbase(), USE_HDFS] {
        fails_soon(&client(bed, &[]).with_variable("KRB5CCNAME", NO_TICKET), sql, &["no Kerberos ticket", "kinit"]);
        fails_soon(&client(bed, &[]).with_variable("KRB5CCNAME", &expiring), sql, &["has expired", "kinit"]);
        fails_soon(&client(bed, &[(KEYTAB, &keytab), (PRINCIPAL, "guest")]), sql, &["guest", &keytab, "klist -k"]);
        fails_soon(&client(bed, &[(KEYTAB, "/nonexistent")]), sql, &["cannot read the keytab", KEYTAB]);
    }
    let server = "hbase.regionserver.kerberos.principal";
    fails_soon(&client(bed, &[(server, "nobody/_HOST")]), &use_hbase(), &["no server nobody/localhost", server]);
    fails_soon(&client(bed, &[(server, "guest")]), &use_hbase(), &["Check that the server runs as guest"]);
    let pattern = "dfs.namenode.kerberos.principal.pattern";
    fails_soon(&client(bed, &[(pattern, "nn/*")]), USE_HDFS, &["runs as hdfs/localhost", pattern]);
    for (setting, sql) in
        [("hbase.security.authentication", &*use_hbase()), ("hadoop.security.authentication", USE_HDFS)]
    {
        fails_soon(&client(bed, &[(setting, "simple")]), sql, &["demands Kerberos", &format!("{setting}=kerberos")]);
    }
    fails_soon(&client(bed, &[("hbase.client.netty.tls.enabled", "true")]), &use_hbase(), &["TLS", "tls.enabled"]);

    let plain = client(&Bed::shared(), &[("hbase.security.authentication", "kerberos"), (server, "hbase/_HOST")]);
    let with_ticket =
        ["KRB5_CONFIG", "KRB5CCNAME"].iter().fold(plain, |skep, it| skep.with_variable(it, bed.variable(it)));
    fails_soon(&with_ticket, &use_hbase(), &["is not secured", "never falls back"]);
}

pub fn no_weaker_protection(bed: &Bed) {
    for (setting, sql) in [("hbase.rpc.protection", &*use_hbase()), ("hadoop.rpc.protection", USE_HDFS)] {
        fails_soon(&client(bed, &[(setting, "privacy")]), sql, &[setting, "offers only authentication"]);
    }
}

pub fn zookeeper(bed: &Bed) {
    let jaas = client(bed, &[("java.security.auth.login.config", &file(bed, "conf/user.jaas"))]);
    assert_eq!(jaas.run(&use_hbase()), "0\n");
    fails_soon(&client(bed, &[("zookeeper.sasl.client", "false")]), &use_hbase(), &["ZooKeeper", "demands a login"]);
    fails_soon(&client(bed, &[("zookeeper.server.principal", "guest")]), &use_hbase(), &["ZooKeeper", "runs as guest"]);
}

pub fn access_control(bed: &Bed) {
    let names = ["closed", "readable", "writable", "loadable"];
    let tables = names.map(|name| create(name, name, "")).concat();
    let filled = names.map(|name| format!("INSERT INTO {name} VALUES ('a', 1), ('b', 2);")).concat();
    client(bed, &[]).run(&(tables.clone() + &filled));
    bed.judge("Grant", &["guest", "readable", "R", "writable", "RW", "loadable", "RWC"]);

    let guest = client(bed, &[(KEYTAB, &file(bed, "kdc/guest.keytab")), ("skep.audit.log", "audit.log")]);
    let guest = guest.with(&["--hiveconf", "hbase.fs.tmp.dir=/guest"]);
    guest.run(&tables);
    let queries =
        "SELECT sum(v) FROM readable; SELECT k FROM readable WHERE v = 2; SELECT v FROM readable WHERE k = 'a'";
    assert_eq!(guest.run(queries), "3\nb\n1\n");
    assert_eq!(guest.run("INSERT INTO writable VALUES ('c', 3); SELECT sum(v) FROM writable"), "6\n");
    // HDFS lets only the owner of the staged files move them.
    assert_eq!(
        guest.run("SET skep.write.mode=bulk; INSERT INTO loadable VALUES ('c', 3); SELECT sum(v) FROM loadable"),
        "6\n"
    );
    assert_eq!(guest.run("SELECT count(*) FROM hbase_cells('readable') WHERE family = 'f'"), "2\n");
    for (sql, table, right) in [
        ("SELECT * FROM closed", "closed", "READ"),
        ("SELECT * FROM closed WHERE k = 'a'", "closed", "READ"),
        ("INSERT INTO readable VALUES ('c', 3)", "readable", "WRITE"),
        ("SET skep.read.mode=snapshot; SELECT * FROM readable", "readable", "ADMIN"),
    ] {
        fails_soon(&guest, sql, &["guest", table, right]);
    }
    fails_soon(&guest, "SET skep.write.mode=bulk; INSERT INTO writable VALUES ('c', 3)", &["writable", "CREATE"]);
    let log = std::fs::read_to_string(guest.dir().join("audit.log")).unwrap();
    assert!(log.lines().last().unwrap().contains(r#""principal":"guest@SKEP.TEST""#), "{log}");
}
