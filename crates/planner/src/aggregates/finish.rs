//! Kernels before and after the primitive aggregates.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, Decimal128Array, Float64Array, ListArray, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::{Decimal256Type, Field, Float64Type, Int64Type, i256};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::logical_expr::Expr;
use skep_model::Result;
use skep_types::{HiveType, decimal};

use crate::error::Planning;
use crate::typed::Typed;

pub(super) fn list_of(offsets: OffsetBuffer<i32>, elements: ArrayRef, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(ListArray::new(
        Arc::new(Field::new_list_field(elements.data_type().clone(), true)),
        offsets,
        elements,
        nulls,
    ))
}

/// Bytes that are equal exactly where the rows are.
fn encode(columns: &[ArrayRef]) -> Result<Rows> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    RowConverter::new(fields).and_then(|converter| converter.convert_columns(columns)).planned()
}

/// One value for several, NULL if any of them is.
pub(super) fn row_key(values: Vec<Typed>) -> Typed {
    Typed::internal("row_key", values, HiveType::Binary, |columns| {
        let nulls = columns.iter().fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls()));
        let (offsets, bytes, _) = encode(columns)?.try_into_binary().planned()?.into_parts();
        Ok(Arc::new(BinaryArray::new(offsets, bytes, nulls)))
    })
}

/// Hive collects no values into an empty array, where DataFusion gives NULL.
pub(super) fn list(collected: Typed) -> Typed {
    let ty = collected.ty.clone();
    Typed::internal("or_empty", vec![collected], ty, |columns| match columns[0].as_list() {
        lists if lists.null_count() == 0 => Ok(list_of(lists.offsets().clone(), lists.values().clone(), None)),
        lists => retain(lists, |_, _| true),
    })
}

/// Keeps the first of each array's equal elements.
pub(super) fn distinct_elements(collected: Typed) -> Typed {
    let ty = collected.ty.clone();
    Typed::internal("distinct_elements", vec![collected], ty, |columns| {
        let lists = columns[0].as_list();
        let elements = encode(std::slice::from_ref(lists.values()))?;
        let mut seen = HashSet::new();
        retain(lists, |row, element| seen.insert((row, elements.row(element))))
    })
}

/// A NULL array becomes an empty one.
fn retain(lists: &ListArray, mut is_kept: impl FnMut(usize, usize) -> bool) -> Result<ArrayRef> {
    let mut kept = Vec::new();
    let lengths = lists.offsets().windows(2).enumerate().map(|(row, ends)| {
        let before = kept.len();
        kept.extend(
            (ends[0] as u32..ends[1] as u32).filter(|&element| lists.is_valid(row) && is_kept(row, element as usize)),
        );
        kept.len() - before
    });
    let offsets = OffsetBuffer::from_lengths(lengths);
    Ok(list_of(offsets, take(lists.values(), &UInt32Array::from(kept), None).planned()?, None))
}

pub(super) fn tallied_values(tally: Typed, element: &HiveType) -> Typed {
    Typed::internal("tallied_values", vec![tally], HiveType::array(element.clone()), |columns| {
        let tallies = columns[0].as_list::<i32>();
        Ok(list_of(tallies.offsets().clone(), tallies.values().as_struct().column(0).clone(), None))
    })
}

/// A 256-bit sum at `scale` over a count, rounded half up to the precision and scale of `result`. NULL if too large.
pub(super) fn decimal_quotient(sum: Expr, count: Expr, scale: u8, result: (u8, u8)) -> Typed {
    let (precision, result_scale) = result;
    let ty = HiveType::Decimal { precision, scale: result_scale };
    let data_type = ty.to_arrow();
    let arguments = vec![
        Typed::new(sum, HiveType::Decimal { precision: decimal::MAX_PRECISION, scale }),
        Typed::new(count, HiveType::BigInt),
    ];
    let factor = i256::from_i128(decimal::power_of_ten(result_scale - scale));
    Typed::internal("decimal_quotient", arguments, ty, move |columns| {
        let quotient = |(sum, count): (Option<i256>, Option<i64>)| {
            let (dividend, divisor) = (sum?.checked_mul(factor)?, i256::from(count?));
            let half = i256::from(count? / 2) * dividend.signum();
            dividend.checked_add(half)?.checked_div(divisor)?.to_i128().filter(|&value| decimal::fits(value, precision))
        };
        let pairs = columns[0].as_primitive::<Decimal256Type>().iter().zip(columns[1].as_primitive::<Int64Type>());
        Ok(Arc::new(pairs.map(quotient).collect::<Decimal128Array>().with_data_type(data_type.clone())))
    })
}

pub(super) fn zero_if_unreadable(text: Typed, number: Typed) -> Typed {
    Typed::internal("zero_if_unreadable", vec![text, number], HiveType::Double, |columns| {
        let numbers = columns[1].as_primitive::<Float64Type>().iter().map(|number| number.unwrap_or(0.0));
        Ok(Arc::new(Float64Array::new(numbers.collect(), columns[0].nulls().cloned())))
    })
}

/// The sum of squared deviations over its divisor. Rounding can take the first below zero.
pub(super) fn variance(spread_and_divisor: Vec<Typed>) -> Typed {
    Typed::internal("variance", spread_and_divisor, HiveType::Double, |columns| {
        let variance = |(spread, divisor): (Option<f64>, Option<f64>)| {
            let variance = spread? / divisor.filter(|&divisor| divisor > 0.0)?;
            Some(if variance < 0.0 { 0.0 } else { variance })
        };
        let pairs = columns[0].as_primitive::<Float64Type>().iter().zip(columns[1].as_primitive::<Float64Type>());
        Ok(Arc::new(pairs.map(variance).collect::<Float64Array>()))
    })
}

/// Flips all but the sign of a negative double's bits, so that integers order as the doubles do. Its own inverse.
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

pub(super) fn ordered_bits(double: Typed) -> Typed {
    Typed::internal("ordered_bits", vec![double], HiveType::BigInt, |columns| {
        let bits = |value: f64| if value.is_nan() { i64::MAX } else { flip_negative(value.to_bits() as i64) };
        Ok(Arc::new(columns[0].as_primitive::<Float64Type>().unary::<_, Int64Type>(bits)))
    })
}

pub(super) fn from_ordered_bits(bits: Typed) -> Typed {
    Typed::internal("from_ordered_bits", vec![bits], HiveType::Double, |columns| {
        let double = |bits| f64::from_bits(flip_negative(bits) as u64);
        Ok(Arc::new(columns[0].as_primitive::<Int64Type>().unary::<_, Float64Type>(double)))
    })
}
