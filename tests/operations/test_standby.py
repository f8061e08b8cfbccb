"""A streaming standby answers whatever only reads."""

import pytest

from support import wait_until
from support.approvals import ANSWER, PROPOSE, answer, propose, reading, shown, statuses
from support.history import assert_work_goes_on, read_everything, with_history


@pytest.fixture
def pair(new_server):
    """Clients of a primary and of its standby, which received the extension and its history by streaming."""
    server = new_server()
    standby = new_server(primary=server).connect()
    primary = with_history(server)
    catch_up(primary, standby)
    return primary, standby


def catch_up(primary, standby):
    written = primary.one("SELECT pg_current_wal_lsn()::text")
    wait_until(lambda: standby.one("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", written))


def test_a_standby_gives_the_primarys_answers(pair):
    primary, standby = pair
    assert standby.one("SELECT pg_is_in_recovery()")
    assert read_everything(standby) == read_everything(primary)


def test_a_standby_lists_what_would_expire(pair):
    primary, standby = pair
    listed = "SELECT * FROM ledger.expire(now(), 'too old')"
    assert standby.rows(listed) == primary.rows(listed) != []
    standby.refuses("25006", "SELECT ledger.expire(now(), 'too old', dry_run => false)")


def test_an_open_connection_to_a_standby_follows_holds_and_bindings(pair):
    primary, standby = pair
    reader = standby.connect("underwriting")
    assess = "SELECT credence_assess(snapshot_id) FROM approvals WHERE id = 1"
    assert reader.one(assess)["verdict"] == "stands"

    primary.hold("loan-7")
    primary.run("SELECT credence_unbind('findings')")
    catch_up(primary, standby)

    assessment = reader.one(assess)
    assert (assessment["verdict"], assessment["held"]) == ("changed", True)
    assert assessment["diff"]["unknownsIndeterminate"]
    reader.refuses("P0002", "SELECT credence_current_payload('arrears')")


@pytest.mark.parametrize("case", ["arrears", "loan-7"], ids=["unchanged", "changed"])
def test_a_freeze_on_a_standby_says_that_it_needs_the_primary(pair, case):
    _, standby = pair
    assert "primary" in standby.refuses("25006", "SELECT credence_snapshot(%s::text)", case)


def test_a_standby_shows_proposals_and_takes_none(pair):
    primary, standby = pair
    asked = propose(primary, case="loan-7")
    answer(primary, asked, case="loan-7")
    read, seq = (
        reading(primary, "loan-7"),
        primary.one("SELECT min(decision_seq) FROM credence_reports.standing WHERE case_id = 'loan-7'"),
    )
    catch_up(primary, standby)
    assert reading(standby, "loan-7") == read and statuses(standby) == ["approved"]
    assert propose(standby, case="loan-7") == asked | {"status": "approved"}
    assert standby.one("SELECT credence_may_act('loan-7', %s)", seq) is True
    standby.refuses("25006", PROPOSE, "loan-7", "another", "pay", shown(standby, "loan-7"), None, None, None)
    standby.refuses("25006", ANSWER, "loan-7", asked["proposalSeq"], "rejected", None, None, None)


def test_work_goes_on_after_promotion(pair):
    _, standby = pair
    assert standby.one("SELECT pg_promote()")
    assert_work_goes_on(standby)
