//! libpq's connection parameters. The connection string comes first, then the service file, then the environment.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

/// Who heeds a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Us,
    /// The driver refuses a parameter that it does not know, so no demand for safety is ignored.
    Driver,
    /// The parameter has no effect here and promises no safety, so it is ignored.
    Nobody,
}
use Reader::{Driver, Nobody, Us};

/// Each with its environment variable, if it has one. Any other goes to the driver.
const PARAMETERS: &[(&str, &str, Reader)] = &[
    ("host", "PGHOST", Us),
    ("hostaddr", "PGHOSTADDR", Us),
    ("port", "PGPORT", Us),
    ("dbname", "PGDATABASE", Us),
    ("user", "PGUSER", Us),
    ("password", "PGPASSWORD", Us),
    ("passfile", "PGPASSFILE", Us),
    ("service", "PGSERVICE", Us),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Us),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", Us),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Us),
    ("fallback_application_name", "", Us),
    ("keepalives_count", "", Us),
    ("tcp_user_timeout", "", Us),
    ("sslmode", "PGSSLMODE", Us),
    ("sslrootcert", "PGSSLROOTCERT", Us),
    ("sslcert", "PGSSLCERT", Us),
    ("sslcertmode", "PGSSLCERTMODE", Us),
    ("sslkey", "PGSSLKEY", Us),
    ("sslpassword", "", Us),
    ("sslcrl", "PGSSLCRL", Us),
    ("sslcrldir", "PGSSLCRLDIR", Us),
    ("sslsni", "PGSSLSNI", Us),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", Us),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Us),
    ("gssencmode", "PGGSSENCMODE", Us),
    ("options", "PGOPTIONS", Driver),
    ("application_name", "PGAPPNAME", Driver),
    ("channel_binding", "PGCHANNELBINDING", Driver),
    ("sslnegotiation", "PGSSLNEGOTIATION", Driver),
    ("require_auth", "PGREQUIREAUTH", Driver),
    ("requirepeer", "PGREQUIREPEER", Driver),
    ("replication", "", Nobody),
    ("client_encoding", "", Nobody),
    ("sslcompression", "", Nobody),
    ("sslkeylogfile", "", Nobody),
    ("krbsrvname", "", Nobody),
    ("gsslib", "", Nobody),
    ("gssdelegation", "", Nobody),
    ("min_protocol_version", "", Nobody),
    ("max_protocol_version", "", Nobody),
];

type Pairs = Vec<(String, String)>;

pub struct Settings {
    values: BTreeMap<String, String>,
    home: Option<PathBuf>,
}

impl Settings {
    pub fn read(connection: &str, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Self> {
        let mut settings = Self {
            values: parse(connection)?.into_iter().map(modern).collect(),
            home: variable("HOME").map(PathBuf::from),
        };
        if let Some(service) = settings.get("service").map(str::to_owned).or_else(|| variable("PGSERVICE")) {
            let own = variable("PGSERVICEFILE").map(PathBuf::from).or_else(|| settings.in_home(".pg_service.conf"));
            let shared = variable("PGSYSCONFDIR").map(|directory| PathBuf::from(directory).join("pg_service.conf"));
            let mut files = own.into_iter().chain(shared).filter_map(|file| std::fs::read_to_string(file).ok());
            let found = files.find_map(|text| service_section(&text, &service));
            settings.fill(found.with_context(|| format!("definition of service {service:?} not found"))?);
        }
        let named = PARAMETERS.iter().filter(|(_, name, _)| !name.is_empty());
        settings.fill(named.filter_map(|&(key, name, _)| Some((key.to_owned(), variable(name)?))));
        settings.fill(variable("PGREQUIRESSL").filter(|it| it.starts_with('1')).map(|it| ("requiressl".into(), it)));
        let name = settings.get("fallback_application_name").unwrap_or("credence-server").to_owned();
        settings.fill([("application_name".to_owned(), name)]);
        Ok(settings)
    }

    fn fill(&mut self, defaults: impl IntoIterator<Item = (String, String)>) {
        for (key, value) in defaults.into_iter().map(modern) {
            self.values.entry(key).or_insert(value);
        }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The file that a parameter names, or else its usual place in the home directory.
    pub fn path(&self, key: &str, usual: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| self.in_home(usual))
    }

    /// The same, if it exists.
    pub fn file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        self.path(key, usual).filter(|path| path.exists())
    }

    /// None for one that is not above 0, which libpq takes to mean no limit.
    pub fn number(&self, key: &str, default: i32) -> anyhow::Result<Option<u32>> {
        let read = |text: &str| text.trim().parse().with_context(|| format!("invalid {key} {text:?}"));
        Ok(u32::try_from(self.get(key).map_or(Ok(default), read)?).ok().filter(|number| *number > 0))
    }

    fn in_home(&self, file: &str) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(file))
    }

    pub fn driver_config(&self) -> anyhow::Result<Config> {
        let is_theirs = |key: &str| PARAMETERS.iter().all(|(known, _, reader)| *known != key || *reader == Driver);
        let theirs = self.values.iter().filter(|(key, value)| !value.is_empty() && is_theirs(key));
        let quoted = theirs.map(|(key, value)| format!("{key}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'")));
        let mut config: Config = quoted.collect::<String>().parse()?;
        // The driver has another name for the first, and another unit for the second.
        self.number("keepalives_count", 0)?.map(|count| config.keepalives_retries(count));
        self.number("tcp_user_timeout", 0)?.map(|ms| config.tcp_user_timeout(Duration::from_millis(ms.into())));
        Ok(config)
    }
}

/// libpq still takes `requiressl`, which `sslmode` replaced.
fn modern((key, value): (String, String)) -> (String, String) {
    match &*key {
        "requiressl" => ("sslmode".into(), if value.starts_with('1') { "require" } else { "prefer" }.into()),
        _ => (key, value),
    }
}

fn parse(connection: &str) -> anyhow::Result<Pairs> {
    match connection.strip_prefix("postgresql://").or_else(|| connection.strip_prefix("postgres://")) {
        Some(rest) => parse_url(rest),
        None if connection.contains('=') => parse_pairs(connection),
        None if connection.is_empty() => Ok(Vec::new()),
        None => Ok(vec![("dbname".to_owned(), connection.to_owned())]),
    }
}

fn parse_pairs(mut rest: &str) -> anyhow::Result<Pairs> {
    let mut pairs = Vec::new();
    while !rest.trim().is_empty() {
        // The stray word is not quoted back, since it may be part of a password.
        let pair = rest.split_once('=').filter(|(key, _)| key.split_whitespace().count() == 1);
        let (key, after) = pair.context("missing \"=\" after a word in the connection string")?;
        let mut characters = after.trim_start().chars();
        let quoted = characters.as_str().starts_with('\'') && characters.next().is_some();
        let mut value = String::new();
        loop {
            match characters.next() {
                Some('\\') => value.extend(characters.next()),
                Some('\'') if quoted => break,
                Some(space) if space.is_whitespace() && !quoted => break,
                Some(character) => value.push(character),
                None if quoted => bail!("unterminated quoted string in the connection string"),
                None => break,
            }
        }
        pairs.push((key.trim().to_owned(), value));
        rest = characters.as_str();
    }
    Ok(pairs)
}

/// libpq's URLs may have several hosts, or none, so a general URL parser refuses them.
fn parse_url(url: &str) -> anyhow::Result<Pairs> {
    let (credentials, rest) = url.split_once('@').filter(|(before, _)| !before.contains('/')).unwrap_or(("", url));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, name) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers
        .split(',')
        .map(|server| match server.strip_prefix('[').and_then(|bracketed| bracketed.split_once(']')) {
            Some((address, port)) => (address, port.trim_start_matches(':')),
            None => server.split_once(':').unwrap_or((server, "")),
        })
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut parts = vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", name)];
    parts.retain(|(_, value)| !value.is_empty());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        ensure!(parameter.contains('='), "missing \"=\" in a parameter of the connection URL");
        // libpq takes JDBC's spelling too.
        parts.extend(if parameter == "ssl=true" { Some(("sslmode", "require")) } else { parameter.split_once('=') });
    }
    let decode = |text| percent_decode_str(text).decode_utf8().context("the connection URL is not UTF-8");
    parts.into_iter().map(|(key, value)| Ok((decode(key)?.into_owned(), decode(value)?.into_owned()))).collect()
}

fn service_section(file: &str, service: &str) -> Option<Pairs> {
    let mut lines = file.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.find(|line| *line == format!("[{service}]"))?;
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    Some(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(connection: &str) -> anyhow::Result<Settings> {
        Settings::read(connection, |name| (name == "PGPORT").then(|| "7".to_owned()))
    }

    #[test]
    fn a_url_has_several_hosts_and_escapes() {
        let settings = read("postgres://a%40b:p%3Aw@[::1]:1,%2Ftmp/loans?sslmode=verify-full").unwrap();
        let found = ["user", "password", "host", "port", "dbname", "sslmode"].map(|key| settings.get(key).unwrap());
        assert_eq!(found, ["a@b", "p:w", "::1,/tmp", "1,", "loans", "verify-full"]);
    }

    #[test]
    fn pairs_are_quoted_and_the_environment_fills_the_rest() {
        let settings = read(r"host = h password='it\'s so' user=a\ b").unwrap();
        assert_eq!(
            ["host", "password", "user", "port"].map(|key| settings.get(key).unwrap()),
            ["h", "it's so", "a b", "7"]
        );
        assert_eq!(read("port=8").unwrap().get("port"), Some("8"));
        assert_eq!(read("loans").unwrap().get("dbname"), Some("loans"));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused() {
        assert!(read("password='open").is_err());
        assert!(read("host=h stray port=1").is_err());
        assert!(read("service=absent").is_err());
        assert!(read("require_auth=gss").unwrap().driver_config().is_err());
    }
}
