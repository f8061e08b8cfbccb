//! Whether each event has the content that its hash promises, and none from before an erasure.

use super::row::{Row, is_lower_hex};
use crate::{
    Error, Json, Result,
    interrupt::Cancellable,
    journal::{
        Content, Entry, HoldDetail, Problem, ProposalDetail,
        content::{
            Amended, Answered, Corrected, Decided, Described, HoldPlaced, HoldReleased, Preserved, Proposed, Reviewed,
        },
        kind,
    },
    json::exact,
    text::quoted,
};

/// Only a later row can tell whether content should be there or be gone, so both lists wait for an erasure or the end.
#[derive(Default)]
pub(super) struct Contents {
    /// The events since the last erasure that came with their content.
    present: Vec<i64>,
    /// Those that came without it.
    absent: Vec<i64>,
    pub count: usize,
    pub erased: usize,
}

impl Contents {
    pub fn check(&mut self, row: &mut Row, content: Option<&Content>) {
        let Some(promised) = (row.format > 1).then(|| row.entry.content_hash()).flatten() else {
            if content.is_some() {
                row.report(Problem::CONTENT_STRAY, "has content, but no contentHash");
            }
            return;
        };
        if !is_lower_hex(&promised, 64) {
            row.invalid("has a malformed detail: its contentHash is not 64 lower-case hex digits");
        }
        self.count += 1;
        let Some(content) = content else { return self.absent.push(row.entry.seq) };
        self.present.push(row.entry.seq);
        if content.hash().to_string() != promised {
            row.report(Problem::CONTENT_CHANGED, "has content that does not match its contentHash");
        } else if let Err(error) = check_shape(row.entry, content) {
            row.report(Problem::CONTENT_INVALID, format_args!("has {error}"));
        }
    }

    pub fn erase(&mut self, row: &mut Row) {
        for seq in self.present.drain(..).cancellable() {
            row.report(
                Problem::CONTENT_STRAY,
                format_args!("erased the case, but the content of seq {seq} is still there"),
            );
        }
        self.absent.clear();
        self.erased = self.count;
    }

    pub fn missing(&self) -> impl Iterator<Item = Problem> {
        let detail = |seq| format!("the content of seq {seq} is missing, and no erasure accounts for it");
        self.absent.iter().cancellable().map(move |seq| Problem::new(Problem::CONTENT_MISSING, detail(seq)))
    }
}

fn check_shape(entry: &Entry, content: &Content) -> Result<()> {
    const WHAT: &str = "content";
    let require = |is_sound: bool, fault: &str| match is_sound {
        true => Ok(()),
        false => Err(Error::Invalid(format!("malformed {WHAT}: {fault}"))),
    };
    let require_its_hold = |reference: &str| {
        let is_it =
            entry.detail.decode("detail").is_ok_and(|detail: HoldDetail| detail.hold == HoldDetail::key(reference));
        require(is_it, &format!("the ref {} is not that of the event's hold", quoted(reference)))
    };
    let require_terms = |detail: &Json| require(detail.is_null() || detail.is_object(), "its detail is not an object");
    require(is_lower_hex(&content.salt, 32), "its salt is not 32 lower-case hex digits")?;
    let text = content.value.as_str();
    match entry.event.as_str() {
        kind::DECISION_RECORDED => exact::<Decided>(text, WHAT).map(drop),
        kind::DECISION_AMENDED => exact::<Amended>(text, WHAT).map(drop),
        kind::DECISION_REVIEWED => {
            let Reviewed { verdict, .. } = exact(text, WHAT)?;
            require(Reviewed::VERDICTS.contains(&&*verdict), "its verdict is neither upheld nor overturned")
        }
        kind::HOLD_PLACED => require_its_hold(&exact::<HoldPlaced>(text, WHAT)?.reference),
        kind::HOLD_RELEASED => require_its_hold(&exact::<HoldReleased>(text, WHAT)?.reference),
        kind::TAKEN | kind::RESTORED => {
            let Described { sources } = exact(text, WHAT)?;
            let in_order = sources.iter().cancellable().is_sorted_by(|a, b| a.reference < b.reference);
            require(in_order, "its sources are repeated or out of order")
        }
        kind::PRESERVED | kind::UNPRESERVED => exact::<Preserved>(text, WHAT).map(drop),
        kind::PROPOSED => {
            let Proposed { detail, step, .. } = exact(text, WHAT)?;
            let named = entry.detail.decode("detail").map(|detail: ProposalDetail| detail.step);
            require(named == Ok(ProposalDetail::key(&step)), "its step is not that of the event")?;
            require_terms(&detail)
        }
        kind::ANSWERED => {
            let Answered { detail, verdict, .. } = exact(text, WHAT)?;
            require(Answered::VERDICTS.contains(&&*verdict), "its verdict is neither approved nor rejected")?;
            require_terms(&detail)
        }
        kind::CORRECTED => exact::<Corrected>(text, WHAT).map(drop),
        _ => require(false, "this kind of event never has any"),
    }
}
