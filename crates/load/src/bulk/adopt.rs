//! Offers staged files to the table until all are in, through any splits and lost replies.

use std::collections::HashSet;

use skep_fs::UrlExt;
use skep_model::{Adopted, Error, Progress, Result, Staged};

use super::cut::{cell_count, cut};
use super::outlet::Outlet;
use super::read_back::Sample;
use super::settle::settle;
use super::target::Target;
use super::throttle::Throttle;
use crate::Journal;

const MAX_ROUNDS: usize = 10;

pub struct Adoption<'a> {
    pub journal: &'a Journal,
    /// Which of the journal's targets this is.
    pub number: usize,
    pub target: &'a Target,
    pub throttle: &'a Throttle,
    pub progress: &'a Progress,
}

impl Adoption<'_> {
    pub async fn run(&self) -> Result<()> {
        self.progress.begin("loading HFiles");
        self.progress.expect(self.waiting().iter().map(|file| file.bytes).sum());
        let (mut rounds, mut setback) = (0, None);
        loop {
            settle(self.journal, self.number, self.target).await?;
            if self.waiting().is_empty() {
                return Ok(());
            }
            match setback {
                Some(refusal @ Error::Remote(_)) => return Err(refusal),
                Some(silence) if rounds == MAX_ROUNDS => return Err(silence),
                None if rounds == MAX_ROUNDS => {
                    return Err(Error::Unavailable(format!("the regions kept splitting through {rounds} rounds")));
                }
                _ => rounds += 1,
            }
            self.cut_misfits().await?;
            setback = self.offer().await?;
        }
    }

    fn waiting(&self) -> Vec<Staged> {
        self.journal.read(|record| record.targets[self.number].waiting.clone())
    }

    async fn cut_misfits(&self) -> Result<()> {
        let (dir, stamp) = self.journal.read(|record| (record.targets[self.number].dir.clone(), record.stamp));
        let (files, spec) = (&self.target.files, self.target.spec(&dir, stamp.millis).await?);
        let (mut fitted, misfits): (Vec<_>, Vec<_>) =
            self.waiting().into_iter().partition(|file| spec.region_holding(file).is_some());
        if misfits.is_empty() {
            return Ok(());
        }
        let mut ends = Sample::default();
        for whole in misfits.chunks(1) {
            let parts = cut(files, whole, Outlet { files, spec: &spec, throttle: self.throttle }).await?;
            ends.draw(files, &parts, 0).await?;
            fitted.extend(parts);
        }
        self.journal.update(|record| {
            let delivery = &mut record.targets[self.number];
            delivery.waiting = fitted;
            delivery.sample.add(ends);
        })?;
        for whole in misfits {
            files.delete(&whole.url).await?;
        }
        Ok(())
    }

    /// Gives a refusal if there was one, or else a call that got no answer.
    async fn offer(&self) -> Result<Option<Error>> {
        let (offered, announce) = (self.waiting(), |call| self.journal.note_call(self.number, call));
        let answers = self.target.writer.adopt_announced(&offered, &announce).await?;
        if answers.len() != offered.len() {
            return Err(Error::internal("the table did not answer for each file"));
        }
        let (mut waiting, mut loaded, mut refusal, mut silence) = (Vec::new(), Vec::new(), None, None);
        for (file, answer) in offered.into_iter().zip(answers) {
            let name = file.url.file_name();
            match answer {
                Adopted::Loaded => {
                    self.progress.advance(0, file.bytes);
                    loaded.push(file);
                    continue;
                }
                Adopted::Misfit => {}
                Adopted::Refused(why) => refusal = Some(Error::Remote(format!("the file {name} was refused: {why}"))),
                Adopted::Unknown(why) => {
                    silence = Some(Error::Unavailable(format!("the file {name} got no answer: {why}")));
                }
            }
            waiting.push(file);
        }
        self.journal.update(|record| {
            record.targets[self.number].waiting = waiting;
            record.targets[self.number].loaded.extend(loaded);
        })?;
        Ok(refusal.or(silence))
    }
}

/// How much of the load is in, for the message of a failure.
pub fn outcome(journal: &Journal) -> String {
    let record = journal.read(Clone::clone);
    let describe = |number: usize| {
        let (delivery, calls) = (&record.targets[number], journal.calls(number));
        let table = match record.targets.len() {
            1 => record.table.to_string(),
            _ => format!("{} at {}", record.table, delivery.site.address),
        };
        let called: HashSet<_> = calls.iter().flat_map(|call| &call.files).collect();
        let in_doubt = cell_count(delivery.waiting.iter().filter(|file| called.contains(&file.url)));
        match (cell_count(&delivery.loaded), in_doubt, cell_count(&delivery.waiting) - in_doubt) {
            (0, 0, _) => format!("nothing was loaded into {table}"),
            (loaded, _, waiting) => {
                format!(
                    "{loaded} cells were loaded into {table}, {in_doubt} are in doubt and {waiting} were not loaded"
                )
            }
        }
    };
    (0..record.targets.len()).map(describe).collect::<Vec<_>>().join("; ")
}
