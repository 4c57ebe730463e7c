use crate::support::*;

async fn with_table() -> Session {
    let mut session = Session::embedded();
    session.run("create 't', 'f'; put 't', 'r', 'f:q', 'v', 1").await;
    session
}

#[tokio::test]
async fn statements_run_as_they_were_pasted_or_saved() {
    let mut session = with_table().await;
    let expected = session.run("get 't', 'r'").await;
    for script in [
        "\u{feff}get 't', 'r'\r\n\r\n",
        "hbase(main):001:0> get 't',\r\nhbase(main):002:0* 'r' # done",
        "hbase:001:0> get('t', \"\\x72\", {\n  COLUMN => 'f:q', # why\n})",
        "  hbase> get :t, \\\n 'r'.to_java_bytes, [\n'f'\n];",
        "get\u{a0}'default:t', 'r', COLUMN: 'f'\nexit\nget 't', 'r'",
    ] {
        assert_eq!(session.run(script).await, expected, "{script}");
    }
    assert!(
        session.run("put 't', 'r', 'f:a:b', 010, 1; get 't', 'r', 'f:a:b:toHex'").await.contains("f:a:b timestamp=")
    );
    assert!(session.run("get 't', 'r', 'f:a:b'").await.contains("value=8"));
}

#[tokio::test]
async fn other_ruby_is_refused_by_name_before_it_has_any_effect() {
    let mut session = with_table().await;
    for (script, name) in [
        ("for i in 1..3 do deleteall 't', 'r' end", "Ruby's `for`"),
        ("deleteall 't', 'r' if false", "Ruby's `if`"),
        ("3.times { deleteall 't', 'r' }", "method `times`"),
        ("(1..3).each { |i| puts i }", "range"),
        ("list.each { |t| disable t }", "`list.each`"),
        ("deleteall 't', \"#{x}\"", "interpolation"),
        ("deleteall 't', 'r' + 'x'", "Ruby's `+`"),
        ("put 't', 'r', 'f:q', Time.now", "`Time.now`"),
        ("`ls`", "Ruby's ```"),
        ("balance_switch true", "command `balance_switch`"),
        ("scan 't', AUTHORIZATIONS => ['a']", "option AUTHORIZATIONS"),
        ("get 't', 'r', 'f:q:c(com.Own).show'", "class com.Own"),
    ] {
        session.fails(script, name).await;
    }
    assert!(session.run("get 't', 'r'").await.contains("value=v"));
}

#[tokio::test]
async fn mistakes_are_named() {
    let mut session = with_table().await;
    let deep_filter = format!("scan 't', FILTER => '{}'", "(".repeat(100_000));
    for (script, part) in [
        ("put 't', 'r'", "write put 'table', 'row'"),
        ("exists 't', 'u'", "too many"),
        ("put 't', '', 'f:q', 1", "row key"),
        (&format!("put 't', '{}', 'f:q', 1", "x".repeat(40_000)), "row key"),
        (&format!("put 't', 'r', '{}:q', 1", "x".repeat(300)), "family"),
        ("put 't', 'r', 'f:q', 1, -5", "not a timestamp"),
        ("get 't', 'r', 'g'", "family 'g'"),
        ("get 't', 'r', 'f:q:toLong'", "column f:'q': toLong cannot read 'v'"),
        ("incr 't', 'r', 'f:q'", "no counter"),
        ("get 't', 'r", "never closed"),
        ("get ‘t’, ‘r’", "typographic"),
        ("scan 't', {LIMIT => 1", "the end of the script"),
        ("scan 't', {VERSION => 1}", "VERSION is no variable or constant"),
        ("scan 't', TIMERANGE => [2, 1]", "TIMERANGE"),
        ("scan 't', FILTER => \"PrefixFilter('a') and KeyOnlyFilter()\"", "AND, OR or its end"),
        ("scan 't', FILTER => \"ValueFilter(=, 'v')\"", "'binary:abc'"),
        ("scan 't', FILTER => \"ValueFilter(<, 'substring:v')\"", "only with = and !="),
        ("scan 't', FILTER => \"ValueFilter(=, 'regexstring:(')\"", "no regular expression"),
        ("scan 't', FILTER => 'MyFilter()'", "'MyFilter' is no filter"),
        (&deep_filter, "at most 64"),
        (&format!("scan {}", "[".repeat(100_000)), "at most 64"),
        ("create 'u', {NAME => 'f', TTL => 'soon'}", "TTL"),
        ("create 'u', {NAME => 'f', COMPRESSION => 'RAR'}", "one of NONE"),
        ("create 'u', 'f', SPLITS => ['a', 'a']", "twice"),
        ("create 'u', 'f', NUMREGIONS => 4", "SPLITALGO"),
        ("create '../u', 'f'", "not a valid"),
        ("alter 't', 'delete' => 'f'", "last family"),
        ("drop 't'", "Disable it first"),
        ("disable_all 't'\nlist", "nothing was done"),
        ("alter 't', READONLY => true; put 't', 'r', 'f:q', 2", "read-only"),
    ] {
        session.fails(script, part).await;
    }
}

#[tokio::test]
async fn what_describe_prints_creates_the_same_family() {
    let mut session = Session::embedded();
    session.run("create 't', {NAME => 'f', TTL => 90061, BLOCKSIZE => '8192 B (8KB)', METADATA => {'a' => 1}}").await;
    let described = session.run("describe 't'").await;
    let family = described.lines().find(|line| line.starts_with("{NAME")).unwrap();
    assert!(
        family.contains("'8192'") && session.run(&format!("create 'u', {family}; desc 'u'")).await.contains(family)
    );
}

#[tokio::test]
async fn a_count_is_that_of_the_scan_with_its_filter() {
    let mut session = with_table().await;
    session.run("put 't', 'r', 'f:a', 1; put 't', 'r', 'f:b', 1; put 't', 's', 'f:q', 'w'").await;
    let filter = "FILTER => \"SingleColumnValueFilter('f', 'q', =, 'binary:v', true, true)\"";
    assert_eq!(session.run(&format!("count 't', {filter}")).await, "1 row(s)\n=> 1\n");
}

#[tokio::test]
async fn a_terminal_gets_two_columns_that_wrap() {
    let mut session = with_table().await;
    session.shell.output.set_width(Some(40));
    let lines = [
        "ROW         COLUMN+CELL",
        " r          column=f:q, timestamp=1970-0",
        "            1-01T00:00:00.001, value=v",
    ];
    assert_eq!(session.run("scan 't'").await, lines.join("\n") + "\n1 row(s)\n");
}
