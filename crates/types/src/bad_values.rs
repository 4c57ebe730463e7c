//! What becomes of a value that does not fit its type.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_model::{Error, IoContext, Result};

/// One statement's policy and tally. Clones share the tally. The default makes every bad value an error.
#[derive(Clone, Default)]
pub struct BadValues {
    lenient: bool,
    /// No setting can make it lenient.
    fixed: bool,
    tally: Arc<Mutex<Tally>>,
}

#[derive(Default)]
struct Tally {
    count: u64,
    limit: Option<u64>,
    first: Option<String>,
    rejects: Option<Box<dyn Write + Send>>,
}

impl BadValues {
    /// `limit` is `skep.bad.values.limit`. `rejects` gets a line for each value that is let through.
    pub fn new(limit: Option<u64>, rejects: Option<Box<dyn Write + Send>>) -> Self {
        Self { lenient: false, fixed: false, tally: Arc::new(Mutex::new(Tally { limit, rejects, ..Tally::default() })) }
    }

    /// The same tally under a value of `skep.bad.values`: the session's, and then a table's own. `None` changes nothing.
    pub fn with_mode(&self, mode: Option<&str>) -> Result<Self> {
        let lenient = match mode.map(|mode| mode.trim().to_ascii_lowercase()).as_deref() {
            None => self.lenient,
            Some("error") => false,
            Some("null") => true,
            Some(other) => return Err(Error::Invalid(format!("skep.bad.values is error or null, not '{other}'"))),
        };
        Ok(Self { lenient: lenient && !self.fixed, ..self.clone() })
    }

    /// For a statement that a NULL in place of a bad value could lead to the wrong rows.
    pub fn never_lenient(self) -> Self {
        Self { lenient: false, fixed: true, ..self }
    }

    pub fn is_lenient(&self) -> bool {
        self.lenient
    }

    /// Fails, or counts the value so that the caller goes on with Hive's answer. `describe` says where the value is
    /// and what is wrong with it, and is called only if that is shown.
    pub fn report(&self, describe: impl Fn() -> String) -> Result<()> {
        if self.fixed {
            return Err(Error::BadValue(format!("{} (UPDATE and DELETE let no such value pass)", describe())));
        }
        if !self.lenient {
            return Err(Error::BadValue(format!("{} (SET skep.bad.values=null lets such values pass)", describe())));
        }
        let mut tally = self.tally.lock();
        tally.count += 1;
        tally.first.get_or_insert_with(&describe);
        if let Some(rejects) = &mut tally.rejects {
            writeln!(rejects, "{}", describe()).or_cannot(|| "write to skep.rejects".into())?;
        }
        match tally.limit {
            Some(limit) if tally.count > limit => {
                Err(Error::BadValue(format!("more bad values than skep.bad.values.limit={limit}: {}", describe())))
            }
            _ => Ok(()),
        }
    }

    pub fn count(&self) -> u64 {
        self.tally.lock().count
    }

    /// Flushes the rejects, and gives the notice for the user if any value was let through.
    pub fn finish(&self) -> Result<Option<String>> {
        let mut tally = self.tally.lock();
        tally.rejects.as_mut().map_or(Ok(()), Write::flush).or_cannot(|| "write to skep.rejects".into())?;
        Ok(tally.first.as_ref().map(|first| match tally.count {
            1 => format!("1 bad value: {first}"),
            count => format!("{count} bad values, such as: {first}"),
        }))
    }
}

impl fmt::Debug for BadValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BadValues").field("lenient", &self.lenient).field("count", &self.count()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_of_either_mode_share_one_limit() {
        let lenient = BadValues::new(Some(2), None).with_mode(Some("NULL")).unwrap();
        assert!(lenient.with_mode(Some("error")).unwrap().report(|| "x".into()).is_err());
        lenient.report(|| "a".into()).unwrap();
        lenient.with_mode(None).unwrap().report(|| "b".into()).unwrap();
        assert_eq!(lenient.finish().unwrap().unwrap(), "2 bad values, such as: a");
        assert!(lenient.report(|| "c".into()).unwrap_err().to_string().ends_with("limit=2: c"));
    }
}
