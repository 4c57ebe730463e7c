//! Whatever keys are stored, and however they are spelled, the ranges and hints admit each row that passes the predicate.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray, make_comparator};
use rand::prelude::*;
use skep_mapping::{Comparison, Mapping, Operand, Predicate, Pushdown};
use skep_model::{Escaped, unescape};
use skep_types::{BadValues, string};

use crate::support::{Pairs, all_columns, cells, decode, expressions, lenient, table};

const KEYS: usize = 250;
const PREDICATES: usize = 60;

/// A key is made from a recipe, whose letters each choose among these pieces. Other characters stand for themselves.
fn pieces(letter: char) -> Option<&'static str> {
    Some(match letter {
        't' => r",,a,a,b,n, ,!,~,\x00,\x0A,\xC3\xA9,\xE6\x97\xA5,\xC3,\x80,\xFF,\xF4\x8F\xBF\xBF",
        's' => ",,,,-,-,+,0,-0,00",
        'd' => ",0,1,2,7,9",
        'f' => ",,,,.,.0,.5",
        'x' => r"\x00,\x00,\x01,\x7F,\x80,\xC0,\xFF",
        'z' => r"\x00\x00,\x00\x00,\x00\x01",
        'e' => r",,,,,,\x00",
        'y' => "2023,2024,2024,2026,02024, 2024,999,0999,0,9999",
        'm' => "1,01,001,2,10,010,12",
        'h' => ",, 0:0:0, 10:00:00.5,T01:02:03,\\x09",
        'o' => "true,TRUE,False,false,t,0,1",
        'c' => "0,1,2,3",
        _ => return None,
    })
}

fn random_key(recipe: &str, random: &mut StdRng) -> String {
    let mut choose = |letter| match pieces(letter) {
        Some(pieces) => pieces.split(',').choose(random).unwrap().into(),
        None => String::from(letter),
    };
    recipe.chars().map(&mut choose).collect()
}

fn values(batch: &RecordBatch, operand: Operand) -> ArrayRef {
    let column = batch.column(operand.column);
    let array = operand.field.map_or(column, |field| column.as_struct().column(field));
    match operand.leading {
        None => array.clone(),
        Some(length) => {
            let cut = array.as_string::<i32>().iter().map(|text| text.map(|text| string::cut_varchar(text, length)));
            Arc::new(cut.collect::<StringArray>())
        }
    }
}

/// Constants come from the rows, and mostly from the one `favoured`, so that conjunctions are often true.
fn random_predicate(batch: &RecordBatch, favoured: usize, depth: usize, random: &mut StdRng) -> Predicate {
    use Comparison::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    let (kind, count) = (random.random_range(0..8), random.random_range(2..4));
    if depth > 0 && kind < 6 {
        let mut children: Vec<_> = (0..count).map(|_| random_predicate(batch, favoured, depth - 1, random)).collect();
        return match kind {
            0 => Predicate::Not(Box::new(children.remove(0))),
            1 => Predicate::Or(children),
            _ => Predicate::And(children),
        };
    }
    let column = random.random_range(0..batch.num_columns() - 1);
    let field = batch.column(column).as_struct_opt().map(|key| random.random_range(0..key.num_columns()));
    let mut operand = Operand { column, field, leading: None };
    let all = values(batch, operand);
    let mut constant = || all.slice(if random.random() { favoured } else { random.random_range(0..all.len()) }, 1);
    let (first, second) = (constant(), constant());
    let text = first.as_string_opt::<i32>().filter(|text| text.is_valid(0));
    operand.leading = text.and_then(|_| random.random_ratio(1, 5).then(|| random.random_range(1..4)));
    match (random.random_range(0..20), text) {
        (0, _) => Predicate::Unknown,
        (1..4, _) => Predicate::In(operand, vec![first, second]),
        (4..7, Some(text)) => Predicate::Prefix(operand, string::cut_varchar(text.value(0), count - 1).into()),
        _ => Predicate::Compare(operand, *[Eq, Eq, Eq, NotEq, Lt, LtEq, Gt, GtEq].choose(random).unwrap(), first),
    }
}

fn evaluate(predicate: &Predicate, batch: &RecordBatch) -> Vec<Option<bool>> {
    let rows = 0..batch.num_rows();
    let combine = |children: &[Predicate], decisive: bool| {
        let results: Vec<_> = children.iter().map(|child| evaluate(child, batch)).collect();
        let any = |row: usize, value| results.iter().any(|result| result[row] == value);
        let value =
            |row| if any(row, Some(decisive)) { Some(decisive) } else { (!any(row, None)).then_some(!decisive) };
        rows.clone().map(value).collect()
    };
    match predicate {
        Predicate::And(children) => combine(children, false),
        Predicate::Or(children) => combine(children, true),
        Predicate::Not(inner) => evaluate(inner, batch).iter().map(|value| value.map(|value| !value)).collect(),
        Predicate::In(operand, constants) => {
            let equal = |constant: &ArrayRef| Predicate::Compare(*operand, Comparison::Eq, constant.clone());
            combine(&constants.iter().map(equal).collect::<Vec<_>>(), true)
        }
        Predicate::Prefix(operand, prefix) => {
            values(batch, *operand).as_string::<i32>().iter().map(|text| Some(text?.starts_with(prefix))).collect()
        }
        Predicate::Compare(operand, comparison, constant) => {
            let values = values(batch, *operand);
            let order = make_comparator(&values, constant, Default::default()).unwrap();
            let holds = match comparison {
                Comparison::Eq => Ordering::is_eq,
                Comparison::NotEq => Ordering::is_ne,
                Comparison::Lt => Ordering::is_lt,
                Comparison::LtEq => Ordering::is_le,
                Comparison::Gt => Ordering::is_gt,
                Comparison::GtEq => Ordering::is_ge,
            };
            rows.map(|row| (values.is_valid(row) && constant.is_valid(0)).then(|| holds(order(row, 0)))).collect()
        }
        Predicate::Unknown => rows.map(|row| Some(row % 2 == 0)).collect(),
    }
}

fn check(table: &Arc<Mapping>, recipe: &str, bad_values: &BadValues, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let line = |key: &String| format!("{key}\tf:v\t1");
    let read = |lines: &[String], bad_values: &BadValues| decode(table, &all_columns(table), cells(lines), bad_values);
    let mut keys: Vec<_> = (0..KEYS).map(|_| random_key(recipe, &mut random)).filter(|key| !key.is_empty()).collect();
    keys.sort_by_cached_key(|key| unescape(key));
    keys.dedup_by_key(|key| unescape(key));
    // A key with a wrong salt is out of reach in either mode.
    if !bad_values.is_lenient() || !table.key_expressions().is_empty() {
        keys.retain(|key| read(&[line(key)], &BadValues::default()).is_ok());
    }
    let batch = read(&keys.iter().map(line).collect::<Vec<_>>(), bad_values).unwrap();
    let (mut passed, mut pruned) = (0, 0);
    for _ in 0..PREDICATES {
        let predicate =
            random_predicate(&batch, random.random_range(0..keys.len()), random.random_range(0..3), &mut random);
        let Pushdown { ranges, hints } = table.push_down(&predicate, bad_values, &expressions(table)).unwrap();
        for (key, passes) in keys.iter().map(|key| unescape(key)).zip(evaluate(&predicate, &batch)) {
            let is_read = ranges.contains(&key) && hints.key_tails.iter().all(|tail| tail.passes(&key));
            let passes = passes == Some(true);
            assert!(
                is_read || !passes,
                "seed {seed}, {:?}: {} is missed by {predicate:?}",
                table.columns(),
                Escaped(&key)
            );
            passed += usize::from(passes);
            pruned += usize::from(!is_read);
        }
    }
    assert!(passed > 0 && pruned > 0, "{:?} tests nothing", table.columns());
}

fn check_all(cases: &[(&str, &str, Pairs<'_>, &str)]) {
    let seeds = std::env::var("SKEP_SEEDS").map_or(1, |count| count.parse().unwrap());
    for (seed, &(columns, entries, properties, recipe)) in (0..).zip(cases.iter().cycle().take(cases.len() * seeds)) {
        let table = table(&format!("{columns},v:int"), &format!("{entries},f:v"), properties);
        check(&table, recipe, &BadValues::default(), seed);
        check(&table, recipe, &lenient(), seed);
    }
}

const ESCAPED: Pairs<'_> = &[("escape.delim", "!"), ("collection.delim", "~")];
const TILDE: Pairs<'_> = &[("collection.delim", "~")];

#[test]
fn text_keys() {
    check_all(&[
        ("k:string", ":key", &[], "ttt"),
        ("k:string", ":key", ESCAPED, "ttt"),
        ("k:varchar(2)", ":key", &[], "ttt"),
        ("k:char(2)", ":key", &[], "tttt"),
        ("k:char(3)", ":key", ESCAPED, "tttt"),
        ("k:binary", ":key#b", &[], "ttt"),
    ]);
}

#[test]
fn number_and_date_keys() {
    check_all(&[
        ("k:int", ":key", &[], "sddddf"),
        ("k:tinyint", ":key", &[], "sddf"),
        ("k:smallint", ":key#b", &[], "xxe"),
        ("k:bigint", ":key#b", &[], "xxzzze"),
        ("k:float", ":key#b", &[], "xxze"),
        ("k:double", ":key#b", &[], "xxzzze"),
        ("k:boolean", ":key#b", &[], "xe"),
        ("k:boolean", ":key", &[("hive.lazysimple.extended_boolean_literal", "true")], "o"),
        ("k:date", ":key", &[], "y-m-mh"),
        ("k:timestamp", ":key", &[], "y-m-mh"),
    ]);
}

#[test]
fn struct_keys() {
    check_all(&[
        ("k:struct<a:string,b:int>", ":key", TILDE, "tt~sdf"),
        ("k:struct<a:string,b:string>", ":key", ESCAPED, "tttt"),
        ("k:struct<a:int,b:char(2),c:varchar(1)>", ":key", TILDE, "sdf~tt~tt"),
        ("k:struct<a:date,b:string>", ":key", TILDE, "y-m-mh~t"),
    ]);
}

#[test]
fn template_keys() {
    check_all(&[
        ("a:string,b:string", ":key,:key", &[("skep.key", "{a}~{b}")], "tt~tt"),
        ("a:string,b:int", ":key,:key", &[("skep.key", "{a:2}{b:3}")], "ttsddd"),
        ("a:int,b:char(2),c:int", ":key,:key,:key", &[("skep.key", "{a:2}{b:2}|{c}")], "sdtt|sdf"),
        ("a:string,b:int,c:string", ":key,:key,:key", &[("skep.key", "{a}~{b:4}{c}")], "t~scccct"),
        ("a:string,b:smallint", ":key,:key", &[("skep.key", "{a}{b#b}")], "ttxx"),
        ("a:tinyint,b:binary", ":key,:key", &[("skep.key", "{a#b}{b#b}|")], "xtt|"),
        ("a:string,b:int", ":key,:key", &[("skep.key", "{=pmod(hash(a), 4)}{a}|{b}")], "ctt|sdf"),
        ("a:string,b:int", ":key,:key", &[("skep.key", "{=pmod(hash(a), 4)}|{b}|{a}")], "c|sd|tt"),
    ]);
}

#[test]
fn values_of_cells() {
    let cases = [
        ("string", "", "ttt"),
        ("char(2)", "", "tttt"),
        ("binary", "#b", "ttt"),
        ("int", "", "sddddf"),
        ("tinyint", "", "sddf"),
        ("smallint", "#b", "xxe"),
        ("float", "#b", "xxze"),
        ("boolean", "#b", "xe"),
    ];
    for (seed, (ty, storage, recipe)) in (0..).zip(cases) {
        let table = table(&format!("v:{ty},k:int"), &format!("f:v{storage},:key"), &[]);
        let mut random = StdRng::seed_from_u64(seed);
        let values: Vec<_> = (0..KEYS).map(|_| random_key(recipe, &mut random)).collect();
        let lines: Vec<_> = values.iter().enumerate().map(|(row, value)| format!("{row}\tf:v\t{value}")).collect();
        let read = |lines: &[String], bad_values: &BadValues| decode(&table, &[0, 1], cells(lines), bad_values);
        let batch = read(&lines, &lenient()).unwrap();
        let is_bad: Vec<_> = lines.chunks(1).map(|line| read(line, &BadValues::default()).is_err()).collect();
        let mut pruned = 0;
        for round in 0..PREDICATES {
            let predicate = random_predicate(&batch, random.random_range(0..KEYS), round % 3, &mut random);
            let bad_values = if round % 2 == 0 { lenient() } else { BadValues::default() };
            let tests = table.push_down(&predicate, &bad_values, &expressions(&table)).unwrap().hints.values;
            for ((value, passes), &is_bad) in values.iter().zip(evaluate(&predicate, &batch)).zip(&is_bad) {
                let is_read = tests.iter().all(|test| test.passes(&unescape(value)));
                assert!(is_read || !is_bad && passes != Some(true), "{ty}: {value} is missed by {predicate:?}");
                pruned += usize::from(!is_read);
            }
        }
        assert!(pruned > 0, "{ty} tests nothing");
    }
}

#[test]
fn a_later_part_and_a_timestamp_become_hints() {
    let template = [("skep.key", "{=pmod(hash(a), 4)}|{a}|{hour:6}")];
    let table = table("a:string,hour:int,v:int,ts:bigint", ":key,:key,f:v,:timestamp", &template);
    let compare = |column: usize, comparison, value| {
        let constant = crate::support::array(&table.columns()[column].ty, &[value]);
        Predicate::Compare(Operand::column(column), comparison, constant)
    };
    let hints =
        |all| table.push_down(&Predicate::And(all), &lenient(), &expressions(&table)).unwrap().hints.to_string();
    let hours = || vec![compare(1, Comparison::GtEq, "9000"), compare(1, Comparison::Lt, "11000")];
    assert_eq!(hints(hours()), "skip-scan past ??*| to ['009', '00:'), ['010', '011')");
    assert_eq!(hints([hours(), vec![compare(0, Comparison::Eq, "u")]].concat()), "");
    assert_eq!(
        hints(vec![compare(3, Comparison::GtEq, "200"), compare(3, Comparison::Lt, "300")]),
        "changed in [200, 300)"
    );
}
