//! A file as text.

use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use skep_model::{Cell, Escaped, Excerpt, IoContext, Key, Result};

use crate::HFile;
use crate::info::name;

/// Prints the trailer and the file info, a fact a line.
pub fn print_summary(file: &HFile, out: &mut dyn Write) -> Result<()> {
    let (trailer, info) = (&file.trailer, file.info());
    let key = |key: Option<Key>| key.map_or("none".into(), |key| format!("{key:?}"));
    let bloom = file.bloom.as_ref().map(|bloom| format!("{}, {} keys", bloom.kind, bloom.keys));
    let meta_blocks = (0..file.meta_blocks.len()).map(|entry| Escaped(file.meta_blocks.key_bytes(entry)).to_string());
    let facts = [
        ("file", file.name().to_string()),
        ("bytes", file.byte_count().to_string()),
        ("version", format!("{}.{}", file.version.major, file.version.minor)),
        ("cells", trailer.cells.to_string()),
        ("first key", key(file.first_key())),
        ("last key", key(info.last_key())),
        ("compression", file.codec.to_string()),
        ("encoding", file.encoding.to_string()),
        ("checksums", if file.has_checksums { "yes" } else { "no" }.into()),
        ("comparator", Escaped(trailer.comparator.as_bytes()).to_string()),
        ("index levels", trailer.index_levels.to_string()),
        ("root index entries", trailer.root_entries.to_string()),
        ("bloom filter", bloom.unwrap_or("NONE".into())),
        ("meta blocks", meta_blocks.reduce(|list, name| format!("{list}, {name}")).unwrap_or("none".into())),
    ];
    let mut text = String::new();
    for (name, value) in facts {
        let _ = writeln!(text, "{:20}{value}", format!("{name}:"));
    }
    text.push_str("file info:\n");
    for (name, value) in info.entries() {
        let name = Escaped(name).to_string();
        let _ = writeln!(text, "  {name} = {}", describe(file, &name).unwrap_or_else(|| Excerpt(value).to_string()));
    }
    print(out, &text)
}

/// An entry of the file info whose type is known.
fn describe(file: &HFile, entry: &str) -> Option<String> {
    use name::*;
    let info = file.info();
    Some(match entry {
        AVERAGE_KEY_LENGTH | AVERAGE_VALUE_LENGTH | MAX_TAGS_LENGTH | CELL_VERSION | BLOOM_PREFIX_LENGTH => {
            info.int(entry)?.to_string()
        }
        CREATED | MAX_CELL_SEQUENCE_ID | EARLIEST_PUT | SEQUENCE_ID | BULK_LOAD_TIME | FAMILY_MARKERS => {
            info.long(entry)?.to_string()
        }
        TAGS_COMPRESSED | KEEP_CELL_SEQUENCE_IDS | MAJOR_COMPACTION | NO_MINOR_COMPACTION => {
            info.flag(entry).to_string()
        }
        TIME_RANGE => info.time_range().map(|range| format!("{} to {}", range.start(), range.end()))?,
        LAST_KEY => format!("{:?}", info.last_key()?),
        _ => return None,
    })
}

/// Prints each stored cell on a line: row, family:qualifier, timestamp, kind and value, with tabs between.
/// It stops at a cell with a visibility label or an ACL, unless `allow_labels` is set.
pub async fn print_cells(file: &Arc<HFile>, allow_labels: bool, out: &mut (dyn Write + Send)) -> Result<()> {
    let (mut blocks, mut text) = (file.blocks(), String::new());
    while let Some(block) = blocks.next().await? {
        text.clear();
        for stored in block.cells() {
            if !allow_labels {
                stored.refuse_labels()?;
            }
            let Cell { key: Key { row, family, qualifier, timestamp, kind }, value } = stored.cell;
            let [row, family, qualifier, value] = [row, family, qualifier, value].map(Escaped);
            let _ = writeln!(text, "{row}\t{family}:{qualifier}\t{timestamp}\t{kind}\t{value}");
        }
        print(out, &text)?;
    }
    Ok(())
}

fn print(out: &mut dyn Write, text: &str) -> Result<()> {
    out.write_all(text.as_bytes()).or_cannot(|| "write the output".into())
}
