//! Finding a cluster, and what is said when it or a table is not as expected.

use std::io::Read;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use skep_model::{Backend, TableName};
use skep_testkit::{Bed, stdout, unique};

use crate::interop::{admin, create};
use crate::skep::{Outcome, Skep, numbers};

#[test]
#[ignore = "needs the testbed"]
fn every_way_of_naming_a_cluster_finds_it() {
    let (bed, table, skep) = (Bed::shared(), unique("named"), Skep::new());
    let quorum = bed.variable("TESTBED_ZOOKEEPER");
    let (host, port) = quorum.split_once(':').unwrap();
    let with_port =
        format!(", 'hbase.zookeeper.quorum' = '{quorum}', 'networklink' = 'vpc', 'hadoop.user.name' = 'etl'");
    let apart =
        format!(", 'mcfed.hbase.zookeeper.quorum' = '{host}', 'mcfed.hbase.zookeeper.property.clientPort' = '{port}'");
    let located =
        create("c", &table, "").replace("TBLPROPERTIES", &format!("LOCATION 'hbase://{quorum}' TBLPROPERTIES"));
    skep.run(
        &[create("a", &table, &with_port), create("b", &table, &apart), located, create("local", &table, "")].concat(),
    );
    skep.run("SET odps.sql.hive.compatible=true; INSERT INTO a VALUES ('k', 1); INSERT INTO local VALUES ('k', 10)");
    assert_eq!(
        skep.run("SELECT b.v, c.v, local.v FROM b JOIN c ON b.k = c.k JOIN local ON local.k = b.k"),
        "1\t1\t10\n"
    );

    let by_set = format!("SET hbase.zookeeper.quorum={quorum};");
    assert_eq!(skep.run(&format!("{by_set} {} SELECT v FROM d", create("d", &table, ""))), "1\n");
    skep.fails(
        "INSERT INTO d VALUES ('k', 2)",
        &["default.d was created on the cluster", "no setting names a cluster"],
    );
    skep.fails(&format!("{by_set} SELECT * FROM local"), &["created on the embedded store", "skep.cluster.id"]);
    assert_eq!(skep.run("ALTER TABLE d SET TBLPROPERTIES ('skep.cluster.id' = 'embedded'); SELECT v FROM d"), "10\n");
}

#[test]
#[ignore = "needs the testbed"]
fn a_wrong_quorum_and_a_disabled_or_deleted_table_are_named() {
    let (bed, table) = (Bed::shared(), unique("doomed"));
    let (skep, name) = (Skep::on(&bed), table.parse::<TableName>().unwrap());
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let wrong = format!(", 'hbase.zookeeper.quorum' = '{address}', 'skep.client.contact.timeout' = '1s'");
    skep.fails(&create("nowhere", &table, &wrong), &[&address]);

    skep.run(&create("t", &table, ""));
    admin(&bed, async |hbase| hbase.set_enabled(&name, false).await);
    skep.fails("SELECT * FROM t", &[&table, "disabled"]);
    skep.fails("INSERT INTO t VALUES ('k', 1)", &[&table, "disabled"]);
    admin(&bed, async |hbase| hbase.delete_table(&name).await);
    skep.fails("SELECT count(*) FROM t", &[&table, "does not exist"]);

    // A table of the same name that someone else has made since is not ours to delete.
    Skep::on(&bed).run(&create("theirs", &table, ""));
    assert!(skep.attempt("DROP TABLE t").messages.contains("did not create it"));
    assert!(admin(&bed, async |hbase| hbase.is_enabled(&name).await));
}

#[test]
#[ignore = "needs the testbed"]
fn a_drop_under_a_running_writer_keeps_every_acknowledged_row() {
    let (bed, table) = (Bed::shared(), unique("busy"));
    let (owner, writer) = (Skep::on(&bed), Skep::on(&bed));
    owner.run(&create("t", &table, ""));
    writer.run(&create("t", &table, ""));
    let script: String = (0..5000).map(|n| format!("INSERT INTO t VALUES ({n}, 1); SELECT {n};")).collect();
    let mut child = writer
        .command()
        .arg("-f")
        .arg(writer.write("w.hql", script))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();

    let notice = owner.attempt("DROP TABLE t").messages;
    let acknowledged = 1 + Outcome::from(child.wait_with_output().unwrap()).rows.lines().count();
    let snapshot = notice.split_whitespace().find(|word| word.starts_with("skep_dropped_")).unwrap();
    let restore = create("back", &table, &format!(", 'skep.from.snapshot' = '{snapshot}'"));
    let count = owner.run(&format!("{restore} SELECT count(*) FROM back WHERE CAST(k AS INT) < {acknowledged}"));
    assert_eq!(count, format!("{acknowledged}\n"));
}

#[test]
#[ignore = "needs the testbed"]
fn an_interrupt_ends_a_scan_that_nobody_reads() {
    let skep = Skep::on(&Bed::shared());
    skep.run(&format!(
        "{} INSERT INTO t SELECT lpad(n, 100, '0'), n FROM {}",
        create("t", &unique("long"), ""),
        numbers(20_000)
    ));
    let mut child = skep
        .command()
        .args(["-e", "SET hbase.scan.cache=100; SELECT * FROM t"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut rows = child.stdout.take().unwrap();
    rows.read_exact(&mut [0]).unwrap();
    stdout(Command::new("kill").args(["-INT", &child.id().to_string()]));
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
