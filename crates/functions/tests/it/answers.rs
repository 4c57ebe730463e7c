//! Real Hive's answers to generated expressions. `testbed/expressions.py` makes them.

use std::collections::HashMap;

use arrow::array::UInt32Array;
use skep_functions::{Argument, Value};
use skep_model::{Error, Escaped};
use skep_types::HiveType;

use crate::evaluator::{Application, print};

const ANSWERS: &str = include_str!("../../../../tests/cases/expressions/answers.tsv");
const DIFFERENCES: &str = include_str!("../../../../tests/cases/expressions/differences.tsv");

fn by_expression(lines: &str) -> impl Iterator<Item = (&str, &str)> {
    lines.lines().filter_map(|line| line.split_once('\t'))
}

/// The type and the value. Hive prints a constant DECIMAL without its trailing zeros.
fn describe(values: &Argument, row: usize) -> String {
    let mut text = print(values, row);
    if matches!(values.ty, HiveType::Decimal { scale: 1.., .. }) {
        text = text.trim_end_matches('0').trim_end_matches('.').into();
    }
    format!("{}\t{}", values.ty, Escaped(text.as_bytes()))
}

#[test]
fn constants_give_hives_types_and_values() {
    let differences: HashMap<_, _> = by_expression(DIFFERENCES).collect();
    let (mut agreed, mut wrong) = (0, Vec::new());
    for (sql, hives) in by_expression(ANSWERS) {
        let ours = match Application::parse(sql).and_then(|application| application.evaluate()) {
            Ok(value) => describe(&value, 0),
            Err(Error::NotFound(_)) => continue,
            Err(error) => format!("error\t{error}"),
        };
        agreed += usize::from(ours == hives);
        if ours != *differences.get(sql).unwrap_or(&hives) {
            wrong.push(format!("{sql}\t{ours}\tHIVE\t{hives}"));
        }
    }
    assert!(wrong.is_empty(), "{} answers differ:\n{}", wrong.len(), wrong.join("\n"));
    assert!(agreed > 7000, "only {agreed} answers agree");
}

/// Every argument becomes a sliced column whose middle row is NULL.
#[test]
fn columns_give_what_constants_give() {
    let mut compared = 0;
    for (sql, _) in by_expression(ANSWERS) {
        let Ok(application) = Application::parse(sql) else { continue };
        let Ok(expected) = application.evaluate() else { continue };
        let varying: Vec<_> = application.arguments.iter().map(|known| Argument::varying(known.ty.clone())).collect();
        // Some functions need a constant, or take their type from it.
        let bound = application.bind(&varying).ok().filter(|bound| bound.result == expected.ty);
        let bound = bound.unwrap_or_else(|| application.bind(&application.arguments).unwrap());
        let places = UInt32Array::from(vec![Some(0), Some(0), None, Some(0)]);
        let column = |known: &Argument| arrow::compute::take(known.constant.as_ref().unwrap(), &places, None).unwrap();
        let values: Vec<_> =
            application.arguments.iter().map(|known| Value::Array(column(known).slice(1, 3))).collect();
        if !bound.volatile {
            let answers = application.call(&bound, &values, 3).unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert_eq!([0, 2].map(|row| describe(&answers, row)), [0, 0].map(|row| describe(&expected, row)), "{sql}");
            compared += 1;
        }
    }
    assert!(compared > 7000, "only {compared} expressions were compared");
}
