//! `credence.decision_facts`: each decision, with what became of it.

use credence_core::{
    Json,
    diff::Outline,
    history::{
        Decision, Review, Stamp,
        gate::{Mark, Objection},
    },
    time,
};

use crate::{
    error::Result,
    pg::{self, Sql},
    store::{CaseId, as_owner},
};

const COLUMNS: usize = 27;
const INSERT: &str = "INSERT INTO credence.decision_facts VALUES \
    ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, \
    $27)";
const ONE: &str = "SELECT * FROM credence.decision_facts WHERE case_id = $1 AND decision_seq = $2";

/// A row of the table. What comes from the decision's snapshot is None once that is erased.
#[derive(PartialEq)]
pub struct Facts {
    pub decision: Decision,
    pub model: Option<String>,
    autonomy: Option<String>,
    /// Assumed answers, tied answers, open unknowns and open obligations.
    counts: [Option<i64>; 4],
    pub has_sources: bool,
}

impl Facts {
    /// `outline` is that of the decision's snapshot.
    pub fn new(decision: Decision, outline: Option<&Outline>) -> Self {
        let counts = |it: &Outline| [Some(it.answers.assumed), Some(it.answers.tied), it.unknowns, it.obligations];
        Self {
            decision,
            model: outline.and_then(|outline| outline.model.clone()),
            autonomy: outline.and_then(|outline| outline.autonomy).map(|autonomy| autonomy.name().into()),
            counts: outline.map(counts).unwrap_or_default(),
            has_sources: outline.is_some_and(|outline| outline.has_sources),
        }
    }

    /// In the table's order.
    pub fn columns<'a>(&'a self, case_id: &'a CaseId) -> [Sql<'a>; COLUMNS] {
        let (decision, [assumed, tied, unknowns, obligations]) = (&self.decision, self.counts.map(Sql::bigint_or_null));
        let (amended, review) = (decision.amended.as_ref(), decision.review.as_ref());
        [
            case_id.sql(),
            Sql::Bigint(decision.seq),
            Sql::utc_or_null(Some(&decision.made.at)),
            Sql::text_or_null(self.model.as_deref()),
            Sql::text_or_null(decision.outcome.as_deref()),
            Sql::Text(&decision.made.role),
            Sql::Text(&decision.table),
            Sql::json(&decision.key),
            Sql::Text(&decision.snapshot_id),
            Sql::bool_or_null(decision.held),
            Sql::text_or_null(self.autonomy.as_deref()),
            assumed,
            tied,
            unknowns,
            obligations,
            Sql::Bool(self.has_sources),
            Sql::Bool(decision.is_scoped),
            Sql::Bool(decision.is_erased),
            Sql::bigint_or_null(amended.map(|(seq, _)| *seq)),
            Sql::utc_or_null(amended.map(|(_, at)| &**at)),
            Sql::utc_or_null(decision.superseded_at.as_deref()),
            Sql::utc_or_null(decision.deleted_at.as_deref()),
            Sql::utc_or_null(review.map(|review| &*review.stamp.at)),
            Sql::text_or_null(review.map(|review| &*review.stamp.role)),
            Sql::text_or_null(decision.verdict()),
            Sql::text_or_null(review.map(|review| &*review.snapshot_id)),
            Sql::text_or_null(decision.mark.map(Mark::name)),
        ]
    }

    fn read(row: &pg::Row) -> Result<Self> {
        let count = |column| row.get(column).map(pg::Value::bigint);
        let time = |column| row.get(column).map(|at| time::utc(at.timestamp()));
        let text = |column| row.string(column).unwrap_or_default();
        let stamp = |at, role| Stamp { at: time(at).unwrap_or_default(), role: text(role) };
        // If only some columns of an amendment or a review are set, the row is damaged. They are read anyway, so that
        // `credence_verify` sees the difference.
        let has_any = |columns: &[usize]| columns.iter().any(|column| row.get(*column).is_some());
        let review = || Review { stamp: stamp(22, 23), verdict: row.string(24), snapshot_id: text(25) };
        let decision = Decision {
            seq: row.at(1).bigint(),
            made: stamp(2, 5),
            outcome: row.string(4),
            table: text(6),
            key: row.at(7).json()?,
            snapshot_id: text(8),
            held: row.get(9).map(pg::Value::bool),
            is_scoped: row.at(16).bool(),
            is_erased: row.at(17).bool(),
            amended: has_any(&[18, 19]).then(|| (count(18).unwrap_or_default(), time(19).unwrap_or_default())),
            superseded_at: time(20),
            deleted_at: time(21),
            review: has_any(&[22, 23, 24, 25]).then(review),
            mark: row.string(26).as_deref().and_then(Mark::named),
        };
        let (model, autonomy, counts) = (row.string(3), row.string(10), [11, 12, 13, 14].map(count));
        Ok(Self { decision, model, autonomy, counts, has_sources: row.at(15).bool() })
    }

    /// Stores a decision that has just been recorded. [`Self::save`] would look for a conflict, which takes a tenth
    /// longer.
    pub fn insert(&self, case_id: &CaseId) -> Result<()> {
        as_owner(|| pg::execute(INSERT, &self.columns(case_id)))
    }

    /// Inserts the row, or updates the columns that later events can change.
    pub fn save(&self, case_id: &CaseId) -> Result<()> {
        let sql = format!(
            "{INSERT} ON CONFLICT (case_id, decision_seq) DO UPDATE SET amended_seq = $19, amended_at = $20, \
                superseded_at = $21, deleted_at = $22, reviewed_at = $23, reviewed_by = $24, review_verdict = $25, \
                review_snapshot_id = $26, mark = $27"
        );
        as_owner(|| pg::execute(&sql, &self.columns(case_id)))
    }
}

pub fn stored(case_id: &CaseId) -> Result<Vec<Facts>> {
    let sql = "SELECT * FROM credence.decision_facts WHERE case_id = $1 ORDER BY decision_seq";
    as_owner(|| pg::query_all(sql, &[case_id.sql()], Facts::read))
}

/// The facts of the decision that has this `seq`, at the active snapshot.
pub fn find(case_id: &CaseId, seq: i64) -> Result<Option<Facts>> {
    as_owner(|| pg::query_one(ONE, &[case_id.sql(), Sql::Bigint(seq)], Facts::read))
}

/// The last `most` decisions in order, and how many came before them.
pub fn last(case_id: &CaseId, most: i64) -> Result<(Vec<Decision>, usize)> {
    let sql = "SELECT *, (SELECT count(*) FROM credence.decision_facts WHERE case_id = $1) \
        FROM credence.decision_facts WHERE case_id = $1 ORDER BY decision_seq DESC LIMIT $2";
    let read = |row: &pg::Row| Ok((Facts::read(row)?.decision, row.at(COLUMNS).bigint() as usize));
    let rows = as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::Bigint(most)], read))?;
    let earlier = rows.first().map_or(0, |(_, total)| total - rows.len());
    Ok((rows.into_iter().rev().map(|(decision, _)| decision).collect(), earlier))
}

/// The last `most` decisions and every earlier one that a review objects to, each with its row as it was last recorded.
pub fn recent(case_id: &CaseId, most: i64) -> Result<Vec<(Decision, Option<Json>)>> {
    // Without OFFSET, the ORDER BY would make the planner read all the case's decisions through the primary key.
    let sql = "SELECT DISTINCT ON (decision_seq) *, (SELECT content -> 'row' FROM credence.contents \
            WHERE case_id = $1 AND seq = coalesce(amended_seq, decision_seq)) \
        FROM ((SELECT * FROM credence.decision_facts WHERE case_id = $1 ORDER BY decision_seq DESC LIMIT $2) \
            UNION ALL (SELECT * FROM credence.decision_facts WHERE case_id = $1 AND reviewed_at IS NOT NULL \
                AND review_verdict IS DISTINCT FROM 'upheld' OFFSET 0)) AS facts \
        ORDER BY decision_seq";
    let read = |row: &pg::Row| Ok((Facts::read(row)?.decision, row.get(COLUMNS).map(pg::Value::json).transpose()?));
    as_owner(|| pg::query_all(sql, &[case_id.sql(), Sql::Bigint(most)], read))
}

pub fn are_more_than(case_id: &CaseId, count: i64) -> Result<bool> {
    let sql = "SELECT FROM credence.decision_facts WHERE case_id = $1 OFFSET $2 LIMIT 1";
    as_owner(|| pg::has_rows(sql, &[case_id.sql(), Sql::Bigint(count)]))
}

/// As [`find`], but in a new statement, which sees the latest writes. The case must be locked and indexed.
pub(in crate::store) fn latest(case_id: &CaseId, seq: i64) -> Result<Option<Facts>> {
    as_owner(|| pg::execute_one(ONE, &[case_id.sql(), Sql::Bigint(seq)], Facts::read))
}

/// The latest objections to the case's decisions. The case must be locked and indexed.
pub(in crate::store) fn objections(case_id: &CaseId) -> Result<Vec<Objection>> {
    let sql = "SELECT *, (SELECT detail ->> 'guard' FROM credence.events WHERE case_id = $1 AND seq = decision_seq) \
        FROM credence.decision_facts WHERE case_id = $1 AND reviewed_at IS NOT NULL \
            AND review_verdict IS DISTINCT FROM 'upheld'";
    let read = |row: &pg::Row| Ok(Facts::read(row)?.decision.objection(row.string(COLUMNS)));
    let mut found: Vec<_> = as_owner(|| pg::execute_all(sql, &[case_id.sql()], read))?.into_iter().flatten().collect();
    found.sort_by_key(|objection| objection.seq);
    Ok(found)
}
