//! Slows down the guessing of passwords.
//!
//! Behind a proxy every visitor has the same address, so tries are counted by role, and over all roles. A browser in which
//! the role has signed in before has a count of its own, so that a stranger's guesses do not lock its user out.

use std::{
    collections::HashMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use super::shelf::{Shelf, lock};

/// PostgreSQL ignores the rest of a role's name.
const LONGEST_ROLE: usize = 63;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Count {
    Everyone,
    Role(Vec<u8>),
    Browser(String),
}

impl Count {
    /// How many tries are free, and how long it takes to earn another.
    fn allowance(&self) -> (u32, Duration) {
        if *self == Self::Everyone { (50, Duration::from_secs(2)) } else { (5, Duration::from_secs(30)) }
    }
}

#[derive(Default)]
pub struct Throttle {
    /// When each count is back at zero.
    paid_off_at: Mutex<HashMap<Count, Instant>>,
    known_browsers: Shelf<()>,
}

/// A try that counts unless it is given back. It counts from its start, so that many at once gain nothing.
pub struct Try(Vec<Count>);

impl Throttle {
    /// `browser` stands for the browser together with the role. The error is how long to wait.
    pub fn admit(&self, role: &str, browser: &str) -> Result<Try, Duration> {
        let counts = match self.known_browsers.get(browser) {
            Some(()) => vec![Count::Browser(browser.into())],
            None => vec![Count::Everyone, Count::Role(role.bytes().take(LONGEST_ROLE).collect())],
        };
        let (mut all, now) = (lock(&self.paid_off_at), Instant::now());
        let owed = |count: &Count| all.get(count).map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        let wait = |count: &Count| owed(count).saturating_sub(count.allowance().1 * (count.allowance().0 - 1));
        if let Some(wait) = counts.iter().map(wait).max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        let later = Vec::from_iter(counts.iter().map(|count| (count.clone(), now + owed(count) + count.allowance().1)));
        all.extend(later);
        Ok(Try(counts))
    }

    /// Stops counting a try that did not fail for a wrong password.
    pub fn give_back(&self, attempt: Try) {
        let mut all = lock(&self.paid_off_at);
        for count in attempt.0 {
            all.entry(count.clone()).and_modify(|at| *at -= count.allowance().1);
        }
    }

    pub fn trust(&self, browser: &str) {
        self.known_browsers.put(browser.into(), (), 0);
    }

    pub fn forget_expired(&self) {
        lock(&self.paid_off_at).retain(|_, at| *at > Instant::now());
        self.known_browsers.forget_expired();
    }
}
