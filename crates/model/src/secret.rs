//! Which settings are secrets.

pub const SECRET_WORDS: [&str; 8] =
    ["password", "passwd", "secret", "token", "credential", "access.key", "encryption.key", "webhook"];

/// Whether the value of this setting or property must never be shown.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
