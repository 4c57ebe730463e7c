//! The strategies, and the bounds on compactions at once.

use std::time::Duration;

use skep_model::{Error, Result};

use crate::survey::RegionState;
use crate::{Time, Window};

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];

/// A region is due by its age or by its files. With neither given, any that has files to merge is due.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Nothing starts outside it.
    pub window: Option<Window>,
    /// The longest time since a region's last major compaction.
    pub max_age: Option<Duration>,
    /// The number of files in one store that makes its region due.
    pub min_files: Option<usize>,
    pub per_server: usize,
    pub in_all: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self { window: None, max_age: None, min_files: None, per_server: 1, in_all: 2 }
    }
}

impl Policy {
    pub fn is_open(&self, now: Time) -> bool {
        self.window.is_none_or(|window| window.contains(now))
    }

    /// None if the region is not due.
    pub(crate) fn reason(&self, region: &RegionState, now: Time) -> Option<String> {
        let files = region.most_files();
        let min_files = self.min_files.or(self.max_age.is_none().then_some(2));
        let crowded = min_files.filter(|&min| files >= min).map(|_| format!("{files} files in a store"));
        let stale = self.max_age.filter(|_| files > 0).and_then(|max_age| {
            let Some(last) = region.last_major_millis else { return Some("no major compaction yet".into()) };
            let age = Duration::from_millis(now.timestamp_millis().saturating_sub(last).max(0).unsigned_abs());
            (age >= max_age).then(|| format!("last major compaction {} ago", roughly(age)))
        });
        [crowded, stale].into_iter().flatten().reduce(|first, second| format!("{first}, {second}"))
    }
}

/// Reads `90s`, `15m`, `12h` or `7d`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let in_unit = |&(unit, seconds): &(char, u64)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(seconds);
    let seconds = UNITS.iter().find_map(in_unit).filter(|&seconds| seconds > 0);
    seconds.map(Duration::from_secs).ok_or_else(|| Error::Invalid("a duration is like 90s, 15m, 12h or 7d".into()))
}

fn roughly(duration: Duration) -> String {
    let (unit, seconds) = UNITS.into_iter().find(|&(_, seconds)| duration.as_secs() >= seconds).unwrap_or(('s', 1));
    format!("{}{unit}", duration.as_secs() / seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(["90s", "15m", "36h"].map(|text| roughly(parse_duration(text).unwrap())), ["1m", "15m", "1d"]);
        assert!(["", "7", "0s", "-1d", "1w", "999999999999999999d"].iter().all(|text| parse_duration(text).is_err()));
    }
}
