"""Every release must open what the first one wrote. These fixtures are never made again."""

import hashlib

from support import credence, exact_json
from support.history import FIXTURES, assert_verifies, assert_work_goes_on
from support.released import OLDEST, SET_FORMAT

FORMAT_1 = FIXTURES / "format-1"
BUNDLE, DIGEST = FORMAT_1 / "bundle.jsonl", FORMAT_1 / "digest.json"


def test_the_dump_restores_verifies_and_takes_new_work(restored):
    db = restored(OLDEST)
    db.run(SET_FORMAT)

    assert_verifies(db, exact_json.loads(DIGEST.read_text()))
    stored = db.rows("""SELECT payload_hash, credence_canonical(credence_payload(payload_hash))
                        FROM credence.snapshots WHERE case_id <> 'erased'""")
    assert len(stored) == 6
    for snapshot, canonical in stored:
        assert hashlib.sha256(canonical.encode()).hexdigest() == snapshot
    assert_work_goes_on(db)


def test_the_bundle_verifies_and_makes_a_report(tmp_path):
    credence("verify", BUNDLE, "--digest", DIGEST)
    credence("report", BUNDLE, "-o", tmp_path / "case.html")
    assert "payment 60" in (tmp_path / "case.html").read_text()


def test_a_change_to_the_bundle_is_still_noticed(tmp_path):
    altered = tmp_path / "altered.jsonl"
    altered.write_text(BUNDLE.read_text().replace("52000", "92000"))
    assert credence("verify", altered, check=False).returncode == 1
