//! Ranges are as narrow as users expect. That they are wide enough is tested at random.

use skep_mapping::Comparison::{Eq, GtEq, Lt, LtEq};
use skep_mapping::{Comparison, Mapping, Operand, Predicate};
use skep_model::KeyRanges;
use skep_types::BadValues;

use crate::support::{array, expressions, table};

fn compare(table: &Mapping, column: usize, comparison: Comparison, value: &str) -> Predicate {
    Predicate::Compare(Operand::column(column), comparison, array(&table.columns()[column].ty, &[value]))
}

fn ranges(table: &Mapping, terms: impl Into<Vec<Predicate>>) -> KeyRanges {
    table.key_ranges(&Predicate::And(terms.into()), &BadValues::default(), &expressions(table)).unwrap()
}

fn shown(ranges: KeyRanges) -> String {
    ranges.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_whole_key_gets_its_spellings() {
    for (ty, storage, bounds, expected) in [
        ("string", "s", &[(Eq, "é")][..], r"'\xC3\xA9'"),
        ("string", "s", &[(Lt, "")], ""),
        ("string", "s", &[(GtEq, "éa"), (Lt, "éc")], r"['\xC3\xA9a', '\xC3\xA9c')"),
        ("varchar(9)", "s", &[(GtEq, "a"), (LtEq, "c")], r"['a', 'c\x00')"),
        ("char(3)", "s", &[(Eq, "a")], "['a', 'a!')"),
        ("tinyint", "b", &[(GtEq, "-2"), (Lt, "3")], r"['\x00', '\x03') ['\xFE', end)"),
        ("smallint", "b", &[(Eq, "7")], r"'\x00\x07'"),
        ("int", "s", &[(Eq, "7")], "['+', ',') ['0', '1') ['7', '7/')"),
        ("int", "s", &[(GtEq, "5000"), (Lt, "6000")], "['+', ',') ['0', '1') ['5000', '599:')"),
    ] {
        let table = table(&format!("k:{ty},v:int"), &format!(":key#{storage},f:v"), &[]);
        let terms: Vec<_> = bounds.iter().map(|&(comparison, value)| compare(&table, 0, comparison, value)).collect();
        assert_eq!(shown(ranges(&table, terms)), expected, "{ty}");
    }
}

#[test]
fn parts_of_a_key_are_chained() {
    let plain = table("u:string,d:string,v:int", ":key,:key,f:v", &[("skep.key", "{u}|{d}")]);
    let (user, day) = (compare(&plain, 0, Eq, "u1"), compare(&plain, 1, Eq, "d2"));
    assert_eq!(shown(ranges(&plain, [user.clone(), day.clone(), compare(&plain, 2, Eq, "1")])), "'u1|d2'");
    assert_eq!(shown(ranges(&plain, [user])), "['u1|', 'u1}')");
    assert!(ranges(&plain, [day]).is_all());

    let tilde = table("k:struct<a:string,b:string>,v:int", "f:v", &[("collection.delim", "~")]);
    let field = |field, value| {
        let operand = Operand { field: Some(field), ..Operand::column(0) };
        Predicate::Compare(operand, Eq, array(&skep_types::HiveType::String, &[value]))
    };
    assert!(!ranges(&tilde, [field(0, "eu"), field(1, "x")]).contains(b"eu~y"));
    assert_eq!(shown(ranges(&tilde, [field(0, "eu")])), r"'eu' ['eu~', 'eu\x7F')");
}

#[test]
fn a_salt_is_computed_or_fanned_out() {
    let salted = table("u:string,h:int,v:int", ":key,:key,f:v", &[("skep.key", "{=pmod(hash(u), 2)}|{u}|{h:3}")]);
    let users = Predicate::In(Operand::column(0), vec![array(&salted.columns()[0].ty, &["x", "y"])]);
    let late = compare(&salted, 1, GtEq, "500");
    assert_eq!(shown(ranges(&salted, [users, late])), "['0|x|500', '0|x|99:') ['1|y|500', '1|y|99:')");
    let prefix = Predicate::Prefix(Operand::column(0), "u1".into());
    assert_eq!(shown(ranges(&salted, [prefix])), "['0|u1', '0|u2') ['1|u1', '1|u2')");

    let hashed = table("url:string,v:int", "f:url,f:v", &[("skep.key", "{=md5(url)}")]);
    assert_eq!(shown(ranges(&hashed, [compare(&hashed, 0, Eq, "y")])), "'1'");
}

#[test]
fn long_lists_stay_exact_and_their_products_are_widened() {
    let table = table("a:string,b:string,v:int", ":key,:key,f:v", &[("skep.key", "{=f(a)}|{a}|{b}")]);
    let texts: Vec<_> = (0..20_000).map(|number| number.to_string()).collect();
    let values = array(&table.columns()[0].ty, &texts.iter().map(String::as_str).collect::<Vec<_>>());
    let [a, b] = [0, 1].map(|column| Predicate::In(Operand::column(column), vec![values.clone()]));
    let found = ranges(&table, [a, b]);
    assert!(found.len() == 20_000 && found.contains(b"3|7|19999") && !found.contains(b"3|7|x"));

    let equal = |column, row| Predicate::Compare(Operand::column(column), Eq, values.slice(row, 1));
    let pairs = Predicate::Or((0..2000).map(|row| Predicate::And(vec![equal(0, row), equal(1, row)])).collect());
    assert_eq!(ranges(&table, [pairs]).iter().filter_map(|range| range.as_point()).count(), 2000);
}
