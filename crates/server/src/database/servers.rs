//! The servers that the settings name, and which of them will do.

use std::{net::IpAddr, path::Path};

use anyhow::{Context, bail, ensure};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::settings::Settings;

#[derive(Clone)]
pub struct Server {
    /// A host name, or the directory of a Unix socket.
    pub host: String,
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Server {
    /// One for each address of its name. The driver would report only the last one's failure, whatever the others said.
    pub async fn resolved(&self) -> std::io::Result<Vec<Self>> {
        if self.is_socket() || self.address.is_some() {
            return Ok(vec![self.clone()]);
        }
        let addresses = tokio::net::lookup_host((&*self.host, self.port)).await?;
        Ok(addresses.map(|found| Self { address: Some(found.ip()), ..self.clone() }).collect())
    }

    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    pub fn password_file_host(&self) -> &str {
        if self.host == default_socket_directory() { "localhost" } else { &self.host }
    }
}

/// Debian and Red Hat build libpq with the first, and PostgreSQL's own default is the second.
fn default_socket_directory() -> &'static str {
    if Path::new("/var/run/postgresql").is_dir() { "/var/run/postgresql" } else { "/tmp" }
}

pub fn listed(settings: &Settings) -> anyhow::Result<Vec<Server>> {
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
                // With an address, the host only names the server for TLS, which a directory cannot.
                host: host
                    .filter(|host| address.is_none() || !host.starts_with('/'))
                    .or(address)
                    .unwrap_or(default_socket_directory())
                    .to_owned(),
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

/// A condition in SQL that a server must meet, and the words for a server that does not.
#[derive(Clone, Copy)]
pub struct Wish(&'static str, pub &'static str);

impl Wish {
    /// `target_session_attrs`, as a wish for each round of the servers. None takes any.
    pub fn rounds(settings: &Settings) -> anyhow::Result<Vec<Option<Self>>> {
        let standby = Some(Self("pg_catalog.pg_is_in_recovery()", "it is not a standby"));
        let is_read_only = "pg_catalog.current_setting('transaction_read_only')::boolean";
        let is_writable = "NOT pg_catalog.current_setting('transaction_read_only')::boolean";
        Ok(match settings.get("target_session_attrs").unwrap_or("any") {
            "any" => vec![None],
            "read-write" => vec![Some(Self(is_writable, "it is read-only"))],
            "read-only" => vec![Some(Self(is_read_only, "it is not read-only"))],
            "primary" => vec![Some(Self("NOT pg_catalog.pg_is_in_recovery()", "it is a standby"))],
            "standby" => vec![standby],
            "prefer-standby" => vec![standby, None],
            other => bail!("invalid target_session_attrs {other:?}"),
        })
    }

    pub async fn is_met_by(self, client: &Client) -> Result<bool, tokio_postgres::Error> {
        let answer = client.simple_query(&format!("SELECT WHERE {}", self.0)).await?;
        Ok(answer.iter().any(|message| matches!(message, SimpleQueryMessage::Row(_))))
    }
}
