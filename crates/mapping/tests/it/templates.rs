use std::sync::Arc;

use rand::prelude::*;
use skep_mapping::Mapping;
use skep_model::Result;
use skep_types::BadValues;

use crate::support::{assert_fails, cells, decode, lenient, read, rows, write};

fn keyed(template: &str) -> Result<Arc<Mapping>> {
    crate::support::try_table("a:string,b:string,n:int,v:int", ":key,:key,:key,f:v", &[("skep.key", template)])
}

#[test]
fn a_template_that_cannot_be_split_is_refused() {
    for (template, message) in [
        ("{a}{b}|{n}", "nothing tells where {a} ends"),
        ("{a}|{n}", "column b cannot be read back"),
        ("{a}|{b}|{n}|{a}", "{a} twice"),
        ("{a}|{b}|{n}|{v}", "column v needs the entry :key"),
        ("{a}|{b}|{x}", "no column x"),
        ("{a}|{b}|{n", "not closed"),
        ("{a}|{b}|{n:3#b}", "has 4 bytes, not 3"),
        ("{=md5(}|{a}|{b}|{n}", "in {=md5(}"),
    ] {
        assert_fails(keyed(template), message);
    }
}

#[test]
fn keys_are_built_from_their_parts() {
    for (template, key) in [
        ("{=pmod(hash(a), 4)}{a}|{b:3}{n:4}", "0x|y  -007"),
        ("{{{a}}}{b}{n#b}", "{x}y\\xFF\\xFF\\xFF\\xF9"),
        ("{=concat(a, '}'):1}{A}é{b}é{n}", "0x\\xC3\\xA9y\\xC3\\xA9-7"),
    ] {
        let mapping = keyed(template).unwrap();
        let cells = write(&mapping, &rows(&mapping, &["x\ty\t-7\t1"])).unwrap();
        assert_eq!(cells, [format!("{key}\tf:v\t1")]);
        assert_eq!(read(&mapping, &cells, &BadValues::default()).unwrap(), ["x\ty\t-7\t1"]);
    }
}

#[test]
fn values_that_a_key_would_not_give_back_are_refused() {
    let mapping = keyed("{a}||{b:2}{n:2}").unwrap();
    for (row, message) in [
        ("x|\ty\t1\t1", "part {a} of the key {a}||{b:2}{n:2}: 'x|' holds the separator '||'"),
        ("x\ty \t1\t1", "ends in a space"),
        ("x\ty\t100\t1", "'100' has 3 bytes, and the width is 2"),
        ("x\t\\N\t1\t1", "part {b} of the key {a}||{b:2}{n:2}: the value is NULL"),
    ] {
        assert_fails(write(&mapping, &rows(&mapping, &[row])), message);
    }
}

#[test]
fn any_accepted_tuple_decodes_to_itself() {
    let mut random = StdRng::seed_from_u64(7);
    for template in ["{a}|{b}|{n}", "{a}|x|{b:3}{n}", "{n}-{a}xx{b}", "{=f(a)}|{b:2}{a}{n:3}", "{b} {a}{n#b}|"] {
        let (mapping, mut accepted) = (keyed(template).unwrap(), 0);
        for _ in 0..200 {
            let mut text = || {
                (0..random.random_range(0..4)).map(|_| ["x", "|", " ", "é", "1"][random.random_range(0..5)]).collect()
            };
            let (a, b): (String, String) = (text(), text());
            let row = format!("{a}\t{b}\t{}\t1", random.random_range(-120..1200));
            if let Ok(cells) = write(&mapping, &rows(&mapping, &[&row])) {
                assert_eq!(read(&mapping, &cells, &BadValues::default()).unwrap(), [row], "{template}");
                accepted += 1;
            }
        }
        assert!(accepted > 40, "{template}");
    }
}

#[test]
fn a_key_that_does_not_fit_is_shown_with_its_template() {
    let mapping = keyed("{=f(a)}|{a}|{b}|{n:2}").unwrap();
    let (strict, bad) = (BadValues::default(), lenient());
    assert_fails(read(&mapping, &["0|x|y\tf:v\t1"], &strict), "the key '0|x|y' does not fit {=f(a)}|{a}|{b}|{n:2}");
    assert_eq!(read(&mapping, &["0|x|y|1\tf:v\t1"], &bad).unwrap(), ["NULL\tNULL\tNULL\t1"]);
    assert_fails(decode(&mapping, &[1], cells(&["3|x|y|01\tf:v\t1"]), &strict), "f(a) gives '0'");

    let wrongly_salted: Vec<_> = (0..3500).map(|row| format!("3|x|{row}|01\tf:v\t1")).collect();
    decode(&mapping, &[0], cells(&wrongly_salted), &bad).unwrap();
    assert_eq!(bad.count(), 1 + 1003);
}
