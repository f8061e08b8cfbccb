"""Forged content and hold events, in the store and in real exports."""

import pytest

from support import bundles, cases, damage, record
from support.bundles import content_of, place_of
from support.record import offline_verdicts

SEQ = "(SELECT min(seq) FROM credence.events WHERE event = '{}')".format


def rewrite(event, old, new):
    changed = f"replace(content::text, '{old}', '{new}')::jsonb"
    return f"UPDATE credence.contents SET content = {changed} WHERE seq = {SEQ(event)}"


IN_THE_STORE = {
    "changed outcome": (rewrite("decision.recorded", "declined", "approved"), "content_changed"),
    "swapped source": (rewrite("snapshot.taken", "zanzibar", "other"), "content_changed"),
    "changed releaser": (rewrite("hold.released", "duty officer", "nobody"), "content_changed"),
    "changed salt": (
        f"UPDATE credence.contents SET salt = md5('') WHERE seq = {SEQ('hold.placed')}",
        "content_changed",
    ),
    "dropped content": (f"DELETE FROM credence.contents WHERE seq = {SEQ('decision.amended')}", "content_missing"),
    "moved content": (
        f"""UPDATE credence.contents SET (salt, content) = (SELECT salt, content FROM credence.contents
                WHERE seq = {SEQ("decision.recorded")}) WHERE seq = {SEQ("decision.amended")}""",
        "content_changed",
    ),
    "planted content": (
        """INSERT INTO credence.contents SELECT case_id, max(seq), md5(''), '{"sources": []}' FROM credence.events
           WHERE event = 'snapshot.taken' GROUP BY case_id""",
        "content_stray",
    ),
    "dropped hold event": (f"DELETE FROM credence.events WHERE seq = {SEQ('hold.released')}", "event_missing"),
}


@pytest.fixture
def case(db):
    record.whole_case(db)
    return db


@pytest.fixture
def superuser(case):
    return case.connect(options="-c session_replication_role=replica")


@pytest.mark.parametrize("forgery", IN_THE_STORE)
def test_a_forgery_in_the_store_is_found_there_and_in_its_export(case, superuser, forgery, tmp_path):
    sql, problem = IN_THE_STORE[forgery]
    assert superuser.run(sql).rowcount == 1
    assert problem in damage.found(case)
    assert [code for code, _ in offline_verdicts(cases.export(case, tmp_path))] == [1, 1]


def test_forged_content_is_never_returned(case, superuser):
    superuser.run(IN_THE_STORE["changed outcome"][0])
    superuser.run(IN_THE_STORE["dropped content"][0])
    for event in ["decision.recorded", "decision.amended"]:
        case.refuses("XX001", f"SELECT credence_event_content('c', {SEQ(event)})")


def test_a_forger_who_computes_every_hash_again_is_found_by_the_digest(case, superuser):
    digest = case.one("SELECT credence_digest()")
    superuser.run(rewrite("hold.released", "duty officer", "nobody"))
    superuser.run("""UPDATE credence.events SET detail = detail || jsonb_build_object('contentHash',
                         credence_hash(jsonb_build_object('salt', salt, 'value', content)))
                     FROM credence.contents WHERE contents.seq = events.seq""")
    damage.rechain(superuser)
    assert damage.found(case) == {}
    assert list(damage.found(case, digest)) == ["history_rewritten"]


def change_the_outcome(lines):
    content_of(lines, "decision.recorded")["value"]["outcome"] = "approved"


def swap_a_source(lines):
    content_of(lines, "snapshot.taken")["value"]["sources"][0]["uri"] = "s3://loans/other.pdf"


def move_content(lines):
    a, b = place_of(lines, "decision.recorded") - 1, place_of(lines, "decision.amended") - 1
    lines[a], lines[b] = lines[b], lines[a]


def move_content_with_its_hash(lines):
    move_content(lines)
    bundles.rehash(lines, "decision.recorded"), bundles.rehash(lines, "decision.amended")


def drop_content(lines):
    del lines[place_of(lines, "decision.recorded") - 1]


def drop(event):
    def forge(lines):
        place = place_of(lines, event)
        del lines[place - 1 : place + 1]
        for line in lines:
            if "recordedSeq" in line.get("event", {}).get("entry", {}).get("detail", {}):
                line["event"]["entry"]["detail"]["recordedSeq"] -= 1

    return pytest.param(forge, id=f"drop_{event}")


@pytest.fixture
def lines(case, tmp_path):
    bundle = cases.export(case, tmp_path)
    lines = bundles.read(bundle)
    assert bundles.write(lines, tmp_path / "again.jsonl").read_text() == bundle.read_text()
    return lines


@pytest.mark.parametrize(
    "forge",
    [
        *(change_the_outcome, swap_a_source, move_content, move_content_with_its_hash, drop_content),
        *(drop("hold.placed"), drop("hold.released")),
    ],
)
def test_a_forged_export_with_new_checks_and_links_fails_without_a_digest(lines, forge, tmp_path):
    forge(lines)
    for code, words in offline_verdicts(bundles.write(lines, tmp_path / "forged.jsonl")):
        assert code == 1 and "Traceback" not in words, words


def test_an_export_whose_content_hash_was_forged_too_fails_against_the_digest(case, lines, tmp_path):
    change_the_outcome(lines)
    bundles.rehash(lines, "decision.recorded")
    forged = bundles.write(lines, tmp_path / "forged.jsonl")
    assert [code for code, _ in offline_verdicts(forged)] == [0, 0]
    assert [code for code, _ in offline_verdicts(forged, cases.save_digest(case, tmp_path))] == [1, 1]
