//! The `dfs` commands that read or measure files.

use skep_fs::{FileSystems, Stat, Url, UrlExt};
use skep_model::{Error, Result};

/// `-cat` holds its files in memory.
const MAX_CAT_BYTES: u64 = 256 << 20;
const MERGE_STEP_BYTES: u64 = 8 << 20;

/// `top`, then all below it in name order. Links below it are not followed.
pub(super) async fn tree(files: &FileSystems, top: Stat) -> Result<Vec<Stat>> {
    let (mut unvisited, mut all) = (vec![top], Vec::new());
    while let Some(entry) = unvisited.pop() {
        if entry.is_dir && (all.is_empty() || !entry.is_symlink) {
            unvisited.extend(files.list(&entry.url).await?.into_iter().rev());
        }
        all.push(entry);
    }
    Ok(all)
}

pub(super) async fn cat(files: &FileSystems, found: Vec<Stat>, decompress: bool) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    for entry in found {
        if entry.is_dir {
            return Err(Error::Invalid(format!("{} is a directory", entry.url.to_hadoop())));
        }
        let mut source = skep_formats::text_of(files.open(&entry.url).await?, decompress.then_some(&entry.url));
        while source.fill(&mut bytes).await? {
            if bytes.len() as u64 > MAX_CAT_BYTES {
                return Err(Error::Limit(format!("dfs prints at most {} MiB", MAX_CAT_BYTES >> 20)));
            }
        }
    }
    Ok(skep_types::string::from_bytes(&bytes).split_terminator('\n').map(String::from).collect())
}

pub(super) async fn count(files: &FileSystems, found: Vec<Stat>) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for entry in found {
        let (path, all) = (entry.url.to_hadoop(), tree(files, entry).await?);
        let (dirs, bytes) = (all.iter().filter(|it| it.is_dir).count(), all.iter().map(|it| it.size).sum::<u64>());
        lines.push(format!("{dirs:>12} {:>12} {bytes:>18} {path}", all.len() - dirs));
    }
    Ok(lines)
}

/// As `-du`: the size of each path, or unless `summarize` of each entry of a directory. Replicas are not known.
pub(super) async fn sizes(files: &FileSystems, found: Vec<Stat>, summarize: bool) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for entry in if summarize { found } else { one_level_down(files, found).await? } {
        let (path, all) = (entry.url.to_hadoop(), tree(files, entry).await?);
        lines.push(format!("{bytes}  {bytes}  {path}", bytes = all.iter().map(|it| it.size).sum::<u64>()));
    }
    Ok(lines)
}

/// As `-getmerge`: joins the files, and those directly in the directories, into a new one.
pub(super) async fn merge(files: &FileSystems, found: Vec<Stat>, target: &Url, add_newlines: bool) -> Result<()> {
    let sources = one_level_down(files, found).await?;
    let mut merged = files.create(target).await?;
    // Hadoop hides the checksum files that it keeps on a local disk.
    for entry in sources.iter().filter(|entry| !entry.is_dir && !entry.name().starts_with('.')) {
        let file = files.open(&entry.url).await?;
        for start in (0..file.len()).step_by(MERGE_STEP_BYTES as usize) {
            merged.write(file.read_range(start..file.len().min(start + MERGE_STEP_BYTES)).await?).await?;
        }
        if add_newlines {
            merged.write(vec![b'\n'].into()).await?;
        }
    }
    merged.finish().await.map(drop)
}

async fn one_level_down(files: &FileSystems, found: Vec<Stat>) -> Result<Vec<Stat>> {
    let mut entries = Vec::new();
    for entry in found {
        entries.extend(if entry.is_dir { files.list(&entry.url).await? } else { vec![entry] });
    }
    Ok(entries)
}
