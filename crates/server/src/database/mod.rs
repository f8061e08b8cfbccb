//! Connects to PostgreSQL as psql does: by a URL, a `key=value` string or the `PG*` variables.

mod password_file;
mod refusal;
mod servers;
mod settings;
mod tls;

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use anyhow::{Context, bail};
use password_file::PasswordFile;
use postgres_openssl::MakeTlsConnector;
pub use refusal::ConnectError;
use refusal::wants_password;
use servers::{Server, Wish};
use settings::Settings;
use tls::Tls;
use tokio::{task::AbortHandle, time::timeout};
use tokio_postgres::{Client, Config, config::SslMode};

/// Without a limit, a host that drops packets would keep a person or an agent waiting for minutes.
const DEFAULT_CONNECT_TIMEOUT: i32 = 10;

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

pub struct Link {
    pub client: Client,
    driver: AbortHandle,
    tls: MakeTlsConnector,
}

impl Link {
    /// Closes the socket now. Dropping the client would first wait for the statement that is running.
    pub fn hang_up(&self) {
        self.driver.abort();
    }

    /// Asks the server to cancel the statement that is running. It gives no answer, and there may be none to cancel.
    pub async fn cancel(&self) {
        _ = self.client.cancel_token().cancel_query(self.tls.clone()).await;
    }
}

/// Where the database is and how to reach it. It has no connection of its own.
pub struct Database {
    servers: Vec<Server>,
    is_balanced: bool,
    rounds: Vec<Option<Wish>>,
    name: String,
    user: String,
    password: Option<String>,
    password_file: PasswordFile,
    timeout: Duration,
    common: Config,
    tls: Tls,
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
        let seconds = settings.number("connect_timeout", DEFAULT_CONNECT_TIMEOUT)?;
        let servers = servers::listed(settings)?;
        Ok(Self {
            tls: Tls::new(settings, servers.iter().all(Server::is_socket))?,
            servers,
            is_balanced: match settings.get("load_balance_hosts") {
                None | Some("disable") => false,
                Some("random") => true,
                Some(other) => bail!("invalid load_balance_hosts {other:?}"),
            },
            rounds: Wish::rounds(settings)?,
            name,
            user,
            password: settings.get("password").map(str::to_owned),
            password_file: PasswordFile::new(settings.path("passfile", ".pgpass")),
            timeout: seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into())),
            common,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Tries each address of each server, until one answers and is of the kind that is wished for. The connection ends
    /// when the client is dropped.
    pub async fn connect(&self, login: &Login) -> Result<Link, ConnectError> {
        let mut failures = Vec::new();
        for wish in &self.rounds {
            for server in self.in_order(self.servers.clone()) {
                let mut fail = |cause: &str| failures.push(format!("{} port {}: {cause}", server.host, server.port));
                let found = timeout(self.timeout, server.resolved()).await.unwrap_or_else(|late| Err(late.into()));
                for place in self.in_order(found.inspect_err(|cause| fail(&cause.to_string())).unwrap_or_default()) {
                    match timeout(self.timeout, self.connect_to(&place, login, *wish)).await {
                        Ok(Err(ConnectError::Unreachable(cause))) => fail(&cause),
                        Err(_) => fail("timeout expired"),
                        Ok(outcome) => return outcome,
                    }
                }
            }
        }
        Err(ConnectError::Unreachable(failures.join("; ")))
    }

    fn in_order(&self, mut servers: Vec<Server>) -> Vec<Server> {
        if self.is_balanced {
            servers.sort_by_cached_key(|_| RandomState::new().hash_one(()));
        }
        servers
    }

    /// `allow` and `prefer` may try both with and without TLS, since pg_hba.conf may admit only one of the two.
    async fn connect_to(&self, server: &Server, login: &Login, wish: Option<Wish>) -> Result<Link, ConnectError> {
        let modes = if server.is_socket() { &[SslMode::Disable] } else { self.tls.attempts };
        let attempt = |mode| {
            let mut config = self.common.clone();
            config.host(&server.host).port(server.port).ssl_mode(mode);
            server.address.map(|address| config.hostaddr(address));
            self.log_in(config, server, login)
        };
        let link = match (attempt(modes[0]).await, modes.get(1)) {
            // The server's first refusal says more than a second one, or than a failure to negotiate TLS.
            (Err(first @ ConnectError::Closed(_)), Some(other)) => attempt(*other).await.map_err(|second| {
                if matches!(second, ConnectError::Closed(_) | ConnectError::Unreachable(_)) { first } else { second }
            }),
            (outcome, _) => outcome,
        }?;
        match wish {
            Some(wish) if !wish.is_met_by(&link.client).await? => Err(ConnectError::Unreachable(wish.1.into())),
            _ => Ok(link),
        }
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
        let (client, connection) = config.connect(self.tls.connector.clone()).await?;
        // When the connection fails, the client's next query reports it.
        Ok(Link { client, driver: tokio::spawn(connection).abort_handle(), tls: self.tls.connector.clone() })
    }
}
