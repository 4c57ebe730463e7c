//! Arrays to text fields. A nested column joins the fields of its children.

use arrow::array::{Array, AsArray, BinaryArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{Date32Type, Decimal128Type};
use skep_model::{Excerpt, Result};

use super::{TextOptions, check_size, parent_of};
use crate::datetime::{DATES, TIMESTAMPS};
use crate::print::ValuePrinter;
use crate::{Field, HiveType, binary, string};

/// A value that could not be read back.
pub struct Refusal {
    pub index: usize,
    pub problem: String,
}

pub struct Encoder<'a> {
    options: &'a TextOptions,
    in_line: bool,
    pub refusals: Vec<Refusal>,
}

/// A field for each value that is not NULL, holding what `write` appends for its index.
pub fn write_each(array: &dyn Array, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Result<BinaryArray> {
    let (mut values, nulls) = (Vec::with_capacity(array.len() * 8), array.logical_nulls());
    let mut offsets = Vec::with_capacity(array.len() + 1);
    offsets.push(0);
    offsets.extend((0..array.len()).map(|index| {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)) {
            write(index, &mut values);
        }
        values.len() as i32
    }));
    check_size(values.len())?;
    Ok(BinaryArray::new(OffsetBuffer::new(offsets.into()), values.into(), nulls))
}

fn used_bytes(fields: &BinaryArray) -> &[u8] {
    let offsets = fields.value_offsets();
    &fields.value_data()[offsets[0] as usize..offsets[fields.len()] as usize]
}

/// The part of its children that an array of collections, which may be a slice, refers to.
struct Items {
    /// Counted from the start of that part.
    offsets: Vec<i32>,
    start: usize,
}

impl Items {
    fn new(offsets: &[i32]) -> Self {
        Self { offsets: offsets.iter().map(|offset| offset - offsets[0]).collect(), start: offsets[0] as usize }
    }

    fn of(&self, parent: usize) -> std::ops::Range<usize> {
        self.offsets[parent] as usize..self.offsets[parent + 1] as usize
    }

    fn count(&self) -> usize {
        self.offsets[self.offsets.len() - 1] as usize
    }
}

impl<'a> Encoder<'a> {
    pub fn new(options: &'a TextOptions, in_line: bool) -> Self {
        Self { options, in_line, refusals: Vec::new() }
    }

    pub fn column(&mut self, ty: &HiveType, level: usize, array: &dyn Array) -> Result<BinaryArray> {
        let earlier = self.refusals.len();
        let fields = match ty {
            HiveType::String | HiveType::Varchar(_) => self.escape(string::array_to_bytes(array.as_string()))?,
            &HiveType::Char(length) => {
                let strings = array.as_string::<i32>();
                self.escape(write_each(array, |index, out| {
                    string::write_bytes(strings.value(index), out);
                    string::write_padding(strings.value(index), length.into(), out);
                })?)?
            }
            HiveType::Binary if self.options.base64 => {
                let values = array.as_binary::<i32>();
                write_each(array, |index, out| binary::write_base64(values.value(index), out))?
            }
            HiveType::Binary => array.as_binary().clone(),
            HiveType::Array(element) => self.lists(element, level, array)?,
            HiveType::Map(key, value) => self.maps(key, value, level, array)?,
            HiveType::Struct(members) => self.structs(members, level, array)?,
            _ => {
                self.check_years(ty, array);
                let printer = ValuePrinter::new(array, ty)?;
                write_each(array, |index, out| printer.write_present(index, out))?
            }
        };
        // What lies under a NULL is not written.
        self.refusals.extract_if(earlier.., |refusal| array.is_null(refusal.index)).for_each(drop);
        Ok(fields)
    }

    fn refuse(&mut self, index: usize, problem: impl Into<String>) {
        self.refusals.push(Refusal { index, problem: problem.into() });
    }

    fn check_years(&mut self, ty: &HiveType, array: &dyn Array) {
        let is_outside = |index: &usize| match ty {
            HiveType::Date => !DATES.contains(&array.as_primitive::<Date32Type>().value(*index)),
            _ => !TIMESTAMPS.contains(&array.as_primitive::<Decimal128Type>().value(*index)),
        };
        let any_outside = match ty {
            HiveType::Date => array.as_primitive::<Date32Type>().values().iter().any(|days| !DATES.contains(days)),
            HiveType::Timestamp => {
                array.as_primitive::<Decimal128Type>().values().iter().any(|time| !TIMESTAMPS.contains(time))
            }
            _ => false,
        };
        if any_outside {
            (0..array.len()).filter(is_outside).for_each(|index| self.refuse(index, "its year is not from 0 to 9999"));
        }
    }

    fn escape(&self, strings: BinaryArray) -> Result<BinaryArray> {
        let Some(escape) = self.options.escape() else { return Ok(strings) };
        let mut is_escaped = [false; 256];
        self.options.escaped_bytes().for_each(|byte| is_escaped[usize::from(byte)] = true);
        if !used_bytes(&strings).iter().any(|&byte| is_escaped[usize::from(byte)]) {
            return Ok(strings);
        }
        write_each(&strings, |index, out| {
            for &byte in strings.value(index) {
                match (is_escaped[usize::from(byte)], byte) {
                    (false, _) => out.push(byte),
                    (true, b'\r') => out.extend_from_slice(&[escape, b'r']),
                    (true, b'\n') => out.extend_from_slice(&[escape, b'n']),
                    (true, _) => out.extend_from_slice(&[escape, byte]),
                }
            }
        })
    }

    /// Refuses the fields that a reader would split at this level's separator.
    fn check_unsplit(&mut self, fields: &BinaryArray, level: usize) {
        let (options, separator) = (self.options, self.options.separator(level));
        let null_splits = fields.null_count() > 0 && options.null_sequence().contains(&separator);
        if !null_splits && memchr::memchr(separator, used_bytes(fields)).is_none() {
            return;
        }
        for (index, field) in fields.iter().map(|field| field.unwrap_or(options.null_sequence())).enumerate() {
            if options.split_once(field, separator).1.is_some() {
                let (field, separator) = (Excerpt(field), Excerpt(&[separator]));
                let mend =
                    if options.escape().is_some() { "" } else { ", or declare the table ESCAPED BY a character" };
                self.refuse(index, format!("{field} holds the separator {separator}; choose another one{mend}"));
            }
        }
    }

    /// Refuses the fields that would break a line of a file.
    pub fn check_line(&mut self, fields: &BinaryArray) {
        let is_clean = memchr::memchr3(self.options.separator(0), b'\n', b'\r', used_bytes(fields)).is_none();
        if is_clean && !self.options.null_sequence().contains(&self.options.separator(0)) {
            return;
        }
        self.check_unsplit(fields, 0);
        let ends_line =
            |field: Option<&[u8]>| field.is_some_and(|field| memchr::memchr2(b'\n', b'\r', field).is_some());
        if let Some(index) = fields.iter().position(ends_line) {
            let mend = "declare the table ESCAPED BY a character, with serialization.escape.crlf=true";
            self.refuse(index, format!("{} holds a line end; {mend}", Excerpt(fields.value(index))));
        }
    }

    fn write_item(&self, items: &BinaryArray, index: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(if items.is_null(index) { self.options.null_sequence() } else { items.value(index) });
    }

    /// Lays the refusals from `earlier` on, which name items, to the collections that hold them.
    fn blame_parents(&mut self, earlier: usize, items: &Items) {
        self.refusals[earlier..].iter_mut().for_each(|it| it.index = parent_of(&items.offsets, it.index));
    }

    fn lists(&mut self, element: &HiveType, level: usize, array: &dyn Array) -> Result<BinaryArray> {
        let (lists, earlier) = (array.as_list::<i32>(), self.refusals.len());
        let items = Items::new(lists.offsets());
        let elements = self.column(element, level + 1, &lists.values().slice(items.start, items.count()))?;
        self.check_unsplit(&elements, level);
        self.blame_parents(earlier, &items);
        write_each(array, |parent, out| {
            let range = items.of(parent);
            if range.len() == 1 && elements.is_valid(range.start) && elements.value(range.start).is_empty() {
                self.refuse(parent, "an array of one empty element would be read back as an empty array");
            }
            for index in range.clone() {
                out.extend((index > range.start).then_some(self.options.separator(level)));
                self.write_item(&elements, index, out);
            }
        })
    }

    fn maps(&mut self, key: &HiveType, value: &HiveType, level: usize, array: &dyn Array) -> Result<BinaryArray> {
        let (maps, earlier) = (array.as_map(), self.refusals.len());
        let items = Items::new(maps.offsets());
        let keys = self.column(key, level + 2, &maps.keys().slice(items.start, items.count()))?;
        let values = self.column(value, level + 2, &maps.values().slice(items.start, items.count()))?;
        self.check_unsplit(&keys, level);
        self.check_unsplit(&keys, level + 1);
        self.check_unsplit(&values, level);
        for (index, key) in keys.iter().enumerate() {
            if key.is_none_or(|key| self.options.is_null(key)) {
                self.refuse(index, "a map's key is NULL or the null sequence, so its entry would be lost");
            }
        }
        self.blame_parents(earlier, &items);
        write_each(array, |parent, out| {
            let range = items.of(parent);
            for index in range.clone() {
                out.extend((index > range.start).then_some(self.options.separator(level)));
                out.extend_from_slice(keys.value(index));
                // In a cell, Hive writes the key alone for a NULL value. An empty key would then leave nothing.
                if self.in_line || values.is_valid(index) || keys.value(index).is_empty() {
                    out.push(self.options.separator(level + 1));
                    self.write_item(&values, index, out);
                }
            }
        })
    }

    fn structs(&mut self, members: &[Field], level: usize, array: &dyn Array) -> Result<BinaryArray> {
        let mut children = Vec::with_capacity(members.len());
        for (member, child) in members.iter().zip(array.as_struct().columns()) {
            let child = self.column(&member.ty, level + 1, child)?;
            if children.len() + 1 < members.len() || !self.options.last_takes_rest() {
                self.check_unsplit(&child, level);
            }
            children.push(child);
        }
        write_each(array, |index, out| {
            for (position, child) in children.iter().enumerate() {
                out.extend((position > 0).then_some(self.options.separator(level)));
                self.write_item(child, index, out);
            }
        })
    }
}
