//! Shorthands for payloads, diffs, stores and seeded checks.

use std::{cell::RefCell, collections::HashMap, fmt::Debug};

use credence_core::{
    Error, Hash, Json, Result,
    chunk::{ChunkStore, Snapshot, Tree},
    diff::{Diff, State, diff, no_comparator},
    payload::{Payload, Source},
};
use proptest::{
    strategy::Strategy,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

pub const CASE: &str = "loan-7";

/// Runs `test` on the same generated inputs every time, and shrinks one that fails.
pub fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&strategy, |input| {
        test(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

pub fn exact(value: &Value) -> Json {
    Json::parse(&value.to_string()).unwrap()
}

pub fn loose(value: &impl serde::Serialize) -> Value {
    serde_json::to_value(value).unwrap()
}

pub fn payload(document: &Value) -> Payload {
    Payload::from_json(&exact(document)).unwrap()
}

/// A case with every section recorded and empty, but for the fields given. A null field is left out.
pub fn document(fields: Value) -> Value {
    let mut document = json!({
        "version": 1, "caseId": CASE, "claims": [], "findings": [], "obligations": [], "relations": [],
        "sourceRefs": [], "oversight": oversight(0, &[]),
    });
    let members = document.as_object_mut().unwrap();
    members.extend(fields.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    document
}

pub fn claim(reference: &str, key: &str, value: Value, status: &str) -> Value {
    json!({"ref": reference, "subject": "applicant", "key": key, "value": value, "status": status, "sources": []})
}

/// The fields of a case whose one claim is this income.
pub fn income(value: Value) -> Value {
    json!({"claims": [claim("income", "income", value, "reported")]})
}

pub fn finding(reference: &str, subject: Option<&str>, key: Option<&str>) -> Value {
    json!({"ref": reference, "kind": "unknown", "subject": subject, "key": key, "summary": format!("{reference}?")})
}

pub fn oversight(hold_count: usize, in_force: &[&str]) -> Value {
    let hold = |reference| json!({"ref": reference, "by": "compliance", "reason": "fraud", "interventionPoint": null});
    let holds: Vec<_> = in_force.iter().map(hold).collect();
    let autonomy = if holds.is_empty() { "undetermined" } else { "denied" };
    json!({"held": !holds.is_empty(), "holdCount": hold_count, "holds": holds, "autonomy": autonomy, "blockers": []})
}

/// A host comparator that waves nothing through.
pub fn by_equality(a: &Json, b: &Json) -> Option<Json> {
    let lines: &[&str] = if a == b { &[] } else { &["it moved"] };
    Some(exact(&json!({"changed": a != b, "lines": lines})))
}

pub fn no_descriptions(_: &[&str]) -> Result<Vec<Source>> {
    Ok(Vec::new())
}

pub fn whole_diff(a: &Value, b: &Value) -> Diff {
    diff(State::Whole(&payload(a)), State::Whole(&payload(b)), &by_equality).unwrap()
}

/// The diff between two cases given as for [`document`], without a comparator.
pub fn diff_of(a: Value, b: Value) -> Diff {
    diff(State::Whole(&payload(&document(a))), State::Whole(&payload(&document(b))), &no_comparator).unwrap()
}

#[track_caller]
pub fn assert_invalid<T: Debug>(result: Result<T>, words: &str) {
    assert!(matches!(&result, Err(Error::Invalid(why)) if why.contains(words)), "wanted {words:?}, got {result:?}");
}

/// One case's chunks, with a note of each that is read.
#[derive(Default)]
pub struct Store {
    pub chunks: HashMap<Hash, Vec<u8>>,
    pub reads: RefCell<Vec<Hash>>,
}

impl Store {
    pub fn of(payloads: &[&Payload]) -> Self {
        let mut store = Self::default();
        for payload in payloads {
            store.save(payload);
        }
        store
    }

    /// Returns how many bytes that wrote.
    pub fn save(&mut self, payload: &Payload) -> usize {
        let new: Vec<_> = Tree::of(payload).missing(|id| self.chunks.contains_key(id)).collect();
        let bytes = new.iter().map(|(_, body)| body.len()).sum();
        self.chunks.extend(new);
        bytes
    }

    pub fn open(&self, payload: &Payload) -> Result<Snapshot<'_>> {
        Ok(Snapshot::open(self, CASE, payload.id())?.expect("the payload was saved"))
    }

    pub fn diff(&self, a: &Payload, b: &Payload) -> Result<Diff> {
        diff(State::Chunked(&self.open(a)?), State::Chunked(&self.open(b)?), &by_equality)
    }
}

impl ChunkStore for Store {
    fn fetch(&self, id: &Hash) -> Option<Vec<u8>> {
        self.reads.borrow_mut().push(*id);
        self.chunks.get(id).cloned()
    }
}
