//! Seeded random tables and queries. Every way of reading must give the rows of a scan with no pushdown.

use rand::prelude::*;

use super::layouts::{DATE_TEXTS, DATES, LAYOUTS, Layout, NUMBERS, Pool, TEXTS};
use crate::skep::{Outcome, Skep};

pub const PUSHDOWN_OFF: &str = "SET hive.optimize.ppd.storage=false;";

const STAMPS: Pool = &["100", "150", "200", "300", "301"];
const CELLS: &[(&str, Pool)] = &[("v", NUMBERS), ("w", NUMBERS), ("s", TEXTS), ("ts", STAMPS)];
const SPLITS: &str = "-,0,1,7,8,a,ab,b,c,p,u,u1,u2,z,é";

pub struct Trial {
    /// The name of the table, in SQL and in HBase.
    pub table: String,
    pub setup: String,
    queries: Vec<String>,
}

struct Dice {
    random: StdRng,
    layout: &'static Layout,
}

impl Trial {
    pub fn new(layout: usize, seed: u64, queries: usize) -> Self {
        let mut dice = Dice { random: StdRng::seed_from_u64(seed << 8 | layout as u64), layout: &LAYOUTS[layout] };
        let table = skep_testkit::unique("trial");
        let setup = dice.setup(&table, (layout as u64 + seed).is_multiple_of(2));
        Self { setup, queries: (0..queries).map(|number| dice.query(&table, number)).collect(), table }
    }

    /// The rows of all the queries, sorted. Each starts with the number of its query.
    pub fn answers(&self, skep: &Skep, settings: &str) -> Vec<String> {
        let script = skep.write("queries.hql", format!("{settings}\n{};", self.queries.join(";\n")));
        let outcome = Outcome::from(skep.command().arg("-f").arg(script).output().unwrap());
        assert!(outcome.succeeded, "{}\n{}", self.setup, outcome.messages);
        let mut rows: Vec<_> = outcome.rows.lines().map(String::from).collect();
        rows.sort();
        rows
    }

    /// The right answers, from a table in the embedded store.
    pub fn judge(&self) -> (Skep, Vec<String>) {
        let skep = Skep::new();
        skep.run(&self.setup);
        let answers = self.answers(&skep, PUSHDOWN_OFF);
        assert!(!answers.is_empty());
        (skep, answers)
    }

    pub fn check(&self, skep: &Skep, settings: &str, expected: &[String]) {
        let got = self.answers(skep, settings);
        for (number, query) in self.queries.iter().enumerate() {
            let start = format!("{number}\t");
            let of_query = |rows: &[String]| Vec::from_iter(rows.iter().filter(|row| row.starts_with(&start)).cloned());
            assert_eq!(of_query(&got), of_query(expected), "{}\n{settings}\n{query}", self.setup);
        }
    }
}

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn several(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> String) -> Vec<String> {
        (0..self.random.random_range(1..=most)).map(|_| make(self)).collect()
    }

    fn or_null(&mut self, pool: Pool) -> &'static str {
        if self.random.random_ratio(1, 6) { "NULL" } else { self.pick(pool) }
    }

    /// Rows are written three times over, in files and in memory, so that many have cells of several ages.
    fn setup(&mut self, table: &str, has_regions: bool) -> String {
        let Layout { columns, mapping, template, parts, foreign_keys } = self.layout;
        let create = |name: &str, columns: &str, mapping: &str, more: &str| {
            format!(
                "CREATE EXTERNAL TABLE {name} ({columns}, id INT, v INT, w INT, s STRING, ts BIGINT) STORED BY 'hbase'
                 WITH SERDEPROPERTIES ('hbase.columns.mapping' = '{mapping},f:id,f:v#b,g:w,f:s,:timestamp')
                 TBLPROPERTIES ('hbase.table.name' = '{table}'{more});\n"
            )
        };
        let mut more = template.map(|text| format!(", 'skep.key' = '{text}'")).unwrap_or_default();
        more.extend(has_regions.then(|| format!(", 'skep.splits' = '{SPLITS}'")));
        let mut sql = create(table, columns, mapping, &more) + &create("stored", "k BINARY", ":key#b", "");
        let mut ids = 0..;
        let mut row = |dice: &mut Self, key: String, stamp: u32| {
            let cells = [NUMBERS, NUMBERS, TEXTS].map(|pool| dice.or_null(pool)).join(", ");
            format!("({key}, {}, {cells}, {stamp})", ids.next().unwrap())
        };
        for (stamp, mode) in [(100, "bulk"), (200, "put"), (300, "put")] {
            let key = |dice: &mut Self| match Vec::from_iter(parts.iter().map(|(_, pool)| dice.pick(pool)))[..] {
                [a, b] if template.is_none() => format!("named_struct('a', {a}, 'b', {b})"),
                ref values => values.join(", "),
            };
            let count = parts.iter().map(|(_, pool)| pool.len()).product::<usize>().clamp(2, 60) / 2;
            let keys: Vec<_> = (0..count).map(|_| key(self)).collect();
            let rows: Vec<_> = keys.into_iter().map(|key| row(self, key, stamp)).collect();
            sql += &format!("SET skep.write.mode={mode}; INSERT INTO {table} VALUES {};\n", rows.join(", "));
        }
        let hex = |key: &[u8]| format!("unhex('{}')", String::from_iter(key.iter().map(|byte| format!("{byte:02X}"))));
        let rows: Vec<_> = foreign_keys.iter().map(|key| row(self, hex(key), 150)).collect();
        sql.extend((!rows.is_empty()).then(|| format!("INSERT INTO stored VALUES {};", rows.join(", "))));
        sql
    }

    fn predicate(&mut self, depth: usize) -> String {
        let mut inner = || self.predicate(depth - 1);
        match depth {
            0 => self.atom(),
            _ => match (inner(), inner(), self.random.random_range(0..8)) {
                (a, b, 0..=2) => format!("({a} AND {b})"),
                (a, b, 3..=4) => format!("({a} OR {b})"),
                (a, _, 5) => format!("NOT ({a})"),
                _ => self.atom(),
            },
        }
    }

    fn atom(&mut self) -> String {
        let columns = if self.random.random_ratio(2, 3) { self.layout.parts } else { CELLS };
        if let [(a, of_a), (b, of_b)] = *columns
            && self.random.random_ratio(1, 8)
        {
            let pairs = self.several(6, |dice| format!("({}, {})", dice.pick(of_a), dice.pick(of_b))).join(", ");
            return format!("(t.{a}, t.{b}) {}IN ({pairs})", self.pick(&["", "", "NOT "]));
        }
        let (name, pool) = self.pick(columns);
        let pool = if pool == DATE_TEXTS { DATES } else { pool };
        let (value, other, not) = (self.pick(pool), self.pick(pool), self.pick(&["", "", "NOT "]));
        let operator = self.pick(&["=", "=", "=", "<>", "<", "<=", ">", ">=", "<=>"]);
        let text = value.trim_matches('\'');
        match self.random.random_range(0..if pool == TEXTS { 12 } else { 8 }) {
            0..=2 => format!("t.{name} {operator} {value}"),
            3 => format!("{value} {operator} t.{name}"),
            4 => format!("t.{name} {not}BETWEEN {value} AND {other}"),
            5 | 6 => {
                format!("t.{name} {not}IN ({value}, {})", self.several(4, |dice| dice.or_null(pool).into()).join(", "))
            }
            7 => format!("t.{name} IS {not}NULL"),
            8 | 9 => format!("t.{name} {not}LIKE '{text}{}'", self.pick(&["%", "%", "_", "%c", ""])),
            10 => format!("substr(t.{name}, 1, {}) {operator} {value}", self.random.random_range(1..4)),
            _ => format!(
                "t.{name} {not}RLIKE '^{text}{}'",
                self.pick(&["", ".*", "?", "$", "|b", "|^b", "(b|1)", "(b|1)?"])
            ),
        }
    }

    fn query(&mut self, table: &str, number: usize) -> String {
        let (parts, filter) = (self.layout.parts, self.predicate(2));
        let (part, pool) = self.pick(parts);
        let maybe_filter = self.pick(&["true", &filter]);
        let values = self.several(5, |dice| dice.or_null(pool).into()).join(", ");
        let keys = format!("(SELECT explode(array({}, {values})) AS x)", self.pick(pool));
        let join = self.pick(&["JOIN", "LEFT JOIN", "RIGHT JOIN", "LEFT SEMI JOIN", "FULL JOIN"]);
        match number % 10 {
            0..=2 => format!("SELECT {number}, t.* FROM {table} t WHERE {filter}"),
            3 => format!("SELECT {number}, id, w FROM {table} t WHERE {filter}"),
            4 => format!("SELECT {number}, count(*), sum(id) FROM {table} t WHERE {filter}"),
            5 if self.random.random() => {
                format!("SELECT {number}, id FROM {table} t WHERE t.{part} IN {keys} AND {maybe_filter}")
            }
            5 => format!("SELECT {number}, id FROM {table} t {join} {keys} o ON t.{part} = o.x AND {maybe_filter}"),
            6 => {
                let on = Vec::from_iter(parts.iter().map(|(part, _)| format!("t.{part} = u.{part}"))).join(" AND ");
                let shown = if join.contains("SEMI") { "t.id" } else { "t.id, u.id" };
                format!(
                    "SELECT {number}, {shown} FROM (SELECT * FROM {table} t WHERE {filter}) t {join} {table} u ON {on}"
                )
            }
            7 | 8 => {
                let order = self.pick(&["", "DESC", "NULLS LAST", "DESC NULLS FIRST"]);
                let limit = self.pick(&["1", "2", "5", "2, 3"]);
                format!(
                    "SELECT {number}, t.* FROM {table} t WHERE {maybe_filter} ORDER BY t.{part} {order}, id LIMIT {limit}"
                )
            }
            _ => {
                let extremes = self.pick(&["min(#)", "max(#)", "min(#), max(#)"]).replace('#', &format!("t.{part}"));
                format!("SELECT {number}, {extremes} FROM {table} t WHERE {maybe_filter}")
            }
        }
    }
}

#[test]
fn pushdown_changes_no_answer_in_the_embedded_store() {
    for layout in 0..LAYOUTS.len() {
        let trial = Trial::new(layout, 1, 10);
        let (skep, expected) = trial.judge();
        trial.check(&skep, "", &expected);
    }
}
