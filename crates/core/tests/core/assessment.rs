//! Whether a decision stands, with and without a scope.

use credence_core::{
    Error, Json,
    assess::{Assessment, Moved, Scope, Standing, assess},
    chunk::Tree,
    diff::Verdict,
};
use serde_json::{Value, json};

use crate::{
    cases::{large, pair},
    support::*,
};

fn assessed(frozen: &Value, live: &Value, scope: Option<Value>) -> Assessment {
    let (frozen, live) = (payload(frozen), payload(live));
    let scope = scope.map(|scope| Scope::from_json(&exact(&scope)).unwrap());
    assess(&Tree::of(&frozen).snapshot(), None, &Tree::of(&live), scope.as_ref(), &by_equality, no_descriptions)
        .unwrap()
}

fn relation(from: &str, to: &str) -> Value {
    json!({"ref": "r", "kind": "contradicts", "from": from, "to": to})
}

/// A decision that rested on the income, after these fields of its case were replaced.
fn on_income_after(change: Value) -> Assessment {
    let claims = [claim("i", "income", json!(1), "reported"), claim("p", "phone", json!(1), "reported")];
    let frozen = document(json!({"claims": claims, "sourceRefs": ["s"], "meta": {"model": "m1"}, "host": 1}));
    let mut live = frozen.clone();
    for (path, value) in change.as_object().unwrap() {
        *live.pointer_mut(path).unwrap() = value.clone();
    }
    assessed(&frozen, &document(live), Some(json!([{"subject": "applicant", "key": "income"}])))
}

#[test]
fn without_a_scope_the_verdict_is_the_diffs_and_has_reasons() {
    for_all(300, pair(), |(mut frozen, live)| {
        let assessment = assessed(&frozen, &live, None);
        if live.get("meta").is_none() && frozen.as_object_mut().unwrap().remove("meta").is_some() {
            assert!(assessment.not_compared.contains(&"meta".into()));
        }
        let expected = match whole_diff(&frozen, &live).verdict {
            Verdict::Unchanged => Standing::Stands,
            Verdict::Changed => Standing::Changed,
            Verdict::Indeterminate => Standing::Indeterminate,
        };
        assert_eq!(assessment.verdict, expected);
        assert_eq!(assessment.held, live["oversight"]["held"].as_bool());
        assert_eq!(assessment.reasons.is_empty(), expected == Standing::Stands);
    });
}

#[test]
fn a_scope_passes_over_what_lies_outside_and_says_so() {
    for change in [
        json!({"/claims/1/value": 2}),
        json!({"/claims/1/sources": ["t"], "/sourceRefs": ["s", "t"]}),
        json!({"/findings": [finding("f", Some("property"), None), finding("g", Some("applicant"), Some("phone"))]}),
        json!({"/obligations": [{"ref": "o", "description": "sign", "owedBy": null, "dueAt": null}]}),
        json!({"/relations": [relation("p", "p")]}),
    ] {
        let assessment = on_income_after(change.clone());
        assert_eq!(assessment.verdict, Standing::Stands, "{change}");
        assert_ne!(assessment.diff.verdict, Verdict::Unchanged);
        assert!(
            ["obligations", "relations outside the scope"]
                .iter()
                .all(|section| assessment.not_compared.contains(&section.to_string()))
        );
    }
}

#[test]
fn a_scope_counts_what_may_bear_on_it() {
    for change in [
        json!({"/claims/0/value": 2}),
        json!({"/claims/0/status": "assumed"}),
        json!({"/claims/0/sources": ["s"]}),
        json!({"/claims/0/key": "moved out"}),
        json!({"/claims/1/key": "income"}),
        json!({"/claims/1/key": " Income"}),
        json!({"/claims": []}),
        json!({"/relations": [relation("p", "i")]}),
        json!({"/relations": [relation("i", "elsewhere")]}),
        json!({"/findings": [finding("f", Some("applicant"), Some("income"))]}),
        json!({"/findings": [finding("f", Some("applicant"), None)]}),
        json!({"/findings": [finding("f", None, None)]}),
        json!({"/oversight": oversight(1, &[])}),
        json!({"/meta/model": "m2"}),
        json!({"/host": 2}),
    ] {
        let assessment = on_income_after(change.clone());
        assert_eq!(assessment.verdict, Standing::Changed, "{change}");
        assert!(!assessment.reasons.is_empty());
    }
}

#[test]
fn a_scope_does_not_excuse_what_was_not_recorded() {
    for section in ["/findings", "/relations", "/sourceRefs", "/oversight", "/host"] {
        assert_eq!(on_income_after(json!({section: null})).verdict, Standing::Indeterminate, "{section}");
    }
}

#[test]
fn an_entry_that_matches_nothing_is_indeterminate_unless_something_changed() {
    let scope = || Some(json!([{"subject": "applicant"}, {"subject": "aplicant"}]));
    let [one, two] = [1, 2].map(|value| document(income(json!(value))));
    let typo = assessed(&one, &one, scope());
    assert_eq!(typo.verdict, Standing::Indeterminate);
    assert!(typo.reasons[0].contains("aplicant"));
    assert_eq!(assessed(&one, &two, scope()).verdict, Standing::Changed);
}

#[test]
fn an_entry_that_may_be_absent_is_listed_until_something_matches_it() {
    let fraud = json!({"subject": "applicant", "key": "fraud", "mayBeAbsent": true});
    let clean = document(income(json!(1)));
    let absent = assessed(&clean, &clean, Some(json!([fraud])));
    assert_eq!(absent.verdict, Standing::Stands);
    assert_eq!(absent.not_compared.last().unwrap(), "applicant / fraud (absent on both sides)");

    for arrival in [
        json!({"claims": [claim("f", "fraud", json!(true), "assumed")]}),
        json!({"findings": [finding("f", Some("applicant"), Some("fraud"))]}),
    ] {
        let arrived = assessed(&clean, &document(arrival), Some(json!([fraud])));
        assert_eq!(arrived.verdict, Standing::Changed);
        assert!(arrived.not_compared.iter().all(|name| !name.contains("fraud")));
    }
    let required = json!({"subject": "applicant", "key": "fraud"});
    for twice in [json!([fraud, required]), json!([required, fraud])] {
        assert_eq!(assessed(&clean, &clean, Some(twice)).verdict, Standing::Indeterminate);
    }
}

fn reviewed(states: [Value; 3]) -> Assessment {
    let payloads = states.map(|fields| payload(&document(fields)));
    let [decided, upheld, live] = payloads.each_ref().map(Tree::of);
    assess(&decided.snapshot(), Some(&upheld.snapshot()), &live, None, &by_equality, no_descriptions).unwrap()
}

#[test]
fn an_upheld_decision_is_compared_with_what_its_review_saw() {
    let [one, two] = [1, 2].map(|value| move || income(json!(value)));
    assert_eq!(reviewed([one(), two(), two()]).verdict, Standing::Stands);
    assert_eq!(reviewed([one(), two(), one()]).verdict, Standing::Changed);
}

#[test]
fn what_a_decision_recorded_and_its_review_did_not_stays_indeterminate() {
    let blind = reviewed([json!({"host": 1}), json!({}), json!({})]);
    assert_eq!((blind.verdict, blind.diff.world_changed), (Standing::Indeterminate, None));
    assert_eq!(blind.not_compared, ["host"]);
    assert!(blind.reasons[0].contains("Host state"));
    let unbound = || json!({"findings": null});
    assert_eq!(reviewed([json!({}), unbound(), unbound()]).verdict, Standing::Indeterminate);
    let with_meta = reviewed([json!({"meta": {"model": "m1"}}), json!({}), json!({})]);
    assert_eq!((with_meta.verdict, with_meta.not_compared), (Standing::Stands, vec!["meta".to_owned()]));
}

#[test]
fn what_moved_is_told_within_the_scope_and_is_none_where_not_recorded() {
    let still = Moved { answers: false, sources: Some(false), unknowns: Some(false), oversight: Some(false) };
    for (change, moved) in [
        (json!({"/claims/1/value": 2, "/claims/1/sources": ["t"], "/sourceRefs": ["s", "t"]}), still),
        (json!({"/claims/0/status": "assumed"}), Moved { answers: true, ..still }),
        (json!({"/claims/0/sources": ["s"]}), Moved { sources: Some(true), ..still }),
        (json!({"/findings": [finding("f", None, None)]}), Moved { unknowns: Some(true), ..still }),
        (json!({"/oversight": oversight(1, &[])}), Moved { oversight: Some(true), ..still }),
        (json!({"/oversight": null, "/findings": null}), Moved { oversight: None, unknowns: None, ..still }),
    ] {
        assert_eq!(on_income_after(change.clone()).moved(), moved, "{change}");
    }
}

#[test]
fn an_entry_is_matched_by_any_claim_or_finding() {
    let mut case = large(40, 1);
    case["findings"] = json!([finding("f", Some("property"), Some("flood"))]);
    let items = case["claims"].as_array().unwrap().iter().chain([&case["findings"][0]]);
    let entries =
        items.flat_map(|i| [json!({"subject": i["subject"], "key": i["key"]}), json!({"subject": i["subject"]})]);
    assert_eq!(assessed(&case, &case, Some(entries.collect())).verdict, Standing::Stands);
}

#[test]
fn a_flood_of_reasons_is_cut_with_a_note() {
    let reasons = assessed(&large(0, 1), &large(80, 1), None).reasons;
    assert_eq!(reasons.len(), 51);
    assert!(reasons[50].contains("more"));
}

#[test]
fn a_malformed_scope_is_refused() {
    for scope in [
        json!([]),
        json!({"subject": "a"}),
        json!(["a"]),
        json!([{"key": "k"}]),
        json!([{"subject": "a", "mayBeAbsent": "yes"}]),
        json!([{"subject": "a", "keys": "k"}]),
    ] {
        assert_invalid(Scope::from_json(&exact(&scope)).map(drop), "scope");
    }
}

#[test]
fn a_scope_may_have_100_000_entries_and_16_mib() {
    let scope = |entries, subject_bytes| {
        let entry = format!(r#"{{"subject":"{}"}}"#, "s".repeat(subject_bytes));
        let text = format!("[{}]", vec![entry; entries].join(","));
        Scope::from_json(&Json::from_canonical(text.as_bytes()).unwrap()).map(drop)
    };
    assert_eq!(scope(100_000, 1), Ok(()));
    assert_eq!(scope(100_001, 1), Err(Error::Limit("scope has more than 100000 entries".into())));
    assert_eq!(scope(1, (16 << 20) - 16), Ok(()));
    assert_eq!(scope(1, (16 << 20) - 15), Err(Error::Limit("scope is larger than 16 MiB".into())));
}
