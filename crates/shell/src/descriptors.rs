//! The attributes of families and tables, as `create` and `alter` take them and `describe` shows them.

use std::collections::BTreeMap;

use itertools::Itertools;
use skep_model::{Error, Escaped, FamilySchema, Result, TableSchema};

use crate::arguments::Options;
use crate::ruby::Value;

type Attributes = BTreeMap<String, String>;

const FOREVER: i64 = i32::MAX as i64;
const TIME_UNITS: [(&str, i64); 4] = [("DAY", 86_400), ("HOUR", 3600), ("MINUTE", 60), ("SECOND", 1)];
const SIZE_UNITS: [(&str, i64); 5] = [("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("KB", 1 << 10), ("B", 1)];

#[derive(Clone, Copy)]
enum Kind {
    Flag,
    AtLeast(i32),
    Size,
    Seconds,
    OneOf(&'static [&'static str]),
    Text,
}

use Kind::*;

const CODECS: Kind = OneOf(&["NONE", "SNAPPY", "GZ", "LZ4", "ZSTD", "LZO", "BZIP2", "LZMA", "BROTLI"]);

/// Those that `describe` shows by name, in its order, with the default of each that it always shows.
const FAMILY_MAIN: [(&str, Kind, Option<&str>); 14] = [
    ("VERSIONS", AtLeast(1), Some("1")),
    ("KEEP_DELETED_CELLS", OneOf(&["FALSE", "TRUE", "TTL"]), Some("FALSE")),
    ("DATA_BLOCK_ENCODING", OneOf(&["NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"]), Some("NONE")),
    ("TTL", Seconds, Some("2147483647")),
    ("MIN_VERSIONS", AtLeast(0), Some("0")),
    ("REPLICATION_SCOPE", AtLeast(0), Some("0")),
    ("MOB_THRESHOLD", Size, None),
    ("MOB_COMPACT_PARTITION_POLICY", OneOf(&["DAILY", "WEEKLY", "MONTHLY"]), None),
    ("BLOOMFILTER", OneOf(&["NONE", "ROW", "ROWCOL", "ROWPREFIX_FIXED_LENGTH"]), Some("ROW")),
    ("IN_MEMORY", Flag, Some("false")),
    ("IS_MOB", Flag, None),
    ("COMPRESSION", CODECS, Some("NONE")),
    ("BLOCKCACHE", Flag, Some("true")),
    ("BLOCKSIZE", Size, Some("65536")),
];

/// `describe` shows these under METADATA.
const FAMILY_OTHER: [(&str, Kind); 14] = [
    ("CACHE_BLOOMS_ON_WRITE", Flag),
    ("CACHE_DATA_ON_WRITE", Flag),
    ("CACHE_INDEX_ON_WRITE", Flag),
    ("COMPRESSION_COMPACT", CODECS),
    ("COMPRESSION_COMPACT_MAJOR", CODECS),
    ("COMPRESSION_COMPACT_MINOR", CODECS),
    ("COMPRESS_TAGS", Flag),
    ("DFS_REPLICATION", AtLeast(0)),
    ("EVICT_BLOCKS_ON_CLOSE", Flag),
    ("INDEX_BLOCK_ENCODING", OneOf(&["NONE", "PREFIX_TREE"])),
    ("IN_MEMORY_COMPACTION", OneOf(&["NONE", "BASIC", "EAGER", "ADAPTIVE"])),
    ("NEW_VERSION_BEHAVIOR", Flag),
    ("PREFETCH_BLOCKS_ON_OPEN", Flag),
    ("STORAGE_POLICY", Text),
];

const TABLE_MAIN: [(&str, Kind); 6] = [
    ("DURABILITY", OneOf(&["USE_DEFAULT", "SKIP_WAL", "ASYNC_WAL", "SYNC_WAL", "FSYNC_WAL"])),
    ("MAX_FILESIZE", Size),
    ("MEMSTORE_FLUSHSIZE", Size),
    ("PRIORITY", AtLeast(0)),
    ("READONLY", Flag),
    ("REGION_REPLICATION", AtLeast(1)),
];

const TABLE_OTHER: [(&str, Kind); 10] = [
    ("COMPACTION_ENABLED", Flag),
    ("FLUSH_POLICY", Text),
    ("MERGE_ENABLED", Flag),
    ("NORMALIZATION_ENABLED", Flag),
    ("NORMALIZER_TARGET_REGION_COUNT", AtLeast(0)),
    ("NORMALIZER_TARGET_REGION_SIZE", AtLeast(0)),
    ("OWNER", Text),
    ("REGION_MEMSTORE_REPLICATION", Flag),
    ("SPLIT_ENABLED", Flag),
    ("SPLIT_POLICY", Text),
];

fn of_families() -> impl Iterator<Item = (&'static str, Kind)> {
    FAMILY_MAIN.into_iter().map(|(name, kind, _)| (name, kind)).chain(FAMILY_OTHER)
}

fn of_tables() -> impl Iterator<Item = (&'static str, Kind)> {
    TABLE_MAIN.into_iter().chain(TABLE_OTHER)
}

pub(crate) fn is_attribute(word: &str) -> bool {
    of_families().chain(of_tables()).any(|(name, _)| name == word)
}

/// With HBase's defaults spelled out, so that no backend puts its own in their place.
pub(crate) fn new_family(name: &str) -> Result<FamilySchema> {
    let defaults = FAMILY_MAIN.into_iter().filter_map(|(name, _, default)| Some((name.into(), default?.into())));
    Ok(FamilySchema { attributes: defaults.collect(), ..FamilySchema::new(name)? })
}

/// Takes the options that it knows, and leaves the others.
pub(crate) fn change_family(family: &mut FamilySchema, options: &mut Options) -> Result<()> {
    if options.take("ENCRYPTION").or(options.take("ENCRYPTION_KEY")).is_some() {
        return Err(Error::Unsupported("the ENCRYPTION of a family".into()));
    }
    change(of_families(), &mut family.attributes, options)?;
    family.configuration.extend(options.properties("CONFIGURATION")?);
    Ok(())
}

/// As [`change_family`].
pub(crate) fn change_table(table: &mut TableSchema, options: &mut Options) -> Result<()> {
    // As `describe` wraps them.
    let wrapped = options.get("TABLE_ATTRIBUTES", |hash| hash.clone().into_pairs())?;
    options.0.extend(wrapped.into_iter().flatten());
    if options.0.iter().any(|(key, _)| key.to_lowercase().contains("coprocessor")) {
        return Err(Error::Unsupported("adding a coprocessor".into()));
    }
    change(of_tables(), &mut table.attributes, options)?;
    // HBase 2 keeps a table's settings among its attributes.
    table.attributes.extend(options.properties("CONFIGURATION")?);
    Ok(())
}

fn change(
    known: impl Iterator<Item = (&'static str, Kind)>,
    attributes: &mut Attributes,
    options: &mut Options,
) -> Result<()> {
    for (name, kind) in known {
        attributes.extend(options.get(name, |value| kind.stored(value))?.map(|text| (name.into(), text)));
    }
    attributes.extend(options.properties("METADATA")?);
    Ok(())
}

impl Kind {
    fn stored(self, value: &Value) -> Result<String> {
        let text = value.to_text()?.trim().to_uppercase();
        let number = |number: Option<i64>, wanted| number.map(|it| it.to_string()).ok_or_else(|| value.is_not(wanted));
        match self {
            Flag => Ok(value.to_flag()?.to_string()),
            Text => value.to_text(),
            AtLeast(least) => {
                let found = text.parse::<i32>().ok().filter(|&it| it >= least);
                number(found.map(i64::from), &format!("a number from {least} up"))
            }
            Size => number(amount(&text, &SIZE_UNITS), "a size, such as 65536 or '64KB'"),
            Seconds if text == "FOREVER" || text == "-1" => Ok(FOREVER.to_string()),
            Seconds => {
                let seconds = amount(&text, &TIME_UNITS).filter(|seconds| (1..=FOREVER).contains(seconds));
                number(seconds, "seconds, 'FOREVER' or a time such as '2 DAYS 1 HOUR'")
            }
            OneOf(words) if words.contains(&text.as_str()) => Ok(text),
            OneOf(words) => Err(value.is_not(&format!("one of {}", words.join(", ")))),
        }
    }
}

/// The sum of numbers with units. A remark in parentheses, as `describe` adds one, does not count.
fn amount(text: &str, units: &[(&str, i64)]) -> Option<i64> {
    let (mut rest, mut sum) = (text.split('(').next()?.trim(), None);
    while !rest.is_empty() {
        let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let unit;
        (unit, rest) = after.split_at(after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len()));
        let factor = match unit.trim().trim_end_matches('S') {
            "" if rest.is_empty() => 1,
            unit => units.iter().find(|(name, _)| *name == unit)?.1,
        };
        sum = Some(digits.parse::<i64>().ok()?.checked_mul(factor)?.checked_add(sum.unwrap_or(0))?);
    }
    sum
}

fn show_seconds(seconds: i64) -> String {
    let count = |count: i64, unit: &str, is_one: bool| format!("{count} {unit}{}", if is_one { "" } else { "S" });
    match seconds {
        FOREVER => "FOREVER".into(),
        ..60 => count(seconds, "SECOND", seconds == 1),
        _ => {
            let mut rest = seconds;
            let parts = TIME_UNITS.into_iter().filter_map(|(unit, length)| {
                let whole = rest / length;
                rest %= length;
                // HBase goes by the minutes for the plural of the seconds.
                let is_one = if length == 1 { seconds / 60 % 60 == 1 } else { whole == 1 };
                (whole > 0).then(|| count(whole, unit, is_one))
            });
            format!("{seconds} SECONDS ({})", parts.format(" "))
        }
    }
}

pub(crate) fn show_family(family: &FamilySchema) -> String {
    let mut rest = family.attributes.clone();
    let mut parts = vec![format!("NAME => '{}'", family.name)];
    for (name, kind, default) in FAMILY_MAIN {
        let Some(value) = rest.remove(name).or(default.map(String::from)) else { continue };
        let seconds = value.parse().ok().filter(|_| matches!(kind, Seconds));
        parts.push(format!("{name} => '{}'", seconds.map_or(value, show_seconds)));
    }
    parts.extend(show_group("METADATA", &rest).into_iter().chain(show_group("CONFIGURATION", &family.configuration)));
    format!("{{{}}}", parts.join(", "))
}

pub(crate) fn show_table(table: &TableSchema) -> String {
    let is_main = |name: &str| name.starts_with("coprocessor$") || TABLE_MAIN.iter().any(|(main, _)| *main == name);
    let all = table.attributes.clone().into_iter().chain(table.configuration.clone());
    let all = all.filter(|(name, value)| (name.as_str(), value.as_str()) != ("IS_META", "false"));
    let (main, rest): (Attributes, Attributes) = all.partition(|(name, _)| is_main(name));
    let main = main.iter().map(|(name, value)| format!("{name} => '{}'", Escaped(value.as_bytes())));
    match main.chain(show_group("METADATA", &rest)).join(", ") {
        parts if parts.is_empty() => table.name.to_string(),
        parts => format!("{}, {{TABLE_ATTRIBUTES => {{{parts}}}}}", table.name),
    }
}

fn show_group(title: &str, attributes: &Attributes) -> Option<String> {
    let entry = |(name, value): (&String, &String)| {
        format!("'{}' => '{}'", Escaped(name.as_bytes()), Escaped(value.as_bytes()))
    };
    (!attributes.is_empty()).then(|| format!("{title} => {{{}}}", attributes.iter().map(entry).format(", ")))
}
