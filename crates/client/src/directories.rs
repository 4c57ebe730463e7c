//! Where the cluster keeps its files, and where a bulk load may put its own.

use skep_model::{Config, Error, Result};
use url::Url;

const ROOT: &str = "hbase.rootdir";

/// The settings as text. They are resolved on demand, since most work needs no file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Directories {
    root: Option<String>,
    temporary: Option<String>,
    default_file_system: Option<String>,
}

impl Directories {
    pub fn of(config: &Config) -> Self {
        // What the JVM and HBase's own defaults would fill in.
        let mut filled = Config::default();
        filled.set("java.io.tmpdir", "/tmp");
        filled.set("hbase.tmp.dir", "${java.io.tmpdir}/hbase-${user.name}");
        filled.extend(config.iter());
        Self {
            root: filled.get(ROOT),
            temporary: filled.get("hbase.fs.tmp.dir"),
            default_file_system: filled.get("fs.defaultFS").or_else(|| filled.get("fs.default.name")),
        }
    }

    pub fn root(&self) -> Result<Url> {
        let unset = || Error::Invalid(format!("{ROOT} is not set: snapshots and bulk loads need HBase's files"));
        let text = self.root.as_deref().ok_or_else(unset)?;
        let file_system = Url::parse(self.default_file_system.as_deref().unwrap_or("file:///")).ok();
        let invalid = || Error::Invalid(format!("{ROOT} is not a URL or an absolute path, or holds an unset variable"));
        resolve(text, file_system.as_ref()).ok_or_else(invalid)
    }

    /// `hbase.fs.tmp.dir` if it is on the root's file system, and otherwise the like of its default.
    pub fn staging(&self, user: &str) -> Result<Url> {
        let root = self.root()?;
        let configured = self.temporary.as_deref().and_then(|text| resolve(text, Some(&root)));
        if let Some(url) = configured.filter(|url| same_file_system(url, &root)) {
            return Ok(url);
        }
        let mut url = root.clone();
        match root.scheme() {
            "file" => url.set_path(&format!("{}-staging", root.path().trim_end_matches('/'))),
            _ => url.set_path(&format!("/user/{user}/hbase-staging")),
        }
        Ok(url)
    }
}

pub(crate) fn same_file_system(a: &Url, b: &Url) -> bool {
    (a.scheme(), a.host_str(), a.port()) == (b.scheme(), b.host_str(), b.port())
}

/// Reads a path as Hadoop does: nothing in it is escaped, and what it leaves out comes from `file_system`.
fn resolve(text: &str, file_system: Option<&Url>) -> Option<Url> {
    if text.contains("${") {
        return None;
    }
    let escaped = text.trim().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
    if escaped.starts_with('/') {
        return file_system?.join(&escaped).ok();
    }
    let url = Url::parse(&escaped).ok().filter(|url| !url.cannot_be_a_base())?;
    match file_system {
        Some(default) if !url.has_host() && default.scheme() == url.scheme() => default.join(url.path()).ok(),
        _ => Some(url),
    }
}

/// The text that Hadoop's `Path` reads as `url`.
pub(crate) fn hadoop_path(url: &Url) -> String {
    percent_encoding::percent_decode_str(url.as_str()).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn directories(settings: &[(&str, &str)]) -> Directories {
        Directories::of(&settings.iter().copied().collect())
    }

    #[test]
    fn the_root_resolves_as_in_hadoop() {
        let hdfs = ("fs.defaultFS", "hdfs://nn:8020");
        let root = |settings: &[_]| hadoop_path(&directories(settings).root().unwrap());
        assert_eq!(root(&[(ROOT, "${hbase.tmp.dir}/hbase"), ("hbase.tmp.dir", "/a b#%")]), "file:///a b#%/hbase");
        assert_eq!(root(&[(ROOT, "/hbase"), hdfs]), "hdfs://nn:8020/hbase");
        assert_eq!(root(&[(ROOT, "hdfs:///hbase"), hdfs]), "hdfs://nn:8020/hbase");
        assert_eq!(root(&[(ROOT, "file:/hbase"), hdfs]), "file:///hbase");
        for settings in [&[][..], &[(ROOT, "./hbase")], &[(ROOT, "/${unset}")]] {
            assert!(directories(settings).root().unwrap_err().to_string().contains(ROOT));
        }
    }

    #[test]
    fn staging_stays_on_the_file_system_of_the_root() {
        let staging = |root, temporary| {
            directories(&[(ROOT, root), ("hbase.fs.tmp.dir", temporary)]).staging("ann").unwrap().to_string()
        };
        assert_eq!(staging("hdfs://nn/hbase", "/stage"), "hdfs://nn/stage");
        assert_eq!(staging("hdfs://nn/hbase", "hdfs://other/stage"), "hdfs://nn/user/ann/hbase-staging");
        assert_eq!(staging("/data/hbase/", ""), "file:///data/hbase-staging");
    }
}
