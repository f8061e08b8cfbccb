//! A journal kept in memory, and the tools of a forger.

use std::collections::HashMap;

use credence_core::{
    Hash, Json,
    bundle::{Failure, Summary, Verifier, Writer},
    chunk::{Snapshot, Tree},
    diff::State,
    journal::{Content, Digest, Entry, FreezeDetail, Frozen, Head, HoldDetail, kind},
    payload::Payload,
    time::utc,
};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub const CASE: &str = "loan-7";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

pub fn canonical(value: &Value) -> Json {
    Json::parse(&value.to_string()).unwrap()
}

pub fn claim(reference: &str, key: &str, value: Value) -> Value {
    json!({"ref": reference, "subject": "applicant", "key": key, "value": value, "status": "reported", "sources": []})
}

pub fn oversight(held: bool) -> Value {
    let hold = json!({"ref": "h", "by": "compliance", "reason": "sanctions", "interventionPoint": null});
    let holds = Vec::from_iter(held.then_some(hold));
    json!({"held": held, "holdCount": 1, "holds": holds, "autonomy": "denied", "blockers": []})
}

/// A payload of the case with these fields.
pub fn payload(mut fields: Value) -> Payload {
    let has_detail = fields["claims"].as_array().unwrap().iter().any(|claim| claim.get("detail").is_some());
    fields["version"] = (1 + u32::from(has_detail)).into();
    fields["caseId"] = CASE.into();
    Payload::from_json(&canonical(&fields)).unwrap()
}

pub fn income(amount: i64, held: bool) -> Payload {
    payload(json!({"claims": [claim("a", "income", amount.into())], "sourceRefs": [], "oversight": oversight(held)}))
}

/// A state that is not held, and whose one claim has a detail.
pub fn detailed() -> Payload {
    let mut claim = claim("a", "income", 100.into());
    claim["detail"] = json!({"page": 2});
    payload(json!({"claims": [claim], "sourceRefs": [], "oversight": oversight(false)}))
}

pub fn source(reference: &str) -> Value {
    json!({"ref": reference, "kind": "payslip", "uri": "s3://loans/7/payslip.pdf", "meta": {}})
}

/// The detail of a decision on a state that is not held, with these members too.
pub fn decision(mut more: Value) -> Value {
    let usual = json!({"guard": "g", "held": false, "key": {"id": 1}, "table": "public.t"});
    for (name, value) in usual.as_object().unwrap() {
        more.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    more
}

#[derive(Default)]
pub struct Journal {
    pub chunks: HashMap<Hash, Vec<u8>>,
    pub entries: Vec<Entry>,
    /// By `seq`.
    pub contents: HashMap<i64, Content>,
}

impl Journal {
    /// Two freezes, the second one held, then a decision on it.
    pub fn sample() -> Self {
        let mut journal = Self::default();
        journal.freeze(&income(100, false));
        let held = journal.freeze(&income(200, true));
        journal.decide(held, Some(true));
        journal
    }

    /// Every kind of event that has content: a freeze that describes a source (seq 1), a hold (2), a freeze (3), the
    /// release (4), a freeze with a detail (5), a decision (6), its amendment (7) and review (8), and a preservation
    /// (9) that is lifted (10).
    pub fn whole_record() -> Self {
        let mut journal = Self::default();
        journal.freeze_describing(&income(100, false), Some(json!([source("payslip")])));
        journal.place("h");
        journal.freeze(&income(100, true));
        journal.release("h");
        let id = Some(journal.freeze(&detailed()));
        let decided = json!({"outcome": "refused", "row": {"id": 1, "outcome": "refused"}, "scope": null});
        journal.append_with(kind::DECISION_RECORDED, id, decision(json!({})), decided);
        journal.append_with(kind::DECISION_AMENDED, id, decision(json!({"recordedSeq": 6})), json!({"row": {"id": 1}}));
        let reviewed = json!({"note": null, "verdict": "upheld"});
        journal.append_with(kind::DECISION_REVIEWED, id, json!({"recordedSeq": 6}), reviewed);
        journal.append_with(kind::PRESERVED, None, json!({}), json!({"reason": "complaint"}));
        journal.append_with(kind::UNPRESERVED, None, json!({}), json!({"reason": "settled"}));
        journal
    }

    pub fn append(&mut self, event: &str, snapshot: Option<Hash>, detail: Value) {
        let seq = self.entries.len() as i64 + 1;
        self.entries.push(Entry {
            actor: "agent".into(),
            at: utc(seq),
            case_id: CASE.into(),
            detail: canonical(&detail),
            event: event.into(),
            prev_hash: self.entries.last().map(|entry| entry.hash().to_string()),
            seq,
            snapshot_id: snapshot.map(|id| id.to_string()),
            trigger: None,
        });
    }

    /// Appends an event with this content, and adds its hash to the detail.
    pub fn append_with(&mut self, event: &str, snapshot: Option<Hash>, mut detail: Value, content: Value) {
        let seq = self.entries.len() as i64 + 1;
        let content = Content::new([seq as u8; 16], &canonical(&content)).unwrap();
        detail["contentHash"] = content.hash().to_string().into();
        self.contents.insert(seq, content);
        self.append(event, snapshot, detail);
    }

    pub fn place(&mut self, hold: &str) {
        let content = json!({"ref": hold, "by": "compliance", "reason": "sanctions", "interventionPoint": null});
        self.append_with(kind::HOLD_PLACED, None, json!({"hold": HoldDetail::key(hold)}), content);
    }

    pub fn release(&mut self, hold: &str) {
        let content = json!({"ref": hold, "by": "officer", "removed": false});
        self.append_with(kind::HOLD_RELEASED, None, json!({"hold": HoldDetail::key(hold)}), content);
    }

    pub fn freeze(&mut self, payload: &Payload) -> Hash {
        self.freeze_describing(payload, None)
    }

    /// First journals the hold of [`oversight`], if the state has it and the journal does not or the other way round.
    pub fn freeze_with_its_holds(&mut self, payload: &Payload) {
        let last = self.entries.iter().rfind(|entry| entry.event.starts_with("hold."));
        let is_placed = last.is_some_and(|entry| entry.event == kind::HOLD_PLACED);
        match Frozen::of(State::Whole(payload)).unwrap().oversight.map(|oversight| oversight.held) {
            Some(true) if !is_placed => self.place("h"),
            Some(false) if is_placed => self.release("h"),
            _ => {}
        }
        self.freeze(payload);
    }

    pub fn freeze_describing(&mut self, payload: &Payload, sources: Option<Value>) -> Hash {
        let id = payload.id();
        let event = match self.entries.iter().any(|entry| entry.snapshot_id == Some(id.to_string())) {
            false => kind::TAKEN,
            true if self.chunks.contains_key(&id) => kind::REVISITED,
            true => kind::RESTORED,
        };
        self.chunks.extend(Tree::of(payload).missing(|_| false));
        let version = if event == kind::REVISITED { 1 } else { payload.version() };
        let detail = serde_json::to_value(FreezeDetail::new(version, None)).unwrap();
        match sources {
            Some(sources) => self.append_with(event, Some(id), detail, json!({"sources": sources})),
            None => self.append(event, Some(id), detail),
        }
        id
    }

    pub fn decide(&mut self, id: Hash, held: Option<bool>) {
        self.append(kind::DECISION_RECORDED, Some(id), json!({"held": held, "key": {"id": 1}, "table": "public.t"}));
    }

    pub fn erase(&mut self) {
        self.chunks.clear();
        self.contents.clear();
        self.append(kind::ERASED, None, json!({"reason": "asked to"}));
    }

    pub fn digest(&self) -> Digest {
        let hash = self.entries.last().map(|entry| entry.hash().to_string());
        Digest::of(vec![Head { case_id: CASE.into(), hash, seq: self.entries.len() as i64 }])
    }

    pub fn export(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let mut emit = |line: &str| lines.push(line.to_owned());
        let version = self.entries.iter().map(Entry::format).max().unwrap_or(1);
        let mut writer = Writer::new(CASE, version, &mut emit);
        let erased_at = self.entries.iter().rfind(|entry| entry.event == kind::ERASED).map_or(0, |entry| entry.seq);
        let mut previous = None;
        for entry in &self.entries {
            if entry.stores_content() && entry.seq > erased_at {
                let id = entry.snapshot_id.as_ref().unwrap().parse().unwrap();
                let next = Snapshot::open(&self.chunks, CASE, id).unwrap().unwrap();
                writer.payload(previous.as_ref(), &next).unwrap();
                previous = Some(next);
            }
            writer.event(entry, &entry.hash().to_string(), self.contents.get(&entry.seq));
        }
        writer.finish();
        lines
    }
}

/// Verifies the lines, and gives the payloads in them too.
pub fn read(lines: &[impl AsRef<[u8]>], digests: &[Digest]) -> Result<(Summary, Vec<Payload>), Failure> {
    let (mut verifier, mut payloads) = (Verifier::new(digests), Vec::new());
    for line in lines {
        payloads.extend(verifier.push(line.as_ref())?.and_then(|row| row.payload));
    }
    Ok((verifier.finish()?, payloads))
}

/// The line and the reason of a bundle that must not verify.
#[track_caller]
pub fn fault(lines: &[impl AsRef<[u8]>], digests: &[Digest]) -> (usize, String) {
    match read(lines, digests) {
        Err(Failure::Unsound { line, reason }) => (line as usize, reason),
        other => panic!("expected a fault, got {other:?}"),
    }
}

/// The lines as values, without their checks.
pub fn unsealed(lines: &[String]) -> Vec<Value> {
    let mut values: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    values.iter_mut().for_each(|value| drop(value.as_object_mut().unwrap().remove("check")));
    values
}

/// Gives every line the check that it should have.
pub fn sealed(lines: &[Value]) -> Vec<String> {
    let mut check = String::new();
    let seal = |line: &Value| {
        let content = canonical(line);
        check = Hash::of_parts(&[check.as_bytes(), content.as_bytes()]).to_string()[..16].into();
        format!("{{\"check\":\"{check}\",{}", &content.as_str()[1..])
    };
    lines.iter().map(seal).collect()
}

/// Numbers, links and hashes the events anew, and makes the end line agree.
pub fn rechain(lines: &mut [Value]) {
    let (mut seq, mut head) = (0, Value::Null);
    for line in lines {
        if let Some(event) = line.get_mut("event") {
            seq += 1;
            (event["entry"]["seq"], event["entry"]["prevHash"]) = (seq.into(), head);
            head = Hash::of(canonical(&event["entry"]).as_bytes()).to_string().into();
            event["hash"] = head.clone();
        } else if let Some(end) = line.get_mut("end") {
            *end = json!({"events": seq, "head": head});
        }
    }
}

/// The index of the `nth` line of this kind, counting from 0.
pub fn position(lines: &[Value], kind: &str, nth: usize) -> usize {
    (0..lines.len()).filter(|index| lines[*index].get(kind).is_some()).nth(nth).unwrap()
}

#[track_caller]
pub fn says(reason: &str, lines: &[String], digests: &[Digest]) {
    let found = fault(lines, digests).1;
    assert!(found.contains(reason), "{found}");
}

pub fn nth<'a>(lines: &'a mut [Value], kind: &str, nth: usize) -> &'a mut Value {
    &mut lines[position(lines, kind, nth)][kind]
}
