//! The parts of a URL as `java.net.URL` finds them, with nothing decoded or normalised.

use skep_model::Result;

use crate::Bound;
use crate::call::{Call, Functions, STRING};

pub(crate) const FUNCTIONS: Functions = &[("parse_url", parse_url)];

/// Java refuses a URL of any other protocol.
const PROTOCOLS: [&str; 7] = ["http", "https", "ftp", "file", "mailto", "jar", "netdoc"];

fn parse_url(call: &Call) -> Result<Bound> {
    call.takes_at_least(2, &[STRING, STRING, STRING])?.gives(STRING, |batch| {
        let (urls, parts, keys) = (batch.texts(0), batch.texts(1), (batch.values.len() > 2).then(|| batch.texts(2)));
        batch.copy(|row| match keys {
            None => Url::parse(urls.at(row))?.part(parts.at(row)),
            Some(keys) => Url::parse(urls.at(row)).filter(|_| parts.at(row) == "QUERY")?.parameter(keys.at(row)),
        })
    })
}

pub(crate) fn parse_url_tuple(call: &Call) -> Result<Bound> {
    crate::tables::tuple(call, |batch, columns| {
        let urls = batch.texts(0);
        let parts: Vec<_> = (1..batch.values.len()).map(|index| batch.texts(index)).collect();
        for row in 0..batch.rows {
            let url = urls.get(row).and_then(Url::parse);
            for (column, parts) in columns.iter_mut().zip(&parts) {
                column.push(url.as_ref().zip(parts.get(row)).and_then(|(url, part)| {
                    part.strip_prefix("QUERY:").map_or_else(|| url.part(part), |key| url.parameter(key))
                }))?;
            }
        }
        Ok(())
    })
}

struct Url<'a> {
    protocol: &'static str,
    authority: Option<&'a str>,
    user: Option<&'a str>,
    host: &'a str,
    /// The path and the query.
    file: &'a str,
    fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.trim_matches(|character| character <= ' ').split_once(':')?;
        let protocol = PROTOCOLS.into_iter().find(|known| known.eq_ignore_ascii_case(scheme))?;
        let (rest, fragment) = rest.split_once('#').map_or((rest, None), |(rest, fragment)| (rest, Some(fragment)));
        let Some(rest) = rest.strip_prefix("//").filter(|rest| !rest.starts_with("//")) else {
            return Some(Self { protocol, authority: None, user: None, host: "", file: rest, fragment });
        };
        let (authority, file) = rest.split_at(memchr::memchr2(b'/', b'?', rest.as_bytes()).unwrap_or(rest.len()));
        let (user, server) = match authority.split_once('@') {
            Some((_, server)) if server.contains('@') => (None, ""),
            Some((user, server)) => (Some(user), server),
            None => (None, authority),
        };
        let host_end =
            if server.starts_with('[') { server.find(']')? + 1 } else { server.find(':').unwrap_or(server.len()) };
        let (host, port) = server.split_at(host_end);
        let is_port = matches!(port, "" | ":") || port.strip_prefix(':')?.parse::<i32>().ok()? >= -1;
        is_port.then_some(Self { protocol, authority: Some(authority), user, host, file, fragment })
    }

    fn part(&self, name: &str) -> Option<&'a str> {
        match name {
            "PROTOCOL" => Some(self.protocol),
            "AUTHORITY" => self.authority,
            "USERINFO" => self.user,
            "HOST" => Some(self.host),
            "FILE" => Some(self.file),
            "PATH" => self.file.split('?').next(),
            "QUERY" => Some(self.file.split_once('?')?.1),
            "REF" => self.fragment,
            _ => None,
        }
    }

    fn parameter(&self, key: &str) -> Option<&'a str> {
        self.part("QUERY")?.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
    }
}
