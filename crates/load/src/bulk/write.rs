//! Writes sorted rows as HFiles. Cores share out the rows, not the regions, so one region keeps them all busy.

use std::pin::pin;
use std::sync::Arc;

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use skep_fs::FileSystems;
use skep_hfile::WriteOptions;
use skep_model::{CellChange, KeyRange, Progress, Result, Staged};

use super::file_set::FileSet;
use super::outlet::Outlet;
use super::segments::{Segments, StoreSegment};
use super::spec::FileSpec;
use super::throttle::Throttle;
use crate::parallel::map_in_order;
use crate::put::check_timestamp;
use crate::sort::Piece;
use crate::{Counts, Sorted};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StagedFiles {
    /// By first row and family.
    pub files: Vec<Staged>,
    pub counts: Counts,
}

/// Writes one file for each region and family that has cells, or more where one would be too large, and reads each
/// back. The caller owns the directory, and removes it after a failure.
pub async fn write_files(
    files: &FileSystems,
    spec: &FileSpec,
    sorted: &Sorted,
    progress: &Progress,
) -> Result<StagedFiles> {
    write_through(Outlet { files, spec, throttle: &Throttle::default() }, sorted, progress).await
}

pub(super) async fn write_through(out: Outlet<'_>, sorted: &Sorted, progress: &Progress) -> Result<StagedFiles> {
    let spec = out.spec;
    check_timestamp(spec.timestamp)?;
    let families: Arc<[_]> =
        sorted.families().iter().map(|family| spec.write_options(family)).collect::<Result<_>>()?;
    progress.begin("writing HFiles");
    progress.expect(sorted.cell_bytes());

    let build = {
        let (spec, families) = (spec.clone(), families.clone());
        move |piece: Result<Piece>| build_segments(&piece?, &spec, &families)
    };
    let mut built = pin!(map_in_order(sorted.pieces(KeyRange::ALL), sorted.window(), build));
    let (mut file_set, mut counts) = (FileSet::new(out, &families), Counts::default());
    while let Some(piece) = built.try_next().await? {
        file_set.append(piece.segments).await?;
        progress.advance(piece.counts.rows, piece.cell_bytes);
        counts += piece.counts;
    }
    progress.begin("checking HFiles");
    Ok(StagedFiles { files: file_set.finish().await?, counts: counts.out_of(sorted.input_rows()) })
}

struct BuiltPiece {
    segments: Vec<StoreSegment>,
    counts: Counts,
    cell_bytes: u64,
}

fn build_segments(piece: &Piece, spec: &FileSpec, families: &[WriteOptions]) -> Result<BuiltPiece> {
    let (mut segments, mut counts, mut cell_bytes) = (Segments::new(spec, families)?, Counts::default(), 0);
    piece.for_each_key(Some(spec.timestamp), |row| {
        segments.begin_row(row.key())?;
        counts.add_key(row.for_each_cell(|family, cell| {
            cell_bytes += cell.encoded_len() as u64;
            let Some(cell) = (if spec.holds_changes { CellChange::written(cell) } else { Some(cell) }) else {
                return Ok(());
            };
            segments.push(family, cell)
        })?);
        Ok(())
    })?;
    Ok(BuiltPiece { segments: segments.finish()?, counts, cell_bytes })
}
