//! The pages. Each reads in one transaction, and then fills its template.

pub mod case;
pub mod cases;
pub mod compare;
pub mod correct;
pub mod decision;
mod desk;
pub mod home;
pub mod next;
mod paging;
pub mod proposal;
pub mod queue;
pub mod record;
mod said;
mod shown;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use super::trouble::Trouble;

/// What the shared templates name.
mod prelude {
    pub use askama::Template;
    pub use axum::{Extension, extract::Query, response::Response};
    pub use credence_core::{
        render::{Line, phrases::count},
        text::brief,
        time::to_the_second,
    };
    pub use credence_report::{
        Listing, changes::ChangesView, holds::HoldState, html, knowledge, present::Standing, verdict::Verdict,
    };

    pub use super::render;
    pub(in crate::console) use crate::console::{
        connection::{Known, borrowed},
        frame::Frame,
        gate::Visit,
        links, reading,
        subject::Subject,
        transaction::{Mode, Transaction},
        trouble::Trouble,
        wording::{self, grouped, plain as worded},
    };
}

pub fn render(page: impl Template) -> Result<Response, Trouble> {
    page.render().map(|html| Html(html).into_response()).map_err(Trouble::failed)
}
