//! Who is signed in. This is kept only in memory, so a restart signs everyone out.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use credence_core::{Hash, Json};

use super::{shelf::lock, trouble::Trouble};

pub struct Session {
    pub role: String,
    pub password: String,
    pub csrf_token: String,
}

struct Entry {
    session: Arc<Session>,
    started: Instant,
    used: Instant,
}

pub struct Sessions {
    /// By the hash of the cookie, so that the time of a lookup says nothing about any cookie.
    entries: Mutex<HashMap<Hash, Entry>>,
    idle_timeout: Duration,
    lifetime: Duration,
}

impl Sessions {
    pub fn new(idle_timeout: Duration, lifetime: Duration) -> Self {
        Self { entries: Mutex::default(), idle_timeout, lifetime }
    }

    /// Returns the value of the cookie.
    pub fn start(&self, session: Session) -> String {
        let (cookie, now) = (new_token(), Instant::now());
        lock(&self.entries)
            .insert(Hash::of(cookie.as_bytes()), Entry { session: session.into(), started: now, used: now });
        cookie
    }

    /// As [`Self::peek`], and it counts as a use.
    pub fn resume(&self, cookie: &str) -> Option<Arc<Session>> {
        let session = self.peek(cookie)?;
        lock(&self.entries).get_mut(&Hash::of(cookie.as_bytes()))?.used = Instant::now();
        Some(session)
    }

    pub fn peek(&self, cookie: &str) -> Option<Arc<Session>> {
        let entries = lock(&self.entries);
        entries.get(&Hash::of(cookie.as_bytes())).filter(|entry| self.is_live(entry)).map(|entry| entry.session.clone())
    }

    pub fn end(&self, cookie: &str) {
        lock(&self.entries).remove(&Hash::of(cookie.as_bytes()));
    }

    pub fn forget_expired(&self) {
        lock(&self.entries).retain(|_, entry| self.is_live(entry));
    }

    fn is_live(&self, entry: &Entry) -> bool {
        entry.used.elapsed() < self.idle_timeout && entry.started.elapsed() < self.lifetime
    }
}

pub fn new_token() -> String {
    let mut bytes = [0; 32];
    openssl::rand::rand_bytes(&mut bytes).expect("the system gives random bytes");
    Hash::of(&bytes).to_string()
}

/// The token of a role's forms in the browser that has this secret. It outlives a sign-in, so that a form in another tab
/// still works after the person has signed in again.
pub fn csrf_token(browser: &str, role: &str) -> String {
    Hash::of(Json::of(&[browser, role]).as_bytes()).to_string()
}

/// It compares hashes, so that its time says nothing about the token.
pub fn check_token(expected: &str, sent: &str) -> Result<(), Trouble> {
    if Hash::of(expected.as_bytes()) == Hash::of(sent.as_bytes()) { Ok(()) } else { Err(Trouble::Forged) }
}
