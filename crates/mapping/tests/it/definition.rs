use skep_model::{Column, Qualifiers};

use crate::support::{assert_fails, table, try_table};

#[test]
fn create_errors_name_their_cause() {
    for (columns, mapping, message) in [
        ("k:int", ":key", "names no cell"),
        ("k:int", "", "names no cell"),
        ("k:int,v:int", ":key,v", "the entry 'v' of hbase.columns.mapping is not"),
        ("k:int,v:int", ":KEY,f:v", "the entry ':KEY'"),
        ("k:int,v:int", ":key,f/g:v", "family name"),
        ("k:int,v:int", "f:k,f:v", "2 columns, but hbase.columns.mapping has 3 entries, counting the implicit :key"),
        ("k:int,v:int", ":key,f:p.*", "column v int: a family or a prefix is read as a map"),
        ("k:int,v:int,t:date", ":key,f:v,:timestamp", "column t date: use bigint or timestamp"),
        ("k:int,v:int", ":key,f:v#B", "a storage is #b"),
        ("k:int,v:map<int,int>", ":key,f:#b", "a map takes two storages"),
        ("k:int,v:int", ":key,f:v#b:b", "only a map"),
        ("a:int,b:int,v:int", ":key,:key,f:v", "skep.key"),
    ] {
        assert_fails(try_table(columns, mapping, &[]), message);
    }
    for (property, message) in [
        (("hbase.table.default.storage.type", "Binary"), "string or binary, not 'Binary'"),
        (("hbase.put.timestamp", "-2"), "not '-2'"),
        (("hbase.composite.key.factory", "com.example.Keys"), "com.example.Keys"),
    ] {
        assert_fails(try_table("k:int,v:int", ":key,f:v", &[property]), message);
    }
}

#[test]
fn entries_are_read_as_hive_reads_them() {
    let columns = "k:int,a:int,b:map<int,int>,c:int";
    let mapping = table(columns, "\n g:a:b c#bin ,f:p.*#:s,f:x#,", &[]);
    assert_eq!(mapping.families(), ["f", "g"]);
    assert_eq!(mapping.cells_of(1), Some(Column::one("g", "a:b c")));
    assert_eq!(mapping.cells_of(2).unwrap().qualifiers, Qualifiers::Prefix("p".into()));
    let literal = table("k:int,a:int", "f:p.*", &[("hbase.columns.mapping.regex.matching", "false")]);
    assert_eq!(literal.cells_of(1), Some(Column::one("f", "p.*")));
}

#[test]
fn a_scan_proves_rows_by_every_mapped_cell_unless_told_otherwise() {
    let mapping = table("k:int,a:int,b:int,m:map<int,int>,t:bigint", ":key,f:a,f:b,g:,:timestamp", &[]);
    let all = [Column::one("f", "a"), Column::one("f", "b"), Column::family("g")];
    let scan = |projection: &[usize], needed: &[usize]| {
        let scan = mapping.scan(projection, needed).unwrap();
        (scan.columns, scan.decoded)
    };
    assert_eq!(scan(&[0, 1], &[]), (all.to_vec(), all[..1].to_vec()));
    assert_eq!(scan(&[0, 1], &[1]), (all[..1].to_vec(), all[..1].to_vec()));
    assert_eq!(scan(&[3], &[3]), (all.to_vec(), all[2..].to_vec()));
    assert_eq!(scan(&[1, 4], &[1]), (all.to_vec(), all.to_vec()));
}

#[test]
fn a_type_without_binary_storage_is_refused_only_when_used() {
    let mapping = table("k:int,d:date", ":key,f:d", &[("hbase.table.default.storage.type", "binary")]);
    assert!(mapping.scan(&[0], &[]).is_ok());
    assert_fails(mapping.scan(&[1], &[]), "table t, column d: date has no binary storage");
}
