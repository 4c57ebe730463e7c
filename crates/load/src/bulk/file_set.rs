//! Appends segments to the files of their regions and families, and checks each file once it is whole.

use skep_fs::{FileWriter, UrlExt};
use skep_hfile::{Assembler, Provenance, WriteOptions};
use skep_model::{Result, Staged, now_millis};
use tokio::task::JoinSet;

use super::outlet::Outlet;
use super::segments::StoreSegment;
use super::verify::Fingerprint;

/// Files that are synced and checked while later ones are written.
const MAX_CLOSING_FILES: usize = 4;

pub struct FileSet<'a> {
    out: Outlet<'a>,
    families: &'a [WriteOptions],
    region: usize,
    /// By family.
    open: Vec<Option<OpenFile>>,
    closing: JoinSet<Result<Staged>>,
    staged: Vec<Staged>,
}

struct OpenFile {
    assembler: Assembler,
    writer: FileWriter,
    fingerprint: Fingerprint,
}

impl<'a> FileSet<'a> {
    pub fn new(out: Outlet<'a>, families: &'a [WriteOptions]) -> Self {
        let open = families.iter().map(|_| None).collect();
        Self { out, families, region: 0, open, closing: JoinSet::new(), staged: Vec::new() }
    }

    /// Segments come by region, and within a family by key.
    pub async fn append(&mut self, segments: Vec<StoreSegment>) -> Result<()> {
        for StoreSegment { region, family, segment } in segments {
            if region != self.region {
                self.close_all().await?;
                self.region = region;
            }
            let size_after = |file: &OpenFile| file.assembler.byte_count() + segment.byte_count() as u64;
            if self.open[family].as_ref().is_some_and(|file| size_after(file) > self.out.spec.max_file_bytes) {
                self.close(family).await?;
            }
            let mut file = match self.open[family].take() {
                Some(file) => file,
                None => self.create(family).await?,
            };
            let bytes = file.assembler.append(segment)?;
            file.fingerprint.add(&bytes);
            self.out.throttle.write(&mut file.writer, bytes).await?;
            self.open[family] = Some(file);
        }
        Ok(())
    }

    /// The files by first row and family, all synced and checked.
    pub async fn finish(mut self) -> Result<Vec<Staged>> {
        self.close_all().await?;
        self.await_closing(0).await?;
        self.staged.sort_by(|a, b| (&a.first_row, &a.family).cmp(&(&b.first_row, &b.family)));
        Ok(self.staged)
    }

    async fn create(&mut self, family: usize) -> Result<OpenFile> {
        let options = &self.families[family];
        let writer = self.out.create(self.region, &options.family).await?;
        Ok(OpenFile { assembler: Assembler::new(options)?, writer, fingerprint: Fingerprint::default() })
    }

    async fn close_all(&mut self) -> Result<()> {
        for family in 0..self.open.len() {
            self.close(family).await?;
        }
        Ok(())
    }

    async fn close(&mut self, family: usize) -> Result<()> {
        let Some(OpenFile { assembler, mut writer, mut fingerprint }) = self.open[family].take() else { return Ok(()) };
        self.await_closing(MAX_CLOSING_FILES - 1).await?;
        let url = writer.url().clone();
        let (tail, written) = assembler.finish(&Provenance::bulk_load(url.file_name(), now_millis()))?;
        let staged = Staged {
            url,
            family: self.families[family].family.clone(),
            first_row: written.first_row,
            last_row: written.last_row,
            bytes: written.bytes,
            cells: written.cells,
        };
        fingerprint.add(&tail);
        let (files, throttle) = (self.out.files.clone(), self.out.throttle.clone());
        let decode = self.out.spec.decode_to_check;
        self.closing.spawn(async move {
            throttle.write(&mut writer, tail).await?;
            writer.finish().await?;
            fingerprint.verify(&files, &staged, decode).await.map(|()| staged)
        });
        Ok(())
    }

    async fn await_closing(&mut self, until_left: usize) -> Result<()> {
        while self.closing.len() > until_left
            && let Some(closed) = self.closing.join_next().await
        {
            self.staged.push(closed??);
        }
        Ok(())
    }
}
