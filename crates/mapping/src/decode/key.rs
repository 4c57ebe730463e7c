//! Row keys to columns.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::take;
use skep_model::{Error, Excerpt, Result};
use skep_types::{BadValues, Place};

use super::chunk::Chunk;
use crate::key::{KeyLayout, Part};
use crate::{KeyExpressions, Mapping};

/// A key with a wrong salt is missed by lookups, so a scan checks its first so many keys, and one in so many after.
const SALT_SAMPLE: usize = 1000;

pub struct KeyReader {
    expressions: KeyExpressions,
    keys_seen: usize,
}

/// The keys of a chunk, cut into the parts of their layout.
pub struct KeyFields<'a> {
    layout: &'a KeyLayout,
    /// Empty for a literal.
    parts: Vec<Vec<Option<&'a [u8]>>>,
}

impl KeyReader {
    pub fn new(expressions: KeyExpressions) -> Self {
        Self { expressions, keys_seen: 0 }
    }

    /// Whether the column is read from the key, or checked against it.
    pub fn reads_key_for(&self, mapping: &Mapping, column: usize) -> bool {
        mapping.is_key(column) || self.expressions.iter().any(|expression| expression.inputs().contains(&column))
    }

    pub fn split<'a>(&self, mapping: &'a Mapping, chunk: &Chunk<'a>, bad_values: &BadValues) -> Result<KeyFields<'a>> {
        let KeyLayout::Template(template) = &mapping.key else {
            return Ok(KeyFields { layout: &mapping.key, parts: vec![chunk.map(|row| Some(row.key()))] });
        };
        let blank = |part: &Part| vec![None; if matches!(part, Part::Literal(_)) { 0 } else { chunk.len() }];
        let (mut parts, mut misfits): (Vec<_>, _) = (template.parts.iter().map(blank).collect(), Vec::new());
        chunk.for_each(|index, row| {
            if template.split(row.key(), |part, field| parts[part][index] = Some(field)).is_none() {
                misfits.push(index);
            }
        });
        for row in misfits {
            bad_values.report(|| {
                format!("table {}: the key {} does not fit {}", mapping.table, Excerpt(chunk.key(row)), template.text)
            })?;
            parts.iter_mut().filter_map(|fields| fields.get_mut(row)).for_each(|field| *field = None);
        }
        Ok(KeyFields { layout: &mapping.key, parts })
    }

    /// Checks each salt whose inputs are at hand: in the key, or among the `projected` columns.
    pub fn check_salts<'a>(
        &mut self,
        mapping: &Mapping,
        chunk: &Chunk<'_>,
        keys: &KeyFields<'_>,
        projected: impl Fn(usize) -> Option<&'a ArrayRef>,
        bad_values: &BadValues,
    ) -> Result<()> {
        let KeyLayout::Template(template) = &mapping.key else { return Ok(()) };
        let first = self.keys_seen;
        self.keys_seen += chunk.len();
        let early = first..self.keys_seen.min(SALT_SAMPLE);
        let later = (first.max(1).next_multiple_of(SALT_SAMPLE)..self.keys_seen).step_by(SALT_SAMPLE);
        let rows: Vec<_> = early.chain(later).map(|seen| seen - first).collect();
        let indices = UInt32Array::from_iter_values(rows.iter().map(|&row| row as u32));

        for (part, stored) in template.parts.iter().zip(&keys.parts) {
            let Part::Salt(salt) = part else { continue };
            let is_at_hand = |&input: &usize| mapping.is_key(input) || projected(input).is_some();
            if rows.is_empty() || !salt.bound(&self.expressions)?.inputs().iter().all(is_at_hand) {
                continue;
            }
            let expected = salt.evaluate(&self.expressions, rows.len(), |input| match projected(input) {
                Some(array) => take(array, &indices, None).map_err(Error::internal),
                None => {
                    keys.sample(&rows).decode(input, &BadValues::default().with_mode(Some("null"))?, &|_| String::new())
                }
            })?;
            for (index, &row) in rows.iter().enumerate() {
                if expected.is_valid(index) && stored[row].is_some_and(|stored| stored != expected.value(index)) {
                    bad_values.report(|| {
                        let (key, expected) = (Excerpt(chunk.key(row)), Excerpt(expected.value(index)));
                        let (table, template, salt) = (&mapping.table, &template.text, &salt.text);
                        format!("table {table}: the key {key} does not fit {template}: {salt} gives {expected}")
                    })?;
                }
            }
        }
        Ok(())
    }
}

impl KeyFields<'_> {
    pub fn decode(&self, column: usize, bad_values: &BadValues, place: Place<'_>) -> Result<ArrayRef> {
        let found = match self.layout {
            KeyLayout::Column { codec, .. } => Some((codec, &self.parts[0])),
            KeyLayout::Template(template) => template.parts.iter().zip(&self.parts).find_map(|found| match found {
                (Part::Column(part), fields) if part.column == column => Some((&part.codec, fields)),
                _ => None,
            }),
        };
        let (codec, fields) = found.expect("each key column is a part of the key");
        codec.decode(fields, bad_values, place)
    }

    fn sample(&self, rows: &[usize]) -> Self {
        let sample = |fields: &Vec<_>| rows.iter().filter_map(|&row| fields.get(row).copied()).collect();
        Self { layout: self.layout, parts: self.parts.iter().map(sample).collect() }
    }
}
