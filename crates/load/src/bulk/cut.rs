//! Cuts and joins files that were written for other regions than the table has.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::{FileSystems, UrlExt};
use skep_hfile::{HFile, WriteOptions};
use skep_model::{Error, KeyRange, Result, Staged};
use tokio_util::task::AbortOnDropHandle;

use super::file_set::FileSet;
use super::outlet::Outlet;
use super::segments::{Segments, StoreSegment};
use super::spec::FileSpec;
use crate::parallel::cores;

/// The stored bytes that one task rewrites.
const SHARE_BYTES: u64 = 1 << 20;

/// Writes the cells of `run` anew, in one pass. Its files are of one family, ascend and do not overlap.
pub async fn cut(source: &FileSystems, run: &[Staged], out: Outlet<'_>) -> Result<Vec<Staged>> {
    let (spec, family) = (Arc::new(out.spec.clone()), [out.spec.write_options(&run[0].family)?]);
    let mut file_set = FileSet::new(out, &family);
    for whole in run {
        let file = HFile::open(source.open(&whole.url).await?).await?;
        let extents = file.extents(Arc::new([KeyRange::ALL]), SHARE_BYTES).await?;
        let starts: Vec<_> = extents.into_iter().skip(1).map(|extent| extent.row).collect();
        let mut shares = KeyRange::between_splits(&starts);
        shares.retain(|share| !share.is_empty());

        let begin =
            |share| AbortOnDropHandle::new(tokio::spawn(rewrite(file.clone(), share, spec.clone(), family.clone())));
        let mut rewritten = stream::iter(shares).map(begin).buffered(cores() + 1).boxed();
        while let Some(segments) = rewritten.try_next().await? {
            file_set.append(segments?).await?;
        }
    }
    let parts = file_set.finish().await?;
    if cell_count(&parts) != cell_count(run) {
        return Err(Error::corrupt(run[0].url.to_hadoop(), 0, "it no longer holds the cells that were written to it"));
    }
    Ok(parts)
}

pub fn cell_count<'a>(files: impl IntoIterator<Item = &'a Staged>) -> u64 {
    files.into_iter().map(|file| file.cells).sum()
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
            for stored in block.cells_of(row).map(|cell| block.cell(cell)) {
                if !stored.tags.0.is_empty() {
                    return Err(Error::Unsupported(format!("cutting {}, whose cells have tags,", file.name())));
                }
                segments.push(0, stored.cell)?;
            }
        }
    }
    segments.finish()
}
