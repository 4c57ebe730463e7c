//! Asks a file's bloom filter.

use bytes::Bytes;
use skep_model::{KeyRange, MAX_ROW_KEY_BYTES, Result};

use crate::bloom::{Bloom, Modulus};
use crate::frame::Kind;
use crate::{BloomKind, HFile};

impl HFile {
    /// Leaves out those of the ascending `ranges` in which the bloom filter rules out any cell that a scan needs.
    /// `qualifiers` are the scan's columns, if it names them all.
    pub async fn filter_ranges(&self, ranges: Vec<KeyRange>, qualifiers: Option<&[Bytes]>) -> Result<Vec<KeyRange>> {
        let Some(bloom) = &self.bloom else { return Ok(ranges) };
        // Family markers have the empty qualifier.
        let mut columns = vec![&[][..]];
        if bloom.kind == BloomKind::RowColumn {
            let Some(qualifiers) = qualifiers else { return Ok(ranges) };
            columns.extend(qualifiers.iter().map(|qualifier| &qualifier[..]));
        }
        let (mut probe, mut scratch, mut kept) = (Probe::new(self, bloom), Vec::new(), Vec::new());
        for range in ranges {
            let mut may_hold = !has_one_key(bloom.kind, &range);
            for qualifier in &columns {
                may_hold = may_hold || probe.may_hold(bloom.kind.key(&range.start, qualifier, &mut scratch)).await?;
            }
            kept.extend(may_hold.then_some(range));
        }
        Ok(kept)
    }
}

/// Whether the filter knows all rows of `range` by what it takes from the first.
fn has_one_key(kind: BloomKind, range: &KeyRange) -> bool {
    match kind {
        BloomKind::RowPrefix(length) if range.start.len() >= length => {
            KeyRange::prefix(&range.start[..length]).intersect(range).as_ref() == Some(range)
        }
        _ => range.as_point().is_some_and(|row| row.len() <= MAX_ROW_KEY_BYTES),
    }
}

/// Keeps the chunk that it last used, so ascending keys read each chunk once.
pub(super) struct Probe<'a> {
    file: &'a HFile,
    bloom: &'a Bloom,
    chunk: Option<(usize, Bytes, Modulus)>,
}

impl<'a> Probe<'a> {
    pub fn new(file: &'a HFile, bloom: &'a Bloom) -> Self {
        Self { file, bloom, chunk: None }
    }

    pub async fn may_hold(&mut self, key: &[u8]) -> Result<bool> {
        let Bloom { kind, chunks, .. } = self.bloom;
        let Some(index) = chunks.last_where(|first| kind.compare(first, key).is_le()) else { return Ok(false) };
        let (_, bits, modulus) = match self.chunk.take() {
            Some(chunk) if chunk.0 == index => self.chunk.insert(chunk),
            _ => {
                let (bits, modulus) = self.file.read_bloom_chunk(self.bloom, index).await?;
                self.chunk.insert((index, bits, modulus))
            }
        };
        Ok(self.bloom.chunk_holds(bits, *modulus, key))
    }

    /// The answer, if the chunk at hand has it. `key` is no lower than the last one asked for.
    #[inline]
    pub fn may_hold_next(&self, key: &[u8]) -> Option<bool> {
        let (Bloom { kind, chunks, .. }, (index, bits, modulus)) = (self.bloom, self.chunk.as_ref()?);
        let is_in_chunk = index + 1 == chunks.len() || kind.compare(key, chunks.key_bytes(index + 1)).is_lt();
        is_in_chunk.then(|| self.bloom.chunk_holds(bits, *modulus, key))
    }
}

impl HFile {
    pub(super) async fn read_bloom_chunk(&self, bloom: &Bloom, index: usize) -> Result<(Bytes, Modulus)> {
        let handle = bloom.chunks.handle(index);
        let bits = self.read_payload(handle, Kind::BLOOM_CHUNK).await?;
        if bits.is_empty() {
            return Err(self.damaged(handle.offset, "a chunk of a bloom filter is empty"));
        }
        let modulus = Modulus::new(bits.len());
        Ok((bits, modulus))
    }
}
