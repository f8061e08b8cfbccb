//! The web console. It has no accounts or rights of its own: each request connects as the role that signed in.

mod access;
mod actions;
mod connection;
mod frame;
mod gate;
pub mod links;
mod options;
mod pages;
mod reading;
mod sessions;
mod sign_in;
mod subject;
mod transaction;
mod trouble;

use std::sync::Arc;

use anyhow::Context;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    middleware::from_fn_with_state,
    routing::{get, post},
};
pub use options::Args;
use options::Site;
use sessions::Sessions;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use trouble::Trouble;

use crate::database::Database;

const STYLE: &str = include_str!("../../assets/console.css");
const ICON: &str = include_str!("../../assets/icon.svg");
const LARGEST_FORM_BYTES: usize = 64 << 10;

struct Console {
    database: Database,
    /// One permit for each connection that may be open, so that the console cannot crowd the agents out.
    connections: Arc<Semaphore>,
    sessions: Sessions,
    site: Site,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let database = args.database.resolve()?;
    let listener =
        TcpListener::bind(&args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    let console = Arc::new(Console {
        site: Site::new(&args, address)?,
        connections: Arc::new(Semaphore::new(args.max_connections.get().into())),
        sessions: Sessions::new(args.idle_timeout, args.sign_in_lifetime),
        database,
    });
    eprintln!("The console for database {:?} is at http://{address}/", console.database.name());

    let mut terminate = signal(SignalKind::terminate())?;
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let serve = axum::serve(listener, routes(console.clone())).with_graceful_shutdown(stop);
    tokio::select! {
        served = serve => Ok(served?),
        never = console.sessions.forget_expired() => never,
    }
}

fn routes(console: Arc<Console>) -> Router {
    let style = || async { ([(CONTENT_TYPE, "text/css; charset=utf-8")], [credence_report::STYLE, STYLE].concat()) };
    Router::new()
        .route("/", get(pages::home::show))
        .route("/queue", get(pages::queue::show))
        .route("/cases", get(pages::cases::show))
        .route("/case", get(pages::case::show).post(actions::act))
        .route("/decision", get(pages::decision::show).post(actions::act))
        .route("/compare", get(pages::compare::show))
        .route("/report", get(pages::report::download))
        .route("/sign-out", post(sign_in::sign_out))
        .fallback(|| async { Trouble::NotFound("The console has no page at this address.".into()) })
        .layer(from_fn_with_state(console.clone(), gate::require_session))
        .route("/sign-in", get(sign_in::show).post(sign_in::sign_in))
        .route("/style.css", get(style))
        .route("/icon.svg", get(|| async { ([(CONTENT_TYPE, "image/svg+xml")], ICON) }))
        .layer(DefaultBodyLimit::max(LARGEST_FORM_BYTES))
        .layer(from_fn_with_state(console.clone(), gate::protect))
        .with_state(console)
}
