//! What the database lets the role do. This only chooses which forms to show: the database checks again on each one.

use super::{connection::Connection, trouble::Trouble};

pub struct Access {
    /// The server's clock, spelled as instants are in a payload.
    pub now: String,
    /// The role under which the journal records the person.
    pub role: String,
    pub is_reviewer: bool,
    pub is_standby: bool,
    /// The quoted schema of the ready-made ledger, if its holds are the ones that are bound.
    pub ledger: Option<String>,
    pub may_hold: bool,
    pub may_release: bool,
    /// The same schema, if its claims are the ones that are bound and the role may correct them.
    pub corrects_in: Option<String>,
    /// The relation that is bound as cases, if it has a `title` that the role may read.
    pub titles: Option<String>,
}

impl Access {
    /// Also puts the extension's schema on the search path, for the rest of the transaction.
    pub async fn of(db: &Connection) -> Result<Self, Trouble> {
        let find = "SELECT set_config('search_path', format('pg_catalog, %s, pg_temp', extnamespace::regnamespace), true) \
            FROM pg_extension WHERE extname = 'credence_snapshots' AND to_regclass('credence.ledger') IS NOT NULL";
        if db.rows(find, &[]).await?.is_empty() {
            let words = "This database does not have the extension credence_snapshots, in version 0.3.0 or later.";
            return Err(Trouble::Failed(words.into()));
        }
        if let Err(trouble) = db.rows("SELECT credence.require_level('reader', 'use the console')", &[]).await {
            let words = "Your role has no access to cases yet. An administrator can give it with credence_grant.";
            return Err(if let Trouble::Denied(_) = trouble { Trouble::Denied(words.into()) } else { trouble });
        }
        let row = db.row(include_str!("access.sql"), &[]).await?;
        if !row.get::<_, bool>("is_upgraded") {
            let words = "This database is not upgraded yet. An administrator must run SELECT credence_set_format(3).";
            return Err(Trouble::Failed(words.into()));
        }
        Ok(Self {
            now: row.get("now"),
            is_reviewer: row.get("is_reviewer"),
            is_standby: row.get("is_standby"),
            ledger: row.get("ledger"),
            may_hold: row.get("may_hold"),
            may_release: row.get("may_release"),
            role: row.get("role"),
            corrects_in: row.get("corrects_in"),
            titles: row.get("titles"),
        })
    }

    /// Why no form for a review or an answer is shown.
    pub fn obstacle_to_review(&self) -> Option<&'static str> {
        if self.is_standby {
            Some("This server is a read-only copy, which saves nothing.")
        } else {
            (!self.is_reviewer)
                .then_some("Your role can read this. To give a verdict, it must be a reviewer or an overseer.")
        }
    }

    /// Why a form to place or to release a hold is not shown.
    pub fn obstacle_to_holds(&self) -> Option<&'static str> {
        match (self.may_hold, self.may_release) {
            _ if self.is_standby => Some("This server is a read-only copy, so holds cannot be changed here."),
            _ if self.ledger.is_none() => Some(
                "Holds are read-only here, because this database keeps them in your application's own tables, \
                 or not at all. Place and release them in that application.",
            ),
            (false, false) => Some("Your role may not place or release holds."),
            (false, true) => Some("Your role may release holds, but not place them."),
            (true, false) => Some("Your role may place holds, but not release them."),
            (true, true) => None,
        }
    }
}
