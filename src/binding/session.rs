//! A view that asks for a setting or for `session_user` shows each connection other rows. Those that it left out would be
//! frozen as absent, and a hold among them would be journalled as released.

use crate::{
    error::Result,
    pg::{self, Relation, Sql, scope},
    store,
};

/// The name of the view, or of a function that it calls directly or not, if that reads the session.
pub(super) fn reader_of_session(view: &Relation) -> Result<Option<String>> {
    let sql = include_str!("../../sql/queries/session_readers.sql");
    let find = || pg::query_one(sql, &[Sql::Oid(view.oid)], |row| Ok(row.at(0).string()));
    scope::with_settings(scope::PLAIN_SQL, || scope::at(scope::Instant::Latest, || store::as_owner(find)))
}
