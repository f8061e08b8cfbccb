//! Bundles of version 2: what their content reads back as, and every way to forge it.

use credence_core::{
    Error, Hash, Json,
    bundle::Verifier,
    journal::{
        Content,
        content::{Amended, Described},
        kind,
    },
};
use serde_json::{Value, json};

use crate::support::*;

/// Asserts that the forged record fails for this reason, though its checks and its chain are sound.
#[track_caller]
fn refused(reason: &str, forge: impl FnOnce(&mut Vec<Value>)) {
    let mut lines = unsealed(&Journal::whole_record().export());
    forge(&mut lines);
    rechain(&mut lines);
    says(reason, &sealed(&lines), &[]);
}

fn event(lines: &[Value], seq: usize) -> usize {
    position(lines, "event", seq - 1)
}

fn content(lines: &mut [Value], seq: usize) -> &mut Value {
    &mut lines[event(lines, seq) - 1]["content"]
}

fn detail(lines: &mut [Value], seq: usize) -> &mut Value {
    &mut nth(lines, "event", seq - 1)["entry"]["detail"]
}

/// Makes the event's `contentHash` that of its content as it now is.
fn rehash(lines: &mut [Value], seq: usize) {
    detail(lines, seq)["contentHash"] = Hash::of(canonical(content(lines, seq)).as_bytes()).to_string().into();
}

#[test]
fn each_event_reads_back_with_its_content() {
    let journal = Journal::whole_record();
    let (mut verifier, mut rows) = (Verifier::new(&[journal.digest()]), Vec::new());
    for line in journal.export() {
        assert_eq!(Json::parse(&line).unwrap().as_str(), line);
        rows.extend(verifier.push(line.as_bytes()).unwrap());
    }
    let summary = verifier.finish().unwrap();
    assert_eq!(
        (summary.version, summary.events, summary.counts.contents, summary.counts.erased_contents),
        (2, 10, 8, 0)
    );
    for row in rows {
        assert_eq!(row.content.as_ref(), journal.contents.get(&row.entry.seq).map(|content| &content.value));
    }
}

/// The hash was worked out apart from this crate, with `sha256sum`.
#[test]
fn a_content_hash_is_pinned() {
    let content = Content::new([0xab; 16], &Amended { row: canonical(&json!({"id": 7})) }).unwrap();
    assert_eq!(content.hash().to_string(), "bcaf8257f03c3f35104067e4fc1c538cab1962df0d6435f620f37c7a6e653060");
}

#[test]
fn a_changed_outcome_or_salt_does_not_match_its_hash() {
    let reason = "seq 6 has content that does not match";
    refused(reason, |lines| content(lines, 6)["value"]["outcome"] = "approved".into());
    refused(reason, |lines| content(lines, 6)["salt"] = "0".repeat(32).into());
}

#[test]
fn an_outcome_that_was_changed_and_hashed_again_fails_the_chain_or_the_digest() {
    let journal = Journal::whole_record();
    let mut lines = unsealed(&journal.export());
    content(&mut lines, 6)["value"]["outcome"] = "approved".into();
    rehash(&mut lines, 6);
    says("seq 6 does not match its hash", &sealed(&lines), &[]);
    rechain(&mut lines);
    says("is not the row that the digest saw", &sealed(&lines), &[journal.digest()]);
}

#[test]
fn a_swapped_source_description_does_not_match_its_hash() {
    let swap =
        |lines: &mut Vec<Value>| content(lines, 1)["value"]["sources"][0]["uri"] = "s3://loans/8/payslip.pdf".into();
    refused("seq 1 has content that does not match", swap);
}

#[test]
fn content_cannot_move_to_another_event() {
    refused("seq 9 has content that does not match", |lines| {
        let [preserved, unpreserved] = [9, 10].map(|seq| event(lines, seq) - 1);
        lines.swap(preserved, unpreserved);
    });
    refused("seq 3 has content, but no contentHash", |lines| {
        let moved = lines.remove(event(lines, 1) - 1);
        lines.insert(event(lines, 3), moved);
    });
}

#[test]
fn content_comes_once_and_right_before_its_event() {
    let copy_before = |kind: &'static str, nth: usize| {
        move |lines: &mut Vec<Value>| {
            lines.insert(position(lines, kind, nth), lines[position(lines, "content", 0)].clone())
        }
    };
    refused("not followed by its event", copy_before("content", 1));
    refused("not followed by its event", copy_before("end", 0));
    refused("not followed by its event", copy_before("set", 0));
    refused("lead to no snapshot", copy_before("snapshot", 0));
}

#[test]
fn content_cannot_be_dropped_without_an_erasure() {
    for seq in [1, 2, 6, 10] {
        refused(&format!("the content of seq {seq} is missing"), |lines| _ = lines.remove(event(lines, seq) - 1));
    }
}

#[test]
fn an_erasure_destroys_all_earlier_content_and_excuses_no_later_content() {
    let mut journal = Journal::whole_record();
    let kept = journal.contents[&6].clone();
    journal.erase();
    journal.place("later");
    let summary = read(&journal.export(), &[]).unwrap().0;
    assert_eq!((summary.counts.contents, summary.counts.erased_contents), (9, 8));
    assert!(!journal.export().concat().contains("refused"));

    journal.contents.insert(6, kept);
    says("seq 11 erased the case, but the content of seq 6 is still there", &journal.export(), &[]);
    journal.contents.clear();
    says("the content of seq 12 is missing", &journal.export(), &[]);
}

#[test]
fn an_erased_decision_is_amended_without_content() {
    let amended = |content: Option<Value>| {
        let (mut journal, id) = (Journal::whole_record(), Some(detailed().id()));
        journal.erase();
        match content {
            Some(content) => {
                journal.append_with(kind::DECISION_AMENDED, id, decision(json!({"recordedSeq": 6})), content)
            }
            None => journal.append(kind::DECISION_AMENDED, id, decision(json!({"recordedSeq": 6}))),
        }
        journal.export()
    };
    assert!(read(&amended(None), &[]).is_ok());
    says("whose content was erased", &amended(Some(json!({"row": {}}))), &[]);
}

#[test]
fn content_must_have_the_shape_of_its_kind_though_it_matches_its_hash() {
    for (seq, pointer, value, reason) in [
        (1, "/value/sources", json!([source("b"), source("a")]), "out of order"),
        (1, "/value/sources", json!([source("a"), source("a")]), "repeated"),
        (1, "/value/sources/0", json!({"ref": "a"}), "missing field"),
        (1, "/value/sources/0", json!([null, {}, "a", null]), "not in the form"),
        (2, "/value/ref", json!("another"), "not that of the event's hold"),
        (4, "/value/ref", json!("another"), "not that of the event's hold"),
        (4, "/value/removed", Value::Null, "expected a boolean"),
        (6, "/value", json!({"row": {}}), "missing field"),
        (6, "/salt", json!(""), "its salt"),
        (7, "/value", json!({"row": {}, "outcome": 1}), "unknown field"),
        (8, "/value/verdict", json!("fine"), "neither upheld nor overturned"),
        (9, "/value", json!("complaint"), "must be a JSON object"),
    ] {
        refused(reason, |lines| {
            *content(lines, seq).pointer_mut(pointer).unwrap() = value;
            rehash(lines, seq);
        });
    }
}

#[test]
fn the_details_of_format_2_must_make_sense() {
    for (seq, member, value, reason) in [
        (2, "hold", json!("h"), "its hold is not 64"),
        (2, "late", json!(false), "not in the form"),
        (3, "version", json!(2), "has version 1"),
        (3, "version", json!(1), "its version is 1"),
        (3, "note", json!(1), "not in the form"),
        (6, "contentHash", json!("abc"), "its contentHash is not 64"),
        (6, "recordedSeq", json!(1), "a member that decision.recorded never has"),
        (6, "supersedes", json!(5), "seq 5 recorded none"),
        (6, "atCommit", json!("0".repeat(64)), "never taken"),
        (6, "atCommit", json!(income(100, true).id()), "disagree on whether"),
        (7, "recordedSeq", json!(5), "seq 5 recorded none"),
        (7, "read", json!(true), "a member that decision.amended never has"),
        (8, "recordedSeq", json!(7), "seq 7 recorded none"),
    ] {
        refused(reason, |lines| detail(lines, seq)[member] = value);
    }
    refused("has version 2", |lines| *detail(lines, 5) = json!({}));
    refused("names another snapshot", |lines| {
        nth(lines, "event", 6)["entry"]["snapshotId"] = json!(income(100, true).id())
    });
}

#[test]
fn a_decision_on_an_earlier_read_is_held_as_the_state_at_its_commit_is() {
    let mut journal = Journal::default();
    let (read_state, at_commit) = (journal.freeze(&income(1, false)), journal.freeze(&income(1, true)));
    let detail = decision(json!({"atCommit": at_commit, "held": true, "read": true}));
    journal.append(kind::DECISION_RECORDED, Some(read_state), detail);
    assert_eq!(read(&journal.export(), &[]).unwrap().0.version, 2);
}

#[test]
fn a_deleted_decision_is_not_amended_nor_a_preserved_case_erased() {
    let (mut journal, id) = (Journal::whole_record(), Some(detailed().id()));
    journal.append(kind::DECISION_DELETED, id, decision(json!({"recordedSeq": 6})));
    journal.append(kind::DECISION_AMENDED, id, decision(json!({"recordedSeq": 6})));
    says("or it was deleted", &journal.export(), &[]);

    let mut journal = Journal::default();
    journal.append_with(kind::PRESERVED, None, json!({}), json!({"reason": "complaint"}));
    journal.erase();
    says("while it is preserved", &journal.export(), &[]);
}

#[test]
fn the_header_has_version_2_exactly_when_an_event_needs_it() {
    refused("seq 1 needs version 2", |lines| nth(lines, "header", 0)["version"] = 1.into());
    let mut lines = unsealed(&Journal::sample().export());
    assert_eq!(lines[0]["header"]["version"], 1);
    lines[0]["header"]["version"] = 2.into();
    says("none of its events needs that", &sealed(&lines), &[]);
}

#[test]
fn the_deepest_content_that_can_be_made_reads_back() {
    let described = |depth| {
        let mut source = source("a");
        source["meta"] = (0..depth).fold(json!(1), |inner, _| json!([inner]));
        json!([source])
    };
    let mut journal = Journal::default();
    journal.freeze_describing(&income(1, false), Some(described(100)));
    assert_eq!(read(&journal.export(), &[]).unwrap().0.counts.contents, 1);
    let too_deep = Described::new(canonical(&described(101)).decode("sources").unwrap());
    assert!(matches!(Content::new([0; 16], &too_deep), Err(Error::Limit(_))));
}
