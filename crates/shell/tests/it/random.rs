//! Random scripts whose output does not depend on when a server happens to compact.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const ROWS: [&str; 10] = ["a", "aa", "ab", "b", "ba", "c", "m", "ma", "x", "z"];
const QUALIFIERS: [&str; 6] = ["", "p", "pq", "q", "qr", "r"];
const VALUES: [&str; 6] = ["", "1", "12", "2", "Ab", "b"];

pub struct Writer {
    random: StdRng,
    table: String,
    script: String,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).unwrap()
    }

    fn below(&mut self, end: u32) -> u32 {
        self.random.random_range(0..end)
    }

    fn say(&mut self, command: &str, rest: String) {
        self.script += &format!("{command} '{}'{rest}\n", self.table);
    }

    fn column(&mut self) -> String {
        format!("{}:{}", self.pick(&["f", "g"]), self.pick(&QUALIFIERS))
    }

    fn comparison(&mut self, operands: &[&'static str]) -> String {
        let operand = self.pick(operands);
        match self.pick(&["binary", "binary", "binaryprefix", "substring", "regexstring"]) {
            "regexstring" => format!("{}, 'regexstring:^{operand}.?$'", self.pick(&["=", "!="])),
            "substring" => format!("{}, 'substring:{operand}'", self.pick(&["=", "!="])),
            kind => format!("{}, '{kind}:{operand}'", self.pick(&["<", "<=", "=", "!=", ">=", ">"])),
        }
    }

    /// One that judges cells alone. HBase shows a filter the keys of deleted rows too, until it compacts them away.
    fn cell_filter(&mut self) -> String {
        let (qualifier, other) = (self.pick(&QUALIFIERS), self.pick(&QUALIFIERS));
        let (flag, other_flag) = (self.random.random::<bool>(), self.random.random::<bool>());
        let column = format!("'{}', '{qualifier}'", self.pick(&["f", "g"]));
        let value = self.comparison(&VALUES);
        match self.below(15) {
            0 => format!("KeyOnlyFilter({})", if flag { "" } else { "false" }),
            1 => "FirstKeyOnlyFilter()".into(),
            2 => format!("ColumnPrefixFilter('{qualifier}')"),
            3 => format!("MultipleColumnPrefixFilter('p{other}', 'q{qualifier}')"),
            4 => format!("ColumnRangeFilter('{qualifier}', {flag}, '{other}', {other_flag})"),
            5 => format!("ColumnPaginationFilter({}, {})", self.below(4), self.below(3)),
            6 => format!("TimestampsFilter({}, {}, {})", self.below(9), self.below(9), self.below(9)),
            7 => format!("FamilyFilter({})", self.comparison(&["f", "g"])),
            8 => format!("QualifierFilter({})", self.comparison(&QUALIFIERS)),
            9 => format!("ValueFilter({value})"),
            10 => format!("ColumnValueFilter({column}, {value})"),
            11 => format!("SingleColumnValueFilter({column}, {value})"),
            12 => format!("SingleColumnValueFilter({column}, {value}, {flag}, {other_flag})"),
            13 => format!("SingleColumnValueExcludeFilter({column}, {value}, {flag}, {other_flag})"),
            _ if flag => format!("DependentColumnFilter({column}, {other_flag})"),
            _ => format!("DependentColumnFilter({column}, {other_flag}, {value})"),
        }
    }

    fn filter(&mut self, depth: u32) -> String {
        match self.below(if depth == 0 { 12 } else { 22 }) {
            0 => format!("PrefixFilter('{}')", self.pick(&ROWS)),
            1 => format!("RowFilter({})", self.comparison(&ROWS)),
            2 => format!("InclusiveStopFilter('{}')", self.pick(&ROWS)),
            3 => format!("PageFilter({})", self.below(4)),
            4 => format!("({} {})", self.pick(&["SKIP", "SKIP", "WHILE"]), self.cell_filter()),
            5..12 => self.cell_filter(),
            _ => format!("({} {} {})", self.filter(depth - 1), self.pick(&["AND", "OR"]), self.filter(depth - 1)),
        }
    }

    fn read(&mut self, may_be_raw: bool) {
        let mut options = vec![format!("VERSIONS => {}", 1 + self.below(4))];
        let is_get = self.below(4) == 0;
        let is_raw = may_be_raw && !is_get && self.below(8) == 0;
        if is_raw {
            options.push("RAW => true".into());
        } else {
            let (column, other) = (self.column(), self.column());
            let filter = match self.below(30) {
                0 if is_get => format!("ColumnCountGetFilter({})", self.below(4)),
                _ => self.filter(2),
            };
            options.extend((self.below(4) > 0).then(|| format!("FILTER => \"{filter}\"")));
            match self.below(6) {
                0 => options.push(format!("COLUMNS => ['{column}', '{other}']")),
                // The real shell refuses a get with versions and no column.
                _ if is_get => options.push("COLUMNS => ['f', 'g']".into()),
                1 => options.push("COLUMNS => 'g'".into()),
                _ => {}
            }
        }
        let (row, other, start) = (self.pick(&ROWS), self.pick(&ROWS), self.below(5));
        let (low, high) = (row.min(other), row.max(other));
        options.extend(match self.below(12) {
            0 if may_be_raw => Some(format!("TIMERANGE => [{start}, {}]", start + self.below(6) + 1)),
            _ if is_get => None,
            1 => Some(format!("STARTROW => '{low}', STOPROW => '{high}'")),
            2 => Some(format!("STARTROW => '{high}', STOPROW => '{low}', REVERSED => true")),
            3 => Some(format!("ROWPREFIXFILTER => '{row}'")),
            4 => Some(format!("LIMIT => {}", start + 1)),
            5 => Some("REVERSED => true".into()),
            _ => None,
        });
        // HBase refuses the reverse of a scan that may load a family only on demand.
        if options.iter().any(|option| option.contains("ColumnValue")) {
            options.retain(|option| !option.contains("REVERSED"));
        }
        let options = options.join(", ");
        self.script += &format!("puts '# {}'\n", options.replace('\'', "`"));
        match is_get {
            true => self.say("get", format!(", '{row}', {{{options}}}")),
            false => self.say("scan", format!(", {{{options}}}")),
        }
    }

    /// Any timestamps in any order, on a table that never compacts.
    fn history(&mut self, statements: u32) {
        let keeps_deleted = self.random.random::<bool>();
        let families = format!("{{NAME => 'f', VERSIONS => 3, KEEP_DELETED_CELLS => {keeps_deleted}}}, 'g'");
        self.say("create", format!(", {families}, {{SPLITS => ['b', 'n'], COMPACTION_ENABLED => 'false'}}"));
        for step in 1..=statements {
            let (row, column, value, time) = (self.pick(&ROWS), self.column(), self.pick(&VALUES), self.below(9));
            match self.below(40) {
                _ if step % (statements / 4) == 0 => self.say("flush", String::new()),
                0..3 => self.say("delete", format!(", '{row}', '{column}', {time}")),
                3 => self.say("deleteall", format!(", '{row}', '{column}', {time}")),
                4 => self.say("delete", format!(", '{row}', '{}', {time}", &column[..1])),
                5 => self.say("deleteall", format!(", '{row}', '{}', {}", &column[..1], time / 3)),
                6..24 => self.say("put", format!(", '{row}', '{column}', '{value}', {time}")),
                _ => self.read(true),
            }
        }
    }

    /// The server's timestamps, with all that can happen to a table. Only `f` loses single versions, and keeps all.
    fn life(&mut self, statements: u32) {
        self.say("create", ", {NAME => 'f', VERSIONS => 1000}, {NAME => 'g', VERSIONS => 2}, 'n'".into());
        let snapshot = self.table.replace(':', "_");
        for step in 1..=statements {
            let (row, column, value) = (self.pick(&ROWS), self.column(), self.pick(&VALUES));
            match self.below(40) {
                _ if step == statements / 4 => self.say("snapshot", format!(", '{snapshot}'")),
                _ if step == statements / 2 => {
                    self.say("disable", format!("; restore_snapshot '{snapshot}'; delete_snapshot '{snapshot}'"));
                    self.say("enable", String::new());
                }
                _ if step == statements * 3 / 4 => self.say("split", ", 'm'".into()),
                0 if step > statements * 3 / 4 => self.say("major_compact", String::new()),
                1 => self.say("flush", String::new()),
                2 | 3 => self.say("delete", format!(", '{row}', 'f{}'", &column[1..])),
                4 | 5 => self.say("deleteall", format!(", '{row}', '{column}'")),
                6 => self.say("deleteall", format!(", '{row}'")),
                7 => self.say("deleteall", format!(", {{ROWPREFIXFILTER => '{row}'}}, '{column}'")),
                8 | 9 => self.say("incr", format!(", '{row}', 'n:count', {}", i64::from(step) - 20)),
                10 | 11 => self.say("append", format!(", '{row}', 'g:p', 'x'")),
                12 => self.say("count", String::new()),
                13..35 => self.say("put", format!(", '{row}', '{column}', '{value}'")),
                _ => self.say("scan", format!(", {{VERSIONS => 3, STARTROW => '{row}', COLUMNS => ['f', 'g']}}")),
            }
        }
    }
}

/// It makes tables in `namespace`, which must not exist, and leaves them for the caller to remove.
pub fn script(seed: u64, namespace: &str, statements: u32) -> String {
    let script = format!("create_namespace '{namespace}'\n");
    let mut writer = Writer { random: StdRng::seed_from_u64(seed), table: format!("{namespace}:history"), script };
    writer.history(statements);
    writer.say("scan", ", {VERSIONS => 1000}".into());
    writer.table = format!("{namespace}:life");
    writer.life(statements / 3);
    writer.say("scan", ", {VERSIONS => 1000, COLUMNS => ['f', 'g']}".into());
    writer.script
}
