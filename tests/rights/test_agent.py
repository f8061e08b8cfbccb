"""The levels agent and overseer: one grant is enough, and an agent cannot get round what a person said."""

import pytest

from support.agents import (
    AGENTS_INTAKE,
    APPLY,
    HOLD,
    INTAKE,
    PAYSLIP,
    apply,
    claim,
    decide,
    decide_sql,
    everything,
    in_force,
)
from support.checks import faults
from support.loans import ISOLATION_LEVELS

VERIFIED = "key = 'income'"
NEW_CLAIM = "INSERT INTO ledger.claims (case_id, subject, key, value, status) VALUES ('c', 'applicant', 'age', '1', {})"
INCOME = "'c', 'applicant', 'income', '52000'"
ATTEMPTS = [
    NEW_CLAIM.format("'verified'"),
    NEW_CLAIM.format("' Verified\u00a0'"),
    "UPDATE ledger.claims SET status = 'verified' WHERE key = 'phone'",
    "SELECT ledger.assert_claim('c', 'applicant', 'age', '1', 'VERIFIED')",
    """SELECT ledger.apply('c', 's', '{"claims": [{"subject": "applicant", "key": "income", "value": 1,
        "status": "verified", "replace": true}]}')""",
    "MERGE INTO ledger.claims USING (SELECT) AS one ON key = 'phone' WHEN MATCHED THEN UPDATE SET status = 'verified'",
    "UPDATE ledger.bound_claims SET status = 'verified'",
    f"UPDATE ledger.claims SET status = 'assumed' WHERE {VERIFIED}",
    f"UPDATE ledger.claims SET detail = '1' WHERE {VERIFIED}",
    f"UPDATE ledger.claims SET withdrawn_at = now() WHERE {VERIFIED}",
    f"DELETE FROM ledger.claims WHERE {VERIFIED}",
    f"SELECT ledger.withdraw_claim(case_id, ref) FROM ledger.claims WHERE {VERIFIED}",
    f"""SELECT ledger.apply(case_id, 's', jsonb_build_object('withdraw', ARRAY[ref]))
        FROM ledger.claims WHERE {VERIFIED}""",
    f"SELECT ledger.assert_claim({INCOME}, 'reported')",
    f"SELECT ledger.assert_claim({INCOME}, detail => '1')",
    f"SELECT ledger.assert_claim({INCOME}, sources => ARRAY[ledger.add_source('scan', 'file:forged')])",
    "SELECT ledger.assert_claim('c', 'applicant', 'employer', '1')",
    "UPDATE ledger.claims SET withdrawn_at = NULL",
    "UPDATE ledger.evidence SET retracted_at = now()",
    "UPDATE ledger.evidence SET claim_ref = (SELECT ref FROM ledger.claims WHERE key = 'phone')",
    "DELETE FROM ledger.evidence",
    "INSERT INTO ledger.cases (case_id, autonomous) VALUES ('mine', true)",
    """SELECT ledger.apply('mine', 's', '{"open": {"autonomous": true}}')""",
    "UPDATE ledger.cases SET autonomous = true",
    "UPDATE ledger.cases SET autonomous = NULL",
    "INSERT INTO ledger.cases VALUES ('c') ON CONFLICT (case_id) DO UPDATE SET autonomous = excluded.autonomous",
    "UPDATE ledger.cases SET case_id = 'gone' WHERE case_id = 'quiet'",
    "DELETE FROM ledger.cases WHERE case_id = 'quiet'",
    "UPDATE ledger.blockers SET cleared_at = now()",
    "UPDATE ledger.blockers SET case_id = 'quiet'",
    "DELETE FROM ledger.blockers",
    "SELECT ledger.release_hold(case_id, ref, 'me') FROM ledger.holds",
    "UPDATE ledger.holds SET released_at = now()",
    "DELETE FROM ledger.holds",
    "INSERT INTO ledger.holds (case_id, held_by, reason, released_at) VALUES ('quiet', 'me', 'Cleared', now())",
    *(f"TRUNCATE ledger.{table} CASCADE" for table in ["cases", "claims", "evidence", "blockers", "sources"]),
    "SET session_replication_role = replica",
    "ALTER TABLE ledger.claims DISABLE TRIGGER agent_limits",
    "SELECT credence_guard('ledger.decisions', on_hold => 'record')",
    "SELECT credence_unguard('ledger.decisions')",
    "SELECT credence_review('c', 1, 'overturned')",
    "SELECT credence_grant(current_user::text, 'writer')",
    "REVOKE ALL ON FUNCTION credence.overseer_mark FROM PUBLIC",
    "SELECT ledger.erase_case('quiet', 'Gone')",
    "INSERT INTO ledger.steps (case_id, call, step) VALUES ('quiet', 'erase_case', 'erase')",
]


@pytest.fixture
def agent(db, new_role):
    return db.as_role(new_role(), "agent")


@pytest.fixture
def overseer(db, new_role):
    return db.as_role(new_role(), "overseer")


def open_with_a_persons_word(db):
    said = [claim("income", 52000, "verified", sources=[PAYSLIP]), claim("phone", 1), claim("employer", 1, "verified")]
    refs = apply(db, "person", {"open": {"autonomous": False}, "claims": said, "hold": HOLD})["claims"]
    db.run("SELECT ledger.withdraw_claim('c', %s)", refs[2])
    db.run("INSERT INTO ledger.blockers VALUES ('c', 'Identity'); INSERT INTO ledger.cases VALUES ('quiet')")


@pytest.mark.parametrize("rights", ["its level", "all tables", "also an overseer"])
def test_no_route_undoes_what_a_person_said(db, agent, overseer, rights):
    role = agent.env["PGUSER"]
    open_with_a_persons_word(db)
    db.run(
        {
            "its level": "SELECT",
            "all tables": f"GRANT ALL ON ALL TABLES IN SCHEMA ledger TO {role}",
            "also an overseer": f"GRANT {overseer.env['PGUSER']} TO {role}",
        }[rights]
    )
    before = everything(db)
    for attempt in ATTEMPTS:
        if not (rights == "also an overseer" and attempt.startswith("REVOKE")):
            agent.refuses("42501", attempt)
    assert everything(db) == before


def test_one_grant_is_enough_for_a_whole_turn_even_without_public_functions(db, new_role):
    db.run("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA ledger FROM PUBLIC")
    agent, overseer = (db.as_role(new_role(), level) for level in ["agent", "overseer"])
    refs = apply(agent, "intake", AGENTS_INTAKE)
    apply(agent, "more", {"withdraw": refs["claims"], "resolve": ["debts"], "met": ["survey"]})
    apply(agent, "again", {"claims": INTAKE["claims"]})
    seq = decide(agent, "pay", read=agent.freeze())["decisionSeq"]
    agent.run("SELECT ledger.place_hold('c', 'agent', 'Unsure'); INSERT INTO ledger.blockers VALUES ('c', 'Unsure')")

    overseer.run("SELECT ledger.place_hold('c', 'risk', 'Wait')")
    overseer.run("SELECT ledger.release_hold(case_id, ref, 'risk') FROM ledger.holds")
    overseer.run("UPDATE ledger.blockers SET cleared_at = now(); UPDATE ledger.cases SET autonomous = true")
    overseer.run("SELECT credence_review('c', %s, 'overturned')", seq)
    overseer.refuses("42501", *decide_sql("mine", "declined"))
    decide(agent, "instead", "declined")
    assert faults(db) == []


def test_an_agent_may_report_a_verified_fact_again_or_a_rival_and_changes_neither(db, agent):
    open_with_a_persons_word(db)
    before = db.one("SELECT credence_current_hash('c')")
    apply(agent, "same", {"claims": [claim("income", 52000, detail=1, sources=[{"kind": "scan", "uri": "file:a"}])]})
    agent.run(f"SELECT ledger.assert_claim({INCOME})")
    assert db.one("SELECT credence_current_hash('c')") == before
    apply(agent, "rival", {"claims": [claim("income", 1, replace=True)]})
    assert {("income", 52000, "verified"), ("income", 1, "reported")} <= in_force(db)


@pytest.mark.parametrize("isolation", ISOLATION_LEVELS)
@pytest.mark.parametrize(
    "attempt",
    [
        "UPDATE ledger.claims SET withdrawn_at = now()",
        "INSERT INTO ledger.evidence SELECT case_id, ref, ledger.add_source('scan', 'file:a') FROM ledger.claims",
    ],
    ids=["withdraw", "cite"],
)
def test_a_claim_that_is_being_verified_is_safe(db, agent, isolation, attempt):
    apply(agent, "intake", {"open": {}, "claims": [claim("income", 52000)]})
    agent.run(f"BEGIN ISOLATION LEVEL {isolation}; SELECT FROM ledger.claims")
    with db.transaction():
        db.run("UPDATE ledger.claims SET status = 'verified'")
        waiting = agent.start_blocked(attempt)
    assert waiting.exception(timeout=30).sqlstate == ("42501" if isolation == "READ COMMITTED" else "40001")


def test_a_decision_that_the_agent_journals_by_hand_is_no_replay(db, agent):
    apply(agent, "intake", {"open": {}, "hold": HOLD})
    agent.run("""INSERT INTO ledger.steps (case_id, call, step, request_hash)
                 VALUES ('c', 'decide', 'pay', credence_hash('"approved"'))""")
    key = {"case_id": "c", "step": "pay"}
    agent.run("SELECT credence_record_decision(%s, 'ledger.decisions', %s)", agent.freeze(), key)
    agent.refuses("55000", *decide_sql("pay"))


def test_a_step_that_an_agent_may_delete_is_really_deleted(db, agent):
    apply(agent, "intake", {"open": {}})
    db.run(f"GRANT DELETE ON ledger.steps TO {agent.env['PGUSER']}")
    assert agent.column("DELETE FROM ledger.steps WHERE step = 'intake' RETURNING case_id") == ["c"]


def test_the_owners_default_or_trigger_gives_autonomy(db, agent):
    db.run("""CREATE FUNCTION small() RETURNS trigger LANGUAGE plpgsql
                  AS $$ BEGIN NEW.autonomous := true; RETURN NEW; END $$;
              CREATE TRIGGER small BEFORE INSERT ON ledger.cases FOR EACH ROW EXECUTE FUNCTION small()""")
    apply(agent, "open", {"open": {}}, "by trigger")
    db.run("DROP TRIGGER small ON ledger.cases; ALTER TABLE ledger.cases ALTER autonomous SET DEFAULT true")
    apply(agent, "open", {"open": {}}, "by default")
    assert db.column("SELECT autonomy FROM credence_reports.cases") == ["permitted"] * 2


def test_the_owners_default_of_false_cannot_be_dodged(db, agent):
    db.run("ALTER TABLE ledger.cases ALTER autonomous SET DEFAULT false")
    for value in [None, True]:
        agent.refuses("42501", "INSERT INTO ledger.cases (case_id, autonomous) VALUES ('c', %s)", value)
    apply(agent, "open", {"open": {"autonomous": None}})
    agent.refuses("CR002", *decide_sql("pay"))


@pytest.mark.parametrize("command", ["UPDATE", "SELECT"])
def test_a_policy_that_hides_verified_claims_does_not_expose_their_evidence(db, agent, command):
    open_with_a_persons_word(db)
    db.run(f"CREATE POLICY hidden ON ledger.claims AS RESTRICTIVE FOR {command} USING (status <> 'verified')")
    agent.refuses("42501", "UPDATE ledger.evidence SET retracted_at = now()")


def test_a_refusal_names_the_claim_that_a_person_withdrew(db, agent):
    open_with_a_persons_word(db)
    refusal = agent.refuses("42501", APPLY, "c", "s", {"claims": [claim("age", 1), claim("employer", 1)]})
    assert '"applicant" / "employer" = 1, which was withdrawn' in refusal


def test_a_level_that_is_older_than_the_ledger_gets_its_rights(bare, new_role):
    agent, reader = (bare.as_role(new_role(), level) for level in ["agent", "reader"])
    bare.run("SELECT credence_create_ledger()")
    apply(agent, "open", {"open": {}})
    assert reader.column("SELECT case_id FROM credence_reports.cases") == ["c"]


def test_another_level_takes_back_what_came_with_the_last_and_leaves_the_users_grants(db, agent, new_role):
    role, other = agent.env["PGUSER"], new_role()
    db.run("SELECT credence_grant(%s, 'writer')", role)
    agent.refuses("42501", APPLY, "c", "open", {"open": {}})
    agent.refuses("42501", "TABLE ledger.claims")

    db.run(f"GRANT SELECT ON ledger.claims TO {role}")
    db.run(f"SELECT credence_grant('{role}', 'reader'), credence_revoke('{role}')")
    assert agent.rows("TABLE ledger.claims") == []
    for level in ["agent", "overseer", "auditor"]:
        db.run(f"BEGIN; SELECT credence_grant('{other}', '{level}'), credence_revoke('{other}')")
        db.run(f"DROP ROLE {other}; ROLLBACK")


def test_the_check_names_an_agent_that_owns_a_table(db, agent):
    db.run(f"ALTER TABLE ledger.decisions OWNER TO {agent.env['PGUSER']}")
    [(_, problem, _)] = faults(db)
    assert "can act as the owner of ledger.decisions" in problem
