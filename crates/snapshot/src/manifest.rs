//! A snapshot's regions and files, checked and resolved.

use bytes::Bytes;
use skep_model::{Excerpt, Key, KeyRange, SnapshotInfo, TableName, TableSchema};
use skep_region::Half;

use crate::file_name::{Location, mob_region_name, region_name};
use crate::wire;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub info: SnapshotInfo,
    pub schema: TableSchema,
    /// In key order, covering every key once.
    pub regions: Vec<ManifestRegion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ManifestRegion {
    pub range: KeyRange,
    pub files: Vec<ManifestFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ManifestFile {
    pub family: String,
    /// As listed, which may be the name of a link or a reference.
    pub name: String,
    pub location: Location,
    /// Of the whole file. The oldest layout has none.
    pub size: Option<u64>,
    pub half: Option<Half>,
}

impl Manifest {
    /// An error is a problem, to be reported against the file that the messages came from.
    pub(crate) fn resolve(info: SnapshotInfo, listed: wire::DataManifest) -> Result<Self, String> {
        let schema = TableSchema::try_from(&listed.schema).map_err(|cause| cause.to_string())?;
        if schema.name != info.table {
            return Err(format!("it describes the table {}, but the snapshot is of {}", schema.name, info.table));
        }
        let mob_region = mob_region_name(&schema.name);
        let mut regions = Vec::new();
        for wire::RegionManifest { info, families } in listed.regions {
            let table = TableName::try_from(&info.table).map_err(|cause| cause.to_string())?;
            let range = info.range();
            let name = region_name(&table, &range.start, info.id);
            // A split parent's rows are listed again under its daughters.
            if info.split() || info.replica() != 0 || name == mob_region {
                continue;
            }
            let mut files = Vec::new();
            for wire::FamilyFiles { family, files: entries } in families {
                for entry in entries {
                    schema.family(&family).map_err(|cause| format!("it lists a file, but the {cause}"))?;
                    files.push(resolve_file(&table, &name, &family, entry)?);
                }
            }
            regions.push(ManifestRegion { range, files });
        }
        regions.sort_by(|a, b| a.range.start.cmp(&b.range.start));
        check_cover(&regions)?;
        Ok(Self { info, schema, regions })
    }
}

fn resolve_file(table: &TableName, region: &str, family: &str, entry: wire::StoreFile) -> Result<ManifestFile, String> {
    let bad = |problem| format!("the file {} {problem}", Excerpt(entry.name.as_bytes()));
    let (location, is_half) =
        Location::of_entry(table, region, &entry.name).ok_or_else(|| bad("has a name that no store file has"))?;
    let half = match &entry.reference {
        None if is_half => return Err(bad("is a reference, but has no split key")),
        None => None,
        Some(wire::Reference { split_key, side }) => {
            let row = Key::parse(split_key).ok_or_else(|| bad("has a malformed split key"))?.row;
            match side {
                Some(0) => Some(Half::Top(split_key.slice_ref(row))),
                Some(1) => Some(Half::Bottom(split_key.slice_ref(row))),
                _ => return Err(bad("is a reference to neither half")),
            }
        }
    };
    Ok(ManifestFile { family: family.into(), name: entry.name, location, size: entry.size, half })
}

fn check_cover(regions: &[ManifestRegion]) -> Result<(), String> {
    let mut next = Some(Bytes::new());
    for ManifestRegion { range, .. } in regions {
        match next {
            Some(start) if start < range.start => {
                return Err(format!("no region holds the keys {}", KeyRange { start, end: Some(range.start.clone()) }));
            }
            Some(start) if start == range.start && !range.is_empty() => next = range.end.clone(),
            _ => return Err(format!("the region {range} overlaps another")),
        }
    }
    next.map_or(Ok(()), |start| Err(format!("no region holds the keys {}", KeyRange { start, end: None })))
}
