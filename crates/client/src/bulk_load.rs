//! Hands finished HFiles to their regions.
//!
//! A load has no nonce, so a call that may have taken effect is never sent again. From HBase 2 the server moves the
//! files through a directory of its own, and hides most errors behind "not loaded".

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, stream};
use skep_model::{Adopted, Announce, Error, KeyRange, KeyRanges, LoadCall, Result, Staged, TableName, TableSchema};

use crate::directories::{hadoop_path, same_file_system};
use crate::failure::{Attempt, Failure, Remedy, Task};
use crate::proto::admin::{FLUSH, RegionRequest, STORE_FILES, StoreFilesRequest};
use crate::proto::data::{CLEAN_UP_LOAD, FamilyPath, LOAD, LoadRequest, LoadToken, PREPARE_LOAD, PrepareLoadRequest};
use crate::region_cache::Location;
use crate::retry::Retry;
use crate::{Cluster, Token, clock};

const SERVERS_AT_ONCE: usize = 4;
/// How often one region may answer "not loaded".
const MAX_REFUSALS: usize = 3;
const PAUSE_AFTER_REFUSAL: std::time::Duration = std::time::Duration::from_millis(500);

impl Cluster {
    /// An error means that no file was offered.
    pub(crate) async fn load(
        &self,
        schema: &TableSchema,
        files: &[Staged],
        announce: &Announce<'_>,
    ) -> Result<Vec<Adopted>> {
        let (table, task) = (&schema.name, &Task::on_table("load files into", &schema.name));
        let root = self.settings().directories.root()?;
        for file in files {
            schema.family(&file.family)?;
            // The server would copy it while it holds the region's lock.
            if !same_file_system(&file.url, &root) {
                return Err(Error::Invalid(format!("{} is not on the file system of hbase.rootdir", file.url.path())));
            }
        }
        let regions = self.all_regions(task, table).await?;
        let uses_token = !self.is_hbase_1(task).await?;

        let loan = self.lend_token().await?;
        let hdfs_token = loan.as_ref().map(|loan| &loan.token);

        let mut by_server = BTreeMap::<_, Vec<_>>::new();
        for (region, group) in group_by_region(&regions, files) {
            by_server.entry(&regions[region].server).or_default().push(group);
        }
        let load_in_turn = |groups: Vec<Vec<usize>>| async move {
            let mut outcomes = Vec::new();
            for group in groups {
                let files = group.iter().map(|&file| &files[file]).collect();
                let load = RegionFiles {
                    cluster: self,
                    schema,
                    task,
                    announce,
                    files,
                    hdfs_token,
                    uses_token,
                    token: None,
                    refusals: 0,
                };
                outcomes.push((group, load.run().await));
            }
            outcomes
        };
        let servers: Vec<_> = by_server.into_values().map(load_in_turn).collect();
        let mut adopted = vec![Adopted::Misfit; files.len()];
        for (group, outcome) in stream::iter(servers).buffer_unordered(SERVERS_AT_ONCE).concat().await {
            group.into_iter().for_each(|file| adopted[file] = outcome.clone());
        }
        // A call in doubt may still be moving files with it.
        if let Some(loan) = loan.filter(|_| !adopted.iter().any(|outcome| matches!(outcome, Adopted::Unknown(_)))) {
            self.end_loan(loan).await;
        }
        Ok(adopted)
    }

    /// A failure leaves an empty directory, and changes nothing about the load.
    pub(crate) async fn clean_up_load(&self, table: &TableName, key: &[u8], directory: &str) {
        let request = |region| LoadToken { directory: directory.into(), region: Some(region) };
        let task = Task::on_table("load files into", table);
        let cleaning = self.ask_region(&task, table, key, &CLEAN_UP_LOAD, request);
        let _ = clock::timeout(self.settings().connect_timeout, cleaning).await;
    }
}

/// A server on a local disk copies each file into its own directory before it loads it, unless the file is there
/// already, as replication's are. `None` leaves the copy to the server.
fn link_into(server_dir: &str, file: &Staged) -> Option<String> {
    let source = file.url.to_file_path().ok().filter(|_| file.url.scheme() == "file")?;
    let family_dir = Path::new(server_dir.strip_prefix("file:")?).join(&file.family);
    let link = family_dir.join(source.file_name()?);
    // An earlier attempt's link must go, since a copy onto it would empty the file.
    let _ = fs::remove_file(&link);
    if fs::create_dir(&family_dir).is_ok() {
        fs::set_permissions(&family_dir, Permissions::from_mode(0o777)).ok()?;
    }
    fs::hard_link(&source, &link).ok()?;
    Some(format!("file:{}", link.display()))
}

fn rows_of(file: &Staged) -> KeyRange {
    KeyRange { start: file.first_row.clone(), end: Some(KeyRange::successor(&file.last_row)) }
}

/// The indexes of the files that each region can take. A file that shares keys with a misfit is held back with it,
/// so that the families of a row still arrive together.
fn group_by_region(regions: &[Arc<Location>], files: &[Staged]) -> BTreeMap<usize, Vec<usize>> {
    let region_of = |key: &[u8]| regions.partition_point(|region| region.range.ends_by(key));
    let misfits = files.iter().filter(|file| region_of(&file.first_row) != region_of(&file.last_row));
    let held_back: KeyRanges = misfits.map(rows_of).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, file) in files.iter().enumerate().filter(|(_, file)| held_back.within(&rows_of(file)).is_empty()) {
        groups.entry(region_of(&file.first_row)).or_default().push(index);
    }
    groups
}

/// Files that load in one call.
struct RegionFiles<'a> {
    cluster: &'a Cluster,
    schema: &'a TableSchema,
    task: &'a Task,
    announce: &'a Announce<'a>,
    files: Vec<&'a Staged>,
    hdfs_token: Option<&'a Token>,
    uses_token: bool,
    /// The server's directory for this load.
    token: Option<String>,
    refusals: usize,
}

impl RegionFiles<'_> {
    async fn run(mut self) -> Adopted {
        let mut retry = Retry::new(self.cluster, self.task);
        let mut adopted = loop {
            let failure = match self.attempt().await {
                Ok(adopted) => break adopted,
                Err(failure) => failure,
            };
            if let Err(error) = retry.after(failure).await {
                break Adopted::Refused(error.to_string());
            }
        };
        let Some(directory) = self.token.take() else { return adopted };
        // Cleaning up deletes whatever a failed call has left there. From a local disk the server only copies.
        let may_hold_files = self.refusals > 0 && self.files[0].url.scheme() != "file";
        match &mut adopted {
            Adopted::Misfit if may_hold_files => {}
            Adopted::Refused(reason) if may_hold_files => *reason += &format!("; files may lie in {directory}"),
            Adopted::Unknown(reason) => *reason += &format!("; files may lie in {directory}"),
            Adopted::Loaded | Adopted::Misfit | Adopted::Refused(_) => {
                self.cluster.clean_up_load(&self.schema.name, &self.files[0].first_row, &directory).await
            }
        }
        adopted
    }

    /// A failure means that nothing was loaded.
    async fn attempt(&mut self) -> Attempt<Adopted> {
        let (cluster, table) = (self.cluster, &self.schema.name);
        let region = cluster.look_up(table, &self.files[0].first_row).await?;
        if !self
            .files
            .iter()
            .all(|file| region.range.contains(&file.first_row) && region.range.contains(&file.last_row))
        {
            return Ok(Adopted::Misfit);
        }
        // The load flushes too, but under the region's lock. A user may have the right to load and not to flush.
        match cluster.call_region(&region, &FLUSH, &RegionRequest { region: region.specifier() }).await {
            Err(failure) if failure.remedy != Remedy::Fail => return Err(failure),
            _ => {}
        }
        if self.uses_token && self.token.is_none() {
            let request = PrepareLoadRequest { table: table.into(), region: region.specifier() };
            self.token = Some(cluster.call_region(&region, &PREPARE_LOAD, &request).await?.message.directory);
        }
        let before = self.loaded_files(&region).await?;

        let urls = self.files.iter().map(|file| file.url.clone()).collect();
        if let Err(error) = (self.announce)(LoadCall { files: urls, server_dir: self.token.clone() }) {
            return Ok(Adopted::Refused(error.to_string()));
        }
        let path = |file: &&Staged| {
            let linked = self.token.as_deref().and_then(|directory| link_into(directory, file));
            FamilyPath { family: file.family.clone(), path: linked.unwrap_or_else(|| hadoop_path(&file.url)) }
        };
        let files = self.files.iter().map(path).collect();
        let request = LoadRequest {
            region: region.specifier(),
            files,
            assign_sequence_id: true,
            hdfs_token: self.hdfs_token.cloned(),
            token: self.token.clone(),
        };
        match cluster.call_region(&region, &LOAD, &request).await {
            Ok(reply) if reply.message.loaded => Ok(Adopted::Loaded),
            Ok(_) => self.after_refusal(&region, before).await,
            // HBase 1 opens all the files before it takes any.
            Err(failure) if failure.is("FileNotFoundException") => Err(Failure::fatal(Error::Remote, failure.message)),
            Err(failure) if failure.in_doubt => Ok(Adopted::Unknown(failure.into_error(self.task).to_string())),
            Err(failure) => Err(failure),
        }
    }

    /// "Not loaded" may mean a region that is closing, a file that cannot be read, or a load that stopped halfway.
    async fn after_refusal(&mut self, region: &Location, before: BTreeSet<String>) -> Attempt<Adopted> {
        self.refusals += 1;
        let (server, name) = (region.server()?, region.encoded_name());
        match self.loaded_files(region).await {
            Ok(after) if after.is_subset(&before) => {}
            Err(failure) if failure.remedy == Remedy::FindRegion => return Err(failure),
            _ => return Ok(Adopted::Unknown(format!("{server} may have loaded only some files into region {name}"))),
        }
        if self.refusals >= MAX_REFUSALS {
            return Ok(Adopted::Refused(format!(
                "{server} did not load the files into region {name}; its log says why"
            )));
        }
        clock::sleep(PAUSE_AFTER_REFUSAL).await;
        Err(Failure::new(Remedy::Repeat, format!("{server} did not load the files into region {name}")))
    }

    /// The region's files that came by bulk loads. They are not needed to judge a load of one file.
    async fn loaded_files(&self, region: &Location) -> Attempt<BTreeSet<String>> {
        if self.files.len() == 1 {
            return Ok(BTreeSet::new());
        }
        let request = StoreFilesRequest { region: region.specifier(), families: Vec::new() };
        let paths = self.cluster.call_region(region, &STORE_FILES, &request).await?.message.paths;
        Ok(paths.into_iter().filter(|path| path.contains("_SeqId_")).collect())
    }
}
