//! Table functions. Each gives, for an input row, an ARRAY with a STRUCT for every row that it makes.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, UInt32Array, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use skep_model::{Error, Result};
use skep_types::{Field, HiveType};

use crate::Bound;
use crate::batch::Batch;
use crate::build::{ByteColumn, Offsets, list_array, span, struct_array, struct_column, take};
use crate::call::{BIGINT, Call, Functions, INT, STRING, Signature};
use crate::collections::{element_type, item_type, row_by_row};

pub(crate) const FUNCTIONS: Functions = &[
    ("explode", explode),
    ("posexplode", posexplode),
    ("inline", inline),
    ("stack", stack),
    ("replicate_rows", replicate_rows),
    ("json_tuple", crate::json::json_tuple),
    ("parse_url_tuple", crate::url::parse_url_tuple),
];

/// The rows made for a batch: which belong to each input row, and their columns.
struct Rows {
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
    columns: Vec<ArrayRef>,
}

impl Rows {
    fn of_list(batch: &Batch) -> Result<Self> {
        let (_, offsets, items, nulls) = batch.array(0)?.as_list().clone().into_parts();
        Ok(Self { offsets, nulls, columns: vec![items] })
    }
}

fn table(
    signature: Signature,
    fields: Vec<Field>,
    make: impl Fn(Batch) -> Result<Rows> + Send + Sync + 'static,
) -> Result<Bound> {
    signature.gives(HiveType::array(HiveType::Struct(fields.clone())), move |batch| {
        let Rows { offsets, nulls, columns } = make(batch)?;
        list_array(offsets, struct_array(&fields, columns, None)?, nulls)
    })
}

fn numbered(prefix: &str, types: impl IntoIterator<Item = HiveType>) -> Vec<Field> {
    types.into_iter().enumerate().map(|(index, ty)| Field::new(format!("{prefix}{index}"), ty)).collect()
}

fn explode(call: &Call) -> Result<Bound> {
    let signature = call.takes_unchanged(1..=1)?;
    match call.ty(0).clone() {
        HiveType::Array(item) => table(signature, vec![Field::new("col", *item)], |batch| Rows::of_list(&batch)),
        HiveType::Map(key, value) => {
            table(signature, vec![Field::new("key", *key), Field::new("value", *value)], |batch| {
                let (_, offsets, entries, nulls, _) = batch.array(0)?.as_map().clone().into_parts();
                Ok(Rows { offsets, nulls, columns: entries.columns().to_vec() })
            })
        }
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

fn posexplode(call: &Call) -> Result<Bound> {
    let fields = vec![Field::new("pos", INT), Field::new("val", item_type(call)?.clone())];
    table(call.takes_unchanged(1..=1)?, fields, |batch| {
        let mut rows = Rows::of_list(&batch)?;
        let mut positions = vec![0; rows.columns[0].len()];
        for row in 0..batch.rows {
            positions[span(&rows.offsets, row)].iter_mut().zip(0..).for_each(|(slot, position)| *slot = position);
        }
        rows.columns.insert(0, Arc::new(Int32Array::from(positions)));
        Ok(rows)
    })
}

fn inline(call: &Call) -> Result<Bound> {
    let HiveType::Struct(fields) = item_type(call)? else { return Err(call.wrong_type(0, "an array of structs")) };
    table(call.takes_unchanged(1..=1)?, fields.clone(), |batch| {
        let rows = Rows::of_list(&batch)?;
        let structs = rows.columns[0].as_struct();
        let columns = (0..structs.num_columns()).map(|index| struct_column(structs, index)).collect::<Result<_>>()?;
        Ok(Rows { columns, ..rows })
    })
}

/// Deals the values out to a constant number of rows, and fills the last with NULLs.
fn stack(call: &Call) -> Result<Bound> {
    call.expect_count(2..)?;
    let height = usize::try_from(call.required_int(0)?).ok().filter(|height| (1..=1 << 16).contains(height));
    let height = height.ok_or_else(|| call.wrong_type(0, "from 1 to 65536"))?;
    let (count, width) = (call.len(), (call.len() - 1).div_ceil(height));
    let types =
        (1..=width).map(|first| element_type(call, (first..count).step_by(width))).collect::<Result<Vec<_>>>()?;
    let signature = Signature([INT].into_iter().chain(types.iter().cycle().cloned()).take(count).collect());
    table(signature, numbered("col", types.clone()), move |batch| {
        let offsets = Offsets::even(batch.rows, height)?;
        let mut values = batch.values[1..].to_vec();
        let null = |index: usize| crate::Value::Scalar(new_null_array(&types[index % width].to_arrow(), 1));
        values.extend((values.len()..height * width).map(null));
        let filled = Batch { values: &values, ..batch };
        let column = |(first, ty)| row_by_row(&filled, (first..values.len()).step_by(width), ty);
        Ok(Rows { offsets, nulls: None, columns: types.iter().enumerate().map(column).collect::<Result<_>>()? })
    })
}

/// Repeats all its arguments as often as the first says.
fn replicate_rows(call: &Call) -> Result<Bound> {
    call.expect_count(2..)?;
    let types: Vec<_> = [BIGINT].into_iter().chain(call.types().into_iter().skip(1)).collect();
    table(call.takes(&types)?, numbered("col", types), |batch| {
        let batch = batch.skipping_nulls_of(1);
        let (counts, mut offsets, mut sources) = (batch.numbers::<i64>(0), Offsets::new(batch.rows), Vec::new());
        for row in 0..batch.rows {
            let end = sources.len() + if batch.skips(row) { 0 } else { counts.at(row).max(0) as usize };
            if end > 1 << 26 {
                return Err(Error::Limit("replicate_rows makes more than 2^26 rows of one batch".into()));
            }
            offsets.end(end)?;
            sources.resize(end, row as u32);
        }
        let sources = UInt32Array::from(sources);
        let columns =
            (0..batch.values.len()).map(|index| take(&batch.array(index)?, &sources)).collect::<Result<_>>()?;
        Ok(Rows { offsets: offsets.finish(), nulls: None, columns })
    })
}

/// Binds a function of a text and some names that makes one row, with a STRING for each name.
/// `fill` ends one value in each column for every row.
pub(crate) fn tuple(
    call: &Call,
    fill: impl Fn(&Batch, &mut [ByteColumn]) -> Result<()> + Send + Sync + 'static,
) -> Result<Bound> {
    table(call.takes_many(2, &STRING)?, numbered("c", (1..call.len()).map(|_| STRING)), move |batch| {
        let mut columns: Vec<_> = (1..batch.values.len()).map(|_| ByteColumn::new(batch.rows, 0)).collect();
        fill(&batch, &mut columns)?;
        let columns = columns.into_iter().map(|column| column.finish(&STRING)).collect::<Result<_>>()?;
        Ok(Rows { offsets: Offsets::even(batch.rows, 1)?, nulls: None, columns })
    })
}
