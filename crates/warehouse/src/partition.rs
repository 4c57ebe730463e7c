//! Partitions as Hive names their directories: `day=2016-08-01/site=a%2Fb`.

use std::fmt::Write;

use skep_fs::{Url, UrlExt};
use skep_model::{Error, Result};

use crate::Warehouse;
use crate::names::is_hidden;
use crate::warehouse::several_at_once;

/// Stands for NULL and for the empty string.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// `None` is the default partition.
    pub values: Vec<Option<String>>,
    pub location: Url,
}

/// What lies under a table's location.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovered {
    /// By the names of their directories.
    pub partitions: Vec<Partition>,
    /// Visible files and directories that belong to no partition.
    pub strays: Vec<Url>,
}

/// The name that SHOW PARTITIONS prints, which is also the partition's path below its table.
pub fn partition_name(columns: &[impl AsRef<str>], values: &[Option<String>]) -> String {
    let level = |(column, value): (&_, &Option<String>)| {
        let value = value.as_deref().filter(|value| !value.is_empty()).unwrap_or(DEFAULT_PARTITION);
        format!("{}={}", escape(&AsRef::<str>::as_ref(column).to_lowercase()), escape(value))
    };
    columns.iter().zip(values).map(level).collect::<Vec<_>>().join("/")
}

/// The columns and values in a [`partition_name`].
pub fn parse_partition_name(name: &str) -> Option<Vec<(String, Option<String>)>> {
    name.split('/').map(parse_level).collect()
}

/// Where a partition lies unless it was given a location.
pub fn partition_location(table: &Url, columns: &[impl AsRef<str>], values: &[Option<String>]) -> Result<Url> {
    table.descend(partition_name(columns, values).split_terminator('/'))
}

impl Warehouse {
    /// Finds the partitions on the file system, for MSCK REPAIR.
    pub async fn discover_partitions(&self, table: &Url, columns: &[impl AsRef<str>]) -> Result<Discovered> {
        if !self.files.stat(table).await?.is_dir {
            return Err(Error::Invalid(format!("{} is a file, so it holds no partitions", table.to_hadoop())));
        }
        self.settle_for_reader(table).await?;
        let mut found = Discovered::default();
        found.partitions.push(Partition { values: Vec::new(), location: table.clone() });
        for column in columns {
            let (column, parents) = (column.as_ref().to_lowercase(), std::mem::take(&mut found.partitions));
            let listings =
                several_at_once(parents.iter().map(|at| self.list_subdirectory(&at.location)).collect()).await?;
            for (parent, entries) in parents.iter().zip(listings) {
                for entry in entries.into_iter().flatten() {
                    match parse_level(&entry.name()) {
                        Some((name, value)) if entry.is_dir && name == column => {
                            let values = parent.values.iter().cloned().chain([value]).collect();
                            found.partitions.push(Partition { values, location: entry.url });
                        }
                        _ if is_hidden(&entry.name()) => {}
                        _ => found.strays.push(entry.url),
                    }
                }
            }
        }
        if !self.files.renames_atomically(table) {
            let exist = several_at_once(found.partitions.iter().map(|at| self.files.exists(&at.location)).collect());
            let mut exist = exist.await?.into_iter();
            found.partitions.retain(|_| exist.next() == Some(true));
        }
        Ok(found)
    }
}

fn parse_level(level: &str) -> Option<(String, Option<String>)> {
    let (column, value) = level.split_once('=').filter(|(column, value)| !column.is_empty() && !value.is_empty())?;
    Some((unescape(column).to_lowercase(), (value != DEFAULT_PARTITION).then(|| unescape(value))))
}

/// Hive's `FileUtils.escapePathName`.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_control() || r##""#%'*/:=?\{[]^"##.contains(character) {
            let _ = write!(escaped, "%{:02X}", character as u8);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// As in Hive, an escape is one character and not a byte of UTF-8, and any other `%` is itself.
fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let mut code = [0];
        match part.split_at_checked(2) {
            Some((digits, rest)) if hex::decode_to_slice(digits, &mut code).is_ok() => {
                plain.push(code[0].into());
                plain.push_str(rest);
            }
            _ => plain.extend(["%", part]),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_stays_in_one_directory_and_reads_back() {
        let table = Url::parse("file:///w/t").unwrap();
        let all_ascii: String = (0..128u8).map(char::from).collect();
        for value in ["../x", "a/b", "..", "50%25", "a b", "é=中", &all_ascii] {
            let location = partition_location(&table, &["P"], &[Some(value.into())]).unwrap();
            assert_eq!(location.parent(), Some(table.clone()));
            assert_eq!(parse_partition_name(&location.file_name()), Some(vec![("p".into(), Some(value.into()))]));
        }
    }

    #[test]
    fn null_and_empty_share_the_default_partition() {
        let name = partition_name(&["a", "b", "c"], &[None, Some("".into()), Some("10:30 {x}".into())]);
        assert_eq!(name, "a=__HIVE_DEFAULT_PARTITION__/b=__HIVE_DEFAULT_PARTITION__/c=10%3A30 %7Bx}");
        assert_eq!(parse_partition_name(&name).unwrap()[1], ("b".into(), None));
        assert_eq!(unescape("100%-%2f%é"), "100%-/%é");
    }
}
