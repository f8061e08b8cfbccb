//! Wherever the words show a before and an after, a reader can see where they differ.

use credence_core::{
    render::{Contrast, render},
    text::plain,
};
use proptest::{collection::vec, sample::select};
use serde_json::{Value, json};

use crate::support::*;

fn spelled(a: &str, b: &str) -> [String; 2] {
    let contrast = Contrast::of([a, b]);
    [a, b].map(|text| contrast.text(text).to_string())
}

#[test]
fn unusual_spaces_and_invisible_characters_are_always_escaped() {
    assert_eq!(plain("a\u{a0}b\u{2009}c\u{3000}d\u{ad}e\u{2060}"), r"a\u00a0b\u2009c\u3000d\u00ade\u2060");
    assert_eq!(plain("a\u{200d}b\u{fe0f}\u{3164}\u{e0041}"), r"a\u200db\ufe0f\u3164\udb40\udc41");
    assert_eq!(plain("क\u{200d}\u{200d}"), "क\u{200d}\\u200d");
}

#[test]
fn ordinary_text_stays_readable() {
    let texts = [
        "किताब",
        "कीमत",
        "ไม่ใช่",
        "ไม้ใช่",
        "می\u{200c}خواهم",
        "👩\u{200d}👩\u{200d}👧",
        "❤\u{fe0f}\u{200d}🔥",
        "1\u{fe0f}\u{20e3}",
        "Jose\u{301}",
        "Jose",
        "Josè",
        "Москва",
        r"C:\new",
        "flat 1 of 10",
        "flat l of lO",
    ];
    let contrast = Contrast::of(texts);
    assert_eq!(texts.map(|text| contrast.text(text).to_string()), texts);
}

#[test]
fn only_the_characters_that_make_the_difference_are_escaped() {
    for (a, b, expected) in [
        ("José Müller", "Jose\u{301} Müller", [r"Jos\u00e9 Müller", r"Jose\u0301 Müller"]),
        ("Acme", "\u{410}cme", ["Acme", r"\u0410cme"]),
        ("a Müller a", "\u{430} Müller \u{430}", ["a Müller a", r"\u0430 Müller \u0430"]),
        ("-5", "\u{2212}5", ["-5", r"\u22125"]),
        ("12", "\u{ff11}2", ["12", r"\uff112"]),
        ("Acme Ltd", "Acme Ltd ", ["Acme Ltd", r"Acme Ltd\u0020"]),
        ("a b", "a  b", ["a b", r"a \u0020b"]),
        ("a\nb", r"a\nb", [r"a\nb", r"a\u005cnb"]),
        ("❤", "❤\u{fe0f}", ["❤", r"❤\ufe0f"]),
        ("ไม่", "ไม่\u{e48}", ["ไม่", r"ไม่\u0e48"]),
        ("q\u{323}\u{307}", "q\u{307}\u{323}", [r"q\u0323\u0307", r"q\u0307\u0323"]),
        ("a\u{430}", "\u{430}a", [r"a\u0430", r"\u0430a"]),
    ] {
        assert_eq!(spelled(a, b), expected);
    }
}

#[test]
fn a_long_text_shows_the_first_and_last_place_where_it_differs() {
    let long = |score, end| format!("Report {0} scored {score} {0} {end} {0}", "é".repeat(5000));
    let [a, b] = spelled(&long(710, "approve"), &long(410, "refuse"));
    assert!(a.starts_with("Report é") && a.contains("é scored 710 é") && a.contains("é approve é"), "{a}");
    assert!(b.contains("é scored 410 é") && b.contains("é refuse é") && b.contains("bytes, sha256"), "{b}");
    assert!(a.chars().count() < 400);
    let [_, b] = spelled(&long(710, "Acme"), &long(710, "\u{410}cme"));
    assert!(b.contains(r"é \u0410cme é"), "{b}");
}

#[test]
fn different_texts_are_never_spelled_the_same() {
    let long = "x".repeat(399);
    let pieces = ["a", "\u{430}", "é", "e\u{301}", " ", "\u{a0}", "\n", "\\", "n", "u00a0", "\u{200d}", "…", &long];
    let text = vec(select(pieces.map(String::from).to_vec()), 0..4);
    for_all(1000, vec(text, 2..12), |texts| {
        let texts: Vec<String> = texts.iter().map(|pieces| pieces.concat()).collect();
        let contrast = Contrast::of(texts.iter().map(String::as_str));
        for (a, b) in texts.iter().flat_map(|a| texts.iter().map(move |b| (a, b))) {
            assert_eq!(contrast.text(a).to_string() == contrast.text(b).to_string(), a == b, "{a:?} and {b:?}");
        }
    });
}

/// Cases that each have the text in one place. An item's ref is `reference`.
fn places(text: &str, reference: &str) -> Vec<Value> {
    let about = |subject, key| json!({"ref": reference, "subject": subject, "key": key, "value": 1, "status": "assumed", "sources": []});
    let mut held = oversight(1, &[reference]);
    held["holds"][0]["reason"] = text.into();
    let mut blocked = oversight(1, &["h"]);
    blocked["blockers"] = json!([text]);
    let note = |reference: &str, value: Value, status| claim(reference, "note", value, status);
    let tie = (0..20).map(|n| note(&format!("t{n}"), json!(format!("{n:040}")), "reported"));
    vec![
        json!({"claims": [note(reference, json!(text), "reported")]}),
        json!({"claims": [note(reference, json!({"text": text}), "assumed"), note("best", json!(1), "verified")]}),
        json!({"claims": tie.chain([note(reference, json!(text), "reported")]).collect::<Vec<_>>()}),
        json!({"claims": [about(text, "k")]}),
        json!({"claims": [about("s", text)]}),
        json!({"findings": [{"ref": reference, "kind": null, "subject": null, "key": null, "summary": text}]}),
        json!({"obligations": [{"ref": reference, "description": "sign", "owedBy": text, "dueAt": null}]}),
        json!({"relations": [{"ref": reference, "kind": "doubts", "from": text, "to": "x"}]}),
        json!({"sourceRefs": [text]}),
        json!({"oversight": held}),
        json!({"oversight": blocked}),
        json!({"meta": {"prompt": text}}),
        json!({"meta": {text: 1}}),
    ]
}

#[test]
fn the_difference_shows_in_every_place_whether_an_item_is_amended_or_replaced() {
    let long = |score| format!("{} scored {score}", "x".repeat(500));
    for (before, after, shown) in [
        ("Acme Ltd", "Acme\u{a0}Ltd", ["Acme Ltd", r"Acme\u00a0Ltd"]),
        ("José", "Jose\u{301}", [r"Jos\u00e9", r"Jose\u0301"]),
        ("Acme", "\u{410}cme", ["Acme", r"\u0410cme"]),
        (&long(710), &long(410), ["scored 710", "scored 410"]),
    ] {
        for reference in ["a", "b"] {
            for (a, b) in places(before, "a").into_iter().zip(places(after, reference)) {
                let words = render(&diff_of(a, b));
                assert!(shown.iter().all(|spelling| words.contains(spelling)), "wanted {shown:?} in {words}");
            }
        }
    }
}

#[test]
fn items_that_differ_in_what_the_words_leave_out_are_told_apart() {
    let unknown = |reference, kind: Option<&str>| json!({"findings": [{"ref": reference, "kind": kind, "subject": null, "key": null, "summary": "Debts?"}]});
    let words = render(&diff_of(unknown("a", None), unknown("b", None)));
    assert!(words.contains("Opened: Debts? (ref b)") && words.contains("Closed: Debts? (ref a)"), "{words}");
    let words = render(&diff_of(unknown("a", None), unknown("a", Some("unknown"))));
    assert!(words.contains(r#""kind":null"#) && words.contains(r#""kind":"unknown""#), "{words}");
    let about = |subject, key| json!({"claims": [{"ref": "r", "subject": subject, "key": key, "value": 1, "status": "assumed", "sources": []}]});
    let words = render(&diff_of(about("a / b", "c"), about("a", "b / c")));
    assert!(words.contains(r#""a / b" / c"#) && words.contains(r#"a / "b / c""#), "{words}");
}
