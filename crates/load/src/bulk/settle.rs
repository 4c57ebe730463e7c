//! Finds out what became of files whose call got no clear answer. That call may even still be running.
//!
//! On HDFS the server moves a file, so whoever renames it first has it: a file that we can still rename is not loaded,
//! and no longer can be under its old name. From other file systems the server copies, and the evidence is the file's
//! twin in the store. A compaction erases that, and the file then loads again, with the same timestamps.

use std::collections::HashMap;

use skep_fs::{Url, UrlExt, found};
use skep_hfile::HFile;
use skep_model::{Result, Staged};

use super::spec::{region_of, splits_of};
use super::target::Target;
use crate::Journal;

/// Afterwards each file of the journal's target `number` is known to be waiting or loaded.
pub async fn settle(journal: &Journal, number: usize, target: &Target) -> Result<()> {
    let calls = journal.calls(number);
    let mut server_dirs = HashMap::<_, Vec<_>>::new();
    for call in &calls {
        call.files.iter().for_each(|url| server_dirs.entry(url).or_default().extend(&call.server_dir));
    }
    let (mut waiting, mut loaded, mut emptied) = (Vec::new(), Vec::new(), HashMap::new());
    for file in journal.read(|record| record.targets[number].waiting.clone()) {
        let Some(dirs) = server_dirs.get(&file.url) else {
            waiting.push(file);
            continue;
        };
        emptied.extend(dirs.iter().map(|&dir| (dir, file.first_row.clone())));
        match take_back(target, &file, dirs).await?.map(|url| Staged { url, ..file.clone() }) {
            Some(file) if !has_twin(target, &file).await? => waiting.push(file),
            _ => loaded.push(file),
        }
    }
    for (dir, row) in emptied {
        target.writer.remove_server_dir(&row, dir).await;
    }
    if journal.read(|record| record.targets[number].waiting != waiting) {
        journal.update(|record| {
            record.targets[number].waiting = waiting;
            record.targets[number].loaded.extend(loaded);
        })?;
    }
    journal.forget_calls(number)
}

/// Renames the file from wherever it lies, to a name that follows from the old one, so that a crash loses no file.
/// `None` if the table has taken it.
async fn take_back(target: &Target, file: &Staged, server_dirs: &[&String]) -> Result<Option<Url>> {
    let (files, name) = (&target.files, file.url.file_name());
    let mut taken = file.url.clone();
    let (stem, attempt) = name.split_once('-').unwrap_or((&name, "0"));
    let path = file.url.path().trim_end_matches(&name);
    taken.set_path(&format!("{path}{stem}-{}", attempt.parse::<u64>().unwrap_or(0) + 1));
    if files.exists(&taken).await? {
        return Ok(Some(taken));
    }
    let mut places = vec![file.url.clone()];
    for dir in server_dirs {
        places.push(files.parse(dir)?.descend([&file.family, &name])?);
    }
    // A call that fails moves the file back.
    places.push(file.url.clone());
    for place in places {
        if found(files.rename(&place, &taken).await)?.is_some() {
            return Ok(Some(taken));
        }
    }
    Ok(None)
}

async fn has_twin(Target { files, writer, .. }: &Target, staged: &Staged) -> Result<bool> {
    if staged.url.scheme() == "hdfs" {
        return Ok(false);
    }
    let (file, regions) = (HFile::open(files.open(&staged.url).await?).await?, writer.regions().await?);
    let region = &regions[region_of(&splits_of(&regions), &staged.first_row)];
    let identity = |file: &HFile| {
        let info = file.info();
        (file.byte_count(), info.bulk_load_millis(), info.bulk_load_task().map(<[u8]>::to_vec))
    };
    for path in writer.store_files(region, &staged.family).await? {
        // One that cannot be read proves nothing: it is half of a parent's, was just compacted, or is not ours to see.
        if let Ok(source) = files.open(&files.parse(&path)?).await
            && source.len() == staged.bytes
            && let Ok(stored) = HFile::open(source).await
            && file.info().bulk_load_task().is_some()
            && (identity(&stored), stored.first_key()) == (identity(&file), file.first_key())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
