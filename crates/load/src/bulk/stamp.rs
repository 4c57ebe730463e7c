//! The timestamp of a load into a cluster. Too early, it hides the load; too late, it hides the puts that follow.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use skep_fs::{FileSystems, Url, UrlExt};
use skep_model::{Error, Result, now_millis};

const MAX_CLOCK_GAP_MILLIS: i64 = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub millis: i64,
    /// The time on our clock by which both clocks have passed it.
    passed_at: i64,
}

impl Stamp {
    /// One that the user or the embedded store chose, and that no clock need pass.
    pub fn given(millis: i64) -> Self {
        Self { millis, passed_at: 0 }
    }

    /// Reads the cluster's clock from a new file in `dir`.
    pub async fn from_clocks(files: &FileSystems, dir: &Url, last: Option<i64>) -> Result<Self> {
        let (probe, before) = (dir.child("clock")?, now_millis());
        files.write(&probe, Vec::new()).await?;
        let ours = before..=now_millis();
        Self::choose(ours, files.stat(&probe).await?.modified, last)
    }

    /// One that suits the clocks of both.
    pub fn later_of(self, other: Self) -> Self {
        let millis = self.millis.max(other.millis);
        Self { millis, passed_at: millis + (self.passed_at - self.millis).max(other.passed_at - other.millis) }
    }

    pub async fn wait_until_passed(self) {
        let wait = (self.passed_at - now_millis()).clamp(0, 3 * MAX_CLOCK_GAP_MILLIS);
        if wait > 0 {
            tokio::time::sleep(Duration::from_millis(wait.unsigned_abs())).await;
        }
    }

    /// The cluster's clock showed `theirs` at some moment within `ours`.
    fn choose(ours: RangeInclusive<i64>, theirs: i64, last: Option<i64>) -> Result<Self> {
        let (before, after) = ours.into_inner();
        let too_far = |gap: i64, what: &str| {
            let seconds = gap as f64 / 1000.0;
            Error::Invalid(format!(
                "this machine's clock is {seconds:.1} s {what}, so the load could be hidden or hide later writes: \
                 set the clock, or give hbase.put.timestamp"
            ))
        };
        let latest = after.max(theirs);
        for (gap, what) in [
            (theirs.saturating_sub(after), "behind the cluster's"),
            (before.saturating_sub(theirs), "ahead of the cluster's"),
            (last.map_or(0, |last| last.saturating_sub(latest)), "behind the table's last load"),
        ] {
            if gap > MAX_CLOCK_GAP_MILLIS {
                return Err(too_far(gap, what));
            }
        }
        // One more, so that a marker of this very millisecond does not hide the load.
        let millis = latest.max(last.unwrap_or(0)) + 1;
        Ok(Self { millis, passed_at: millis + 1 + (after - theirs).max(0) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stamp_is_above_both_clocks_and_the_slower_must_pass_it() {
        let choose = |theirs, last| Stamp::choose(10_000..=10_010, theirs, last).unwrap();
        assert_eq!(choose(11_500, None), Stamp { millis: 11_501, passed_at: 11_502 });
        assert_eq!(choose(9_000, None), Stamp { millis: 10_011, passed_at: 11_022 });
        assert_eq!(choose(10_005, Some(10_500)).millis, 10_501);
    }

    #[test]
    fn a_clock_an_hour_off_is_refused() {
        const NOW: i64 = 1_700_000_000_000;
        for (theirs, last, words) in [
            (NOW + 3_600_000, None, "3600.0 s behind the cluster's"),
            (NOW - 3_600_000, None, "3600.0 s ahead of"),
            (NOW, Some(NOW + 3_600_000), "last load"),
        ] {
            assert!(Stamp::choose(NOW..=NOW, theirs, last).unwrap_err().to_string().contains(words));
        }
    }
}
