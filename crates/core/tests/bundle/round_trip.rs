//! What is exported reads back the same, at a size that follows what changed.

use credence_core::{Json, bundle::Failure, chunk::Tree, payload::Payload};
use proptest::{collection::btree_map, option, prelude::*};
use serde_json::{Value, json};

use crate::support::*;

fn texts<'a>(payloads: impl IntoIterator<Item = &'a Payload>) -> Vec<&'a str> {
    payloads.into_iter().map(|payload| str::from_utf8(payload.canonical()).unwrap()).collect()
}

/// Few enough names that states overlap, and such that UTF-8, UTF-16 and escaped order all differ.
fn name() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["", "a", "a b", "a\"", "a\n", "b", "é", "\u{e000}", "😀"][..])
}

fn list(item: fn(&str, &str) -> Value) -> impl Strategy<Value = Option<Value>> {
    let items = btree_map(name(), name(), 0..5);
    option::of(items.prop_map(move |items| items.into_iter().map(|(id, text)| item(id, text)).collect()))
}

fn any_payload() -> impl Strategy<Value = Value> {
    let claims = btree_map(name(), (name(), 0..3, option::weighted(0.1, name())), 0..9).prop_map(|claims| {
        let claims = claims.into_iter().map(|(id, (key, value, quote))| {
            let mut claim = claim(id, key, json!({key: value}));
            quote.into_iter().for_each(|quote| claim["detail"] = json!({"quote": quote}));
            claim
        });
        Some(claims.collect())
    });
    let fields = (
        claims,
        list(|id, text| json!({"ref": id, "kind": null, "subject": null, "key": null, "summary": text})),
        list(|id, text| json!({"ref": id, "description": text, "owedBy": null, "dueAt": null})),
        list(|id, text| json!({"ref": id, "kind": text, "from": "a", "to": "b"})),
        list(|id, _| id.into()),
        option::of(any::<bool>().prop_map(oversight)),
        option::of(name().prop_map(|model| json!({"model": model}))),
        option::of(prop_oneof![Just(json!([])), Just(json!(false)), name().prop_map(|text| json!([text]))]),
    );
    fields.prop_map(|fields| {
        let names = ["claims", "findings", "obligations", "relations", "sourceRefs", "oversight", "meta", "host"];
        let fields = names.into_iter().zip(<[Option<Value>; 8]>::from(fields));
        fields.filter_map(|(name, value)| Some((name, value?))).collect()
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_series_of_payloads_reads_back(states in prop::collection::vec(any_payload(), 0..6)) {
        let (mut journal, mut frozen) = (Journal::default(), Vec::<Payload>::new());
        for state in states.into_iter().map(payload) {
            journal.freeze_with_its_holds(&state);
            if frozen.iter().all(|earlier| earlier.id() != state.id()) {
                frozen.push(state);
            }
        }
        let lines = journal.export();
        for line in &lines {
            prop_assert_eq!(Json::parse(line).unwrap().as_str().to_owned(), line.as_str());
        }
        let (summary, payloads) = read(&lines, &[journal.digest()]).unwrap();
        prop_assert_eq!(texts(&payloads), texts(&frozen));
        prop_assert_eq!((summary.counts.snapshots, summary.counts.erased_snapshots), (frozen.len(), 0));
    }
}

/// Claims `0..count`, of which the first `edited` have another value.
fn many_claims(count: usize, edited: usize) -> Payload {
    let claims = (0..count).map(|n| claim(&format!("claim-{n:040}"), &format!("k{}", n / 2), (n < edited).into()));
    payload(json!({"claims": claims.collect::<Value>()}))
}

#[test]
fn a_snapshot_adds_only_what_changed() {
    let mut journal = Journal::default();
    journal.freeze(&many_claims(2000, 0));
    let first = journal.export().concat().len();
    (1..=5).for_each(|edited| _ = journal.freeze(&many_claims(2000, edited)));
    let each = (journal.export().concat().len() - first) / 5;
    assert!(first > 250_000 && each < 900, "{first} bytes, then {each} a snapshot");
}

#[test]
fn long_lists_and_removals_are_cut_into_short_lines() {
    let mut journal = Journal::default();
    let states = [many_claims(3000, 0), many_claims(3000, 3000), many_claims(1, 0)];
    states.iter().for_each(|state| _ = journal.freeze(state));
    let lines = journal.export();
    assert!(lines.iter().all(|line| line.len() < 66_000));
    assert!(lines.iter().filter(|line| line.contains("\"remove\":")).count() > 1);
    assert_eq!(texts(&read(&lines, &[]).unwrap().1), texts(&states));
}

#[test]
fn a_payload_read_back_is_cut_into_the_same_chunks() {
    let (mut journal, state) = (Journal::default(), many_claims(500, 0));
    journal.freeze(&state);
    let chunks = |payload: &Payload| Tree::of(payload).missing(|_| false).collect::<Vec<_>>();
    assert_eq!(chunks(&read(&journal.export(), &[]).unwrap().1[0]), chunks(&state));
}

#[test]
fn a_value_at_the_depth_limit_reads_back() {
    let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let (mut journal, state) = (Journal::default(), payload(json!({"claims": [claim("a", "k", deep)]})));
    journal.freeze(&state);
    assert_eq!(texts(&read(&journal.export(), &[]).unwrap().1), texts([&state]));
}

#[test]
fn erased_snapshots_are_counted_and_restored_ones_have_content() {
    let mut journal = Journal::sample();
    journal.erase();
    let (summary, payloads) = read(&journal.export(), &[]).unwrap();
    assert_eq!((summary.counts.snapshots, summary.counts.erased_snapshots, payloads.len()), (2, 2, 0));

    journal.freeze(&income(200, true));
    let (summary, payloads) = read(&journal.export(), &[]).unwrap();
    assert_eq!((summary.counts.snapshots, summary.counts.erased_snapshots), (2, 1));
    assert_eq!(texts(&payloads), texts([&income(200, true)]));
}

#[test]
fn windows_line_ends_a_byte_order_mark_blank_lines_and_spacing_read_the_same() {
    let lines = Journal::sample().export();
    let respaced = |line: &String| {
        let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(line).unwrap()).unwrap();
        pretty.replace('\n', "\t").replace("income", "\\u0069ncome").replace("\"value\": 100", "\"value\": 1.0e2")
    };
    let mut saved: Vec<_> = lines.iter().flat_map(|line| [respaced(line) + "\r\n", " \r\n".into()]).collect();
    saved[0].insert(0, '\u{feff}');
    assert_eq!(read(&saved, &[]).unwrap().0, read(&lines, &[]).unwrap().0);
}

#[test]
fn the_summary_says_how_far_the_digests_reach() {
    let mut journal = Journal::default();
    let before_any = journal.digest();
    journal.freeze(&income(1, false));
    let after_one = journal.digest();
    journal.freeze(&income(2, false));
    let witnessed = |digests: &[_]| read(&journal.export(), digests).unwrap().0.witnessed;
    assert_eq!(witnessed(&[]), None);
    assert_eq!(witnessed(std::slice::from_ref(&before_any)), Some(0));
    assert_eq!(witnessed(&[after_one, before_any]), Some(1));
}

#[test]
fn a_later_format_is_not_called_damaged() {
    assert_eq!(read(&[r#"{"header":{"version":4,"new":true}}"#], &[]).unwrap_err(), Failure::OtherVersion(4));
}
