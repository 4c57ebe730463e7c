//! Prints rows to standard output.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use arrow::record_batch::RecordBatch;
use clap::ValueEnum;
use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use futures::TryStreamExt;
use skep_engine::Rows;
use skep_model::{Error, IoContext, Result};
use skep_types::Field;
use skep_types::print::{ValuePrinter, write_json_lines, write_tab_separated};

use crate::progress::above_bar;

pub const WRITE_ACTION: &str = "write to standard output";

/// A longer result is printed as several tables, so that it streams.
const ROWS_PER_TABLE: usize = 1000;

type Render = fn(&RecordBatch, &[Field], &mut Vec<u8>) -> Result<()>;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Exactly as Hive prints
    Tsv,
    /// With a header; NULL is an empty field
    Csv,
    /// One object a line
    Json,
    /// Aligned, for reading
    Table,
}

impl Format {
    pub fn for_standard_output() -> Self {
        if std::io::stdout().is_terminal() { Self::Table } else { Self::Tsv }
    }
}

/// Without the line buffer of `std::io::stdout`.
pub fn standard_output() -> Result<File> {
    Ok(std::io::stdout().as_fd().try_clone_to_owned().or_cannot(|| WRITE_ACTION.into())?.into())
}

/// Whether the reader has gone, as `head` does. That ends skep quietly.
pub fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::Io { action, source } if source.kind() == ErrorKind::BrokenPipe && action.contains("output"))
}

/// Returns the number of rows. `hive_header` is `hive.cli.print.header`.
pub async fn print(rows: Rows, format: Format, hive_header: bool) -> Result<usize> {
    let out = Arc::new(standard_output()?);
    // A write may block for as long as the reader likes, and Ctrl-C must still be heard.
    let write = async |text: Vec<u8>| {
        let out = out.clone();
        let written = tokio::task::spawn_blocking(move || match out.is_terminal() {
            true => above_bar(|| (&*out).write_all(&text)),
            false => (&*out).write_all(&text),
        });
        written.await?.or_cannot(|| WRITE_ACTION.into())
    };
    let fields = rows.fields.clone();
    let (render, mut pending): (Render, _) = match format {
        Format::Table => return print_tables(rows, write).await,
        Format::Tsv if hive_header => (write_tab_separated, format!("{}\n", rows.headers.join("\t")).into_bytes()),
        Format::Tsv => (write_tab_separated, Vec::new()),
        Format::Json => (write_json_lines, Vec::new()),
        Format::Csv => (write_csv, csv_header(&fields)?),
    };
    let convert = move |batch: RecordBatch| {
        let mut text = Vec::new();
        render(&batch, &fields, &mut text)?;
        Ok((batch.num_rows(), text))
    };
    let (mut chunks, mut count) = (rows.map(convert, |(_, text)| text.len()), 0);
    // The header waits for the first rows, so that a query which fails at once prints nothing.
    while let Some((rows, text)) = chunks.try_next().await? {
        count += rows;
        write(if pending.is_empty() { text } else { [std::mem::take(&mut pending), text].concat() }).await?;
    }
    write(pending).await?;
    Ok(count)
}

fn csv_header(fields: &[Field]) -> Result<Vec<u8>> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(fields.iter().map(|field| &field.name)).map_err(Error::internal)?;
    csv.into_inner().map_err(Error::internal)
}

fn write_csv(batch: &RecordBatch, fields: &[Field], out: &mut Vec<u8>) -> Result<()> {
    let (printers, mut csv) = (ValuePrinter::for_batch(batch, fields)?, csv::Writer::from_writer(out));
    let mut value = Vec::new();
    for row in 0..batch.num_rows() {
        for printer in &printers {
            value.clear();
            if !printer.is_null(row) {
                printer.write(row, &mut value);
            }
            csv.write_field(&value).map_err(Error::internal)?;
        }
        csv.write_record(None::<&[u8]>).map_err(Error::internal)?;
    }
    csv.flush().map_err(Error::internal)
}

async fn print_tables(rows: Rows, write: impl AsyncFn(Vec<u8>) -> Result<()>) -> Result<usize> {
    let fields = rows.fields.clone();
    let mut batches = rows.map(Ok, RecordBatch::get_array_memory_size);
    let (mut page, mut count) = (Vec::new(), 0);
    while let Some(batch) = batches.try_next().await? {
        let printers = ValuePrinter::for_batch(&batch, &fields)?;
        for row in 0..batch.num_rows() {
            page.push(printers.iter().map(|printer| table_cell(printer, row)).collect());
            if page.len() == ROWS_PER_TABLE {
                write(table(&fields, std::mem::take(&mut page))).await?;
            }
        }
        count += batch.num_rows();
    }
    if !page.is_empty() || count == 0 {
        write(table(&fields, page)).await?;
    }
    Ok(count)
}

/// Control characters are shown and not sent, since a terminal would obey them.
fn table_cell(printer: &ValuePrinter<'_>, row: usize) -> String {
    let mut text = Vec::new();
    printer.write(row, &mut text);
    let shown = |character: char| {
        if character.is_control() { character.escape_default().to_string() } else { character.into() }
    };
    String::from_utf8_lossy(&text).chars().map(shown).collect()
}

fn table(fields: &[Field], rows: Vec<Vec<String>>) -> Vec<u8> {
    let mut table = Table::new();
    table.load_preset(presets::UTF8_FULL_CONDENSED).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(fields.iter().map(|field| &field.name)).add_rows(rows);
    for (column, _) in table.column_iter_mut().zip(fields).filter(|(_, field)| field.ty.is_numeric()) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    format!("{table}\n").into_bytes()
}
