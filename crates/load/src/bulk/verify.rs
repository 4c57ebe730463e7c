//! Reads a staged file back. A RegionServer checks little more than that a file opens, so a damaged one would load
//! and then fail its readers.
//!
//! The order of the cells is tested, and they are counted and checksummed, as they go into blocks. So it is enough to
//! prove that every byte is the one that was written.

use std::ops::Range;
use std::sync::Arc;

use crc32fast::Hasher;
use futures::{StreamExt, TryStreamExt, stream};
use skep_fs::{FileSystems, RandomRead};
use skep_hfile::{HFile, check_with_bloom_sample};
use skep_model::{Error, Progress, Result, Staged};
use tokio_util::task::AbortOnDropHandle;

use crate::parallel::cores;

const SPAN_BYTES: u64 = 1 << 20;

/// A checksum for each span of a file.
#[derive(Default)]
pub struct Fingerprint {
    spans: Vec<(Range<u64>, Hasher)>,
}

impl Fingerprint {
    pub fn add(&mut self, bytes: &[u8]) {
        if self.spans.last().is_none_or(|(span, _)| span.end - span.start >= SPAN_BYTES) {
            let end = self.spans.last().map_or(0, |(span, _)| span.end);
            self.spans.push((end..end, Hasher::new()));
        }
        if let Some((span, checksum)) = self.spans.last_mut() {
            span.end += bytes.len() as u64;
            checksum.update(bytes);
        }
    }

    pub async fn verify(self, files: &FileSystems, staged: &Staged, decode: bool) -> Result<()> {
        let source = files.open(&staged.url).await?;
        let compare = |(span, written): (Range<u64>, Hasher)| {
            let source = source.clone();
            AbortOnDropHandle::new(tokio::spawn(async move {
                if crc32fast::hash(&source.read_range(span.clone()).await?) == written.finalize() {
                    return Ok(());
                }
                Err(Error::corrupt(
                    source.name(),
                    span.start,
                    format!("the bytes up to {} are not those written", span.end),
                ))
            }))
        };
        let mut comparisons = stream::iter(self.spans).map(compare).buffered(cores() + 1).boxed();
        while let Some(compared) = comparisons.try_next().await? {
            compared?;
        }

        check_contents(source.clone(), staged, decode).await
    }
}

/// For files that another process wrote. Their blocks' own checksums stand in for the fingerprint.
pub async fn check_again(files: &FileSystems, staged: &[Staged], progress: &Progress) -> Result<()> {
    progress.begin("checking HFiles");
    progress.expect(staged.iter().map(|file| file.bytes).sum());
    for file in staged {
        check_contents(files.open(&file.url).await?, file, true).await?;
        progress.advance(0, file.bytes);
    }
    Ok(())
}

async fn check_contents(source: Arc<dyn RandomRead>, staged: &Staged, decode: bool) -> Result<()> {
    let file = HFile::open(source).await?;
    let cells = if decode { check_with_bloom_sample(&file).await?.cells } else { staged.cells };
    let rows = file.first_key().zip(file.info().last_key()).map(|(first, last)| (first.row, last.row));
    if (file.byte_count(), cells, rows) != (staged.bytes, staged.cells, Some((&staged.first_row, &staged.last_row))) {
        return Err(Error::corrupt(file.name(), 0, "it does not hold the cells that were written to it"));
    }
    Ok(())
}
