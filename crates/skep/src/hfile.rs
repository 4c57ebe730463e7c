//! `skep hfile`

use std::io::{BufWriter, Write};

use skep_fs::FileSystems;
use skep_hfile::{HFile, check, print_cells, print_summary};
use skep_model::{Config, IoContext, Result};

use crate::args::HfileArgs;
use crate::output::{WRITE_ACTION, standard_output};

pub async fn run(args: HfileArgs) -> Result<()> {
    let files = FileSystems::new(Config::from_environment()?);
    let url = if args.file.contains(":/") { files.parse(&args.file)? } else { files.parse_local(&args.file)? };
    let file = HFile::open(files.open(&url).await?).await?;
    let checked = if args.check { Some(check(&file).await?) } else { None };
    let mut out = BufWriter::with_capacity(1 << 16, standard_output()?);
    if args.cells {
        print_cells(&file, args.ignore_labels, &mut out).await?;
    } else {
        print_summary(&file, &mut out)?;
        checked.iter().try_for_each(|checked| writeln!(out, "{checked}")).or_cannot(|| WRITE_ACTION.into())?;
    }
    out.flush().or_cannot(|| WRITE_ACTION.into())
}
