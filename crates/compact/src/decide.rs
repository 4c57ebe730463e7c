//! Which regions to compact now. It asks no server and reads no clock.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

use skep_model::{Region, TableName};

use crate::ledger::Ledger;
use crate::survey::RegionState;
use crate::{Policy, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Start,
    /// A request for it is queued, or it is compacting.
    UnderWay,
    OutsideWindow,
    ServerBusy,
    ClusterBusy,
    /// Its table has compactions off.
    Held,
}

/// What becomes of one region that is due.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub table: TableName,
    pub region: Region,
    /// Why it is due.
    pub reason: String,
    pub verdict: Verdict,
}

/// The neediest first: by the files in a store, then by the time since a major compaction.
pub(crate) fn decide<'a>(
    policy: &Policy,
    regions: &'a [RegionState],
    ledger: &Ledger,
    now: Time,
) -> Vec<(&'a RegionState, Step)> {
    let is_busy = |state: &RegionState| state.is_compacting || ledger.is_pending(&state.region);
    let (mut by_server, mut in_all) = (HashMap::<_, usize>::new(), 0);
    for state in regions.iter().filter(|state| is_busy(state)) {
        *by_server.entry(&state.region.server).or_default() += 1;
        in_all += 1;
    }
    let candidates = regions.iter().filter(|state| state.is_chosen && !ledger.is_fresh(state));
    let mut due: Vec<_> = candidates.filter_map(|state| Some((state, policy.reason(state, now)?))).collect();
    due.sort_by_key(|(state, _)| (Reverse(state.most_files()), state.last_major_millis));

    let judge = |(state, reason): (&'a RegionState, String)| {
        let on_server = by_server.entry(&state.region.server).or_default();
        let verdict = if state.is_held {
            Verdict::Held
        } else if is_busy(state) {
            Verdict::UnderWay
        } else if !policy.is_open(now) {
            Verdict::OutsideWindow
        } else if *on_server >= policy.per_server {
            Verdict::ServerBusy
        } else if in_all >= policy.in_all {
            Verdict::ClusterBusy
        } else {
            *on_server += 1;
            in_all += 1;
            Verdict::Start
        };
        (state, Step { table: state.table.clone(), region: state.region.clone(), reason, verdict })
    };
    due.into_iter().map(judge).collect()
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Start => "compact",
            Self::UnderWay => "under way",
            Self::OutsideWindow => "wait for the window",
            Self::ServerBusy => "wait for its server",
            Self::ClusterBusy => "wait for the cluster",
            Self::Held => "skip, compactions are off",
        })
    }
}

/// Verdict, table, region, server and reason, between tabs.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { table, region, reason, verdict } = self;
        write!(f, "{verdict}\t{table}\t{}\t{}\t{reason}", region.name, region.server.as_deref().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use chrono::TimeDelta;
    use skep_model::KeyRange;

    use super::Verdict::*;
    use super::*;

    fn at(time: &str) -> Time {
        format!("2024-03-01T{time}:00+01:00").parse().unwrap()
    }

    fn region(name: usize, server: usize, files: usize) -> RegionState {
        RegionState {
            table: "t".parse().unwrap(),
            region: Region { name: name.to_string(), range: KeyRange::ALL, server: Some(format!("rs{server}:1")) },
            is_chosen: true,
            is_held: false,
            is_compacting: false,
            stores: [("f".into(), (0..files).map(|file| file.to_string()).collect())].into(),
            last_major_millis: None,
        }
    }

    fn compact(state: &mut RegionState) {
        state.stores.values_mut().for_each(|files| *files = ["merged".into()].into());
    }

    /// One scheduler's round: the regions that it starts.
    fn round(policy: &Policy, regions: &[RegionState], ledger: &mut Ledger, now: Time) -> Vec<usize> {
        ledger.settle(regions, now);
        let started: Vec<_> =
            decide(policy, regions, ledger, now).into_iter().filter(|it| it.1.verdict == Start).collect();
        started.iter().for_each(|(state, _)| ledger.add(state, now));
        started.iter().map(|(state, _)| state.region.name.parse().unwrap()).collect()
    }

    #[test]
    fn age_and_files_each_make_a_region_due() {
        let now = at("12:00");
        let aged = |name, files, days| RegionState {
            last_major_millis: Some((now - TimeDelta::days(days)).timestamp_millis()),
            ..region(name, name, files)
        };
        let regions = [aged(0, 1, 1), aged(1, 1, 9), aged(2, 2, 1), aged(3, 5, 8), region(4, 4, 1), region(5, 5, 0)];
        let due = |max_age, min_files| -> Vec<_> {
            let policy = Policy { max_age, min_files, ..Policy::default() };
            let steps = decide(&policy, &regions, &Ledger::default(), now).into_iter();
            steps.map(|(_, step)| format!("{}: {}", step.region.name, step.reason)).collect()
        };
        assert_eq!(due(None, None), ["3: 5 files in a store", "2: 2 files in a store"]);
        assert_eq!(due(None, Some(5)), ["3: 5 files in a store"]);
        assert_eq!(
            due(Some(Duration::from_secs(7 * 86_400)), Some(5)),
            [
                "3: 5 files in a store, last major compaction 8d ago",
                "4: no major compaction yet",
                "1: last major compaction 9d ago"
            ]
        );
    }

    #[test]
    fn compactions_that_others_started_take_their_slots() {
        let foreign = RegionState { is_chosen: false, is_compacting: true, ..region(0, 0, 9) };
        let held = RegionState { is_held: true, ..region(1, 1, 8) };
        let regions = [foreign, held, region(2, 0, 7), region(3, 1, 6), region(4, 1, 5), region(5, 2, 4)];
        let steps = decide(&Policy::default(), &regions, &Ledger::default(), at("12:00"));
        let verdicts: Vec<_> = steps.iter().map(|(_, step)| step.verdict).collect();
        assert_eq!(verdicts, [Held, ServerBusy, Start, ServerBusy, ClusterBusy]);
    }

    #[test]
    fn a_request_counts_until_its_files_go_or_an_hour_passes_or_its_region_moves() {
        let (policy, mut ledger) = (Policy::default(), Ledger::default());
        let mut regions = [region(0, 0, 5), region(1, 0, 4), region(2, 0, 3)];
        assert_eq!(round(&policy, &regions, &mut ledger, at("12:00")), [0]);
        regions[0] = region(0, 0, 6);
        assert!(round(&policy, &regions, &mut ledger, at("12:59")).is_empty(), "a flush is no compaction");
        assert_eq!(round(&policy, &regions, &mut ledger, at("13:00")), [0]);
        compact(&mut regions[0]);
        assert_eq!(round(&policy, &regions, &mut ledger, at("13:01")), [1]);
        regions[1] = region(1, 7, 4);
        assert_eq!(round(&policy, &regions, &mut ledger, at("13:02")), [1, 2]);
    }

    #[test]
    fn a_region_that_stays_due_is_not_compacted_again_at_once() {
        let policy = Policy { max_age: Some(Duration::from_secs(60)), ..Policy::default() };
        let (mut regions, mut ledger) = ([region(0, 0, 2)], Ledger::default());
        assert_eq!(round(&policy, &regions, &mut ledger, at("12:00")), [0]);
        compact(&mut regions[0]);
        assert!(round(&policy, &regions, &mut ledger, at("12:30")).is_empty());
    }

    #[test]
    fn two_schedulers_keep_the_bounds_through_a_window_that_closes_midway() {
        let policy = Policy { window: Some("23:30-00:30".parse().unwrap()), ..Policy::default() };
        let mut regions: Vec<_> = (0..20).map(|name| region(name, name % 3, 30 - name)).collect();
        let (mut ledger, mut started) = (Ledger::default(), Vec::new());
        for tick in 0..12 {
            let now = at("23:00") + TimeDelta::minutes(10 * tick);
            let running = round(&policy, &regions, &mut ledger, now);
            assert_eq!(running.len(), if (3..9).contains(&tick) { 2 } else { 0 }, "at {now}");
            assert!(round(&policy, &regions, &mut ledger, now).is_empty());
            running.iter().for_each(|&name| compact(&mut regions[name]));
            started.extend(running);
        }
        assert_eq!(started, Vec::from_iter(0..12));
    }
}
