//! Statements with words swapped, dropped and repeated, through the parser, the binder and the optimizer.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_hiveql::split_script;

use crate::production;
use crate::skep::{Outcome, Skep};

const SEED: u64 = 8;
const ROUNDS: usize = 6;
const GRAMMAR: &str = include_str!("../../../hiveql/src/parser/statements.hql");

fn words(statement: &str) -> Vec<&str> {
    statement.split_inclusive([' ', '(', ')', ',']).collect()
}

#[test]
fn damaged_statements_get_errors_and_never_panic() {
    let number = |name| std::env::var(name).ok().and_then(|text| text.parse::<usize>().ok());
    let mut random = StdRng::seed_from_u64(number("SKEP_FUZZ_SEED").map_or(SEED, |seed| seed as u64));
    let queries = production::script("queries");
    let statements = split_script(&queries).chain(split_script(GRAMMAR)).map(|statement| statement.text);
    // Quotes stay whole, so that one damaged statement does not swallow the rest.
    let is_plain = |word: &&str| !word.contains(['\'', '"', '`', ';', '-', '/', '\\']);
    let statements: Vec<_> = statements.filter(|text| !["quit", "exit"].contains(text)).map(words).collect();
    let spare: Vec<_> = statements.concat().into_iter().filter(is_plain).collect();
    let mut script = production::script("tables");
    for statement in statements.iter().cycle().take(statements.len() * number("SKEP_FUZZ_ROUNDS").unwrap_or(ROUNDS)) {
        let mut damaged = statement.clone();
        let at = random.random_range(0..damaged.len());
        if is_plain(&damaged[at]) {
            let own = damaged[random.random_range(0..damaged.len())];
            let choices = ["", "NULL ", own, own, spare[random.random_range(0..spare.len())]];
            damaged[at] = Some(choices[random.random_range(0..choices.len())]).filter(is_plain).unwrap_or("");
        }
        script += &format!("{}\n;\nUSE default;\n", damaged.concat());
    }
    let skep = Skep::new();
    let outcome = Outcome::from(
        skep.bare().args(["check", "-d", "dir=/none"]).arg(skep.write("fuzz.hql", script)).output().unwrap(),
    );
    assert!(outcome.messages.contains("would fail") && !outcome.messages.contains("panicked"), "{}", outcome.messages);
    assert_eq!(outcome.rows.lines().find(|line| line.contains("internal error")), None);
}
