//! From an encoded block to plain cells. `None` is a block whose lengths do not fit.

use bytes::Bytes;

use super::tag_dictionary::TagDictionary;
use super::{Encoding, diff, fast_diff};
use crate::buffer::Buffer;
use crate::cell::{KEY_TAIL, Layout};
use crate::input::Input;

pub(crate) fn decode(payload: &Bytes, layout: Layout, tags_compressed: bool) -> Option<Bytes> {
    let mut input = Input(payload);
    let id = input.u16()?;
    let decode_cells = match Encoding::ALL.into_iter().find(|&encoding| encoding as u16 == id)? {
        Encoding::None => return None,
        Encoding::RowIndexV1 => {
            let size = u32::from_be_bytes(*input.0.last_chunk()?);
            return Some(payload.slice_ref(input.take(size as usize)?));
        }
        Encoding::Prefix => decode_prefix,
        Encoding::Diff => decode_diff::<false>,
        Encoding::FastDiff => decode_diff::<true>,
    };
    let mut out = Buffer::new();
    out.reserve(input.u32()? as usize)?;
    decode_cells(input, Extras { layout, dictionary: tags_compressed.then(TagDictionary::default) }, &mut out)?;
    Some(out.freeze())
}

/// Decodes what follows a value.
struct Extras<'a> {
    layout: Layout,
    dictionary: Option<TagDictionary<'a>>,
}

impl<'a> Extras<'a> {
    #[inline(always)]
    fn decode(&mut self, input: &mut Input<'a>, out: &mut Buffer) -> Option<()> {
        if self.layout.tags {
            let length = input.leb()?;
            out.put(&u16::try_from(length).ok()?.to_be_bytes())?;
            match &mut self.dictionary {
                _ if length == 0 => {}
                Some(dictionary) => {
                    // A copy, so that the call does not force the caller's input out of its registers.
                    let mut rest = *input;
                    dictionary.expand(&mut rest, length, out)?;
                    *input = rest;
                }
                None => out.transfer(input, length)?,
            }
        }
        if self.layout.sequence_ids {
            let mut after = *input;
            after.vlong()?;
            out.transfer(input, input.0.len() - after.0.len())?;
        }
        Some(())
    }
}

#[inline(always)]
fn put_lengths(out: &mut Buffer, key_length: usize, value_length: usize) -> Option<()> {
    out.put(&((key_length as u64) << 32 | value_length as u64).to_be_bytes())
}

fn decode_prefix<'a>(mut input: Input<'a>, mut extras: Extras<'a>, out: &mut Buffer) -> Option<()> {
    let mut previous_key = 0..0;
    while !input.is_empty() {
        let (rest, value_length) = (input.leb()?, input.leb()?);
        let shared = input.leb().filter(|&shared| shared <= previous_key.len())?;
        put_lengths(out, shared + rest, value_length)?;
        let key = out.len();
        out.repeat(previous_key.start, shared)?;
        out.transfer(&mut input, rest + value_length)?;
        extras.decode(&mut input, out)?;
        previous_key = key..key + shared + rest;
    }
    Some(())
}

fn decode_diff<'a, const FAST: bool>(mut input: Input<'a>, mut extras: Extras<'a>, out: &mut Buffer) -> Option<()> {
    let [same_key_length, same_value_length, same_kind] = match FAST {
        true => [fast_diff::SAME_KEY_LENGTH, fast_diff::SAME_VALUE_LENGTH, fast_diff::SAME_KIND],
        false => [diff::SAME_KEY_LENGTH, diff::SAME_VALUE_LENGTH, diff::SAME_KIND],
    };
    // The family and its length, as they stand in the input. More input follows them there, which speeds the copy.
    let mut family = input;
    let mut family_bytes = if FAST { 0 } else { skip_family(&mut input)? };

    // All of the previous cell. The row's end counts from the start of the key.
    let (mut key, mut key_length, mut row_end) = (0, KEY_TAIL, usize::MAX);
    let (mut value_length, mut timestamp, mut kind) = (0, 0, 0);
    while !input.is_empty() {
        let (previous_key, previous_key_length, previous_value_length) = (key, key_length, value_length);
        let flags = input.u8()?;
        if flags & same_key_length == 0 {
            key_length = input.leb()?;
        }
        if flags & same_value_length == 0 {
            value_length = input.leb()?;
        }
        let shared = input.leb().filter(|&shared| shared <= previous_key_length - KEY_TAIL)?;

        put_lengths(out, key_length, value_length)?;
        key = out.len();
        out.repeat(previous_key, shared)?;
        if shared < row_end {
            if shared < 2 {
                out.transfer(&mut input, 2 - shared)?;
                row_end = 2 + usize::from(Input(&out.as_ref()[key..]).u16()?);
            }
            out.transfer(&mut input, (key + row_end).checked_sub(out.len())?)?;
            if FAST && family_bytes == 0 {
                family = input;
                family_bytes = skip_family(&mut input)?;
            }
            out.transfer(&mut { family }, family_bytes)?;
        }
        out.transfer(&mut input, (key + key_length).checked_sub(out.len() + KEY_TAIL)?)?;

        timestamp = match FAST {
            true => fast_diff_timestamp(&mut input, flags, timestamp)?,
            false => diff_timestamp(&mut input, flags, timestamp)?,
        };
        if flags & same_kind == 0 {
            kind = input.u8()?;
        }
        out.put(&timestamp.to_be_bytes())?;
        out.put(&[kind])?;

        if FAST && flags & fast_diff::SAME_VALUE != 0 {
            (previous_key > 0 && value_length == previous_value_length).then_some(())?;
            out.repeat(previous_key + previous_key_length, value_length)?;
        } else {
            out.transfer(&mut input, value_length)?;
        }
        extras.decode(&mut input, out)?;
    }
    Some(())
}

/// Gives the size of the family with its length.
#[inline(always)]
fn skip_family(input: &mut Input) -> Option<usize> {
    let length = input.u8()?.into();
    input.take(length).map(|_| 1 + length)
}

#[inline(always)]
fn fast_diff_timestamp(input: &mut Input, flags: u8, previous: u64) -> Option<u64> {
    let shared = flags & fast_diff::TIMESTAMP_SHARED;
    let tail = input.take(usize::from(8 - shared))?.iter().fold(0, |tail, &byte| tail << 8 | u64::from(byte));
    Some(previous & !(u64::MAX >> (8 * shared)) | tail)
}

#[inline(always)]
fn diff_timestamp(input: &mut Input, flags: u8, previous: u64) -> Option<u64> {
    let width = 1 + usize::from(flags >> diff::TIMESTAMP_WIDTH_SHIFT & 7);
    let magnitude = input.take(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let number = if flags & diff::TIMESTAMP_IS_NEGATIVE != 0 { magnitude.wrapping_neg() } else { magnitude };
    Some(if flags & diff::TIMESTAMP_IS_DELTA != 0 { previous.wrapping_sub(number) } else { number })
}
