//! Files of lines. `lines` finds the lines of a split, and each SerDe's module turns lines into columns and back.

mod charset;
mod codec;
mod csv;
mod declared;
mod delimited;
mod json;
mod lines;
mod read;
mod regex;
mod source;
mod write;

use serde::{Deserialize, Serialize};
use skep_fs::Url;
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, TextOptions};

use self::codec::Codec;
use self::csv::Csv;
use self::delimited::Delimited;
pub use self::read::LineCounts;
use self::regex::Pattern;
pub use self::source::text_of;
use crate::Storage;
use crate::format::Settings;

/// A footer is held in memory until the end of the file shows that it is one.
const MAX_FOOTER_LINES: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextFormat {
    syntax: Syntax,
    header_lines: u64,
    footer_lines: usize,
    /// The name of the character set, unless that is UTF-8.
    encoding: Option<String>,
    /// The name of the codec for new files. It is looked up late, so that an unknown one does not stop reading.
    output_codec: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Syntax {
    Delimited(Delimited),
    Csv(Csv),
    Json(TextOptions),
    Regex(Pattern),
}

impl TextFormat {
    pub fn new(storage: Storage, settings: &Settings<'_>) -> Result<Self> {
        let property = |name| settings.properties.get(name).map(String::as_str);
        if let Some(ending) = property("line.delim").filter(|ending| !matches!(*ending, "\n" | "10" | "\r\n" | "\r")) {
            return Err(Error::Unsupported(format!("LINES TERMINATED BY {}", Excerpt(ending.as_bytes()))));
        }
        if let Some(ending) = settings.any(&["textinputformat.record.delimiter"]).filter(|ending| ending != "\n") {
            return Err(Error::Unsupported(format!("textinputformat.record.delimiter={}", Excerpt(ending.as_bytes()))));
        }
        let encoding = property("serialization.encoding");
        let encoding = charset::declared(encoding)?.and(encoding).map(String::from);
        let footer_lines = settings.property("skip.footer.line.count")?.unwrap_or(0);
        if footer_lines > MAX_FOOTER_LINES {
            return Err(Error::Limit(format!("skip.footer.line.count is above {MAX_FOOTER_LINES}")));
        }
        let syntax = match storage {
            Storage::Csv => Syntax::Csv(Csv::new(settings)?),
            Storage::Json => Syntax::Json(json::options(settings)?),
            Storage::Regex => Syntax::Regex(Pattern::new(settings)?),
            Storage::MultiDelimited => Syntax::Delimited(Delimited::with_long_delimiter(settings)?),
            _ => Syntax::Delimited(Delimited::new(settings)?),
        };
        let compresses = settings.is_on(&["hive.exec.compress.output"]);
        let codec =
            settings.any(&["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"]);
        Ok(Self {
            syntax,
            header_lines: settings.property("skip.header.line.count")?.unwrap_or(0),
            footer_lines,
            encoding,
            output_codec: compresses.then(|| codec.unwrap_or_else(|| "DefaultCodec".into())),
        })
    }

    pub fn check_columns(&self, columns: &[Field]) -> Result<()> {
        match &self.syntax {
            Syntax::Delimited(syntax) => syntax.codecs(columns.iter()).map(drop),
            Syntax::Regex(pattern) => pattern.compile(columns).map(drop),
            Syntax::Csv(_) | Syntax::Json(_) => Ok(()),
        }
    }

    pub fn extension(&self) -> &'static str {
        self.output_codec.as_deref().and_then(|name| Codec::named(name).ok()).map_or("", Codec::extension)
    }

    pub fn can_split(&self, url: &Url) -> bool {
        self.footer_lines == 0 && self.encoding.is_none() && Codec::of_file(url).is_none()
    }
}
