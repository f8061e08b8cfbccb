//! What the page leads with, and how it shows what is gone or too long.

use credence_core::{Hash, journal::kind};
use credence_report::Bounds;
use serde_json::{Value, json};

use crate::{
    journal::{claim, decision, source},
    support::*,
};

/// A refusal by a model, on a payslip, with a question open and an earlier hold. Users wrote `word` everywhere.
fn refusal(word: &str) -> Journal {
    let (mut journal, reference) = (Journal::default(), format!("source:{}", Hash::of(b"payslip")));
    let mut income = claim("a", "income", 100.into());
    (income["sources"], income["detail"]) = (json!([reference]), json!({"quote": word}));
    let finding = json!({"ref": "f", "kind": "unknown", "subject": null, "key": null, "summary": word});
    let fields = json!({"claims": [income], "sourceRefs": [reference], "findings": [finding], "meta": {"model": word}});
    let mut payslip = source(&reference);
    payslip["meta"] = json!({"revision": word});
    let state = state(0, 0, fields);
    journal.freeze_describing(&state, Some(json!([payslip])));
    journal.place("h");
    journal.release("h");
    let content = json!({"outcome": format!("refused {word}"), "row": {word: word}, "scope": [{"subject": word}]});
    journal.append_with(kind::DECISION_RECORDED, Some(state.id()), decision(json!({})), content);
    journal.amend(4, word);
    journal.append_with(kind::PRESERVED, None, json!({}), json!({"reason": word}));
    journal
}

#[test]
fn it_leads_with_the_outcome_the_model_the_documents_and_the_unknowns() {
    assert_says(
        &refusal("x").text("lead"),
        &[
            "What was decided refused x",
            "Model x",
            "Documents payslip s3://loans/7/payslip.pdf (revision x)",
            "Unknown then x",
        ],
    );
}

#[test]
fn an_amended_outcome_is_shown_beside_the_original() {
    let mut journal = Journal::default();
    let seq = journal.approve(&plain(1));
    journal.amend(seq, "refused");
    assert_says(&journal.text("lead"), &["approved", "Amended", "by role agent: outcome: approved → refused"]);
}

#[test]
fn a_preservation_is_shown_while_it_lasts() {
    let mut journal = refusal("complaint");
    assert_says(&journal.text("preservation"), &["preserved against erasure", "by role agent: complaint"]);
    journal.append_with(kind::UNPRESERVED, None, json!({}), json!({"reason": "settled"}));
    assert!(!journal.page(BOUNDS).contains("id=\"preservation\""));
    assert_says(&journal.text("timeline"), &["reason: complaint", "no longer preserved", "reason: settled"]);
}

#[test]
fn erased_content_is_shown_as_erased_and_format_1_as_not_recorded() {
    let mut journal = refusal("secret");
    journal.append_with(kind::UNPRESERVED, None, json!({}), json!({"reason": "secret"}));
    journal.erase();
    assert!(!journal.page(BOUNDS).contains("secret"));
    assert_says(&journal.text("lead"), &["Outcome erased", "Model erased", "columns erased", "Snapshot erased"]);
    assert_says(&Journal::sample().text("lead"), &["Outcome not recorded", "Model not recorded"]);
}

#[test]
fn users_text_is_never_markup() {
    let page = refusal("<img src=x>\u{202e}").page(BOUNDS);
    assert!(page.matches("&#60;img src=x&#62;").count() > 10);
    assert!(!page.contains("<img") && !page.contains('\u{202e}'));
}

#[test]
fn the_timeline_lists_every_freeze_and_says_which_it_compares() {
    let mut journal = Journal::default();
    for income in [1, 2, 3, 4, 2] {
        journal.freeze(&plain(income));
    }
    journal.guarded(&plain(5), "approved", json!({}), Value::Null);
    let timeline = |max_freezes| text(&journal.page(Bounds { max_freezes, ..BOUNDS }), "timeline");
    assert_says(&timeline(2), &["only for the latest 2 freezes", "event 1 Frozen", "income: 4 → 2", "income: 2 → 5"]);
    assert_eq!([0, 2, 5].map(|most| timeline(most).matches("Answer to").count()), [0, 2, 5]);
    assert!(!timeline(5).contains("only for the latest"));
}
