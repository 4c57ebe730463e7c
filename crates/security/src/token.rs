//! Delegation tokens, and the file in which Hadoop keeps them (`Credentials`).
//!
//! ```text
//! file = "HDTS", 0, vlong count, (alias, identifier, password, kind, service)*, vlong count of other keys, …
//!      | "HDTS", 1, delimited message
//! ```
//!
//! Each field of the first form follows its length as a vlong.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message;
use skep_model::{Error, IoContext, Result};

use crate::sasl::Digest;
use crate::store::Input;
use crate::{Mechanism, Protection};

const FILE_VARIABLE: &str = "HADOOP_TOKEN_FILE_LOCATION";
const MAGIC: &[u8] = b"HDTS";

/// As Hadoop and HBase's bulk load send it.
#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Token {
    #[prost(bytes = "vec", required, tag = 1)]
    pub identifier: Vec<u8>,
    #[prost(bytes = "vec", required, tag = 2)]
    pub password: Vec<u8>,
    #[prost(string, required, tag = 3)]
    pub kind: String,
    /// Whom it is for: a cluster's id, or a NameNode's address.
    #[prost(string, required, tag = 4)]
    pub service: String,
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} for {}", self.kind, self.service)
    }
}

#[derive(Message)]
struct Stored {
    #[prost(message, repeated, tag = 1)]
    entries: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, required, tag = 1)]
    alias: String,
    #[prost(message, optional, tag = 2)]
    token: Option<Token>,
}

impl Token {
    /// Those of one kind in the file that `HADOOP_TOKEN_FILE_LOCATION` names. It may be replaced at any time.
    pub fn from_environment(kind: &str) -> Result<Vec<Self>> {
        let Some(path) = std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty()) else { return Ok(Vec::new()) };
        let invalid =
            |cause: String| Error::Invalid(format!("cannot read {} ({FILE_VARIABLE}): {cause}", path.display()));
        let bytes = std::fs::read(&path).map_err(|cause| invalid(cause.to_string()))?;
        let tokens = parse(&bytes).ok_or_else(|| invalid("it is not a file of Hadoop's tokens".into()))?;
        Ok(tokens.into_iter().filter(|token| token.kind == kind).collect())
    }

    /// Replaces the file at once, with one that only its owner can read.
    pub fn save(tokens: &[Self], path: &Path) -> Result<()> {
        let entries = tokens.iter().map(|token| Entry { alias: token.service.clone(), token: Some(token.clone()) });
        let bytes = [MAGIC, &[1], &Stored { entries: entries.collect() }.encode_length_delimited_to_vec()].concat();
        let draft = path.with_added_extension(format!("{:x}", rand::random::<u64>()));
        let write = || {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            file.set_permissions(Permissions::from_mode(0o600))?;
            file.write_all(&bytes)?;
            std::fs::rename(&draft, path)
        };
        write().inspect_err(|_| drop(std::fs::remove_file(&draft))).or_cannot(|| format!("write {}", path.display()))
    }

    /// The identifier of a token for HDFS starts with a version and then its owner.
    pub(crate) fn hdfs_owner(&self) -> Option<String> {
        let mut input = Input(self.identifier.get(1..)?);
        String::from_utf8(length(&mut input).and_then(|length| input.take(length))?.into()).ok()
    }

    pub fn mechanism(&self, protection: &Protection) -> Box<dyn Mechanism> {
        let (user, password) = (STANDARD.encode(&self.identifier), STANDARD.encode(&self.password));
        let advice = "The token in HADOOP_TOKEN_FILE_LOCATION may have expired: make a new one with skep token";
        // HBase's servers name no protocol, which Java prints so.
        let uri = if self.kind.starts_with("HBASE") { "null/default" } else { "/default" };
        Box::new(Digest::new(user, password, uri.into(), protection.clone(), advice))
    }
}

fn parse(bytes: &[u8]) -> Option<Vec<Token>> {
    let mut input = match bytes.strip_prefix(MAGIC)?.split_first()? {
        (0, rest) => Input(rest),
        (1, rest) => {
            return Stored::decode_length_delimited(rest).ok()?.entries.into_iter().map(|it| it.token).collect();
        }
        _ => return None,
    };
    let token = |input: &mut Input| {
        let mut field = || length(input).and_then(|length| input.take(length)).map(Vec::from);
        let (_alias, identifier, password) = (field()?, field()?, field()?);
        let (kind, service) = (String::from_utf8(field()?).ok()?, String::from_utf8(field()?).ok()?);
        Some(Token { identifier, password, kind, service })
    };
    (0..length(&mut input)?).map(|_| token(&mut input)).collect()
}

/// A vlong that is not negative.
fn length(input: &mut Input) -> Option<usize> {
    match input.number(1)? {
        small @ 0..0x80 => Some(small),
        first @ 0x8C..0x90 => input.number(0x90 - first),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_the_file_are_read_and_a_cut_one_is_not() {
        let token = Token { identifier: vec![7; 200], password: b"pw".into(), kind: "K".into(), service: "s".into() };
        let old = [b"HDTS\0\x01\x01s\x8F\xC8", &token.identifier[..], b"\x02pw\x01K\x01s"].concat();
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        Token::save(std::slice::from_ref(&token), &path).unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        for bytes in [old, std::fs::read(&path).unwrap()] {
            assert_eq!(parse(&bytes), Some(vec![token.clone()]));
            assert!((0..bytes.len()).all(|end| parse(&bytes[..end]).is_none()));
        }
        assert_eq!(format!("{token:?}"), "K for s");
    }
}
