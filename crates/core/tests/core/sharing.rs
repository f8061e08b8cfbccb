//! Snapshots of a case share what did not change, in the store and in the diff.

use credence_core::payload::Payload;
use serde_json::{Value, json};

use crate::{cases::large, support::*};

fn revalued(case: &Value, at: usize) -> Payload {
    let mut case = case.clone();
    case["claims"][at]["value"] = "edited".into();
    payload(&case)
}

#[test]
fn one_edit_stores_a_few_kilobytes_wherever_it_falls() {
    let case = large(3000, 1);
    let mut store = Store::default();
    assert!(store.save(&payload(&case)) > 300_000);
    for at in [0, 1234, 2999] {
        let bytes = store.save(&revalued(&case, at));
        assert!(bytes < 6000, "editing claim {at} stored {bytes} bytes");
    }
}

#[test]
fn a_claim_put_first_does_not_shift_every_chunk() {
    let mut case = large(3000, 1);
    let mut store = Store::of(&[&payload(&case)]);
    case["claims"].as_array_mut().unwrap().push(claim("first", "a", json!(1), "assumed"));
    let bytes = store.save(&payload(&case));
    assert!(bytes < 8000, "stored {bytes} bytes");
}

#[test]
fn an_edit_in_a_huge_group_does_not_store_the_group_again() {
    let case = large(3000, 3000);
    let bytes = Store::of(&[&payload(&case)]).save(&revalued(&case, 1500));
    assert!(bytes < 8000, "stored {bytes} bytes");
}

#[test]
fn an_edit_beside_a_huge_value_does_not_store_the_value_again() {
    let mut claims = ["a", "b", "c"].map(|key| claim(key, key, json!(1), "assumed"));
    claims[1]["value"] = "x".repeat(200_000).into();
    let case = document(json!({"claims": claims, "host": "y".repeat(200_000)}));
    let mut store = Store::of(&[&payload(&case)]);
    for neighbour in [0, 2] {
        assert!(store.save(&revalued(&case, neighbour)) < 1000);
    }
}

#[test]
fn the_diff_reads_no_claim_source_or_relation_that_both_sides_share() {
    let case = large(3000, 2);
    let a = payload(&case);
    let of_a = Store::of(&[&a]);
    for at in [0, 1234, 2999] {
        let b = revalued(&case, at);
        let (store, of_b) = (Store::of(&[&a, &b]), Store::of(&[&b]));
        assert_eq!(store.diff(&a, &b).unwrap().amended.len(), 1);

        let reads = store.reads.take();
        let shared = reads.iter().filter(|id| of_a.chunks.contains_key(id) && of_b.chunks.contains_key(id));
        for body in shared.map(|id| String::from_utf8_lossy(&store.chunks[id])) {
            // The diff repeats the open findings and whether the case is held, so it has to read those.
            assert!(body == "[]" || body.contains("holdCount"), "read the shared chunk {body}");
        }
        assert!(reads.len() < 20, "read {} of {} chunks", reads.len(), store.chunks.len());
    }
}
