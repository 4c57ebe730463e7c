//! Chains the spellings of a key's parts into ranges of whole keys.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use arrow::array::{Array, ArrayRef, BinaryArray, UInt32Array};
use arrow::compute::take;
use skep_model::{Error, KeyRange, KeyRanges, KeyTail, MAX_ROW_KEY_BYTES, Result, Stride};
use skep_types::{FieldCodec, HiveType};

use super::spelling::{Reading, Spellings};
use super::terms::{Slot, Term};
use super::{MAX_PRODUCT, values};
use crate::key::{KeyLayout, Part, Salt};
use crate::{KeyExpressions, Mapping};

/// However many terms share [`MAX_PRODUCT`], each may make so many ranges.
const MIN_SHARE: usize = 32;
const MAX_TAIL_PRODUCT: usize = 1024;

pub struct Chain<'a> {
    mapping: &'a Mapping,
    expressions: &'a KeyExpressions,
    links: Vec<Link<'a>>,
}

enum Link<'a> {
    Literal(&'a [u8]),
    /// What follows a struct's field, unless the key ends there.
    Separator(u8),
    Value(Slot, Reading<'a>),
    /// With its input columns, and all its values if they are known.
    Salt(&'a Salt, &'a [usize], OnceCell<Option<Choices>>),
}

impl Link<'_> {
    /// Whether it is sure to add to the key.
    fn has_bytes(&self) -> bool {
        matches!(self, Self::Literal(_) | Self::Value(_, Reading { padded: Some(_), .. }))
    }
}

struct Choices {
    spellings: Spellings,
    hull: Option<KeyRange>,
}

impl From<Spellings> for Choices {
    fn from(spellings: Spellings) -> Self {
        Self { hull: spellings.hull(), spellings }
    }
}

/// Each combination of the values that a term allows for the inputs of salts.
#[derive(Default)]
struct Combinations {
    count: usize,
    /// By column: its values, and which of them each combination has.
    inputs: BTreeMap<usize, (Vec<KeyRanges>, UInt32Array)>,
    /// By the salt's index.
    salts: BTreeMap<usize, BinaryArray>,
}

impl<'a> Chain<'a> {
    pub fn new(mapping: &'a Mapping, is_lenient: bool, expressions: &'a KeyExpressions) -> Result<Self> {
        let reading = |codec: &'a FieldCodec, is_last| Reading::of(codec, is_last, is_lenient);
        let mut links = Vec::new();
        match &mapping.key {
            KeyLayout::Column { column, codec } => match codec.ty() {
                HiveType::Struct(fields) => {
                    for (position, field) in fields.iter().enumerate() {
                        let reading = Reading { ty: &field.ty, ..reading(codec, false) };
                        links.push(Link::Value((*column, Some(position)), reading));
                        links.push(Link::Separator(codec.options().separator(1)));
                    }
                }
                _ => links.push(Link::Value((*column, None), reading(codec, true))),
            },
            KeyLayout::Template(template) => {
                for (position, part) in template.parts.iter().enumerate() {
                    links.push(match part {
                        Part::Literal(literal) => Link::Literal(literal),
                        Part::Salt(salt) => Link::Salt(salt, salt.bound(expressions)?.inputs(), Default::default()),
                        Part::Column(part) => {
                            let is_last = position + 1 == template.parts.len() && !part.is_padded();
                            let padded = Some(part).filter(|part| part.is_padded());
                            Link::Value((part.column, None), Reading { padded, ..reading(&part.codec, is_last) })
                        }
                    });
                }
            }
        }
        Ok(Self { mapping, expressions, links })
    }

    /// What a predicate can usefully speak of.
    pub fn slots(&self) -> BTreeMap<Slot, &HiveType> {
        let mut slots = BTreeMap::new();
        for link in &self.links {
            match link {
                Link::Value(slot, reading) => _ = slots.insert(*slot, reading.ty),
                Link::Salt(_, inputs, _) => {
                    slots.extend(inputs.iter().map(|&input| ((input, None), &self.mapping.columns[input].ty)));
                }
                Link::Literal(_) | Link::Separator(_) => {}
            }
        }
        slots
    }

    pub fn ranges(&self, terms: &[Term]) -> Result<KeyRanges> {
        let mut ranges = Vec::new();
        for term in terms {
            self.push_term(term, MAX_PRODUCT / terms.len(), &mut ranges)?;
        }
        Ok(ranges.into_iter().filter_map(fit_for_hbase).collect())
    }

    fn push_term(&self, term: &Term, share: usize, out: &mut Vec<KeyRange>) -> Result<()> {
        let spell = |link: &Link<'_>, set: Option<&KeyRanges>| match link {
            Link::Value(slot, reading) => reading.spell(set.or(term.get(slot))?).map(Choices::from),
            _ => None,
        };
        let combinations = self.combine(term, share)?;
        let is_combined = |link: &Link<'_>| match link {
            Link::Value((column, _), _) => combinations.inputs.contains_key(column),
            Link::Salt(salt, ..) => combinations.salts.contains_key(&salt.index),
            _ => false,
        };
        let own: Vec<_> = self.links.iter().map(|link| (!is_combined(link)).then(|| spell(link, None))?).collect();
        let mut known: Vec<_> =
            self.links.iter().zip(&own).map(|(link, own)| own.is_some() || is_combined(link)).collect();
        if !known.contains(&true) {
            // Even keys that do not fit their layout may pass.
            out.push(KeyRange::ALL);
            return Ok(());
        }
        // Fanning out a salt narrows nothing unless the next part is known.
        let (mut shared, mut next_is_known): (Vec<_>, _) = (own.iter().map(Option::as_ref).collect(), false);
        for (position, link) in self.links.iter().enumerate().rev() {
            match link {
                Link::Literal(_) | Link::Separator(_) => continue,
                Link::Salt(salt, _, all) if next_is_known && !known[position] => {
                    let exact = || Some(Spellings { exact: salt.values()?, open: Vec::new() }.into());
                    shared[position] = all.get_or_init(exact).as_ref();
                    known[position] = shared[position].is_some();
                }
                _ => {}
            }
            next_is_known = known[position];
        }

        for combination in 0..combinations.count {
            let chosen = |link: &Link<'_>| match link {
                Link::Value((column, _), _) => {
                    let (sets, indices) = combinations.inputs.get(column)?;
                    spell(link, Some(&sets[indices.value(combination) as usize]))
                }
                Link::Salt(salt, ..) => {
                    let salts = combinations.salts.get(&salt.index)?;
                    let exact = Vec::from_iter(salts.is_valid(combination).then(|| salts.value(combination).into()));
                    Some(Spellings { exact, open: Vec::new() }.into())
                }
                _ => None,
            };
            let chosen: Vec<_> = self.links.iter().map(chosen).collect();
            let choices = chosen.iter().zip(&shared).map(|(chosen, shared)| chosen.as_ref().or(*shared));
            // A lone list of values is no product, and may be as long as the statement made it.
            let is_lone = |link: &Link<'_>| combinations.count == 1 && matches!(link, Link::Value(..));
            Self::walk(&self.links, choices, (share / combinations.count).max(MIN_SHARE), is_lone, out);
        }
        Ok(())
    }

    /// Conditions on the parts that the [`ranges`](Self::ranges), made before, could not reach.
    pub fn tails(&self, term: &Term) -> Vec<KeyTail> {
        let spell = |link: &Link<'_>| match link {
            Link::Value(slot, reading) => Reading { wants_prefixes: true, ..*reading }.spell(term.get(slot)?),
            _ => None,
        };
        let is_listed = |slot: &Slot, ty| term.get(slot).is_some_and(|set| values::list(ty, set).is_some());
        let (mut tails, mut is_reached) = (Vec::new(), true);
        for (position, link) in self.links.iter().enumerate() {
            if !is_reached
                && spell(link).is_some()
                && let Some(lead) = self.lead(position)
            {
                let (links, mut ranges) = (&self.links[position..], Vec::new());
                let choices: Vec<_> = links.iter().map(|link| spell(link).map(Choices::from)).collect();
                Self::walk(links, choices.iter().map(Option::as_ref), MAX_TAIL_PRODUCT, |_| true, &mut ranges);
                let mut ranges: KeyRanges = ranges.into_iter().collect();
                let is_selective = !ranges.complement().iter().all(|gap| gap.as_point().is_some());
                // A server cannot seek to an empty tail.
                if links.iter().any(Link::has_bytes) {
                    ranges = ranges.intersect(&KeyRanges::from(KeyRange::point(b"")).complement());
                }
                tails.extend(is_selective.then_some(KeyTail { lead, ranges }));
                is_reached = true;
            }
            is_reached &= match link {
                Link::Literal(_) | Link::Separator(_) => true,
                Link::Value(slot, reading) => is_listed(slot, reading.ty),
                Link::Salt(_, inputs, all) => {
                    let is_computed =
                        inputs.iter().all(|&input| is_listed(&(input, None), &self.mapping.columns[input].ty));
                    tails.is_empty() && (is_computed || all.get().is_some_and(Option::is_some))
                }
            };
        }
        tails
    }

    /// `None` if an escape byte may hide a separator.
    fn lead(&self, position: usize) -> Option<Vec<Stride>> {
        match &self.mapping.key {
            KeyLayout::Template(template) => Some(template.lead(position)),
            KeyLayout::Column { codec, .. } => {
                let field = Stride::Through(vec![codec.options().separator(1)].into());
                codec.options().escape().is_none().then(|| vec![field; position / 2])
            }
        }
    }

    /// Goes along the key while its parts are known exactly.
    fn walk<'c>(
        links: &[Link<'_>],
        choices: impl Iterator<Item = Option<&'c Choices>>,
        share: usize,
        is_lone: impl Fn(&Link<'_>) -> bool,
        out: &mut Vec<KeyRange>,
    ) {
        let mut starts = vec![Vec::new()];
        for (link, choices) in links.iter().zip(choices) {
            match (link, choices) {
                (Link::Literal(literal), _) => starts.iter_mut().for_each(|start| start.extend_from_slice(literal)),
                (Link::Separator(separator), _) => {
                    out.extend(starts.iter().map(|start| KeyRange::point(start)));
                    starts.iter_mut().for_each(|start| start.push(*separator));
                }
                (_, None) => return out.extend(starts.iter().map(|start| KeyRange::prefix(start))),
                (_, Some(Choices { spellings, hull })) => {
                    let is_too_many = starts.len() * spellings.len() > share.max(starts.len());
                    if is_too_many && !(starts.len() == 1 && is_lone(link)) {
                        return out.extend(hull.iter().flat_map(|hull| starts.iter().map(|start| under(start, hull))));
                    }
                    out.extend(starts.iter().flat_map(|start| spellings.open.iter().map(|range| under(start, range))));
                    let longer = |start: &Vec<u8>| {
                        Vec::from_iter(spellings.exact.iter().map(|field| [&start[..], field].concat()))
                    };
                    starts = starts.iter().flat_map(longer).collect();
                }
            }
        }
        // A struct's surplus fields are dropped when it is read.
        let takes_more = matches!(links.last(), Some(Link::Separator(_)));
        out.extend(
            starts.iter().map(|start| if takes_more { KeyRange::prefix(start) } else { KeyRange::point(start) }),
        );
    }

    /// Computes the salts whose inputs the term confines to listed values.
    fn combine(&self, term: &Term, share: usize) -> Result<Combinations> {
        let mut lists = BTreeMap::<usize, (ArrayRef, Vec<KeyRanges>)>::new();
        let (mut salts, mut count) = (Vec::new(), 1);
        for link in &self.links {
            let Link::Salt(salt, inputs, _) = link else { continue };
            let list =
                |input: usize| Some((input, values::list(&self.mapping.columns[input].ty, term.get(&(input, None))?)?));
            let new = BTreeSet::from_iter(inputs.iter().copied().filter(|input| !lists.contains_key(input)));
            let Some(new) = new.into_iter().map(list).collect::<Option<Vec<_>>>() else { continue };
            let lengths = || new.iter().map(|(_, (array, _))| array.len()).chain([count]);
            let product = lengths().fold(1, usize::saturating_mul);
            if product <= lengths().fold(share.max(MIN_SHARE), usize::max) {
                count = product;
                lists.extend(new);
                salts.push(salt);
            }
        }

        let (mut combinations, mut arrays, mut stride) =
            (Combinations { count, ..Default::default() }, BTreeMap::new(), 1);
        for (column, (array, sets)) in lists {
            let indices = UInt32Array::from_iter_values((0..count).map(|row| (row / stride % sets.len()) as u32));
            stride *= sets.len();
            arrays.insert(column, take(&array, &indices, None).map_err(Error::internal)?);
            combinations.inputs.insert(column, (sets, indices));
        }
        for salt in salts.into_iter().filter(|_| count > 0) {
            let values = salt.evaluate(self.expressions, count, |input| Ok(arrays[&input].clone()))?;
            combinations.salts.insert(salt.index, values);
        }
        Ok(combinations)
    }
}

/// The keys that go on from `start` with bytes in `range`.
fn under(start: &[u8], range: &KeyRange) -> KeyRange {
    let end = range.end.as_ref().map(|end| [start, end].concat().into()).or_else(|| KeyRange::prefix(start).end);
    KeyRange { start: [start, &range.start].concat().into(), end }
}

/// HBase holds no empty key, and refuses a bound that is longer than a key may be.
fn fit_for_hbase(range: KeyRange) -> Option<KeyRange> {
    if range.ends_by(&[0]) {
        return None;
    }
    let end = match range.end {
        Some(end) if end.len() > MAX_ROW_KEY_BYTES => KeyRange::prefix(&end[..MAX_ROW_KEY_BYTES]).end,
        end => end,
    };
    Some(KeyRange { start: range.start.slice(..range.start.len().min(MAX_ROW_KEY_BYTES)), end })
}
