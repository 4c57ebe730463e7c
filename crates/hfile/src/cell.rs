//! A cell as a file stores it (`NoneEncoder`).
//!
//! ```text
//! stored cell = cell, [u16 tags length, tag*], [vlong sequence id]     the file info says which parts exist
//! tag         = u16 length of the rest, u8 type, payload
//! ```

use skep_model::{Cell, Error, Excerpt, Result};

use crate::input::{Input, put_vlong};

/// The timestamp and the kind, which end every key.
pub(crate) const KEY_TAIL: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredCell<'a> {
    pub cell: Cell<'a>,
    pub tags: Tags<'a>,
    /// HBase's mvcc number, or 0 if the file keeps none.
    pub sequence_id: i64,
}

impl<'a> From<Cell<'a>> for StoredCell<'a> {
    fn from(cell: Cell<'a>) -> Self {
        Self { cell, tags: Tags::default(), sequence_id: 0 }
    }
}

impl StoredCell<'_> {
    /// Refuses a cell that only some of HBase's users may see. Coprocessors enforce that, and files bypass them.
    #[inline]
    pub fn refuse_labels(&self) -> Result<()> {
        let is_label = |(kind, _)| matches!(kind, Tags::ACL | Tags::VISIBILITY | Tags::VISIBILITY_TEXT);
        if self.tags.iter().any(is_label) {
            return Err(Error::Denied(format!(
                "row {} has a cell with a visibility label or a cell ACL, which reading files would bypass; \
                 to read such cells all the same, set skep.snapshot.ignore.labels=true, or give skep hfile --ignore-labels",
                Excerpt(self.cell.key.row)
            )));
        }
        Ok(())
    }
}

/// The tags of one cell, as they are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tags<'a>(pub &'a [u8]);

impl<'a> Tags<'a> {
    const ACL: u8 = 1;
    const VISIBILITY: u8 = 2;
    const MOB_REFERENCE: u8 = 5;
    const MOB_TABLE: u8 = 6;
    const VISIBILITY_TEXT: u8 = 7;
    const TTL: u8 = 8;

    /// The cell's own lifetime, in milliseconds from its timestamp.
    pub fn ttl(self) -> Option<i64> {
        Input(self.find(Self::TTL)?).array().map(i64::from_be_bytes)
    }

    /// Whether the value is the address of the real one, in a MOB file.
    pub fn is_mob_reference(self) -> bool {
        self.find(Self::MOB_REFERENCE).is_some()
    }

    /// The name of the table that wrote the MOB file. In a clone, that is the original.
    pub fn mob_table(self) -> Option<&'a [u8]> {
        self.find(Self::MOB_TABLE)
    }

    fn find(self, wanted: u8) -> Option<&'a [u8]> {
        self.iter().find_map(|(kind, payload)| (kind == wanted).then_some(payload))
    }

    /// Each type and payload.
    #[inline]
    fn iter(self) -> impl Iterator<Item = (u8, &'a [u8])> {
        let mut input = Input(self.0);
        std::iter::from_fn(move || {
            let length = input.u16()?;
            input.take(length.into())?.split_first().map(|(&kind, payload)| (kind, payload))
        })
    }

    pub(crate) fn are_whole(self) -> bool {
        self.iter().map(|(_, payload)| 3 + payload.len()).sum::<usize>() == self.0.len()
    }
}

/// What follows each value in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    pub tags: bool,
    pub sequence_ids: bool,
}

impl Layout {
    #[inline(always)]
    pub fn parse<'a>(self, input: &mut Input<'a>) -> Option<StoredCell<'a>> {
        let (cell, rest) = Cell::parse(input.0)?;
        *input = Input(rest);
        let tags_length = if self.tags { input.u16()? } else { 0 };
        let tags = Tags(input.take(tags_length.into())?);
        Some(StoredCell { cell, tags, sequence_id: if self.sequence_ids { input.vlong()? } else { 0 } })
    }

    /// Writes what follows the value.
    #[inline(always)]
    pub fn put_extras(self, out: &mut Vec<u8>, tags: Tags, sequence_id: i64) {
        if self.tags {
            out.extend_from_slice(&(tags.0.len() as u16).to_be_bytes());
            out.extend_from_slice(tags.0);
        }
        if self.sequence_ids {
            put_vlong(out, sequence_id);
        }
    }
}
