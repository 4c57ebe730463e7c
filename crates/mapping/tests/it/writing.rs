use skep_mapping::Encoder;
use skep_types::BadValues;

use crate::support::{assert_fails, lenient, read, rows, table, write};

#[test]
fn null_writes_no_cell_and_a_hidden_prefix_is_added() {
    let hide = [("hbase.columns.mapping.prefix.hide", "true")];
    let mapping = table("k:string,v:int,m:map<string,string>", ":key,f:v#b,g:p_.*", &hide);
    let batch = rows(&mapping, &["skipped\t1\tz=z", "a\t42\t\\N", "b\t\\N\tx=,y=1"]).slice(1, 2);
    let cells = write(&mapping, &batch).unwrap();
    assert_eq!(cells, ["a\tf:v\t\\x00\\x00\\x00*", "b\tg:p_x\t", "b\tg:p_y\t1"]);
    assert_eq!(
        read(&mapping, &cells, &BadValues::default()).unwrap(),
        ["a\t42\t{}", "b\tNULL\t{\"x\":\"\",\"y\":\"1\"}"]
    );
}

#[test]
fn the_fixed_timestamp_beats_the_column() {
    let (columns, entries) = ("k:string,v:int,t:timestamp", "f:v,:timestamp");
    let own = table(columns, entries, &[]);
    assert_eq!(write(&own, &rows(&own, &["a\t1\t1970-01-01 00:00:01.2349"])).unwrap(), ["a\tf:v\t1\t1234"]);
    let fixed = table(columns, entries, &[("hbase.put.timestamp", "42")]);
    assert_eq!(write(&fixed, &rows(&fixed, &["a\t1\t\\N"])).unwrap(), ["a\tf:v\t1\t42"]);
}

#[test]
fn rows_that_hbase_cannot_hold_or_give_back_are_refused() {
    let mapping = table("k:string,m:map<string,int>,t:bigint", ":key,f:p.*,:timestamp", &[]);
    for (row, message) in [
        ("\\N\tp=1\t1", "a row key is NULL"),
        ("\tp=1\t1", "a row key is empty"),
        (&format!("{}\tp=1\t1", "k".repeat(32_768)), "limit of 32767 bytes"),
        ("a\t\t1", "row 'a': every column but the key is NULL"),
        ("a\tp=1,q=1\t1", "row 'a', column m: the map's key 'q' does not start with the prefix 'p'"),
        ("a\tp\t1", "'p' has a NULL value"),
        ("a\tp=1\t\\N", "column t: NULL cannot stamp"),
        ("a\tp=1\t-5", "-5 ms cannot stamp"),
    ] {
        assert_fails(write(&mapping, &rows(&mapping, &["fine\tp=1\t1", row])), message);
    }
}

#[test]
fn blank_rows_are_counted_and_left_out() {
    let (mapping, bad) = (table("k:string,v:int", "f:v", &[]), lenient());
    let batch = rows(&mapping, &["a\t1", "\t\\N", "b\t\\N", "c\t2"]);
    let counts = |encoder: Encoder| encoder.encode(&batch).map(|it| (it.rows.row_count(), it.blank_rows)).unwrap();
    assert_eq!((counts(Encoder::new(mapping.clone(), bad.clone(), Vec::new()).unwrap()), bad.count()), ((2, 1), 1));
    let skipping = Encoder::new(mapping, BadValues::default(), Vec::new()).unwrap().skipping_rows_without_cells();
    assert_eq!(counts(skipping), (2, 2));
}
