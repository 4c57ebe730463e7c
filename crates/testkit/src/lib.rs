//! Drives the testbed from the interop tests. Everything here panics on failure, as a test should.

mod inspect;
mod power;
mod relay;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use skep_model::Config;
use tempfile::TempDir;

pub use crate::inspect::{cells, copy_tree, files_under};
pub use crate::power::VolatileDisk;
pub use crate::relay::{Fault, Relay};

/// No call to the testbed takes longer, even one that first installs its packages.
const TIMEOUT_SECONDS: &str = "900";

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A path in the public data, which `SKEP_DATA` names.
pub fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("SKEP_DATA").expect("SKEP_DATA names the folder of public data")).join(path)
}

/// A name for a table or snapshot that no other test or earlier run has used.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

/// Real HBase on the loopback address.
pub struct Bed {
    dir: PathBuf,
    owned: Option<TempDir>,
}

impl Bed {
    /// The running bed that `SKEP_BED` names. Tests share it, so none may stop its servers.
    pub fn shared() -> Self {
        Self { dir: std::env::var_os("SKEP_BED").expect("SKEP_BED names a running testbed").into(), owned: None }
    }

    /// A bed of the test's own, with the options of `testbed up`. It stops when dropped.
    pub fn start(options: &[&str]) -> Self {
        let owned = TempDir::new().unwrap();
        let bed = Self { dir: owned.path().join("bed"), owned: Some(owned) };
        bed.run("up", options);
        bed
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// For `HBASE_CONF_DIR` and `HADOOP_CONF_DIR`.
    pub fn conf_dir(&self) -> PathBuf {
        self.dir.join("conf")
    }

    /// The settings of the bed's site files.
    pub fn config(&self) -> Config {
        let mut config = Config::default();
        config.read_site_dir(&self.conf_dir()).unwrap();
        config
    }

    /// One of the variables in the bed's `env` file.
    pub fn variable(&self, name: &str) -> String {
        let env = std::fs::read_to_string(self.dir.join("env")).unwrap();
        let value = env.lines().find_map(|line| line.strip_prefix(&format!("export {name}=")));
        value.unwrap_or_else(|| panic!("the bed has no {name}")).trim_matches('\'').into()
    }

    /// What a client needs in its environment: the site files, and with Kerberos the realm and a ticket.
    pub fn client_variables(&self) -> Vec<(String, String)> {
        let kerberos = self.dir.join("kdc").exists().then_some(["KRB5_CONFIG", "KRB5CCNAME"]);
        let names = ["HBASE_CONF_DIR", "HADOOP_CONF_DIR"].into_iter().chain(kerberos.into_iter().flatten());
        names.map(|name| (name.into(), self.variable(name))).collect()
    }

    /// `testbed VERB DIR`, ready for more arguments.
    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg(TIMEOUT_SECONDS).arg(repository("testbed/testbed")).arg(verb).arg(&self.dir).env("TZ", "UTC");
        command
    }

    /// Runs `testbed VERB DIR ARGUMENTS` and returns its standard output.
    pub fn run(&self, verb: &str, arguments: &[impl AsRef<OsStr>]) -> String {
        stdout(self.command(verb).args(arguments))
    }

    /// Runs `testbed/judges/NAME.java` on HBase's own classes.
    pub fn judge(&self, name: &str, arguments: &[impl AsRef<OsStr>]) -> String {
        stdout(self.command("java").arg(repository(&format!("testbed/judges/{name}.java"))).args(arguments))
    }

    /// What real Hive prints for a script.
    pub fn hive(&self, script: &str) -> String {
        // Hive's embedded catalog admits one process.
        let lock = std::fs::File::create(self.dir.join("hive.lock")).unwrap();
        lock.lock().unwrap();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(script.as_bytes()).unwrap();
        stdout(self.command("hive").args(["-S", "-f"]).arg(file.path()))
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        if self.owned.is_some() {
            let _ = self.command("down").output();
        }
    }
}

/// The standard output of a command that must succeed.
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
