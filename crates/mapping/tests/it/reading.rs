use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use skep_mapping::{Decoder, Mapping};
use skep_types::BadValues;

use crate::support::{assert_fails, cells, decode, lenient, read, table};

#[test]
fn unmapped_cells_and_older_versions_are_passed_over() {
    let mapping = table("b:string,k:string,a:int,m:map<string,string>,t:bigint", "f:b,:key,f:a,f:a.*,:timestamp", &[]);
    let lines = [
        "r1\te:a\t0\t900",
        "r1\tf:a\t2\t200",
        "r1\tf:a\t1\t100",
        "r1\tf:ax\t\t300",
        "r1\tf:z\t0\t900",
        "r2\tf:b\t\t7",
        "r2\tg:a\t0\t900",
    ];
    let rows = read(&mapping, &lines, &BadValues::default()).unwrap();
    assert_eq!(rows, ["NULL\tr1\t2\t{\"a\":\"2\",\"ax\":\"\"}\t300", "\tr2\tNULL\t{}\t7"]);
}

#[test]
fn a_bad_value_names_its_row_and_column() {
    let mapping = table("k:string,v:bigint,m:map<int,int>", ":key,f:v#b,g:", &[]);
    let strict = BadValues::default();
    let short = ["a\tg:1\t1", "b\tf:v\t\\x00\\x00\\x00*"];
    assert_fails(read(&mapping, &short, &strict), "table t, row 'b', column v: '\\x00\\x00\\x00*' does not fit bigint");
    let entries = ["a\tg:1\t1", "b\tg:\t1", "b\tg:07\tx", "b\tg:7\t2", "b\tg:y\t3"];
    assert_fails(read(&mapping, &entries, &strict), "row 'b', column m, a qualifier: 'y'");
    let bad = lenient();
    assert_eq!(read(&mapping, &entries, &bad).unwrap(), ["a\tNULL\t{1:1}", "b\tNULL\t{7:null}"]);
    assert_eq!(bad.count(), 3);
}

#[test]
fn the_stored_key_is_not_decoded() {
    let mapping = table("k:int,v:int", ":key,f:v", &[]);
    let batch = decode(&mapping, &[Mapping::STORED_KEY, 0], cells(&["007\tf:v\t1"]), &BadValues::default()).unwrap();
    assert_eq!(batch.column(0).as_binary::<i32>().value(0), b"007");
    assert_eq!(batch.column(1).as_primitive::<Int32Type>().value(0), 7);
}

#[test]
fn batches_of_any_size_come_out_full_and_in_order() {
    let mapping = table("k:int,a:int,b:int,c:int", ":key,f:a,f:b,f:c", &[]);
    for projection in [&[][..], &[2, 0, 1, 3]] {
        let mut decoder = Decoder::new(mapping.clone(), projection, BadValues::default(), Vec::new()).unwrap();
        let (mut batches, mut next) = (Vec::new(), 0);
        for size in [0, 1, 9000].into_iter().chain([100; 100]) {
            let lines: Vec<_> = (next..next + size).map(|row| format!("{row}\tf:b\t{row}")).collect();
            batches.extend(decoder.push(cells(&lines)).unwrap());
            next += size;
        }
        batches.extend(decoder.flush().unwrap());
        assert!(batches.len() <= 5 && batches.iter().all(|batch| batch.num_rows() <= 8192));
        assert_eq!(batches.iter().map(|batch| batch.num_rows() as i32).sum::<i32>(), next);
        for column in 0..projection.len().min(2) {
            let values = batches.iter().flat_map(|batch| batch.column(column).as_primitive::<Int32Type>().values());
            assert!(values.copied().eq(0..next));
        }
    }
}

#[test]
fn large_cells_end_a_batch_early() {
    let mut decoder =
        Decoder::new(table("k:int,v:binary", "f:v#b", &[]), &[1], BadValues::default(), Vec::new()).unwrap();
    let row = cells(&[format!("1\tf:v\t{}", "x".repeat(1 << 20))]);
    let batches: Vec<_> = (0..40).flat_map(|_| decoder.push(row.clone()).unwrap()).collect();
    assert!(batches.len() == 2 && batches.iter().all(|batch| batch.num_rows() <= 16));
}
