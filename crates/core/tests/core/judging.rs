//! Judging many decisions in turn gives what assessing each alone does, and reads only what lies between them.

use credence_core::{
    assess::{Judge, Scope, assess},
    chunk::Tree,
    diff::Outline,
    payload::Payload,
};
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};

use crate::{
    cases::{case, edited, edits, large},
    support::*,
};

/// The reasons are compared too if `is_small`, since a long list of them is made from a sample.
fn check(states: &[Value], scopes: &[Option<Value>], is_small: bool) {
    let payloads: Vec<Payload> = states.iter().map(payload).collect();
    let (store, live) = (Store::of(&Vec::from_iter(&payloads)), Tree::of(&payloads[payloads.len() - 1]));
    let mut judge = Judge::new(&live, &by_equality);
    for (frozen, scope) in payloads.iter().rev().flat_map(|frozen| scopes.iter().map(move |scope| (frozen, scope))) {
        let (frozen, scope) =
            (store.open(frozen).unwrap(), scope.as_ref().map(|it| Scope::from_json(&exact(it)).unwrap()));
        let alone = assess(&frozen, None, &live, scope.as_ref(), &by_equality, no_descriptions).unwrap();
        let judged = judge.judge(frozen, None, scope.as_ref(), no_descriptions).unwrap();
        assert_eq!((judged.verdict, judged.moved), (alone.verdict, Some(alone.moved())));
        assert_eq!(judged.not_compared, alone.not_compared);
        assert_eq!(judged.reasons.is_empty(), alone.reasons.is_empty());
        if is_small {
            assert_eq!(judged.reasons.len(), alone.reasons.len());
            // A label tells an item from the others in the diff, and the judge leaves out those outside the scope.
            assert!(scope.is_some() || judged.reasons == alone.reasons, "{:?}", [judged.reasons, alone.reasons]);
        }
    }
}

#[test]
fn small_cases_are_judged_as_they_are_assessed() {
    let scopes =
        [None, Some(json!([{"subject": "a"}])), Some(json!([{"subject": "a", "key": "a", "mayBeAbsent": true}]))];
    for_all(150, vec(case(), 1..5), |states| check(&states, &scopes, true));
}

fn history(to_a_group: usize) -> impl Strategy<Value = Vec<Value>> {
    vec(edits(), 1..5).prop_map(move |steps| {
        let mut states = vec![large(200, to_a_group)];
        for (number, step) in steps.iter().enumerate() {
            // Each step names its new claims alike, and refs must stay distinct.
            let text =
                edited(&states[number], step).to_string().replace("\"ref\":\"new", &format!("\"ref\":\"{number}-"));
            states.push(serde_json::from_str(&text).unwrap());
        }
        states
    })
}

#[test]
fn a_sample_of_many_changes_gives_the_same_verdict_and_flags() {
    let scopes = [None, Some(json!([{"subject": "s0"}, {"subject": "s1", "key": "k1"}]))];
    for_all(25, (history(3), any::<bool>()), |(mut states, is_reversed)| {
        if is_reversed {
            states.reverse();
        }
        check(&states, &scopes, false);
    });
}

#[test]
fn a_change_of_evidence_is_found_behind_any_number_of_other_changes() {
    let (before, mut after) = (large(300, 1), large(300, 1));
    after["claims"].as_array_mut().unwrap().iter_mut().for_each(|claim| claim["detail"] = 1.into());
    after["version"] = 2.into();
    after["claims"][293]["sources"] = json!(["source:0"]);
    after["claims"][286]["value"] = "other".into();
    check(&[before, after], &[None], false);
}

#[test]
fn the_chunks_read_for_a_growing_case_grow_with_its_decisions_and_not_with_their_square() {
    let reads = |decisions: usize| {
        let grown = |size| {
            let mut case = large(size, 1);
            case["relations"] = json!([]);
            payload(&case)
        };
        let payloads: Vec<Payload> = (1..=decisions).map(grown).collect();
        let (store, live) = (Store::of(&Vec::from_iter(&payloads)), Tree::of(&payloads[decisions - 1]));
        let mut judge = Judge::new(&live, &by_equality);
        for frozen in payloads.iter().rev() {
            judge.judge(store.open(frozen).unwrap(), None, None, no_descriptions).unwrap();
        }
        store.reads.take().len()
    };
    assert!(reads(400) < 8 * reads(100));
}

#[test]
fn an_outline_is_the_same_from_the_payload_the_snapshot_or_its_neighbour() {
    for_all(100, prop_oneof![vec(case(), 2..4), history(150)], |states| {
        let payloads: Vec<Payload> = states.iter().map(payload).collect();
        let store = Store::of(&Vec::from_iter(&payloads));
        for pair in payloads.windows(2) {
            let [known, expected] = [0, 1].map(|place| Outline::of_payload(&pair[place]).unwrap());
            let [neighbour, snapshot] = [0, 1].map(|place| store.open(&pair[place]).unwrap());
            assert_eq!(Outline::of_snapshot(&snapshot, None).unwrap(), expected);
            assert_eq!(Outline::of_snapshot(&snapshot, Some((&neighbour, known.answers))).unwrap(), expected);
        }
    });
}
