//! What else people have said in a case, so that nobody gives a verdict without knowing of a colleague's.

use credence_core::{Json, history::Stamp, journal::content::Corrected};
use credence_report::people;

use super::prelude::*;

/// `$2` is the decision or proposal that the page is about. The journal has no content from before an erasure.
const SAID: &str = r#"
    SELECT kind, seq, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), who, outcome, detail::text, note
    FROM (
        SELECT status, proposal_seq, coalesce(answered_at, proposed_at), coalesce(answered_by, proposed_by), outcome, detail, note
        FROM credence.proposals_of($1) WHERE outcome IS NOT NULL AND decision_seq IS DISTINCT FROM $2::bigint
        UNION ALL
        SELECT verdict, decision_seq, reviewed_at, reviewed_by, outcome, NULL, note
        FROM credence.reviews_of($1) WHERE latest AND verdict = 'overturned'
        UNION ALL
        (SELECT 'corrected', seq, at, actor, NULL, credence_event_content($1, seq), NULL FROM credence.events
         WHERE case_id = $1 AND event = 'case.corrected'
             AND seq > (SELECT coalesce(max(seq), 0) FROM (
                 SELECT seq FROM credence.events WHERE case_id = $1 AND event = 'case.erased' OFFSET 0) AS erasures)
         OFFSET 0)
    ) AS said (kind, seq, at, who, outcome, detail, note)
    WHERE seq <> $2::bigint ORDER BY at DESC"#;

pub struct Said {
    pub class: &'static str,
    pub label: &'static str,
    pub stamp: Stamp,
    pub words: Line,
    pub link: Option<String>,
}

/// The other proposals, the overturns and the corrections, the latest first.
pub async fn in_case(db: &Transaction, case_id: &str, besides: i64, most: usize) -> Known<Known<Listing<Said>>> {
    let read = |row: &tokio_postgres::Row| {
        let (kind, seq, text): (&str, i64, _) = (row.get(0), row.get(1), |at| row.get::<_, Option<&str>>(at));
        let detail = text(5).and_then(|detail| Json::parse(detail).ok());
        let (class, label, link) = match kind {
            "corrected" => ("free", "Corrected", None),
            "overturned" => ("alert", "Overturned", Some(links::decision(case_id, seq))),
            "rejected" => ("alert", "Rejected", Some(links::proposal(case_id, seq))),
            "approved" => ("alert", "Already approved, not yet used", Some(links::proposal(case_id, seq))),
            "used" => ("free", "Approved and used", Some(links::proposal(case_id, seq))),
            "waiting" => ("changed", "Also waiting", Some(links::proposal(case_id, seq))),
            _ => ("free", "Approved, but lapsed", Some(links::proposal(case_id, seq))),
        };
        let words =
            match detail.as_ref().filter(|_| kind == "corrected").and_then(|it| it.decode::<Corrected>("it").ok()) {
                Some(corrected) => people::correction(&corrected).reworded(wording::plain),
                None => {
                    let outcome =
                        text(4).map_or("a decision".into(), |it| Line::from("“").and(Line::text(it)).and("”"));
                    let terms = detail.map(|terms| Line::from(" on the terms ").and(Line::value(&terms)));
                    outcome.and(terms).and(text(6).map(|note| Line::from(" Note: ").and(Line::text(note))))
                }
            };
        Said { class, label, stamp: Stamp { at: row.get(2), role: row.get(3) }, words, link }
    };
    let rows = db.attempt(db.rows(SAID, &[case_id, &besides.to_string()])).await?;
    Ok(rows.map(|rows| Listing::of(&rows, most, read)))
}
