//! What changed between two moments of a case, or between one and now.

use credence_core::excerpt::Condition;
use serde::Deserialize;

use super::prelude::*;

/// An event at which the state of the case is on record.
struct Moment {
    seq: i64,
    snapshot_id: String,
    is_decision: bool,
    label: String,
}

/// Each is the `seq` of an event. `to` may also be `now`.
#[derive(Deserialize)]
pub struct Ends {
    from: Option<i64>,
    to: Option<String>,
}

struct Comparison<'a> {
    from: &'a Moment,
    /// None is now.
    to: Option<&'a Moment>,
    changes: Known<ChangesView>,
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage<'a> {
    frame: Frame,
    case_id: &'a str,
    /// The latest first.
    moments: &'a [Moment],
    has_earlier: bool,
    comparison: Option<Comparison<'a>>,
    is_erased: bool,
    most: usize,
}

/// Finds the latest `$4` moments, those with the `seq`s `$2` and `$3`, and the one before `$3`.
const MOMENTS: &str = "WITH moments AS NOT MATERIALIZED ( \
        SELECT seq, snapshot_id, to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), CASE event \
            WHEN 'decision.recorded' THEN 'decision' WHEN 'decision.reviewed' THEN 'review' \
            WHEN 'proposal.made' THEN 'proposal' ELSE concat('facts recorded', ': ' || trigger) END \
        FROM credence.events WHERE case_id = $1 \
            AND (event LIKE 'snapshot.%' OR event IN ('decision.recorded', 'decision.reviewed', 'proposal.made'))) \
    (TABLE moments ORDER BY seq DESC LIMIT $4::bigint) UNION (SELECT * FROM moments WHERE seq = $2::bigint) \
    UNION (SELECT * FROM moments WHERE seq <= $3::bigint ORDER BY seq DESC LIMIT 2) ORDER BY seq DESC";

pub async fn show(
    Extension(visit): Extension<Visit>,
    Query(subject): Query<Subject>,
    Query(ends): Query<Ends>,
) -> Result<Response, Trouble> {
    let (db, most) = (visit.begin(Mode::Read).await?, subject.most());
    let Condition { case_id, erased_at, .. } = reading::case_of(&db, &subject).await?;
    let missing = || Trouble::NotFound("This case has no facts recorded at that moment.".into());
    let to = ends.to.filter(|to| to != "now").map(|to| to.parse::<i64>().map_err(|_| missing())).transpose()?;
    let [from_seq, to_seq, count] = [ends.from, to, Some(4 * most as i64)].map(|it| it.unwrap_or(0).to_string());
    let moment = |row: &tokio_postgres::Row| {
        let (seq, when, what): (i64, &str, &str) = (row.get(0), row.get(2), row.get(3));
        let label = format!("{when} · no. {seq} · {}", brief(what));
        Moment { seq, snapshot_id: row.get(1), is_decision: what == "decision", label }
    };
    let moments = Vec::from_iter(db.rows(MOMENTS, &[&case_id, &from_seq, &to_seq, &count]).await?.iter().map(moment));
    let find = |seq: i64| moments.iter().find(|moment| moment.seq == seq).ok_or_else(missing);
    let (from, to) = (ends.from.map(find).transpose()?, to.map(find).transpose()?);
    let usual = match to {
        Some(to) => moments.iter().find(|moment| moment.seq < to.seq).or(Some(to)),
        None => moments.iter().find(|moment| moment.is_decision).or(moments.first()),
    };
    let comparison = match (from.or(usual), to) {
        (Some(later), Some(earlier)) if earlier.seq < later.seq => {
            Some(compare(&db, earlier, Some(later), most).await?)
        }
        (Some(from), to) => Some(compare(&db, from, to, most).await?),
        (None, _) => None,
    };
    let (has_earlier, is_erased) = (moments.len() >= 4 * most, erased_at.is_some());
    render(ComparePage {
        frame: visit.frame(),
        case_id: &case_id,
        moments: &moments,
        has_earlier,
        comparison,
        is_erased,
        most,
    })
}

async fn compare<'a>(db: &Transaction, from: &'a Moment, to: Option<&'a Moment>, most: usize) -> Known<Comparison<'a>> {
    let changes = db.attempt(reading::compare(db, &from.snapshot_id, to.map(|to| &*to.snapshot_id), most)).await?;
    Ok(Comparison { from, to, changes })
}
