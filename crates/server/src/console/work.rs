//! The one queue of proposals that wait for an answer and decisions that need review.

use serde::Deserialize;

use super::{links, presence::Item, transaction::Transaction, trouble::Trouble};

const DAY: i64 = 86_400;
/// An outcome or a model goes into an address as a filter, so only its start counts there.
const LONGEST_CHOICE: usize = 100;

const PROPOSALS: &str = "SELECT case_id, seq, at, outcome, credence.frozen_meta(case_id, snapshot_id) ->> 'model', \
    NULL::text, false FROM credence.waiting_proposals(NULL)";
const DECISIONS: &str = "WITH queued AS MATERIALIZED (SELECT case_id, decision_seq, verdict FROM credence_reports.review_queue) \
    SELECT cases.case_id, decision_seq, decided_at, outcome, model, mark, \
        reviewed_at IS NOT NULL AND decision_seq = ANY (unknown) \
    FROM (SELECT case_id, array_agg(decision_seq) AS seqs, \
            coalesce(array_agg(decision_seq) FILTER (WHERE verdict = 'indeterminate'), '{}') AS unknown \
        FROM queued GROUP BY case_id) AS cases, credence.facts_of(cases.case_id) WHERE decision_seq = ANY (seqs)";

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Proposals,
    Decisions,
}

pub struct Work {
    pub kind: Kind,
    pub case_id: String,
    pub seq: i64,
    /// In microseconds since 1970.
    at: i64,
    pub age_seconds: i64,
    pub outcome: Option<String>,
    pub model: Option<String>,
    pub mark: Option<String>,
    /// It was upheld, and is still listed only because something cannot be compared. Another review would not change that.
    pub is_settled: bool,
}

impl Work {
    pub async fn all(db: &Transaction, kind: Kind) -> Result<Vec<Self>, Trouble> {
        let sql = format!(
            "SELECT *, (extract(epoch FROM at) * 1e6)::bigint, extract(epoch FROM now() - at)::bigint \
            FROM ({}) AS work (case_id, seq, at)",
            if kind == Kind::Proposals { PROPOSALS } else { DECISIONS }
        );
        let read = |row: &tokio_postgres::Row| Self {
            kind,
            case_id: row.get(0),
            seq: row.get(1),
            outcome: row.get(3),
            model: row.get(4),
            mark: row.get(5),
            is_settled: row.get(6),
            at: row.get(7),
            age_seconds: row.get(8),
        };
        Ok(db.rows(&sql, &[]).await?.iter().map(read).collect())
    }

    pub fn item(&self) -> Item {
        (self.case_id.clone(), self.seq)
    }

    pub fn link(&self) -> String {
        if self.kind == Kind::Proposals {
            links::proposal(&self.case_id, self.seq)
        } else {
            links::decision(&self.case_id, self.seq)
        }
    }
}

/// An outcome or a model as a filter names it. White space is collapsed, since a form would change its line breaks.
pub fn choice(text: &Option<String>) -> String {
    let words = Vec::from_iter(text.iter().flat_map(|text| text.split_whitespace())).join(" ");
    if words.is_empty() { "(not recorded)".into() } else { words.chars().take(LONGEST_CHOICE).collect() }
}

/// Which of the queue a person works on, and in what order. It goes with them from item to item. Empty means any.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct View {
    pub kind: String,
    pub outcome: String,
    pub model: String,
    pub age: String,
    pub sort: String,
}

impl View {
    pub const KINDS: [(&str, &str); 3] = [("", "Everything"), ("proposals", "Proposals"), ("decisions", "Decisions")];
    pub const AGES: [(&str, &str); 4] =
        [("", "Any"), ("today", "Under a day"), ("day", "Over a day"), ("week", "Over a week")];
    pub const SORTS: [(&str, &str); 4] =
        [("", "Oldest first"), ("newest", "Newest first"), ("outcome", "By outcome"), ("model", "By model")];

    /// All the work of its kind, before the other filters.
    pub async fn read(&self, db: &Transaction) -> Result<Vec<Work>, Trouble> {
        let mut all = Vec::new();
        for (kind, other) in [(Kind::Proposals, "decisions"), (Kind::Decisions, "proposals")] {
            if self.kind != other {
                all.extend(Work::all(db, kind).await?);
            }
        }
        Ok(all)
    }

    /// Those that pass the filters, in order, each with its place. Proposals come first, since an agent waits for them.
    pub fn arrange(&self, all: Vec<Work>) -> Vec<(String, Work)> {
        let is_of_age = |work: &Work| match &*self.age {
            "today" => work.age_seconds < DAY,
            "day" => work.age_seconds >= DAY,
            "week" => work.age_seconds >= 7 * DAY,
            _ => true,
        };
        let has = |wanted: &str, text: &Option<String>| wanted.is_empty() || choice(text) == wanted;
        let place = |work: &Work| {
            let (group, at) = match &*self.sort {
                "newest" => (String::new(), i64::MAX - work.at),
                "outcome" => (choice(&work.outcome).to_lowercase(), work.at),
                "model" => (choice(&work.model).to_lowercase(), work.at),
                _ => (String::new(), work.at),
            };
            format!("{}{group}\t{at:019}{:010}{}", work.kind as u8, work.seq, work.case_id)
        };
        let passes =
            |work: &Work| is_of_age(work) && has(&self.outcome, &work.outcome) && has(&self.model, &work.model);
        let mut arranged = Vec::from_iter(all.into_iter().filter(passes).map(|work| (place(&work), work)));
        arranged.sort_by(|a, b| a.0.cmp(&b.0));
        arranged
    }

    pub fn is_filtered(&self) -> bool {
        [&self.kind, &self.outcome, &self.model, &self.age].iter().any(|filter| !filter.is_empty())
    }

    /// The address with this view.
    pub fn on(&self, address: &str) -> String {
        let Self { kind, outcome, model, age, sort } = self;
        let all = [("kind", kind), ("outcome", outcome), ("model", model), ("age", age), ("sort", sort)];
        let given = all.into_iter().filter(|(_, value)| !value.is_empty());
        given.fold(address.into(), |address, (name, value)| links::with(&address, name, value))
    }
}
