//! The web console. It has no accounts or rights of its own: each request connects as the role that signed in.

mod access;
mod actions;
mod connection;
mod editor;
mod form;
mod frame;
mod gate;
pub mod links;
mod numbers;
mod options;
mod pages;
mod presence;
mod reading;
mod search;
mod sessions;
mod shelf;
mod sign_in;
mod subject;
mod throttle;
mod transaction;
mod trouble;
mod wording;
mod work;

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::header::CONTENT_TYPE,
    middleware::from_fn_with_state,
    routing::{get, post},
};
use form::{Notice, Receipt};
pub use options::Args;
use options::Site;
use presence::Presence;
use sessions::Sessions;
use shelf::Shelf;
use throttle::Throttle;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    sync::Semaphore,
};
use trouble::Trouble;

use crate::database::Database;

const STYLE: &str = include_str!("../../assets/console.css");
const ICON: &str = include_str!("../../assets/icon.svg");
const SCRIPT: &str = include_str!("../../assets/console.js");
const LARGEST_FORM_BYTES: usize = 1 << 20;

struct Console {
    database: Database,
    /// One permit for each connection that may be open, so that the console cannot crowd the agents out.
    connections: Arc<Semaphore>,
    sessions: Sessions,
    throttle: Throttle,
    presence: Presence,
    /// By the token in the address of the page that shows each.
    notices: Shelf<Notice>,
    /// By the fingerprint of the form.
    receipts: Shelf<Receipt>,
    /// The states that pages with a form have shown, by their hashes, each with the time. A refused form is compared with it.
    shown: Shelf<Arc<(String, String)>>,
    site: Site,
}

impl Console {
    /// Keeps passwords and people's words from staying in memory after their time.
    async fn forget_expired(&self) -> ! {
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            self.sessions.forget_expired();
            self.throttle.forget_expired();
            self.presence.forget_expired();
            self.notices.forget_expired();
            self.receipts.forget_expired();
            self.shown.forget_expired();
        }
    }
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
        throttle: Throttle::default(),
        presence: Presence::default(),
        notices: Shelf::default(),
        receipts: Shelf::default(),
        shown: Shelf::default(),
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
        never = console.forget_expired() => never,
    }
}

fn routes(console: Arc<Console>) -> Router {
    let style = || async { ([(CONTENT_TYPE, "text/css; charset=utf-8")], [credence_report::STYLE, STYLE].concat()) };
    Router::new()
        .route("/", get(pages::home::show))
        .route("/queue", get(pages::queue::show))
        .route("/next", get(pages::next::find))
        .route("/cases", get(pages::cases::show))
        .route("/case", get(pages::case::show))
        .route("/decision", get(pages::decision::show))
        .route("/proposal", get(pages::proposal::show))
        .route("/correct", get(pages::correct::show))
        .route("/compare", get(pages::compare::show))
        .route("/verify", get(pages::record::verify))
        .route("/report", get(pages::record::download))
        .route("/sign-out", post(sign_in::sign_out))
        .fallback(|| async { Trouble::NotFound("The console has no page at this address.".into()) })
        .layer(from_fn_with_state(console.clone(), gate::require_session))
        .route("/save", post(actions::save))
        .route("/presence", post(presence::renew))
        .route("/sign-in", get(sign_in::show).post(sign_in::sign_in))
        .route("/style.css", get(style))
        .route("/console.js", get(|| async { ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT) }))
        .route("/icon.svg", get(|| async { ([(CONTENT_TYPE, "image/svg+xml")], ICON) }))
        .layer(DefaultBodyLimit::max(LARGEST_FORM_BYTES))
        .layer(from_fn_with_state(console.clone(), gate::protect))
        .with_state(console)
}
