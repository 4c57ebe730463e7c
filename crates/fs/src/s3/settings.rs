//! A bucket's client, from Hadoop's `fs.s3a.*` settings and, for what they leave open, the `AWS_*` variables.

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientOptions, RetryConfig};
use skep_model::{Config, Error, Result};
use url::{Host, Url};

use super::credentials::{self, KEYS, bucket_setting};
use crate::remote::{CALL, CONNECT, WITH_RETRIES};

pub(super) struct Settings {
    pub builder: AmazonS3Builder,
    /// Where requests go, for messages.
    pub endpoint: String,
    /// What no message may show.
    pub secrets: Vec<String>,
}

pub(super) fn read(bucket: &str, config: &Config, variables: &Config) -> Result<Settings> {
    let setting = |name: &str| bucket_setting(config, bucket, name);
    let flag = |name| setting(name).map(|value| value.eq_ignore_ascii_case("true"));
    let (own_keys, providers) = (credentials::of_settings(bucket, config), setting("aws.credentials.provider"));
    let has_own_keys = own_keys.as_ref().is_ok_and(|keys| !keys.is_empty());
    let variables = &credentials::with_profile(variables, has_own_keys)?;
    let mut builder = AmazonS3Builder::new()
        .with_client_options(ClientOptions::new().with_timeout(CALL).with_connect_timeout(CONNECT))
        .with_retry(RetryConfig { retry_timeout: WITH_RETRIES, ..RetryConfig::default() });
    for (name, value) in variables.iter().filter(|(_, value)| !value.is_empty()) {
        match name.to_ascii_lowercase().parse() {
            Ok(Key::Endpoint | Key::S3Endpoint | Key::VirtualHostedStyleRequest) | Err(_) => {}
            Ok(Key::Token) if has_own_keys => {}
            Ok(key) => builder = builder.with_config(key, value),
        }
    }
    match own_keys {
        Ok(keys) => builder = keys.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value)),
        Err(Error::Unsupported(_)) if has_credentials(&builder) => {}
        Err(error) => return Err(error),
    }

    let path_style = flag("path.style.access").unwrap_or(setting("endpoint").is_none());
    let parse = |text: String| parse_endpoint(&text, flag("connection.ssl.enabled") != Some(false));
    let configured = setting("endpoint").map(parse).transpose()?;
    let ambient = variables.get("AWS_ENDPOINT_URL_S3").or_else(|| variables.get("AWS_ENDPOINT_URL"));
    let ambient = ambient.map(parse).transpose()?;
    let mut endpoint = configured.clone().or(ambient.clone());
    builder = with_provider(builder, providers.as_deref().unwrap_or_default(), variables)?;
    if let Some(endpoint) = endpoint.as_ref().filter(|_| !is_true(builder.get_config_value(&Key::SkipSignature))) {
        let named_with_keys = if has_own_keys { configured } else { ambient };
        credentials::check_address(endpoint, named_with_keys.as_ref(), has_own_keys, providers.as_deref())?;
    }
    if let Some(region) = setting("endpoint.region").or_else(|| endpoint.as_ref().and_then(region_of)) {
        builder = builder.with_region(region);
    }
    if let Some(endpoint) = &mut endpoint {
        if let Some(Host::Domain(domain)) = endpoint.host()
            && !path_style
            && domain.contains('.')
            && !bucket.contains('.')
        {
            let host = format!("{bucket}.{domain}");
            endpoint.set_host(Some(&host)).map_err(|_| Error::Invalid(format!("'{bucket}' is not a bucket's name")))?;
            builder = builder.with_virtual_hosted_style_request(true);
        }
        builder =
            builder.with_endpoint(endpoint.as_str().trim_end_matches('/')).with_allow_http(endpoint.scheme() == "http");
    }

    let algorithm = setting("encryption.algorithm").or_else(|| setting("server-side-encryption-algorithm"));
    let encryption_key = setting("encryption.key").or_else(|| setting("server-side-encryption.key"));
    let builder = with_encryption(builder, algorithm, encryption_key.clone())?;
    Ok(Settings {
        secrets: KEYS.iter().filter_map(|(_, key)| builder.get_config_value(key)).chain(encryption_key).collect(),
        endpoint: endpoint.map_or("amazonaws.com".into(), |url| url.origin().ascii_serialization()),
        builder: builder.with_bucket_name(bucket),
    })
}

pub(super) fn parse_endpoint(text: &str, tls: bool) -> Result<Url> {
    let scheme = if text.contains("://") {
        ""
    } else if tls {
        "https://"
    } else {
        "http://"
    };
    let url = Url::parse(&format!("{scheme}{text}")).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains('@')).ok_or_else(|| {
        Error::Invalid("the S3 endpoint (fs.s3a.endpoint or AWS_ENDPOINT_URL) must be [http[s]://]HOST[:PORT]".into())
    })
}

/// The region in `s3.eu-west-1.amazonaws.com`.
fn region_of(endpoint: &Url) -> Option<String> {
    let (service, _) = endpoint.host_str()?.split_once(".amazonaws.com")?;
    service.strip_prefix("s3")?.strip_prefix(['.', '-'])?.rsplit('.').next().map(str::to_owned)
}

fn with_encryption(
    builder: AmazonS3Builder,
    algorithm: Option<String>,
    key: Option<String>,
) -> Result<AmazonS3Builder> {
    let kind = "aws_server_side_encryption".parse().map_err(Error::internal)?;
    Ok(match (algorithm.as_deref(), key) {
        (None, _) => builder,
        (Some("AES256"), _) => builder.with_config(kind, "AES256"),
        (Some("SSE-KMS"), None) => builder.with_config(kind, "aws:kms"),
        (Some("SSE-KMS"), Some(key)) => builder.with_sse_kms_encryption(key),
        (Some("DSSE-KMS"), Some(key)) => builder.with_dsse_kms_encryption(key),
        (Some("SSE-C"), Some(key)) => builder.with_ssec_encryption(key),
        (Some(other), key) => {
            let detail = if key.is_some() { "" } else { " with no key" };
            return Err(Error::Unsupported(format!("fs.s3a.encryption.algorithm={other}{detail}")));
        }
    })
}

fn has_credentials(builder: &AmazonS3Builder) -> bool {
    let sources = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    sources.iter().any(|key| builder.get_config_value(key).is_some())
}

fn is_true(value: Option<String>) -> bool {
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn with_provider(builder: AmazonS3Builder, providers: &str, variables: &Config) -> Result<AmazonS3Builder> {
    if providers.contains("AssumedRole") {
        return Err(Error::Unsupported("Hadoop's AssumedRoleCredentialProvider".into()));
    }
    let has_credentials = has_credentials(&builder);
    let anonymous = providers.contains("Anonymous") && !(has_credentials && providers.contains(','));
    if anonymous || is_true(builder.get_config_value(&Key::SkipSignature)) {
        return Ok(builder.with_skip_signature(true));
    }
    // The library would go on to ask the instance's metadata service, whatever this variable says.
    if !has_credentials && is_true(variables.get("AWS_EC2_METADATA_DISABLED")) {
        return Err(Error::Denied(
            "there are no credentials for S3: set fs.s3a.access.key and fs.s3a.secret.key, \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
                .into(),
        ));
    }
    Ok(builder)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(config: &[(&str, &str)], variables: &[(&str, &str)]) -> Result<Settings> {
        read("b", &config.iter().copied().collect(), &variables.iter().copied().collect())
    }

    #[test]
    fn a_bucket_setting_beats_a_general_one_which_beats_a_variable() {
        let config = [
            ("fs.s3a.access.key", "general"),
            ("fs.s3a.bucket.b.access.key", "own"),
            ("fs.s3a.secret.key", "secret"),
            ("fs.s3a.endpoint", "s3.eu-west-1.amazonaws.com"),
        ];
        let variables = [("AWS_ACCESS_KEY_ID", "x"), ("AWS_SESSION_TOKEN", "y"), ("AWS_ENDPOINT_URL_S3", "http://z")];
        let found = settings(&config, &variables).unwrap();
        assert_eq!(found.secrets, ["own", "secret"]);
        assert_eq!(found.endpoint, "https://b.s3.eu-west-1.amazonaws.com");
        assert_eq!(found.builder.get_config_value(&Key::Region).unwrap(), "eu-west-1");
    }

    #[test]
    fn an_address_takes_the_bucket_in_its_path() {
        let config = [
            ("fs.s3a.endpoint", "127.0.0.1:9"),
            ("fs.s3a.connection.ssl.enabled", "false"),
            ("fs.s3a.access.key", "k"),
        ];
        assert_eq!(settings(&config, &[]).unwrap().endpoint, "http://127.0.0.1:9");
    }

    #[test]
    fn keys_go_only_to_an_endpoint_that_was_named_with_them() {
        let (endpoint, key) = (("fs.s3a.endpoint", "http://a:1"), ("fs.s3a.access.key", "k"));
        let (ambient_endpoint, ambient_key) = (("AWS_ENDPOINT_URL", "http://a:1/"), ("AWS_ACCESS_KEY_ID", "k"));
        let provider = ("fs.s3a.aws.credentials.provider", "com.amazonaws.auth.EnvironmentVariableCredentialsProvider");
        assert!(matches!(settings(&[endpoint], &[ambient_key]), Err(Error::Denied(_))));
        assert!(matches!(settings(&[endpoint], &[]), Err(Error::Denied(_))));
        assert!(matches!(settings(&[key], &[ambient_endpoint]), Err(Error::Denied(_))));
        assert!(settings(&[endpoint], &[ambient_key, ambient_endpoint]).is_ok());
        assert!(settings(&[endpoint, provider], &[ambient_key]).is_ok());
        assert!(settings(&[("fs.s3a.endpoint", "s3.eu-west-1.amazonaws.com")], &[ambient_key]).is_ok());
        assert!(settings(&[("fs.s3a.endpoint", "s3-mine.eu-west-1.elb.amazonaws.com")], &[ambient_key]).is_err());
    }

    #[test]
    fn a_profile_gives_keys_and_a_region() {
        let home = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(home.path().join(".aws").join(name), text).unwrap();
        std::fs::create_dir(home.path().join(".aws")).unwrap();
        write("credentials", "\u{feff}[default]\r\naws_access_key_id = d\r\n[etl]\r\n# old\r\nAWS_ACCESS_KEY_ID=e\r\n");
        write("config", "[profile etl]\nregion = eu-north-1\n[profile sso]\nsso_session = s\n");
        let under = |profile| settings(&[], &[("HOME", home.path().to_str().unwrap()), ("AWS_PROFILE", profile)]);
        assert_eq!(under("").unwrap().secrets, ["d"]);
        let etl = under("etl").unwrap();
        assert_eq!((&*etl.secrets[0], &*etl.builder.get_config_value(&Key::Region).unwrap()), ("e", "eu-north-1"));
        assert!(matches!(under("sso"), Err(Error::Unsupported(_))) && matches!(under("none"), Err(Error::Invalid(_))));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        assert!(matches!(settings(&[], &[("AWS_EC2_METADATA_DISABLED", "true")]), Err(Error::Denied(_))));
        assert!(matches!(settings(&[("fs.s3a.encryption.algorithm", "CSE-KMS")], &[]), Err(Error::Unsupported(_))));
        let error = settings(&[("fs.s3a.endpoint", "http://me:hunter2@host")], &[]).err().unwrap();
        assert!(!error.to_string().contains("hunter2"));
    }
}
