//! One case: what is believed, unknown and owed now, its decisions, its holds and its timeline.

use std::collections::HashMap;

use credence_core::{excerpt::Question, payload::Autonomy};
use credence_report::{
    decision::DecisionView,
    extract::Extract,
    knowledge::Knowledge,
    timeline::{MOST_LINES, Moment},
};

use super::{desk::Desk, prelude::*};

#[derive(Template)]
#[template(path = "case.html")]
struct CasePage<'a> {
    frame: Frame,
    desk: Desk,
    knowledge: Known<Knowledge>,
    /// The `seq` and the outcome of each proposal that waits.
    proposals: Known<Vec<(i64, String)>>,
    /// This and the timeline have the latest first.
    decisions: Known<Listing<DecisionView<'a>>>,
    standings: Known<HashMap<i64, Standing>>,
    timeline: Known<Listing<Moment>>,
}

impl CasePage<'_> {
    fn has_more(&self) -> bool {
        self.knowledge.as_ref().is_ok_and(Knowledge::is_cut) || self.timeline.as_ref().is_ok_and(|it| it.more > 0)
    }

    /// The address at which the person corrects an item of this kind, which still lacks the item's handle. Empty if
    /// they may not correct it.
    fn change(&self, kind: &str) -> String {
        if self.desk.may_correct {
            format!("{}&{kind}=", links::of("correct", self.desk.case_id()))
        } else {
            String::new()
        }
    }
}

/// Each part may fail by itself, since a person must be able to hold a case whose ledger or record is damaged.
pub async fn show(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Result<Response, Trouble> {
    let (db, most) = (visit.begin(Mode::Read).await?, subject.most());
    let (frame, desk) = Desk::read(&visit, &db, &subject).await?;
    let case_id = desk.case_id();
    let knowledge =
        db.attempt(async { reading::knowledge(&db, borrowed(&desk.live)?, &db.access.now, most).await }).await?;
    let waiting = "SELECT seq, outcome FROM credence.waiting_proposals($1) ORDER BY seq";
    let proposals = db.attempt(db.rows(waiting, &[case_id])).await?;
    let proposals = proposals.map(|rows| rows.iter().map(|row| (row.get(0), row.get(1))).collect());
    let extract = db.attempt(reading::ask(&db, case_id, Question::Latest(most as i64))).await?.map(Extract::of);
    let seqs = extract.iter().flat_map(|it| &it.excerpt.decisions).map(|decision| decision.seq).collect();
    let standings = db.attempt(reading::standings(&db, case_id, seqs)).await?;
    let timeline = db.attempt(async { timeline(&db, borrowed(&extract)?).await }).await?;
    let decisions = borrowed(&extract).map(|extract| Listing {
        shown: extract.decisions().into_iter().rev().collect(),
        more: extract.excerpt.earlier_decisions,
    });
    drop(db);
    render(CasePage { frame, desk, knowledge, proposals, decisions, standings, timeline })
}

async fn timeline(db: &Transaction, extract: &Extract) -> Known<Listing<Moment>> {
    let mut steps = HashMap::<_, Vec<_>>::new();
    for (from, to) in extract.steps() {
        let changes = reading::compare(db, &from.to_string(), Some(&to.to_string()), MOST_LINES).await?;
        steps.entry((from, to)).or_default().push(changes);
    }
    let moments = extract.moments(|from, to| steps.get_mut(&(from, to))?.pop())?;
    Ok(Listing { shown: moments.into_iter().rev().collect(), more: extract.excerpt.first as usize - 1 })
}
