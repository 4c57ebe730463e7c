//! Encodes one column, with the columns inside it, into streams.

use std::mem;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, filter};
use arrow::datatypes::{DataType, Decimal128Type, Float32Type, Float64Type, Int8Type, Int64Type};
use skep_model::{Error, Result};
use skep_types::HiveType;

use super::dictionary::Dictionary;
use super::runs;
use super::statistics::Statistics;
use super::stream::{Finished, Layout, Stream};
use crate::compression::Compressor;
use crate::proto::{self, EncodingKind, StreamKind};
use crate::{schema, timestamp, varint};

pub struct ColumnWriter {
    ty: HiveType,
    present: Stream,
    /// In the order in which a row index entry lists their positions.
    streams: Vec<Stream>,
    /// Takes the place of `streams` until the strings prove to be mostly unique; then it is gone for good.
    dictionary: Option<Dictionary>,
    children: Vec<ColumnWriter>,
    row_groups: Vec<Statistics>,
    file_statistics: Statistics,
}

/// A column's share of a stripe.
pub struct StripeColumn {
    pub encoding: proto::Encoding,
    pub index: proto::RowIndex,
    pub streams: Vec<Finished>,
    pub statistics: proto::Statistics,
}

impl ColumnWriter {
    pub fn new(ty: &HiveType) -> Self {
        use {Layout::*, StreamKind::*};
        let streams: &[_] = match ty {
            HiveType::Boolean => &[(Data, Bits)],
            HiveType::Float | HiveType::Double => &[(Data, Plain)],
            HiveType::Decimal { .. } => &[(Data, Plain), (Secondary, Runs)],
            HiveType::Timestamp => &[(Data, Runs), (Secondary, Runs)],
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary => {
                &[(Data, Plain), (Length, Runs)]
            }
            HiveType::Array(_) | HiveType::Map(..) => &[(Length, Runs)],
            HiveType::Struct(_) => &[],
            _ => &[(Data, Runs)],
        };
        Self {
            ty: ty.clone(),
            present: Stream::new(Present, Bits),
            streams: streams.iter().map(|&(kind, layout)| Stream::new(kind, layout)).collect(),
            dictionary: ty.is_text().then(Dictionary::default),
            children: schema::children(ty).into_iter().map(Self::new).collect(),
            row_groups: Vec::new(),
            file_statistics: Statistics::default(),
        }
    }

    /// Visits this column and those inside it in the order of their ids.
    pub fn for_each(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.children.iter_mut().for_each(|child| child.for_each(visit));
    }

    pub fn start_row_group(&mut self) {
        self.review_dictionary();
        self.present.mark();
        match &mut self.dictionary {
            Some(dictionary) => dictionary.mark(),
            None => self.streams.iter_mut().for_each(Stream::mark),
        }
        self.row_groups.push(Statistics::default());
    }

    fn review_dictionary(&mut self) {
        if let [data, lengths] = &mut self.streams[..]
            && let Some(dictionary) = self.dictionary.take_if(|dictionary| !dictionary.pays_off())
        {
            dictionary.spell_out(data, lengths);
        }
    }

    /// Adds values to the current row group.
    pub fn write(&mut self, array: &ArrayRef, compressor: &mut Compressor) -> Result<()> {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let values = match nulls {
            Some(nulls) => {
                self.present.bits.append_buffer(nulls.inner());
                filter(array, &BooleanArray::new(nulls.inner().clone(), None)).map_err(Error::internal)?
            }
            None => {
                self.present.bits.append_n(array.len(), true);
                array.clone()
            }
        };
        let mut statistics = Statistics::default();
        (statistics.values, statistics.has_null) = (values.len() as u64, nulls.is_some());
        let inner = self.encode(&values, &mut statistics)?;
        self.row_groups.last_mut().ok_or_else(|| Error::internal("no row group is open"))?.merge(statistics);
        for stream in self.streams.iter_mut().chain([&mut self.present]) {
            stream.compress_full_blocks(compressor);
        }
        for (index, (child, array)) in self.children.iter_mut().zip(&inner).enumerate() {
            child.write(array, compressor).map_err(|error| match (error, &self.ty) {
                (Error::BadValue(problem), HiveType::Struct(fields)) => {
                    Error::BadValue(format!("column {}: {problem}", fields[index].name))
                }
                (error, _) => error,
            })?;
        }
        Ok(())
    }

    /// Encodes values, none of them NULL, and returns those of the columns inside.
    fn encode(&mut self, values: &ArrayRef, statistics: &mut Statistics) -> Result<Vec<ArrayRef>> {
        match (&self.ty, &mut self.streams[..]) {
            (HiveType::Boolean, [data]) => {
                data.bits.append_buffer(values.as_boolean().values());
                statistics.add_to_sum(values.as_boolean().true_count() as i128);
            }
            (HiveType::TinyInt, [data]) => {
                let values = values.as_primitive::<Int8Type>().values();
                runs::put_bytes(values.inner(), &mut data.bytes);
                statistics.add_integers(values);
            }
            (HiveType::SmallInt | HiveType::Int | HiveType::BigInt | HiveType::Date, [data]) => {
                let values = cast(values, &DataType::Int64).map_err(Error::internal)?;
                data.put_signed(values.as_primitive::<Int64Type>().values());
                statistics.add_integers(values.as_primitive::<Int64Type>().values());
            }
            (HiveType::Float, [data]) => {
                let values = values.as_primitive::<Float32Type>().values();
                data.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
                statistics.add_doubles(values.iter().map(|&value| value.into()));
            }
            (HiveType::Double, [data]) => {
                let values = values.as_primitive::<Float64Type>().values();
                data.bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
                statistics.add_doubles(values.iter().copied());
            }
            (&HiveType::Decimal { scale, .. }, [data, scales]) => {
                let values = values.as_primitive::<Decimal128Type>().values();
                values.iter().for_each(|&value| varint::put(varint::zigzag_wide(value), &mut data.bytes));
                scales.put_signed(&vec![scale.into(); values.len()]);
                statistics.add_integers(values);
            }
            (HiveType::Timestamp, [seconds, nanos]) => {
                let values = values.as_primitive::<Decimal128Type>().values();
                let parts: Option<(Vec<_>, Vec<_>)> = values.iter().map(|&value| timestamp::encode(value)).collect();
                let parts = parts.ok_or_else(|| {
                    Error::BadValue("ORC cannot hold a time from 1969-12-31 23:59:59.001 to the end of that day".into())
                })?;
                seconds.put_signed(&parts.0);
                nanos.put_unsigned(&parts.1);
                statistics.add_integers(values);
            }
            (HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Binary, [data, lengths]) => {
                let strings = values.as_binary::<i32>();
                let (start, length) = span(strings.offsets());
                match &mut self.dictionary {
                    Some(dictionary) => dictionary.extend(strings)?,
                    None => {
                        data.bytes.extend_from_slice(&strings.values()[start..][..length]);
                        put_lengths(strings.offsets(), lengths);
                    }
                }
                if self.ty.is_text() {
                    statistics.add_strings((0..strings.len()).map(|index| strings.value(index)));
                }
                statistics.add_to_sum(length as i128);
            }
            (HiveType::Array(_), [lengths]) => {
                let lists = values.as_list::<i32>();
                let (start, length) = span(lists.offsets());
                put_lengths(lists.offsets(), lengths);
                return Ok(vec![lists.values().slice(start, length)]);
            }
            (HiveType::Map(..), [lengths]) => {
                let maps = values.as_map();
                let (start, length) = span(maps.offsets());
                put_lengths(maps.offsets(), lengths);
                return Ok(vec![maps.keys().slice(start, length), maps.values().slice(start, length)]);
            }
            (HiveType::Struct(_), []) => return Ok(values.as_struct().columns().to_vec()),
            (ty, _) => return Err(Error::internal(format_args!("ORC has no streams for {ty}"))),
        }
        Ok(Vec::new())
    }

    /// With the columns inside.
    pub fn buffered_bytes(&self) -> usize {
        let streams = self.streams.iter().chain([&self.present]).map(Stream::buffered_bytes);
        let dictionary = self.dictionary.iter().map(Dictionary::buffered_bytes);
        let children = self.children.iter().map(Self::buffered_bytes);
        streams.chain(dictionary).chain(children).sum::<usize>() + self.row_groups.len() * size_of::<Statistics>()
    }

    pub fn finish_stripe(&mut self, compressor: &mut Compressor) -> StripeColumn {
        self.review_dictionary();
        let dictionary = self.dictionary.as_mut().map(mem::take);
        let kind = match self.ty {
            _ if dictionary.is_some() => EncodingKind::DictionaryV2,
            HiveType::Boolean | HiveType::TinyInt | HiveType::Float | HiveType::Double | HiveType::Struct(_) => {
                EncodingKind::Direct
            }
            _ => EncodingKind::DirectV2,
        };
        let dictionary_size = dictionary.as_ref().map(|dictionary| dictionary.len() as u32);
        let mut dictionary_streams = dictionary.map(Dictionary::encode);
        let streams = dictionary_streams.as_mut().unwrap_or(&mut self.streams);
        let mut streams = Vec::from_iter(streams.iter_mut().map(|stream| stream.finish(compressor)));
        let present = self.present.finish(compressor);
        if self.row_groups.iter().any(|row_group| row_group.has_null) {
            streams.insert(0, present);
        }

        let (mut index, mut stripe) = (proto::RowIndex::default(), Statistics::default());
        for (number, row_group) in mem::take(&mut self.row_groups).into_iter().enumerate() {
            let positions = streams.iter().filter_map(|stream| stream.positions.get(number)).flatten();
            let statistics = row_group.to_proto(&self.ty);
            index.entries.push(proto::RowIndexEntry { positions: positions.copied().collect(), statistics });
            stripe.merge(row_group);
        }
        let statistics = stripe.to_proto(&self.ty);
        self.file_statistics.merge(stripe);
        StripeColumn { encoding: proto::Encoding { kind: kind as i32, dictionary_size }, index, streams, statistics }
    }

    pub fn file_statistics(&self) -> proto::Statistics {
        self.file_statistics.to_proto(&self.ty)
    }
}

/// The start and length of all that `offsets` covers.
fn span(offsets: &OffsetBuffer<i32>) -> (usize, usize) {
    (offsets[0] as usize, (offsets[offsets.len() - 1] - offsets[0]) as usize)
}

fn put_lengths(offsets: &OffsetBuffer<i32>, stream: &mut Stream) {
    stream.put_unsigned(&Vec::from_iter(offsets.lengths().map(|length| length as i64)));
}
