//! Holds a stripe's strings until it is known whether they repeat enough for a dictionary.

use arrow::array::{Array, AsArray, BinaryArray, BinaryDictionaryBuilder};
use arrow::datatypes::UInt32Type;
use skep_model::{Error, Result};

use super::stream::{Layout, Stream};
use crate::proto::StreamKind;

/// Hive's `orc.dictionary.key.threshold`.
const MAX_DISTINCT_PERCENT: usize = 80;
/// An offset and a slot in the hash table.
const ENTRY_OVERHEAD: usize = 24;

#[derive(Default)]
pub struct Dictionary {
    builder: BinaryDictionaryBuilder<UInt32Type>,
    values: usize,
    distinct: usize,
    distinct_bytes: usize,
    /// The number of values before each row group.
    marks: Vec<usize>,
}

impl Dictionary {
    /// `strings` has no NULL.
    pub fn extend(&mut self, strings: &BinaryArray) -> Result<()> {
        for value in (0..strings.len()).map(|index| strings.value(index)) {
            if self.builder.append(value).map_err(Error::internal)? as usize == self.distinct {
                self.distinct += 1;
                self.distinct_bytes += value.len();
            }
        }
        self.values += strings.len();
        Ok(())
    }

    pub fn mark(&mut self) {
        self.marks.push(self.values);
    }

    pub fn pays_off(&self) -> bool {
        self.distinct * 100 <= self.values * MAX_DISTINCT_PERCENT
    }

    pub fn len(&self) -> usize {
        self.distinct
    }

    /// Twice what is in use, since buffers grow by doubling and encoding copies them.
    pub fn buffered_bytes(&self) -> usize {
        2 * (self.values * size_of::<u32>() + self.distinct * ENTRY_OVERHEAD + self.distinct_bytes)
    }

    /// Hands over the values so far, a row group at a time.
    fn replay(&self, keys: &[u32], mut put: impl FnMut(&[u32])) {
        let ends = self.marks.iter().skip(1).chain([&self.values]);
        self.marks.iter().zip(ends).for_each(|(&start, &end)| put(&keys[start..end]));
    }

    /// Writes each value in full to the streams of the direct encoding.
    pub fn spell_out(mut self, data: &mut Stream, lengths: &mut Stream) {
        let array = self.builder.finish();
        let entries = array.values().as_binary::<i32>();
        self.replay(array.keys().values(), |keys| {
            data.mark();
            lengths.mark();
            keys.iter().for_each(|&key| data.bytes.extend_from_slice(entries.value(key as usize)));
            lengths.put_unsigned(&Vec::from_iter(keys.iter().map(|&key| entries.value_length(key as usize).into())));
        });
    }

    /// The streams of the dictionary encoding, whose entries are sorted. They are read whole, so only the keys have marks.
    pub fn encode(mut self) -> Vec<Stream> {
        let array = self.builder.finish();
        let entries = array.values().as_binary::<i32>();
        let mut order = Vec::from_iter(0..entries.len());
        order.sort_unstable_by_key(|&key| entries.value(key));

        let mut text = Stream::new(StreamKind::DictionaryData, Layout::Plain);
        let mut ranks = vec![0; order.len()];
        for (rank, &key) in order.iter().enumerate() {
            ranks[key] = rank as i64;
            text.bytes.extend_from_slice(entries.value(key));
        }
        let mut lengths = Stream::new(StreamKind::Length, Layout::Runs);
        lengths.put_unsigned(&Vec::from_iter(order.iter().map(|&key| entries.value_length(key).into())));

        let mut data = Stream::new(StreamKind::Data, Layout::Runs);
        self.replay(array.keys().values(), |keys| {
            data.mark();
            data.put_unsigned(&Vec::from_iter(keys.iter().map(|&key| ranks[key as usize])));
        });
        vec![data, text, lengths]
    }
}
