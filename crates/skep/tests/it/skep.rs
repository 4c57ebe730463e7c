//! Runs the binary as a user would, in a home of its own.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use skep_testkit::Bed;
use tempfile::TempDir;

pub struct Skep {
    dir: TempDir,
    variables: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Skep {
    /// On the embedded store.
    pub fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), variables: Vec::new(), arguments: Vec::new() }
    }

    /// On a cluster, in a database whose name keeps its HBase tables apart from those of other tests.
    pub fn on(bed: &Bed) -> Self {
        let (skep, database) = (Self::new().with_sites(Some(bed)), skep_testkit::unique("db"));
        skep.run(&format!("CREATE DATABASE {database}"));
        skep.with(&["--database", &database])
    }

    /// Points `HBASE_CONF_DIR` and `HADOOP_CONF_DIR` at a bed, or unsets them.
    pub fn with_sites(self, bed: Option<&Bed>) -> Self {
        Self { variables: bed.map(Bed::client_variables).unwrap_or_default(), ..self }
    }

    /// Sets a variable of the environment for every later run.
    pub fn with_variable(mut self, name: &str, value: impl AsRef<Path>) -> Self {
        self.variables.push((name.into(), value.as_ref().display().to_string()));
        self
    }

    /// Adds arguments to every later run.
    pub fn with(mut self, arguments: &[&str]) -> Self {
        self.arguments.extend(arguments.iter().map(|argument| argument.to_string()));
        self
    }

    /// A scratch directory, which scripts know as `${dir}`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn home(&self) -> PathBuf {
        self.dir().join("home")
    }

    /// Writes a file under [`Self::dir`].
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// The binary with no arguments, and with none of the caller's clusters or credentials.
    pub fn bare(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skep"));
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("TZ", "UTC").env("AWS_EC2_METADATA_DISABLED", "true").env("SKEP_HOME", self.home());
        command.envs(self.variables.iter().cloned());
        command.current_dir(self.dir()).stdin(Stdio::null());
        command
    }

    pub fn command(&self) -> Command {
        let mut command = self.bare();
        command.arg("-S").arg("--hivevar").arg(format!("dir={}", self.dir().display())).args(&self.arguments);
        command
    }

    pub fn attempt(&self, sql: &str) -> Outcome {
        self.command().args(["-e", sql]).output().unwrap().into()
    }

    /// The rows of a script that must succeed.
    pub fn run(&self, sql: &str) -> String {
        let outcome = self.attempt(sql);
        assert!(outcome.succeeded, "{sql}\nfailed: {}", outcome.messages);
        outcome.rows
    }

    /// Checks that a script fails cleanly, with a message that holds each of `parts`.
    pub fn fails(&self, sql: &str, parts: &[&str]) {
        let Outcome { succeeded, messages, .. } = self.attempt(sql);
        let is_right = !succeeded && !messages.contains("panicked") && parts.iter().all(|part| messages.contains(part));
        assert!(is_right, "{sql}\nshould fail with {parts:?}, and said: {messages}");
    }
}

pub struct Outcome {
    pub succeeded: bool,
    pub rows: String,
    pub messages: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { succeeded: output.status.success(), rows: text(&output.stdout), messages: text(&output.stderr) }
    }
}

/// SQL for a relation of the integers from 0 up to `count`, in a column `n`.
pub fn numbers(count: usize) -> String {
    format!("(SELECT posexplode(split(space({}), ' ')) AS (n, unused)) numbers", count - 1)
}

/// The files below `dir` that are HFiles.
pub fn hfiles(dir: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in std::fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(hfiles(&path));
        } else if std::fs::read(&path).unwrap().starts_with(b"DATABLK") {
            found.push(path);
        }
    }
    found.sort();
    found
}
