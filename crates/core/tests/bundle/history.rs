//! What the history makes of a journal's decisions and holds.

use credence_core::{
    Error, Hash, Json, Result,
    assess::Standing,
    chunk::{Snapshot, Tree},
    diff::no_comparator,
    history::{CaseRecord, Decision, Decisions, End, Event, Holds, Kept, Occasion, Standings},
    journal::{HoldDetail, kind},
    payload::{Oversight, Payload, Source},
    time::utc,
};
use serde_json::{Value, json};

use crate::support::*;

impl Journal {
    fn events(&self) -> Vec<Event<'_>> {
        let content = |seq| self.contents.get(&seq).map(|content| &content.value);
        self.entries.iter().map(|entry| Event { entry, content: content(entry.seq) }).collect()
    }

    fn decisions(&self) -> Vec<Decision> {
        let mut decisions = Decisions::default();
        self.events().into_iter().for_each(|event| decisions.follow(event, |_| None));
        decisions.finish()
    }

    fn first(&self) -> Decision {
        self.decisions().remove(0)
    }

    /// Every freeze shows this oversight.
    fn holds(&self, oversight: Value) -> Holds {
        let oversight: Option<Oversight> = serde_json::from_value(oversight).unwrap();
        Holds::of(&self.events(), |_| oversight.as_ref().map_or(Kept::NotRecorded, Kept::Shown))
    }

    /// A freeze, and a decision with `seq` 2.
    fn approved(detail: Value, scope: Value) -> Self {
        let mut journal = Self::default();
        let id = journal.freeze(&whole(1));
        let content = json!({"outcome": "approved", "row": {}, "scope": scope});
        journal.append_with(kind::DECISION_RECORDED, Some(id), decision(detail), content);
        journal
    }

    fn follow_up(&mut self, event: &str, detail: Value) {
        self.append(event, Some(whole(1).id()), decision(detail));
    }

    fn judge(&mut self, verdict: &str, state: &Payload) {
        let (id, content) = (self.freeze(state), json!({"note": null, "verdict": verdict}));
        self.append_with(kind::DECISION_REVIEWED, Some(id), json!({"recordedSeq": 2}), content);
    }

    fn standing(&self, now: &Payload) -> Standing {
        Standings::new(self, &Tree::of(now), &no_comparator).of(&self.first()).unwrap().verdict
    }

    fn notice(&mut self, event: &str) {
        self.append(event, None, json!({"hold": HoldDetail::key("h"), "late": true}));
    }
}

impl CaseRecord for Journal {
    type Error = Error;

    fn snapshot(&self, id: Hash) -> Result<Option<Snapshot<'_>>> {
        Snapshot::open(&self.chunks, CASE, id)
    }

    fn scope(&self, seq: i64) -> Result<Json> {
        Ok(self.contents[&seq].value.members()["scope"].clone())
    }

    fn describe(&self, _: &[&str]) -> Result<Vec<Source>> {
        Ok(Vec::new())
    }
}

/// A state with every section recorded, since only on that can a decision stand.
fn whole(amount: i64) -> Payload {
    let claims = [claim("a", "income", amount.into())];
    let (none, oversight) = (json!([]), oversight(false));
    payload(json!({"claims": claims, "relations": none, "sourceRefs": none, "findings": none, "obligations": none,
        "oversight": oversight}))
}

fn approved() -> Journal {
    Journal::approved(json!({}), Value::Null)
}

#[test]
fn a_decision_is_compared_from_the_review_that_upheld_it_until_it_is_amended() {
    let (mut journal, now) = (approved(), whole(2));
    assert_eq!(journal.standing(&now), Standing::Changed);
    journal.judge("upheld", &now);
    assert_eq!(journal.standing(&now), Standing::Stands);
    journal.follow_up(kind::DECISION_AMENDED, json!({"recordedSeq": 2}));
    assert_eq!((journal.standing(&now), journal.first().review), (Standing::Changed, None));
}

#[test]
fn a_decision_that_has_ended_is_compared_from_its_own_snapshot() {
    let mut journal = approved();
    journal.judge("upheld", &whole(2));
    journal.follow_up(kind::DECISION_DELETED, json!({"recordedSeq": 2}));
    assert_eq!(journal.first().baseline().unwrap(), whole(1).id());
}

#[test]
fn a_decision_ends_at_the_first_event_that_ends_it() {
    let mut journal = approved();
    journal.follow_up(kind::DECISION_AMENDED, json!({"recordedSeq": 2, "superseded": true}));
    journal.follow_up(kind::DECISION_RECORDED, json!({"supersedes": 2}));
    journal.follow_up(kind::DECISION_DELETED, json!({"recordedSeq": 2}));
    journal.follow_up(kind::DECISION_DELETED, json!({"recordedSeq": 2}));
    let [first, second] = journal.decisions().try_into().unwrap();
    assert!(!first.needs_review(Standing::Changed) && second.is_in_force());
    assert_eq!((first.superseded_at, first.deleted_at), (Some(utc(3)), Some(utc(5))));
}

#[test]
fn an_event_of_an_unknown_kind_is_no_amendment() {
    let mut journal = approved();
    journal.judge("overturned", &whole(1));
    let before = journal.first();
    journal.follow_up("decision.annotated", json!({"recordedSeq": 2}));
    assert!(journal.first() == before && before.is_overturned());
}

#[test]
fn a_decision_whose_detail_is_damaged_is_listed_with_nothing_known_of_its_holds() {
    let mut journal = Journal::default();
    journal.append(kind::DECISION_RECORDED, None, json!({"held": "no"}));
    assert_eq!((journal.first().seq, journal.first().held), (1, None));
    assert!(journal.first().snapshot().is_err());
}

#[test]
fn a_decision_under_a_hold_needs_review_until_it_has_one() {
    let mut journal = Journal::approved(json!({"held": true}), Value::Null);
    assert!(journal.first().needs_review(Standing::Stands));
    journal.judge("upheld", &whole(1));
    assert!(!journal.first().needs_review(Standing::Stands) && journal.first().needs_review(Standing::Indeterminate));
    journal.judge("overturned", &whole(1));
    assert!(!journal.first().needs_review(Standing::Changed));
}

#[test]
fn an_erased_decision_stays_erased_when_its_state_is_frozen_again() {
    let (mut journal, now) = (approved(), whole(1));
    journal.judge("overturned", &now);
    journal.erase();
    journal.freeze(&now);
    let decision = journal.first();
    assert_eq!((decision.is_erased, decision.verdict(), journal.standing(&now)), (true, None, Standing::Indeterminate));
    assert!(!decision.needs_review(Standing::Indeterminate));
}

#[test]
fn only_a_scope_that_can_be_read_and_matches_something_lets_a_decision_stand() {
    let standing = |scope| Journal::approved(json!({}), scope).standing(&whole(1));
    assert_eq!(standing(json!([{"subject": "applicant"}])), Standing::Stands);
    assert_eq!([json!([{"subject": "aplicant"}]), json!(7)].map(standing), [Standing::Indeterminate; 2]);
}

#[test]
fn every_placement_of_a_hold_in_force_is_an_edit_even_if_late_and_without_words() {
    let mut journal = Journal::default();
    journal.place("h");
    journal.notice(kind::HOLD_PLACED);
    journal.release("h");
    journal.place("h");
    let holds = journal.holds(Value::Null);
    let [first, second] = holds.all.try_into().unwrap();
    assert_eq!((first.is_in_force(), first.edits), (false, vec![(Occasion::Late, Kept::NotRecorded)]));
    assert_eq!((second.end, second.seq), (End::NotReleased, 4));
    assert_eq!(holds.held_after, [true, true, false, true].map(Kept::Shown));
}

#[test]
fn a_placement_whose_detail_is_damaged_still_holds_the_case() {
    let mut journal = Journal::default();
    journal.append(kind::HOLD_PLACED, None, json!({"hold": 7}));
    assert_eq!(journal.holds(Value::Null).held_after, [Kept::Shown(true)]);
}

#[test]
fn a_freeze_without_oversight_does_not_say_that_the_case_is_free() {
    let holds = approved().holds(Value::Null);
    assert_eq!((holds.has_blind_spots, holds.held_after), (true, vec![Kept::NotRecorded; 2]));
}

#[test]
fn late_events_name_a_hold_that_a_freeze_only_counted_and_are_news_only_if_it_did_not() {
    for (count, is_news) in [(1, false), (0, true)] {
        let (mut journal, mut frozen) = (approved(), oversight(false));
        frozen["holdCount"] = count.into();
        assert_eq!(journal.holds(frozen.clone()).all.iter().filter_map(|hold| hold.unseen).sum::<usize>(), count);
        journal.notice(kind::HOLD_PLACED);
        journal.notice(kind::HOLD_RELEASED);
        let holds = journal.holds(frozen);
        let [hold] = holds.all.try_into().unwrap();
        assert_eq!((hold.unseen, hold.is_in_force(), holds.moved_after_last_freeze), (None, false, is_news));
    }
}

#[test]
fn a_hold_that_only_a_freeze_shows_is_in_force_and_a_late_event_for_it_is_no_edit() {
    let mut journal = approved();
    assert!(matches!(journal.holds(oversight(true)).all[0].end, End::LastSeen(_)));
    journal.notice(kind::HOLD_PLACED);
    let [hold] = journal.holds(oversight(true)).all.try_into().unwrap();
    assert_eq!((hold.edits, hold.end), (vec![], End::NotReleased));
}
