use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use fancy_regex::Regex;
use skep_fs::FileSystems;
use skep_model::{Admin, Result, TableName};
use skep_shell::{Flow, Host, Output, Script, Settings, Shell};
use skep_store::Store;
use tempfile::TempDir;

#[derive(Clone, Default)]
struct Printed(Rc<RefCell<Vec<u8>>>);

impl Write for Printed {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Names a safety snapshot `NAMESPACE_TABLE_PURPOSE`.
struct Plain;

#[async_trait(?Send)]
impl Host for Plain {
    async fn reserve_snapshot(&self, table: &TableName, purpose: &str) -> Result<String> {
        Ok(format!("{}_{}_{purpose}", table.namespace(), table.name()))
    }

    fn notify(&self, _: &str) {}
}

pub struct Session {
    pub shell: Shell,
    printed: Printed,
    _dir: Option<TempDir>,
}

impl Session {
    pub fn on(admin: impl Admin + 'static, settings: Settings) -> Self {
        let printed = Printed::default();
        Self { shell: Shell::new(Arc::new(admin), Plain, settings, Output::new(printed.clone())), printed, _dir: None }
    }

    pub fn embedded() -> Self {
        let dir = TempDir::new().unwrap();
        let store = Store::new(FileSystems::default(), dir.path()).unwrap();
        Self { _dir: Some(dir), ..Self::on(store, Settings::default()) }
    }

    /// What the script prints, without timings, or its first error.
    pub async fn attempt(&mut self, script: &str) -> Result<String, String> {
        self.printed.0.take();
        let mut script = Script::new(script.as_bytes());
        while let Some(statement) = self.shell.read(&mut script).map_err(|error| error.to_string())? {
            let flow = self.shell.run(statement, &mut script).await;
            if flow.map_err(|error| format!("line {}: {error}", script.line()))? != Flow::Continue {
                break;
            }
        }
        Ok(comparable(&String::from_utf8(self.printed.0.take()).unwrap()))
    }

    pub async fn run(&mut self, script: &str) -> String {
        self.attempt(script).await.unwrap()
    }

    pub async fn fails(&mut self, script: &str, part: &str) {
        let outcome = self.attempt(script).await;
        assert!(outcome.as_ref().is_err_and(|error| error.contains(part)), "{script:.200}: {outcome:?} lacks {part:?}");
    }
}

/// Without what differs from run to run, the real shell's prompts, and what only a server adds to a descriptor.
pub fn comparable(printed: &str) -> String {
    static CHANGES: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        let added = "'(INDEX_BLOCK_ENCODING|hbase.store.file-tracker.impl)' => '[A-Z]+'";
        [
            (r"Took [0-9.]+ seconds|hbase:\d+:\d+[>*] .*|=> \[Java::.*".into(), ""),
            (r"20(2[4-9]|[3-9][0-9])-[0-9-]{5}[T ][0-9:.]+".into(), "NOW"),
            (format!("{added}, |, {added}"), ""),
            (format!(r"(, )?METADATA => \{{{added}\}}"), ""),
            (r", \{TABLE_ATTRIBUTES => \{\}\}".into(), ""),
        ]
        .map(|(pattern, text): (String, _)| (Regex::new(&pattern).unwrap(), text))
    });
    let by_line =
        |line: &str| CHANGES.iter().fold(line.to_owned(), |line, (old, new)| old.replace_all(&line, *new).into());
    printed.lines().map(by_line).filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
}

/// Shows the first lines that differ.
#[track_caller]
pub fn assert_same(found: &str, expected: &str, what: &str) {
    let same = found.lines().zip(expected.lines()).take_while(|(a, b)| a == b).count();
    let around = |text: &str| text.lines().skip(same.saturating_sub(8)).take(20).collect::<Vec<_>>().join("\n");
    let last_mark = found.lines().take(same).filter(|line| line.starts_with('#')).last().unwrap_or_default();
    assert!(
        found == expected,
        "{what}, after {last_mark}\nfound:\n{}\n\nexpected:\n{}",
        around(found),
        around(expected)
    );
}
