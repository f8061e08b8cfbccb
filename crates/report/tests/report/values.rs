//! Two values that differ never read the same on a page.

use credence_core::{Json, render::Contrast};
use credence_report::html;
use serde_json::{Value, json};

/// The markup without what a reader cannot see or count: invisible characters, and the kind and number of spaces.
fn as_seen(html: &str) -> String {
    let visible =
        html.replace(['\u{200b}', '\u{200e}', '\u{ad}'], "").replace("<b dir=\"auto\">", "").replace("</b>", "");
    visible.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_pair_of_near_misses_is_told_apart() {
    let texts = [
        "",
        " ",
        "a",
        "a ",
        "a b",
        "a  b",
        "a\u{3000}b",
        "a\nb",
        "a\r\nb",
        "a\tb",
        "a\\nb",
        "a\u{200b} b",
        "a\u{ad}",
        "\u{200e}a",
        "7",
        "7\u{200b}",
        "“7”",
        "true",
        "null",
        "[]",
        "(no value)",
        "\u{200b}",
        "a\\u3000b",
        "7.0",
    ];
    let plain = texts.map(Value::from).into_iter().chain([json!(7), json!(true), Value::Null, json!([]), json!({})]);
    let nested = |it: Value| [json!({"k": it}), json!([it]), json!([{"k": it, "z": null}]), it];
    let named = texts.map(|name| json!({name: 1}));
    let values = Vec::from_iter(plain.flat_map(nested).chain(named).map(|it| Json::parse(&it.to_string()).unwrap()));
    for (place, a) in values.iter().enumerate() {
        for b in values[..place].iter().filter(|b| *b != a) {
            let contrast = Contrast::of([a.as_str(), b.as_str()]);
            let [left, right] = [a, b].map(|value| as_seen(&html::words(&contrast.value(value)).0));
            assert_ne!(left, right, "{a:?} and {b:?}");
        }
    }
}
