//! Opens a file by its tail, and fetches the streams of the wanted columns a stripe at a time.

mod column;
mod input;
mod runs;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::ArrayRef;
use chrono_tz::Tz;
use prost::Message;
use skep_fs::{RandomRead, read_ranges};
use skep_model::{Error, Excerpt, Result};
use skep_types::HiveType;

use self::column::{ColumnReader, StripeStreams};
use self::input::Framing;
use crate::proto::{self, StreamKind, TypeKind};
use crate::{Compression, Damage, MAGIC, schema};

/// Usually enough for the footer too, which saves a read.
const TAIL_BYTES: u64 = 16 << 10;
const DEFAULT_BLOCK_SIZE: u64 = 256 << 10;
/// The most that a chunk's header can express.
const MAX_BLOCK_SIZE: u64 = 1 << 23;
const TRANSACTIONAL_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

pub struct OrcFile {
    file: Arc<dyn RandomRead>,
    framing: Framing,
    footer: proto::Footer,
}

impl OrcFile {
    pub async fn open(file: Arc<dyn RandomRead>) -> Result<Self> {
        let name = file.name();
        let tail_start = file.len().saturating_sub(TAIL_BYTES);
        let tail = file.read_range(tail_start..file.len()).await?;
        let Some((postscript, postscript_length)) = postscript(&tail) else {
            let problem = match file.read_range(0..file.len().min(MAGIC.len() as u64)).await? == MAGIC {
                true => "it does not end as an ORC file does, so it may be cut short",
                false => "it is not an ORC file",
            };
            return Err(Error::corrupt(name, file.len(), problem));
        };
        let unsupported = |feature: &str| Error::Unsupported(format!("{feature}, which {name} has,"));
        let compression = Compression::from_number(postscript.compression)
            .ok_or_else(|| unsupported(&format!("ORC compression number {}", postscript.compression)))?;
        if postscript.version.first().is_some_and(|&major| major > 0) {
            return Err(unsupported("a version of ORC after 0.12"));
        }

        let footer_end = file.len() - postscript_length;
        let damaged = |problem| Error::corrupt(name, footer_end, problem);
        let block_size = postscript.block_size.filter(|&size| size > 0).unwrap_or(DEFAULT_BLOCK_SIZE);
        let framing = Framing { compression, block_size: block_size.min(MAX_BLOCK_SIZE) as usize };
        let footer_start = footer_end.checked_sub(postscript.footer_length);
        let footer_start = footer_start.ok_or_else(|| damaged("its footer is longer than the file"))?;
        let footer = match footer_start.checked_sub(tail_start) {
            Some(start) => tail.slice(start as usize..(footer_end - tail_start) as usize),
            None => file.read_range(footer_start..footer_end).await?,
        };
        let footer: proto::Footer = framing.message(footer).map_err(damaged)?;
        schema::check(&footer.types).and_then(|()| check_stripes(&footer, footer_start)).map_err(damaged)?;

        let row = &footer.types[0];
        if row.kind != TypeKind::Struct as i32 {
            return Err(unsupported("an ORC row that is not a struct"));
        } else if footer.encryption.is_some() {
            return Err(unsupported("ORC encryption"));
        } else if row
            .field_names
            .iter()
            .map(|name| name.to_lowercase())
            .eq(TRANSACTIONAL_COLUMNS.map(str::to_lowercase))
        {
            return Err(unsupported("the transactional (ACID) layout of ORC"));
        }
        Ok(Self { file, framing, footer })
    }

    pub fn column_names(&self) -> &[String] {
        &self.footer.types[0].field_names
    }

    /// A VARCHAR is given as a STRING.
    pub fn column_type(&self, column: usize) -> Result<HiveType> {
        schema::hive_type(&self.footer.types, self.footer.types[0].children[column]).map_err(|feature| {
            let name = Excerpt(self.column_names()[column].as_bytes());
            Error::Unsupported(format!("{feature}, which the column {name} of {} has,", self.file.name()))
        })
    }

    /// The offset and number of rows of each stripe.
    pub fn stripes(&self) -> impl Iterator<Item = (u64, u64)> {
        self.footer.stripes.iter().map(|stripe| (stripe.offset, stripe.rows))
    }

    /// Fetches some columns of a stripe. `default_zone` stands in where an old writer did not name its own.
    pub async fn read_stripe(&self, stripe: usize, columns: &[usize], default_zone: Tz) -> Result<StripeReader> {
        let stripe = self.footer.stripes[stripe];
        let mut reader = StripeReader { file: self.file.clone(), offset: stripe.offset, columns: Vec::new() };
        if columns.is_empty() {
            return Ok(reader);
        }
        let footer_start = stripe.offset + stripe.index_length + stripe.data_length;
        let damaged = |problem| Error::corrupt(self.file.name(), footer_start, problem);
        let footer = self.file.read_range(footer_start..footer_start + stripe.footer_length).await?;
        let footer: proto::StripeFooter = self.framing.message(footer).map_err(damaged)?;

        let first_ids = &self.footer.types[0].children;
        let mut is_wanted = vec![false; self.footer.types.len()];
        for &column in columns {
            let end = first_ids.get(column + 1).map_or(is_wanted.len(), |&id| id as usize);
            is_wanted[first_ids[column] as usize..end].fill(true);
        }
        let (mut keys, mut ranges, mut offset) = (Vec::new(), Vec::new(), stripe.offset);
        for stream in &footer.streams {
            let range = offset..offset.saturating_add(stream.length);
            offset = range.end;
            let kind = StreamKind::try_from(stream.kind).ok().filter(|&kind| kind != StreamKind::RowIndex);
            if let (Some(kind), Some(true)) = (kind, is_wanted.get(stream.column as usize)) {
                keys.push((stream.column, kind));
                ranges.push(range);
            }
        }
        if offset != footer_start {
            return Err(damaged("the streams of a stripe do not fill it"));
        }
        let mut types = self.footer.types.iter().zip(&is_wanted);
        let zone = match &footer.time_zone {
            Some(name) if types.any(|(ty, &wanted)| wanted && ty.kind == TypeKind::Timestamp as i32) => {
                self.zone(name)?
            }
            _ => default_zone,
        };
        let streams = HashMap::from_iter(keys.into_iter().zip(read_ranges(&*self.file, &ranges).await?));
        let streams = StripeStreams { streams, encodings: footer.encodings, framing: self.framing, zone };
        for &column in columns {
            let name = &self.column_names()[column];
            let decoder = ColumnReader::new(&self.column_type(column)?, &mut { first_ids[column] }, &streams);
            let decoder = decoder.map_err(|problem| damaged_column(&*self.file, stripe.offset, name, problem))?;
            reader.columns.push((name.clone(), decoder));
        }
        Ok(reader)
    }

    fn zone(&self, name: &str) -> Result<Tz> {
        // A fixed offset, such as Java's GMT+08:00, moves the base and the values alike.
        if name.starts_with("GMT") {
            return Ok(Tz::UTC);
        }
        name.parse().map_err(|_| {
            Error::Unsupported(format!("the time zone {}, which {} has,", Excerpt(name.as_bytes()), self.file.name()))
        })
    }
}

/// Decodes a stripe from its first row to its last.
pub struct StripeReader {
    file: Arc<dyn RandomRead>,
    offset: u64,
    columns: Vec<(String, ColumnReader)>,
}

impl StripeReader {
    /// The next `rows` values of each column. The stripe must have that many left.
    pub fn read(&mut self, rows: usize) -> Result<Vec<ArrayRef>> {
        let arrays = self.columns.iter_mut().map(|(name, column)| {
            column.read(rows).map_err(|problem| damaged_column(&*self.file, self.offset, name, problem))
        });
        arrays.collect()
    }
}

fn damaged_column(file: &dyn RandomRead, offset: u64, column: &str, problem: Damage) -> Error {
    Error::corrupt(file.name(), offset, format_args!("in the column {}, {problem}", Excerpt(column.as_bytes())))
}

/// The postscript and the bytes that it takes, its length byte included.
fn postscript(tail: &[u8]) -> Option<(proto::PostScript, u64)> {
    let (&length, before) = tail.split_last()?;
    let postscript = proto::PostScript::decode(&before[before.len().checked_sub(length.into())?..]).ok()?;
    // Hive 0.11 wrote no magic here.
    let is_orc = postscript.magic.as_ref().map_or(postscript.version == [0, 11], |magic| magic == MAGIC);
    is_orc.then_some((postscript, u64::from(length) + 1))
}

fn check_stripes(footer: &proto::Footer, footer_start: u64) -> Result<(), Damage> {
    let (mut end, mut rows) = (0, 0u64);
    for stripe in &footer.stripes {
        if stripe.offset < end {
            return Err("its stripes overlap");
        }
        let lengths = [stripe.index_length, stripe.data_length, stripe.footer_length];
        end = lengths.into_iter().fold(stripe.offset, u64::saturating_add);
        rows = rows.saturating_add(stripe.rows);
    }
    if end > footer_start {
        return Err("its stripes reach past its footer");
    }
    (rows == footer.rows).then_some(()).ok_or("its stripes do not add up to its number of rows")
}
