//! One round of scheduling, under a lock that the schedulers of one home share.

use std::collections::HashSet;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use skep_client::Cluster;
use skep_fs::Lock;
use skep_model::{Backend, Error, IoContext, Result};

use crate::decide::decide;
use crate::ledger::Ledger;
use crate::survey::{RegionState, survey};
use crate::{Policy, Step, Tables, Time, Verdict};

/// Longer than another scheduler's round can take.
const LOCK_PATIENCE: Duration = Duration::from_secs(900);

pub struct Scheduler {
    cluster: Cluster,
    tables: Tables,
    policy: Policy,
    ledger_path: PathBuf,
    clock: Box<dyn Fn() -> Time + Send + Sync>,
    /// The regions already asked for, if each is to be compacted only once.
    asked: Option<HashSet<String>>,
}

/// The regions that are due, the neediest first.
#[derive(Debug, Default)]
pub struct Round {
    pub steps: Vec<Step>,
    /// Whether a region of the scheduler's tables has a request that is not done, or waits for a slot.
    pub is_unfinished: bool,
}

impl Scheduler {
    /// Schedulers that are given the same `dir` count each other's requests.
    pub async fn open(cluster: Cluster, tables: Tables, policy: Policy, dir: &Path) -> Result<Self> {
        tables.check(&cluster.tables().await?)?;
        DirBuilder::new().recursive(true).mode(0o700).create(dir).or_cannot(|| format!("create {}", dir.display()))?;
        let id = cluster.id().await?.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let clock = Box::new(|| chrono::Local::now().fixed_offset());
        Ok(Self { cluster, tables, policy, ledger_path: dir.join(format!("{id}.json")), clock, asked: None })
    }

    pub fn with_clock(self, clock: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// So that the rounds come to an end on a table that takes writes.
    pub fn each_region_once(self) -> Self {
        Self { asked: Some(HashSet::new()), ..self }
    }

    pub fn is_open(&self) -> bool {
        self.policy.is_open((self.clock)())
    }

    /// What a round would do now.
    pub async fn dry_run(&self) -> Result<Vec<Step>> {
        let (regions, ledger) = self.look().await?;
        Ok(decide(&self.policy, &regions, &ledger, (self.clock)()).into_iter().map(|(_, step)| step).collect())
    }

    /// Requests what may start now, and tells `started` of each. It may be dropped at any point: a request is in the
    /// ledger before it is sent.
    pub async fn round(&mut self, mut started: impl FnMut(&Step) -> Result<()>) -> Result<Round> {
        let _lock =
            Lock::acquire(&self.ledger_path.with_extension("lock"), "the compaction ledger", LOCK_PATIENCE).await?;
        let (mut regions, mut ledger) = self.look().await?;
        ledger.write(&self.ledger_path)?;
        let awaits_request =
            regions.iter().any(|state| state.is_chosen && !state.is_held && ledger.is_pending(&state.region));
        if let Some(asked) = &self.asked {
            regions.iter_mut().for_each(|state| state.is_chosen &= !asked.contains(&state.region.name));
        }
        let mut steps = Vec::new();
        for (state, mut step) in decide(&self.policy, &regions, &ledger, (self.clock)()) {
            if step.verdict == Verdict::Start {
                if self.is_open() {
                    self.request(state, &mut ledger).await?;
                    started(&step)?;
                } else {
                    step.verdict = Verdict::OutsideWindow;
                }
            }
            steps.push(step);
        }
        let is_active = |step: &Step| !matches!(step.verdict, Verdict::Held | Verdict::OutsideWindow);
        Ok(Round { is_unfinished: awaits_request || steps.iter().any(is_active), steps })
    }

    async fn look(&self) -> Result<(Vec<RegionState>, Ledger)> {
        let mut ledger = Ledger::read(&self.ledger_path)?;
        let regions = survey(&self.cluster, &self.tables, &ledger).await?;
        ledger.settle(&regions, (self.clock)());
        Ok((regions, ledger))
    }

    async fn request(&mut self, state: &RegionState, ledger: &mut Ledger) -> Result<()> {
        ledger.add(state, (self.clock)());
        ledger.write(&self.ledger_path)?;
        let sent = self.cluster.compact(&state.table, &state.region.range.start, true).await;
        // After any other failure the request may have arrived, and goes on counting.
        if let Err(Error::Denied(_) | Error::NotFound(_)) = sent {
            ledger.remove(&state.region);
            ledger.write(&self.ledger_path)?;
        }
        if let Some(asked) = &mut self.asked {
            asked.insert(state.region.name.clone());
        }
        sent
    }
}
