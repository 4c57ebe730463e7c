//! Where S3's keys come from, and where they may go: to Amazon, or to an endpoint that was named in the same place.

use object_store::aws::AmazonS3ConfigKey as Key;
use skep_model::{Config, Error, Result, is_secret_name};
use skep_security::Password;
use url::Url;

use super::settings::parse_endpoint;

pub(super) const KEYS: [(&str, Key); 3] =
    [("access.key", Key::AccessKeyId), ("secret.key", Key::SecretAccessKey), ("session.token", Key::Token)];

/// A bucket's own setting, even an empty one, hides the general one.
fn name_for(config: &Config, bucket: &str, name: &str) -> String {
    let own = format!("fs.s3a.bucket.{bucket}.{name}");
    if config.iter().any(|(given, _)| given == own) { own } else { format!("fs.s3a.{name}") }
}

pub(super) fn bucket_setting(config: &Config, bucket: &str, name: &str) -> Option<String> {
    config.get(&name_for(config, bucket, name))
}

/// From `fs.s3a.*` and Hadoop's credential providers. Empty if they hold no access key.
pub(super) fn of_settings(bucket: &str, config: &Config) -> Result<Vec<(Key, String)>> {
    let mut keys = Vec::new();
    for (name, key) in KEYS {
        let read = |name: &str| Password::of(config, name).read();
        let found = match read(&format!("fs.s3a.bucket.{bucket}.{name}")) {
            Ok(None) | Err(Error::Unsupported(_)) => read(&name_for(config, bucket, name)),
            own => own,
        };
        match found {
            Ok(Some(value)) => keys.push((key, value)),
            Err(Error::Unsupported(_)) if key == Key::Token => {}
            Ok(None) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(keys)
}

/// Adds what the profile in `~/.aws` says, under the names of the variables, which win over it.
pub(super) fn with_profile(variables: &Config, has_own_keys: bool) -> Result<Config> {
    let chosen = variables.get("AWS_PROFILE");
    let name = chosen.as_deref().unwrap_or("default");
    let mut profile = Config::default();
    for (variable, file) in [("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials")] {
        let path = variables.get(variable).or_else(|| Some(format!("{}/.aws/{file}", variables.get("HOME")?)));
        let (text, mut is_inside) =
            (path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default(), false);
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                is_inside = title.strip_prefix("profile ").unwrap_or(title).trim() == name;
            } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside) {
                profile.set(key.trim().to_ascii_uppercase(), value.trim());
            }
        }
    }
    let mut all = Config::default();
    all.extend(profile.get("REGION").map(|region| ("AWS_DEFAULT_REGION", region)));
    let sources = ["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"];
    if !has_own_keys && sources.iter().all(|source| variables.get(source).is_none()) {
        if chosen.is_some() && profile.iter().next().is_none() {
            return Err(Error::Invalid(format!("AWS_PROFILE={name} is not a profile in ~/.aws")));
        }
        let indirect = ["ROLE_ARN", "SSO_SESSION", "SSO_START_URL", "CREDENTIAL_PROCESS"];
        if let Some(kind) = indirect.iter().find(|kind| profile.get(kind).is_some()) {
            return Err(Error::Unsupported(format!("{} in the AWS profile {name}", kind.to_ascii_lowercase())));
        }
        all.extend(profile.iter().filter(|(name, _)| name.starts_with("AWS_")));
        all.extend(profile.get("ENDPOINT_URL").map(|url| ("AWS_ENDPOINT_URL", url)));
    }
    all.extend(variables.iter().filter(|(_, value)| !value.is_empty()));
    Ok(all)
}

/// Others can have names under amazonaws.com too, but not in these forms.
fn is_amazon(endpoint: &Url) -> bool {
    let host = endpoint.host_str().unwrap_or_default();
    let labels = host.strip_suffix(".cn").unwrap_or(host).strip_suffix(".amazonaws.com").map(|rest| rest.split('.'));
    let is_region = |label: &str| label.ends_with(|c: char| c.is_ascii_digit()) && label.matches('-').count() >= 2;
    match labels.map(Vec::from_iter).as_deref() {
        Some([service]) => service.starts_with("s3"),
        Some(["s3" | "s3-fips", region] | ["s3" | "s3-fips", "dualstack", region] | [.., "s3", region, "vpce"]) => {
            is_region(region)
        }
        _ => false,
    }
}

/// A provider that the settings name for the endpoint sends them there too.
pub(super) fn check_address(
    endpoint: &Url,
    named_with_keys: Option<&Url>,
    are_own_keys: bool,
    providers: Option<&str>,
) -> Result<()> {
    let ambient = ["Environment", "Profile", "Default", "Instance", "Container", "WebIdentity"];
    let is_invited = !are_own_keys && ambient.iter().any(|kind| providers.is_some_and(|list| list.contains(kind)));
    if is_amazon(endpoint) || is_invited || named_with_keys.is_some_and(|named| named.origin() == endpoint.origin()) {
        return Ok(());
    }
    let origin = endpoint.origin().ascii_serialization();
    Err(Error::Denied(if are_own_keys {
        format!("the keys in fs.s3a.* are not sent to {origin}, which only the environment names: set fs.s3a.endpoint")
    } else {
        format!(
            "there are no keys for S3 at {origin}: set fs.s3a.access.key and fs.s3a.secret.key where fs.s3a.endpoint is \
             set. Keys from the environment go there only if AWS_ENDPOINT_URL names it too, or if \
             fs.s3a.aws.credentials.provider is EnvironmentVariableCredentialsProvider"
        )
    }))
}

/// Readies `base` for a `layer` over it. An endpoint that the layer changes gets none of the keys of `base`.
pub fn withhold_s3_keys(base: &mut Config, layer: &Config) {
    let before = base.clone();
    for name in layer.iter().filter_map(|(name, _)| name.strip_prefix("fs.s3a.")) {
        let Some(scope) = name.strip_suffix("endpoint").filter(|it| it.is_empty() || it.starts_with("bucket.")) else {
            continue;
        };
        let bucket = scope.strip_prefix("bucket.").map_or("", |bucket| bucket.trim_end_matches('.'));
        let [old, new] =
            [&before, layer].map(|config| parse_endpoint(&bucket_setting(config, bucket, "endpoint")?, true).ok());
        if old == new || (old.iter().all(is_amazon) && new.iter().all(is_amazon)) {
            continue;
        }
        let secrets = before.iter().map(|(name, _)| name).filter(|name| is_secret_name(name));
        secrets.filter(|name| name.starts_with(&format!("fs.s3a.{scope}"))).for_each(|name| base.remove(name));
        // A provider's keys cannot be withheld one by one. HBase's passwords are in the same, so it stays for them.
        base.set(Password::S3_PROVIDERS, "");
        if !bucket.is_empty() {
            let general = KEYS.iter().map(|(name, _)| *name).chain(["aws.credentials.provider"]);
            for name in general.filter(|name| layer.get(&format!("fs.s3a.{name}")).is_none()) {
                base.set(format!("fs.s3a.{scope}{name}"), "");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_of_a_site_do_not_follow_an_endpoint_that_is_set_later() {
        let key_under = |layer: &[(&str, &str)], bucket| {
            let site = [("fs.s3a.endpoint", "http://site"), ("fs.s3a.access.key", "site")];
            let (mut config, layer): (Config, Config) = (site.into_iter().collect(), layer.iter().copied().collect());
            withhold_s3_keys(&mut config, &layer);
            config.extend(layer.iter());
            of_settings(bucket, &config).unwrap().pop().map(|(_, key)| key)
        };
        let (general, of_b) = (("fs.s3a.endpoint", "http://other"), ("fs.s3a.bucket.b.endpoint", "http://other"));
        assert_eq!([key_under(&[general], "b"), key_under(&[of_b], "b")], [None, None]);
        assert_eq!(key_under(&[of_b], "c").unwrap(), "site");
        assert_eq!(key_under(&[("fs.s3a.endpoint", "http://site/")], "b").unwrap(), "site");
        assert_eq!(key_under(&[of_b, ("fs.s3a.access.key", "mine")], "b").unwrap(), "mine");
    }
}
