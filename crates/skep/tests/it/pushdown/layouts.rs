//! A table for each kind of key, with values that lie close together and spellings that other writers use.

/// Constants of one type, as SQL.
pub type Pool = &'static [&'static str];

pub const TEXTS: Pool =
    &["'a'", "'a b'", "'ab'", "'abc'", "'b'", "'u1'", "'u10'", "'u2'", "'é'", "'éa'", "'日'", "'z'", "'0'", "'~'"];
pub const NUMBERS: Pool = &["-128", "-11", "-2", "-1", "0", "1", "2", "7", "9", "10", "11", "70", "100", "127"];
const BYTES: Pool =
    &["unhex('00')", "unhex('0000')", "unhex('61')", "unhex('7F')", "unhex('80')", "unhex('FF')", "unhex('FFFF')"];
const REALS: Pool = &["-300.5", "-1.5", "-1.0", "0.0", "0.5", "1.0", "7.0", "300.5"];
pub const DATES: Pool = &["DATE '1969-12-31'", "DATE '2024-01-02'", "DATE '2024-02-29'", "DATE '2024-10-01'"];
pub const DATE_TEXTS: Pool = &[
    "'2024-01-02'",
    "'2024-1-2'",
    "'02024-01-02 x'",
    "' 2024-02-29'",
    "'2024-002-29'",
    "'2024-10-01T01:02'",
    "'2024-10-1'",
    "'1969-12-31'",
    "'999-1-1'",
    "'2024-02-30'",
    "'x'",
];
const FLAGS: Pool = &["true", "false"];

/// Keys that are not UTF-8, and the null sequence.
const ODD_TEXTS: &[&[u8]] = &[b"\x80", b"\xC3", b"\xFF", b"a\xFF", b"\xE6\x97", b"\\N", b"\\Na", b"abcd", b"a  "];

const A_AND_B: &[(&str, Pool)] = &[("a", TEXTS), ("b", NUMBERS)];

pub struct Layout {
    pub columns: &'static str,
    pub mapping: &'static str,
    pub template: Option<&'static str>,
    /// The parts of the key, as SQL names them.
    pub parts: &'static [(&'static str, Pool)],
    /// Stored keys that no INSERT into this table would make.
    pub foreign_keys: &'static [&'static [u8]],
}

const fn plain(columns: &'static str, mapping: &'static str, parts: &'static [(&'static str, Pool)]) -> Layout {
    Layout { columns, mapping, template: None, parts, foreign_keys: &[] }
}

const fn template(text: &'static str) -> Layout {
    Layout { template: Some(text), ..plain("a STRING, b INT", ":key,:key", A_AND_B) }
}

pub const LAYOUTS: &[Layout] = &[
    Layout { foreign_keys: ODD_TEXTS, ..plain("k STRING", ":key", &[("k", TEXTS)]) },
    plain("k INT", ":key#b", &[("k", NUMBERS)]),
    template("{=substr(md5(a), 1, 1)}|{a}|{b:4}"),
    Layout {
        foreign_keys: &[b"u1", b"u1\x02007", b"a\x021\x02x", b"\\N\x021"],
        ..plain("k STRUCT<a:STRING, b:INT>", ":key", &[("k.a", TEXTS), ("k.b", NUMBERS)])
    },
    Layout { foreign_keys: ODD_TEXTS, ..plain("k VARCHAR(3)", ":key", &[("k", TEXTS)]) },
    Layout { foreign_keys: ODD_TEXTS, ..plain("k CHAR(3)", ":key", &[("k", TEXTS)]) },
    plain("k BINARY", ":key#b", &[("k", BYTES)]),
    plain("k TINYINT", ":key#b", &[("k", NUMBERS)]),
    Layout { foreign_keys: &[b"007", b"+7", b"-01", b"\\N"], ..plain("k BIGINT", ":key", &[("k", NUMBERS)]) },
    plain("k DOUBLE", ":key#b", &[("k", REALS)]),
    plain("k DECIMAL(5,1)", ":key", &[("k", REALS)]),
    plain("k DATE", ":key", &[("k", DATES)]),
    plain("k BOOLEAN", ":key#b", &[("k", FLAGS)]),
    Layout { foreign_keys: &[b"\\N|0001", b"\xC3|0002"], ..template("{a}|{b:4}") },
    template("{b:4}{a:4}"),
    template("p{b#b}{a}"),
    template("{=pmod(b, 4):1}{b:5}/{a}"),
    template("{=reverse(a)}|{a}|{b}"),
    template("{a:4}{b#b}"),
    template("{b}/{a:4}"),
    plain("k STRING", ":key", &[("k", DATE_TEXTS)]),
    Layout { parts: &[("a", DATE_TEXTS), ("b", NUMBERS)], ..template("{b:4}|{a}|") },
];
