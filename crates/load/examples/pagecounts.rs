//! Times the sort and the writing of HFiles, on Wikipedia's page counts.
//!
//! `cargo run --release --example pagecounts -- DIR [MEMORY_MIB] [COPIES]`
//!
//! Each copy of the input has its own keys, so more copies or less memory time the spill.

use std::io::Read;
use std::time::Instant;

use skep_fs::{FileSystems, local_url};
use skep_load::{FileSpec, SortOptions, Sorter, write_files};
use skep_model::{Config, FamilySchema, Progress, RowBatch, TableSchema, WriteColumn};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let number = |at: usize, default| arguments.get(at).map_or(Ok(default), |text| text.parse::<usize>());
    let (dir, memory_bytes, copies) =
        (arguments.get(1).ok_or("name a directory")?, number(2, 4096)? << 20, number(3, 1)?);
    let mut inputs = std::fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    inputs.sort();

    let scratch = tempfile::tempdir()?;
    let column = |name: &'static str| WriteColumn { family: "f".into(), qualifier: name.into(), open: false };
    let options = SortOptions { memory_bytes, spill_dir: scratch.path().into() };
    let sorter = Sorter::new(vec![column("views"), column("bytes")], options);
    let (mut input, mut clock) = (sorter.input(0), Clock::start());
    for copy in 0..copies {
        for path in &inputs {
            let mut text = Vec::new();
            flate2::read::MultiGzDecoder::new(std::fs::File::open(path)?).read_to_end(&mut text)?;
            let lines: Vec<_> = text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).collect();
            for lines in lines.chunks(8192) {
                input.push(pack(lines, copy)?).await?;
            }
        }
    }
    clock.lap("parse and spill");
    let sorted = sorter.finish().await?;
    clock.lap("deal");

    let schema = TableSchema::new("pc".parse()?, vec![FamilySchema::new("f")?.with("COMPRESSION", "SNAPPY")]);
    let spec = FileSpec::new(&schema, &[], local_url(scratch.path())?, skep_model::now_millis(), &Config::default())?;
    let staged = write_files(&FileSystems::default(), &spec, &sorted, &Progress::default()).await?;
    clock.lap("sort, write, check");
    let bytes: u64 = staged.files.iter().map(|file| file.bytes).sum();
    println!("{:?}; {bytes} bytes written, {} spilled", staged.counts, sorted.spilled_bytes());
    Ok(())
}

fn pack(lines: &[&[u8]], copy: usize) -> Result<RowBatch> {
    let mut batch = RowBatch::with_capacity(lines.len(), lines.iter().map(|line| line.len() + 20).sum());
    let (mut key, suffix) = (Vec::new(), if copy == 0 { String::new() } else { format!("/{copy}") });
    for line in lines {
        let mut fields = line.split(|&byte| byte == b' ');
        let [hour, project, page, views, bytes] = [(); 5].map(|()| fields.next().unwrap_or_default());
        key.clear();
        [project, b"/", page, b"/", hour, suffix.as_bytes()].iter().for_each(|part| key.extend_from_slice(part));
        batch.begin_row(&key, None);
        for (column, digits) in [views, bytes].into_iter().enumerate() {
            batch.push_cell(column, &std::str::from_utf8(digits)?.parse::<i64>()?.to_be_bytes());
        }
        batch.end_row();
    }
    Ok(batch)
}

struct Clock {
    wall: Instant,
    cpu: f64,
}

impl Clock {
    fn start() -> Self {
        // Linux gives user and system time, in hundredths of a second, as fields 14 and 15.
        let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
        let ticks: f64 = stat.split(' ').skip(13).take(2).filter_map(|field| field.parse::<f64>().ok()).sum();
        Self { wall: Instant::now(), cpu: ticks / 100.0 }
    }

    fn lap(&mut self, step: &str) {
        let before = std::mem::replace(self, Self::start());
        println!(
            "{step:<20} {:6.3} s wall {:6.3} s CPU",
            (self.wall - before.wall).as_secs_f64(),
            self.cpu - before.cpu
        );
    }
}
