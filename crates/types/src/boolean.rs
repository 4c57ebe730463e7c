//! BOOLEAN as text.

/// `true` or `false`, in any case.
#[inline]
pub fn parse(text: &[u8]) -> Option<bool> {
    if text.eq_ignore_ascii_case(b"true") { Some(true) } else { text.eq_ignore_ascii_case(b"false").then_some(false) }
}

/// Also `1`, `t`, `0` and `f`, as under `hive.lazysimple.extended_boolean_literal`.
#[inline]
pub fn parse_extended(text: &[u8]) -> Option<bool> {
    match text {
        b"1" | b"t" | b"T" => Some(true),
        b"0" | b"f" | b"F" => Some(false),
        _ => parse(text),
    }
}

#[inline]
pub fn write(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}
