//! Times writing, checking and scanning store files of several shapes, on one thread, in CPU seconds. Needs Linux.
//!
//! ```text
//! cargo run --release -p skep-region --example speed -- PAGECOUNTS_DIR OUTPUT_DIR [SHAPE ...]
//! ```
//!
//! Every shape holds the same two numbers of each line of the page counts, and each scan sums one column or all.

use std::error::Error;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use skep_fs::{FileSystems, local_url};
use skep_hfile::{Assembler, HFile, Provenance, SegmentBuilder, WriteOptions, check_with_bloom_sample};
use skep_model::{
    CellKind, Column, Config, FamilySchema, KeyRange, KeyRanges, Scan, Source, Split, TableSchema, same_bytes,
};
use skep_region::{FileSource, ReadOptions, RegionFiles, StoreFile};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Shape {
    name: &'static str,
    codec: &'static str,
    encoding: &'static str,
    files: usize,
    columns: usize,
}

const SNAPPY: Shape = Shape { name: "snappy", codec: "SNAPPY", encoding: "NONE", files: 1, columns: 2 };
const SHAPES: [Shape; 9] = [
    SNAPPY,
    Shape { name: "none", codec: "NONE", ..SNAPPY },
    Shape { name: "lz4", codec: "LZ4", ..SNAPPY },
    Shape { name: "zstd", codec: "ZSTD", ..SNAPPY },
    Shape { name: "gzip", codec: "GZ", ..SNAPPY },
    Shape { name: "fast-diff", encoding: "FAST_DIFF", ..SNAPPY },
    Shape { name: "8-files", files: 8, ..SNAPPY },
    Shape { name: "100-columns", columns: 100, ..SNAPPY },
    Shape { name: "1000-columns", columns: 1000, ..SNAPPY },
];

/// Keys in order, each with its bytes and views.
struct Lines {
    keys: Vec<u8>,
    lines: Vec<(std::ops::Range<usize>, [[u8; 8]; 2])>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [input, output, names @ ..] = &arguments[..] else {
        return Err("give an input and an output directory".into());
    };
    let (lines, files) = (read_lines(input)?, FileSystems::new(Config::default()));
    println!(
        "{:14}{:>8}{:>8}{:>8}{:>12}{:>12}{:>12}",
        "shape", "MB", "write", "check", "one column", "all", "20,000 keys"
    );
    for shape in SHAPES.iter().filter(|shape| names.is_empty() || names.iter().any(|name| name == shape.name)) {
        let family =
            FamilySchema::new("f")?.with("COMPRESSION", shape.codec).with("DATA_BLOCK_ENCODING", shape.encoding);
        let qualifiers: Vec<_> = match shape.columns {
            2 => vec!["bytes".into(), "views".into()],
            columns => (0..columns).map(|column| format!("c{column:03}")).collect(),
        };
        let dir = Path::new(output).join(shape.name);
        let (write, paths) = timed(1, async || write_files(&lines, shape, &family, &qualifiers, &dir)).await?;

        let mut region = RegionFiles::default();
        for path in &paths {
            let (files, url) = (files.clone(), local_url(path)?);
            let open = move || -> futures::future::BoxFuture<_> {
                let (files, url) = (files.clone(), url.clone());
                Box::pin(async move { files.open(&url).await })
            };
            let (name, size) = (path.display().to_string(), path.metadata()?.len());
            region.files.push(StoreFile { family: "f".into(), name, size, half: None, open: Arc::new(open) });
        }
        let megabytes = region.files.iter().map(|file| file.size).sum::<u64>() / 1_000_000;
        let (checking, ()) = timed(1, async || {
            for file in &region.files {
                check_with_bloom_sample(&HFile::open((file.open)().await?).await?).await?;
            }
            Ok(())
        })
        .await?;

        let source = FileSource::new(TableSchema::new("t".parse()?, vec![family]), vec![region], ReadOptions::at(0))?;
        let all = Scan::new(qualifiers.iter().map(|name| Column::one("f", name.clone())).collect());
        let one = Scan { decoded: all.columns[1..2].to_vec(), ..all.clone() };
        let rows = lines.lines.iter().step_by(shape.columns / 2);
        let keys = rows.clone().step_by((rows.len() / 20_000).max(1));
        let keys = keys.map(|(key, _)| KeyRange::point(&lines.keys[key.clone()])).collect::<KeyRanges>();
        let (one_column, _) =
            timed(3, async || sum(&source, &one, &KeyRanges::all(), Some(&qualifiers[1])).await).await?;
        let (every_column, total) = timed(3, async || sum(&source, &all, &KeyRanges::all(), None).await).await?;
        let (points, _) = timed(1, async || sum(&source, &all, &keys, None).await).await?;
        assert_eq!(total, lines.lines.iter().flat_map(|(_, values)| values.map(u64::from_be_bytes)).sum::<u64>());
        println!(
            "{:14}{megabytes:8}{write:8.2}{checking:8.2}{one_column:12.2}{every_column:12.2}{points:12.2}",
            shape.name
        );
    }
    Ok(())
}

/// The least CPU time of some rounds.
async fn timed<T>(rounds: usize, work: impl AsyncFn() -> Result<T>) -> Result<(f64, T)> {
    let now = || -> Result<f64> {
        let statistics = std::fs::read_to_string("/proc/thread-self/schedstat")?;
        Ok(statistics.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
    };
    let mut results = Vec::new();
    for _ in 0..rounds {
        let (start, result) = (now()?, work().await?);
        results.push((now()? - start, result));
    }
    Ok(results.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).ok_or("no rounds")?)
}

fn read_lines(dir: &str) -> Result<Lines> {
    let (mut keys, mut lines) = (Vec::new(), Vec::new());
    for entry in std::fs::read_dir(dir)? {
        let mut text = Vec::new();
        flate2::read::MultiGzDecoder::new(std::fs::File::open(entry?.path())?).read_to_end(&mut text)?;
        for line in text.split(|&byte| byte == b'\n') {
            let [hour, project, page, views, bytes] = line.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let number = |text| -> Result<_> { Ok(str::from_utf8(text)?.parse::<u64>()?.to_be_bytes()) };
            let start = keys.len();
            keys.extend([project, page, hour].join(&b'/'));
            lines.push((start..keys.len(), [number(bytes)?, number(views)?]));
        }
    }
    lines.sort_unstable_by_key(|(key, _)| &keys[key.clone()]);
    // Laid out in order, so that the writer is not timed on cache misses.
    let mut sorted = Vec::with_capacity(keys.len());
    for (key, _) in &mut lines {
        sorted.extend_from_slice(&keys[key.clone()]);
        *key = sorted.len() - key.len()..sorted.len();
    }
    Ok(Lines { keys: sorted, lines })
}

fn write_files(
    lines: &Lines,
    shape: &Shape,
    family: &FamilySchema,
    qualifiers: &[String],
    dir: &Path,
) -> Result<Vec<PathBuf>> {
    let config = [("hbase.io.compress.zstd.codec", "org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec")];
    let options = WriteOptions::new(family, &config.into_iter().collect())?;
    std::fs::create_dir_all(dir)?;
    let paths: Vec<_> = (0..shape.files).map(|file| dir.join(format!("{file:x}"))).collect();
    for (index, path) in paths.iter().enumerate() {
        let (mut builder, mut assembler) = (SegmentBuilder::new(&options)?, Assembler::new(&options)?);
        let mut file = std::fs::File::create(path)?;
        // Rows fall into the files at random, which is the worst case for a merge.
        let file_of =
            |row: u64| (row.wrapping_mul(row).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize % shape.files;
        for (_, row) in (0..).zip(lines.lines.chunks(shape.columns / 2)).filter(|(row, _)| file_of(*row) == index) {
            builder.begin_row(&lines.keys[row[0].0.clone()])?;
            for (value, qualifier) in row.iter().flat_map(|(_, values)| values).zip(qualifiers) {
                builder.push(qualifier.as_bytes(), 1_800_000_000_000, CellKind::PUT, value)?;
            }
            if builder.byte_count() > 2 << 20 {
                file.write_all(&assembler.append(builder.finish()?)?)?;
            }
        }
        file.write_all(&assembler.append(builder.finish()?)?)?;
        file.write_all(&assembler.finish(&Provenance::default())?.0)?;
    }
    Ok(paths)
}

async fn sum(source: &FileSource, scan: &Scan, ranges: &KeyRanges, only: Option<&str>) -> Result<u64> {
    let (mut batches, mut total) = (source.scan(scan, Split { ranges: ranges.clone(), bytes: 0 }), 0);
    while let Some(batch) = batches.try_next().await? {
        for row in batch.rows() {
            for cell in row.cells() {
                if only.is_none_or(|only| same_bytes(only.as_bytes(), cell.key.qualifier)) {
                    total += u64::from_be_bytes(cell.value.try_into()?);
                }
            }
        }
    }
    Ok(total)
}
