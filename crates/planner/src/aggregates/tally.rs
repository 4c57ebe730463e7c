//! The one primitive aggregate that DataFusion lacks: each distinct value with its count, in the order first seen.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field as ArrowField, Fields, Int64Type};
use arrow::row::{RowConverter, SortField};
use datafusion::common::hash_utils::RandomState;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use skep_types::{Field, HiveType};

use super::finish::list_of;

pub(super) fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(TallyFunction(Signature::any(1, Volatility::Immutable))))
}

/// Also the type of the partial state.
pub(super) fn result_type(value: &HiveType) -> HiveType {
    HiveType::array(HiveType::Struct(vec![Field::new("value", value.clone()), Field::new("count", HiveType::BigInt)]))
}

fn entry_fields(value: &DataType) -> Fields {
    vec![ArrowField::new("value", value.clone(), true), ArrowField::new("count", DataType::Int64, true)].into()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TallyFunction(Signature);

impl AggregateUDFImpl for TallyFunction {
    fn name(&self) -> &str {
        "tally"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(DataType::new_list(DataType::Struct(entry_fields(&arguments[0])), true))
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Tally::new(call.expr_fields[0].data_type())?))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Tally::new(call.expr_fields[0].data_type())?))
    }
}

#[derive(Debug)]
struct Tally {
    value_type: DataType,
    converter: RowConverter,
    /// Numbers the distinct values of all groups, in Arrow's row format.
    values: HashMap<Arc<[u8]>, usize, RandomState>,
    by_number: Vec<Arc<[u8]>>,
    value_bytes: usize,
    /// By group and number of the value.
    entries: HashMap<(usize, usize), Entry, RandomState>,
    additions: u64,
    groups: usize,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    first_seen: u64,
    count: i64,
}

impl Tally {
    fn new(value_type: &DataType) -> Result<Self> {
        Ok(Self {
            value_type: value_type.clone(),
            converter: RowConverter::new(vec![SortField::new(value_type.clone())])?,
            values: HashMap::default(),
            by_number: Vec::new(),
            value_bytes: 0,
            entries: HashMap::default(),
            additions: 0,
            groups: 1,
        })
    }

    /// Each change is an index into `values`, a group, and a count, which is negative for a row that leaves a window.
    fn change(&mut self, values: &ArrayRef, changes: impl Iterator<Item = (usize, usize, i64)>) -> Result<()> {
        let rows = self.converter.convert_columns(std::slice::from_ref(values))?;
        for (index, group, count) in changes.filter(|&(index, ..)| values.is_valid(index)) {
            let key = (group, self.number(rows.row(index).data()));
            self.additions += 1;
            let entry = self.entries.entry(key).or_insert(Entry { first_seen: self.additions, count: 0 });
            entry.count += count;
            if entry.count == 0 {
                self.entries.remove(&key);
            }
        }
        Ok(())
    }

    fn number(&mut self, value: &[u8]) -> usize {
        self.values.get(value).copied().unwrap_or_else(|| {
            let (value, number) = (Arc::<[u8]>::from(value), self.by_number.len());
            self.value_bytes += value.len() + 2 * size_of::<usize>();
            self.values.insert(value.clone(), number);
            self.by_number.push(value);
            number
        })
    }

    fn merge(&mut self, tallies: &ArrayRef, group_of: impl Fn(usize) -> usize) -> Result<()> {
        let tallies = tallies.as_list::<i32>();
        let entries = tallies.values().as_struct();
        // A sliced list still holds the entries of all its rows.
        let (first, last) = (tallies.offsets()[0] as usize, tallies.offsets()[tallies.len()] as usize);
        let counts = entries.column(1).as_primitive::<Int64Type>();
        let changes = tallies.offsets().windows(2).enumerate().flat_map(|(row, ends)| {
            let group = group_of(row);
            (ends[0] as usize..ends[1] as usize).map(move |entry| (entry - first, group, counts.value(entry)))
        });
        self.change(&entries.column(0).slice(first, last - first), changes)
    }

    /// The tallies of the first `groups` groups.
    fn tallies(&self, groups: usize) -> Result<ArrayRef> {
        let mut entries: Vec<_> = self.entries.iter().filter(|((group, _), _)| *group < groups).collect();
        entries.sort_unstable_by_key(|((group, _), entry)| (*group, entry.first_seen));
        let mut lengths = vec![0; groups];
        entries.iter().for_each(|((group, _), _)| lengths[*group] += 1);
        let parser = self.converter.parser();
        let values = self
            .converter
            .convert_rows(entries.iter().map(|((_, number), _)| parser.parse(&self.by_number[*number])))?;
        Ok(self.assemble(lengths, values[0].clone(), entries.iter().map(|(_, entry)| entry.count).collect()))
    }

    fn assemble(&self, lengths: Vec<usize>, values: ArrayRef, counts: Vec<i64>) -> ArrayRef {
        let entries =
            StructArray::new(entry_fields(&self.value_type), vec![values, Arc::new(Int64Array::from(counts))], None);
        list_of(OffsetBuffer::from_lengths(lengths), Arc::new(entries), None)
    }

    fn bytes(&self) -> usize {
        self.value_bytes
            + self.values.capacity() * size_of::<(Arc<[u8]>, usize)>()
            + self.by_number.capacity() * size_of::<Arc<[u8]>>()
            + self.entries.capacity() * size_of::<((usize, usize), Entry)>()
    }
}

impl GroupsAccumulator for Tally {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        total: usize,
    ) -> Result<()> {
        self.groups = total;
        self.change(&values[0], groups.iter().enumerate().map(|(index, &group)| (index, group, 1)))
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], total: usize) -> Result<()> {
        self.groups = total;
        self.merge(&states[0], |row| groups[row])
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        let emitted = match emit_to {
            EmitTo::All => self.groups,
            EmitTo::First(groups) => groups,
        };
        let tallies = self.tallies(emitted)?;
        // Starting afresh frees the values that only the emitted groups held.
        let old = std::mem::replace(self, Self::new(&self.value_type)?);
        (self.groups, self.additions) = (old.groups - emitted, old.additions);
        for ((group, number), entry) in old.entries.into_iter().filter(|((group, _), _)| *group >= emitted) {
            let number = self.number(&old.by_number[number]);
            self.entries.insert((group - emitted, number), entry);
        }
        Ok(tallies)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![GroupsAccumulator::evaluate(self, emit_to)?])
    }

    fn convert_to_state(&self, values: &[ArrayRef], _: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows = values[0].len();
        Ok(vec![self.assemble(vec![1; rows], values[0].clone(), vec![1; rows])])
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}

impl Accumulator for Tally {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], (0..values[0].len()).map(|index| (index, 0, 1)))
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.change(&values[0], (0..values[0].len()).map(|index| (index, 0, -1)))
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.merge(&states[0], |_| 0)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.tallies(1)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![Accumulator::evaluate(self)?])
    }

    fn size(&self) -> usize {
        self.bytes()
    }
}
