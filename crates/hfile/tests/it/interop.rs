//! HBase's own reader and writer are the judges. `HFiles.java` describes the lists of cells that it takes.

use std::fmt::Write;
use std::path::Path;

use skep_hfile::*;
use skep_model::KeyRange;

use crate::samples::*;

fn write_list(path: &Path, cells: &[Sample]) {
    let mut text = String::new();
    for Sample { row, qualifier, timestamp, kind, value, tags, sequence_id } in cells {
        let [row, qualifier, value, tags] = [row, qualifier, value, tags].map(hex::encode);
        writeln!(text, "{row} {qualifier} {timestamp} {} {value} {tags} {sequence_id}", kind.0).unwrap();
    }
    std::fs::write(path.with_extension("cells"), text).unwrap();
}

/// Reads a file that HBase wrote, whole and through its index and bloom filter.
async fn assert_holds(path: &Path, cells: &[Sample]) -> String {
    let file = open(std::fs::read(path).unwrap()).await.unwrap();
    let summary = summary(&file);
    assert!(read_all(file.blocks()).await.unwrap() == cells, "{path:?}\n{summary}");
    assert_eq!(check(&file).await.unwrap().cells, cells.len() as u64, "{summary}");
    for cell in cells.iter().step_by(101) {
        let (point, qualifiers) = (vec![KeyRange::point(&cell.row)], [cell.qualifier.clone().into()]);
        let ranges = file.filter_ranges(point, Some(&qualifiers)).await.unwrap();
        assert!(read_all(file.blocks_in(ranges.into(), 0).unwrap()).await.unwrap().contains(cell), "{summary}");
    }
    summary
}

/// With a block of several chunks.
fn cells_for(seed: u64, options: &WriteOptions) -> Vec<Sample> {
    let mut cells = samples(seed, 400, options);
    let large = cells.iter_mut().find(|cell| cell.value.len() == 200).unwrap();
    large.value = large.value.repeat(3000);
    cells
}

mod quick {
    use skep_testkit::Bed;

    use super::*;

    #[test]
    #[ignore = "needs the testbed"]
    fn hbase_reads_our_files_and_finds_every_key() {
        let dir = tempfile::tempdir().unwrap();
        let mut forms = every_form();
        // HBase has bzip2 only through Hadoop's native library.
        forms.retain(|form| form.codec != Codec::Bzip2);
        forms.push(WriteOptions { block_bytes: 1 << 16, index_block_bytes: 1 << 17, ..small_blocks() });
        for (seed, options) in (0..).zip(&forms) {
            let path = dir.path().join(format!("{seed:x}"));
            let cells = cells_for(seed, options);
            std::fs::write(&path, file_bytes(options, &cells)).unwrap();
            write_list(&path, &cells);
        }
        let report = Bed::shared().judge("HFiles", &[Path::new("read"), dir.path()]);
        assert_eq!(report.lines().count(), forms.len(), "{report}");
        for line in report.lines() {
            let [name, bloom, levels, absent_passed] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let options = &forms[usize::from_str_radix(name, 16).unwrap()];
            assert_eq!(bloom, options.bloom.map_or("NONE".into(), |bloom| bloom.to_string()));
            assert_eq!(options.bloom.is_some(), absent_passed.parse::<u32>().unwrap() < 100, "{line}");
            assert!(options.block_bytes > 600 || levels.parse::<u32>().unwrap() >= 3, "{line}");
        }
    }

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn we_read_what_hbase_writes() {
        let dir = tempfile::tempdir().unwrap();
        let mut files = Vec::new();
        for (index, options) in every_form().into_iter().filter(|form| form.codec != Codec::Bzip2).enumerate() {
            let WriteOptions { codec, encoding, tags, sequence_ids, .. } = options;
            let bloom = options.bloom.map_or("NONE".into(), |bloom| bloom.to_string());
            let hash = ["murmur", "jenkins", "murmur3"][index / 4 % 3];
            let checksum = ["CRC32C", "CRC32", "NULL"][index / 2 % 3];
            let tags = if !tags { "none" } else { ["plain", "compressed"][index % 2] };
            // The dictionary of tags overflows only in a large block.
            let block_bytes = if tags == "compressed" { 65_536 } else { options.block_bytes };
            let name = format!("{codec}-{encoding}-{bloom}-{hash}-{checksum}-{tags}-{sequence_ids}-{block_bytes}");
            let (path, cells) = (dir.path().join(name), cells_for(index as u64, &options));
            write_list(&path, &cells);
            files.push((path, cells, [codec.to_string(), encoding.to_string(), bloom]));
        }
        Bed::shared().judge("HFiles", &[Path::new("write"), dir.path()]);
        for (path, cells, [codec, encoding, bloom]) in files {
            let summary = assert_holds(&path, &cells).await.replace(' ', "");
            for fact in [format!("compression:{codec}"), format!("encoding:{encoding}"), format!("filter:{bloom}")] {
                assert!(summary.contains(&fact), "{fact}\n{summary}");
            }
        }
    }

    #[tokio::test]
    #[ignore = "needs the public data"]
    async fn the_files_of_another_program_print_and_check() {
        let mut counts = Vec::new();
        for entry in std::fs::read_dir(skep_testkit::data("hfiles")).unwrap() {
            let file = open(std::fs::read(entry.unwrap().path()).unwrap()).await.unwrap();
            let mut text = Vec::new();
            print_cells(&file, false, &mut text).await.unwrap();
            let lines = String::from_utf8(text).unwrap().lines().filter(|line| line.split('\t').count() == 5).count();
            assert_eq!(check(&file).await.unwrap().cells, lines as u64, "{}", summary(&file));
            counts.push(lines);
        }
        counts.sort();
        assert_eq!(counts, [0, 4200, 5000, 5000, 10_000, 20_000, 20_000, 20_000, 20_000]);
    }
}

mod full {
    use std::process::Command;

    use skep_testkit::{repository, stdout};

    use super::*;

    #[tokio::test]
    #[ignore = "needs the testbed"]
    async fn we_read_both_versions_that_hbase_1_writes() {
        let dir = tempfile::tempdir().unwrap();
        let cells = cells_for(1, &WriteOptions { sequence_ids: true, ..small_blocks() });
        write_list(&dir.path().join("all"), &cells);
        let jars = stdout(Command::new(repository("testbed/testbed")).args(["classpath", "--hbase", "1.7"]));
        let judge = repository("testbed/judges/OldHFiles.java");
        let mut java = Command::new("timeout");
        let names = stdout(java.args(["300", "java", "-cp", jars.trim()]).arg(judge).arg(dir.path()));
        assert_eq!(names.lines().count(), 10);
        for name in names.lines() {
            let summary = assert_holds(&dir.path().join(name), &cells).await;
            assert!(summary.contains(&format!("version:            {}.", &name[..1])), "{summary}");
        }
    }
}
