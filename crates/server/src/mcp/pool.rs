//! The server's connections. Each call is a transaction that only we commit, so one that is dropped changes nothing.

use std::sync::Mutex;

use anyhow::{Context, ensure};
use tokio::sync::Semaphore;
use tokio_postgres::{
    Row,
    types::{ToSql, Type},
};

use super::failure::Failure;
use crate::database::{Database, Link, Login};

const ATTEMPTS: usize = 5;
/// Conversations may share a server, and a call that waits for its case must not stop the others.
const MOST_CONNECTIONS: usize = 8;
/// The first setting limits any role to what the level `agent` may do. The second lets a backend that waits for a lock
/// notice that we have hung up. JIT is off because compiling costs more than any of these statements.
const BEGIN: &str =
    "BEGIN; SET LOCAL credence.as_agent = 'on'; SET LOCAL client_connection_check_interval = 200; SET LOCAL jit = off";

pub struct Pool {
    database: Database,
    idle: Mutex<Vec<Link>>,
    free: Semaphore,
    /// Both names are quoted for SQL.
    pub extension_schema: String,
    pub ledger_schema: String,
    /// Whether the role may read the ledger's table `steps`, which a reader may not.
    pub sees_steps: bool,
}

impl Pool {
    /// Fails at once if the database cannot serve the tools, so that the operator sees it and not the model.
    pub async fn open(database: Database, schema: Option<&str>) -> anyhow::Result<Self> {
        let (link, name) = (database.connect(&Login::Configured).await?, database.name());
        let sql = "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension \
            WHERE extname = 'credence_snapshots' AND pg_catalog.to_regclass('credence.ledger') IS NOT NULL";
        let extension = link.client.query_typed(sql, &[]).await?.pop().with_context(|| {
            format!("database {name:?} does not have the extension credence_snapshots, in version 0.3.0 or later")
        })?;
        let sql = "SELECT name, pg_catalog.quote_ident(name), EXISTS ( \
                SELECT FROM pg_catalog.pg_class WHERE relnamespace = pg_catalog.quote_ident(name)::regnamespace \
                    AND relname = 'steps' AND pg_catalog.has_table_privilege(oid, 'SELECT')) \
            FROM credence.ready_made_ledger() AS name";
        let ledger = link.client.query_typed(sql, &[]).await?.pop().with_context(|| {
            format!(
                "database {name:?} has no ready-made ledger; \
                 call credence_create_ledger(), or after an upgrade credence_set_format(3)"
            )
        })?;
        let found: &str = ledger.get(0);
        if let Some(schema) = schema {
            ensure!(schema == found, "database {name:?} has its ledger in schema {found:?}, not in schema {schema:?}");
        }
        let (extension_schema, ledger_schema) = (extension.get(0), ledger.get(1));
        let (idle, free) = (Mutex::new(vec![link]), Semaphore::new(MOST_CONNECTIONS));
        Ok(Self { database, idle, free, extension_schema, ledger_schema, sees_steps: ledger.get(2) })
    }

    pub async fn one(&self, sql: &str, values: &[Option<&str>]) -> Result<Row, Failure> {
        Ok(self.all(sql, values).await?.pop().expect("the statement gives one row"))
    }

    /// Runs a statement whose parameters are all text.
    ///
    /// It is tried again after a conflict or a lost connection. That is safe even if the first try was committed, since
    /// each write takes effect once for its step.
    pub async fn all(&self, sql: &str, values: &[Option<&str>]) -> Result<Vec<Row>, Failure> {
        let values: Vec<_> = values.iter().map(|value| (value as &(dyn ToSql + Sync), Type::TEXT)).collect();
        let (_turn, mut attempts) = (self.free.acquire().await, 1..ATTEMPTS);
        loop {
            let mut busy = Busy(Some(self.take().await?));
            let client = &busy.0.as_ref().expect("it was just put there").client;
            let rows = match client.batch_execute(BEGIN).await {
                Ok(()) => client.query_typed(sql, &values).await,
                Err(error) => Err(error),
            };
            let ended = client.batch_execute(if rows.is_ok() { "COMMIT" } else { "ROLLBACK" }).await;
            if ended.is_ok() {
                self.idle.lock().expect("nothing panics under the lock").extend(busy.0.take());
            }
            match rows.and_then(|rows| ended.map(|()| rows)).map_err(Failure::from) {
                Err(failure) if failure.is_passing() && attempts.next().is_some() => {}
                outcome => return outcome,
            }
        }
    }

    async fn take(&self) -> Result<Link, Failure> {
        let idle = || self.idle.lock().expect("nothing panics under the lock").pop();
        match std::iter::from_fn(idle).find(|link| !link.client.is_closed()) {
            Some(link) => Ok(link),
            None => Ok(self.database.connect(&Login::Configured).await?),
        }
    }
}

/// A connection in a transaction.
struct Busy(Option<Link>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.iter().for_each(Link::hang_up);
    }
}
