//! The names by which Hive's DDL chooses a file format.

use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};

const TEXT_INPUT: &str = "org.apache.hadoop.mapred.TextInputFormat";
const TEXT_OUTPUT: &str = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat";

/// Other classes that read the same files as one of ours.
const SERDE_ALIASES: [(&str, Storage); 5] = [
    ("org.apache.hive.hcatalog.data.JsonSerDe", Storage::Json),
    ("org.openx.data.jsonserde.JsonSerDe", Storage::Json),
    ("org.apache.hadoop.hive.contrib.serde2.RegexSerDe", Storage::Regex),
    ("org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe", Storage::MultiDelimited),
    ("parquet.hive.serde.ParquetHiveSerDe", Storage::Parquet),
];

/// A pair of a SerDe and an input format that skep implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Storage {
    Delimited,
    MultiDelimited,
    Csv,
    Json,
    Regex,
    Parquet,
    Orc,
    Avro,
}

impl Storage {
    const ALL: [Self; 8] = [
        Self::Delimited,
        Self::MultiDelimited,
        Self::Csv,
        Self::Json,
        Self::Regex,
        Self::Parquet,
        Self::Orc,
        Self::Avro,
    ];

    /// From `ROW FORMAT SERDE 'serde'` and `STORED AS stored_as`, either of which may be left out.
    /// `stored_as` is a name such as `ORC`, or the class of an input format.
    pub fn named(stored_as: Option<&str>, serde: Option<&str>) -> Result<Self> {
        let container = stored_as.map(Self::of_container).transpose()?;
        let Some(serde) = serde else { return Ok(container.unwrap_or(Self::Delimited)) };
        let mut known = Self::ALL.into_iter().map(|storage| (storage.serde_class(), storage)).chain(SERDE_ALIASES);
        let (_, storage) = known
            .find(|(class, _)| *class == serde)
            .ok_or_else(|| Error::Unsupported(format!("the Java SerDe {serde}")))?;
        match container {
            Some(container) if container.input_format_class() != storage.input_format_class() => {
                Err(Error::Invalid(format!("{serde} cannot read files stored as {}", container.name())))
            }
            _ => Ok(storage),
        }
    }

    fn of_container(name: &str) -> Result<Self> {
        match name.to_ascii_uppercase().as_str() {
            "TEXTFILE" => Ok(Self::Delimited),
            "JSONFILE" => Ok(Self::Json),
            "PARQUET" | "PARQUETFILE" => Ok(Self::Parquet),
            "AVRO" | "AVROFILE" => Ok(Self::Avro),
            "ORC" | "ORCFILE" => Ok(Self::Orc),
            _ if name.contains('.') => (Self::ALL.into_iter().find(|storage| storage.input_format_class() == name))
                .ok_or_else(|| Error::Unsupported(format!("the input format {name}"))),
            name => Err(Error::Unsupported(format!("STORED AS {name}"))),
        }
    }

    /// What follows `STORED AS`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "PARQUET",
            Self::Orc => "ORC",
            Self::Avro => "AVRO",
            _ => "TEXTFILE",
        }
    }

    pub fn serde_class(self) -> &'static str {
        match self {
            Self::Delimited => "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
            Self::MultiDelimited => "org.apache.hadoop.hive.serde2.MultiDelimitSerDe",
            Self::Csv => "org.apache.hadoop.hive.serde2.OpenCSVSerde",
            Self::Json => "org.apache.hadoop.hive.serde2.JsonSerDe",
            Self::Regex => "org.apache.hadoop.hive.serde2.RegexSerDe",
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
            Self::Avro => "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
        }
    }

    pub fn input_format_class(self) -> &'static str {
        match self {
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
            Self::Avro => "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
            _ => TEXT_INPUT,
        }
    }

    pub fn output_format_class(self) -> &'static str {
        match self {
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
            Self::Avro => "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
            _ => TEXT_OUTPUT,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_names_lead_back_to_their_storage() {
        for storage in Storage::ALL {
            let found = Storage::named(Some(storage.input_format_class()), Some(storage.serde_class()));
            assert_eq!(found.unwrap(), storage);
        }
        assert_eq!(Storage::named(Some("orc"), None).unwrap(), Storage::Orc);
        assert_eq!(Storage::named(None, None).unwrap(), Storage::Delimited);
    }

    #[test]
    fn others_are_refused_by_name() {
        let refusal = |stored_as, serde| Storage::named(stored_as, serde).unwrap_err().to_string();
        assert_eq!(refusal(Some("rcfile"), None), "STORED AS RCFILE is not supported");
        assert_eq!(refusal(None, Some("com.acme.Logs")), "the Java SerDe com.acme.Logs is not supported");
        assert!(refusal(Some("ORC"), Some(Storage::Csv.serde_class())).ends_with("cannot read files stored as ORC"));
    }
}
