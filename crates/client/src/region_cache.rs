//! Where regions were last seen.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use skep_model::proto::RegionInfo;
use skep_model::{Excerpt, KeyRange, Region, TableName};

use crate::Endpoint;
use crate::failure::{Attempt, Failure, Remedy};
use crate::proto::RegionSpecifier;

/// A region and its server, as meta told them at one time.
pub struct Location {
    pub table: TableName,
    /// `table,start key,id.encoded name.` A split or a merge makes new names, so a name fixes the range.
    pub name: Bytes,
    pub info: RegionInfo,
    pub range: KeyRange,
    pub server: Option<Endpoint>,
}

impl Location {
    pub fn server(&self) -> Attempt<&Endpoint> {
        let unassigned = || format!("the region that starts at {} has no server", Excerpt(&self.range.start));
        self.server.as_ref().ok_or_else(|| Failure::new(Remedy::FindRegion, unassigned()))
    }

    pub fn specifier(&self) -> RegionSpecifier {
        RegionSpecifier::by_name(self.name.clone())
    }

    pub fn encoded_name(&self) -> String {
        match self.name.strip_suffix(b".").and_then(|name| name.rsplit(|&byte| byte == b'.').next()) {
            Some(hash) => String::from_utf8_lossy(hash).into_owned(),
            // Only meta's own name ends in no hash.
            None => "1588230740".into(),
        }
    }

    pub fn to_region(&self) -> Region {
        Region {
            name: self.encoded_name(),
            range: self.range.clone(),
            server: self.server.as_ref().map(Endpoint::to_string),
        }
    }
}

/// Regions by table and start key. Those of one table never overlap.
#[derive(Default)]
pub struct RegionCache(RwLock<HashMap<TableName, BTreeMap<Bytes, Arc<Location>>>>);

impl RegionCache {
    pub fn get(&self, table: &TableName, key: &[u8]) -> Option<Arc<Location>> {
        let tables = self.0.read();
        let (_, location) =
            tables.get(table)?.range::<[u8], _>((Bound::Unbounded, Bound::Included(key))).next_back()?;
        location.range.contains(key).then(|| location.clone())
    }

    pub fn knows(&self, table: &TableName) -> bool {
        self.0.read().contains_key(table)
    }

    /// Replaces whatever it overlaps.
    pub fn insert(&self, location: Arc<Location>) {
        let mut tables = self.0.write();
        let regions = tables.entry(location.table.clone()).or_default();
        let end = location.range.end.clone().map_or(Bound::Unbounded, Bound::Excluded);
        let below = regions.range((Bound::Unbounded, end)).rev();
        let overlapped = below.take_while(|(_, old)| !old.range.ends_by(&location.range.start));
        for start in overlapped.map(|(start, _)| start.clone()).collect::<Vec<_>>() {
            regions.remove(&start);
        }
        if location.server.is_some() {
            regions.insert(location.range.start.clone(), location);
        }
    }

    /// Does nothing if the region has been located anew in the meantime.
    pub fn forget(&self, location: &Location) {
        if let Some(regions) = self.0.write().get_mut(&location.table)
            && regions.get(&location.range.start).is_some_and(|cached| std::ptr::eq(&**cached, location))
        {
            regions.remove(&location.range.start);
        }
    }

    pub fn forget_table(&self, table: &TableName) {
        self.0.write().remove(table);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn location(start: &'static str, end: &'static str) -> Arc<Location> {
        Arc::new(Location {
            table: "t".parse().unwrap(),
            name: format!("t,{start},1.{start}-{end}.").into(),
            info: RegionInfo::default(),
            range: KeyRange::from_hbase(start, end),
            server: Some(Endpoint { host: "rs".into(), port: 1 }),
        })
    }

    fn names(cache: &RegionCache) -> [String; 4] {
        let name = |key: &str| cache.get(&"t".parse().unwrap(), key.as_bytes()).map(|found| found.encoded_name());
        ["", "c", "m", "z"].map(|key| name(key).unwrap_or_default())
    }

    #[test]
    fn a_new_region_replaces_those_it_overlaps() {
        let cache = RegionCache::default();
        [location("", "c"), location("c", "m"), location("m", "")].into_iter().for_each(|region| cache.insert(region));
        assert_eq!(names(&cache), ["-c", "c-m", "m-", "m-"]);
        cache.insert(location("p", ""));
        assert_eq!(names(&cache), ["-c", "c-m", "", "p-"]);
        cache.insert(location("", "p"));
        assert_eq!(names(&cache), ["-p", "-p", "-p", "p-"]);
    }

    #[test]
    fn a_late_failure_keeps_the_newer_location() {
        let (cache, old, new) = (RegionCache::default(), location("", ""), location("", ""));
        cache.insert(old.clone());
        cache.insert(new.clone());
        cache.forget(&old);
        assert_eq!(names(&cache)[0], "-");
        cache.forget(&new);
        assert_eq!(names(&cache)[0], "");
    }
}
