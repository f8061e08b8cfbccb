"""The pages of the manual: their fenced blocks, headings and links, and running their SQL."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from support.programs import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

FENCE = re.compile(r"^(?P<fence> *`{3,})(?P<language>\w*)[^\n]*\n(?P<body>.*?)^(?P=fence) *$", re.M | re.S)
FAILS = re.compile(r"<!-- fails: (\w{5}) -->\s*\Z")
MARK = "@@next-example@@"
ERROR = re.compile(r"^ERROR:  (\w{5}): (.*?)^(?:[A-Z]+ NAME|LOCATION):", re.M | re.S)


@dataclass
class Example:
    line: int
    sql: str
    sqlstate: str | None
    output: str | None


def examples(text: str) -> list[Example]:
    found = []
    for block, following in pairwise([*FENCE.finditer(text), None]):
        if block["language"] != "sql":
            continue
        before = text[: block.start()]
        fails = FAILS.search(before)
        output = None
        if following and following["language"] == "text" and text[block.end() : following.start()].isspace():
            indent = following["fence"].rstrip("`")
            output = re.sub(f"(?m)^{indent}", "", following["body"])
        found.append(Example(before.count("\n") + 1, block["body"], fails[1] if fails else None, output))
    return found


def matches(expected: str, got: str) -> bool:
    pattern = ".*".join(map(re.escape, expected.rstrip("\n").split("…")))
    return re.fullmatch(pattern, got.rstrip("\n")) is not None


def fault_of(example: Example, printed: str, messages: str) -> str | None:
    error = ERROR.search(messages)
    if example.sqlstate != (error and error[1]):
        return f"should {f'fail with {example.sqlstate}' if example.sqlstate else 'succeed'}, but gave:\n{messages}"
    acceptable = [printed, f"{printed}ERROR:  {error[2]}"] if error else [printed]
    if example.output is not None and not any(matches(example.output, output) for output in acceptable):
        return f"should print:\n{example.output}but printed:\n{acceptable[-1]}"
    return None


def faults(text: str, psql: Sequence[str] = ("psql",), env: Mapping[str, str] | None = None) -> list[str]:
    """Runs a page, and describes each example that does not do what the page says."""
    blocks = examples(text)
    script = "".join(
        f"\\set ON_ERROR_STOP {'off' if block.sqlstate else 'on'}\n{block.sql};\n\\echo {MARK}\n\\warn {MARK}\n"
        for block in blocks
    )
    options = ["--no-psqlrc", "-qAt", "--set=VERBOSITY=verbose", "--set=SHOW_CONTEXT=never"]
    done = run(*psql, *options, input=script, env=env, check=False, cwd=ROOT)
    outcomes = zip(blocks, done.stdout.split(f"{MARK}\n"), done.stderr.split(f"{MARK}\n"), strict=False)
    found = [
        f"line {block.line}:\n{block.sql}{fault}"
        for block, printed, messages in outcomes
        if (fault := fault_of(block, printed, messages))
    ]
    if not found and done.stdout.count(MARK) != len(blocks):
        return [f"psql stopped before the end of the page:\n{done.stderr}"]
    return found


def database_kind(page: Path) -> str:
    """The name of the fixture whose database the page starts from."""
    marked = re.search(r"<!-- database: (\w+) -->", page.read_text())
    return marked[1] if marked else "db"


def prose(text: str) -> str:
    return FENCE.sub("", text)


def anchors(text: str) -> set[str]:
    """The anchors that GitHub gives a page's headings."""
    titles = re.findall(r"^#{1,6} +(.+?) *$", prose(text), re.M)
    plain = (re.sub(r"\]\([^)]*\)", "", title).lower() for title in titles)
    slugs = Counter(re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in plain)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def relative_links(text: str) -> list[str]:
    outside_code = re.sub(r"`[^`\n]*`", "", prose(text))
    found = re.findall(r'\]\(([^)\s]+)[^)]*\)|(?:src|srcset|href)="([^"]+)"|^\[[^\]]+\]: +(\S+)', outside_code, re.M)
    return [link for link in map("".join, found) if not re.match(r"[a-z]+:", link)]
