//! Paths as people write them, and as URLs. In a person's path `%`, `#`, `?` and spaces are plain text.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use skep_model::{Error, Escaped, Excerpt, IoContext, Result};
use url::Url;

const ESCAPED_IN_NAME: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'/')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'\\')
    .add(b'`')
    .add(b'{')
    .add(b'}');

/// A URL as a path. A trailing slash makes no difference.
pub trait UrlExt {
    /// The entry `name` of this directory. A name that could lead elsewhere (empty, `.`, `..`, with `/`) is an error.
    fn child(&self, name: &str) -> Result<Url>;
    /// [`Self::child`] for each of `names` in turn.
    fn descend(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Url>;
    /// None for the root.
    fn parent(&self) -> Option<Url>;
    /// The last part of the path, as text; empty for the root.
    fn file_name(&self) -> String;
    /// The path alone, as text: `/a/b c`.
    fn path_text(&self) -> String;
    /// As Hadoop prints it: `file:/a/b c`, `hdfs://host:8020/a`. Never holds a password.
    fn to_hadoop(&self) -> String;
    /// Some for a `file:` URL.
    fn local_path(&self) -> Option<PathBuf>;
    /// Whether this is `dir` or lies below it, judging by the text alone.
    fn is_within(&self, dir: &Url) -> bool;
}

impl UrlExt for Url {
    fn child(&self, name: &str) -> Result<Url> {
        if matches!(name, "" | "." | "..") || name.contains(['/', '\0']) {
            return Err(Error::Invalid(format!(
                "{} cannot be the name of a file in {}",
                Excerpt(name.as_bytes()),
                self.to_hadoop()
            )));
        }
        Ok(append(self, name.as_bytes()))
    }

    fn descend(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Url> {
        names.into_iter().try_fold(self.clone(), |url, name| url.child(name.as_ref()))
    }

    fn parent(&self) -> Option<Url> {
        let (parent, _) = bare_path(self).rsplit_once('/')?;
        let mut url = self.clone();
        url.set_path(if parent.is_empty() { "/" } else { parent });
        Some(url)
    }

    fn file_name(&self) -> String {
        decode(bare_path(self).rsplit('/').next().unwrap_or_default())
    }

    fn path_text(&self) -> String {
        match bare_path(self) {
            "" => "/".into(),
            path => decode(path),
        }
    }

    fn to_hadoop(&self) -> String {
        match authority(self).as_str() {
            "" => format!("{}:{}", self.scheme(), self.path_text()),
            authority => format!("{}://{authority}{}", self.scheme(), self.path_text()),
        }
    }

    fn local_path(&self) -> Option<PathBuf> {
        // Collecting the components drops a trailing slash, which would make the system follow a link.
        (self.scheme() == "file").then(|| self.to_file_path().ok()).flatten().map(|path| path.components().collect())
    }

    fn is_within(&self, dir: &Url) -> bool {
        same_file_system(self, dir) && Path::new(&self.path_text()).starts_with(dir.path_text())
    }
}

/// The URL of a local path, which may be relative to the working directory.
pub fn local_url(path: impl AsRef<Path>) -> Result<Url> {
    let path = path.as_ref();
    let absolute = std::path::absolute(path).or_cannot(|| format!("resolve the path '{}'", path.display()))?;
    Ok(walk(Url::parse("file:///").map_err(Error::internal)?, absolute.as_os_str().as_encoded_bytes()))
}

/// The URL that `text` names, if it has a scheme.
pub(crate) fn parse_qualified(text: &str) -> Result<Option<Url>> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let Some((scheme, rest)) = text.split_once(":/").filter(|(scheme, _)| is_scheme(scheme)) else { return Ok(None) };
    let (authority, path) =
        rest.strip_prefix('/').map_or(("", rest), |rest| rest.split_once('/').unwrap_or((rest, "")));
    // A secret key may hold a slash, and then ends up partly in `path`.
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if authority.contains('@') || (authority.contains(':') && !has_port && path.contains('@')) {
        return Err(Error::Invalid(format!("a path on {scheme} must not hold a user or a password; use settings")));
    }
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::Invalid(format!("'{}' is not a valid path: {cause}", Escaped(text.as_bytes())))
    };
    let root = Url::parse(&format!("{scheme}://{authority}/")).map_err(|cause| invalid(&cause))?;
    if root.path() != "/" || (root.scheme() == "file" && root.has_host()) {
        return Err(invalid(&format_args!("'{authority}' stands where a host would; write {scheme}:///a/b")));
    }
    Ok(Some(walk(root, path.as_bytes())))
}

/// Follows the slash-separated `path` from `url`.
pub(crate) fn walk(url: Url, path: &[u8]) -> Url {
    path.split(|&byte| byte == b'/').fold(url, |url, name| match name {
        b"" | b"." => url,
        b".." => url.parent().unwrap_or(url),
        name => append(&url, name),
    })
}

pub(crate) fn append(dir: &Url, name: &[u8]) -> Url {
    let mut url = dir.clone();
    url.set_path(&format!("{}/{}", bare_path(dir), percent_encode(name, ESCAPED_IN_NAME)));
    url
}

/// `host`, `host:port` or nothing.
pub(crate) fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"))
}

pub(crate) fn is_s3(url: &Url) -> bool {
    matches!(url.scheme(), "s3" | "s3a" | "s3n")
}

pub(crate) fn same_file_system(a: &Url, b: &Url) -> bool {
    (a.scheme() == b.scheme() || is_s3(a) && is_s3(b)) && authority(a).eq_ignore_ascii_case(&authority(b))
}

fn bare_path(url: &Url) -> &str {
    url.path().trim_end_matches('/')
}

fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
