//! Writes lines, compressed a block at a time.

use std::mem;

use arrow::array::RecordBatch;
use bytes::Bytes;
use skep_model::{Error, Result};
use skep_types::Field;

use super::codec::Codec;
use super::{Syntax, TextFormat, charset, json};
use crate::writer::Encoder;

const BLOCK_BYTES: usize = 1 << 20;

/// Appends a line for each row.
pub type Printer = Box<dyn Fn(&RecordBatch, &mut Vec<u8>) -> Result<()> + Send>;

struct TextEncoder {
    printer: Printer,
    codec: Option<Codec>,
    text: Vec<u8>,
    footer: Vec<u8>,
    has_flushed: bool,
}

impl TextFormat {
    pub fn encoder(&self, columns: &[Field]) -> Result<Box<dyn Encoder>> {
        let printer = match &self.syntax {
            Syntax::Delimited(syntax) => syntax.printer(columns)?,
            Syntax::Csv(syntax) => syntax.printer(columns),
            Syntax::Json(_) => json::printer(columns),
            Syntax::Regex(_) => return Err(Error::Unsupported("writing to a table with RegexSerDe".into())),
        };
        let printer: Printer = match charset::declared(self.encoding.as_deref())? {
            None => printer,
            Some(charset) => Box::new(move |batch: &RecordBatch, out: &mut Vec<u8>| {
                let mut lines = Vec::new();
                printer(batch, &mut lines)?;
                out.extend(charset::encode(charset, &lines)?);
                Ok(())
            }),
        };
        if self.header_lines > super::MAX_FOOTER_LINES as u64 {
            return Err(Error::Limit("the table's skip.header.line.count is too large to write to it".into()));
        }
        // Hive writes no header or footer, and so loses rows when it reads the file. Blank lines stand in for them.
        let (text, footer) = (vec![b'\n'; self.header_lines as usize], vec![b'\n'; self.footer_lines]);
        let codec = self.output_codec.as_deref().map(Codec::named).transpose()?;
        Ok(Box::new(TextEncoder { printer, codec, text, footer, has_flushed: false }))
    }
}

impl TextEncoder {
    fn take_block(&mut self) -> Result<Vec<Bytes>> {
        let text = mem::take(&mut self.text);
        self.has_flushed = true;
        let block = match self.codec {
            Some(codec) => codec.compress(&text).map_err(Error::internal)?,
            None => text,
        };
        Ok(vec![block.into()])
    }
}

impl Encoder for TextEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        (self.printer)(batch, &mut self.text)
    }

    fn buffered_bytes(&self) -> usize {
        self.text.capacity()
    }

    fn block_bytes(&self) -> usize {
        BLOCK_BYTES
    }

    fn flush(&mut self) -> Result<Vec<Bytes>> {
        if self.text.is_empty() { Ok(Vec::new()) } else { self.take_block() }
    }

    fn finish(&mut self) -> Result<Vec<Bytes>> {
        self.text.append(&mut self.footer);
        // Even a compressed file with no text needs one member.
        if self.has_flushed { self.flush() } else { self.take_block() }
    }
}
