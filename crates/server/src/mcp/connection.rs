//! The server's one connection, on which every statement is a transaction of its own.

use anyhow::{Context, ensure};
use tokio::sync::Mutex;
use tokio_postgres::{
    Client, Row,
    types::{ToSql, Type},
};

use super::failure::Failure;
use crate::database::{Database, Login};

const ATTEMPTS: usize = 5;

pub struct Connection {
    database: Database,
    client: Mutex<Client>,
    /// Both names are quoted for SQL.
    pub extension_schema: String,
    pub ledger_schema: String,
}

impl Connection {
    /// Fails at once if the database cannot serve the tools, so that the operator sees it and not the model.
    pub async fn open(database: Database, schema: Option<&str>) -> anyhow::Result<Self> {
        let (client, name) = (database.connect(&Login::Configured).await?, database.name());
        let sql = "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension \
            WHERE extname = 'credence_snapshots' AND pg_catalog.to_regclass('credence.ledger') IS NOT NULL";
        let extension = client.query_typed(sql, &[]).await?.pop().with_context(|| {
            format!("database {name:?} does not have the extension credence_snapshots, in version 0.3.0 or later")
        })?;
        let sql = "SELECT name, pg_catalog.quote_ident(name) FROM credence.ready_made_ledger() AS name";
        let ledger = client.query_typed(sql, &[]).await?.pop().with_context(|| {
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
        Ok(Self { extension_schema, ledger_schema, client: Mutex::new(client), database })
    }

    /// Runs a statement whose parameters are all text, and which gives one row.
    ///
    /// It is tried again after a conflict or a lost connection. That is safe even if the first try was committed, since
    /// each write takes effect once for its step.
    pub async fn query(&self, sql: &str, values: &[Option<&str>]) -> Result<Row, Failure> {
        let values: Vec<_> = values.iter().map(|value| (value as &(dyn ToSql + Sync), Type::TEXT)).collect();
        let (mut client, mut attempts) = (self.client.lock().await, 1..ATTEMPTS);
        loop {
            if client.is_closed() {
                *client = self.database.connect(&Login::Configured).await?;
            }
            match client.query_typed(sql, &values).await.map_err(Failure::from) {
                Ok(mut rows) => return Ok(rows.pop().expect("the tools' statements give one row")),
                Err(failure) if failure.is_passing() && attempts.next().is_some() => {}
                Err(failure) => return Err(failure),
            }
        }
    }
}
