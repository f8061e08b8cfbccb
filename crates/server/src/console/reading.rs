//! Reads one case: its record, its live state, and how its decisions stand.

use std::collections::HashMap;

use credence_core::{
    Json,
    bundle::Verifier,
    diff::{Diff, Labels, State},
    payload::{Field, Oversight, Payload},
};
use credence_report::{
    case::{Case, CaseBuilder},
    knowledge::Knowledge,
    present::{Standing, Verdict},
};
use tokio_postgres::Row;

use super::{connection::Known, subject::Subject, transaction::Transaction, trouble::Trouble};

/// The lines of a case's bundle. A page verifies them before it shows them, as the report does.
pub struct Record(Vec<Row>);

impl Record {
    pub async fn read(db: &Transaction, subject: &Subject) -> Result<Self, Trouble> {
        match db.rows("SELECT credence.record_of($1)", &[&subject.case]).await {
            Err(Trouble::NotFound(_)) => Err(subject.not_found()),
            lines => lines.map(Self),
        }
    }

    pub fn verified(&self) -> Result<Case, Trouble> {
        let unsound = |failure| Trouble::Failed(format!("The record of this case does not verify: {failure}"));
        let (mut verifier, mut case) = (Verifier::new(&[]), CaseBuilder::default());
        for line in &self.0 {
            if let Some(row) = verifier.push(line.get::<_, &str>(0).as_bytes()).map_err(unsound)? {
                case.push(row);
            }
        }
        Ok(case.finish(verifier.finish().map_err(unsound)?))
    }
}

/// The case as it is now.
pub struct Live {
    pub payload: Payload,
    pub oversight: Option<Oversight>,
}

impl Live {
    pub async fn read(db: &Transaction, case_id: &str) -> Result<Self, Trouble> {
        let row = db.row("SELECT credence_current_payload($1)::text", &[case_id]).await?;
        let payload = Payload::from_json(&Json::parse(row.get(0))?)?;
        Ok(Self { oversight: State::Whole(&payload).value(Field::Oversight)?, payload })
    }

    pub async fn knowledge(&self, db: &Transaction, most: usize) -> Result<Knowledge, Trouble> {
        // The record describes only the sources that were frozen. A diff from a state with no claims names them all.
        let sql = "SELECT coalesce(credence_diff(live || '{\"version\": 1, \"claims\": [], \"sourceRefs\": []}', live) \
            -> 'names', '{}')::text FROM credence_current_payload($1) AS live";
        let labels: Labels = Json::parse(db.row(sql, &[self.payload.case_id()]).await?.get(0))?.decode("names")?;
        Ok(Knowledge::of_state(State::Whole(&self.payload), &labels, &db.access.now, most)?)
    }
}

pub async fn title(db: &Transaction, case_id: &str) -> Result<Option<String>, Trouble> {
    let Some(cases) = &db.access.titles else { return Ok(None) };
    let sql = format!("SELECT title::text FROM {cases} WHERE case_id::text = $1");
    let rows = db.attempt(db.rows(&sql, &[case_id])).await?.unwrap_or_default();
    Ok(rows.first().and_then(|row| row.get(0)))
}

/// By `decision_seq`.
pub async fn standings(db: &Transaction, case_id: &str) -> Result<HashMap<i64, Standing>, Trouble> {
    let sql = "SELECT decision_seq, verdict, reasons, review_verdict, needs_review \
        FROM credence_reports.standing WHERE case_id = $1";
    let read = |row: &Row| Standing {
        verdict: Verdict::named(row.get(1)),
        reasons: row.get(2),
        review_verdict: row.get(3),
        needs_review: row.get(4),
    };
    Ok(db.rows(sql, &[case_id]).await?.iter().map(|row| (row.get(0), read(row))).collect())
}

/// A decision whose standing cannot be read is indeterminate, so that one case cannot hide the rest of a list.
pub async fn standing(db: &Transaction, case_id: &str, seq: i64) -> Result<Option<Standing>, Trouble> {
    Ok(match db.attempt(standings(db, case_id)).await? {
        Ok(mut standings) => standings.remove(&seq),
        Err(cause) => Some(Standing::unknown(cause.to_string())),
    })
}

/// What changed from a snapshot to another, or to the live state. The database compares, since it has the host's
/// comparator and the names of the sources.
pub async fn compare(db: &Transaction, from: &str, to: Option<&str>) -> Result<Known<Diff>, Trouble> {
    let read = async {
        let row = match to {
            Some(to) => db.row("SELECT credence_diff($1, $2)::text", &[from, to]).await?,
            None => db.row("SELECT (credence_assess($1) -> 'diff')::text", &[from]).await?,
        };
        Ok(Diff::from_json(&Json::parse(row.get(0))?)?)
    };
    db.attempt(read).await
}
