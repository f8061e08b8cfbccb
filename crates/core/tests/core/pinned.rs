//! Hashes that users have stored. If one of these moves, every existing snapshot or journal stops verifying.
//!
//! The payload and journal hashes were worked out apart from this crate, with Python's rfc8785 and hashlib.

use credence_core::{
    Hash, Json,
    journal::{DecisionDetail, Entry, kind},
};
use serde_json::json;

use crate::{cases::large, support::*};

#[test]
fn the_smallest_payload() {
    let id = payload(&json!({"version": 1, "caseId": "loan-7", "claims": []})).id();
    assert_eq!(id.to_string(), "6899b6753fded2c1934a77b8879b2eac2c6e96418415ba13d785660915f8eb87");
}

#[test]
fn a_payload_with_every_field() {
    let case = json!({
        "version": 1, "caseId": "loan-7",
        "claims": [{
            "ref": "é", "subject": "applicant", "key": "income", "value": {"net": 1e21, "gross": 52000.5},
            "status": "verified", "sources": ["source:1"],
        }],
        "findings": [{"ref": "f", "kind": "unknown", "subject": null, "key": null, "summary": "two\nlines"}],
        "obligations": [{"ref": "o", "description": "sign", "owedBy": null, "dueAt": "2027-01-31T09:00:00.000000Z"}],
        "relations": [{"ref": "r", "kind": "supports", "from": "é", "to": "f"}],
        "sourceRefs": ["source:1"],
        "oversight": {
            "held": true, "holdCount": 2, "autonomy": "denied", "blockers": ["unsigned"],
            "holds": [{"ref": "h", "by": "compliance", "reason": "fraud", "interventionPoint": null}],
        },
        "meta": {"model": "m1"}, "host": [2, 1],
    });
    assert_eq!(payload(&case).id().to_string(), "8e3985b18bdaeacdfa33dad8fd26aa2c424be2c6f4bf8355a220b1c710f243a3");
}

#[test]
fn a_journal_row() {
    let (key, table) = (exact(&json!({"id": 7})), "public.approvals".into());
    let entry = Entry {
        actor: "underwriting".into(),
        at: "2027-01-31T09:00:00.000000Z".into(),
        case_id: "loan-7".into(),
        detail: Json::of(&DecisionDetail { held: Some(false), key, table, ..DecisionDetail::default() }),
        event: kind::DECISION_RECORDED.into(),
        prev_hash: Some("ab".repeat(32)),
        seq: 2,
        snapshot_id: Some("cd".repeat(32)),
        trigger: None,
    };
    assert_eq!(entry.hash().to_string(), "9784c4ffe8e8062b5e74b0f1d43de19aa5183271f5eaca96119919ff7c2e8447");
}

/// Moved boundaries break no answer, but the next freeze of every case would share nothing with the last.
#[test]
fn the_boundaries_of_chunks() {
    let payload = payload(&large(500, 2));
    let manifest = &Store::of(&[&payload]).chunks[&payload.id()];
    assert_eq!(Hash::of(manifest).to_string(), "084e10a3282fcc0f4ae04710047ce68358c0237392b22b06ccd3cc6e13dd1deb");
}
