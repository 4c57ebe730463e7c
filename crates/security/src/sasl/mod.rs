//! SASL's mechanisms for a client. Each protocol frames their messages in its own way.

mod aes_unwrap;
mod counter;
mod digest;
mod digest_layer;
mod gssapi;

use std::io;

use bytes::Bytes;
use skep_model::{Config, Error, Result};

pub use self::counter::CounterMode;
pub use self::digest::Digest;
pub(crate) use self::gssapi::Gssapi;

pub trait Mechanism: Send {
    /// Takes the server's challenge, which is empty at first, and returns the response.
    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>>;

    /// What was agreed, once the server has proved who it is and no challenge is to come.
    fn agreed(&self) -> Option<Level>;

    /// What must wrap the rest of the connection.
    fn into_layer(self: Box<Self>) -> Option<Box<dyn Layer>>;

    /// What to check when the server refuses the login.
    fn advice(&self) -> String;
}

/// Signs, and perhaps encrypts. Messages must be unwrapped in the order in which they were wrapped.
pub trait Layer: Send {
    /// The most to wrap at once.
    fn max_plain_bytes(&self) -> usize;

    fn wrap(&mut self, plain: &[u8]) -> io::Result<Vec<u8>>;

    fn unwrap(&mut self, wrapped: Vec<u8>) -> io::Result<Bytes>;
}

/// The most that a layer adds to a message.
const OVERHEAD: usize = 128;

fn tampered(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("a protected message does not verify: {problem}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Authentication,
    Integrity,
    Privacy,
}

impl Level {
    const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];

    fn hadoop_name(self) -> &'static str {
        ["authentication", "integrity", "privacy"][self as usize]
    }

    fn sasl_name(self) -> &'static str {
        ["auth", "auth-int", "auth-conf"][self as usize]
    }
}

/// The levels that the user accepts, in order of preference.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Protection {
    levels: Vec<Level>,
    setting: &'static str,
}

impl Protection {
    /// From a list such as `hbase.rpc.protection`. A server may demand more than it lists, and never less.
    pub fn of(config: &Config, setting: &'static str) -> Result<Self> {
        let list = config.get(setting).unwrap_or_else(|| Level::Authentication.hadoop_name().into());
        let level = |word: &str| {
            let is_it =
                |level: &Level| [level.hadoop_name(), level.sasl_name()].contains(&&*word.trim().to_lowercase());
            let unknown = || Error::Invalid(format!("{setting}={list}: give authentication, integrity or privacy"));
            Level::ALL.into_iter().find(is_it).ok_or_else(unknown)
        };
        let mut levels = list.split(',').map(level).collect::<Result<Vec<_>>>()?;
        let weakest = levels.iter().min().copied();
        levels.extend(Level::ALL.into_iter().filter(|&level| Some(level) > weakest));
        Ok(Self { levels, setting })
    }

    /// For a protocol that wraps nothing.
    pub fn none() -> Self {
        Self { levels: vec![Level::Authentication], setting: "the protocol" }
    }

    fn choose(&self, is_offered: impl Fn(Level) -> bool) -> Result<Level> {
        self.levels.iter().copied().find(|&level| is_offered(level)).ok_or_else(|| {
            let offered: Vec<_> = Level::ALL.into_iter().filter(|&it| is_offered(it)).map(Level::hadoop_name).collect();
            let (setting, wanted, offered) = (self.setting, self.levels[0].hadoop_name(), offered.join(" and "));
            Error::Denied(format!(
                "{setting} demands {wanted}, and the server offers only {offered}. Make the two agree"
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_demand_more_protection_and_never_less() {
        let choice = |list: &str, offered: &[Level]| {
            Protection::of(&[("p", list)].into_iter().collect(), "p")?.choose(|level| offered.contains(&level))
        };
        assert_eq!(choice("", &[Level::Privacy]).unwrap(), Level::Privacy);
        assert_eq!(choice("Privacy, authentication", &Level::ALL).unwrap(), Level::Privacy);
        assert_eq!(choice("integrity", &Level::ALL).unwrap(), Level::Integrity);
        let refusal = choice("privacy", &Level::ALL[..2]).unwrap_err().to_string();
        assert!(refusal.starts_with("p demands privacy, and the server offers only authentication and integrity"));
        assert!(matches!(choice("privcy", &Level::ALL), Err(Error::Invalid(_))));
    }
}
