//! Kerberos names with `_HOST` in them.

use std::net::IpAddr;

use skep_model::Config;

const HOST: &str = "/_HOST";

/// Whom a server must prove to be.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ServerPrincipal {
    /// Such as `hbase/_HOST@EXAMPLE.COM`.
    pub pattern: String,
    /// For messages.
    pub setting: &'static str,
}

impl ServerPrincipal {
    pub fn of(config: &Config, setting: &'static str) -> Option<Self> {
        Some(Self { pattern: config.get(setting)?.trim().into(), setting })
    }

    /// With the host as it was given, and then, since DNS may be slow, with its canonical name.
    pub(crate) fn candidates(&self, host: &str) -> impl Iterator<Item = String> {
        let given = self.pattern.replace(HOST, &format!("/{}", host.to_ascii_lowercase()));
        let canonical = std::iter::once_with(move || with_canonical_host(&self.pattern, host));
        std::iter::once(given.clone()).chain(canonical.filter(move |name| *name != given))
    }
}

/// `_HOST` in a user's own principal is this machine.
pub(crate) fn with_own_host(pattern: &str) -> String {
    with_canonical_host(pattern, &dns_lookup::get_hostname().unwrap_or_default())
}

fn with_canonical_host(pattern: &str, host: &str) -> String {
    if !pattern.contains(HOST) {
        return pattern.into();
    }
    let address: Option<IpAddr> = dns_lookup::lookup_host(host).ok().and_then(|found| found.into_iter().next());
    let canonical = address.and_then(|address| dns_lookup::lookup_addr(&address).ok());
    pattern.replace(HOST, &format!("/{}", canonical.as_deref().unwrap_or(host).to_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_is_filled_in_lower_case() {
        let principal = |pattern: &str| ServerPrincipal { pattern: pattern.into(), setting: "" };
        assert_eq!(principal("hbase/_HOST@A.B").candidates("RS1.a.b").next().unwrap(), "hbase/rs1.a.b@A.B");
        assert_eq!(principal("hbase@A.B").candidates("rs1").collect::<Vec<_>>(), ["hbase@A.B"]);
    }
}
