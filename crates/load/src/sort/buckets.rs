//! Rows in memory, dealt into key ranges of about equal size.

use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use skep_model::{KeyRange, PackedRow, Result};

use super::InputRow;
use super::order::common_prefix;
use crate::parallel::map_in_order;

const SAMPLES_PER_PART: usize = 32;

/// The buffers of a `RowBatch`.
pub struct Batch {
    pub input: u32,
    pub bytes: Vec<u8>,
    pub row_ends: Vec<u32>,
}

impl Batch {
    /// With each row's number in a bucket, and its bucket's number while it is dealt.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity() + 4 * self.row_ends.capacity() + 8 * self.row_ends.len()
    }

    #[inline]
    pub fn row(&self, index: usize) -> PackedRow<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.row_ends[before]);
        PackedRow(&self.bytes[start as usize..self.row_ends[index] as usize])
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = PackedRow<'_>> {
        (0..self.row_ends.len()).map(|index| self.row(index))
    }
}

pub struct Buckets {
    pub ranges: Vec<KeyRange>,
    stripes: Vec<Stripe>,
}

/// Neighbouring batches, which one thread deals. Their rows are numbered through.
struct Stripe {
    batches: Vec<Batch>,
    /// By batch, the number of its first row; then the count of rows.
    batch_starts: Vec<u32>,
    /// The rows of each bucket in turn, ascending within it.
    dealt: Vec<u32>,
    /// By bucket, where it starts in `dealt`; then the count of rows.
    bucket_starts: Vec<u32>,
}

impl Buckets {
    pub async fn deal(batches: Vec<Batch>, bucket_bytes: usize, window: usize) -> Result<Self> {
        let count = batches.iter().map(|batch| batch.bytes.len()).sum::<usize>().div_ceil(bucket_bytes).max(1);
        let mut keys = Vec::<Bytes>::new();
        for same in quantiles(batches.iter(), count).chunk_by(|a, b| a == b) {
            keys.push(same[0].clone());
            // A key that fills buckets gets one to itself, which needs no sort.
            keys.extend((same.len() > 1).then(|| KeyRange::successor(&same[0])));
        }
        keys.dedup();
        let ranges = KeyRange::between_splits(&keys);

        let splitters = Arc::new(Splitters::new(keys));
        let per_stripe = batches.len().div_ceil(count.min(4 * window));
        let mut batches = batches.into_iter();
        let stripes = std::iter::from_fn(|| {
            Some(batches.by_ref().take(per_stripe).collect::<Vec<_>>()).filter(|stripe| !stripe.is_empty())
        });
        let dealt = map_in_order(stripes, window, move |batches| Ok(Stripe::deal(batches, &splitters)));
        Ok(Self { ranges, stripes: dealt.try_collect().await? })
    }

    pub fn quantiles(&self, parts: usize) -> Vec<Bytes> {
        quantiles(self.stripes.iter().flat_map(|stripe| &stripe.batches), parts)
    }

    pub fn row_count(&self, bucket: usize) -> usize {
        self.stripes.iter().map(|stripe| stripe.numbers(bucket).len()).sum()
    }

    /// In the order that they were pushed.
    pub fn rows(&self, bucket: usize) -> impl Iterator<Item = InputRow<'_>> {
        self.stripes.iter().flat_map(move |stripe| stripe.rows(bucket))
    }
}

/// The keys that cut the bytes of the rows into about equal parts. A frequent key may repeat.
fn quantiles<'a>(batches: impl Iterator<Item = &'a Batch> + Clone, parts: usize) -> Vec<Bytes> {
    let total: usize = batches.clone().map(|batch| batch.bytes.len()).sum();
    if parts <= 1 || total == 0 {
        return Vec::new();
    }
    let stride = total.div_ceil(parts.saturating_mul(SAMPLES_PER_PART));
    // A scattered place within each stride, so that periodic input cannot bias the sample.
    let scatter = |step: usize| ((step as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 16) as usize % stride;
    let mut offsets = (0..).map(|step| step * stride + scatter(step)).peekable();
    let (mut sample, mut start) = (Vec::new(), 0);
    for batch in batches {
        while let Some(offset) = offsets.next_if(|offset| offset - start < batch.bytes.len()) {
            sample.push(batch.row(batch.row_ends.partition_point(|&end| end as usize <= offset - start)).key());
        }
        start += batch.bytes.len();
    }
    sample.sort_unstable();
    let parts = parts.min(sample.len());
    (1..parts).map(|part| Bytes::copy_from_slice(sample[part * sample.len() / parts])).collect()
}

impl Stripe {
    fn deal(batches: Vec<Batch>, splitters: &Splitters) -> Self {
        let mut batch_starts = vec![0];
        let mut bucket_of = Vec::with_capacity(batches.iter().map(|batch| batch.row_ends.len()).sum());
        let mut bucket_starts = vec![0; splitters.keys.len() + 2];
        let (mut bucket, mut stayed) = (0, false);
        for batch in &batches {
            for row in batch.rows() {
                // Input is often nearly sorted. Where it is not, the guess is seldom tried.
                if !(stayed && splitters.holds(bucket, row.key())) {
                    let found = splitters.search(row.key());
                    (bucket, stayed) = (found, found == bucket);
                }
                bucket_of.push(bucket as u32);
                bucket_starts[bucket + 1] += 1;
            }
            batch_starts.push(bucket_of.len() as u32);
        }
        for bucket in 1..bucket_starts.len() {
            bucket_starts[bucket] += bucket_starts[bucket - 1];
        }
        let (mut next, mut dealt) = (bucket_starts.clone(), vec![0; bucket_of.len()]);
        for (number, &bucket) in bucket_of.iter().enumerate() {
            dealt[next[bucket as usize] as usize] = number as u32;
            next[bucket as usize] += 1;
        }
        Self { batches, batch_starts, dealt, bucket_starts }
    }

    fn numbers(&self, bucket: usize) -> &[u32] {
        &self.dealt[self.bucket_starts[bucket] as usize..self.bucket_starts[bucket + 1] as usize]
    }

    fn rows(&self, bucket: usize) -> impl Iterator<Item = InputRow<'_>> {
        let mut at = 0;
        self.numbers(bucket).iter().map(move |&number| {
            if number >= self.batch_starts[at + 1] {
                at = self.batch_starts.partition_point(|&start| start <= number) - 1;
            }
            let batch = &self.batches[at];
            InputRow { packed: batch.row((number - self.batch_starts[at]) as usize), input: batch.input }
        })
    }
}

/// Finds a key's bucket. Each splitter is the first key of the next bucket.
struct Splitters {
    keys: Vec<Bytes>,
    /// What all splitters start with.
    common: Vec<u8>,
    /// The eight bytes that follow it in each.
    heads: Vec<u64>,
}

impl Splitters {
    fn new(keys: Vec<Bytes>) -> Self {
        let ends = keys.first().zip(keys.last());
        let common = ends.map_or(Vec::new(), |(first, last)| common_prefix(first, last).to_vec());
        let heads = keys.iter().map(|key| head(&key[common.len()..])).collect();
        Self { keys, common, heads }
    }

    #[inline]
    fn holds(&self, bucket: usize, key: &[u8]) -> bool {
        (bucket == 0 || *self.keys[bucket - 1] <= *key) && self.keys.get(bucket).is_none_or(|end| *key < **end)
    }

    #[inline]
    fn search(&self, key: &[u8]) -> usize {
        if common_prefix(&self.common, key).len() < self.common.len() {
            return if *key < *self.common { 0 } else { self.keys.len() };
        }
        let head = head(&key[self.common.len()..]);
        let low = self.heads.partition_point(|&other| other < head);
        if self.heads.get(low) != Some(&head) {
            return low;
        }
        let high = self.heads.partition_point(|&other| other <= head);
        low + self.keys[low..high].partition_point(|splitter| **splitter <= *key)
    }
}

/// The first eight bytes, padded with zeros.
#[inline]
fn head(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(bytes) => u64::from_be_bytes(*bytes),
        None => bytes.iter().zip((0..8).rev()).fold(0, |all, (&byte, at)| all | u64::from(byte) << (8 * at)),
    }
}
