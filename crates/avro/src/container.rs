//! The frame of an Avro container. Numbers are zigzag varints, and byte strings follow their length.
//!
//! ```text
//! container = "Obj" 0x01, map of byte strings, sync, block*
//! block     = records, compressed bytes, sync
//! ```

use std::collections::BTreeMap;

pub use arrow_avro::compression::CompressionCodec as Codec;
use skep_model::{Error, Excerpt, Result};

pub const SYNC_BYTES: usize = 16;
const MAGIC: &[u8] = b"Obj\x01";
const SCHEMA_KEY: &[u8] = b"avro.schema";
const CODEC_KEY: &[u8] = b"avro.codec";
const ZONE_KEY: &[u8] = b"writer.time.zone";
const CODECS: [(&str, Option<Codec>); 5] = [
    ("null", None),
    ("deflate", Some(Codec::Deflate)),
    ("snappy", Some(Codec::Snappy)),
    ("zstandard", Some(Codec::ZStandard)),
    ("bzip2", Some(Codec::Bzip2)),
];

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub records: usize,
    pub bytes: &'a [u8],
}

#[derive(Clone)]
pub struct Header {
    pub schema: Vec<u8>,
    pub codec: Option<Codec>,
    /// The zone from which Hive turned the times to UTC.
    pub time_zone: Option<String>,
    pub sync: [u8; SYNC_BYTES],
}

impl Header {
    pub fn new(schema: String, codec: Option<Codec>) -> Self {
        Self { schema: schema.into(), codec, time_zone: Some("UTC".into()), sync: uuid::Uuid::new_v4().into_bytes() }
    }

    pub fn codec_named(name: &[u8]) -> Result<Option<Codec>> {
        let found = CODECS.iter().find(|(own, _)| own.as_bytes().eq_ignore_ascii_case(name));
        found.map(|&(_, codec)| codec).ok_or_else(|| Error::Unsupported(format!("the Avro codec {}", Excerpt(name))))
    }

    /// Moves `input` past the header. `None` if it ends first.
    pub fn read(input: &mut &[u8]) -> Result<Option<Self>> {
        *input = input.strip_prefix(MAGIC).ok_or_else(|| Error::BadValue("it is not an Avro container".into()))?;
        let Some((entries, sync)) = metadata(input).zip(sync(input)) else { return Ok(None) };
        Ok(Some(Self {
            schema: entries.get(SCHEMA_KEY).copied().unwrap_or_default().into(),
            codec: Self::codec_named(entries.get(CODEC_KEY).copied().unwrap_or(b"null"))?,
            time_zone: entries.get(ZONE_KEY).map(|zone| String::from_utf8_lossy(zone).into()),
            sync,
        }))
    }

    /// Moves `input` past a block. `None`, and no move, if it ends first.
    pub fn read_block<'a>(&self, input: &mut &'a [u8]) -> Result<Option<Block<'a>>> {
        let mut rest = *input;
        let Some(((records, bytes), sync)) = long(&mut rest).zip(bytes(&mut rest)).zip(sync(&mut rest)) else {
            return Ok(None);
        };
        if sync != self.sync || !(0..=i32::MAX.into()).contains(&records) {
            return Err(Error::BadValue("an Avro block does not end with its marker".into()));
        }
        *input = rest;
        Ok(Some(Block { records: records as usize, bytes }))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let codec = CODECS.iter().find(|(_, codec)| *codec == self.codec).map_or("null", |(name, _)| name);
        let mut entries = vec![(SCHEMA_KEY, &self.schema[..]), (CODEC_KEY, codec.as_bytes())];
        entries.extend(self.time_zone.as_ref().map(|zone| (ZONE_KEY, zone.as_bytes())));
        entries.push((b"writer.proleptic", b"true"));
        out.extend(MAGIC);
        write_count(entries.len(), out);
        entries.into_iter().flat_map(<[_; 2]>::from).for_each(|part| write_bytes(part, out));
        write_count(0, out);
        out.extend(self.sync);
    }

    pub fn write_block(&self, block: Block<'_>, out: &mut Vec<u8>) {
        write_count(block.records, out);
        write_bytes(block.bytes, out);
        out.extend(self.sync);
    }
}

fn metadata<'a>(input: &mut &'a [u8]) -> Option<BTreeMap<&'a [u8], &'a [u8]>> {
    let mut entries = BTreeMap::new();
    loop {
        match long(input)? {
            0 => return Some(entries),
            count => {
                if count < 0 {
                    // The size of the entries, which only helps to skip them.
                    long(input)?;
                }
                for _ in 0..count.unsigned_abs() {
                    entries.insert(bytes(input)?, bytes(input)?);
                }
            }
        }
    }
}

fn long(input: &mut &[u8]) -> Option<i64> {
    let length = input.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    let zigzag = input.split_off(..length)?.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7F));
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(long(input)?).ok()?;
    input.split_off(..length)
}

fn sync(input: &mut &[u8]) -> Option<[u8; SYNC_BYTES]> {
    input.split_off(..SYNC_BYTES)?.try_into().ok()
}

fn write_count(count: usize, out: &mut Vec<u8>) {
    let mut zigzag = count << 1;
    while zigzag > 0x7F {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_count(bytes.len(), out);
    out.extend(bytes);
}
