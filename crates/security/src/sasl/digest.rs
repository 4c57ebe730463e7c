//! DIGEST-MD5 (RFC 2831), with which Hadoop's tokens and ZooKeeper's passwords log in. The password is never sent.

use std::collections::HashMap;
use std::sync::LazyLock;

use md5::{Digest as _, Md5};
use regex::Regex;
use skep_model::{Error, Result};

use super::digest_layer::DigestLayer;
use super::{Layer, Level, Mechanism, Protection};

pub struct Digest {
    user: String,
    password: String,
    /// `service/host`
    uri: String,
    protection: Protection,
    advice: &'static str,
    own_nonce: String,
    session: Option<Session>,
    is_proven: bool,
}

struct Session {
    key: [u8; 16],
    level: Level,
    max_wrapped_bytes: usize,
    /// What a server that knows the password will answer.
    proof: String,
}

pub(super) fn md5(parts: &[&[u8]]) -> [u8; 16] {
    parts.iter().fold(Md5::new(), |hash, part| hash.chain_update(part)).finalize().into()
}

impl Digest {
    pub fn new(user: String, password: String, uri: String, protection: Protection, advice: &'static str) -> Self {
        let own_nonce = hex::encode(rand::random::<[u8; 16]>());
        Self { user, password, uri, protection, advice, own_nonce, session: None, is_proven: false }
    }

    fn respond(&mut self, fields: &HashMap<String, String>) -> Result<String> {
        let field = |name: &str, default| fields.get(name).map_or(default, String::as_str);
        let lists = |name, default, word| field(name, default).split(',').any(|item| item.trim() == word);
        let nonce = fields.get("nonce").ok_or_else(|| Error::Remote("its challenge has no nonce".into()))?;
        let level = self.protection.choose(|level| lists("qop", "auth", level.sasl_name()))?;
        if level == Level::Privacy && !lists("cipher", "", "3des") {
            return Err(Error::Unsupported("DIGEST-MD5 with a cipher other than 3des".into()));
        }
        let (Self { user, password, uri, own_nonce, .. }, realm, qop) = (&*self, field("realm", ""), level.sasl_name());
        let secret = md5(&[format!("{user}:{realm}:{password}").as_bytes()]);
        let key = md5(&[&secret, format!(":{nonce}:{own_nonce}").as_bytes()]);
        let signature = |method: &str| {
            let body = if level == Level::Authentication { "" } else { ":00000000000000000000000000000000" };
            let request = hex::encode(md5(&[format!("{method}:{uri}{body}").as_bytes()]));
            hex::encode(md5(&[format!("{}:{nonce}:00000001:{own_nonce}:{qop}:{request}", hex::encode(key)).as_bytes()]))
        };
        let quoted = [
            ("username", user.as_str()),
            ("realm", realm),
            ("nonce", nonce),
            ("cnonce", own_nonce),
            ("digest-uri", uri),
        ]
        .map(|(name, value)| format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")));
        let cipher = if level == Level::Privacy { ",cipher=\"3des\"" } else { "" };
        let response = format!(
            "charset=utf-8,{},nc=00000001,response={},qop={qop}{cipher}",
            quoted.join(","),
            signature("AUTHENTICATE")
        );
        let max_wrapped_bytes = field("maxbuf", "").parse().unwrap_or(1 << 16);
        self.session = Some(Session { key, level, max_wrapped_bytes, proof: signature("") });
        Ok(response)
    }
}

fn fields(challenge: &[u8]) -> HashMap<String, String> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([a-z-]+)=(?:"([^"]*)"|([^,]*))"#).expect("the pattern is valid"));
    let text = String::from_utf8_lossy(challenge);
    let field = |found: regex::Captures| Some((found[1].into(), found.get(2).or(found.get(3))?.as_str().into()));
    FIELD.captures_iter(&text).filter_map(field).collect()
}

impl Mechanism for Digest {
    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>> {
        match &self.session {
            None if challenge.is_empty() => {}
            None => return self.respond(&fields(challenge)).map(String::into_bytes),
            Some(session) if fields(challenge).get("rspauth") == Some(&session.proof) => self.is_proven = true,
            Some(_) => return Err(Error::Denied("it did not prove that it knows the password".into())),
        }
        Ok(Vec::new())
    }

    fn agreed(&self) -> Option<Level> {
        self.session.as_ref().filter(|_| self.is_proven).map(|session| session.level)
    }

    fn into_layer(self: Box<Self>) -> Option<Box<dyn Layer>> {
        let session = self.session.filter(|session| session.level > Level::Authentication)?;
        Some(Box::new(DigestLayer::new(&session.key, session.level == Level::Privacy, session.max_wrapped_bytes)))
    }

    fn advice(&self) -> String {
        self.advice.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are those of the example in RFC 2831.
    #[test]
    fn both_sides_prove_that_they_know_the_password() {
        let uri = "imap/elwood.innosoft.com".into();
        let mut digest = Digest::new("chris".into(), "secret".into(), uri, Protection::none(), "");
        digest.own_nonce = "OA6MHXh6VqTrRk".into();
        let response = digest.step(br#"realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth""#).unwrap();
        assert_eq!(fields(&response)["response"], "d388dad90d4bbd760a152321f2143af7");
        assert!(digest.step(b"rspauth=00").is_err() && digest.agreed().is_none());
        digest.step(b"rspauth=ea40f60335c427b5527b84dbabcdfffd").unwrap();
        assert_eq!(digest.agreed(), Some(Level::Authentication));
    }
}
