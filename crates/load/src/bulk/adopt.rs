//! Offers staged files to the table until all are in, through any splits.

use std::sync::Arc;

use skep_fs::{FileSystems, UrlExt};
use skep_model::{Adopted, Error, Progress, Result, Staged, Writer};

use super::cut::cut;
use super::read_back::Sample;
use super::spec::{FileSpec, region_of};
use crate::report::with_outcome;

const MAX_ROUNDS: usize = 10;

pub struct Adoption<'a> {
    pub files: &'a FileSystems,
    pub writer: &'a dyn Writer,
    pub spec: &'a FileSpec,
    pub progress: &'a Progress,
}

/// Where each file stands.
#[derive(Default)]
struct Ledger {
    waiting: Vec<Staged>,
    in_doubt: Vec<Staged>,
    loaded: Vec<Staged>,
}

impl Adoption<'_> {
    /// Returns the files that went in. `sample` gains the ends of each part that a cut makes.
    pub async fn run(&self, staged: Vec<Staged>, mut sample: Option<&mut Sample>) -> Result<Vec<Staged>> {
        self.progress.begin("loading HFiles");
        self.progress.expect(staged.iter().map(|file| file.bytes).sum());
        let mut ledger = Ledger { waiting: staged, ..Ledger::default() };
        for round in 0.. {
            if ledger.waiting.is_empty() {
                break;
            }
            let done = match round {
                MAX_ROUNDS => Err(Error::Unavailable(format!("the regions kept splitting through {round} rounds"))),
                _ => self.round(&mut ledger, sample.as_deref_mut()).await,
            };
            done.map_err(|error| with_outcome(error, &self.outcome(&ledger)))?;
        }
        Ok(ledger.loaded)
    }

    async fn round(&self, ledger: &mut Ledger, mut sample: Option<&mut Sample>) -> Result<()> {
        let mut spec = self.spec.clone();
        spec.set_regions(&self.writer.regions().await?);
        let (spec, mut fitted) = (Arc::new(spec), Vec::new());
        for file in &ledger.waiting {
            if region_of(&spec.splits, &file.first_row) == region_of(&spec.splits, &file.last_row) {
                fitted.push(file.clone());
                continue;
            }
            let parts = cut(self.files, &spec, file).await?;
            if let Some(sample) = &mut sample {
                sample.draw(self.files, &parts, 0).await?;
            }
            fitted.extend(parts);
        }
        ledger.waiting = fitted;

        let answers = self.writer.adopt(&ledger.waiting).await?;
        if answers.len() != ledger.waiting.len() {
            return Err(Error::internal("the table did not answer for each file"));
        }
        let mut failure = None;
        for (file, answer) in std::mem::take(&mut ledger.waiting).into_iter().zip(answers) {
            let name = file.url.file_name();
            match answer {
                Adopted::Loaded => {
                    self.progress.advance(0, file.bytes);
                    ledger.loaded.push(file);
                }
                Adopted::Misfit => ledger.waiting.push(file),
                Adopted::Refused(why) => {
                    failure.get_or_insert(Error::Remote(format!("the file {name} was refused: {why}")));
                    ledger.waiting.push(file);
                }
                Adopted::Unknown(why) => {
                    failure.get_or_insert(Error::Unavailable(format!("the file {name} got no answer: {why}")));
                    ledger.in_doubt.push(file);
                }
            }
        }
        failure.map_or(Ok(()), Err)
    }

    fn outcome(&self, Ledger { waiting, in_doubt, loaded }: &Ledger) -> String {
        let table = &self.spec.schema.name;
        if loaded.is_empty() && in_doubt.is_empty() {
            return format!("nothing was loaded into {table}");
        }
        let [loaded, in_doubt, waiting] =
            [loaded, in_doubt, waiting].map(|files| files.iter().map(|file| file.cells).sum::<u64>());
        format!("{loaded} cells were loaded into {table}, {in_doubt} are in doubt and {waiting} were not loaded")
    }
}
