//! What the name of a file or directory says about it.

use std::sync::LazyLock;

use regex::Regex;

/// Starts every name that skep keeps for itself in a table's directory.
pub const OWN_PREFIX: &str = ".skep-";
pub const JOURNAL_FILE: &str = ".skep-journal";
pub const KEEP_FILE: &str = ".skep-keep";

/// Hive numbers its tasks from `000000`. The leading zero tells them from dates, such as `201608_01`.
static OUTPUT_FILE: LazyLock<Regex> = LazyLock::new(|| {
    let extension = r"\.(gz|deflate|snappy|bz2|lz4|lzo|lzo_deflate|zst|zstd|zlib|orc|parquet|txt)";
    Regex::new(&format!(r"^(0\d{{5}}_\d+(_copy_\d+)*({extension})*|part-.*)$")).expect("the pattern is valid")
});

pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_']) || name.ends_with("_$folder$")
}

/// A data file that skep, Hive or another Hadoop job wrote.
pub fn is_output_file(name: &str) -> bool {
    OUTPUT_FILE.is_match(name)
}

pub fn is_output_dir(name: &str) -> bool {
    name.contains('=') || name.starts_with("HIVE_UNION_SUBDIR_")
}

/// A hidden file that describes the data beside it, and would be wrong about its successor.
pub fn is_companion_file(name: &str) -> bool {
    matches!(name, "_SUCCESS" | "_metadata" | "_common_metadata") || (name.starts_with('.') && name.ends_with(".crc"))
}

/// Part of some engine's own bookkeeping.
pub fn is_work_in_progress(name: &str) -> bool {
    [OWN_PREFIX, ".hive-staging", ".spark-staging", "_temporary", "_tmp."].iter().any(|start| name.starts_with(start))
        || name.ends_with("_$folder$")
}

pub fn is_transactional_dir(name: &str) -> bool {
    ["base_", "delta_", "delete_delta_"].iter().any(|start| name.starts_with(start)) && !name.contains('=')
}

/// The task number in a name such as `000012_0.gz`.
pub fn task_number(name: &str) -> Option<u32> {
    let (number, _) = name.split_once('_')?;
    (number.len() == 6 && number.starts_with('0')).then(|| number.parse().ok()).flatten()
}

pub fn task_file(number: u32, extension: &str) -> String {
    format!("{number:06}_0{extension}")
}

/// `kv1.txt` becomes `kv1_copy_2.txt`, as in Hive.
pub fn copy_name(name: &str, copy: u32) -> String {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    format!("{stem}_copy_{copy}{extension}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raw_input_is_not_taken_for_output() {
        for name in ["000000_0", "000012_1_copy_3.gz", "part-00000-3f2a.c000.snappy.parquet", "part-m-00001"] {
            assert!(is_output_file(name), "{name}");
        }
        for name in ["notes.txt", "201608_01", "000000_0.bak", "000000", "parts.csv", "000001_1.jpg"] {
            assert!(!is_output_file(name), "{name}");
        }
    }
}
