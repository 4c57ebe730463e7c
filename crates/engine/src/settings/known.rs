//! skep's own settings. The manual's page of settings is made from this table.

use skep_model::{Config, Error, Result};

#[derive(Clone, Copy, Debug)]
enum Kind {
    OneOf(&'static [&'static str]),
    Size,
    Count,
    Text,
}

const FLAG: Kind = Kind::OneOf(&["true", "false"]);

/// A setting that `SET`, `--hiveconf`, a site file or a table property may give.
#[derive(Debug)]
pub struct Setting {
    pub name: &'static str,
    /// Empty where there is none, or where `about` tells it.
    pub default: &'static str,
    pub about: &'static str,
    kind: Kind,
}

macro_rules! settings {
    ($($constant:ident = $name:literal, $kind:expr, $default:literal, $about:literal;)*) => {
        $(pub(crate) const $constant: Setting = Setting { name: $name, kind: $kind, default: $default, about: $about };)*
        pub const SETTINGS: &[Setting] = &[$($constant),*];
    };
}

settings! {
    MEMORY_LIMIT = "skep.memory.limit", Kind::Size, "",
        "Memory for one statement; sorts and aggregates spill past it. Half of the machine's or container's by default.";
    BAD_VALUES = "skep.bad.values", Kind::OneOf(&["error", "null"]), "error",
        "A cell, field or inserted value that does not fit its type is an `error`, or `null` as in Hive, and counted.";
    BAD_VALUES_LIMIT = "skep.bad.values.limit", Kind::Count, "", "With `null`: fail past this many bad values.";
    REJECTS = "skep.rejects", Kind::Text, "", "With `null`: a local file to which each bad value is appended.";
    AUDIT_LOG = "skep.audit.log", Kind::Text, "",
        "A local file that gets a line of JSON for each statement. One in a site file is final. Not a table property.";
    READ_MODE = "skep.read.mode", Kind::OneOf(&["live", "snapshot"]), "live",
        "`snapshot` takes a snapshot for the statement, reads its files and removes it.";
    SCAN_LIMIT = "skep.scan.limit", Kind::Size, "64g", "A live scan that is estimated to read more is refused.";
    SCAN_RATE = "skep.scan.rate", Kind::Size, "", "The most bytes a second that a statement reads from each live table.";
    STORE_CACHE = "skep.store.cache", Kind::Size, "32m", "The embedded store's cache of the blocks that lookups use.";
    SNAPSHOT_EXPIRY = "skep.snapshot.expiry", Kind::OneOf(&["creation", "now"]), "creation",
        "The time at which a snapshot's TTLs are judged: its `creation`, or `now` as in Hive.";
    SNAPSHOT_LABELS = "skep.snapshot.ignore.labels", FLAG, "false",
        "Read cells with visibility labels or ACLs from files, which cannot enforce them.";
    AS_OF_GAPS = "skep.asof.gaps", Kind::OneOf(&["error", "null"]), "error",
        "Under `FOR SYSTEM_TIME AS OF`, a cell whose kept versions are all later is an `error`, or `null`.";
    WRITE_MODE = "skep.write.mode", Kind::OneOf(&["put", "bulk"]), "",
        "`put` or `bulk`. By default a cluster gets Puts, and the embedded store picks by size.";
    LOAD_BYPASS = "skep.load.allow.bypass", FLAG, "false",
        "Allow a bulk load into a replicated family or a table with coprocessors, neither of which will see its cells.";
    LOAD_PLACEMENT = "skep.load.placement", FLAG, "true",
        "On HDFS, write each file of a bulk load through the data node on its RegionServer's host.";
    LOAD_APPROVAL = "skep.load.approval", Kind::OneOf(&["none", "required"]), "none",
        "`required` makes each write a bulk load that stops after staging, until `skep load approve`.";
    LOAD_STAGING = "skep.load.staging", Kind::Text, "",
        "Where a bulk load writes its files, in place of `hfile.temp.path`. From another file system they are copied.";
    LOAD_TARGETS = "skep.load.targets", Kind::Text, "",
        "Further clusters to load into, as directories of their site files, between commas.";
    LOAD_BANDWIDTH = "skep.load.bandwidth", Kind::Size, "",
        "Bytes a second that a bulk load sends to all its clusters together; 0 is no cap. 100 MB over a network by default.";
    LOAD_HOLD = "skep.load.hold.compaction", FLAG, "false",
        "Turn the table's automatic compactions off while a bulk load's files go in. Its regions reopen twice.";
    LOAD_DEADLINE = "skep.load.deadline", Kind::Count, "",
        "Seconds after which a bulk load that has not ended raises an alert. It goes on.";
    LOAD_WEBHOOK = "skep.load.webhook", Kind::Text, "",
        "A URL that is posted the report of a bulk load that fails or misses its deadline. Not a table property.";
    LOAD_COMMAND = "skep.load.alert.command", Kind::Text, "",
        "A command that gets the same on its standard input. No shell runs it. Not a table property.";
    LOAD_METRICS = "skep.load.metrics", Kind::Text, "",
        "A local file that is replaced with Prometheus metrics after each bulk load. Not a table property.";
}

impl Setting {
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.name == name)
    }

    pub(crate) fn check(&self, value: &str) -> Result<()> {
        let expected = match self.kind {
            Kind::OneOf(words) if !words.iter().any(|word| word.eq_ignore_ascii_case(value)) => words.join(" or "),
            Kind::Size if parse_size(value).is_none() => "a size such as 512m or 2g".into(),
            // A bare number is more likely meant as megabytes than as bytes.
            Kind::Size if self.name == MEMORY_LIMIT.name && parse_size(value) < Some(1 << 20) => "at least 1m".into(),
            Kind::Count if value.parse::<u64>().is_err() => "a whole number".into(),
            _ => return Ok(()),
        };
        if value.is_empty() {
            Ok(())
        } else {
            Err(Error::Invalid(format!("{} must be {expected}, not '{value}'", self.name)))
        }
    }

    /// Every way into a `Config` has passed [`Self::check`].
    pub(crate) fn text(&self, config: &Config) -> Option<String> {
        config.get(self.name).or_else(|| (!self.default.is_empty()).then(|| self.default.into()))
    }

    pub(crate) fn is(&self, config: &Config, word: &str) -> bool {
        self.text(config).is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    pub(crate) fn number(&self, config: &Config) -> Option<u64> {
        parse_size(&self.text(config)?)
    }
}

fn parse_size(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[digits.len()..].to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return None,
    };
    let number: f64 = digits.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?;
    Some((number * (1u64 << shift) as f64) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_usual_units() {
        assert_eq!(["256m", "1.5 GB", "7"].map(parse_size), [Some(256 << 20), Some(3 << 29), Some(7)]);
        assert_eq!(["", "-1g", "2x", "g"].map(parse_size), [None; 4]);
    }
}
