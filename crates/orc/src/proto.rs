//! The parts of ORC's protobuf messages that we use. `required` only makes prost write zeros, which readers look for.

use prost::{Enumeration, Message};

#[derive(Clone, PartialEq, Message)]
pub struct PostScript {
    #[prost(uint64, required, tag = "1")]
    pub footer_length: u64,
    #[prost(int32, required, tag = "2")]
    pub compression: i32,
    #[prost(uint64, optional, tag = "3")]
    pub block_size: Option<u64>,
    #[prost(uint32, repeated, tag = "4")]
    pub version: Vec<u32>,
    #[prost(uint64, required, tag = "5")]
    pub metadata_length: u64,
    #[prost(uint32, required, tag = "6")]
    pub writer_version: u32,
    #[prost(string, optional, tag = "8000")]
    pub magic: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Footer {
    #[prost(uint64, required, tag = "1")]
    pub header_length: u64,
    #[prost(uint64, required, tag = "2")]
    pub content_length: u64,
    #[prost(message, repeated, tag = "3")]
    pub stripes: Vec<Stripe>,
    #[prost(message, repeated, tag = "4")]
    pub types: Vec<Type>,
    #[prost(uint64, required, tag = "6")]
    pub rows: u64,
    #[prost(message, repeated, tag = "7")]
    pub statistics: Vec<Statistics>,
    #[prost(uint32, required, tag = "8")]
    pub row_index_stride: u32,
    #[prost(uint32, required, tag = "9")]
    pub writer: u32,
    #[prost(bytes, optional, tag = "10")]
    pub encryption: Option<Vec<u8>>,
    #[prost(int32, tag = "11")]
    pub calendar: i32,
    #[prost(string, tag = "12")]
    pub software_version: String,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Stripe {
    #[prost(uint64, required, tag = "1")]
    pub offset: u64,
    #[prost(uint64, required, tag = "2")]
    pub index_length: u64,
    #[prost(uint64, required, tag = "3")]
    pub data_length: u64,
    #[prost(uint64, required, tag = "4")]
    pub footer_length: u64,
    #[prost(uint64, required, tag = "5")]
    pub rows: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Type {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(uint32, repeated, tag = "2")]
    pub children: Vec<u32>,
    #[prost(string, repeated, tag = "3")]
    pub field_names: Vec<String>,
    #[prost(uint32, optional, tag = "4")]
    pub maximum_length: Option<u32>,
    #[prost(uint32, optional, tag = "5")]
    pub precision: Option<u32>,
    #[prost(uint32, optional, tag = "6")]
    pub scale: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum TypeKind {
    Boolean = 0,
    Byte = 1,
    Short = 2,
    Int = 3,
    Long = 4,
    Float = 5,
    Double = 6,
    String = 7,
    Binary = 8,
    Timestamp = 9,
    List = 10,
    Map = 11,
    Struct = 12,
    Union = 13,
    Decimal = 14,
    Date = 15,
    Varchar = 16,
    Char = 17,
    TimestampInstant = 18,
}

#[derive(Clone, PartialEq, Message)]
pub struct StripeFooter {
    /// In the order in which they lie in the stripe.
    #[prost(message, repeated, tag = "1")]
    pub streams: Vec<Stream>,
    #[prost(message, repeated, tag = "2")]
    pub encodings: Vec<Encoding>,
    #[prost(string, optional, tag = "3")]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Stream {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(uint32, required, tag = "2")]
    pub column: u32,
    #[prost(uint64, required, tag = "3")]
    pub length: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Enumeration)]
pub enum StreamKind {
    Present = 0,
    Data = 1,
    Length = 2,
    DictionaryData = 3,
    Secondary = 5,
    RowIndex = 6,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Encoding {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(uint32, optional, tag = "2")]
    pub dictionary_size: Option<u32>,
}

/// The V2 kinds use the second version of integer runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum EncodingKind {
    Direct = 0,
    Dictionary = 1,
    DirectV2 = 2,
    DictionaryV2 = 3,
}

#[derive(Clone, PartialEq, Message)]
pub struct RowIndex {
    #[prost(message, repeated, tag = "1")]
    pub entries: Vec<RowIndexEntry>,
}

#[derive(Clone, PartialEq, Message)]
pub struct RowIndexEntry {
    #[prost(uint64, repeated, tag = "1")]
    pub positions: Vec<u64>,
    #[prost(message, required, tag = "2")]
    pub statistics: Statistics,
}

#[derive(Clone, PartialEq, Message)]
pub struct Metadata {
    #[prost(message, repeated, tag = "1")]
    pub stripes: Vec<StripeStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StripeStatistics {
    #[prost(message, repeated, tag = "1")]
    pub columns: Vec<Statistics>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Statistics {
    /// Not counting NULLs.
    #[prost(uint64, required, tag = "1")]
    pub values: u64,
    #[prost(message, optional, tag = "2")]
    pub integers: Option<IntegerStatistics>,
    #[prost(message, optional, tag = "3")]
    pub doubles: Option<DoubleStatistics>,
    #[prost(message, optional, tag = "4")]
    pub strings: Option<StringStatistics>,
    #[prost(message, optional, tag = "5")]
    pub booleans: Option<BooleanStatistics>,
    #[prost(message, optional, tag = "6")]
    pub decimals: Option<DecimalStatistics>,
    #[prost(message, optional, tag = "7")]
    pub dates: Option<IntegerStatistics>,
    #[prost(message, optional, tag = "8")]
    pub binaries: Option<BinaryStatistics>,
    #[prost(message, optional, tag = "9")]
    pub timestamps: Option<TimestampStatistics>,
    #[prost(bool, required, tag = "10")]
    pub has_null: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct IntegerStatistics {
    #[prost(sint64, optional, tag = "1")]
    pub min: Option<i64>,
    #[prost(sint64, optional, tag = "2")]
    pub max: Option<i64>,
    #[prost(sint64, optional, tag = "3")]
    pub sum: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DoubleStatistics {
    #[prost(double, optional, tag = "1")]
    pub min: Option<f64>,
    #[prost(double, optional, tag = "2")]
    pub max: Option<f64>,
    #[prost(double, optional, tag = "3")]
    pub sum: Option<f64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StringStatistics {
    #[prost(bytes, optional, tag = "1")]
    pub min: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "2")]
    pub max: Option<Vec<u8>>,
    #[prost(sint64, required, tag = "3")]
    pub total_length: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct BooleanStatistics {
    #[prost(uint64, repeated, tag = "1")]
    pub true_count: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct DecimalStatistics {
    #[prost(string, optional, tag = "1")]
    pub min: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub max: Option<String>,
    #[prost(string, optional, tag = "3")]
    pub sum: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct BinaryStatistics {
    #[prost(sint64, required, tag = "1")]
    pub total_length: i64,
}

/// Milliseconds since 1970 in UTC.
#[derive(Clone, PartialEq, Message)]
pub struct TimestampStatistics {
    #[prost(sint64, optional, tag = "3")]
    pub min: Option<i64>,
    #[prost(sint64, optional, tag = "4")]
    pub max: Option<i64>,
}
