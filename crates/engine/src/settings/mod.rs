//! Settings and variables. A table's properties win over `SET` and `--hiveconf`, which win over the site files.

pub(crate) mod known;

use std::collections::BTreeMap;

use skep_client::Address;
use skep_hiveql::{is_secret_name, mask_secrets, remember_secret};
use skep_model::{Config, Error, Result};

use crate::catalog::Properties;
use known::{AUDIT_LOG, SETTINGS, Setting};

/// What is shown in place of a secret.
const MASK: &str = "******";

#[derive(Clone)]
pub(crate) struct Settings {
    site: Config,
    session: Config,
    /// `hivevar:` and `system:` variables, by their full names.
    variables: BTreeMap<String, String>,
}

impl Settings {
    pub fn new(site: Config) -> Result<Self> {
        site.iter().try_for_each(|(name, value)| check(name, value))?;
        let current_dir = std::env::current_dir().ok();
        let system = [
            ("user.name", Some(user_name())),
            ("user.home", std::env::home_dir().map(|dir| dir.display().to_string())),
            ("user.dir", current_dir.map(|dir| dir.display().to_string())),
            ("java.io.tmpdir", Some(std::env::temp_dir().display().to_string())),
        ];
        let variables = system.into_iter().filter_map(|(name, value)| Some((format!("system:{name}"), value?)));
        Ok(Self { site, session: Config::default(), variables: variables.collect() })
    }

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        remember_secret(name, value);
        if plain_name(name) == AUDIT_LOG.name && self.site.get(AUDIT_LOG.name).is_some_and(|path| path != value) {
            return Err(Error::Invalid(format!("{} is fixed by a site file", AUDIT_LOG.name)));
        }
        match name.split_once(':') {
            Some(("hivevar" | "system", _)) => drop(self.variables.insert(name.into(), value.into())),
            Some(("env", _)) => return Err(Error::Invalid("env: variables cannot be set".into())),
            _ => {
                check(plain_name(name), value)?;
                self.session.set(plain_name(name), value);
            }
        }
        Ok(())
    }

    /// All of them when `names` is empty.
    pub fn reset(&mut self, names: &[String]) {
        if names.is_empty() {
            self.session = Config::default();
        }
        names.iter().for_each(|name| self.session.remove(plain_name(name)));
    }

    /// The value of `${name}`, and of `SET name`.
    pub fn lookup(&self, name: &str) -> Option<String> {
        let setting = || {
            let name = plain_name(name);
            let given = [&self.session, &self.site].into_iter().find_map(|layer| layer.iter().find(|it| it.0 == name));
            given.map(|(_, value)| value).or(Setting::find(name).map(|setting| setting.default)).map(String::from)
        };
        match name.split_once(':') {
            Some(("env", variable)) => std::env::var(variable).ok().inspect(|value| remember_secret(name, value)),
            Some(("hivevar" | "system", _)) => self.variables.get(name).cloned(),
            Some(_) => setting(),
            None => self.variables.get(&format!("hivevar:{name}")).cloned().or_else(setting),
        }
    }

    /// Everything that a bare `SET` lists.
    pub fn all(&self) -> BTreeMap<String, String> {
        let config = self.config();
        let defaults = SETTINGS.iter().map(|setting| (setting.name, setting.default));
        let settings = defaults.chain(config.iter()).map(|(name, value)| (name.into(), value.into()));
        settings.chain(self.variables.clone()).collect()
    }

    pub fn config(&self) -> Config {
        overlay(self.site.clone(), self.session.iter(), false)
    }

    /// The settings as one table sees them.
    pub fn with_properties(&self, properties: &Properties) -> Config {
        let layer = properties.iter().map(|(name, value)| (plain_name(name), value.as_str()));
        let layer = layer.inspect(|(name, value)| remember_secret(name, value));
        overlay(self.config(), layer.filter(|(name, _)| !skep_client::Settings::is_users_own(name)), true)
    }

    /// Whether the user gave this for the session or the table, as opposed to a site file.
    pub fn is_explicit(&self, name: &str, properties: &Properties) -> bool {
        self.session.get(name).is_some() || properties.keys().any(|key| plain_name(key) == name)
    }
}

fn overlay<'a>(mut base: Config, layer: impl Iterator<Item = (&'a str, &'a str)>, is_tables: bool) -> Config {
    let layer: Config = layer.collect();
    skep_client::Settings::withhold_secrets(&mut base, &layer, is_tables);
    skep_fs::withhold_s3_keys(&mut base, &layer);
    // A layer that names a cluster hides every way in which the layers below name one.
    if Address::of(&layer).is_ok_and(|address| address.is_some()) {
        Address::SETTINGS.iter().for_each(|name| base.remove(name));
    }
    base.extend(layer.iter());
    base
}

/// Without `hiveconf:` or MaxCompute's `mcfed.`.
pub(crate) fn plain_name(name: &str) -> &str {
    let name = name.strip_prefix("hiveconf:").unwrap_or(name);
    name.strip_prefix("mcfed.").unwrap_or(name)
}

/// Refuses a setting that skep cannot honour. Unknown ones of Hive, Hadoop or MaxCompute pass.
pub(crate) fn check(name: &str, value: &str) -> Result<()> {
    remember_secret(name, value);
    // The history and errors have a star for each byte.
    if !value.is_empty() && value.bytes().all(|byte| byte == b'*') && is_secret_name(name) {
        return Err(Error::Invalid(format!("{name} is the mask that skep prints; give the real value")));
    }
    if name == "odps.sql.hbase.version" && value.eq_ignore_ascii_case("lindorm") {
        return Err(Error::Unsupported("Lindorm's own protocol (odps.sql.hbase.version=lindorm)".into()));
    }
    if !name.starts_with("skep.") || skep_client::Settings::NAMES.contains(&name) {
        return Ok(());
    }
    let unknown = || Error::Invalid(format!("{name} is not a setting of skep; a bare SET lists them"));
    Setting::find(name).ok_or_else(unknown)?.check(value)
}

/// Whether a setting that skep ignores was meant to protect something.
pub(crate) fn is_ignored_safeguard(name: &str, value: &str) -> bool {
    let name = plain_name(name);
    !name.contains(':')
        && (name.contains("queue")
            || name.contains("quota")
            || (name == "hive.mapred.mode" && value == "strict")
            || (name.starts_with("hive.strict.checks.") && value == "true"))
}

/// A value as it may be printed.
pub(crate) fn shown(name: &str, value: &str) -> String {
    if is_secret_name(name) { MASK.into() } else { mask_secrets(value) }
}

pub(crate) fn flag(config: &Config, name: &str, default: bool) -> Result<bool> {
    match config.get(name).map(|text| text.trim().to_ascii_lowercase()) {
        None => Ok(default),
        Some(text) => text.parse().map_err(|_| Error::Invalid(format!("{name} must be true or false, not '{text}'"))),
    }
}

pub(crate) fn user_name() -> String {
    std::env::var("HADOOP_USER_NAME").ok().or_else(|| whoami::username().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_that_names_a_cluster_hides_the_address_below() {
        let mut settings = Settings::new([("hbase.client.bootstrap.servers", "a:1")].into_iter().collect()).unwrap();
        settings.set("mcfed.hbase.client.retries.number", "3").unwrap();
        let config = settings.with_properties(&[("hbase.zookeeper.quorum".into(), "b:2".into())].into());
        let names: Vec<_> = config.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["hbase.client.retries.number", "hbase.zookeeper.quorum", "skep.client.delegation"]);
    }
}
