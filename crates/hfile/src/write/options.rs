//! The form of a file to write.

use skep_model::{Config, Error, FamilySchema, Result};

use crate::cell::Layout;
use crate::codec::Compressor;
use crate::{BloomKind, Codec, Encoding, MAX_BLOCK_BYTES, ZstdForm};

const ZSTD_CODEC_CLASS: &str = "hbase.io.compress.zstd.codec";
const INDEX_BLOCK_BYTES: &str = "hfile.index.block.max.size";
const BLOOM_PREFIX_LENGTH: &str = "RowPrefixBloomFilter.prefix_length";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteOptions {
    pub family: String,
    pub codec: Codec,
    pub zstd_form: ZstdForm,
    pub encoding: Encoding,
    pub bloom: Option<BloomKind>,
    /// The target size of a data block, before encoding and compression.
    pub block_bytes: usize,
    pub index_block_bytes: usize,
    /// Whether cells may have tags, at 2 bytes a cell. Off by default.
    pub tags: bool,
    /// Whether cells keep their sequence ids, at a byte a cell or more. Off by default.
    pub sequence_ids: bool,
}

impl WriteOptions {
    /// What a RegionServer with the settings in `config` would write for the family.
    pub fn new(family: &FamilySchema, config: &Config) -> Result<Self> {
        if family.attributes.get("ENCRYPTION").is_some_and(|cipher| !cipher.is_empty()) {
            return Err(Error::Unsupported(format!("writing files for the encrypted family {}", family.name)));
        }
        let attribute = |name, default| family.attributes.get(name).map_or(default, String::as_str);
        // A family's settings override the cluster's.
        let mut config = config.clone();
        config.extend(family.configuration.iter().chain(&family.attributes));

        let bloom_name = attribute("BLOOMFILTER", "ROW").to_ascii_uppercase();
        let bloom = BloomKind::from_name(bloom_name.as_bytes(), config.parse(BLOOM_PREFIX_LENGTH)?);
        if bloom.is_none() && bloom_name != "NONE" {
            return Err(Error::Invalid(format!(
                "family {} has an invalid BLOOMFILTER '{bloom_name}': use NONE, ROW, ROWCOL, or \
                 ROWPREFIX_FIXED_LENGTH with {BLOOM_PREFIX_LENGTH}",
                family.name
            )));
        }
        let is_hbase_class = |class: String| class.starts_with("org.apache.hadoop.hbase.");
        let in_bounds = |bytes: usize| bytes.clamp(1, MAX_BLOCK_BYTES / 16);
        Ok(Self {
            family: family.name.clone(),
            codec: attribute("COMPRESSION", "NONE").parse()?,
            zstd_form: match config.get(ZSTD_CODEC_CLASS).is_some_and(is_hbase_class) {
                true => ZstdForm::HBase,
                false => ZstdForm::Hadoop,
            },
            encoding: attribute("DATA_BLOCK_ENCODING", "NONE").parse()?,
            bloom,
            block_bytes: in_bounds(family.attribute("BLOCKSIZE")?.unwrap_or(64 << 10)),
            index_block_bytes: in_bounds(config.parse(INDEX_BLOCK_BYTES)?.unwrap_or(128 << 10)),
            tags: false,
            sequence_ids: false,
        })
    }

    pub(super) fn layout(&self) -> Layout {
        Layout { tags: self.tags, sequence_ids: self.sequence_ids }
    }

    pub(super) fn compressor(&self) -> Result<Compressor> {
        Compressor::new(self.codec, self.zstd_form)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(attribute: &str, value: &str) -> Result<WriteOptions> {
        WriteOptions::new(&FamilySchema::new("f").unwrap().with(attribute, value), &Config::default())
    }

    #[test]
    fn the_codec_class_chooses_the_form_of_zstd() {
        let form = |class| options(ZSTD_CODEC_CLASS, class).unwrap().zstd_form;
        assert_eq!(form(""), ZstdForm::Hadoop);
        assert_eq!(form("org.apache.hadoop.io.compress.ZStandardCodec"), ZstdForm::Hadoop);
        assert_eq!(form("org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec"), ZstdForm::HBase);
    }

    #[test]
    fn what_cannot_be_written_is_named() {
        for (attribute, value, named) in [
            ("COMPRESSION", "BROTLI", "BROTLI"),
            ("DATA_BLOCK_ENCODING", "PREFIX_TREE", "PREFIX_TREE"),
            ("BLOOMFILTER", "ROWPREFIX_FIXED_LENGTH", BLOOM_PREFIX_LENGTH),
            ("ENCRYPTION", "AES", "encrypted"),
            ("BLOCKSIZE", "big", "BLOCKSIZE"),
        ] {
            assert!(options(attribute, value).unwrap_err().to_string().contains(named), "{attribute}");
        }
    }
}
