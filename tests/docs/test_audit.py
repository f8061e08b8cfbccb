"""The shell commands with which docs/audit.md starts."""

import re

from support import ROOT, run
from support.manual import FENCE


def test_an_auditor_exports_verifies_and_reports_on_one_case(db, new_role, tmp_path):
    set_up, export, check, output, *_ = (
        block["body"] for block in FENCE.finditer((ROOT / "docs/audit.md").read_text())
    )
    db.run(set_up)

    printed = run("bash", "-euc", export + check, env=db.as_role(new_role(), "auditor").env, cwd=tmp_path).stdout

    assert re.fullmatch(".*".join(map(re.escape, output.split("…"))), printed)
    assert "approved" in (tmp_path / "case.html").read_text()
