//! Verification, digests, exports and archives.

use credence_core::journal::{Digest, Head, Period, Problem};

use crate::{
    access::Caller,
    audit::{self, Verifier},
    error::Result,
    pg::{
        self, Call, Reply, Sql, Value,
        scope::{self, Instant},
    },
    store::journal,
};

pub fn verify(call: &Call) -> Result<Reply> {
    let (caller, only) = (Caller::auditor("verify the store")?, call.optional(0).map(Value::text));
    let digest = call.optional(1).map(read_digest).transpose()?;
    call.rows(|rows| {
        scope::at(Instant::Statement, || {
            let verifier = Verifier::new()?;
            let cases = audit::cases_to_verify(&caller, only.as_deref(), digest)?;
            let only = only.and_then(|_| Some(cases.first()?.0.clone()));
            let mut report = |case_id: Option<&str>, found: Problem| {
                rows.push(&[Sql::text_or_null(case_id), Sql::Text(found.problem), Sql::Text(&found.detail)])
            };
            for (case_id, witnessed) in cases {
                let found = pg::in_scratch_memory(|| verifier.verify(&case_id, witnessed))?;
                found.into_iter().try_for_each(|found| report(Some(&case_id), found))?;
            }
            verifier
                .finish(only.as_ref())
                .into_iter()
                .try_for_each(|(case_id, found)| report(case_id.as_deref(), found))
        })
    })
}

pub fn digest(call: &Call) -> Result<Reply> {
    let caller = Caller::auditor("take a digest")?;
    // Above READ COMMITTED, the heads are those of the transaction's snapshot.
    let at = if scope::keeps_one_snapshot() { pg::transaction_start() } else { pg::now() };
    let digest = scope::at(Instant::Statement, || match call.optional(0) {
        Some(case_id) => {
            let head = journal::head(&caller.stored_case(&case_id.text())?)?;
            Ok(Digest::taken(at, Some(head.case_id.clone()), vec![head]))
        }
        None => journal::all_heads().map(|heads| Digest::taken(at, None, heads)),
    })?;
    Ok(Reply::json(&digest))
}

pub fn export(call: &Call) -> Result<Reply> {
    let (caller, case_id) = (Caller::auditor("export a case")?, call.required(0, "case_id")?.text());
    lines(call, |emit| audit::export(&caller.stored_case(&case_id)?, emit))
}

pub fn moved_heads(call: &Call) -> Result<Reply> {
    Caller::auditor("make an archive")?;
    let digest = read_digest(call.required(0, "digest")?)?;
    let period = Period::new(vec![digest], call.optional(1).map(read_digest).transpose()?);
    call.rows(|rows| {
        audit::moved_heads(&period)?.try_for_each(|Head { case_id, seq, hash }| {
            rows.push(&[Sql::Text(case_id), Sql::Bigint(*seq), Sql::text_or_null(hash.as_deref())])
        })
    })
}

pub fn export_to_head(call: &Call) -> Result<Reply> {
    Caller::auditor("make an archive")?;
    let (case_id, seq) = (call.required(0, "case_id")?.string(), call.required(1, "seq")?.bigint());
    let head = Head { case_id, seq, hash: call.optional(2).map(Value::string) };
    lines(call, |emit| audit::export_to_head(&head, emit))
}

fn read_digest(digest: Value) -> Result<Digest> {
    Ok(Digest::from_json(&digest.json()?)?)
}

pub(super) fn lines(call: &Call, write: impl FnOnce(&mut dyn FnMut(&str)) -> Result<()>) -> Result<Reply> {
    call.rows(|rows| {
        let mut emit = |line: &str| rows.push(&[Sql::Text(line)]).unwrap_or_else(|error| pg::raise(error));
        scope::at(Instant::Statement, || write(&mut emit))
    })
}
