//! Hadoop's path patterns: `*`, `?`, `[a-z]`, `[!a]`, `{a,b}` and `\`, each within one name.

use regex::Regex;
use skep_fs::{FileSystems, Stat, Url, UrlExt};
use skep_model::{Error, Excerpt, Result};

use crate::names::is_hidden;

/// What matches, in name order. A wildcard matches no hidden name, and a path that exists is not a pattern.
pub async fn expand(files: &FileSystems, pattern: &Url) -> Result<Vec<Stat>> {
    let (mut base, mut names) = (pattern.clone(), Vec::new());
    let mut matches = loop {
        match (files.try_stat(&base).await?, base.parent()) {
            (Some(stat), _) => break vec![stat],
            (None, Some(parent)) => names.push(std::mem::replace(&mut base, parent).file_name()),
            (None, None) => return Ok(Vec::new()),
        }
    };
    for name in names.iter().rev() {
        let pattern = name.contains(['*', '?', '[', '{', '\\']).then(|| compile(name)).transpose()?;
        for dir in std::mem::take(&mut matches).into_iter().filter(|entry| entry.is_dir) {
            match &pattern {
                Some(pattern) => {
                    let wanted = |entry: &Stat| !is_hidden(&entry.name()) && pattern.is_match(&entry.name());
                    matches.extend(files.list(&dir.url).await?.into_iter().filter(wanted));
                }
                None => matches.extend(files.try_stat(&dir.url.child(name)?).await?),
            }
        }
    }
    Ok(matches)
}

fn compile(glob: &str) -> Result<Regex> {
    let (mut regex, mut braces, mut in_class) = (String::from("(?s)^"), 0, false);
    let mut characters = glob.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, in_class) {
            ('*', false) => regex.push_str(".*"),
            ('?', false) => regex.push('.'),
            ('[', false) => {
                in_class = true;
                regex.push_str(if characters.next_if(|next| matches!(next, '!' | '^')).is_some() { "[^" } else { "[" });
            }
            (']' | '-', true) => {
                in_class = character == '-';
                regex.push(character);
            }
            ('{', false) => {
                braces += 1;
                regex.push_str("(?:");
            }
            (',', false) if braces > 0 => regex.push('|'),
            ('}', false) if braces > 0 => {
                braces -= 1;
                regex.push(')');
            }
            ('\\', _) => regex.push_str(&regex::escape(&characters.next().unwrap_or('\\').to_string())),
            _ => regex.push_str(&regex::escape(&character.to_string())),
        }
    }
    regex.push('$');
    Regex::new(&regex).map_err(|_| Error::Invalid(format!("{} is not a valid file pattern", Excerpt(glob.as_bytes()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_hadoop() {
        for (glob, yes, no) in [
            ("*.gz", "a.b.gz", "agz"),
            ("kv?.txt", "kv1.txt", "kv12.txt"),
            ("[a-c]x[!0-9]", "bxy", "bx1"),
            ("{a,b{1,2}}.txt", "b2.txt", "b.txt"),
            (r"a\*,(b)", "a*,(b)", "aa,(b)"),
        ] {
            let pattern = compile(glob).unwrap();
            assert!(pattern.is_match(yes) && !pattern.is_match(no), "{glob}");
        }
        assert!(compile("[a").is_err() && compile("{a,b").is_err());
    }
}
