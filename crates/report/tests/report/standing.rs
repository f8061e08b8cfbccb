//! What the report says changed since each decision.

use credence_core::journal::{HoldDetail, kind};
use credence_report::{
    Bounds,
    standing::{self, Since},
};
use proptest::{prelude::*, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::{
    journal::{decision, oversight, seeded},
    support::*,
};

/// Each decision's verdict, and whether it needs review.
fn judged(journal: &Journal, bounds: Bounds) -> Vec<(Since, bool)> {
    let case = journal.case();
    let states = case.states(standing::snapshots(&case, bounds)).unwrap();
    let all = standing::judge(&case, &states, &case.holds(), bounds, &|| ()).unwrap();
    all.iter().map(|judged| (judged.since, judged.needs_review)).collect()
}

fn since(journal: &Journal) -> Since {
    judged(journal, BOUNDS)[0].0
}

fn on_income() -> Value {
    json!([{"subject": "applicant", "key": "income"}, {"subject": "applicant", "key": "fraud", "mayBeAbsent": true}])
}

#[test]
fn with_no_later_freeze_nothing_is_called_unchanged() {
    let mut journal = Journal::default();
    journal.approve(&plain(1));
    assert_eq!(since(&journal), Since::NothingLater);
    assert_says(&journal.text("decision-2"), &["Nothing was frozen after this decision"]);
}

#[test]
fn another_agent_is_shown_but_is_no_change_of_the_case() {
    let mut journal = Journal::default();
    journal.approve(&state(1, 1, json!({"meta": {"model": "m1"}})));
    journal.freeze(&plain(1));
    assert_eq!(since(&journal), Since::Unchanged);
    journal.freeze(&state(1, 1, json!({"meta": {"model": "m2"}})));
    assert_eq!(since(&journal), Since::Unchanged);
    assert_says(&journal.text("decision-2"), &["The agent model: m1 → m2"]);
}

#[test]
fn only_what_is_within_the_scope_counts() {
    let mut journal = Journal::default();
    journal.guarded(&plain(1), "approved", json!({}), on_income());
    journal.freeze(&state(1, 2, json!({})));
    assert_eq!(since(&journal), Since::Unchanged);
    assert_says(&journal.text("decision-2"), &["applicant / fraud (which may be absent) and applicant / income"]);
    journal.freeze(&state(2, 2, json!({})));
    assert_eq!(judged(&journal, BOUNDS), [(Since::Changed, true)]);
    let text = journal.text("decision-2");
    assert!(text.contains("Answer to applicant / income: 1 → 2") && !text.contains("Answer to applicant / phone"));
}

#[test]
fn a_scope_that_matches_nothing_or_cannot_be_read_is_indeterminate() {
    for (scope, doubt) in [(json!([{"subject": "aplicant"}]), "matches the scope entry"), (json!(7), "cannot be read")]
    {
        let mut journal = Journal::default();
        journal.guarded(&plain(1), "approved", json!({}), scope);
        journal.freeze(&state(1, 2, json!({})));
        assert_eq!(since(&journal), Since::Indeterminate);
        assert_says(&journal.text("decision-2"), &[doubt]);
    }
}

#[test]
fn an_upheld_review_is_the_baseline_until_an_amendment_voids_it() {
    let mut journal = Journal::default();
    let seq = journal.approve(&plain(1));
    journal.review(seq, &plain(2), "upheld");
    assert_eq!(judged(&journal, BOUNDS), [(Since::NothingLater, false)]);
    journal.freeze(&state(2, 1, json!({"meta": {"model": "m1"}})));
    assert_eq!(judged(&journal, BOUNDS), [(Since::Unchanged, false)]);
    journal.amend(seq, "approved in part");
    assert_eq!(judged(&journal, BOUNDS), [(Since::Changed, true)]);
    assert_says(&journal.text("lead"), &["upheld: checked by phone Void: amended afterwards"]);
}

#[test]
fn host_state_that_the_review_did_not_record_stays_indeterminate() {
    let mut journal = Journal::default();
    let seq = journal.approve(&state(1, 1, json!({"host": 4})));
    journal.review(seq, &plain(1), "upheld");
    assert_eq!(judged(&journal, BOUNDS), [(Since::Indeterminate, true)]);
    journal.freeze(&state(1, 1, json!({"meta": {"model": "m1"}})));
    assert_eq!(judged(&journal, BOUNDS), [(Since::Indeterminate, true)]);
    assert_says(&journal.text("decision-2"), &["Host state was not compared"]);
}

#[test]
fn an_overturned_or_superseded_decision_needs_no_review() {
    let mut journal = Journal::default();
    let first = journal.approve(&plain(1));
    let second = journal.guarded(&plain(2), "refused", json!({"supersedes": first}), Value::Null);
    journal.review(second, &plain(3), "overturned");
    assert_eq!(judged(&journal, BOUNDS), [(Since::Ended, false), (Since::Changed, false)]);
    assert_says(&journal.text("decisions"), &["approved Superseded", "refused Overturned"]);
}

#[test]
fn a_decision_under_a_hold_needs_review_until_it_has_one() {
    let (mut journal, held) = (Journal::default(), state(1, 1, json!({"oversight": oversight(true)})));
    journal.place("h");
    let seq = journal.guarded(&held, "approved", json!({"held": true}), Value::Null);
    assert_eq!(judged(&journal, BOUNDS), [(Since::NothingLater, true)]);
    journal.review(seq, &held, "upheld");
    assert_eq!(judged(&journal, BOUNDS), [(Since::NothingLater, false)]);
}

#[test]
fn a_hold_after_the_last_freeze_is_never_passed_over_as_unchanged() {
    let mut journal = Journal::default();
    journal.approve(&plain(1));
    journal.freeze(&state(1, 1, json!({"meta": {"model": "m1"}})));
    journal.place("h");
    assert_eq!(judged(&journal, BOUNDS), [(Since::Changed, true)]);
    assert_says(&journal.text("decision-2"), &["A hold was placed or released after the last freeze"]);
}

#[test]
fn a_late_event_for_a_hold_that_was_frozen_already_is_no_change() {
    let (mut journal, held) = (Journal::default(), state(1, 1, json!({"oversight": oversight(true)})));
    let id = journal.freeze(&held);
    journal.decide(id, Some(true));
    let late = json!({"hold": HoldDetail::key("h"), "late": true});
    journal.append_with(kind::HOLD_PLACED, None, late.clone(), oversight(true)["holds"][0].clone());
    assert_eq!(since(&journal), Since::NothingLater);
    journal.append_with(kind::HOLD_RELEASED, None, late, json!({"ref": "h", "by": null, "removed": false}));
    assert_eq!(since(&journal), Since::Changed);
}

#[test]
fn a_restored_snapshot_does_not_bring_back_an_erased_decision() {
    let mut journal = Journal::default();
    journal.guarded(&plain(1), "approved", json!({}), on_income());
    journal.erase();
    journal.freeze(&plain(1));
    assert_eq!(judged(&journal, BOUNDS), [(Since::Erased, false)]);
}

#[test]
fn a_decision_that_is_only_listed_is_judged_as_if_it_were_described() {
    let blind = json!({"sourceRefs": null, "claims": [{"ref": "a", "subject": "applicant", "key": "income", "value": 1, "status": "reported"}]});
    let sighted = json!({"claims": [crate::journal::claim("a", "income", 1.into())]});
    let extras = [json!({}), json!({"meta": {"n": 1}}), json!({"host": 1}), json!({"findings": null}), blind, sighted];
    let steps = prop::collection::vec((1..3i64, 1..3i64, prop::sample::select(extras.to_vec()), any::<bool>()), 1..8);
    let agree = |steps: Vec<(i64, i64, Value, bool)>| {
        let mut journal = Journal::default();
        for (income, phone, more, is_scoped) in steps {
            let id = journal.freeze(&state(income, phone, more));
            let content = json!({"outcome": null, "row": {}, "scope": is_scoped.then(on_income)});
            journal.append_with(kind::DECISION_RECORDED, Some(id), decision(json!({})), content);
        }
        prop_assert_eq!(judged(&journal, Bounds { max_decisions: 0, ..BOUNDS }), judged(&journal, BOUNDS));
        Ok(())
    };
    TestRunner::new(seeded(200)).run(&steps, agree).unwrap();
}

#[test]
fn a_doubt_that_needs_no_later_freeze_is_shown_and_needs_review() {
    let unrecorded = state(1, 1, json!({"findings": null}));
    for (state, scope) in
        [(plain(1), json!([{"subject": "aplicant"}])), (plain(1), json!(7)), (unrecorded, Value::Null)]
    {
        let mut journal = Journal::default();
        journal.guarded(&state, "approved", json!({}), scope);
        assert_eq!(judged(&journal, BOUNDS), [(Since::Indeterminate, true)]);
        assert_says(&journal.text("decision-2"), &["Nothing was frozen after this decision", "may have changed"]);
    }
}

#[test]
fn an_erased_decision_needs_no_review_whatever_was_frozen_later_and_even_if_it_had_no_content() {
    let mut journal = Journal::default();
    let id = journal.freeze(&plain(1));
    journal.decide(id, Some(false));
    journal.erase();
    assert_eq!(judged(&journal, BOUNDS), [(Since::Erased, false)]);
    journal.freeze(&plain(1));
    assert_eq!(judged(&journal, BOUNDS), [(Since::Erased, false)]);
}

#[test]
fn a_hold_after_the_last_freeze_is_a_change_even_if_another_section_is_in_doubt() {
    let mut journal = Journal::default();
    journal.approve(&state(1, 1, json!({"findings": null})));
    journal.freeze(&state(1, 1, json!({"findings": null, "meta": {}})));
    journal.place("h");
    assert_eq!(judged(&journal, BOUNDS), [(Since::Changed, true)]);
}

#[test]
fn a_decision_on_an_outdated_snapshot_says_so() {
    let mut journal = Journal::default();
    let earlier = journal.freeze(&plain(1));
    journal.freeze(&plain(2));
    journal.decide(earlier, Some(false));
    assert_eq!(since(&journal), Since::Changed);
    assert_says(&journal.text("decision-3"), &["Nothing was frozen after this decision, which names an earlier"]);
}

#[test]
fn a_decision_on_an_earlier_snapshot_is_not_called_unchanged_by_a_freeze_before_it() {
    let mut journal = Journal::default();
    let earlier = journal.freeze(&plain(1));
    journal.freeze(&state(1, 1, json!({"meta": {"model": "m1"}})));
    journal.decide(earlier, Some(false));
    assert_eq!(since(&journal), Since::NothingLater);
}
