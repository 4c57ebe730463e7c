//! What Parquet and ORC share: their options, and matching a file's columns to the table's.

use arrow::array::{ArrayRef, new_null_array};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, HiveType};

use crate::Storage;
use crate::convert::{Conformer, leaf_types};
use crate::format::Settings;
use crate::scan::{Request, Rows};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columnar {
    /// In upper case. It is looked up late, so that an unknown one does not stop reading.
    pub compression: String,
    /// The most that a stripe or row group should take.
    pub block_bytes: usize,
    by_position: bool,
    time_zone: String,
}

/// The names of a format's settings, and their defaults.
pub struct OptionNames {
    pub compression: (&'static [&'static str], &'static str),
    pub block_bytes: (&'static str, usize),
    pub by_position: &'static str,
}

impl Columnar {
    pub fn new(settings: &Settings<'_>, names: &OptionNames) -> Result<Self> {
        let compression = settings.any(names.compression.0);
        let block_bytes = settings.property(names.block_bytes.0)?.or(settings.session.parse(names.block_bytes.0)?);
        Ok(Self {
            compression: compression.as_deref().unwrap_or(names.compression.1).trim().to_ascii_uppercase(),
            block_bytes: block_bytes.unwrap_or(names.block_bytes.1),
            by_position: settings.is_on(&[names.by_position]),
            time_zone: skep_functions::session_zone(settings.session),
        })
    }

    /// The reader's own, which applies where a file does not name its writer's.
    pub fn time_zone(&self) -> &str {
        &self.time_zone
    }

    /// For files in which only the changes of a zone's offset matter, so that a fixed one is as good as UTC.
    pub fn named_zone(&self) -> Tz {
        self.time_zone.parse().unwrap_or(Tz::UTC)
    }
}

pub fn check_columns(storage: Storage, columns: &[Field]) -> Result<()> {
    let is_lacking =
        |ty: &&HiveType| matches!(ty, HiveType::Void | HiveType::IntervalYearMonth | HiveType::IntervalDayTime);
    columns.iter().try_for_each(|column| match leaf_types(&column.ty).into_iter().find(is_lacking) {
        Some(ty) => {
            Err(Error::Unsupported(format!("the type {ty} of the column {} in {}", column.name, storage.name())))
        }
        None => Ok(()),
    })
}

/// Where in a file each wanted column is.
pub struct ColumnMatch {
    file: String,
    conformer: Conformer,
    /// With the index and type of the file's column, if there is one.
    columns: Vec<(Field, Option<(usize, HiveType)>)>,
    /// The file's columns to read, ascending.
    sources: Vec<usize>,
}

impl ColumnMatch {
    /// `names` are those of the file's columns, and `type_of` gives the type of one.
    pub fn new(
        options: &Columnar,
        request: &Request,
        names: &[&str],
        type_of: impl Fn(usize) -> Result<HiveType>,
    ) -> Result<Self> {
        let file = request.file.name().to_owned();
        let conformer = Conformer { by_position: options.by_position, bad_values: request.context.bad_values.clone() };
        let find = |position| conformer.find(names, position, &request.columns[position]);
        if request.split.range.start == 0
            && !names.is_empty()
            && (0..request.columns.len()).all(|at| find(at).is_none())
        {
            let names = names.join(", ");
            let describe = || format!("{file} has none of the table's columns, but {}", Excerpt(names.as_bytes()));
            conformer.bad_values.report(describe)?;
        }
        let mut columns = Vec::new();
        for (&position, column) in request.wanted.iter().zip(request.wanted_columns()) {
            let source = find(position).map(|index| type_of(index).map(|ty| (index, ty))).transpose()?;
            if let Some((_, own)) = source.as_ref().filter(|(_, own)| !conformer.can_convert(own, &column.ty)) {
                let Field { name, ty } = column;
                return Err(Error::Invalid(format!("the column {name} is {ty} in the table, but {own} in {file}")));
            }
            columns.push((column.clone(), source));
        }
        let mut sources = Vec::from_iter(columns.iter().filter_map(|(_, source)| Some(source.as_ref()?.0)));
        sources.sort_unstable();
        sources.dedup();
        Ok(Self { file, conformer, columns, sources })
    }

    pub fn sources(&self) -> &[usize] {
        &self.sources
    }

    /// Turns rows with an array for each of [`Self::sources`] into the table's. `rows_before` counts from the file's start.
    pub fn conform(&self, rows: Rows, rows_before: u64) -> Result<Rows> {
        let column = |(column, source): &(Field, Option<(usize, HiveType)>)| -> Result<ArrayRef> {
            let Some((index, ty)) = source else { return Ok(new_null_array(&column.ty.to_arrow(), rows.count)) };
            let place = |row| format!("{}, row {}, column {}", self.file, rows_before + row as u64 + 1, column.name);
            let array = &rows.arrays[self.sources.partition_point(|other| other < index)];
            self.conformer.convert(array, ty, &column.ty, &place)
        };
        Ok(Rows { arrays: self.columns.iter().map(column).collect::<Result<_>>()?, ..rows })
    }
}
