"""The troubleshooting page quotes messages as the extension words them."""

import re

from support import ROOT


def test_every_quoted_message_is_in_the_source():
    ours = (ROOT / "docs/troubleshooting.md").read_text().partition("## Messages from PostgreSQL")[0]
    messages = re.findall(r"^\| `([^`]+)` \|", ours, re.M)
    files = [path for folder in ["src", "sql", "crates/core/src"] for path in (ROOT / folder).rglob("*.*")]
    source = "".join(path.read_text() for path in files)
    assert len(messages) > 20
    assert [message for message in messages if not all(part.strip() in source for part in message.split("…"))] == []
