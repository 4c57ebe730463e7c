//! A predicate as a disjunction of terms.

use std::collections::BTreeMap;

use skep_model::{KeyRange, KeyRanges};
use skep_types::HiveType;

use super::{Comparison, MAX_PRODUCT, Operand, Predicate, values};

/// A column, and perhaps a field of it.
pub type Slot = (usize, Option<usize>);

/// Holds where each of these slots is not NULL and has a value in its set. With no slot, it always holds.
pub type Term = BTreeMap<Slot, KeyRanges>;

/// Terms of which one holds wherever the predicate is true, or, if `negated`, false. Only `slots` are of interest.
pub fn of(predicate: &Predicate, negated: bool, slots: &BTreeMap<Slot, &HiveType>) -> Vec<Term> {
    let atom = |operand: &Operand, set: &dyn Fn(&HiveType) -> Option<KeyRanges>| {
        let slot = (operand.column, operand.field);
        match slots.get(&slot).and_then(|ty| set(ty)) {
            Some(set) if set.is_empty() => Vec::new(),
            set => vec![set.map(|set| (slot, set)).into_iter().collect()],
        }
    };
    let compared = |operand: &Operand, comparison: Comparison, constants| {
        let comparison = if negated { comparison.negated() } else { comparison };
        atom(operand, &|ty| values::compared(ty, operand.leading, comparison, constants))
    };
    match predicate {
        Predicate::Not(inner) => skep_hiveql::with_stack(|| of(inner, !negated, slots)),
        Predicate::And(children) | Predicate::Or(children) => {
            let children = children.iter().map(|child| skep_hiveql::with_stack(|| of(child, negated, slots)));
            if matches!(predicate, Predicate::And(_)) == negated { any(children.flatten()) } else { all(children) }
        }
        Predicate::Compare(operand, comparison, constant) => {
            compared(operand, *comparison, std::slice::from_ref(constant))
        }
        Predicate::In(operand, constants) => compared(operand, Comparison::Eq, constants),
        Predicate::Prefix(operand, prefix) => atom(operand, &|ty| {
            let set = KeyRanges::from(KeyRange::prefix(prefix.as_bytes()));
            let is_known = ty.is_text() && operand.leading.is_none_or(|length| prefix.chars().count() <= length);
            is_known.then(|| if negated { set.complement() } else { set })
        }),
        Predicate::Unknown => vec![Term::new()],
    }
}

/// Terms on one and the same slot are merged, all at once.
fn any(terms: impl Iterator<Item = Term>) -> Vec<Term> {
    let (mut several, mut single) = (Vec::new(), BTreeMap::<Slot, Vec<KeyRange>>::new());
    for term in terms {
        match term.len() {
            0 => return vec![term],
            1 => term.into_iter().for_each(|(slot, set)| single.entry(slot).or_default().extend(set)),
            _ => several.push(term),
        }
    }
    several.extend(single.into_iter().map(|(slot, ranges)| Term::from([(slot, ranges.into_iter().collect())])));
    several
}

fn all(children: impl Iterator<Item = Vec<Term>>) -> Vec<Term> {
    let (lone, alternatives): (Vec<_>, Vec<_>) = children.partition(|terms| terms.len() == 1);
    let mut product = Vec::from_iter(intersection(lone.iter().flatten()));
    for mut terms in alternatives {
        let weight = |terms: &[Term]| terms.iter().flat_map(Term::values).map(|set| set.len()).sum::<usize>();
        let (left, right) = (weight(&product), weight(&terms));
        if product.len() * right + terms.len() * left > MAX_PRODUCT.max(8 * (left + right)) {
            terms = vec![hull(&terms)];
            if product.len() * right > MAX_PRODUCT.max(8 * (left + right)) {
                product = vec![hull(&product)];
            }
        }
        product = product.iter().flat_map(|a| terms.iter().filter_map(move |b| intersection([a, b]))).collect();
    }
    product
}

/// `None` if the terms contradict each other. What each excludes is united, which stays quick for very many.
fn intersection<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Option<Term> {
    let intersect = |sets: Vec<&KeyRanges>| match sets[..] {
        [only] => only.clone(),
        _ => sets.iter().flat_map(|set| set.complement()).collect::<KeyRanges>().complement(),
    };
    let term: Term = by_slot(terms).into_iter().map(|(slot, sets)| (slot, intersect(sets))).collect();
    term.values().all(|set| !set.is_empty()).then_some(term)
}

/// One term that holds wherever any of these does.
pub fn hull(terms: &[Term]) -> Term {
    let in_all = by_slot(terms).into_iter().filter(|(_, sets)| sets.len() == terms.len());
    in_all.map(|(slot, sets)| (slot, sets.iter().flat_map(|set| set.iter().cloned()).collect())).collect()
}

fn by_slot<'a>(terms: impl IntoIterator<Item = &'a Term>) -> BTreeMap<Slot, Vec<&'a KeyRanges>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    terms.into_iter().flatten().for_each(|(slot, set)| sets.entry(*slot).or_default().push(set));
    sets
}
