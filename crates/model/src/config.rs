//! Hadoop-style settings: names and text, from site files and from whatever overrides them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{Error, IoContext, Result, is_secret_name};

/// Settings by name. Some are secrets, so it is not serializable and `Debug` shows only the names.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Config(BTreeMap<String, String>);

impl Config {
    /// The site files under `HADOOP_CONF_DIR`, then those under `HBASE_CONF_DIR`, then `HIVE_CONF_DIR`.
    pub fn from_environment() -> Result<Self> {
        let mut config = Self::default();
        for variable in ["HADOOP_CONF_DIR", "HBASE_CONF_DIR", "HIVE_CONF_DIR"] {
            for dir in std::env::var_os(variable).iter().flat_map(std::env::split_paths) {
                if !dir.as_os_str().is_empty() {
                    std::fs::read_dir(&dir).or_cannot(|| format!("read {variable}, {}", dir.display()))?;
                    config.read_site_dir(&dir)?;
                }
            }
        }
        Ok(config)
    }

    /// Adds the site files that `dir` holds. One that is there and cannot be read is an error.
    pub fn read_site_dir(&mut self, dir: &Path) -> Result<()> {
        for name in ["core-site.xml", "hdfs-site.xml", "hbase-site.xml", "hive-site.xml"] {
            let path = dir.join(name);
            if path.symlink_metadata().is_ok() {
                self.read_site_file(&path, 0)?;
            }
        }
        Ok(())
    }

    fn read_site_file(&mut self, path: &Path, depth: usize) -> Result<()> {
        const MAX_INCLUDE_DEPTH: usize = 8;
        let invalid = |cause: &dyn fmt::Display| Error::Invalid(format!("cannot read {}: {cause}", path.display()));
        if depth > MAX_INCLUDE_DEPTH {
            return Err(invalid(&"it includes itself"));
        }
        let text = std::fs::read_to_string(path).or_cannot(|| format!("read {}", path.display()))?;
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options).map_err(|error| invalid(&error))?;
        for node in document.root_element().children() {
            let part =
                |tag| node.children().find(|child| child.has_tag_name(tag)).map(|child| child.text().unwrap_or(""));
            match (node.tag_name().name(), part("name"), part("value"), node.attribute("href")) {
                ("property", Some(name), Some(value), _) => self.set(name.trim(), value.trim()),
                ("include", _, _, Some(href)) => {
                    let included = path.parent().unwrap_or(path).join(href.trim_start_matches("file://"));
                    if included.exists() || !node.children().any(|child| child.tag_name().name() == "fallback") {
                        self.read_site_file(&included, depth + 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// The value with each `${other.name}` filled in, as Hadoop does. An empty value counts as unset.
    /// A secret is filled only into another, since any other setting may be shown, stored or sent.
    pub fn get(&self, name: &str) -> Option<String> {
        const MAX_EXPANSIONS: usize = 20;
        let mut value = self.0.get(name).filter(|value| !value.is_empty())?.clone();
        for _ in 0..MAX_EXPANSIONS {
            let Some((before, rest)) = value.split_once("${") else { break };
            let Some((inner, after)) = rest.split_once('}') else { break };
            let found = match inner.strip_prefix("env.") {
                _ if is_secret_name(inner) && !is_secret_name(name) => None,
                Some(variable) => std::env::var(variable).ok(),
                None if inner == "user.name" => std::env::var("USER").ok(),
                None => self.0.get(inner).cloned(),
            };
            let Some(found) = found else { break };
            value = format!("{before}{found}{after}");
        }
        Some(value)
    }

    pub fn parse<T: FromStr<Err: fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse =
            |text: String| text.trim().parse().map_err(|cause| Error::Invalid(format!("{name}={text}: {cause}")));
        self.get(name).map(parse).transpose()
    }

    /// Names and values as they were set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Config {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, settings: I) {
        settings.into_iter().for_each(|(name, value)| self.set(name, value));
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Config {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(settings: I) -> Self {
        let mut config = Self::default();
        config.extend(settings);
        config
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
