//! Keeps values in memory for a while, within a budget.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// Long enough for a page that was left open overnight.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MOST_BYTES: usize = 64 << 20;
/// What any value counts for, which also bounds their number.
const LEAST_BYTES: usize = 4 << 10;

pub struct Shelf<T>(Mutex<HashMap<String, Kept<T>>>);

struct Kept<T> {
    value: T,
    bytes: usize,
    since: Instant,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Shelf<T> {
    /// The oldest values make room. One that would need over half of the budget is not kept.
    pub fn put(&self, key: String, value: T, bytes: usize) {
        if bytes > MOST_BYTES / 2 {
            return;
        }
        let mut all = lock(&self.0);
        all.insert(key, Kept { value, bytes: bytes.max(LEAST_BYTES), since: Instant::now() });
        let mut total: usize = all.values().map(|kept| kept.bytes).sum();
        while total > MOST_BYTES {
            let oldest = all.iter().min_by_key(|(_, kept)| kept.since).map(|(key, _)| key.clone());
            total -= oldest.and_then(|key| all.remove(&key)).map_or(total, |kept| kept.bytes);
        }
    }

    pub fn get(&self, key: &str) -> Option<T> {
        lock(&self.0).get(key).map(|kept| kept.value.clone())
    }

    pub fn forget_expired(&self) {
        lock(&self.0).retain(|_, kept| kept.since.elapsed() < LIFETIME);
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
