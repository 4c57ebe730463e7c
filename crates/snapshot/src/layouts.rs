//! The three ways in which a snapshot's directory lists its files.
//!
//! ```text
//! data.manifest                                                  the usual one
//! .tabledesc/.tableinfo.N, region-manifest.REGION                before HBase merges them into the first
//! .tabledesc/.tableinfo.N, REGION/.regioninfo, REGION/FAMILY/F   version 0; F is empty unless it is a reference
//! ```

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use skep_fs::{FileSystems, Stat, Url, UrlExt, found};
use skep_model::proto::{RegionInfo, TableSchema};
use skep_model::{Error, Result};

use crate::file_name::is_hex;
use crate::wire::{self, after_magic, decode};

pub(crate) const DATA_MANIFEST: &str = "data.manifest";
const MAX_MANIFEST_BYTES: u64 = 256 << 20;
const READS_IN_FLIGHT: usize = 16;

/// A file's name for messages, and its bytes.
pub(crate) async fn read(files: &FileSystems, url: &Url) -> Result<(String, Bytes)> {
    let file = files.open(url).await?;
    if file.len() > MAX_MANIFEST_BYTES {
        return Err(Error::Limit(format!("{} is over 256 MiB, too large for a manifest", file.name())));
    }
    Ok((file.name().into(), file.read_range(0..file.len()).await?))
}

/// The listing of the snapshot in `dir`, and the name of what held it.
pub(crate) async fn read_listing(files: &FileSystems, dir: &Url, version: i32) -> Result<(String, wire::DataManifest)> {
    if let Some((name, bytes)) = found(read(files, &dir.child(DATA_MANIFEST)?).await)? {
        if version != wire::CURRENT_VERSION {
            return Err(Error::corrupt(dir.to_hadoop(), 0, "its .snapshotinfo lacks the version of its data.manifest"));
        }
        return decode(&name, bytes).map(|listing| (name, listing));
    }
    let schema = read_table_info(files, dir).await?;
    let regions = stream::iter(files.list(dir).await?).map(|entry| read_region(files, entry)).buffered(READS_IN_FLIGHT);
    let regions: Vec<_> = regions.boxed().try_collect().await?;
    Ok((dir.to_hadoop(), wire::DataManifest { schema, regions: regions.into_iter().flatten().collect() }))
}

/// Reads no more of `data.manifest` than its first field.
pub(crate) async fn read_schema(files: &FileSystems, dir: &Url) -> Result<TableSchema> {
    const TAG_AND_LENGTH_BYTES: u64 = 11;
    let Some(file) = found(files.open(&dir.child(DATA_MANIFEST)?).await)? else {
        return read_table_info(files, dir).await;
    };
    let head = file.read_range(0..file.len().min(TAG_AND_LENGTH_BYTES)).await?;
    let length = head.strip_prefix(b"\x0A").and_then(|rest| prost::decode_length_delimiter(rest).ok());
    let length = length.filter(|&length| length as u64 <= MAX_MANIFEST_BYTES);
    let length = length.ok_or_else(|| Error::corrupt(file.name(), 0, "it does not start with a schema"))?;
    let start = 1 + prost::length_delimiter_len(length) as u64;
    decode(file.name(), file.read_range(start..start + length as u64).await?)
}

/// The highest-numbered descriptor that parses.
async fn read_table_info(files: &FileSystems, dir: &Url) -> Result<TableSchema> {
    let entries = found(files.list(&dir.child(".tabledesc")?).await)?.unwrap_or_default();
    let mut first_error = None;
    for entry in entries.iter().rev().filter(|entry| entry.name().starts_with(".tableinfo.")) {
        let (name, bytes) = read(files, &entry.url).await?;
        match after_magic(&name, bytes).and_then(|bytes| decode(&name, bytes)) {
            Ok(schema) => return Ok(schema),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or(Error::NotFound(dir.child(DATA_MANIFEST)?.to_hadoop())))
}

/// None if `entry` is not a region's.
async fn read_region(files: &FileSystems, entry: Stat) -> Result<Option<wire::RegionManifest>> {
    if entry.name().starts_with("region-manifest.") {
        let (name, bytes) = read(files, &entry.url).await?;
        return decode(&name, bytes).map(Some);
    }
    if !entry.is_dir || !is_hex(&entry.name()) {
        return Ok(None);
    }
    let (name, bytes) = read(files, &entry.url.child(".regioninfo")?).await?;
    let info = RegionInfo::decode_length_delimited(after_magic(&name, bytes)?);
    let info = info.map_err(|cause| Error::corrupt(&name, 0, cause))?;
    let visible = |entry: &Stat| !entry.name().starts_with('.');
    let mut families = Vec::new();
    for family in files.list(&entry.url).await?.into_iter().filter(visible) {
        if family.is_dir && family.name() != "recovered.edits" {
            let mut listed = wire::FamilyFiles { family: family.name(), files: Vec::new() };
            for file in files.list(&family.url).await?.into_iter().filter(visible) {
                listed.files.push(read_file_entry(files, file).await?);
            }
            families.push(listed);
        }
    }
    Ok(Some(wire::RegionManifest { info, families }))
}

async fn read_file_entry(files: &FileSystems, entry: Stat) -> Result<wire::StoreFile> {
    let mut reference = None;
    if entry.size > 0 {
        let (name, bytes) = read(files, &entry.url).await?;
        reference = Some(decode(&name, after_magic(&name, bytes)?)?);
    }
    Ok(wire::StoreFile { name: entry.name(), reference, size: None })
}
