//! Columns of byte fields, as Hive's `LazySimpleSerDe` and its HBase handler read and write them.

mod binary_storage;
mod decode;
mod encode;
mod map;
mod mend;
mod options;
#[cfg(test)]
mod tests;
mod timestamp_format;

use arrow::array::{Array, ArrayRef, BinaryArray};
use serde::{Deserialize, Serialize};
use skep_model::{Error, Excerpt, Result};

use self::decode::Decoder;
use self::encode::Encoder;
pub use self::map::build_map;
pub use self::options::TextOptions;
use crate::{BadValues, HiveType};

/// How a primitive value is kept in a cell. STRING and nested values are always text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Storage {
    Text,
    /// `#b`
    Binary,
}

/// Says where the field with this index is, as in `table t, row 'k', column c`.
pub type Place<'a> = &'a dyn Fn(usize) -> String;

/// Reads and writes the fields of one column.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldCodec {
    ty: HiveType,
    options: TextOptions,
    storage: Storage,
    /// The index of the first separator that a nested value may use.
    level: usize,
    /// Whether the field is part of a line in a file, and not a cell.
    in_line: bool,
}

impl FieldCodec {
    /// For a column of a text file.
    pub fn for_file(ty: &HiveType, options: &TextOptions) -> Result<Self> {
        Self::new(ty, options, Storage::Text, 1, true)
    }

    /// For a cell or a row key.
    pub fn for_cell(ty: &HiveType, options: &TextOptions, storage: Storage) -> Result<Self> {
        Self::new(ty, options, storage, 1, false)
    }

    /// For the qualifiers or values of a family that is read as a MAP, which itself counts as two levels.
    pub fn for_family_entry(ty: &HiveType, options: &TextOptions, storage: Storage) -> Result<Self> {
        Self::new(ty, options, storage, 3, false)
    }

    fn new(ty: &HiveType, options: &TextOptions, storage: Storage, level: usize, in_line: bool) -> Result<Self> {
        options.check_depth(ty, level)?;
        let storage = if ty.is_primitive() && *ty != HiveType::String { storage } else { Storage::Text };
        Ok(Self { ty: ty.clone(), options: options.clone(), storage, level, in_line })
    }

    pub fn ty(&self) -> &HiveType {
        &self.ty
    }

    pub fn options(&self) -> &TextOptions {
        &self.options
    }

    /// The storage in effect, which is text for the types that ignore `#b`.
    pub fn storage(&self) -> Storage {
        self.storage
    }

    /// Fails if the type has no form in this storage. Hive lets such a table be created, so ask only before use.
    pub fn check_usable(&self) -> Result<()> {
        if self.storage == Storage::Binary && !binary_storage::takes(&self.ty) {
            return Err(Error::Invalid(format!("{} has no binary storage: map it with #s", self.ty)));
        }
        Ok(())
    }

    /// `None` is an absent field. Each field that does not fit is reported to `bad_values`, which may fail.
    pub fn decode(&self, fields: &[Option<&[u8]>], bad_values: &BadValues, place: Place<'_>) -> Result<ArrayRef> {
        self.check_usable()?;
        let mut decoder = Decoder::new(&self.options);
        let array = match self.storage {
            Storage::Text => decoder.column(&self.ty, self.level, fields)?,
            Storage::Binary => decoder.binary_column(&self.ty, fields)?,
        };
        decoder.misfits.sort_by_key(|misfit| misfit.index);
        for misfit in &decoder.misfits {
            bad_values.report(|| {
                let (bytes, ty) = (misfit.bytes, misfit.ty);
                let mend = mend::suggest(bytes, ty, self.storage, !self.in_line && self.ty.is_primitive());
                format!("{}: {} does not fit {ty}; {mend}", place(misfit.index), Excerpt(bytes))
            })?;
        }
        Ok(array)
    }

    /// A NULL stays NULL: a file then gets [`TextOptions::null_sequence`], and a row gets no cell.
    /// A value that could not be read back is an error.
    pub fn encode(&self, array: &dyn Array, place: Place<'_>) -> Result<BinaryArray> {
        self.check_usable()?;
        if *array.data_type() != self.ty.to_arrow() {
            return Err(Error::internal(format_args!("{} arrived as {}", self.ty, array.data_type())));
        }
        if self.storage == Storage::Binary {
            return binary_storage::encode(&self.ty, array);
        }
        let mut encoder = Encoder::new(&self.options, self.in_line);
        let fields = encoder.column(&self.ty, self.level, array)?;
        if self.in_line {
            encoder.check_line(&fields);
        }
        match encoder.refusals.into_iter().min_by_key(|refusal| refusal.index) {
            Some(refusal) => Err(Error::BadValue(format!("{}: {}", place(refusal.index), refusal.problem))),
            None => Ok(fields),
        }
    }
}

/// The index of the list or map that holds the element at `index`.
fn parent_of(offsets: &[i32], index: usize) -> usize {
    offsets.partition_point(|&start| start as usize <= index) - 1
}

/// Arrow's offsets are 32 bits wide.
fn check_size(total: usize) -> Result<()> {
    i32::try_from(total).map(drop).map_err(|_| Error::Limit("one column of a batch is above 2 GiB".into()))
}
