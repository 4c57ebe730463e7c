//! Compressed tags (`TagCompressionContext`, `LRUDictionary`).
//!
//! ```text
//! tag = FF, leb length, type and payload     which also takes the least recently used slot
//!     | u16 slot
//! ```

use crate::buffer::Buffer;
use crate::input::Input;

const SLOTS: usize = 127;
const NOT_IN_DICTIONARY: u8 = 0xFF;

/// The tags seen so far in one block, each with the time of its last use.
#[derive(Default)]
pub(super) struct TagDictionary<'a> {
    slots: Vec<(&'a [u8], usize)>,
    clock: usize,
}

impl<'a> TagDictionary<'a> {
    /// Restores `length` bytes of plain tags.
    pub fn expand(&mut self, input: &mut Input<'a>, length: usize, out: &mut Buffer) -> Option<()> {
        let end = out.len() + length;
        while out.len() < end {
            let tag = self.next_tag(input)?;
            out.put(&u16::try_from(tag.len()).ok()?.to_be_bytes())?;
            out.put(tag)?;
        }
        (out.len() == end).then_some(())
    }

    fn next_tag(&mut self, input: &mut Input<'a>) -> Option<&'a [u8]> {
        self.clock += 1;
        let first = input.u8()?;
        if first != NOT_IN_DICTIONARY {
            let (tag, used) = self.slots.get_mut(usize::from(u16::from_be_bytes([first, input.u8()?])))?;
            *used = self.clock;
            return Some(tag);
        }
        let length = input.leb()?;
        let tag = input.take(length)?;
        if self.slots.len() < SLOTS {
            self.slots.push((tag, self.clock));
        } else {
            *self.slots.iter_mut().min_by_key(|(_, used)| *used)? = (tag, self.clock);
        }
        Some(tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_saves_a_slot_from_reuse() {
        let mut bytes: Vec<u8> = (0..127).flat_map(|tag| [0xFF, 1, tag]).collect();
        bytes.extend([0, 0, 0xFF, 1, 200, 0, 0, 0, 1]);
        let (mut dictionary, mut input) = (TagDictionary::default(), Input(&bytes));
        let tags: Vec<_> = std::iter::from_fn(|| dictionary.next_tag(&mut input)).skip(127).collect();
        assert_eq!(tags, [[0], [200], [0], [200]]);
    }
}
