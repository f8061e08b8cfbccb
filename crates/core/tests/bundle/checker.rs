//! The journal's checker as `credence_verify` uses it: it names every problem and goes on.

use credence_core::{
    Json,
    journal::{Checker, Expected, kind},
};
use serde_json::json;

use crate::support::*;

/// The names of the problems, given the hash stored with each row.
fn check_against(journal: &Journal, hashes: &[String]) -> (Vec<&'static str>, Expected) {
    let (mut checker, mut problems) = (Checker::new(Vec::new()), Vec::new());
    for (entry, hash) in journal.entries.iter().zip(hashes) {
        problems.extend(checker.push(entry, hash, journal.contents.get(&entry.seq), None).problems);
    }
    problems.extend(checker.finish());
    (problems.iter().map(|found| found.problem).collect(), checker.into_expected())
}

fn hashes(journal: &Journal) -> Vec<String> {
    journal.entries.iter().map(|entry| entry.hash().to_string()).collect()
}

fn check(journal: &Journal) -> (Vec<&'static str>, Expected) {
    check_against(journal, &hashes(journal))
}

#[test]
fn every_problem_with_content_is_named() {
    let mut journal = Journal::whole_record();
    assert_eq!(check(&journal).0, [""; 0]);
    let moved = journal.contents.remove(&1).unwrap();
    journal.contents.insert(3, moved);
    journal.contents.get_mut(&6).unwrap().value = Json::null();
    journal.append_with(kind::PRESERVED, None, json!({}), json!({}));
    journal.release("h");
    let expected = ["content_stray", "content_changed", "content_invalid", "event_invalid", "content_missing"];
    assert_eq!(check(&journal).0, expected);
}

#[test]
fn a_missing_row_is_not_blamed_on_the_rows_that_refer_to_it() {
    let mut journal = Journal::whole_record();
    let mut hashes = hashes(&journal);
    journal.entries.remove(5);
    hashes.remove(5);
    assert_eq!(check_against(&journal, &hashes).0, ["event_missing"]);
}

#[test]
fn it_knows_which_event_last_recorded_each_row() {
    let (mut journal, id) = (Journal::whole_record(), Some(detailed().id()));
    let states = |journal: &Journal| {
        let (problems, expected) = check(journal);
        assert_eq!(problems, [""; 0]);
        expected.decisions.into_values().map(|one| (one.seq, one.content_seq, one.superseded)).collect::<Vec<_>>()
    };
    assert_eq!(states(&journal), [(6, Some(7), false)]);
    let decided = json!({"outcome": "approved", "row": {}, "scope": null});
    journal.append_with(kind::DECISION_RECORDED, id, decision(json!({"supersedes": 6})), decided);
    assert_eq!(states(&journal), [(6, Some(7), true), (11, Some(11), false)]);
    journal.erase();
    journal.append(kind::DECISION_DELETED, id, decision(json!({"recordedSeq": 6})));
    assert_eq!(states(&journal), [(11, None, false)]);
    journal.append(kind::DECISION_AMENDED, id, decision(json!({"recordedSeq": 11, "superseded": true})));
    assert_eq!(states(&journal), [(11, None, true)]);
}

#[test]
fn a_payload_that_was_lost_and_stored_again_is_a_problem_of_the_store_and_not_of_its_bundle() {
    let mut journal = Journal::sample();
    journal.append(kind::RESTORED, Some(income(200, true).id()), json!({}));
    assert_eq!(check(&journal).0, ["restored_without_erasure"]);
    assert_eq!(read(&journal.export(), &[]).unwrap().1.len(), 3);
}

#[test]
fn preservations_add_up_but_those_of_format_2_count_as_one() {
    let (start, end) = (kind::PRESERVED, kind::UNPRESERVED);
    let is_sound = |events: &[(&str, Option<i64>)]| {
        let mut journal = Journal::default();
        for (event, count) in events {
            let detail = count.map_or(json!({}), |count| json!({"inForce": count}));
            journal.append_with(event, None, detail, json!({"reason": "complaint"}));
        }
        journal.erase();
        journal.contents.clear();
        check(&journal).0.is_empty()
    };
    assert!(is_sound(&[(start, None), (start, None), (end, None)]));
    assert!(is_sound(&[(start, None), (start, None), (start, Some(2)), (end, Some(1)), (end, None)]));
    assert!(!is_sound(&[(start, None), (start, Some(2)), (end, Some(1))]));
    assert!(!is_sound(&[(start, None), (start, Some(2)), (end, None)]));
    assert!(!is_sound(&[(start, None), (start, Some(2)), (end, Some(0))]));
    assert!(!is_sound(&[(start, None), (start, Some(2)), (start, None), (end, None)]));
    assert!(!is_sound(&[(start, Some(0))]));
}
