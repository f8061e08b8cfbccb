//! The form for one correction of a case.

use credence_core::{
    payload::Claim,
    render::{
        Contrast, Names,
        phrases::{self, Phrase},
    },
};

use super::{
    desk::Desk,
    prelude::*,
    said::{self, Said},
};
use crate::console::{actions::Target, editor, subject::Addition};

#[derive(Template)]
#[template(path = "correct.html")]
struct CorrectPage {
    frame: Frame,
    desk: Desk,
    said: Known<Listing<Said>>,
    /// None if it is no longer in force.
    target: Option<Target>,
    /// The value of a claim, and then those of its rivals.
    values: Vec<(Line, &'static str)>,
    /// The claim's documents and detail.
    support: Vec<Line>,
}

fn in_words(item: &&impl Phrase) -> Line {
    item.phrase(&Contrast::default(), &Names::default())
}

pub async fn show(Extension(visit): Extension<Visit>, Query(subject): Query<Subject>) -> Result<Response, Trouble> {
    let db = visit.begin(Mode::Read).await?;
    let (frame, desk) = Desk::read(&visit, &db, &subject).await?;
    let said = said::in_case(&db, desk.case_id(), 0, desk.most).await?;
    let target = Target::find(&subject, borrowed(&desk.live)?)?;
    let (mut values, mut support) = (Vec::new(), Vec::new());
    if let Some(Target::Claim(claim, rivals)) = &target {
        let all = || [claim].into_iter().chain(rivals);
        let contrast = Contrast::of(all().map(|it| it.value.as_str()));
        values.extend(all().map(|it: &Claim| (contrast.value(&it.value), it.status.name())));
        let refs = claim.sources.clone().unwrap_or_default();
        let labels = reading::labels(&db, desk.case_id(), refs.clone()).await?;
        let names = Names::of_documents(&labels);
        support
            .extend(refs.iter().map(|reference| names.document(reference)).chain(claim.detail.iter().map(Line::value)));
    }
    render(CorrectPage { frame, desk, said, target, values, support })
}
