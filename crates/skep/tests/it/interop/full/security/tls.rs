use skep_testkit::{Bed, stdout};

use super::{client, fails_soon, file, use_hbase};

const KEYS: &str = "hbase.rpc.tls.keystore.location";
const KEYS_PASSWORD: &str = "hbase.rpc.tls.keystore.password";
const TRUST: &str = "hbase.rpc.tls.truststore.location";
const PASSWORD: &str = "testbed-store";

pub fn stores(bed: &Bed) {
    let store = |name| file(bed, &format!("tls/{name}"));
    for (keys, trust) in [
        ("identity.jks", "ca.jks"),
        ("identity.p12", "ca.p12"),
        ("legacy.p12", "ca.pem"),
        ("openssl.p12", "ca.pem"),
        ("sealed.pem", "cert.pem"),
    ] {
        let (keys, trust) = (store(keys), store(trust));
        let settings = [(KEYS, &*keys), (TRUST, &*trust), ("hbase.rpc.tls.truststore.password", PASSWORD)];
        let under = |password| client(bed, &[&settings[..], &[(KEYS_PASSWORD, password)]].concat());
        assert_eq!(under(PASSWORD).run(&use_hbase()), "0\n");
        under("not-that").fails(&use_hbase(), &[&keys, "the password is wrong", KEYS_PASSWORD]);
    }

    let provider = format!("jceks://file{}", store("passwords.jceks"));
    for (alias, value) in [("another", "value"), (KEYS_PASSWORD, PASSWORD)] {
        let arguments = ["create", alias, "-value", value, "-provider", &provider];
        stdout(bed.command("java").arg("org.apache.hadoop.security.alias.CredentialShell").args(arguments));
    }
    let settings = [(KEYS, &*store("identity.jks")), ("hadoop.security.credential.provider.path", &*provider)];
    assert_eq!(client(bed, &settings).run(&use_hbase()), "0\n");
}

pub fn mistakes(bed: &Bed) {
    let zookeeper = "hbase.zookeeper.property.client.secure";
    fails_soon(&client(bed, &[(zookeeper, "false")]), &use_hbase(), &["ZooKeeper", zookeeper]);
    certificates_and_plain_text(bed);
}

pub fn without_kerberos(bed: &Bed) {
    certificates_and_plain_text(bed);
    let jaas = file(bed, "wrong.jaas");
    std::fs::write(&jaas, "Client { m required username=skep password=wrong; };").unwrap();
    fails_soon(&client(bed, &[("java.security.auth.login.config", &jaas)]), &use_hbase(), &["ZooKeeper", "JAAS"]);
    // The certificate names localhost and 127.0.0.1, and this is neither.
    let port = bed.config().get("hbase.master.port").unwrap();
    let (master, route) = (format!("other.invalid:{port}"), format!("other.invalid:{port}=127.0.0.1:{port}"));
    let misnamed = [("hbase.masters", &*master), ("skep.client.routes", &*route)];
    fails_soon(&client(bed, &misnamed), &use_hbase(), &["is for another host", "other.invalid"]);
    let unchecked = [&misnamed[..], &[("hbase.client.netty.tls.verify.server.hostname", "false")]].concat();
    assert_eq!(client(bed, &unchecked).run(&use_hbase()), "0\n");
    assert_eq!(client(bed, &[("hbase.rpc.tls.enabledProtocols", "TLSv1.2")]).run(&use_hbase()), "0\n");
}

fn certificates_and_plain_text(bed: &Bed) {
    let (stranger, switch) = (file(bed, "tls/stranger.pem"), "hbase.client.netty.tls.enabled");
    fails_soon(&client(bed, &[(TRUST, &stranger)]), &use_hbase(), &["localhost:", "is not trusted", TRUST]);
    fails_soon(&client(bed, &[(KEYS, &stranger)]), &use_hbase(), &["localhost:", "certificate", KEYS]);
    fails_soon(&client(bed, &[(KEYS, "")]), &use_hbase(), &["localhost:", "certificate", KEYS]);
    fails_soon(&client(bed, &[(switch, "false")]), &use_hbase(), &["localhost:", &format!("{switch}=true")]);
}
