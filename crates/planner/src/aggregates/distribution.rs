//! Percentiles and histograms, from a tally of doubles.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use skep_functions::Context;
use skep_model::{Error, Result};
use skep_types::{Field, HiveType};

use super::finish::list_of;
use crate::typed::Typed;

/// A value and how often it occurs.
type Bin = (f64, f64);

/// The bins of each row of a tally, in the order that their values were first seen.
fn bins_of(tallies: &ArrayRef) -> impl Iterator<Item = Vec<Bin>> {
    let tallies = tallies.as_list::<i32>();
    let entries = tallies.values().as_struct();
    let (values, counts) =
        (entries.column(0).as_primitive::<Float64Type>(), entries.column(1).as_primitive::<Int64Type>());
    let bin = move |entry: i32| (values.value(entry as usize), counts.value(entry as usize) as f64);
    tallies.offsets().windows(2).map(move |ends| (ends[0]..ends[1]).map(bin).collect())
}

/// Lists that are NULL where they are empty.
fn lists(lengths: Vec<usize>, elements: ArrayRef) -> ArrayRef {
    let nulls = NullBuffer::from_iter(lengths.iter().map(|&length| length > 0));
    list_of(OffsetBuffer::from_lengths(lengths), elements, Some(nulls))
}

/// `percentile` if `is_exact`, else `percentile_approx`. The latter equals Hive's up to Hive's number of bins, and
/// beyond that is what Hive approximates.
pub(super) fn percentile(tally: Typed, shares: Typed, is_exact: bool, context: &Context) -> Result<Typed> {
    let is_list = matches!(shares.ty, HiveType::Array(_));
    let ty = if is_list { HiveType::array(HiveType::Double) } else { HiveType::Double };
    let shares = shares.cast(&ty, context)?;
    let wanted: Option<Vec<f64>> = match shares.constant() {
        Some(ScalarValue::Float64(share)) => share.map(|share| vec![share]),
        Some(ScalarValue::List(list)) if list.is_valid(0) => {
            list.value(0).as_primitive::<Float64Type>().iter().collect()
        }
        _ => None,
    };
    let wanted = wanted.filter(|shares| shares.iter().all(|share| (0.0..=1.0).contains(share)));
    let wanted = wanted
        .ok_or_else(|| Error::Invalid("a percentile must be a constant from 0 to 1, or an array of them".into()))?;

    let (name, value_at): (_, fn(&[Bin], f64) -> f64) =
        if is_exact { ("percentile", between_ranks) } else { ("percentile_approx", within_bin) };
    Ok(Typed::internal(name, vec![tally, shares], ty, move |columns| {
        let (mut results, mut lengths) = (Vec::new(), Vec::new());
        for mut bins in bins_of(&columns[0]) {
            bins.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            (1..bins.len()).for_each(|index| bins[index].1 += bins[index - 1].1);
            if !bins.is_empty() {
                results.extend(wanted.iter().map(|&share| Some(value_at(&bins, share))));
            } else if !is_list {
                results.push(None);
            }
            lengths.push(if bins.is_empty() { 0 } else { wanted.len() });
        }
        let results = Arc::new(Float64Array::from(results));
        Ok(if is_list { lists(lengths, results) } else { results })
    }))
}

/// The index of the first bin whose running count reaches `rank`.
fn reaching(running: &[Bin], rank: f64) -> usize {
    running.partition_point(|bin| bin.1 < rank).min(running.len() - 1)
}

fn between_ranks(running: &[Bin], share: f64) -> f64 {
    let position = (running[running.len() - 1].1 - 1.0) * share;
    let (lower, higher) = (position.floor(), position.ceil());
    let [low, high] = [lower, higher].map(|rank| running[reaching(running, rank + 1.0)].0);
    if low == high { low } else { (higher - position) * low + (position - lower) * high }
}

fn within_bin(running: &[Bin], share: f64) -> f64 {
    let total = running[running.len() - 1].1;
    match running.partition_point(|bin| bin.1 / total < share) {
        0 => running[0].0,
        index => {
            let (before, bin) = (running[index - 1], running[index]);
            before.0 + (share * total - before.1) * (bin.0 - before.0) / (bin.1 - before.1)
        }
    }
}

/// `histogram_numeric`: whenever there are too many bins, the nearest two merge at their weighted mean.
pub(super) fn histogram(tally: Typed, bins: Typed) -> Result<Typed> {
    let Some(&ScalarValue::Int32(Some(limit @ 2..))) = bins.constant() else {
        return Err(Error::Invalid("histogram_numeric needs a constant number of bins, at least 2".into()));
    };
    let fields = ["x", "y"].map(|name| Field::new(name, HiveType::Double));
    let ty = HiveType::array(HiveType::Struct(fields.to_vec()));
    Ok(Typed::internal("histogram_numeric", vec![tally, bins], ty, move |columns| {
        let histograms: Vec<_> = bins_of(&columns[0]).map(|bins| merge_bins(bins, limit as usize)).collect();
        let (centres, heights): (Vec<f64>, Vec<f64>) = histograms.iter().flatten().copied().unzip();
        let columns = [centres, heights].map(|values| Arc::new(Float64Array::from(values)) as ArrayRef);
        let bins = StructArray::new(fields.iter().map(Field::to_arrow).collect(), columns.into(), None);
        Ok(lists(histograms.iter().map(Vec::len).collect(), Arc::new(bins)))
    }))
}

fn merge_bins(values: Vec<Bin>, limit: usize) -> Vec<Bin> {
    let mut bins: Vec<Bin> = Vec::new();
    for value in values {
        bins.insert(bins.partition_point(|bin| bin.0 < value.0), value);
        let gap = |&index: &usize| bins[index].0 - bins[index - 1].0;
        if bins.len() > limit
            && let Some(nearest) = (1..bins.len()).min_by(|a, b| gap(a).total_cmp(&gap(b)))
        {
            let (high, low) = (bins.remove(nearest), &mut bins[nearest - 1]);
            let count = low.1 + high.1;
            *low = (low.0 * (low.1 / count) + high.0 / count * high.1, count);
        }
    }
    bins
}
