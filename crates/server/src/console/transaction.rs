//! One request's transaction.

use std::ops::Deref;

use super::{Console, access::Access, connection::Connection, trouble::Trouble};
use crate::database::Login;

/// The server cancels a statement after this long, unless the role has a `statement_timeout` of its own.
const STATEMENT_TIMEOUT: &str = "30s";

#[derive(Clone, Copy)]
pub enum Mode {
    /// All of a page is read at one instant, so the hash that its form carries is that of what it showed.
    Read,
    /// The checks and the write see the same instant. Another event in the case makes the transaction fail as busy.
    WriteAsShown,
    /// For holds, which must get through however busy the case is.
    Write,
}

/// Dropping it rolls back.
pub struct Transaction {
    connection: Connection,
    pub access: Access,
}

impl Transaction {
    pub async fn begin(console: &Console, login: &Login, mode: Mode) -> Result<Self, Trouble> {
        let permit = console.connections.clone().acquire_owned().await.expect("the semaphore is never closed");
        let connection = Connection::new(console.database.connect(login).await?, permit);
        let level = match mode {
            Mode::Read => "REPEATABLE READ READ ONLY",
            Mode::WriteAsShown => "REPEATABLE READ",
            Mode::Write => "READ COMMITTED",
        };
        connection
            .run(&format!("BEGIN ISOLATION LEVEL {level}; SET LOCAL jit = off; SET LOCAL search_path = ''"))
            .await?;
        let settle = "SELECT session_user::text, CASE WHEN current_setting('statement_timeout') = '0' \
            THEN set_config('statement_timeout', $1, true) END";
        let user: String = connection.row(settle, &[STATEMENT_TIMEOUT]).await?.get(0);
        // A pooler may check the person's password, and then log in to the server as someone else.
        if matches!(login, Login::Typed { role, .. } if *role != user) {
            return Err(Trouble::OtherRole);
        }
        Ok(Self { access: Access::of(&connection).await?, connection })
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
