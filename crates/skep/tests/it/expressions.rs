//! Real Hive's answers to generated expressions, asked through whole statements.

use std::collections::HashSet;

use skep_model::Escaped;

use crate::skep::Skep;

const ANSWERS: &str = include_str!("../../../../tests/cases/expressions/answers.tsv");
const DIFFERENCES: &str = include_str!("../../../../tests/cases/expressions/differences.tsv");

/// An expression, and what Hive prints for it.
type Case<'a> = (String, &'a str);

fn case(line: &str) -> Case<'_> {
    match line.split('\t').collect::<Vec<_>>()[..] {
        [sql, _, answer] => (sql.into(), answer),
        _ => panic!("{line} is no answer"),
    }
}

/// Asks for all the cases in one SELECT, and halves a failure until it finds the cause.
fn disagreements(skep: &Skep, cases: &[Case]) -> Vec<String> {
    let (expressions, answers): (Vec<_>, Vec<_>) = cases.iter().cloned().unzip();
    let outcome = skep.attempt(&format!("SELECT {}", expressions.join(", ")));
    let ours = Escaped(outcome.rows.as_bytes()).to_string();
    match cases {
        _ if ours == answers.join(r"\x09") + r"\x0A" => Vec::new(),
        [(sql, hives)] => vec![format!("{sql} is {hives} in Hive, not {ours}{}", outcome.messages.trim_end())],
        _ => cases.chunks(cases.len().div_ceil(2)).flat_map(|half| disagreements(skep, half)).collect(),
    }
}

#[test]
fn selects_print_what_hive_prints() {
    let differing: HashSet<_> = DIFFERENCES.lines().map(|line| line.split('\t').next()).collect();
    let cases: Vec<_> =
        ANSWERS.lines().filter(|line| !differing.contains(&line.split('\t').next())).map(case).collect();
    assert!(cases.len() > 8000);
    let skep = Skep::new();
    let wrong: Vec<_> = cases.chunks(200).flat_map(|chunk| disagreements(&skep, chunk)).collect();
    assert!(wrong.is_empty(), "{} answers differ:\n{}", wrong.len(), wrong.join("\n"));
}
