"""credence_archive: which cases it has, and where each bundle ends."""

import json

import pytest

from support import Client, cases, format_1


def digest(db: Client) -> dict:
    return db.one("SELECT credence_digest()")


def archive(db: Client, digest: dict, since: dict | None = None) -> list[str]:
    return db.column("SELECT credence_archive(%s::jsonb, %s::jsonb)", digest, since)


def case_ids(lines: list[str]) -> list[str]:
    return [line["header"]["caseId"] for line in map(json.loads, lines) if "header" in line]


def export(db: Client, case: str) -> list[str]:
    return db.column("SELECT credence_export(%s)", case)


def test_it_is_a_header_and_then_the_export_of_each_case(db, loan):
    header = '{"archive":{"cases":2,"since":false,"version":1}}'
    assert archive(db, digest(db)) == [header, *export(db, "c"), *export(db, "other")]


def test_it_has_only_the_cases_that_moved(db, loan):
    start = digest(db)
    assert archive(db, start, start) == ['{"archive":{"cases":0,"since":true,"version":1}}']
    db.freeze("other")
    db.freeze(db.add_case("new"))
    db.run("DELETE FROM ledger.cases WHERE case_id = 'new'")
    assert case_ids(archive(db, digest(db), start)) == ["new", "other"]


@pytest.mark.parametrize("is_of_format_1", [False, True])
def test_later_events_and_a_later_format_do_not_change_it(db, loan, is_of_format_1):
    if is_of_format_1:
        format_1.rewrite_history(db)
    end = digest(db)
    before = archive(db, end)
    db.hold()
    db.freeze(db.add_case("new"))
    db.run("SELECT credence_snapshot('c', meta => jsonb_build_object('n', n)) FROM generate_series(1, 1100) AS n")
    assert archive(db, end) == before


def test_a_case_that_was_erased_since_goes_on_to_its_erasure_and_no_further(db, loan):
    end = digest(db)
    db.freeze()
    db.run("SELECT credence_erase('c', 'asked to')")
    erased = export(db, "c")
    db.freeze()
    assert archive(db, end)[1:] == [*erased, *export(db, "other")]


def test_it_reads_at_one_instant_and_a_case_at_a_time(db, loan):
    end = digest(db)
    whole = archive(db, end)
    with db.transaction():
        db.run("DECLARE lines CURSOR FOR SELECT credence_archive(credence_digest())")
        start = db.column("FETCH 2 FROM lines")
        db.connect().run("SELECT credence_erase('other', 'asked to')")
        assert start + db.column("FETCH ALL FROM lines") == whole


def test_lines_arrive_before_later_cases_are_read(db, loan, superuser):
    superuser.run("UPDATE credence.chunks SET body = '' WHERE case_id = 'other'")
    with db.transaction():
        db.run("DECLARE lines CURSOR FOR SELECT credence_archive(credence_digest())")
        assert db.column(f"FETCH {1 + len(export(db, 'c'))} FROM lines")[1:] == export(db, "c")
        with db.conn.transaction(force_rollback=True):
            db.refuses("XX001", "FETCH ALL FROM lines")


def test_a_head_that_the_journal_lacks_is_warned_of_and_the_rest_goes_out(db, loan):
    end = digest(db)
    end["heads"][0]["hash"] = "0" * 64
    end["heads"].append({"caseId": "wiped", "seq": 3, "hash": "1" * 64})
    assert case_ids(archive(db, end)) == ["c", "other", "wiped"]
    assert [notice.split('"')[1] for notice in db.notices] == ["c", "wiped"]


def test_bad_digests_are_refused_before_any_line(db, loan):
    start, call = digest(db), "SELECT credence_archive(%s::jsonb, %s::jsonb) LIMIT 1"
    db.freeze()
    assert 'Case "c" has seq 10 in since' in db.refuses("22023", call, start, digest(db))
    assert "digest must not be NULL" in db.refuses("22023", call, None, start)
    assert "malformed digest" in db.refuses("22023", call, start, {"heads": 1})


@pytest.mark.parametrize("level", [None, "reader", "writer", "reviewer"])
def test_it_takes_an_auditor(db, loan, new_role, level):
    other = db.as_role(new_role(), level)
    other.refuses("42501", "SELECT credence_archive(%s) LIMIT 1", digest(db))
    other.refuses("42501", "SELECT credence.export_to_head('c', 9, NULL)")


def test_an_auditor_makes_it_in_a_read_only_transaction(db, loan, new_role):
    auditor = db.as_role(new_role(), "auditor")
    auditor.run("SET default_transaction_read_only = on")
    assert archive(auditor, digest(auditor)) == archive(db, digest(db))
    assert cases.problems(db) == []
