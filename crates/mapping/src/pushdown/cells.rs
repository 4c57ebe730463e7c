//! Hints from what a predicate says of cells and of `:timestamp`.

use skep_model::{Hints, KeyRange, KeyRanges, TimeRange, ValueForm, ValueTest};
use skep_types::datetime::NANOS_PER_MILLI;
use skep_types::{HiveType, Storage};

use super::spelling::Reading;
use super::{Predicate, terms, values};
use crate::Mapping;
use crate::mapping::{CellTarget, Target};

pub fn hints(mapping: &Mapping, predicate: &Predicate, is_lenient: bool) -> Hints {
    let is_tested = |&column: &usize| matches!(mapping.targets[column], Target::Cell(_) | Target::Timestamp);
    let slots =
        (0..mapping.columns.len()).filter(is_tested).map(|column| ((column, None), &mapping.columns[column].ty));
    let mut hints = Hints::default();
    for ((column, _), set) in terms::hull(&terms::of(predicate, false, &slots.collect())) {
        match &mapping.targets[column] {
            Target::Cell(cell) => hints.values.extend(value_test(cell, &set, is_lenient)),
            _ => hints.changed = window(&mapping.columns[column].ty, &set),
        }
    }
    hints
}

/// `None` for a type whose bad values have no simple form: a test would drop them unreported.
fn value_test(cell: &CellTarget, set: &KeyRanges, is_lenient: bool) -> Option<ValueTest> {
    let reading = Reading::of(&cell.codec, true, is_lenient);
    let usual = match (reading.ty, reading.storage) {
        (ty, _) if ty.is_text() => ValueForm::Any,
        (HiveType::Binary, Storage::Binary) => ValueForm::Any,
        (HiveType::Boolean, Storage::Binary) => ValueForm::Width(1),
        (ty, Storage::Binary) if ty.is_integer() || matches!(ty, HiveType::Float | HiveType::Double) => {
            ValueForm::Width(ty.to_arrow().primitive_width()?)
        }
        (ty, Storage::Text) if ty.is_integer() => ValueForm::Digits(values::integer_bounds(ty).end().ilog10() as usize),
        _ => return None,
    };
    let spellings = reading.spell(set)?;
    let values: KeyRanges = spellings.exact.iter().map(|value| KeyRange::point(value)).chain(spellings.open).collect();
    // Where only one value is ruled out, as by `<> 'x'`, the server's work would seldom pay.
    let is_selective = values.complement().iter().any(|range| range.as_point().is_none());
    is_selective.then(|| ValueTest { family: cell.family.clone(), qualifier: cell.qualifier.clone(), values, usual })
}

fn window(ty: &HiveType, set: &KeyRanges) -> Option<TimeRange> {
    let unit = if *ty == HiveType::Timestamp { NANOS_PER_MILLI } else { 1 };
    let times: Vec<_> = values::intervals(set, i128::from(i64::MIN) * unit..=i128::from(i64::MAX - 1) * unit).collect();
    let millis = |time: &i128| time.div_euclid(unit) as i64;
    let window = TimeRange { start: millis(times.first()?.start()), end: millis(times.last()?.end()) + 1 };
    (window.start > 0 || window.end < i64::MAX).then_some(window)
}
