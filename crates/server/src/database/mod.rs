//! Connects to PostgreSQL as psql does: by a URL, a `key=value` string or the `PG*` variables.

mod certificates;
mod password_file;
mod settings;
mod tls;

use std::{error::Error as _, path::Path, time::Duration};

use anyhow::{Context, bail, ensure};
use password_file::PasswordFile;
use settings::Settings;
use tls::Tls;
use tokio::task::AbortHandle;
use tokio_postgres::{Client, Config, config::SslMode, error::SqlState};

/// Without a limit, a host that drops packets would keep a person or an agent waiting for minutes.
const DEFAULT_CONNECT_TIMEOUT: u64 = 10;

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// A database name, a postgresql:// URL or a key=value string, as psql takes it [default: the PG* variables]
    #[arg(short = 'd', long, visible_alias = "dbname", value_name = "CONNECTION")]
    database: Option<String>,
}

impl DatabaseArgs {
    pub fn resolve(&self) -> anyhow::Result<Database> {
        let settings = Settings::read(self.database.as_deref().unwrap_or(""), |name| std::env::var(name).ok())?;
        Database::new(&settings)
    }
}

/// Whom to connect as.
pub enum Login {
    /// The user of the settings, with the password of the settings or of the password file.
    Configured,
    /// A person's role, with the password that they typed and no other.
    Typed { role: String, password: String, must_be_checked: bool },
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("the server refused the connection: {0}")]
    Refused(String),
    #[error("cannot connect to the database: {0}")]
    Unreachable(String),
    #[error("the server admits this role without a password")]
    Unchecked,
}

pub struct Link {
    pub client: Client,
    driver: AbortHandle,
}

impl Link {
    /// Closes the socket now. Dropping the client would first wait for the statement that is running.
    pub fn hang_up(&self) {
        self.driver.abort();
    }
}

/// Where the database is and how to reach it. It has no connection of its own.
pub struct Database {
    servers: Vec<Server>,
    name: String,
    user: String,
    password: Option<String>,
    password_file: PasswordFile,
    timeout: Duration,
    common: Config,
    tls: Tls,
}

struct Server {
    /// A host name, or the directory of a Unix socket.
    host: String,
    address: Option<std::net::IpAddr>,
    port: u16,
}

impl Database {
    fn new(settings: &Settings) -> anyhow::Result<Self> {
        let user = match settings.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().context("cannot tell the name of this user; set PGUSER")?,
        };
        let name = settings.get("dbname").unwrap_or(&user).to_owned();
        let mut common = settings.driver_config()?;
        common.dbname(&name);
        let timeout = match settings.get("connect_timeout") {
            Some(seconds) => seconds.parse().with_context(|| format!("invalid connect_timeout {seconds:?}"))?,
            None => DEFAULT_CONNECT_TIMEOUT,
        };
        Ok(Self {
            servers: servers(settings)?,
            name,
            user,
            password: settings.get("password").map(str::to_owned),
            password_file: PasswordFile::new(settings.path("passfile", ".pgpass")),
            timeout: if timeout == 0 { Duration::MAX } else { Duration::from_secs(timeout) },
            common,
            tls: Tls::new(settings)?,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Tries the servers in order. The connection ends when the client is dropped.
    pub async fn connect(&self, login: &Login) -> Result<Link, ConnectError> {
        let mut unreachable = Vec::new();
        for server in &self.servers {
            let place = format!("{} port {}", server.host, server.port);
            match tokio::time::timeout(self.timeout, self.connect_to(server, login)).await {
                Ok(Err(ConnectError::Unreachable(cause))) => unreachable.push(format!("{place}: {cause}")),
                Err(_) => unreachable.push(format!("{place}: timeout expired")),
                Ok(outcome) => return outcome,
            }
        }
        Err(ConnectError::Unreachable(unreachable.join("; ")))
    }

    /// `allow` and `prefer` try both with and without TLS, since pg_hba.conf may admit only one of the two.
    async fn connect_to(&self, server: &Server, login: &Login) -> Result<Link, ConnectError> {
        let modes = if server.is_socket() { &[SslMode::Disable] } else { self.tls.attempts() };
        let mut failure = None;
        for &mode in modes {
            let mut config = self.common.clone();
            config.host(&server.host).port(server.port).ssl_mode(mode);
            if let Some(address) = server.address {
                config.hostaddr(address);
            }
            match self.log_in(config, server, login).await {
                Ok(link) => return Ok(link),
                Err(ConnectError::Unchecked) => return Err(ConnectError::Unchecked),
                // The server's own refusal says more than a later failure to negotiate TLS.
                Err(_) if matches!(failure, Some(ConnectError::Refused(_))) => {}
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.expect("every sslmode makes an attempt"))
    }

    async fn log_in(&self, mut config: Config, server: &Server, login: &Login) -> Result<Link, ConnectError> {
        match login {
            Login::Configured => {
                let stored =
                    || self.password_file.find(server.password_file_host(), server.port, &self.name, &self.user);
                if let Some(password) = self.password.clone().or_else(stored) {
                    config.password(password);
                }
                Ok(self.open(config.user(&self.user)).await?)
            }
            Login::Typed { role, password, must_be_checked } => {
                config.user(role);
                // A server that checks passwords asks for one here. Hanging up then counts as no failed login.
                if *must_be_checked {
                    match self.open(&config).await {
                        Ok(_) => return Err(ConnectError::Unchecked),
                        Err(error) if wants_password(&error) => {}
                        Err(error) => return Err(error.into()),
                    }
                }
                Ok(self.open(config.password(password)).await?)
            }
        }
    }

    async fn open(&self, config: &Config) -> Result<Link, tokio_postgres::Error> {
        let (client, connection) = config.connect(self.tls.connector()).await?;
        // When the connection fails, the client's next query reports it.
        Ok(Link { client, driver: tokio::spawn(connection).abort_handle() })
    }
}

impl From<tokio_postgres::Error> for ConnectError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(said) if [SqlState::CANNOT_CONNECT_NOW, SqlState::TOO_MANY_CONNECTIONS].contains(said.code()) => {
                Self::Unreachable(said.message().to_owned())
            }
            Some(said) => Self::Refused(said.message().to_owned()),
            None if wants_password(&error) => Self::Refused("it asks for a password, and none was given".to_owned()),
            None => Self::Unreachable(format!("{:#}", anyhow::Error::new(error))),
        }
    }
}

/// The driver gives this failure no type of its own.
fn wants_password(error: &tokio_postgres::Error) -> bool {
    error.source().is_some_and(|cause| cause.to_string() == "password missing")
}

impl Server {
    fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    fn password_file_host(&self) -> &str {
        if self.host == default_socket_directory() { "localhost" } else { &self.host }
    }
}

/// Debian and Red Hat build libpq with the first, and PostgreSQL's own default is the second.
fn default_socket_directory() -> &'static str {
    if Path::new("/var/run/postgresql").is_dir() { "/var/run/postgresql" } else { "/tmp" }
}

fn servers(settings: &Settings) -> anyhow::Result<Vec<Server>> {
    let list = |key| settings.get(key).map_or(Vec::new(), |value| value.split(',').map(str::trim).collect());
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        bail!("could not match {} host names to {} hostaddr values", hosts.len(), addresses.len());
    }
    ensure!(ports.len() <= 1 || ports.len() == count, "could not match {} port numbers to {count} hosts", ports.len());
    (0..count)
        .map(|index| {
            let (host, address) = (given(&hosts, index), given(&addresses, index));
            let port = given(&ports, if ports.len() == 1 { 0 } else { index }).unwrap_or("5432");
            Ok(Server {
                host: host.or(address).unwrap_or(default_socket_directory()).to_owned(),
                address: address
                    .map(|text| text.parse().with_context(|| format!("invalid hostaddr {text:?}")))
                    .transpose()?,
                port: port.parse().with_context(|| format!("invalid port {port:?}"))?,
            })
        })
        .collect()
}

fn given<'a>(list: &[&'a str], index: usize) -> Option<&'a str> {
    list.get(index).copied().filter(|item| !item.is_empty())
}
