//! Queries with the rows that Hive 3.1.3 gave, in `tests/answers/*.txt`: a query on a line, its rows, a blank line.
//!
//! Rows may come in any order, unless the query's last ORDER BY is outside parentheses. Lines that start with `--`
//! before a query are comments. `own.txt` holds queries that Hive refuses or gets wrong, and errors.

use std::fs;

use skep_testkit::repository;

use crate::tables::Tables;

pub const FROM_HIVE: [&str; 5] = ["expressions", "aggregates", "windows", "relations", "subqueries"];

pub struct Case {
    pub query: String,
    expected: String,
}

impl Case {
    pub fn read(file: &str) -> Vec<Self> {
        let text = fs::read_to_string(repository(&format!("crates/planner/tests/answers/{file}.txt"))).unwrap();
        let case = |block: &str| {
            let mut lines = block.lines().skip_while(|line| line.starts_with("--"));
            Self { query: lines.next().unwrap().to_owned(), expected: lines.collect::<Vec<_>>().join("\n") }
        };
        text.split("\n\n").map(case).collect()
    }

    /// Describes the difference, if there is one.
    pub fn check(&self, answer: &str) -> Option<String> {
        let is_ordered = self
            .query
            .rsplit_once("ORDER BY")
            .is_some_and(|(head, _)| head.matches('(').count() == head.matches(')').count());
        let [mut expected, mut actual] = [&*self.expected, answer].map(|text| text.lines().collect::<Vec<_>>());
        if self.expected.starts_with("line ") {
            actual.truncate(1);
        } else if !is_ordered {
            expected.sort_unstable();
            actual.sort_unstable();
        }
        (expected != actual)
            .then(|| format!("{}\nexpected:\n{}\ngot:\n{}\n", self.query, expected.join("\n"), actual.join("\n")))
    }

    fn follows_input_order(&self) -> bool {
        ["collect_", "histogram_numeric", "ROWS)", "variance(score)", "sum(ratio)", "sum(id / 7)"]
            .iter()
            .any(|word| self.query.contains(word))
            && !self.query.contains("SORT BY")
    }
}

async fn check_all(partitions: usize) {
    let tables = Tables::new(partitions).await;
    let mut differences = Vec::new();
    for case in FROM_HIVE.into_iter().chain(["own"]).flat_map(Case::read) {
        if partitions == 1 || !case.follows_input_order() {
            differences.extend(case.check(&tables.answer(&case.query).await));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[tokio::test]
async fn on_one_partition() {
    check_all(1).await;
}

#[tokio::test]
async fn on_several_partitions() {
    check_all(3).await;
}
