use std::sync::LazyLock;

use regex::{Captures, Regex};

const SECRET_WORDS: [&str; 6] = ["password", "secret", "token", "credential", "access.key", "webhook"];

/// Whether the value of this setting or property must never be shown.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// Replaces with `*` each byte of the secrets in SQL, which need not be valid: the values of secret settings and
/// properties, and passwords in URLs. The length stays the same, so spans still apply.
pub fn mask_secrets(sql: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"[a-z0-9_.:-]*(?:{})[a-z0-9_.:-]*", SECRET_WORDS.map(regex::escape).join("|"));
        // A property's `=` may have been forgotten or mistyped, and its value may lack either quote.
        let quoted = r#"(?:'((?:\\.|[^'\\])*)'?|"((?:\\.|[^"\\])*)"?)"#;
        let property = format!(r#"['"]{name}['"]\s*(?:[=:]*\s*{quoted}|=\s*([^\s,)]+))"#);
        let setting = format!(r"(?:^|;|\n)\s*set\s+{name}[\s=]+([^;]*)");
        let assignment = format!(r#"{name}\s*=\s*(?:{quoted}|([^\s,;)&'"]+))"#);
        let url = r#"://[^/\s:@'"]*:([^/\s'"]+)@"#;
        Regex::new(&format!("(?is){property}|{setting}|{assignment}|{url}")).expect("the pattern is valid")
    });
    let mask = |found: &Captures| {
        let whole = found.get_match();
        let mut text = whole.as_str().to_owned();
        for secret in found.iter().skip(1).flatten() {
            let stars: String = secret.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { '*' }).collect();
            text.replace_range(secret.start() - whole.start()..secret.end() - whole.start(), &stars);
        }
        text
    };
    SECRET.replace_all(sql, mask).into_owned()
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
            ("SELECT token, 'secret', 'x' FROM t", "SELECT token, 'secret', 'x' FROM t"),
        ] {
            assert_eq!(mask_secrets(sql), masked);
        }
    }
}
