//! The pages. Each reads in one transaction, and then fills its template.

pub mod case;
pub mod cases;
pub mod compare;
pub mod decision;
mod holds;
pub mod home;
mod paging;
pub mod queue;
pub mod report;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use super::{subject::Subject, trouble::Trouble};

/// What the shared templates name.
mod prelude {
    pub use credence_core::{
        render::{Line, Role, phrases::count},
        text::brief,
    };
    pub use credence_report::{
        present::{Standing, Verdict},
        readable_time,
    };

    pub use super::render;
    pub use crate::console::{
        connection::Known,
        frame::Frame,
        gate::Visit,
        links,
        transaction::{Mode, Transaction},
        trouble::Trouble,
    };

    /// A number with commas between its thousands.
    pub fn grouped(number: impl ToString) -> String {
        let digits = number.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(",")
    }
}

pub fn render(page: impl Template) -> Result<Response, Trouble> {
    page.render().map(|html| Html(html).into_response()).map_err(|error| Trouble::Failed(error.to_string()))
}

/// Whether any list of what was known is cut short.
fn is_cut(knowledge: &credence_report::knowledge::Knowledge) -> bool {
    let lists = [&knowledge.unknowns, &knowledge.relations, &knowledge.meta];
    knowledge.claims.more > 0
        || lists.into_iter().flatten().any(|list| list.more > 0)
        || knowledge.documents.as_ref().is_some_and(|list| list.more > 0)
        || knowledge.obligations.as_ref().is_some_and(|list| list.more > 0)
}

fn are_cut(changes: &credence_report::changes::ChangesView) -> bool {
    changes.sections.iter().any(|(_, lines)| lines.more > 0)
}
