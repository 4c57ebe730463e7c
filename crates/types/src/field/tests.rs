use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch, StringArray};
use arrow::compute::nullif;

use super::*;
use crate::HiveType::{BigInt, Binary, Boolean, Char, Date, Double, Int, SmallInt, String as Text, Timestamp, Varchar};
use crate::print::{write_json_lines, write_tab_separated};
use crate::{Field, arrow_schema};

const MONEY: HiveType = HiveType::Decimal { precision: 5, scale: 2 };

fn options(properties: &[(&str, &str)]) -> TextOptions {
    TextOptions::from_properties(&properties.iter().map(|&(name, value)| (name.into(), value.into())).collect())
        .unwrap()
}

fn readable() -> TextOptions {
    options(&[("field.delim", "|"), ("collection.delim", ","), ("mapkey.delim", "=")])
}

fn cell(ty: HiveType, storage: Storage) -> FieldCodec {
    FieldCodec::for_cell(&ty, &readable(), storage).unwrap()
}

fn pair() -> HiveType {
    HiveType::Struct(vec![Field::new("a", Text), Field::new("b", Int)])
}

fn place(index: usize) -> String {
    format!("row {index}")
}

fn decode(codec: &FieldCodec, fields: &[&[u8]], bad_values: &BadValues) -> Result<ArrayRef> {
    codec.decode(&fields.iter().copied().map(Some).collect::<Vec<_>>(), bad_values, &place)
}

fn print(ty: &HiveType, array: ArrayRef, write: fn(&RecordBatch, &[Field], &mut Vec<u8>) -> Result<()>) -> String {
    let (columns, mut out) = ([Field::new("c", ty.clone())], Vec::new());
    write(&RecordBatch::try_new(arrow_schema(&columns), vec![array]).unwrap(), &columns, &mut out).unwrap();
    String::from_utf8(out).unwrap().lines().collect::<Vec<_>>().join(" ")
}

/// What Hive's leniency prints, and how many values were bad.
fn read(codec: &FieldCodec, fields: &[&[u8]]) -> (String, u64) {
    let lenient = BadValues::default().with_mode(Some("null")).unwrap();
    (print(codec.ty(), decode(codec, fields, &lenient).unwrap(), write_tab_separated), lenient.count())
}

#[test]
fn text_is_read_as_hive_reads_it_and_misfits_are_counted() {
    let cases: [(HiveType, &[&[u8]], &str, u64); 10] = [
        (Int, &[b"+007", b"1.00", b"", b"\\N", b"1.9", b" 1", b"2147483648"], "7 1 NULL NULL 1 NULL NULL", 3),
        (Boolean, &[b"TRUE", b"1"], "true NULL", 1),
        (MONEY, &[b"2.205", b"1e3"], "2.21 NULL", 1),
        (Date, &[b"2024-1-2 x", b"2024-02-30"], "2024-01-02 NULL", 1),
        (Text, &[b"\\N", b"a\xFF", "\u{10FFFF}".as_bytes()], "NULL a\u{FFFD} \u{10FFFF}", 0),
        (Char(2), &["é日x".as_bytes(), b"a"], "é日 a ", 0),
        (Binary, &[b"aGk", b"a!", b"a G k", b"t"], "hi a! hi t", 3),
        (HiveType::array(Int), &[b"", b"1,,x,\\N", b"\\N"], "[] [1,null,null,null] NULL", 1),
        (HiveType::map(Int, Text), &[b"7=a=b,07=c,8,=d,9="], r#"{7:"a=b",8:null,9:""}"#, 0),
        (pair(), &[b"x", b"x,1,2"], r#"{"a":"x","b":null} {"a":"x","b":1}"#, 0),
    ];
    for (ty, fields, printed, bad) in cases {
        assert_eq!(read(&cell(ty, Storage::Text), fields), (printed.into(), bad));
    }
}

#[test]
fn properties_change_what_is_read() {
    let options = options(&[
        ("serialization.null.format", "0"),
        ("hive.lazysimple.extended_boolean_literal", "true"),
        ("timestamp.formats", "yyyyMMdd"),
        ("serialization.last.column.takes.rest", "true"),
        ("colelction.delim", "44"),
    ]);
    let members = [("a", Int), ("b", Boolean), ("c", Timestamp), ("d", Text)].map(|(name, ty)| Field::new(name, ty));
    let codec = FieldCodec::for_file(&HiveType::Struct(members.into()), &options).unwrap();
    let expected = r#"{"a":null,"b":true,"c":"2024-01-02 00:00:00","d":"x,y"}"#;
    assert_eq!(read(&codec, &[b"0,t,20240102,x,y"]), (expected.into(), 0));
}

#[test]
fn binary_storage_checks_lengths_and_has_no_null_sequence() {
    assert_eq!(
        read(&cell(SmallInt, Storage::Binary), &[b"\\N", b"", b"\0", b"\0\x07\0"]),
        ("23630 NULL NULL 7".into(), 2)
    );
    let (codec, cells) = (cell(MONEY, Storage::Binary), [&b"\x01\x01\x16"[..], b"\x00\x01\x9C", b"\x02\x02\x00\x80"]);
    assert_eq!(read(&codec, &cells), ("2.20 -100.00 1.28".into(), 0));
    let decimals = decode(&codec, &cells, &BadValues::default()).unwrap();
    assert_eq!(codec.encode(&decimals, &place).unwrap(), BinaryArray::from_iter_values(cells));
    assert!(cell(Varchar(2), Storage::Binary).check_usable().is_err());
}

#[test]
fn an_error_names_the_field_and_the_mend() {
    for (ty, storage, field, message) in [
        (BigInt, Storage::Text, &b"\0\0\0\0\0\0\0*"[..], "does not fit bigint; 8 bytes: is this #b?"),
        (BigInt, Storage::Binary, b"\0\0\0*", "4 bytes: is this int or float?"),
        (Int, Storage::Binary, b"42", "2 bytes of text: is this #s?"),
        (HiveType::array(Int), Storage::Text, b"1,2,3.5", "'3.5' does not fit int; it has a fraction"),
    ] {
        let error = decode(&cell(ty, storage), &[b"", field], &BadValues::default()).unwrap_err().to_string();
        assert!(error.starts_with("row 1: ") && error.contains(message), "{error}");
    }
}

#[test]
fn escaped_fields_come_back_from_any_slice() {
    let options = options(&[("escape.delim", "\\"), ("serialization.escape.crlf", "true"), ("collection.delim", ",")]);
    let codec = FieldCodec::for_file(&HiveType::array(HiveType::map(Text, Text)), &options).unwrap();
    let fields: [&[u8]; 3] = [b"a\x04b", b"k\\,\x04\\\\N\x03\\n\xFF\x04\\N,\\N,", b"x\x04\\\x01"];
    let array = decode(&codec, &fields, &BadValues::default()).unwrap();
    let expected = "[{\"k,\":\"\\\\N\",\"\\n\u{FFFD}\":null},null,{}] [{\"x\":\"\\u0001\"}]";
    assert_eq!(print(codec.ty(), array.slice(1, 2), write_tab_separated), expected);
    assert_eq!(codec.encode(&array.slice(1, 2), &place).unwrap(), BinaryArray::from_iter_values(&fields[1..]));
}

#[test]
fn what_cannot_be_read_back_is_refused() {
    let file = FieldCodec::for_file(&Text, &readable()).unwrap();
    for (text, problem) in [("a|b", "holds the separator '|'"), ("a\rb", "holds a line end")] {
        let strings = StringArray::from(vec!["fine", text]);
        let error = file.encode(&strings, &place).unwrap_err().to_string();
        assert!(error.starts_with("row 1: ") && error.contains(problem), "{error}");
        assert!(cell(Text, Storage::Text).encode(&strings, &place).is_ok());
    }

    let ty = HiveType::array(Text);
    let plain = FieldCodec::for_cell(&ty, &TextOptions::default(), Storage::Text).unwrap();
    let lists = decode(&plain, &[b"a\x02b", b"c\x02d,e"], &BadValues::default()).unwrap();
    let codec = cell(ty, Storage::Text);
    assert!(codec.encode(&lists, &place).unwrap_err().to_string().starts_with("row 1: 'd,e' holds"));
    assert!(codec.encode(&nullif(&lists, &vec![false, true].into()).unwrap(), &place).is_ok());

    let (item, ..) = lists.as_list::<i32>().clone().into_parts();
    let offsets = arrow::buffer::OffsetBuffer::from_lengths([1]);
    let one_empty = arrow::array::ListArray::new(item, offsets, Arc::new(StringArray::from(vec![""])), None);
    assert!(codec.encode(&one_empty, &place).unwrap_err().to_string().contains("one empty element"));
}

#[test]
fn nesting_is_limited_by_the_separators() {
    let ty = (0..8).fold(Int, |ty, _| HiveType::array(ty));
    assert!(FieldCodec::for_file(&ty, &TextOptions::default()).is_err());
    assert!(FieldCodec::for_file(&ty, &options(&[("hive.serialization.extend.nesting.levels", "true")])).is_ok());
}

#[test]
fn json_is_valid_where_hives_form_is_not() {
    let members = [("m", HiveType::map(MONEY, Binary)), ("x", Double)].map(|(name, ty)| Field::new(name, ty));
    let codec = cell(HiveType::Struct(members.into()), Storage::Text);
    let array = decode(&codec, &[b"1.5\x04aGk=,NaN"], &BadValues::default()).unwrap();
    assert_eq!(print(codec.ty(), array.clone(), write_tab_separated), r#"{"m":{1.5:hi},"x":NaN}"#);
    assert_eq!(print(codec.ty(), array, write_json_lines), r#"{"c":{"m":{"1.50":"aGk="},"x":"NaN"}}"#);
}
