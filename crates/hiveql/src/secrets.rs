//! Keeps secrets out of text: by where they stand in a statement, and by their values once those are known.

use std::collections::BTreeSet;
use std::sync::{LazyLock, PoisonError, RwLock};

use regex::{Captures, Regex};
use skep_model::{SECRET_WORDS, is_secret_name};

/// A shorter secret would be found in text that has nothing to do with it.
const MIN_KNOWN_BYTES: usize = 6;

static KNOWN: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// From now on, hides the value of a secret setting or variable wherever it turns up, as through `${name}`.
pub fn remember_secret(name: &str, value: &str) {
    let name = name.to_ascii_lowercase();
    // Such names as `…token.lifetime` and `…credential.provider.path` are only about secrets.
    let holds_one = is_secret_name(&name) && SECRET_WORDS.iter().chain(&["key"]).any(|word| name.ends_with(word));
    if holds_one && value.len() >= MIN_KNOWN_BYTES && !SECRET_WORDS.contains(&value) {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).insert(value.into());
    }
}

/// Masks the values that were given to [`remember_secret`].
pub fn hide_known_secrets(text: &str) -> String {
    let mut hidden = text.to_owned();
    for secret in KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        for (start, _) in text.match_indices(secret) {
            hidden.replace_range(start..start + secret.len(), &stars(secret));
        }
    }
    hidden
}

fn stars(secret: &str) -> String {
    secret.bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect()
}

/// Replaces with `*` each byte of the secrets in SQL, which need not be valid: the values of secret settings and
/// properties, passwords in URLs, and known secrets. The length stays the same, so spans still apply.
pub fn mask_secrets(sql: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"[a-z0-9_.:-]*(?:{})[a-z0-9_.:-]*", SECRET_WORDS.map(regex::escape).join("|"));
        // A property's `=` may have been forgotten or mistyped, and its value may lack either quote.
        let quoted = r#"(?:'((?:\\.|[^'\\])*)'?|"((?:\\.|[^"\\])*)"?)"#;
        let property = format!(r#"['"]{name}['"]\s*(?:[=:]*\s*{quoted}|=\s*([^\s,)]+))"#);
        let setting = format!(r"(?:^|;|\n)\s*set\s+{name}[\s=]+([^;]*)");
        let assignment = format!(r#"{name}\s*=\s*(?:{quoted}|([^\s,;)&'"]+))"#);
        // S3's secret keys hold slashes.
        let url = r#"s3[an]?://[^/\s:@'"]*:([^\s'"]+)@|://[^/\s:@'"]*:([^/\s'"]+)@"#;
        Regex::new(&format!("(?is){property}|{setting}|{assignment}|{url}")).expect("the pattern is valid")
    });
    let mask = |found: &Captures| {
        let whole = found.get_match();
        let mut text = whole.as_str().to_owned();
        for secret in found.iter().skip(1).flatten() {
            text.replace_range(secret.start() - whole.start()..secret.end() - whole.start(), &stars(secret.as_str()));
        }
        text
    };
    SECRET.replace_all(&hide_known_secrets(sql), mask).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_even_in_broken_statements() {
        for (sql, masked) in [
            ("('a'='b', 'hbase.client.PASSWORD' = 'h\\'x')", "('a'='b', 'hbase.client.PASSWORD' = '****')"),
            (r#"("my.token" "abc")"#, r#"("my.token" "***")"#),
            ("('fs.s3a.access.key'='abc", "('fs.s3a.access.key'='***"),
            ("('a.secret'=abc, x)", "('a.secret'=***, x)"),
            ("SET fs.s3a.secret.key = a b;", "SET fs.s3a.secret.key = ***;"),
            ("LOCATION 's3a://me:pw@bucket/a'", "LOCATION 's3a://me:**@bucket/a'"),
            ("'s3a://me:p/w@bucket/a'", "'s3a://me:***@bucket/a'"),
            ("SELECT token, 'secret', 'x' FROM t", "SELECT token, 'secret', 'x' FROM t"),
        ] {
            assert_eq!(mask_secrets(sql), masked);
        }
    }
}
