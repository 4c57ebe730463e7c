//! Which hosts could not be given their files, so that each is tried once and the user is told once.

use std::collections::BTreeMap;

/// With this many failures and no success, the cause is taken to hold for every host.
const HOSTS_BEFORE_GIVING_UP: usize = 3;

#[derive(Default)]
pub(crate) struct Placement {
    /// Why each host failed.
    failed: BTreeMap<String, String>,
    placed_files: usize,
    unplaced_files: usize,
}

impl Placement {
    pub fn is_worth_trying(&self, host: &str) -> bool {
        !self.failed.contains_key(host) && (self.placed_files > 0 || self.failed.len() < HOSTS_BEFORE_GIVING_UP)
    }

    pub fn failed(&mut self, host: &str, cause: String) {
        self.failed.insert(host.into(), cause);
    }

    pub fn count_file(&mut self, is_placed: bool) {
        if is_placed { self.placed_files += 1 } else { self.unplaced_files += 1 }
    }

    pub fn notice(&self) -> Option<String> {
        let (unplaced, cause) = (self.unplaced_files, self.failed.values().next()?);
        let all = self.placed_files + unplaced;
        Some(format!("{unplaced} of {all} file(s) could not be placed on their RegionServer's host: {cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_given_up_one_by_one_or_all_at_once() {
        let mut placement = Placement::default();
        assert_eq!(placement.notice(), None);
        for host in ["a", "b", "c"] {
            assert!(placement.is_worth_trying(host));
            placement.failed(host, format!("{host} is silent"));
            placement.count_file(false);
            assert!(!placement.is_worth_trying(host));
        }
        assert!(!placement.is_worth_trying("d"));
        placement.count_file(true);
        assert!(placement.is_worth_trying("d"));
        assert_eq!(
            placement.notice().unwrap(),
            "3 of 4 file(s) could not be placed on their RegionServer's host: a is silent"
        );
    }
}
