//! One request's transaction.

use std::ops::Deref;

use tokio::sync::OwnedSemaphorePermit;

use super::{Console, access::Access, connection::Connection, trouble::Trouble};
use crate::database::Login;

/// The server cancels a statement after this long, unless the role has a `statement_timeout` of its own.
const STATEMENT_TIMEOUT: &str = "30s";

pub enum Mode {
    /// All of a page is read at one instant, so the hash that a review carries is that of what the page showed.
    Read,
    Write,
}

/// Dropping it rolls back.
pub struct Transaction {
    connection: Connection,
    pub access: Access,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Transaction {
    pub async fn begin(console: &Console, login: &Login, mode: Mode) -> Result<Self, Trouble> {
        let permit = console.connections.clone().acquire_owned().await.ok();
        let connection = Connection(console.database.connect(login).await?.client);
        let level = match mode {
            Mode::Read => "REPEATABLE READ READ ONLY",
            Mode::Write => "READ COMMITTED",
        };
        connection
            .run(&format!("BEGIN ISOLATION LEVEL {level}; SET LOCAL jit = off; SET LOCAL search_path = ''"))
            .await?;
        let limit = "SELECT set_config('statement_timeout', $1, true) WHERE current_setting('statement_timeout') = '0'";
        connection.rows(limit, &[STATEMENT_TIMEOUT]).await?;
        Ok(Self { access: Access::of(&connection).await?, connection, _permit: permit })
    }

    pub async fn commit(self) -> Result<(), Trouble> {
        self.run("COMMIT").await
    }
}

impl Deref for Transaction {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}
