//! libpq's parameters for encryption. They go to OpenSSL, as libpq's do, so that both complete the same handshakes.

use std::{fs, net::IpAddr, os::unix::fs::PermissionsExt, path::Path};

use anyhow::{Context, bail, ensure};
use openssl::{
    nid::Nid,
    pkey::PKey,
    ssl::{SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode, SslVersion},
    x509::{
        X509Ref, X509VerifyResult,
        store::{X509Lookup, X509StoreBuilder},
        verify::X509VerifyFlags,
    },
};
use postgres_openssl::{MakeTlsConnector, set_postgresql_alpn};
use tokio_postgres::config::SslMode;

use super::settings::Settings;

/// OpenSSL's `X509_V_ERR_IP_ADDRESS_MISMATCH`.
const OTHER_ADDRESS: i32 = 64;

#[derive(Clone)]
pub struct Tls {
    /// The second is tried only if the server refuses the first. A handshake that fails is never a reason to go without.
    pub attempts: &'static [SslMode],
    pub connector: MakeTlsConnector,
}

impl Tls {
    /// A Unix socket has no TLS, and so needs no root certificate.
    pub fn new(settings: &Settings, is_local: bool) -> anyhow::Result<Self> {
        let system = settings.get("sslrootcert") == Some("system");
        let mode = settings.get("sslmode").unwrap_or(if system { "verify-full" } else { "prefer" });
        let attempts: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => bail!("invalid sslmode {mode:?}; use disable, allow, prefer, require, verify-ca or verify-full"),
        };
        let is_direct = settings.get("sslnegotiation") == Some("direct");
        ensure!(
            !is_direct || attempts == [SslMode::Require],
            "sslnegotiation=direct needs sslmode=require or stronger"
        );
        // Anyone can get a certificate from a public authority, so only the name in it proves anything.
        ensure!(!system || mode == "verify-full", "sslrootcert=system needs sslmode=verify-full, not {mode}");
        ensure!(settings.get("gssencmode") != Some("require"), "gssencmode=require is not supported; use TLS");

        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        // The crate's own list leaves out some that libpq offers.
        builder.set_cipher_list("DEFAULT")?;
        builder.set_min_proto_version(version(settings, "ssl_min_protocol_version")?.or(Some(SslVersion::TLS1_2)))?;
        builder.set_max_proto_version(version(settings, "ssl_max_protocol_version")?)?;
        set_postgresql_alpn(&mut builder)?;
        let has_roots = mode != "disable" && trust(&mut builder, settings)?;
        ensure!(
            has_roots || is_local || !mode.starts_with("verify"),
            "sslmode={mode} needs a root certificate, and {:?} does not exist; set sslrootcert to a file, or to \"system\"",
            settings.get("sslrootcert").unwrap_or("~/.postgresql/root.crt")
        );
        if mode != "disable" {
            identify(&mut builder, settings)?;
        }

        let (checks_name, sends_name) = (mode == "verify-full", settings.get("sslsni") != Some("0"));
        let mut connector = MakeTlsConnector::new(builder.build());
        connector.set_callback(move |connection, host| {
            connection.set_verify_hostname(checks_name);
            connection.set_use_server_name_indication(sends_name);
            let (host, verify) = (host.parse().ok(), if has_roots { SslVerifyMode::PEER } else { SslVerifyMode::NONE });
            connection.set_verify_callback(verify, move |is_valid, check| {
                let is_named = check.error().as_raw() == OTHER_ADDRESS
                    && check.current_cert().zip(host).is_some_and(|(it, host)| names_as_text(it, host));
                if is_named {
                    check.set_error(X509VerifyResult::OK);
                }
                is_valid || is_named
            });
            Ok(())
        });
        Ok(Self { attempts, connector })
    }
}

fn version(settings: &Settings, key: &str) -> anyhow::Result<Option<SslVersion>> {
    Ok(Some(match settings.get(key).map(str::to_lowercase).as_deref() {
        None => return Ok(None),
        Some("tlsv1") => SslVersion::TLS1,
        Some("tlsv1.1") => SslVersion::TLS1_1,
        Some("tlsv1.2") => SslVersion::TLS1_2,
        Some("tlsv1.3") => SslVersion::TLS1_3,
        Some(other) => bail!("invalid {key} {other:?}"),
    }))
}

/// Says whether there are any roots. As in libpq, a root certificate that exists is used in every mode.
fn trust(builder: &mut SslConnectorBuilder, settings: &Settings) -> anyhow::Result<bool> {
    // The builder starts with the system's roots.
    if settings.get("sslrootcert") == Some("system") {
        return Ok(true);
    }
    let Some(roots) = settings.file("sslrootcert", ".postgresql/root.crt") else { return Ok(false) };
    let mut store = X509StoreBuilder::new()?;
    let files = store.add_lookup(X509Lookup::file())?;
    files
        .load_cert_file(&roots, SslFiletype::PEM)
        .with_context(|| format!("cannot read certificates from {roots:?}"))?;
    let (list, directory) = (settings.file("sslcrl", ".postgresql/root.crl"), settings.get("sslcrldir"));
    ensure!(list.is_some() || settings.get("sslcrl").is_none(), "the file that sslcrl names does not exist");
    if let Some(list) = &list {
        files
            .load_crl_file(list, SslFiletype::PEM)
            .with_context(|| format!("cannot read the revocation list {list:?}"))?;
    }
    if let Some(directory) = directory {
        store.add_lookup(X509Lookup::hash_dir())?.add_dir(directory, SslFiletype::PEM)?;
    }
    if list.is_some() || directory.is_some() {
        store.set_flags(X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL)?;
    }
    builder.set_cert_store(store.build());
    Ok(true)
}

fn identify(builder: &mut SslConnectorBuilder, settings: &Settings) -> anyhow::Result<()> {
    let is_wanted = match settings.get("sslcertmode") {
        None | Some("allow") => true,
        Some("disable") => false,
        Some(other) => bail!("sslcertmode={other} is not supported"),
    };
    let Some(certificate) = settings.file("sslcert", ".postgresql/postgresql.crt").filter(|_| is_wanted) else {
        return Ok(());
    };
    builder.set_certificate_chain_file(&certificate).with_context(|| format!("cannot read sslcert {certificate:?}"))?;
    let path = settings.path("sslkey", ".postgresql/postgresql.key").context("sslcert needs sslkey")?;
    let read = |path: &Path| {
        let (text, password) = (fs::read(path)?, settings.get("sslpassword").unwrap_or_default());
        ensure!(fs::metadata(path)?.permissions().mode() & 0o027 == 0, "others may read or change it");
        let as_pem = PKey::private_key_from_pem_passphrase(&text, password.as_bytes());
        Ok(as_pem.or_else(|_| PKey::private_key_from_der(&text))?)
    };
    let key = read(&path).with_context(|| format!("cannot read sslkey {path:?}"))?;
    builder.set_private_key(&key).and_then(|()| builder.check_private_key()).context("sslkey does not fit sslcert")
}

/// libpq also takes an address that is written as a host name, or as the common name. OpenSSL does not.
fn names_as_text(certificate: &X509Ref, host: IpAddr) -> bool {
    let (host, names) = (host.to_string(), certificate.subject_alt_names());
    let common_name = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
    names.iter().flatten().any(|name| name.dnsname() == Some(&host))
        || (!names.iter().flatten().any(|name| name.ipaddress().is_some())
            && common_name.is_some_and(|name| name.data().as_slice() == host.as_bytes()))
}
