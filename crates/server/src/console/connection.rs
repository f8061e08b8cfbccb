//! Queries on one request's connection.

use std::time::Duration;

use tokio_postgres::{
    Client, Row,
    types::{ToSql, Type},
};

use super::trouble::Trouble;

/// A server that is silent for this long is taken to be gone.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

/// A part of a page, or why it is not known. One such part does not take the rest of the page with it.
pub type Known<T> = Result<T, Trouble>;

pub struct Connection(pub Client);

impl Connection {
    /// Every parameter is text, and the statement casts those that are not.
    pub async fn rows(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Row>, Trouble> {
        let typed: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        in_time(self.0.query_typed(sql, &typed)).await
    }

    /// For a statement that always gives one row.
    pub async fn row(&self, sql: &str, parameters: &[&str]) -> Result<Row, Trouble> {
        self.rows(sql, parameters).await?.pop().ok_or_else(|| Trouble::Failed("A query gave no row.".into()))
    }

    /// Runs `part`, and goes on with the transaction even if it fails.
    pub async fn attempt<T>(&self, part: impl Future<Output = Result<T, Trouble>>) -> Result<Known<T>, Trouble> {
        self.run("SAVEPOINT part").await?;
        match part.await {
            Ok(value) => self.run("RELEASE part").await.map(|()| Ok(value)),
            Err(lost @ Trouble::Lost(_)) => Err(lost),
            Err(trouble) => self.run("ROLLBACK TO part; RELEASE part").await.map(|()| Err(trouble)),
        }
    }

    pub async fn run(&self, statements: &str) -> Result<(), Trouble> {
        in_time(self.0.batch_execute(statements)).await
    }
}

async fn in_time<T>(answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Trouble> {
    let silent = |_| Trouble::Lost("The server stopped answering.".into());
    Ok(tokio::time::timeout(LONGEST_SILENCE, answer).await.map_err(silent)??)
}
