//! What the name of a store file says about where its bytes are.
//!
//! ```text
//! FILE                              in its own region; FILE is hex, then perhaps _SeqId_N_
//! FILE.REGION                       half of a file in another region of the table
//! [NS=]TABLE=REGION-FILE            a link to a file of any table
//! [NS=]TABLE=REGION-FILE.PARENT     half of a link; PARENT is not a location
//! ```

use md5::{Digest, Md5};
use skep_model::TableName;

/// Where an HFile lies, but for its family. Every part is safe in a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub table: TableName,
    /// The region's directory.
    pub region: String,
    pub file: String,
}

impl Location {
    /// For an entry `name` in `region` of `table`: its target, and whether it stands for only half of that.
    pub(crate) fn of_entry(table: &TableName, region: &str, name: &str) -> Option<(Self, bool)> {
        let (linked_table, rest) = name.rsplit_once('=').map_or((None, name), |(table, rest)| (Some(table), rest));
        let (rest, parent) = rest.split_once('.').map_or((rest, None), |(rest, parent)| (rest, Some(parent)));
        let (table, (region, file)) = match linked_table {
            Some(linked) => (linked.replacen('=', ":", 1).parse().ok()?, rest.split_once('-')?),
            None => (table.clone(), (parent.unwrap_or(region), rest)),
        };
        let valid = is_hex(region) && is_file_name(file) && parent.is_none_or(is_hex);
        valid.then(|| (Self { table, region: region.into(), file: file.into() }, parent.is_some()))
    }
}

/// A region's directory: the MD5 of `TABLE,START,ID`.
pub fn region_name(table: &TableName, start: &[u8], id: u64) -> String {
    hex::encode(Md5::digest([format!("{table},").as_bytes(), start, format!(",{id}").as_bytes()].concat()))
}

/// The directory of the pseudo-region that holds a table's MOB files.
pub(crate) fn mob_region_name(table: &TableName) -> String {
    region_name(table, b".mob", 0)
}

pub(crate) fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_file_name(name: &str) -> bool {
    match name.split_once("_SeqId_") {
        Some((stem, rest)) => is_hex(stem) && rest.strip_suffix('_').is_some_and(|id| id.parse::<u64>().is_ok()),
        None => is_hex(name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(name: &str) -> Option<String> {
        let (Location { table, region, file }, half) = Location::of_entry(&"own".parse().unwrap(), "0a", name)?;
        Some(format!("{table} {region} {file} {half}"))
    }

    #[test]
    fn each_form_names_its_target() {
        assert_eq!(locate("ff_SeqId_7_").unwrap(), "own 0a ff_SeqId_7_ false");
        assert_eq!(locate("ff.1b").unwrap(), "own 1b ff true");
        assert_eq!(locate("a.b-c=1b-ff").unwrap(), "a.b-c 1b ff false");
        assert_eq!(locate("ns=a.b-c=1b-ff_SeqId_7_.2c").unwrap(), "ns:a.b-c 1b ff_SeqId_7_ true");
    }

    #[test]
    fn no_name_leads_out_of_the_root() {
        for name in ["", "..", "../ff", "/ff", "ff...", "..=1b-ff", "..=t=1b-ff", "t=..-ff", "t=1b-/ff", "a=b=c=1b-ff"]
        {
            assert_eq!(locate(name), None, "{name}");
        }
    }
}
