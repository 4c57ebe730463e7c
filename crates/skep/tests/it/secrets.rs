//! Passwords, the audit log, and a machine without Kerberos.

use std::io::Read;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::{Value, json};
use skep_testkit::files_under;

use crate::loads::{create, insert};
use crate::skep::{Outcome, Skep};

const MARKER: &str = "m4rk3r";

fn holds_marker(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(MARKER)
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn with_site(skep: Skep, settings: &[(&str, &str)]) -> Skep {
    let property =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    let text = format!("<configuration>{}</configuration>", settings.iter().map(property).collect::<String>());
    let dir = skep.write("conf/hbase-site.xml", text).parent().unwrap().to_owned();
    skep.with_variable("HBASE_CONF_DIR", dir)
}

#[test]
fn only_the_catalog_holds_a_password() {
    let site = [("hbase.rpc.tls.keystore.password", "m4rk3r-site"), ("skep.audit.log", "audit.log")];
    let skep = with_site(Skep::new(), &site).with_variable("MY_TOKEN", "m4rk3r-env");
    let skep = skep.with(&["-v", "--hivevar", "password=m4rk3r-var", "--hiveconf", "fs.s3a.secret.key=m4rk3r-conf"]);
    let properties = ", 'hbase.client.password' = 'm4rk3r-table', 'my.token' = '${env:MY_TOKEN}'";
    let works = [
        &create("t", properties),
        "CREATE DATABASE d WITH DBPROPERTIES ('url' = 'https://me:m4rk3r@host', 'a.secret' = '${password}');
         ALTER TABLE t SET SERDEPROPERTIES ('serde.password' = 'm4rk3r-serde');
         SET fs.s3a.encryption.key = m4rk3r key; SET copy=${hbase.rpc.tls.keystore.password};
         SET skep.load.webhook=http://host.invalid/m4rk3r; RESET skep.load.webhook;
         SET; SET -v; SET copy; SET env:MY_TOKEN; SET hivevar:password;
         SHOW CREATE TABLE t; DESCRIBE FORMATTED t; DESCRIBE EXTENDED t; SHOW TABLE EXTENDED LIKE 't';
         SHOW TBLPROPERTIES t; SHOW TBLPROPERTIES t('my.token'); DESCRIBE DATABASE EXTENDED d; SHOW CREATE DATABASE d;
         EXPLAIN EXTENDED SELECT * FROM t WHERE b = '${password}'; SET skep.load.approval=required;",
        &insert("t", 10),
    ];
    let fails = [
        "CREATE TABLE u (a INT) TBLPROPERTIES ('x.password' = 'm4rk3r' oops)",
        "CREATE TABLE u (a INT) TBLPROPERTIES ('x.password' = 'm4rk3r",
        "CREATE EXTERNAL TABLE u (a INT) LOCATION 's3a://key:m4rk3r/m4rk3r@bucket/u'",
        "SELECT `${password}` FROM t",
        "SET skep.read.mode=${env:MY_TOKEN}",
        "SET hbase.zookeeper.quorum=me:${password}@host; CREATE TABLE u (k STRING, v INT) STORED BY 'hbase'",
    ];
    let first = skep.attempt(&works.concat());
    assert!(first.succeeded && first.rows.contains("hbase.client.password"), "{}", first.messages);
    let mut said = first.rows + &first.messages;
    for statement in fails {
        let (failed, script) = (skep.attempt(statement), skep.write("script.hql", statement));
        assert!(!failed.succeeded, "{statement}");
        let checked = skep.bare().arg("check").arg(&script).args(["-d", "password=m4rk3r-var"]).output().unwrap();
        let checked = Outcome::from(checked);
        said += &[failed.rows, failed.messages, checked.rows, checked.messages].concat();
        std::fs::remove_file(script).unwrap();
    }
    let load = &skep.unfinished_loads()[0].0;
    said += &[skep.load(&["show", load, "--json"]), skep.load(&["approve", load, "--hiveconf", "a.password=m4rk3r"])]
        .concat();
    assert_eq!(said.lines().filter(|line| line.contains(MARKER)).collect::<Vec<_>>(), [""; 0]);

    let holders: Vec<_> =
        files_under(skep.dir()).into_iter().filter(|file| holds_marker(&std::fs::read(file).unwrap())).collect();
    assert_eq!(holders, [skep.dir().join("conf/hbase-site.xml"), skep.home().join("catalog.db")]);
    assert_eq!(
        [skep.home(), skep.home().join("catalog.db"), skep.dir().join("audit.log")].map(|path| mode(&path)),
        [0o700, 0o600, 0o600]
    );
    skep.fails("SET a.password=*********", &["is the mask"]);
}

#[test]
fn a_server_that_a_table_names_gets_none_of_the_sites_secrets() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let mut received = Vec::new();
        listener.accept().unwrap().0.read_to_end(&mut received).unwrap();
        received
    });
    let site = [("hbase.client.password", "m4rk3r-site"), ("skep.client.contact.timeout", "300ms")];
    let skep = with_site(Skep::new(), &site).with(&["--hiveconf", "hive.variable.substitute=false"]);
    let properties = format!(", 'hbase.masters' = '{address}', 'hadoop.user.name' = 'ann ${{hbase.client.password}}'");
    skep.fails(&create("t", &properties), &[&address.to_string()]);
    let received = server.join().unwrap();
    assert!(String::from_utf8_lossy(&received).contains("ann") && !holds_marker(&received));
}

#[test]
fn the_audit_log_tells_who_ran_what_on_which_tables() {
    let skep = with_site(Skep::new(), &[("skep.audit.log", "audit.log")]).with_variable("HADOOP_USER_NAME", "ann");
    skep.run(
        &[&create("t", ", 'hbase.table.name' = 'h'"), "CREATE VIEW v AS SELECT k FROM t; SELECT * FROM v"].concat(),
    );
    skep.fails("SELECT * FROM missing", &["does not exist"]);
    skep.fails("SET skep.audit.log=", &["fixed by a site file"]);
    let log = std::fs::read_to_string(skep.dir().join("audit.log")).unwrap();
    let entries: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let told = |at: usize| json!(["user", "tables", "hbase_tables", "outcome"].map(|field| &entries[at][field]));
    assert_eq!(entries.len(), 5);
    assert_eq!(told(0), json!(["ann", ["default.t"], ["h"], "ok"]));
    assert_eq!(told(2), json!(["ann", ["default.t", "default.v"], ["h"], "ok"]));
    assert_eq!(told(3), json!(["ann", ["default.missing"], [], "failed"]));
    assert_eq!(entries[2]["statement"], "SELECT * FROM v");

    let unlogged = Skep::new();
    unlogged.fails("SET skep.audit.log=missing/audit.log; CREATE DATABASE d", &["cannot open the audit log"]);
    assert_eq!(unlogged.run("SHOW DATABASES"), "default\n");
}

#[test]
fn without_a_kerberos_library_all_else_works() {
    let skep = Skep::new();
    let libraries = skep.write("lib/libgssapi_krb5.so.2", "").parent().unwrap().to_owned();
    let skep = skep.with_variable("LD_LIBRARY_PATH", libraries);
    assert_eq!(skep.run(&[&create("t", ""), &insert("t", 3), "SELECT count(*) FROM t"].concat()), "3\n");
    let secured = "SET hbase.masters=hbase.invalid; SET hbase.security.authentication=kerberos;
                   SET hbase.master.kerberos.principal=hbase/_HOST;";
    skep.fails(&[secured, &create("u", "")].concat(), &["libgssapi_krb5.so.2", "Install"]);
}
