"""Imports go one way: between the modules of every crate, and between the files of the install script."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from support import ROOT

SOURCES = [ROOT / "src", *sorted(ROOT.glob("crates/*/src"))]


def paths(tree):
    """Each path of a `use` tree such as `a::{b, c::d}`."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        members = [group[1] + member.strip() for member in group[2].split(",") if member.strip()]
        tree = tree[: group.start()] + ", ".join(members) + tree[group.end() :]
    return [tuple(path.split(" as ")[0].strip().split("::")) for path in tree.split(",")]


def modules_of(source):
    """The text of each module, by its path from the crate's root."""
    modules = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        modules[parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts] = re.sub(r"//.*", "", file.read_text())
    return modules


def circle_among(modules):
    """Modules of one folder that import each other in a circle, or None. A folder's own module is part of each."""

    def imports(module):
        trees = re.findall(r"\buse ([^;]+);", modules[module])
        inline = re.findall(r"\b(?:crate|super)(?:::\w+)+", re.sub(r"\buse [^;]+;", "", modules[module]))
        return [path for tree in trees + inline for path in paths(tree)]

    def origin(start, path):
        """The module that defines what the path names, through any re-exports."""
        for name in path:
            if name in ("crate", "super"):
                start = () if name == "crate" else start[:-1]
            elif (*start, name) in modules:
                start = (*start, name)
            else:
                passed_on = [own for own in imports(start) if own[-1] == name and (*start, own[0]) in modules]
                return origin(start, passed_on[0]) if passed_on else start
        return start

    needs = defaultdict(set)
    for module in modules:
        for used in (origin(module, path) for path in imports(module)):
            fork = next((depth for depth, (a, b) in enumerate(zip(module, used, strict=False), 1) if a != b), None)
            if fork:
                needs["::".join(module[:fork])].add("::".join(used[:fork]))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return set(error.args[1])
    return None


def test_a_circle_is_seen_through_groups_and_re_exports():
    modules = {(): "", ("a",): "pub use b::B;", ("a", "b"): "use crate::a::{c::{self, C}};", ("a", "c"): ""}
    assert circle_among(modules) is None
    assert circle_among(modules | {("a", "c"): "fn f() { super::B::new(); }"}) == {"a::b", "a::c"}


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source.relative_to(ROOT)))
def test_no_modules_import_each_other(source: Path):
    assert circle_among(modules_of(source)) is None


def test_no_sql_file_uses_an_object_of_a_later_one():
    files = re.findall(r'extension_sql_file!\(\s*"\.\./([^"]+)"', (ROOT / "src/lib.rs").read_text())
    # A name that a message recommends to the user is not used.
    messages = r"--.*|\b(?:HINT|DETAIL) = (?:format\()?(?:\s*'(?:[^']|'')*')+|\bIS\s+'(?:[^']|'')*'"
    texts = [re.sub(messages, "", (ROOT / file).read_text()) for file in files]
    created = {}
    for place, text in enumerate(texts):
        for name in re.findall(r"^CREATE (?:FUNCTION|VIEW|TABLE|FOREIGN TABLE) ([\w.]+)", text, flags=re.M):
            created.setdefault(name, place)
    assert len(created) > 100
    upward = {
        (files[place], name)
        for place, text in enumerate(texts)
        for name in re.findall(r"(?<=@extschema@\.)\w+|\bcredence(?:_reports)?\.\w+", text)
        if created.get(name, place) > place
    }
    assert upward == set()
