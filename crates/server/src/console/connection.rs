//! Queries on one request's connection.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};
use tokio_postgres::{
    Client, Row,
    types::{ToSql, Type},
};

use super::trouble::Trouble;
use crate::database::{ConnectError, Link};

/// A server that is silent for this long is taken to be gone.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
/// A request to cancel does nothing if it arrives before its statement, so it is repeated.
const BETWEEN_CANCELS: Duration = Duration::from_millis(250);

/// A part of a page, or why it is not known. One such part does not take the rest of the page with it.
pub type Known<T> = Result<T, Trouble>;

pub fn borrowed<T>(known: &Known<T>) -> Known<&T> {
    known.as_ref().map_err(Trouble::clone)
}

pub struct Connection {
    /// None only while it is being dropped.
    open: Option<(Link, OwnedSemaphorePermit)>,
    is_waiting: AtomicBool,
}

impl Connection {
    pub fn new(link: Link, permit: OwnedSemaphorePermit) -> Self {
        Self { open: Some((link, permit)), is_waiting: AtomicBool::new(false) }
    }

    /// Every parameter is text, and the statement casts those that are not.
    pub async fn rows(&self, sql: &str, parameters: &[&str]) -> Result<Vec<Row>, Trouble> {
        let typed: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        self.in_time(self.client().query_typed(sql, &typed)).await
    }

    /// For a statement that always gives one row.
    pub async fn row(&self, sql: &str, parameters: &[&str]) -> Result<Row, Trouble> {
        self.rows(sql, parameters).await?.pop().ok_or_else(|| Trouble::failed("a query gave no row"))
    }

    /// Runs `part`, and goes on with the transaction even if it fails.
    pub async fn attempt<T>(&self, part: impl Future<Output = Result<T, Trouble>>) -> Result<Known<T>, Trouble> {
        self.run("SAVEPOINT part").await?;
        match part.await {
            Ok(value) => self.run("RELEASE part").await.map(|()| Ok(value)),
            Err(Trouble::Lost) => Err(Trouble::Lost),
            Err(trouble) => self.run("ROLLBACK TO part; RELEASE part").await.map(|()| Err(trouble)),
        }
    }

    pub async fn run(&self, statements: &str) -> Result<(), Trouble> {
        self.in_time(self.client().batch_execute(statements)).await
    }

    fn client(&self) -> &Client {
        &self.open.as_ref().expect("it is open until it is dropped").0.client
    }

    async fn in_time<T>(&self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Trouble> {
        self.is_waiting.store(true, Relaxed);
        let silent = |_| ConnectError::Unreachable("the server stopped answering".into());
        let answer = timeout(LONGEST_SILENCE, answer).await.map_err(silent)?;
        self.is_waiting.store(false, Relaxed);
        Ok(answer?)
    }
}

/// A browser that leaves a page drops its request. The statement is then cancelled, and keeps its permit until it has ended.
impl Drop for Connection {
    fn drop(&mut self) {
        let Some((link, permit)) = self.open.take().filter(|_| self.is_waiting.load(Relaxed)) else { return };
        tokio::spawn(async move {
            let cancel = async {
                loop {
                    link.cancel().await;
                    sleep(BETWEEN_CANCELS).await;
                }
            };
            tokio::select! {
                _ = timeout(LONGEST_SILENCE, link.client.batch_execute("ROLLBACK")) => link.hang_up(),
                _ = cancel => {}
            }
            drop(permit);
        });
    }
}
