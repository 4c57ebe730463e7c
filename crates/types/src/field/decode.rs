//! Text fields to arrays, in one typed loop for each column. A nested column is split into its children's fields,
//! which are then decoded as columns of their own.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, BooleanBufferBuilder, ListArray, NullArray, PrimitiveArray, StringArray,
    StructArray,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Field as ArrowField, Float32Type, Float64Type, Int8Type, Int16Type,
    Int32Type, Int64Type,
};
use skep_model::{Error, Result};

use super::{TextOptions, build_map, check_size, parent_of};
use crate::{Field, HiveType, binary, boolean, datetime, decimal, float, integer, interval, string};

pub type Fields<'f, 'a> = &'f [Option<&'a [u8]>];

/// A field that does not fit. The array holds Hive's answer in its place.
pub struct Misfit<'a> {
    pub index: usize,
    pub bytes: &'a [u8],
    pub ty: &'a HiveType,
}

pub struct Decoder<'a> {
    options: &'a TextOptions,
    pub misfits: Vec<Misfit<'a>>,
}

/// Which values are not NULL. All are, until cleared.
struct Validity(BooleanBufferBuilder);

impl Validity {
    fn new(length: usize) -> Self {
        let mut bits = BooleanBufferBuilder::new(length);
        bits.append_n(length, true);
        Self(bits)
    }

    #[inline]
    fn clear(&mut self, index: usize) {
        self.0.set_bit(index, false);
    }

    fn finish(mut self) -> Option<NullBuffer> {
        Some(NullBuffer::new(self.0.finish())).filter(|nulls| nulls.null_count() > 0)
    }
}

/// Reads values of a fixed size. An empty field is NULL.
pub struct ScalarReader<'d, 'a> {
    pub ty: &'a HiveType,
    pub fields: Fields<'d, 'a>,
    pub misfits: &'d mut Vec<Misfit<'a>>,
}

impl ScalarReader<'_, '_> {
    /// `read` gives `Err` with Hive's answer for a misfit.
    #[inline(always)]
    fn values<T: Default>(self, read: impl Fn(&[u8]) -> Result<Option<T>, Option<T>>) -> (Vec<T>, Option<NullBuffer>) {
        let mut validity = Validity::new(self.fields.len());
        let values = self.fields.iter().enumerate().map(|(index, field)| {
            let value = field.filter(|bytes| !bytes.is_empty()).and_then(|bytes| {
                read(bytes).unwrap_or_else(|lenient| {
                    std::hint::cold_path();
                    self.misfits.push(Misfit { index, bytes, ty: self.ty });
                    lenient
                })
            });
            value.unwrap_or_else(|| {
                validity.clear(index);
                T::default()
            })
        });
        (values.collect(), validity.finish())
    }

    pub fn primitives<T: ArrowPrimitiveType>(
        self,
        read: impl Fn(&[u8]) -> Result<Option<T::Native>, Option<T::Native>>,
    ) -> ArrayRef {
        let data_type = self.ty.to_arrow();
        let (values, nulls) = self.values(read);
        Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type))
    }

    pub fn booleans(self, read: impl Fn(&[u8]) -> Result<Option<bool>, Option<bool>>) -> ArrayRef {
        let (values, nulls) = self.values(read);
        Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(values.len(), |index| values[index]), nulls))
    }
}

/// Joins what `write` appends for each field that `is_null` passes.
pub fn gather<'a>(
    fields: Fields<'_, 'a>,
    is_null: impl Fn(&[u8]) -> bool,
    mut write: impl FnMut(usize, &'a [u8], &mut Vec<u8>),
) -> Result<BinaryArray> {
    let total = fields.iter().flatten().map(|bytes| bytes.len()).sum();
    check_size(total)?;
    let (mut values, mut validity) = (Vec::with_capacity(total), Validity::new(fields.len()));
    let mut offsets = Vec::with_capacity(fields.len() + 1);
    offsets.push(0);
    offsets.extend(fields.iter().enumerate().map(|(index, field)| {
        match field {
            Some(bytes) if !is_null(bytes) => write(index, bytes, &mut values),
            _ => validity.clear(index),
        }
        values.len() as i32
    }));
    Ok(BinaryArray::new(OffsetBuffer::new(offsets.into()), values.into(), validity.finish()))
}

impl<'a> Decoder<'a> {
    pub fn new(options: &'a TextOptions) -> Self {
        Self { options, misfits: Vec::new() }
    }

    pub fn column(&mut self, ty: &'a HiveType, level: usize, fields: Fields<'_, 'a>) -> Result<ArrayRef> {
        let options = self.options;
        Ok(match ty {
            HiveType::Void => Arc::new(NullArray::new(fields.len())),
            HiveType::Boolean => {
                let parse = if options.extended_booleans { boolean::parse_extended } else { boolean::parse };
                ScalarReader { ty, fields, misfits: &mut self.misfits }
                    .booleans(|text| if options.is_null(text) { Ok(None) } else { parse(text).map(Some).ok_or(None) })
            }
            HiveType::TinyInt => self.scalars::<Int8Type>(ty, fields, integer::parse, integer::parse_truncating),
            HiveType::SmallInt => self.scalars::<Int16Type>(ty, fields, integer::parse, integer::parse_truncating),
            HiveType::Int => self.scalars::<Int32Type>(ty, fields, integer::parse, integer::parse_truncating),
            HiveType::BigInt => self.scalars::<Int64Type>(ty, fields, integer::parse, integer::parse_truncating),
            HiveType::Float => self.scalars::<Float32Type>(ty, fields, float::parse, |_| None),
            HiveType::Double => self.scalars::<Float64Type>(ty, fields, float::parse, |_| None),
            &HiveType::Decimal { precision, scale } => {
                self.scalars::<Decimal128Type>(ty, fields, |text| decimal::parse(text, precision, scale), |_| None)
            }
            HiveType::Date => self.scalars::<Date32Type>(ty, fields, datetime::parse_date, |_| None),
            HiveType::Timestamp => {
                let parse = |text: &[u8]| {
                    let chosen = options.timestamp_formats.iter().find_map(|format| format.parse(text));
                    chosen.or_else(|| datetime::parse_timestamp(text))
                };
                self.scalars::<Decimal128Type>(ty, fields, parse, |_| None)
            }
            HiveType::IntervalYearMonth => self.scalars::<Int32Type>(ty, fields, interval::parse_year_month, |_| None),
            HiveType::IntervalDayTime => self.scalars::<Decimal128Type>(ty, fields, interval::parse_day_time, |_| None),
            HiveType::String => Arc::new(self.strings(fields)?),
            &HiveType::Varchar(length) => self.cut_strings(fields, |text| string::cut_varchar(text, length.into()))?,
            &HiveType::Char(length) => self.cut_strings(fields, |text| string::cut_char(text, length.into()))?,
            HiveType::Binary => Arc::new(self.binaries(ty, fields)?),
            HiveType::Array(element) => self.lists(element, level, fields)?,
            HiveType::Map(key, value) => self.maps(ty, [key, value], level, fields)?,
            HiveType::Struct(members) => self.structs(members, level, fields)?,
        })
    }

    fn scalars<T: ArrowPrimitiveType>(
        &mut self,
        ty: &'a HiveType,
        fields: Fields<'_, 'a>,
        parse: impl Fn(&[u8]) -> Option<T::Native>,
        parse_leniently: impl Fn(&[u8]) -> Option<T::Native>,
    ) -> ArrayRef {
        let options = self.options;
        // The null sequence is looked for first only where it could pass for a value, as `0` would.
        let null_parses = parse(options.null_sequence()).is_some();
        ScalarReader { ty, fields, misfits: &mut self.misfits }.primitives::<T>(|text| match parse(text) {
            Some(value) if !(null_parses && options.is_null(text)) => Ok(Some(value)),
            _ if options.is_null(text) => Ok(None),
            _ => Err(parse_leniently(text)),
        })
    }

    fn strings(&self, fields: Fields<'_, 'a>) -> Result<StringArray> {
        let is_null = |field: &[u8]| self.options.is_null(field);
        string::array_from_bytes(&match self.options.escape() {
            None => gather(fields, is_null, |_, field, out| out.extend_from_slice(field))?,
            Some(_) => gather(fields, is_null, |_, field, out| self.options.unescape(field, out))?,
        })
    }

    fn cut_strings(&self, fields: Fields<'_, 'a>, cut: impl Fn(&str) -> &str) -> Result<ArrayRef> {
        let strings = self.strings(fields)?;
        if strings.iter().flatten().all(|text| cut(text).len() == text.len()) {
            return Ok(Arc::new(strings));
        }
        Ok(Arc::new(strings.iter().map(|text| text.map(&cut)).collect::<StringArray>()))
    }

    fn binaries(&mut self, ty: &'a HiveType, fields: Fields<'_, 'a>) -> Result<BinaryArray> {
        let write = |index, bytes, out: &mut Vec<u8>| {
            if !self.options.base64 {
                out.extend_from_slice(bytes);
            } else if !binary::parse_base64(bytes, out) {
                self.misfits.push(Misfit { index, bytes, ty });
                let start = out.len();
                if binary::resembles_base64(bytes) {
                    binary::parse_base64_leniently(bytes, out);
                }
                // Hive keeps the field itself whenever decoding gives nothing.
                if out.len() == start {
                    out.extend_from_slice(bytes);
                }
            }
        };
        gather(fields, |field| self.options.is_null(field), write)
    }

    /// Calls `push` with each item of each collection. An empty field has none.
    fn split_items(
        &self,
        level: usize,
        fields: Fields<'_, 'a>,
        mut push: impl FnMut(&'a [u8]),
    ) -> Result<(OffsetBuffer<i32>, Option<NullBuffer>)> {
        let separator = self.options.separator(level);
        let (mut offsets, mut validity, mut count) = (vec![0], Validity::new(fields.len()), 0);
        for (index, field) in fields.iter().enumerate() {
            let mut rest = field.filter(|text| !self.options.is_null(text));
            if rest.is_none() {
                validity.clear(index);
            }
            rest.take_if(|text| text.is_empty());
            while let Some(text) = rest {
                let item;
                (item, rest) = self.options.split_once(text, separator);
                push(item);
                count += 1;
            }
            offsets.push(count as i32);
        }
        check_size(count)?;
        Ok((OffsetBuffer::new(offsets.into()), validity.finish()))
    }

    /// Decodes the items of collections, and lays each misfit to the collection that holds it.
    fn items(&mut self, ty: &'a HiveType, level: usize, items: Fields<'_, 'a>, offsets: &[i32]) -> Result<ArrayRef> {
        let earlier = self.misfits.len();
        let array = self.column(ty, level, items)?;
        self.misfits[earlier..].iter_mut().for_each(|misfit| misfit.index = parent_of(offsets, misfit.index));
        Ok(array)
    }

    fn lists(&mut self, element: &'a HiveType, level: usize, fields: Fields<'_, 'a>) -> Result<ArrayRef> {
        let mut items = Vec::with_capacity(fields.len());
        let (offsets, nulls) = self.split_items(level, fields, |item| items.push(Some(item)))?;
        let values = self.items(element, level + 1, &items, &offsets)?;
        let item = Arc::new(ArrowField::new_list_field(element.to_arrow(), true));
        Ok(Arc::new(ListArray::try_new(item, offsets, values, nulls).map_err(Error::internal)?))
    }

    fn maps(
        &mut self,
        ty: &HiveType,
        [key, value]: [&'a HiveType; 2],
        level: usize,
        fields: Fields<'_, 'a>,
    ) -> Result<ArrayRef> {
        let (mut keys, mut values) = (Vec::with_capacity(fields.len()), Vec::with_capacity(fields.len()));
        let (offsets, nulls) = self.split_items(level, fields, |entry| {
            let (key, value) = self.options.split_once(entry, self.options.separator(level + 1));
            keys.push(Some(key));
            values.push(value);
        })?;
        let keys = self.items(key, level + 2, &keys, &offsets)?;
        let values = self.items(value, level + 2, &values, &offsets)?;
        build_map(ty, offsets, [keys, values], nulls, true)
    }

    fn structs(&mut self, members: &'a [Field], level: usize, fields: Fields<'_, 'a>) -> Result<ArrayRef> {
        let separator = self.options.separator(level);
        let mut rests: Vec<_> = fields.iter().map(|field| field.filter(|text| !self.options.is_null(text))).collect();
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(rests.len(), |index| rests[index].is_some()));
        let (mut children, mut parts) = (Vec::with_capacity(members.len()), Vec::with_capacity(fields.len()));
        for (index, member) in members.iter().enumerate() {
            let takes_rest = index + 1 == members.len() && self.options.last_takes_rest();
            parts.clear();
            parts.extend(rests.iter_mut().map(|rest| {
                let (text, part) = ((*rest)?, self.options.split_once((*rest)?, separator));
                *rest = part.1;
                Some(if takes_rest { text } else { part.0 })
            }));
            children.push(self.column(&member.ty, level + 1, &parts)?);
        }
        let members = members.iter().map(Field::to_arrow).collect();
        let structs = StructArray::try_new_with_length(members, children, Some(nulls), fields.len());
        Ok(Arc::new(structs.map_err(Error::internal)?))
    }
}
