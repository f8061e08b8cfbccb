//! Each hold: from its events where the journal has them, and otherwise from what the freezes prove.

use std::collections::{HashMap, HashSet};

use super::{Event, Kept, Stamp};
use crate::{
    Hash,
    interrupt::Cancellable,
    journal::{
        HoldDetail,
        content::{HoldPlaced, HoldReleased},
        kind,
    },
    payload::Oversight,
};

/// What the record knows of when a hold was placed, edited or released.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Occasion {
    /// The journal has the server's clock and the true role.
    At(Stamp),
    /// The journal only noticed it later.
    Late,
    /// It happened after one freeze, if there was an earlier one, and before another.
    Between { after: Option<Freeze>, before: Freeze },
}

/// Several freezes can fall in one second, so the event's number goes with its time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Freeze {
    pub seq: i64,
    pub stamp: Stamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
    Released {
        occasion: Occasion,
        words: Kept<HoldReleased>,
    },
    /// The journal has the hold's events, and no release among them.
    NotReleased,
    /// Only freezes show the hold, and this is the last that does. It may have been released since.
    LastSeen(Freeze),
}

/// Who placed a hold and why, and since when it has said so.
pub type Wording = (Occasion, Kept<HoldPlaced>);

/// One period in which a hold was in force. A hold that is reopened after its release is a second one, with the same
/// key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    /// The hash of its ref, which is all that an erased event keeps of it.
    pub key: String,
    /// The event that first showed it.
    pub seq: i64,
    pub placed: Wording,
    pub edits: Vec<Wording>,
    pub end: End,
    /// If this stands for holds that came and went between two freezes, their count, which is all that is known.
    pub unseen: Option<usize>,
}

impl Hold {
    pub fn is_in_force(&self) -> bool {
        !matches!(self.end, End::Released { .. })
    }

    /// What it said last.
    pub fn words(&self) -> &Kept<HoldPlaced> {
        &self.edits.last().unwrap_or(&self.placed).1
    }
}

#[derive(Default)]
pub struct Holds {
    pub all: Vec<Hold>,
    /// Whether the case was held after each event.
    pub held_after: Vec<Kept<bool>>,
    /// Whether the oversight of some state was not recorded or was erased, so that `all` may lack some holds.
    pub has_blind_spots: bool,
    /// Whether a hold was placed or released after the last freeze, which no comparison of states then shows.
    pub moved_after_last_freeze: bool,
}

impl Holds {
    /// `oversight` looks up the oversight in a snapshot. If given only the events of holds, this gives the holds that
    /// were journalled.
    pub fn of<'a>(events: &[Event], oversight: impl Fn(Hash) -> Kept<&'a Oversight>) -> Self {
        let details: Vec<_> = events.iter().cancellable().map(|event| event.hold()).collect();
        let ended = noticed_after_their_end(events, &details);
        let (mut replay, mut holds) = (Replay::default(), Self::default());
        let (mut held, mut last_frozen) = (Kept::NotRecorded, None);
        for (event, detail) in events.iter().zip(details).cancellable() {
            if let Some(HoldDetail { hold: key, late, .. }) = detail {
                let is_counted = ended.contains(&event.entry.seq) && replay.recognise(&key);
                // A late event may only catch up with what the last freeze shows, as after an upgrade from format 1.
                let catches_up = |frozen: &HashMap<String, &HoldPlaced>| match frozen.get(&key) {
                    hold if event.entry.event == kind::HOLD_RELEASED => hold.is_none(),
                    Some(hold) => event.read().shown() == Some(*hold),
                    None => is_counted,
                };
                holds.moved_after_last_freeze |= !(late && last_frozen.as_ref().is_some_and(catches_up));
                replay.follow_event(*event, key);
                held = Kept::Shown(replay.is_held());
            } else if let Some(found) = event.state_found().map(&oversight) {
                last_frozen = found.shown().map(|oversight| replay.follow_freeze(oversight, *event));
                holds.has_blind_spots |= last_frozen.is_none();
                holds.moved_after_last_freeze = false;
                // Where the journal itself has a hold in force, an erasure does not hide that.
                held = if found.is_erased() && replay.is_held() { Kept::Shown(true) } else { found.map(|it| it.held) };
            }
            holds.held_after.push(held);
        }
        holds.has_blind_spots |= replay.last_look.is_none();
        replay.all.retain(|hold| hold.unseen != Some(0));
        Self { all: replay.all, ..holds }
    }

    /// Counts the times that a hold came into force, in the journal and in these rows, which may be ahead of the
    /// journal. Each row is a ref, and whether that hold is in force.
    pub fn count_with<'a>(&self, rows: impl Iterator<Item = (&'a str, bool)>) -> usize {
        let latest: HashMap<&str, bool> = self.all.iter().map(|hold| (&*hold.key, hold.is_in_force())).collect();
        let is_new = |(reference, is_in_force): &(&str, bool)| {
            latest.get(&*HoldDetail::key(reference)).is_none_or(|was_in_force| *is_in_force && !was_in_force)
        };
        self.all.len() + rows.cancellable().filter(is_new).count()
    }
}

/// The `seq` of each placement whose hold was already released when the journal first noticed it. Every hold that
/// ended in format 1 enters the journal in this way: placed late, and released late in the same run of events.
fn noticed_after_their_end(events: &[Event], details: &[Option<HoldDetail>]) -> HashSet<i64> {
    let (mut ended, mut known, mut just_noticed) = (HashSet::new(), HashSet::new(), HashMap::new());
    for (Event { entry, .. }, detail) in events.iter().zip(details).cancellable() {
        let Some(HoldDetail { hold, late, .. }) = detail else {
            just_noticed.clear();
            continue;
        };
        let placement = just_noticed.remove(hold);
        if entry.event == kind::HOLD_RELEASED {
            ended.extend(placement.filter(|_| *late));
        } else if known.insert(hold) && *late {
            just_noticed.insert(hold, entry.seq);
        }
    }
    ended
}

/// The latest hold that has some key.
struct Latest {
    place: usize,
    /// Whether an event placed it, and none has released it. That event may come after a freeze that lacks the hold.
    awaits_release: bool,
    /// Whether the next placement only names this hold, which freezes have already shown from start to end.
    is_recognised: bool,
}

#[derive(Default)]
struct Replay {
    all: Vec<Hold>,
    latest: HashMap<String, Latest>,
    in_force: HashSet<String>,
    /// How often an event put a released hold back in force.
    reopened: usize,
    /// The last freeze that showed oversight, and how many of the holds that it counted were never seen.
    last_look: Option<(Freeze, usize)>,
}

impl Replay {
    fn is_held(&self) -> bool {
        !self.in_force.is_empty()
    }

    /// Prepares for the late placement of a hold that has ended. True if freezes have shown or counted that hold.
    fn recognise(&mut self, key: &str) -> bool {
        if let Some(latest) = self.latest.get_mut(key) {
            latest.is_recognised = !self.in_force.contains(key);
            return true;
        }
        let Some((_, total @ 1..)) = &mut self.last_look else { return false };
        *total -= 1;
        let counted = self.all.iter_mut().filter_map(|hold| hold.unseen.as_mut()).find(|count| **count > 0);
        counted.map(|count| *count -= 1).is_some()
    }

    fn follow_event(&mut self, event: Event, key: String) {
        let occasion = event.stamp().map_or(Occasion::Late, Occasion::At);
        match (event.entry.event == kind::HOLD_PLACED, self.latest.get_mut(&key)) {
            (true, Some(latest)) if latest.is_recognised => {
                (latest.is_recognised, latest.awaits_release) = (false, true)
            }
            (true, _) => self.place(key, event.entry.seq, (occasion, event.read()), End::NotReleased),
            (false, Some(latest)) if latest.awaits_release || self.in_force.contains(&key) => {
                let end = &mut self.all[latest.place].end;
                // Freezes on both sides of the release say more about its time than a late event does.
                let occasion = match end {
                    End::Released { occasion: between, .. } if occasion == Occasion::Late => between.clone(),
                    _ => occasion,
                };
                (*end, latest.awaits_release) = (End::Released { occasion, words: event.read() }, false);
                self.in_force.remove(&key);
            }
            (false, _) => {}
        }
    }

    /// Notes that a hold is in force. One that was in force already has been edited, or is only being seen again.
    fn place(&mut self, key: String, seq: i64, (occasion, words): Wording, end: End) {
        let is_event = end == End::NotReleased;
        let is_new = self.in_force.insert(key.clone());
        let Some(latest) = self.latest.get_mut(&key).filter(|_| !is_new) else {
            let latest = Latest { place: self.all.len(), awaits_release: is_event, is_recognised: false };
            self.reopened += usize::from(self.latest.insert(key.clone(), latest).is_some() && is_event);
            self.all.push(Hold { key, seq, placed: (occasion, words), edits: Vec::new(), end, unseen: None });
            return;
        };
        let hold = &mut self.all[latest.place];
        let known = hold.edits.iter().rev().chain([&hold.placed]).find_map(|(_, words)| words.shown());
        let reads_differently = known.zip(words.shown()).is_some_and(|(known, now)| known != now);
        if reads_differently || matches!(occasion, Occasion::At(_)) || (is_event && latest.awaits_release) {
            hold.edits.push((occasion, words));
        } else if known.is_none() && words.shown().is_some() {
            // The event's words are gone or were never kept, but a later freeze has the hold.
            hold.edits.last_mut().unwrap_or(&mut hold.placed).1 = words;
        }
        latest.awaits_release |= is_event;
        hold.end = if latest.awaits_release { End::NotReleased } else { end };
    }

    /// Gives the holds that the freeze has in force, by key.
    fn follow_freeze<'a>(&mut self, oversight: &'a Oversight, event: Event) -> HashMap<String, &'a HoldPlaced> {
        let now = Freeze { seq: event.entry.seq, stamp: Stamp::of(event.entry) };
        let (after, unseen_before) = self.last_look.take().unzip();
        let between = Occasion::Between { after, before: now.clone() };
        let released = || End::Released { occasion: between.clone(), words: Kept::NotRecorded };
        let keyed: Vec<_> = oversight.holds.iter().map(|hold| (HoldDetail::key(&hold.reference), hold)).collect();
        let frozen = HashMap::from_iter(keyed.clone());
        for key in self.in_force.extract_if(|key| !frozen.contains_key(key)) {
            self.all[self.latest[&key].place].end = released();
        }

        let seen = self.latest.len() + frozen.keys().filter(|key| !self.latest.contains_key(*key)).count();
        let unseen = (oversight.hold_count as usize).saturating_sub(seen + self.reopened);
        if let count @ 1.. = unseen.saturating_sub(unseen_before.unwrap_or(0)) {
            let (key, placed) = (String::new(), (between.clone(), Kept::NotRecorded));
            self.all.push(Hold { key, seq: now.seq, placed, edits: Vec::new(), end: released(), unseen: Some(count) });
        }
        for (key, hold) in keyed {
            self.place(key, now.seq, (between.clone(), Kept::Shown(hold.clone())), End::LastSeen(now.clone()));
        }
        self.last_look = Some((now, unseen));
        frozen
    }
}
