"""Writes the script behind ALTER EXTENSION … UPDATE, so that no definition is kept by hand in two places.

The script is sql/update/before.sql, then each statement of the install script that the last release did not have, then
sql/update/after.sql. A changed function or view replaces the old one, and a function that is gone is dropped. A
changed table is left to before.sql. Both files can take in a file of the install script with a line `\\i FILE`, and
`:replaced_views` stands for an array of the views that are replaced.
"""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASED = "0.2.0"
RELEASED_SCRIPT = ROOT / f"tests/fixtures/format-2/credence_snapshots--{RELEASED}.sql"

COMMENT = r"--[^\n]*|/\*.*?\*/"
QUOTED = r"""'[^']*'|"[^"]*"|(?P<tag>\$[a-z]*\$).*?(?P=tag)"""
STATEMENT = re.compile(rf"(?:\s|{COMMENT})*+(?P<text>(?:{COMMENT}|{QUOTED}|[^;])++;)", re.S)


def statements(script: str) -> list[str]:
    return [found["text"] for found in STATEMENT.finditer(script)]


def install_script() -> str:
    files = re.findall(r'extension_sql_file!\(\s*"\.\./([^"]+)"', (ROOT / "src/lib.rs").read_text())
    return "\n".join((ROOT / file).read_text() for file in files)


def hand_written(name: str) -> str:
    script = (ROOT / f"sql/update/{name}.sql").read_text()
    return re.sub(r"^\\i (.+)$", lambda found: (ROOT / found[1]).read_text(), script, flags=re.M)


def changes(done: list[str]) -> list[str]:
    released = statements(RELEASED_SCRIPT.read_text())
    released_tables = tuple(old.split("(")[0] for old in released if old.startswith("CREATE TABLE"))
    present = statements(install_script())
    new = [text for text in present if text not in released and text not in done]
    released_heads = {head(old) for old in released}
    gone = sorted(name for name in released_heads - {head(text) for text in present} if name and "FUNCTION" in name)
    drops = [f"DROP {name};" for name in gone]
    # Only a released object is replaced: a new one must not overwrite what a user has made under its name.
    return [drop for drop in drops if drop not in done] + [
        text.replace("CREATE", "CREATE OR REPLACE", 1) if head(text) in released_heads - {None} else text
        for text in new
        if not text.startswith(released_tables)
    ]


def head(statement: str) -> str | None:
    """What names a function or a view: for a function, its arguments too, without their defaults."""
    found = re.match(r"CREATE (VIEW \S+|FUNCTION .*?\)\s+(?=RETURNS|LANGUAGE))", statement, re.S)
    return re.sub(r" DEFAULT [^,)]+", "", " ".join(found[1].split())) if found else None


def main() -> None:
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    target = ROOT / f"sql/credence_snapshots--{RELEASED}--{version}.sql"
    before, after = hand_written("before"), hand_written("after")
    heading = "-- Written by scripts/update-script from the other files in sql/. Edit those, and run it again.\n"
    script = "\n".join([heading, before, *(f"{text}\n" for text in changes(statements(before + after))), after])
    views = re.findall(r"^CREATE OR REPLACE VIEW (\S+)", script, flags=re.M)
    script = script.replace(":replaced_views", f"'{{{', '.join(views)}}}'")
    if sys.argv[1:] != ["--check"]:
        target.write_text(script)
    elif not target.exists() or target.read_text() != script:
        sys.exit(f"error: {target.relative_to(ROOT)} is out of date; run scripts/update-script")


if __name__ == "__main__":
    main()
