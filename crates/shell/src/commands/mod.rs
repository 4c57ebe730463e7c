//! The commands. Each prints what HBase's shell does, and returns what that shell echoes.

mod general;
mod namespaces;
mod reads;
mod regions;
mod schemas;
mod snapshots;
mod tables;
mod writes;

use skep_model::{Error, Result};

pub(crate) use self::writes::RecentWrites;
use crate::Shell;
use crate::arguments::Arguments;
use crate::ruby::Value;

/// Reads the user's answer to a question.
pub(crate) type Answer<'a> = &'a mut dyn FnMut() -> Result<Option<Vec<u8>>>;

/// Declares each command once: its name, its arguments as `help` shows them, and the call that runs it.
macro_rules! commands {
    ($shell:ident, $arguments:ident, $answer:ident; $($name:literal $usage:literal => $call:expr,)*) => {
        const USAGES: &[(&str, &str)] = &[$(($name, concat!($name, " ", $usage).trim_ascii_end())),*];

        pub(crate) async fn run($shell: &mut Shell, name: &str, values: Vec<Value>, $answer: Answer<'_>) -> Result<Value> {
            let $arguments = Arguments::new(values, usage(name)?);
            if !matches!(name, "put" | "delete" | "deleteall") {
                $shell.writes.forget_table();
            }
            match name {
                $($name => $call,)*
                _ => Err(Error::internal("a command has a usage and no call")),
            }
        }
    };
}

commands! { shell, arguments, answer;
    "alter" "'table', {NAME => 'family', VERSIONS => 3}, {NAME => 'old', METHOD => 'delete'}" => shell.alter(arguments).await,
    "alter_async" "'table', {NAME => 'family', VERSIONS => 3}" => shell.alter(arguments).await,
    "alter_namespace" "'namespace', {METHOD => 'set', 'name' => 'value'}" => shell.alter_namespace(arguments).await,
    "alter_status" "'table'" => shell.alter_status(arguments).await,
    "append" "'table', 'row', 'family:qualifier', 'value'" => shell.append(arguments).await,
    "clone_snapshot" "'snapshot', 'table'" => shell.clone_snapshot(arguments).await,
    "compact" "'table or region'[, 'family']" => shell.compact(arguments, false).await,
    "compaction_state" "'table'" => shell.compaction_state(arguments).await,
    "count" "'table'[, {INTERVAL => 1000, FILTER => \"…\"}]" => shell.count(arguments).await,
    "create" "'table', 'family', {NAME => 'other', VERSIONS => 3}[, SPLITS => ['key']]" => shell.create(arguments).await,
    "create_namespace" "'namespace'[, {'name' => 'value'}]" => shell.create_namespace(arguments).await,
    "delete" "'table', 'row', 'family:qualifier'[, timestamp]" => shell.delete(arguments).await,
    "delete_all_snapshot" "'regex'" => shell.delete_all_snapshot(arguments, answer).await,
    "delete_snapshot" "'snapshot'" => shell.delete_snapshot(arguments).await,
    "deleteall" "'table', 'row' or {ROWPREFIXFILTER => 'prefix'}[, 'column'[, timestamp]]" => shell.delete_all(arguments).await,
    "desc" "'table'" => shell.describe(arguments).await,
    "describe" "'table'" => shell.describe(arguments).await,
    "describe_namespace" "'namespace'" => shell.describe_namespace(arguments).await,
    "disable" "'table'" => shell.change_one(arguments, tables::Change::Disable).await,
    "disable_all" "'regex'" => shell.change_all(arguments, tables::Change::Disable, answer).await,
    "drop" "'table'" => shell.change_one(arguments, tables::Change::Drop).await,
    "drop_all" "'regex'" => shell.change_all(arguments, tables::Change::Drop, answer).await,
    "drop_namespace" "'namespace'" => shell.drop_namespace(arguments).await,
    "enable" "'table'" => shell.change_one(arguments, tables::Change::Enable).await,
    "enable_all" "'regex'" => shell.change_all(arguments, tables::Change::Enable, answer).await,
    "exists" "'table'" => shell.exists(arguments).await,
    "flush" "'table or region'" => shell.flush(arguments).await,
    "get" "'table', 'row'[, 'column', … or {COLUMN => 'family:qualifier', VERSIONS => 3}]" => shell.get(arguments).await,
    "get_counter" "'table', 'row', 'family:qualifier'" => shell.get_counter(arguments).await,
    "get_splits" "'table'" => shell.get_splits(arguments).await,
    "get_table" "'table'" => shell.get_table(arguments),
    "help" "['command']" => shell.help(arguments),
    "incr" "'table', 'row', 'family:qualifier'[, amount]" => shell.increment(arguments).await,
    "is_disabled" "'table'" => shell.is_enabled(arguments, false).await,
    "is_enabled" "'table'" => shell.is_enabled(arguments, true).await,
    "list" "['regex']" => shell.list(arguments).await,
    "list_namespace" "['regex']" => shell.list_namespace(arguments).await,
    "list_namespace_tables" "'namespace'" => shell.list_namespace_tables(arguments).await,
    "list_regions" "'table'" => shell.list_regions(arguments).await,
    "list_snapshots" "['regex']" => shell.list_snapshots(arguments, false).await,
    "list_table_snapshots" "'table regex'[, 'snapshot regex']" => shell.list_snapshots(arguments, true).await,
    "major_compact" "'table or region'[, 'family']" => shell.compact(arguments, true).await,
    "put" "'table', 'row', 'family:qualifier', 'value'[, timestamp]" => shell.put(arguments).await,
    "puts" "'text'" => shell.puts(arguments),
    "restore_snapshot" "'snapshot'" => shell.restore_snapshot(arguments).await,
    "scan" "'table'[, {COLUMNS => ['family:qualifier'], STARTROW => 'a', LIMIT => 10, FILTER => \"…\"}]" => shell.scan(arguments).await,
    "show_filters" "" => shell.show_filters(arguments),
    "snapshot" "'table', 'snapshot'[, {TTL => seconds}]" => shell.snapshot(arguments).await,
    "split" "'table or region'[, 'key']" => shell.split(arguments).await,
    "status" "" => shell.status(arguments).await,
    "truncate" "'table'" => shell.truncate(arguments, false).await,
    "truncate_preserve" "'table'" => shell.truncate(arguments, true).await,
    "version" "" => shell.version(arguments),
}

/// In alphabetical order.
pub fn command_names() -> impl Iterator<Item = &'static str> {
    USAGES.iter().map(|&(name, _)| name)
}

fn usage(name: &str) -> Result<&'static str> {
    let unknown = || Error::Unsupported(format!("the command `{name:.64}`, which `help` does not list,"));
    USAGES.iter().find(|(known, _)| *known == name).map(|&(_, usage)| usage).ok_or_else(unknown)
}

impl Shell {
    /// Prints a title, the names and their number, and returns the names.
    fn listing(&mut self, title: &str, names: Vec<String>) -> Result<Value> {
        self.output.line(title)?;
        self.output.lines(&names)?;
        self.output.footer(names.len())?;
        Ok(Value::List(names.into_iter().map(Value::text).collect()))
    }

    /// Only a line that is `y` or `yes` agrees.
    fn confirm(&mut self, question: &str, answer: Answer<'_>) -> Result<bool> {
        self.output.show(&format!("\n{question} (y/n)?\n"))?;
        match answer()?.map(|line| line.trim_ascii().to_ascii_lowercase()).as_deref() {
            Some(b"y" | b"yes") => Ok(true),
            Some(b"n" | b"no" | b"") => Ok(false),
            _ => Err(crate::invalid("nothing was done: the next line must be the answer, y or n")),
        }
    }
}
