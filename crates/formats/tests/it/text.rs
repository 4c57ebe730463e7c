use skep_formats::Storage;
use skep_types::HiveType::{self, Int};

use crate::table::{Table, columns, row_count, rows};

const CODECS: [&str; 6] = ["GzipCodec", "DefaultCodec", "BZip2Codec", "ZStandardCodec", "SnappyCodec", "Lz4Codec"];

fn pairs(properties: &[(&str, &str)]) -> Table {
    let properties = [&[("field.delim", ",")], properties].concat();
    Table::new(Storage::Delimited, columns(&[("name", HiveType::String), ("n", Int)]), &properties)
}

pub fn compressed_with(codec: &str) -> [(&str, &str); 2] {
    [("hive.exec.compress.output", "true"), ("mapreduce.output.fileoutputformat.compress.codec", codec)]
}

fn numbered(count: usize) -> String {
    (0..count).map(|n| format!("row {n},{n}\n")).collect()
}

#[tokio::test]
async fn every_cut_into_splits_gives_each_line_once() {
    let text = "\u{FEFF}title\r\nname,n\r\na,1\r\n\r\nbb,2\rccc,3\n\n,\nd\ne,5,surplus\r\n\\N,\\N\nlast,6";
    for split_bytes in 1..=text.len() as u64 {
        let mut table = pairs(&[("skip.header.line.count", "2")]);
        table.split_bytes = split_bytes;
        let expected = "a\t1\nbb\t2\nccc\t3\n\tNULL\nd\tNULL\ne\t5\nNULL\tNULL\nlast\t6\n";
        assert_eq!(table.rows_of(text).await, expected, "splits of {split_bytes}");
        let context = &table.context;
        assert_eq!(
            (context.lines.blank(), context.progress.rows(), context.progress.bytes()),
            (2, 8, text.len() as u64)
        );
    }
}

#[tokio::test]
async fn a_line_end_may_straddle_two_reads() {
    let first = "x".repeat((256 << 10) - 3);
    let table = pairs(&[]);
    assert_eq!(table.rows_of(format!("{first},1\r\nb,2\r")).await, format!("{first}\t1\nb\t2\n"));
    assert_eq!(table.context.lines.blank(), 0);
}

#[tokio::test]
async fn a_table_of_one_column_keeps_blank_lines() {
    let table = Table::new(Storage::Delimited, columns(&[("line", HiveType::String)]), &[]);
    assert_eq!(table.rows_of("\u{FEFF}a\n\nb\n").await, "a\n\nb\n");
}

#[tokio::test]
async fn the_footer_is_dropped_after_many_batches() {
    let mut table = pairs(&[("skip.footer.line.count", "2")]);
    table.split_bytes = 1000;
    assert_eq!(table.rows_of(numbered(17_000) + "total,many\nend").await, numbered(17_000).replace(',', "\t"));
    assert_eq!(table.rows_of("end\n").await, "");
}

#[tokio::test]
async fn projections_may_reorder_repeat_or_be_empty() {
    let mut table = pairs(&[]);
    table.scan.projection = vec![1, 0, 1];
    assert_eq!(table.rows_of("a,1").await, "1\ta\t1\n");
    table.scan.projection = vec![];
    let batches = table.read(&table.put("data", numbered(9000) + "x,bad")).await.unwrap();
    assert_eq!((row_count(&batches), batches[0].num_rows()), (9001, 8192));
}

#[tokio::test]
async fn escapes_the_null_format_and_long_delimiters_apply() {
    let table = pairs(&[("escape.delim", "!"), ("serialization.null.format", "nil")]);
    assert_eq!(table.rows_of("a!,b!!,1\nnil,nil\nend!").await, "a,b!\t1\nNULL\tNULL\nend!\tNULL\n");

    let both = columns(&[("a", HiveType::String), ("b", HiveType::String)]);
    let rest = [("field.delim", ","), ("serialization.last.column.takes.rest", "true")];
    assert_eq!(Table::new(Storage::Delimited, both.clone(), &rest).rows_of("a,b,c").await, "a\tb,c\n");

    let long = Table::new(Storage::MultiDelimited, both.clone(), &[("field.delim", "::")]);
    assert_eq!(long.rows_of("a:b::c::d").await, "a:b\tc\n");
    assert_eq!(std::fs::read(long.write(&rows(&both, "a:b|c").await).await.unwrap()).unwrap(), b"a:b::c\n");
    assert!(long.write(&rows(&both, "a:|c").await).await.unwrap_err().to_string().contains("would be split"));
}

#[tokio::test]
async fn a_bad_field_names_its_line_in_any_split() {
    let text = format!("name,n\n\n{}x,oops\n{}y,oops\n", numbered(10_000), numbered(50));
    for split_bytes in [u64::MAX, 50_000, 500] {
        let mut table = pairs(&[("skip.header.line.count", "1")]);
        table.split_bytes = split_bytes;
        let error = table.error_of(&text).await;
        assert!(error.contains("/data, line 10003, column n: 'oops' does not fit int"), "{error}");
        assert!(!error.contains("header"), "{error}");

        let table = table.lenient();
        assert!(table.rows_of(&text).await.ends_with("y\tNULL\n"));
        let notice = table.context.bad_values.finish().unwrap().unwrap();
        assert!(notice.starts_with("2 bad values") && notice.contains("line 10003"), "{notice}");
    }
}

#[tokio::test]
async fn a_wrong_declaration_gets_advice() {
    let table = pairs(&[]);
    assert!(table.error_of("name,n\na,1").await.ends_with("'skip.header.line.count'='1'"));
    assert!(table.error_of("Report\n\nName,N\na,1").await.ends_with("'skip.header.line.count'='3'"));
    assert!(!table.error_of("a,1x\nb,2").await.contains("header"));
    assert!(table.error_of("a\t1\nb\t2").await.contains(r"FIELDS TERMINATED BY '\t'"));
    assert!(table.error_of("a,1\n\"b,c\",2").await.contains("OpenCSVSerde"));
    assert!(table.error_of(b"\xFF\xFE\0\0a\0\0\0").await.contains("UTF-32"));
    assert!(table.error_of(b"\x1F\x8B\x08\0\0").await.contains("ends with .gz"));
    let numbers = Table::new(Storage::Delimited, columns(&[("a", Int), ("b", Int)]), &[]);
    assert!(numbers.error_of("1 2").await.contains("FIELDS TERMINATED BY ' '"));
}

#[tokio::test]
async fn each_codec_reads_all_members_and_refuses_a_cut_one() {
    for codec in CODECS {
        let mut table = pairs(&compressed_with(codec));
        table.split_bytes = 10;
        let text = format!("{},1\n{}", "long".repeat(if codec == "BZip2Codec" { 10 } else { 150_000 }), numbered(99));
        let member =
            std::fs::read(table.write(&rows(&table.scan.columns, text.replace(',', "|")).await).await.unwrap());
        let (member, name) = (member.unwrap(), format!("twice{}", table.scan.format.extension()));
        let twice = member.repeat(2);
        assert!(table.rows_in(&table.put(&name, &twice)).await == text.replace(',', "\t").repeat(2), "{codec}");
        for length in [1, 5, member.len() - 1, member.len() + 2, twice.len() - 4] {
            let error = table.error_in(&table.put(&name, &twice[..length])).await;
            assert!(error.contains(&name) && error.contains("cut short"), "{codec}: {error}");
        }
        assert!(table.error_in(&table.put(&name, "plain,1\ntext,2\n")).await.contains("is damaged"), "{codec}");
        assert_eq!(table.rows_in(&table.write(&[]).await.unwrap()).await, "");
    }
}

#[tokio::test]
async fn written_text_keeps_every_byte_or_fails() {
    let table = pairs(&[]);
    let batches = rows(&table.scan.columns, b"\xFF\xFD|1\n\\N|").await;
    assert_eq!(std::fs::read(table.write(&batches).await.unwrap()).unwrap(), b"\xFF\xFD,1\n\\N,\\N\n");
    for value in ["a,b|1", "a\\nb|1"] {
        let batches = rows(&table.scan.columns, value).await;
        assert!(table.write(&batches).await.unwrap_err().to_string().starts_with("column name: "));
        let escaping = pairs(&[("escape.delim", "\\"), ("serialization.escape.crlf", "true")]);
        assert_eq!(escaping.read(&escaping.write(&batches).await.unwrap()).await.unwrap(), batches);
    }
}

#[tokio::test]
async fn no_written_row_is_taken_for_a_header_or_footer() {
    let table = pairs(&[("skip.header.line.count", "1"), ("skip.footer.line.count", "2")]);
    let path = table.write(&rows(&table.scan.columns, "a|1\nb|2").await).await.unwrap();
    assert_eq!(table.rows_in(&path).await, "a\t1\nb\t2\n");
}
