//! The core's modules import one way.

use std::{fs, path::Path};

/// A module may use only those of earlier layers.
const LAYERS: &[&[&str]] = &[
    &["interrupt", "time"],
    &["hash"],
    &["text"],
    &["error"],
    &["canonical", "id"],
    &["json"],
    &["payload"],
    &["changes", "chunk"],
    &["diff"],
    &["render"],
    &["assess"],
    &["brief", "journal"],
    &["history"],
    &["bundle", "excerpt", "reading"],
];

/// The layer of a module, or of a type that the crate's root exports.
fn layer(name: &str) -> usize {
    let module = if name == "Result" { "error".into() } else { name.to_lowercase() };
    LAYERS.iter().position(|layer| layer.contains(&&*module)).unwrap_or_else(|| panic!("{name} has no layer"))
}

/// The text of a file, or of every file in a folder.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The first name of each path that starts at `crate::`, in a `use` line or anywhere else.
fn imported(source: &str) -> Vec<String> {
    let first_name = |path: &str| path.trim_start().chars().take_while(char::is_ascii_alphanumeric).collect::<String>();
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let Some(group) = path.strip_prefix('{') else {
            names.push(first_name(path));
            continue;
        };
        let mut depth = 0;
        let members = group[..group.find(';').unwrap()].split(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        });
        names.extend(members.map(first_name).filter(|name| !name.is_empty()));
    }
    names
}

#[test]
fn nested_and_inline_imports_are_seen() {
    let source = "use crate::{\n    Hash,\n    diff::{Diff, State},\n    text,\n};\nfn f() { crate::chunk::g(a, b); }";
    assert_eq!(imported(source), ["Hash", "diff", "text", "chunk"]);
}

#[test]
fn a_module_imports_only_from_the_layers_below_it() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        for name in imported(&source(&path)).iter().filter(|name| *name != module) {
            assert!(layer(name) < layer(module), "{module} imports {name}");
        }
    }
}
