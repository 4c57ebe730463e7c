//! Cuts a staged file at the bounds of regions that have split since it was written.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::FileSystems;
use skep_hfile::{HFile, WriteOptions};
use skep_model::{Error, KeyRange, Result, Staged};
use tokio_util::task::AbortOnDropHandle;

use super::file_set::FileSet;
use super::segments::{Segments, StoreSegment};
use super::spec::FileSpec;
use crate::parallel::cores;

/// The stored bytes that one task rewrites.
const SHARE_BYTES: u64 = 1 << 20;

/// Replaces `whole` by files that each fit one region of `spec`, in one pass.
pub async fn cut(files: &FileSystems, spec: &Arc<FileSpec>, whole: &Staged) -> Result<Vec<Staged>> {
    let file = HFile::open(files.open(&whole.url).await?).await?;
    let family = [spec.write_options(&whole.family)?];
    let extents = file.extents(Arc::new([KeyRange::ALL]), SHARE_BYTES).await?;
    let starts: Vec<_> = extents.into_iter().skip(1).map(|extent| extent.row).collect();
    let mut shares = KeyRange::between_splits(&starts);
    shares.retain(|share| !share.is_empty());

    let begin =
        |share| AbortOnDropHandle::new(tokio::spawn(rewrite(file.clone(), share, spec.clone(), family.clone())));
    let mut rewritten = stream::iter(shares).map(begin).buffered(cores() + 1).boxed();
    let mut file_set = FileSet::new(files, spec, &family);
    while let Some(segments) = rewritten.try_next().await? {
        file_set.append(segments?).await?;
    }
    let parts = file_set.finish().await?;
    if parts.iter().map(|part| part.cells).sum::<u64>() != whole.cells {
        return Err(Error::corrupt(file.name(), 0, "it no longer holds the cells that were written to it"));
    }
    files.delete(&whole.url).await?;
    Ok(parts)
}

async fn rewrite(
    file: Arc<HFile>,
    share: KeyRange,
    spec: Arc<FileSpec>,
    family: [WriteOptions; 1],
) -> Result<Vec<StoreSegment>> {
    let mut blocks = file.blocks_in(Arc::new([share.clone()]), SHARE_BYTES)?;
    let (mut segments, mut open_row) = (Segments::new(&spec, &family)?, Vec::new());
    while let Some(block) = blocks.next().await? {
        for row in (0..block.row_count()).filter(|&row| share.contains(block.row_key(row))) {
            // A row may go on from the block before.
            if block.row_key(row) != open_row {
                block.row_key(row).clone_into(&mut open_row);
                segments.begin_row(&open_row)?;
            }
            block.cells_of(row).try_for_each(|cell| segments.push(0, block.cell(cell).cell))?;
        }
    }
    segments.finish()
}
