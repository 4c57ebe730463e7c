//! `TRANSFORM … USING`: one run of a command, with the input's rows as its lines in and its lines out as rows.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Result as DataFusionResult;
use datafusion::datasource::{TableType, provider_as_source};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use futures::TryStreamExt;
use itertools::Either;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{self, RowFormat};
use skep_model::{Error, Excerpt, IoContext, Result};
use skep_types::print::ValuePrinter;
use skep_types::{BadValues, Field, FieldCodec, HiveType, Properties, Storage, TextOptions, arrow_schema};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc::Sender;

use crate::error::Planning;
use crate::{Planned, Table, to_datafusion};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 16 << 20;
const MAX_LINE_BYTES: u64 = 256 << 20;

type Output = Sender<DataFusionResult<RecordBatch>>;

#[derive(Clone, Debug)]
pub(crate) struct Script {
    command: String,
    files: Vec<PathBuf>,
    input: LogicalPlan,
    input_columns: Vec<Field>,
    /// Absent for Hive's default, in which nested values are JSON.
    input_format: Option<TextOptions>,
    columns: Vec<Field>,
    output_format: TextOptions,
    schema: SchemaRef,
}

impl Script {
    pub fn new(transform: &ast::Transform, input: Planned, files: Vec<PathBuf>) -> SqlResult<Self> {
        let is_key_and_value = transform.columns.is_empty();
        let columns = match is_key_and_value {
            true => ["key", "value"].map(|name| Field::new(name, HiveType::String)).into(),
            false => transform.columns.clone(),
        };
        Ok(Self {
            command: transform.command.value.clone(),
            files,
            input: input.plan,
            input_columns: input.columns,
            input_format: transform
                .input_format
                .as_ref()
                .map(|format| text_options(Some(format), false))
                .transpose()?,
            output_format: text_options(transform.output_format.as_ref(), is_key_and_value)?,
            schema: arrow_schema(&columns),
            columns,
        })
    }

    pub fn into_table(self) -> Table {
        let columns = self.columns.clone();
        Table {
            source: provider_as_source(Arc::new(self)),
            columns,
            virtual_columns: Vec::new(),
            bucket_columns: Vec::new(),
        }
    }

    async fn run(&self, rows: SendableRecordBatchStream, output: Output) -> Result<()> {
        let action = || format!("run the script {}", Excerpt(self.command.as_bytes()));
        let directory = tempfile::tempdir().or_cannot(action)?;
        for file in &self.files {
            let link = directory.path().join(file.file_name().unwrap_or_default());
            std::path::absolute(file).and_then(|file| std::os::unix::fs::symlink(file, link)).or_cannot(action)?;
        }
        let mut child = Command::new("sh")
            .args(["-c", &format!("PATH=\"$PATH:.\"; {}", self.command)])
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .or_cannot(action)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| Error::internal("a script has no pipes"))?;
        tokio::try_join!(self.feed(rows, stdin), self.drain(stdout, output))?;
        match child.wait().await.or_cannot(action)? {
            status if status.success() => Ok(()),
            status => Err(Error::Invalid(format!("the script {} failed ({status})", Excerpt(self.command.as_bytes())))),
        }
    }

    async fn feed(&self, mut rows: SendableRecordBatchStream, mut stdin: ChildStdin) -> Result<()> {
        while let Some(batch) = rows.try_next().await.planned()? {
            match stdin.write_all(&self.lines(&batch)?).await {
                // The script needs no more. Its status says whether it failed.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                written => written.or_cannot(|| "write to a script".into())?,
            }
        }
        Ok(())
    }

    fn lines(&self, batch: &RecordBatch) -> Result<Vec<u8>> {
        let default_format = text_options(None, false).map_err(|error| error.cause)?;
        let format = self.input_format.as_ref().unwrap_or(&default_format);
        let mut columns = Vec::new();
        for (array, column) in batch.columns().iter().zip(&self.input_columns) {
            if self.input_format.is_none() && !column.ty.is_primitive() {
                columns.push(Either::Left(ValuePrinter::new(array, &column.ty)?));
            } else {
                let codec = FieldCodec::for_cell(&column.ty, format, Storage::Text)?;
                let fields = codec.encode(array, &|_| format!("column {} for a script", column.name))?;
                columns.push(Either::Right(fields));
            }
        }
        let nulls: Vec<_> = batch.columns().iter().map(|array| array.logical_nulls()).collect();
        let mut text = Vec::new();
        for row in 0..batch.num_rows() {
            for (column, nulls) in columns.iter().zip(&nulls) {
                match column {
                    _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => text.extend(format.null_sequence()),
                    Either::Left(json) => json.write(row, &mut text),
                    Either::Right(fields) => text.extend(fields.value(row)),
                }
                text.push(format.separator(0));
            }
            text.pop();
            text.push(b'\n');
        }
        Ok(text)
    }

    async fn drain(&self, stdout: ChildStdout, output: Output) -> Result<()> {
        let mut reader = BufReader::with_capacity(64 << 10, stdout);
        loop {
            let (mut text, mut rows) = (Vec::new(), 0);
            while rows < BATCH_ROWS && text.len() < BATCH_BYTES {
                let read = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut text).await;
                match read.or_cannot(|| "read from a script".into())? as u64 {
                    0 => break,
                    MAX_LINE_BYTES => return Err(Error::Limit("a script printed a line of over 256 MiB".into())),
                    _ => rows += 1,
                }
            }
            if rows == 0 {
                return Ok(());
            }
            output.send(Ok(self.rows(&text)?)).await.map_err(|_| Error::Cancelled)?;
        }
    }

    /// A field that does not fit its type is NULL, as in a CAST.
    fn rows(&self, text: &[u8]) -> Result<RecordBatch> {
        let (format, lenient) = (&self.output_format, BadValues::default().with_mode(Some("null"))?);
        let lines = text.strip_suffix(b"\n").unwrap_or(text).split(|&byte| byte == b'\n');
        let mut rests: Vec<_> = lines.map(|line| Some(line.strip_suffix(b"\r").unwrap_or(line))).collect();
        let mut arrays = Vec::new();
        for (index, column) in self.columns.iter().enumerate() {
            let takes_rest = format.last_takes_rest() && index + 1 == self.columns.len();
            let fields = rests.iter_mut().map(|rest| {
                let field;
                (field, *rest) =
                    if takes_rest { ((*rest)?, None) } else { format.split_once((*rest)?, format.separator(0)) };
                Some(field)
            });
            let fields: Vec<_> = fields.collect();
            arrays.push(FieldCodec::for_file(&column.ty, format)?.decode(&fields, &lenient, &|_| column.name.clone())?);
        }
        RecordBatch::try_new(self.schema.clone(), arrays).planned()
    }
}

fn text_options(format: Option<&RowFormat>, last_takes_rest: bool) -> SqlResult<TextOptions> {
    let given = match format {
        None => &[][..],
        Some(RowFormat::Delimited(properties)) => properties,
        Some(RowFormat::Serde { class, properties }) if class.value.ends_with(".LazySimpleSerDe") => properties,
        Some(RowFormat::Serde { class, .. }) => {
            return Err(class.span.unsupported(format!("{} in TRANSFORM", class.value)));
        }
    };
    let defaults =
        [("serialization.format", "9"), ("serialization.last.column.takes.rest", &last_takes_rest.to_string())]
            .map(|(key, value)| (key.to_owned(), value.to_owned()));
    let given = given.iter().map(|property| (property.key.clone(), property.value.clone()));
    Ok(TextOptions::from_properties(&defaults.into_iter().chain(given).collect::<Properties>())?)
}

#[async_trait]
impl TableProvider for Script {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let run = Arc::new(Run { script: self.clone(), input: session.create_physical_plan(&self.input).await? });
        Ok(Arc::new(StreamingTableExec::try_new(self.schema.clone(), vec![run], projection, [], false, limit)?))
    }
}

#[derive(Debug)]
struct Run {
    script: Script,
    input: Arc<dyn ExecutionPlan>,
}

impl PartitionStream for Run {
    fn schema(&self) -> &SchemaRef {
        &self.script.schema
    }

    fn execute(&self, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.script.schema.clone(), 2);
        let (script, input, output) = (self.script.clone(), self.input.clone(), stream.tx());
        stream.spawn(async move { script.run(execute_stream(input, context)?, output).await.map_err(to_datafusion) });
        stream.build()
    }
}
