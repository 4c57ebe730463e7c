use crate::support::*;

#[tokio::test]
async fn drop_and_truncate_leave_a_snapshot_that_brings_the_rows_back() {
    let mut session = Session::embedded();
    session.run("create 't', 'f'; put 't', 'a', 'f:q', 1; truncate 't'; put 't', 'b', 'f:q', 2").await;
    session.run("disable 't'; drop 't'; restore_snapshot 'default_t_dropped'").await;
    session.run("clone_snapshot 'default_t_truncated', 'older'").await;
    assert!(session.run("scan 't'").await.contains("\n b column=f:q, timestamp=NOW, value=2\n1 row"));
    assert!(session.run("scan 'older'").await.contains("\n a column=f:q, timestamp=NOW, value=1\n1 row"));
}

#[tokio::test]
async fn without_its_snapshot_a_table_is_not_truncated() {
    let mut session = Session::embedded();
    session.run("create 't', 'f'; put 't', 'a', 'f:q', 1; snapshot 't', 'default_t_truncated'").await;
    session.fails("truncate 't'", "its safety snapshot failed").await;
    assert_eq!(session.run("count 't'").await, "1 row(s)\n=> 1\n");
}

#[tokio::test]
async fn many_tables_change_only_after_a_yes() {
    let mut session = Session::embedded();
    session.run("create 'a1', 'f'; create 'a2', 'f'; create 'b', 'f'").await;
    assert!(session.run("disable_all 'a.*'\nn\nis_enabled 'a1'").await.ends_with("=> true\n"));
    let printed = session.run("disable_all 'a.*'\ny\ndrop_all 'a.*'\ny\nlist").await;
    assert!(printed.ends_with("2 tables successfully dropped\nTABLE\nb\n1 row(s)\n=> [\"b\"]\n"), "{printed}");
    assert!(session.run("list_snapshots").await.contains("2 row(s)"));
}
