//! Hive's two ways to write HFiles and load nothing: `hive.hbase.generatehfiles`, and a table stored with
//! `HiveHFileOutputFormat`. Each family's directory is replaced as by INSERT OVERWRITE DIRECTORY.

use std::fmt;
use std::sync::Arc;

use indicatif::HumanBytes;
use skep_fs::{Url, UrlExt};
use skep_load::{FileSpec, StagedFiles, write_files};
use skep_mapping::Encoder;
use skep_model::{Error, FamilySchema, Result, TableSchema, now_millis};
use skep_warehouse::{Change, Transaction};

use super::loads::Destination;
use super::write::{sort, summarize};
use crate::catalog::{Storage, Table};
use crate::context::StatementContext;
use crate::exec::Runnable;
use crate::files;
use crate::settings::flag;

pub(super) const GENERATE_HFILES: &str = "hive.hbase.generatehfiles";
/// The SerDe property that marks a table of files as one that writes HFiles. It is Hive's name for the class.
pub(crate) const OUTPUT_FORMAT: &str = "file.outputformat";
pub(crate) const HFILE_FORMAT_CLASS: &str = "org.apache.hadoop.hive.hbase.HiveHFileOutputFormat";
const FAMILY_PATH: &str = "hfile.family.path";

pub(crate) struct HFileTarget {
    /// With a mapping, even if it is a table of files.
    table: Table,
    /// One family's directory. The others' lie beside it.
    path: Url,
}

/// The locked directories of an [`HFileTarget`].
pub(crate) struct Generated {
    encoder: Arc<Encoder>,
    spec: FileSpec,
    /// For each family.
    dirs: Vec<(Url, Transaction)>,
    staged: StagedFiles,
    place: String,
}

impl fmt::Display for HFileTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HFiles under {}", self.path.parent().unwrap_or_else(|| self.path.clone()).to_hadoop())
    }
}

impl HFileTarget {
    /// `None` unless an INSERT into the table only writes HFiles.
    pub fn of(context: &StatementContext, table: &Table) -> Result<Option<Self>> {
        let config = || context.session.settings.with_properties(&table.all_properties());
        let way = match &table.storage {
            Storage::Hbase(_) if flag(&config(), GENERATE_HFILES, false)? => GENERATE_HFILES,
            Storage::Files(_)
                if table.serde_properties.get(OUTPUT_FORMAT).is_some_and(|it| it == HFILE_FORMAT_CLASS) =>
            {
                "HiveHFileOutputFormat"
            }
            _ => return Ok(None),
        };
        let unset = || Error::Invalid(format!("{way} needs {FAMILY_PATH}, a directory named for the family"));
        let path = config().get(FAMILY_PATH).filter(|path| !path.contains("${")).ok_or_else(unset)?;
        let mut target = Self { table: table.clone(), path: context.files.parse(&path)? };
        if matches!(table.storage, Storage::Files(_)) {
            target.map_columns_by_name()?;
        }
        Ok(Some(target))
    }

    /// The first column is the key, and the others' names are qualifiers.
    fn map_columns_by_name(&mut self) -> Result<()> {
        if !self.table.partition_columns().is_empty() {
            return Err(Error::Unsupported("PARTITIONED BY with HiveHFileOutputFormat".into()));
        }
        let (family, mut mapping) = (FamilySchema::new(&self.path.file_name())?.name, String::from(":key"));
        for name in self.table.columns.iter().skip(1).map(|column| &column.field.name) {
            if format!("{family}{name}").contains([',', '#', '*']) {
                return Err(Error::Unsupported(format!("the name {family}:{name} with HiveHFileOutputFormat")));
            }
            mapping += &format!(",{family}:{name}");
        }
        self.table.properties.insert("hbase.columns.mapping".into(), mapping);
        Ok(())
    }

    pub async fn open(self, context: &StatementContext) -> Result<Generated> {
        let encoder = Arc::new(super::new_encoder(context, &self.table)?.skipping_rows_without_cells());
        let (mapping, named) = (super::mapping(context, &self.table)?, self.path.file_name());
        let mut families = mapping.families();
        families.sort();
        let parent = self.path.parent().filter(|_| families.contains(&named)).ok_or_else(|| {
            Error::Invalid(format!(
                "{FAMILY_PATH} must end in a family's name ({}), not '{named}'",
                families.join(", ")
            ))
        })?;
        let (schema, regions, stamp) = match &self.table.storage {
            Storage::Hbase(hbase) => {
                let writer = Destination::open(context, &self.table, hbase, None).await?.target.writer;
                (writer.schema().clone(), writer.regions().await?, writer.stamp())
            }
            _ => (TableSchema::new("hfiles".parse()?, vec![FamilySchema::new(&named)?]), Vec::new(), None),
        };
        let mut dirs = Vec::new();
        for family in &families {
            let dir = parent.child(family)?;
            dirs.push((dir.clone(), context.warehouse()?.begin_export(&dir).await?));
        }
        let timestamp = mapping.put_timestamp().or(stamp).unwrap_or_else(now_millis);
        let mut spec = FileSpec::new(&schema, &regions, dirs[0].1.staging().new_file("")?, timestamp, &context.config)?;
        spec.decode_to_check = true;
        Ok(Generated { encoder, spec, dirs, staged: StagedFiles::default(), place: self.to_string() })
    }
}

impl Generated {
    pub async fn stage(&mut self, context: &StatementContext, plan: Runnable) -> Result<()> {
        let sorted = sort(context, self.encoder.clone(), plan, context.budget.write_bytes()).await?;
        self.staged = write_files(&context.files, &self.spec, &sorted, context.progress()).await?;
        for file in &mut self.staged.files {
            for (_, transaction) in self.dirs.iter().filter(|(dir, _)| dir.file_name() == file.family) {
                let url = transaction.staging().new_file("")?;
                context.files.rename(&std::mem::replace(&mut file.url, url.clone()), &url).await?;
            }
        }
        context.files.delete(&self.spec.dir).await.map(drop)
    }

    pub async fn commit(self, context: &StatementContext) -> Result<()> {
        let StagedFiles { files: staged, counts } = self.staged;
        for (dir, transaction) in self.dirs {
            let files =
                staged.iter().filter(|file| file.family == dir.file_name()).map(|file| file.url.clone()).collect();
            files::report(context, transaction.commit(vec![Change { dir, files, overwrite: true }]).await?);
        }
        let bytes = HumanBytes(staged.iter().map(|file| file.bytes).sum());
        summarize(context, counts, &self.place, &format!("{} of {bytes}; nothing was loaded", staged.len()));
        Ok(())
    }
}
