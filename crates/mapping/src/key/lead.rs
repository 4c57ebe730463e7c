//! Which column the stored keys are ordered by.

use skep_model::{KeyRange, KeyRanges};
use skep_types::{BadValues, HiveType, Storage};

use super::{KeyLayout, Part};
use crate::{Mapping, Operand};

impl Mapping {
    /// If keys start with the operand, in a form that sorts much as its values do: the keys in which it may be NULL.
    pub fn null_keys_of_lead(&self, operand: Operand, bad_values: &BadValues) -> Option<KeyRanges> {
        let (prefix, column, codec, is_zero_padded) = match &self.key {
            KeyLayout::Column { column, codec } => (&[][..], *column, codec, false),
            KeyLayout::Template(template) => match &template.parts[..] {
                [Part::Column(part), ..] => (&[][..], part.column, &part.codec, part.is_zero_padded()),
                [Part::Literal(prefix), Part::Column(part), ..] => {
                    (&prefix[..], part.column, &part.codec, part.is_zero_padded())
                }
                _ => return None,
            },
        };
        let ty = match (codec.ty(), operand.field) {
            (HiveType::Struct(fields), Some(0)) if fields[0].ty.is_text() => &fields[0].ty,
            (ty, None) => ty,
            _ => return None,
        };
        let is_binary = codec.storage() == Storage::Binary && (ty.is_integer() || *ty == HiveType::Binary);
        if column != operand.column || !(ty.is_text() || is_binary || is_zero_padded) {
            return None;
        }
        let may_misfit = ty.is_integer() || matches!(self.key, KeyLayout::Template(_));
        Some(if may_misfit && bad_values.is_lenient() {
            KeyRanges::all()
        } else if is_binary || is_zero_padded {
            KeyRanges::default()
        } else {
            KeyRange::prefix(&[prefix, codec.options().null_sequence()].concat()).into()
        })
    }
}
