//! Whether an approval still holds: the state that the approver read, against a later one.

use super::{Scope, Topics, reasons_in};
use crate::{
    Error, Json,
    chunk::{Snapshot, Tree},
    diff::{Comparator, Flag, Moves, OversightDiff, State, Verdict, diff_from},
    payload::{Field, Source},
    render::{Changes, phrases},
};

/// What differs within the scope, in words. The approval holds if nothing does.
///
/// This is laxer than an assessment in two ways. The release of a hold that the approver saw is no difference, or
/// nothing could be approved on a held case. Nor is a section that neither side recorded, since the approver knew that.
pub fn differences<E: From<Error>>(
    approved: &Snapshot,
    live: &Tree,
    scope: Option<&Scope>,
    comparator: Comparator,
    describe: impl FnOnce(&[&str]) -> Result<Vec<Source>, E>,
) -> Result<Vec<String>, E> {
    let now = live.snapshot();
    let (a, b) = (State::Chunked(approved), State::Chunked(&now));
    let unchanged = Json::parse(r#"{"changed": false}"#)?;
    let compare_hosts = |a: &Json, b: &Json| if a == b { Some(unchanged.clone()) } else { comparator(a, b) };
    let mut diff = diff_from(a, b, Moves::between(a, b)?, (None, None), &compare_hosts)?;
    diff.oversight.iter_mut().for_each(overlook_releases);
    diff.describe_sources(describe)?;

    // The agent chose the scope, and a misspelled entry would bind the approval to nothing. So if an entry matches
    // nothing and was not expected to be absent, the whole case counts.
    let topics = Topics::of(live.payload());
    if let Some(scope) = scope
        && scope.unmatched(&topics, &diff)?.iter().all(|entry| entry.may_be_absent)
    {
        diff = scope.narrow(&diff, &topics)?;
    }
    let gaps = diff.flags().filter(|flag| [approved, &now].iter().any(|side| side.records(field_of(*flag))));
    let mut found = reasons_in(Changes::of(&diff).moved(), gaps.map(|flag| phrases::flag(flag).to_owned()));
    if found.is_empty() && diff.verdict_of_contents() == Verdict::Changed {
        found.push("The case has changed".into());
    }
    Ok(found)
}

fn overlook_releases(oversight: &mut OversightDiff) {
    if !oversight.holds_added.is_empty() || oversight.holds_placed != 0 {
        return;
    }
    // A hold denies autonomy, so its release may give that back.
    if oversight.released {
        oversight.autonomy_to = oversight.autonomy_from;
    }
    (oversight.held_to, oversight.released) = (oversight.held_from, false);
    oversight.holds_removed.clear();
}

fn field_of(flag: Flag) -> Field {
    match flag {
        Flag::Oversight => Field::Oversight,
        Flag::Unknowns => Field::Findings,
        Flag::Obligations => Field::Obligations,
        Flag::Relations => Field::Relations,
        Flag::Sources => Field::SourceRefs,
        Flag::Meta => Field::Meta,
        Flag::Host => Field::Host,
    }
}
