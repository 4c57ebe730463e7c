use skep_formats::Storage::{Csv, Json, Regex};
use skep_types::HiveType::{self, Int};

use crate::sample::{self, assert_same_lines};
use crate::table::{Table, columns, rows};

/// Well-formed and ill-formed lines of three fields.
pub const CSV_LINES: &str = r#"a,b,c
"a,1","say ""hi""",""
"a\"b",c\\d,C:\dir
"",,
x, "y" ,z
ab"c,d"e,f
abc,d""e,"""q"""
\N,"\N",null
only,two
1,2,3,4
"#;

pub fn three_strings() -> Vec<skep_types::Field> {
    columns(&["a", "b", "c"].map(|name| (name, HiveType::String)))
}

#[tokio::test]
async fn csv_fields_lose_their_quotes() {
    let table = Table::new(Csv, three_strings(), &[]);
    let lines = table.rows_of(CSV_LINES).await;
    let lines = Vec::from_iter(lines.lines());
    assert_eq!(lines[1..3], ["a,1\tsay \"hi\"\t", "a\"b\tc\\d\tC:dir"]);
    assert_eq!(lines[7..], ["N\tN\tnull", "only\ttwo\tNULL", "1\t2\t3"]);

    assert!(table.error_of("a,b,c\na,\"two\nlines\",c").await.contains("line 2: 'a,\"two' leaves a quote open"));
    assert!(table.error_of("a;b;c\n1;2;3").await.contains(r"'separatorChar'='\073'"));
    let other = Table::new(Csv, three_strings(), &[("separatorChar", "\t"), ("quoteChar", "'")]);
    assert_eq!(other.rows_of("'it''s'\t\"\t,").await, "it's\t\"\t,\n");
}

#[tokio::test]
async fn csv_is_written_so_that_it_reads_back() {
    let table = Table::new(Csv, three_strings(), &[]);
    let batches = rows(&three_strings(), "a,\"b\"|c:\\\\d|\n\"|\"\"x|\\\\").await;
    let path = table.write(&batches).await.unwrap();
    assert!(std::fs::read_to_string(&path).unwrap().starts_with("\"a,\"\"b\"\"\",\"c:\\\\d\",\"\"\n"));
    assert_eq!(table.read(&path).await.unwrap(), batches);
    assert!(table.write(&rows(&three_strings(), "a\\nb").await).await.unwrap_err().to_string().contains("line end"));
    assert_eq!(table.scan.format.table_columns(&columns(&[("n", Int)])).unwrap()[0].ty, HiveType::String);
}

#[tokio::test]
async fn json_holds_every_type() {
    let (table, batches) = (Table::new(Json, sample::columns(), &[]), sample::rows(200).await);
    assert_same_lines(&table.rows_in(&table.write(&batches).await.unwrap()).await, &table.print(&batches), "JSON");

    let strings = Table::new(Json, three_strings(), &[]);
    let error = strings.write(&rows(&three_strings(), b"a|\xFF").await).await.unwrap_err();
    assert!(error.to_string().starts_with(r"column b: '\xFF' is not UTF-8"));
}

#[tokio::test]
async fn json_keys_match_in_any_case_and_order() {
    let table =
        Table::new(Json, columns(&[("id", Int), ("text", HiveType::String), ("ns", HiveType::array(Int))]), &[]);
    let lines = r#"{"NS": [1, null], "other": {"id": 9}, "Id": "7", "text": "\u00e9\\N"}

 {"text": {"a": 1.50}, "id": null} "#;
    assert_eq!(table.rows_of(lines).await, "7\té\\N\t[1,null]\nNULL\t{\"a\": 1.50}\tNULL\n");

    assert!(table.error_of("{}\n{\"id\": 1").await.contains("line 2: '{\"id\": 1' is not one JSON object"));
    assert!(table.error_of("{}\n{\"ns\": [1, 2.5]}").await.contains("line 2, column ns: '2.5' does not fit int"));
    assert!(table.error_of("{}\n{\"ns\": 3}").await.contains("line 2, column ns: '3' is not one JSON array"));
    assert_eq!(table.lenient().rows_of("[]\n{\"id\": 1, \"ns\": 3}").await, "NULL\tNULL\tNULL\n1\tNULL\tNULL\n");
}

#[tokio::test]
async fn a_pattern_gives_a_column_for_each_group() {
    let fields = columns(&[("host", HiveType::String), ("status", Int)]);
    let table = Table::new(Regex, fields.clone(), &[("input.regex", r#"(\S+) "GET [^"]*"(?: (\d+))?"#)]);
    assert_eq!(table.rows_of("a \"GET /\" 200\nb \"GET /x\"").await, "a\t200\nb\tNULL\n");
    assert!(table.error_of("a \"GET /\" 200 more").await.contains("line 1: 'a \"GET /\" 200 more' does not match"));
    assert_eq!(
        table.scan.format.table_columns(&fields[..1]).unwrap_err().to_string(),
        "input.regex has 2 groups, but the table has 1 columns"
    );
    assert!(table.write(&[]).await.unwrap_err().to_string().ends_with("RegexSerDe is not supported"));
}
