//! The table properties that shape a new HBase table: its regions and its families' attributes.

use bytes::Bytes;
use skep_load::Sorted;
use skep_model::{Error, FamilySchema, MAX_ROW_KEY_BYTES, Result, TableName, TableSchema, unescape};

use crate::catalog::Properties;

pub(super) const FROM_SNAPSHOT: &str = "skep.from.snapshot";
const SPLITS: &str = "skep.splits";
const REGIONS: &str = "skep.regions";
const FAMILY: &str = "skep.family.";

const MAX_REGIONS: u64 = 10_000;

enum Values {
    OneOf(&'static [&'static str]),
    AtLeast(i32),
}

const BOOLEAN: Values = Values::OneOf(&["true", "false"]);

/// HBase's name, our shorter one, and what it takes.
const ATTRIBUTES: [(&str, &str, Values); 13] = [
    ("COMPRESSION", "", Values::OneOf(&["NONE", "SNAPPY", "GZ", "LZ4", "ZSTD", "LZO", "BZIP2"])),
    ("DATA_BLOCK_ENCODING", "ENCODING", Values::OneOf(&["NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"])),
    ("BLOOMFILTER", "BLOOM", Values::OneOf(&["NONE", "ROW", "ROWCOL"])),
    ("KEEP_DELETED_CELLS", "", Values::OneOf(&["FALSE", "TRUE", "TTL"])),
    ("VERSIONS", "", Values::AtLeast(1)),
    ("MIN_VERSIONS", "", Values::AtLeast(0)),
    ("TTL", "", Values::AtLeast(1)),
    ("BLOCKSIZE", "", Values::AtLeast(1024)),
    ("REPLICATION_SCOPE", "", Values::OneOf(&["0", "1"])),
    ("IN_MEMORY", "", BOOLEAN),
    ("BLOCKCACHE", "", BOOLEAN),
    ("IS_MOB", "", BOOLEAN),
    ("MOB_THRESHOLD", "", Values::AtLeast(0)),
];

/// Whether this is a table property that only CREATE reads.
pub(super) fn is_shaping(name: &str) -> bool {
    [SPLITS, REGIONS, FROM_SNAPSHOT].contains(&name) || name.starts_with(FAMILY)
}

/// The descriptor and the split keys. The table's first `rows`, if it has any yet, show where its keys lie.
pub(super) fn new_table(
    name: &TableName,
    families: &[String],
    properties: &Properties,
    rows: Option<&Sorted>,
) -> Result<(TableSchema, Vec<Bytes>)> {
    let attributes = properties.iter().filter_map(|(key, value)| Some(attribute(key.strip_prefix(FAMILY)?, value)));
    let attributes: Properties = attributes.collect::<Result<_>>()?;
    let family = |name: &String| Ok(FamilySchema { attributes: attributes.clone(), ..FamilySchema::new(name)? });
    let schema = TableSchema::new(name.clone(), families.iter().map(family).collect::<Result<_>>()?);
    let regions = properties.get(REGIONS).map(|count| region_count(count)).transpose()?;
    let splits = match (properties.get(SPLITS), regions, rows) {
        (Some(_), Some(_), _) => return Err(Error::Invalid(format!("give {SPLITS} or {REGIONS}, not both"))),
        (Some(keys), None, _) => listed_splits(keys)?,
        (None, regions, Some(rows)) => rows.presplit(regions.unwrap_or(1) as usize)?,
        (None, regions, None) => hex_splits(regions.unwrap_or(1)),
    };
    Ok((schema, splits))
}

fn attribute(name: &str, value: &str) -> Result<(String, String)> {
    let wanted = name.to_ascii_uppercase().replace('.', "_");
    let known = ATTRIBUTES.iter().find(|(long, short, _)| *long == wanted || (!short.is_empty() && *short == wanted));
    let Some((attribute, _, values)) = known else {
        let names: Vec<_> = ATTRIBUTES.iter().map(|(name, ..)| name.to_ascii_lowercase()).collect();
        return Err(Error::Invalid(format!("{FAMILY}{name} is not a family attribute; use {}", names.join(", "))));
    };
    let value = match value.trim() {
        gzip if gzip.eq_ignore_ascii_case("gzip") => "GZ",
        forever if *attribute == "TTL" && forever.eq_ignore_ascii_case("forever") => "2147483647",
        value => value,
    };
    let checked = match values {
        Values::OneOf(words) => words
            .iter()
            .find(|word| word.eq_ignore_ascii_case(value))
            .map(|word| word.to_string())
            .ok_or(words.join(", ")),
        Values::AtLeast(least) => {
            let number = value.parse::<i32>().ok().filter(|number| number >= least);
            number.map(|number| number.to_string()).ok_or(format!("a number from {least} up"))
        }
    };
    let value =
        checked.map_err(|expected| Error::Invalid(format!("{FAMILY}{name} takes {expected}, not '{value}'")))?;
    Ok((attribute.to_string(), value))
}

/// Keys between commas, with `\xNN` for any byte.
fn listed_splits(keys: &str) -> Result<Vec<Bytes>> {
    let mut splits: Vec<Bytes> = keys.split(',').map(|key| unescape(key.trim()).into()).collect();
    if splits.iter().any(|key| !(1..=MAX_ROW_KEY_BYTES).contains(&key.len())) {
        return Err(Error::Invalid(format!("each key in {SPLITS} must have 1 to {MAX_ROW_KEY_BYTES} bytes")));
    }
    splits.sort();
    splits.dedup();
    Ok(splits)
}

fn region_count(text: &str) -> Result<u64> {
    let bad = || Error::Invalid(format!("{REGIONS} must be from 1 to {MAX_REGIONS}, not '{text}'"));
    text.trim().parse().ok().filter(|count| (1..=MAX_REGIONS).contains(count)).ok_or_else(bad)
}

/// Even shares of the keys that start with a hex digest, as HBase's `HexStringSplit` makes them.
fn hex_splits(regions: u64) -> Vec<Bytes> {
    (1..regions).map(|region| format!("{:08x}", region * ((1 << 32) / regions)).into()).collect()
}
