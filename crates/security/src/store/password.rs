//! A secret setting, looked up as Hadoop's `getPassword` does: in the credential providers, then in the settings.

use skep_model::{Config, Error, Result};

use super::java;

const PROVIDERS: &str = "hadoop.security.credential.provider.path";
const PASSWORD_FILE: &str = "hadoop.security.credstore.java-keystore-provider.password-file";
const PASSWORD_VARIABLE: &str = "HADOOP_CREDSTORE_PASSWORD";

/// No file is opened until it is read.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password {
    name: String,
    plain: Option<String>,
    providers: Vec<String>,
    password_file: Option<String>,
}

impl Password {
    /// Providers for S3 alone, before the general ones. If it is given and empty, S3 uses none at all.
    pub const S3_PROVIDERS: &str = "fs.s3a.security.credential.provider.path";

    pub fn of(config: &Config, name: &str) -> Self {
        let lists = match config.iter().find(|(given, _)| name.starts_with("fs.s3a.") && *given == Self::S3_PROVIDERS) {
            Some((_, "")) => Vec::new(),
            Some(_) => [Self::S3_PROVIDERS, PROVIDERS].iter().filter_map(|list| config.get(list)).collect(),
            None => config.get(PROVIDERS).into_iter().collect(),
        };
        let providers = lists.iter().flat_map(|list| list.split(',')).map(|url| url.trim().into()).collect();
        Self { name: name.into(), plain: config.get(name), providers, password_file: config.get(PASSWORD_FILE) }
    }

    /// A provider that is not a local JCEKS file is refused, unless the password is found elsewhere.
    pub fn read(&self) -> Result<Option<String>> {
        let mut unreadable = None;
        for url in &self.providers {
            match url.strip_prefix("local").unwrap_or(url).strip_prefix("jceks://file") {
                Some(path) => match self.look_in(path)? {
                    None => {}
                    found => return Ok(found),
                },
                None => unreadable = Some(url),
            }
        }
        match (&self.plain, unreadable) {
            (None, Some(url)) => Err(Error::Unsupported(format!(
                "looking for {} in {url} ({PROVIDERS}), which is not a jceks://file provider,",
                self.name
            ))),
            (plain, _) => Ok(plain.clone()),
        }
    }

    fn look_in(&self, path: &str) -> Result<Option<String>> {
        let unusable = |cause: String| Error::Invalid(format!("cannot read {path} ({PROVIDERS}): {cause}"));
        let bytes = match std::fs::read(path) {
            // To Hadoop, that is a store with nothing in it yet.
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|cause| unusable(cause.to_string()))?,
        };
        let found = java::secret(&bytes, &self.store_password()?, &self.name);
        found.map_err(|problem| unusable(problem.describe(PASSWORD_VARIABLE)))
    }

    fn store_password(&self) -> Result<String> {
        let (Err(_), Some(file)) = (std::env::var(PASSWORD_VARIABLE), &self.password_file) else {
            return Ok(std::env::var(PASSWORD_VARIABLE).unwrap_or_else(|_| "none".into()));
        };
        // Hadoop finds it on the class path, which starts with the site files.
        let path = std::path::PathBuf::from(std::env::var_os("HADOOP_CONF_DIR").unwrap_or_default()).join(file);
        let unreadable = |cause| Error::Invalid(format!("cannot read {} ({PASSWORD_FILE}): {cause}", path.display()));
        Ok(std::fs::read_to_string(&path).map_err(unreadable)?.trim().into())
    }
}
