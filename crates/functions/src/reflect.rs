//! The Java methods that scripts commonly call through `reflect`. Every answer is a STRING.

use md5::Md5;
use sha1::Sha1;
use sha2::{Sha256, Sha384, Sha512};
use skep_model::{Error, Excerpt, Result};

use crate::call::{Call, Functions, STRING, Signature};
use crate::digest::hex_digest;
use crate::pattern::Pattern;
use crate::text::codec::{Charset, UPPER_DIGITS, hex_byte, write_hex};
use crate::{Bound, Value, bind, cast, math, session};

pub(crate) const FUNCTIONS: Functions = &[("reflect", reflect), ("java_method", reflect)];

const METHODS: Functions = &[
    ("java.net.URLEncoder.encode", |call| recode(call, url_encode)),
    ("java.net.URLDecoder.decode", |call| recode(call, url_decode)),
    ("java.util.UUID.randomUUID", session::uuid),
    ("java.lang.System.currentTimeMillis", session::now_millis),
    ("java.lang.String.valueOf", |call| bind("string", call.arguments, call.context)),
    ("java.lang.Math.max", |call| bind("greatest", call.arguments, call.context)),
    ("java.lang.Math.min", |call| bind("least", call.arguments, call.context)),
    ("java.lang.Math.random", |call| bind("rand", call.arguments, call.context)),
    ("java.lang.Math.abs", math::abs),
    ("java.lang.Math.pow", math::power),
    ("java.lang.Math.floor", |call| math::real(call, f64::floor)),
    ("java.lang.Math.ceil", |call| math::real(call, f64::ceil)),
    ("java.lang.Math.sqrt", |call| math::real(call, f64::sqrt)),
    ("java.lang.Math.exp", |call| math::real(call, f64::exp)),
    ("java.lang.Math.log", |call| math::real(call, f64::ln)),
    ("org.apache.commons.codec.digest.DigestUtils.md5Hex", hex_digest::<Md5>),
    ("org.apache.commons.codec.digest.DigestUtils.shaHex", hex_digest::<Sha1>),
    ("org.apache.commons.codec.digest.DigestUtils.sha1Hex", hex_digest::<Sha1>),
    ("org.apache.commons.codec.digest.DigestUtils.sha256Hex", hex_digest::<Sha256>),
    ("org.apache.commons.codec.digest.DigestUtils.sha384Hex", hex_digest::<Sha384>),
    ("org.apache.commons.codec.digest.DigestUtils.sha512Hex", hex_digest::<Sha512>),
];

fn reflect(call: &Call) -> Result<Bound> {
    let name = format!("{}.{}", call.required_text(0)?, call.required_text(1)?);
    let Some((_, binder)) = METHODS.iter().find(|(known, _)| *known == name) else {
        return Err(Error::Unsupported(format!("the Java method {}", name.escape_debug())));
    };
    let method = binder(&Call { name: &name, arguments: &call.arguments[2..], context: call.context })?;
    let (print, volatile) = (cast(&method.result, &STRING, call.context)?, method.volatile);
    let types = [STRING, STRING].into_iter().chain(method.argument_types.clone()).collect();
    let bound = Signature(types).gives(STRING, move |batch| {
        print.evaluate(&[Value::Array(method.evaluate(&batch.values[2..], batch.rows)?)], batch.rows)
    })?;
    Ok(if volatile { bound.into_volatile() } else { bound })
}

/// Appends the new form of a text, with the help of a scratch buffer.
type Recode = fn(&str, Charset, &mut Vec<u8>, &mut Vec<u8>) -> Result<()>;

fn recode(call: &Call, write: Recode) -> Result<Bound> {
    let charset = Pattern::bind_or(call, 1, "UTF-8", Charset::find)?;
    call.takes_at_least(1, &[STRING, STRING])?.gives(STRING, move |batch| {
        let (texts, mut charsets, mut scratch) = (batch.texts(0), charset.read(&batch), Vec::new());
        batch.try_write(|row, out| write(texts.at(row), *charsets.at(row)?, &mut scratch, out).map(Some))
    })
}

fn url_encode(text: &str, charset: Charset, bytes: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || " .-*_".contains(character);
    let mut rest = text;
    while !rest.is_empty() {
        let (safe, other) = rest.split_at(rest.find(|character| !is_safe(character)).unwrap_or(rest.len()));
        out.extend(safe.bytes().map(|byte| if byte == b' ' { b'+' } else { byte }));
        let encoded;
        (encoded, rest) = other.split_at(other.find(is_safe).unwrap_or(other.len()));
        charset.encode(encoded, bytes);
        for byte in bytes.drain(..) {
            out.push(b'%');
            write_hex(&[byte], UPPER_DIGITS, out);
        }
    }
    Ok(())
}

fn url_decode(text: &str, charset: Charset, bytes: &mut Vec<u8>, out: &mut Vec<u8>) -> Result<()> {
    let broken = || Error::Invalid(format!("the URL text {} has a % with no two hex digits", Excerpt(text.as_bytes())));
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        if *first != b'%' {
            out.push(if *first == b'+' { b' ' } else { *first });
            rest = after;
            continue;
        }
        bytes.clear();
        while let [b'%', after @ ..] = rest {
            bytes.push(after.get(..2).and_then(hex_byte).ok_or_else(broken)?);
            rest = &after[2..];
        }
        charset.decode(bytes, out);
    }
    Ok(())
}
