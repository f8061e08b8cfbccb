//! A claim's detail is frozen and compared, but is no part of the answer.

use credence_core::{
    Error, Json,
    assess::{Scope, Standing, assess},
    canonical::MAX_VALUE_BYTES,
    chunk::Tree,
    diff::{Diff, Verdict},
    payload::{ClaimSet, Payload, PayloadBuilder, Status},
};
use serde_json::{Value, json};

use crate::{
    cases::{case, large, with_version},
    support::*,
};

/// A case with one claim for each detail, all with the same income. A null is no detail.
fn incomes(details: &[Value]) -> Value {
    let claims = details.iter().enumerate().map(|(index, detail)| {
        let mut claim = claim(&format!("c{index}"), "income", json!(1), "reported");
        claim["detail"] = detail.clone();
        claim
    });
    with_version(document(json!({"claims": claims.collect::<Value>()})))
}

#[test]
fn changing_only_details_amends_claims_and_nothing_else() {
    for_all(200, case(), |a| {
        let mut b = a.clone();
        let claims = b["claims"].as_array_mut().unwrap();
        claims.iter_mut().enumerate().for_each(|(index, claim)| claim["detail"] = json!({"confidence": index}));
        let count = claims.len();
        let (changed, unchanged) = (whole_diff(&a, &with_version(b)), whole_diff(&a, &a));
        assert_eq!((changed.amended.len(), changed.verdict == Verdict::Changed), (count, count > 0));
        let (to, verdict, names) = (unchanged.to, unchanged.verdict, unchanged.names.clone());
        assert_eq!(Diff { amended: Vec::new(), to, verdict, names, ..changed }, unchanged);
    });
}

#[test]
fn a_detail_that_comes_or_goes_is_found_among_shared_chunks() {
    let plain = large(300, 3);
    let mut detailed = plain.clone();
    detailed["claims"][100]["detail"] = json!({"key": "}", "page": [2]});
    let (plain, detailed) = (payload(&plain), payload(&with_version(detailed)));
    let mut store = Store::of(&[&plain]);
    assert!(store.save(&detailed) < 8000);
    assert_eq!([&plain, &detailed].map(|payload| store.open(payload).unwrap().version()), [1, 2]);
    for (a, b) in [(&plain, &detailed), (&detailed, &plain)] {
        assert_eq!(store.diff(a, b).unwrap().amended[0].to.reference, "c100");
    }
}

#[test]
fn a_changed_detail_counts_only_within_the_scope() {
    let [frozen, live] = [1, 2].map(|page| {
        let mut case = incomes(&[json!({"page": page})]);
        case["claims"].as_array_mut().unwrap().push(claim("p", "phone", json!(1), "reported"));
        payload(&case)
    });
    let verdict = |key| {
        let scope = Scope::from_json(&exact(&json!([{"subject": "applicant", "key": key}]))).unwrap();
        assess(&Tree::of(&frozen).snapshot(), None, &Tree::of(&live), Some(&scope), &by_equality, no_descriptions)
            .unwrap()
            .verdict
    };
    assert_eq!((verdict("income"), verdict("phone")), (Standing::Changed, Standing::Stands));
}

#[test]
fn the_version_must_be_the_one_that_the_details_call_for() {
    let parse = |details: &[Value], version: u32| {
        let mut case = incomes(details);
        case["version"] = version.into();
        Payload::from_json(&exact(&case))
    };
    assert_eq!(parse(&[Value::Null, json!(false)], 2).unwrap().version(), 2);
    assert_invalid(parse(&[json!(false)], 1), "a claim has a detail");
    assert_invalid(parse(&[Value::Null], 2), "no claim has a detail");
    assert_invalid(parse(&[json!(1)], 3), "version 3");
}

#[test]
fn a_detail_is_never_null_and_has_the_limits_of_a_value() {
    let mut case = incomes(&[json!(1)]);
    case["claims"][0]["detail"] = Value::Null;
    assert_invalid(Payload::from_json(&exact(&case)), "a null detail");
    let nested = |depth| exact(&incomes(&[(0..depth).fold(json!(1), |inner, _| json!([inner]))]));
    assert!(Payload::from_json(&nested(100)).is_ok());
    assert!(matches!(Payload::from_json(&nested(101)), Err(Error::Limit(why)) if why.contains("the detail of")));
}

#[test]
fn a_ledgers_detail_goes_to_the_claim_added_last_and_its_null_is_left_out() {
    let mut claims = ClaimSet::default();
    assert_invalid(claims.set_detail(b"1"), "must follow its claim");
    for (reference, detail) in [("c2", "[3]"), ("c1", "null"), ("c0", "\"page 1\"")] {
        claims.add(reference, ("applicant", "income"), Status::Reported, b"1", true).unwrap();
        assert!(matches!(claims.set_detail(&vec![b'1'; MAX_VALUE_BYTES + 1]), Err(Error::Limit(_))));
        claims.set_detail(detail.as_bytes()).unwrap();
    }
    assert_invalid(claims.set_detail(b"1"), "only one");
    let built = PayloadBuilder { case_id: CASE.into(), claims, ..PayloadBuilder::default() }.finish().unwrap();
    let claims = &incomes(&[json!("page 1"), Value::Null, json!([3])])["claims"];
    let expected = exact(&json!({"version": 2, "caseId": CASE, "claims": claims}));
    assert_eq!(Json::from_canonical(built.canonical()), Ok(expected));
}
