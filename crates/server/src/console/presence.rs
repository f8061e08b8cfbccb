//! Who has which decision or proposal open. This only guides people: the database decides whose form is saved.
//!
//! Opening an item takes a lease. The page's script renews it while any page of that case is open, and shortens it on
//! leaving. Without the script it just runs out.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    extract::{Query, State},
    http::HeaderMap,
};
use credence_core::text::plain;
use serde::Deserialize;

use super::{Console, gate::SESSION_COOKIE, sessions::Session, shelf::lock};

const LEASE: Duration = Duration::from_secs(10 * 60);
/// A lease lasts this long after its page is left. The next page of the case can load meanwhile, and a colleague whose
/// list was read before a save is not sent to the item that was saved.
const GRACE: Duration = Duration::from_secs(25);
/// How long an item counts as passed over by the person who left it.
const MEMORY: Duration = Duration::from_secs(3600);

/// A case, and the `seq` of a decision or a proposal.
pub type Item = (String, i64);

struct Lease {
    /// Two people may share a role, so this is the sign-in's token.
    holder: String,
    role: String,
    opened: Instant,
    until: Instant,
}

#[derive(Default)]
pub struct Presence(Mutex<HashMap<Item, Vec<Lease>>>);

impl Presence {
    pub fn open(&self, item: Item, session: &Session) {
        take(lock(&self.0).entry(item).or_default(), session);
    }

    /// Opens the first item that nobody else has open. Those that the person has passed over come last.
    pub fn open_first_free(&self, items: impl Iterator<Item = Item>, session: &Session) -> Option<Item> {
        let mut all = lock(&self.0);
        let leases = |item: &Item| all.get(item).map_or(&[][..], Vec::as_slice);
        let passed_over =
            |item: &Item| leases(item).iter().find(|it| it.holder == session.csrf_token).map(|it| it.opened);
        let item = items.filter(|item| others(leases(item), session).is_none()).min_by_key(passed_over)?;
        take(all.entry(item.clone()).or_default(), session);
        Some(item)
    }

    pub fn leave(&self, item: &Item, session: &Session) {
        self.move_ends(session, |open, _| (open == item).then_some(GRACE));
    }

    pub fn leave_all(&self, session: &Session) {
        self.move_ends(session, |_, _| Some(Duration::ZERO));
    }

    /// A sentence that names the others who have the item open, if any do.
    pub fn colleagues(&self, item: &Item, session: &Session) -> Option<String> {
        others(lock(&self.0).get(item)?, session)
    }

    pub fn forget_expired(&self) {
        lock(&self.0).retain(|_, leases| {
            leases.retain(|lease| lease.until.elapsed() < MEMORY);
            !leases.is_empty()
        });
    }

    /// Calls `end` with the item of each of the sign-in's leases, and with whether that lease still runs. If it returns
    /// a time, the lease ends that long from now. Says whether any lease was changed.
    fn move_ends(&self, session: &Session, end: impl Fn(&Item, bool) -> Option<Duration>) -> bool {
        let (now, mut is_moved) = (Instant::now(), false);
        for (item, leases) in lock(&self.0).iter_mut() {
            let own = leases.iter_mut().find(|lease| lease.holder == session.csrf_token);
            if let Some((end, lease)) = own.and_then(|lease| Some((end(item, lease.until > now)?, lease))) {
                (lease.until, is_moved) = (now + end, true);
            }
        }
        is_moved
    }
}

fn take(leases: &mut Vec<Lease>, session: &Session) {
    leases.retain(|lease| lease.holder != session.csrf_token);
    let now = Instant::now();
    leases.push(Lease {
        holder: session.csrf_token.clone(),
        role: session.role.clone(),
        opened: now,
        until: now + LEASE,
    });
}

fn others(leases: &[Lease], session: &Session) -> Option<String> {
    let running = leases.iter().filter(|lease| lease.holder != session.csrf_token && lease.until > Instant::now());
    let name = |lease: &Lease| {
        format!("{}{}", plain(&lease.role), if lease.role == session.role { " (in another browser)" } else { "" })
    };
    let names = Vec::from_iter(BTreeSet::from_iter(running.map(name)));
    (!names.is_empty())
        .then(|| format!("{} {} this open", names.join(" and "), if names.len() > 1 { "have" } else { "has" }))
}

#[derive(Deserialize)]
pub struct Beat {
    case: String,
    #[serde(default)]
    seq: i64,
    #[serde(default)]
    leaving: bool,
}

/// Renews the sign-in's leases in a case. It takes no new lease, and names colleagues only to someone who has one, so
/// it needs no check of tenancy. It does not count as a use of the sign-in.
pub async fn renew(State(console): State<Arc<Console>>, headers: HeaderMap, Query(beat): Query<Beat>) -> String {
    let session = console.site.cookie(&headers, SESSION_COOKIE).and_then(|cookie| console.sessions.peek(cookie));
    let (Some(session), presence, item) = (session, &console.presence, (beat.case, beat.seq)) else {
        return String::new();
    };
    let end = if beat.leaving { GRACE } else { LEASE };
    presence.move_ends(&session, |open, is_running| (open.0 == item.0 && is_running).then_some(end));
    let is_holder = !beat.leaving && presence.move_ends(&session, |open, _| (*open == item).then_some(end));
    presence.colleagues(&item, &session).filter(|_| is_holder).unwrap_or_default()
}
