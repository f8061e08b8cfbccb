//! `credence show`.

use console::style;
use credence_core::{
    Json, Result,
    diff::{Labels, State, label_related_claims},
    payload::{Claim, Field, Finding, Obligation, Oversight, Payload, Relation},
    render::{
        Names,
        phrases::{self, Phrase},
    },
    text::{brief, value},
};

use crate::{
    args::Bundle,
    journal::{Selection, select},
    outcome::{Outcome, Stop},
};

pub fn run(bundle: &Bundle, id: &str, json: bool) -> std::result::Result<Outcome, Stop> {
    let Selection { journal, payloads, ids: [id] } = select(bundle, [id])?;
    let payload = &payloads[&id];
    Ok(if json {
        Outcome::lines([payload.canonical()])
    } else {
        Outcome::lines(in_words(payload, &journal.source_labels())?)
    })
}

fn in_words(payload: &Payload, documents: &Labels) -> Result<Vec<String>> {
    let state = State::Whole(payload);
    let claims: Vec<Claim> = state.list(Field::Claims)?.unwrap_or_default();
    let relations: Option<Vec<Relation>> = state.list(Field::Relations)?;
    let related = label_related_claims(&claims, relations.as_deref().unwrap_or_default());
    let names = Names::new(documents, &related);
    // The whole ref is printed, so that it can be looked up in `credence_reports.decision_sources`.
    let source = |reference: &String| match documents.contains_key(reference) {
        true => format!("{}, ref {}", names.document(reference), brief(reference)),
        false => brief(reference).into(),
    };
    let meta = state.value::<Json>(Field::Meta)?.map(|meta| meta.members().into_iter().collect());
    let sections = [
        ("Oversight", state.value(Field::Oversight)?.as_ref().map(oversight)),
        ("Claims", phrased(Some(claims), &names)),
        ("Unknowns", phrased::<Finding>(state.list(Field::Findings)?, &names)),
        ("Obligations", phrased::<Obligation>(state.list(Field::Obligations)?, &names)),
        ("Relations", phrased(relations, &names)),
        ("Sources", each(state.list(Field::SourceRefs)?, source)),
        ("Meta", each(meta, |(key, json): &(String, Json)| format!("{}: {}", brief(key), value(json)))),
        ("Host state", each(state.list(Field::Host)?, |host: &Json| value(host).into())),
    ];
    let mut lines = vec![format!("Snapshot {} of case {}", style(payload.id()).cyan(), brief(payload.case_id()))];
    for (heading, items) in sections {
        let heading = style(heading).bold();
        lines.push(match &items {
            None => format!("{heading}: {}", style("not recorded").yellow()),
            Some(items) if items.is_empty() => format!("{heading}: none"),
            Some(_) => heading.to_string(),
        });
        lines.extend(items.iter().flatten().map(|item| format!("  {item}")));
    }
    Ok(lines)
}

fn each<T>(items: Option<Vec<T>>, phrase: impl Fn(&T) -> String) -> Option<Vec<String>> {
    items.map(|items| items.iter().map(phrase).collect())
}

fn phrased<T: Phrase>(items: Option<Vec<T>>, names: &Names) -> Option<Vec<String>> {
    items.map(|items| phrases::each(&items, names).map(|line| line.to_string()).collect())
}

fn oversight(oversight: &Oversight) -> Vec<String> {
    let mut lines: Vec<_> = oversight.holds.iter().map(|hold| format!("Held {}", phrases::hold(hold))).collect();
    lines.extend((!oversight.held).then(|| "Not held".to_owned()));
    lines.extend(oversight.blockers.iter().map(|reason| format!("Blocker: {}", brief(reason))));
    lines.push(format!("Holds ever placed: {}", oversight.hold_count));
    lines.push(format!("Autonomy: {}", oversight.autonomy.name()));
    lines
}
