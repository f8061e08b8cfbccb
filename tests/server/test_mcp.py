"""The MCP server, through the official client."""

import json
import re
from contextlib import ExitStack
from decimal import Decimal

import mcp
import pytest

from support import credence, format_1, wait_until
from support.agents import AGENTS_INTAKE, HOLD, INTAKE, apply, claim, everything, in_force
from support.approvals import answer, correct
from support.cases import export, problems, release_all, save_digest
from support.mcp_client import APPROVE, WAITING, agent_of, ask, bare_server, greet

META = {"model": "underwriter-3", "seed": 2**70 + 1}


@pytest.fixture
def db(db):
    apply(db, "intake", INTAKE)
    return db


@pytest.fixture
def env(db, new_role):
    """How to connect as the manual's role for agents."""
    return db.as_role(new_role(), "agent").env


@pytest.fixture
def start(env):
    with ExitStack() as stack:
        yield lambda env=env, *options: stack.enter_context(agent_of(env, "--meta", json.dumps(META), *options))


@pytest.fixture
def agent(start):
    return start()


def source(kind, name, **meta):
    return {"kind": kind, "uri": f"s3://loans/7/{name}", "meta": meta}


def test_the_demos_loan_goes_from_opening_to_a_decision_that_verifies_offline(db, env, start, tmp_path):
    agent = start(env, "--scope", json.dumps([{"subject": subject} for subject in ["applicant", "loan", "property"]]))

    def record(step, **changes):
        return agent.call("record_changes", "loan-7", step=step, changes=changes)

    form = source("application", "application.pdf", pages=6)
    record(
        "intake",
        open={"title": "Mortgage on 14 Mill Lane"},
        claims=[
            claim("income", 52000, sources=[form, source("payslip", "payslip.pdf", revision=1)]),
            claim("employer", "Harbour Freight", sources=[form], detail={"confidence": 0.98, "page": 2}),
            claim("amount", 180000, subject="loan", sources=[form]),
            claim("value", 240000, "assumed", subject="property"),
        ],
        unknowns=[{"ref": "debts", "subject": "applicant", "key": "debts", "summary": "Other debts are not checked"}],
        obligations=[{"ref": "valuation", "description": "Value the property on site", "owedBy": "surveyor"}],
    )
    record("statement", claims=[claim("income", 48500, sources=[source("bank statement", "statement.pdf", months=3)])])
    tied = agent.call("read_case", "loan-7")
    assert "Tied: applicant / income" in tied
    record(
        "new payslip",
        claims=[claim("income", 52000, sources=[source("payslip", "payslip.pdf", revision=2)])],
        withdraw=re.findall(r"One claim: 48500 .*\[(.*)\]", tied),
    )
    assert "Answer: applicant / income = 52000" in agent.call("read_case", "loan-7")

    read = agent.read("loan-7")
    db.hold("loan-7", "sanctions desk", "Possible match on a sanctions list")
    refusal = agent.refuses("CR002", "decide", "loan-7", **APPROVE, **read)
    assert "sanctions list" in refusal and "Stop, and wait until a person" in refusal
    assert agent.call("read_case", "loan-7").startswith("HELD")
    read = agent.read("loan-7")
    agent.refuses("CR002", "decide", "loan-7", **APPROVE, **read)
    release_all(db, "loan-7")
    assert "no longer held" in agent.call("what_changed", "loan-7", **read)

    read = agent.read("loan-7")
    apply(db, "credit report", {"claims": [claim("debts", 4200, "verified")], "resolve": ["debts"]}, "loan-7")
    refusal = agent.refuses("CR001", "decide", "loan-7", **APPROVE, **read)
    assert "applicant / debts" in refusal and "call read_case" in refusal and "credence_" not in refusal
    read = agent.read("loan-7")
    db.claim("loan-7", "phone", "01632 960123", "broker")
    assert "broker" not in agent.call("read_case", "loan-7")
    assert agent.call("decide", "loan-7", **APPROVE, **read, detail={"amount": 180000}).startswith("Decided")

    [decision] = db.dicts("SELECT * FROM credence_reports.decisions")
    assert (decision["outcome"], decision["meta"], decision["decided_by"]) == ("approved", META, env["PGUSER"])
    assert decision["snapshot_id"] == read["read"]
    assert decision["content"]["row"]["detail"] == {"amount": 180000}
    assert db.column("SELECT verdict FROM credence_reports.standing") == ["stands"] and problems(db) == []
    credence("verify", export(db, tmp_path, "loan-7"), "--digest", save_digest(db, tmp_path))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_there_are_six_tools_and_none_releases_reviews_or_erases(env, mode):
    with agent_of(env, mode=mode) as agent:
        tools = agent.tools()
        assert "Only a person can release a hold" in agent.client.instructions
        with pytest.raises(mcp.MCPError, match="no tool"):
            agent.call("release_hold")
        assert agent.call("read_case").startswith("Not held")
    assert {name: set(tool.input_schema["properties"]) for name, tool in tools.items()} == {
        "list_cases": {"only", "search", "after"},
        "read_case": {"case_id"},
        "record_changes": {"case_id", "step", "changes"},
        "propose": {"case_id", "step", "outcome", "read", "detail", "reason"},
        "decide": {"case_id", "step", "outcome", "read", "detail"},
        "what_changed": {"case_id", "read"},
    }
    for tool in tools.values():
        assert tool.description and all(part["description"] for part in tool.input_schema["properties"].values())


def test_a_decision_needs_its_own_read_of_that_case_as_it_is_now(db, start):
    agent, mine = start(), start().read()
    for tool, arguments in [("decide", APPROVE), ("propose", APPROVE), ("what_changed", {})]:
        for missing in [{}, {"read": ""}, {"read": None}]:
            assert "call read_case" in agent.refuses("22023", tool, **arguments, **missing)
    other = agent.read(db.add_case("other"))
    assert agent.call("what_changed", **mine).startswith("No epistemic change")
    agent.call("record_changes", step="more", changes={"claims": [claim("age", 41)]})
    assert "applicant / age" in agent.call("what_changed", **mine)

    # Another conversation reads through the same server. No error gives away the id that it got.
    theirs = agent.read()
    for read in [mine, other, {"read": "latest"}]:
        for tool in ["decide", "propose"]:
            assert theirs["read"] not in agent.refuses("CR001", tool, **APPROVE, **read)
    agent.refuses("CR001", "what_changed", **other)
    agent.call("decide", **APPROVE, read=f"read: {theirs['read']}")
    assert db.column("SELECT detail -> 'read' FROM credence.events WHERE event = 'decision.recorded'") == [True]


def test_a_proposal_is_answered_and_its_terms_are_decided_once(db, agent):
    ask = {"step": "ask", "outcome": "pay", "detail": '{"amount": 52000}', "reason": "A total loss", **agent.read()}
    pay = {"step": "pay", "outcome": "pay", "read": ask["read"]}
    waiting = agent.call("propose", **ask)
    assert "Wait until a person answers" in waiting and "Wait until" in agent.refuses("CR002", "decide", **pay)
    assert db.rows("SELECT detail, reason FROM credence_reports.proposals") == [({"amount": 52000}, "A total loss")]

    answer(db, json.loads(waiting.splitlines()[-1]), detail={"amount": 50000}, note="Less the excess")
    assert "is approved, with ANOTHER detail" in agent.call("propose", **ask) and "Less the excess" in agent.call(
        "read_case"
    )
    assert "50000" in agent.refuses("CR002", "decide", **pay, detail=ask["detail"])
    assert "You may act" in agent.call("decide", **pay, detail='{"amount": 50000}')
    assert "was used" in agent.refuses("CR002", "decide", **{**pay, "step": "again"}, detail='{"amount": 50000}')
    assert db.column("SELECT detail FROM ledger.decisions") == [{"amount": 50000}]


def test_a_refusal_names_the_tool_that_asks_a_person(db, agent):
    db.run("UPDATE ledger.cases SET autonomous = false")
    refusal = agent.refuses("CR002", "decide", **APPROVE, **agent.read())
    assert "Ask a person with propose" in refusal and "credence_" not in refusal


def test_a_replay_changes_nothing_and_says_what_was_recorded(db, start):
    first, stop = start(), {"step": "stop", "changes": {"hold": HOLD}}
    refs = first.call("record_changes", **stop)
    release_all(db)
    approve = {**APPROVE, **first.read()}
    first.call("decide", **approve, detail={"amount": 1})
    before = everything(db)

    second = start()
    replayed = second.call("record_changes", **stop)
    assert refs.startswith("Recorded") and "nothing was changed" in replayed
    assert replayed.splitlines()[-1] == refs.splitlines()[-1]
    assert "nothing new was recorded" in second.call("decide", **approve, detail='{"amount": 1.0}')
    assert 'in step "underwrite"' in second.call("read_case")
    said, result = second.call("decide", **{**approve, "step": "Underwrite "}, detail={"amount": 2}).splitlines()
    assert "Yours was NOT recorded" in said and json.loads(result)["detail"] == {"amount": 1}
    for refusal in [
        second.refuses("CR003", "decide", **{**approve, "outcome": "declined"}),
        second.refuses("CR003", "record_changes", step="stop", changes={}),
    ]:
        assert "NOT recorded" in refusal and "new step" not in refusal
    assert everything(db) == before

    db.claim("c", "debts", 4200)
    assert "Do NOT act" in second.call("decide", **approve)
    db.hold()
    assert "decided earlier" in second.refuses("CR002", "decide", **approve)


def test_bad_arguments_are_named_and_the_model_cannot_give_meta_or_a_scope(db, agent):
    approve, scope, long = {**APPROVE, **agent.read()}, [{"subject": "nobody", "mayBeAbsent": True}], "x" * 100_000
    before = everything(db)
    for sqlstate, tool, arguments, cause in [
        ("22023", "decide", {**approve, "meta": {"model": "a better one"}}, "meta"),
        ("22023", "decide", {**approve, "scope": scope}, "scope"),
        ("22023", "decide", {**approve, "outcome": " "}, "outcome"),
        ("22023", "decide", {**approve, "detail": '{"amount": 18'}, "detail must be a JSON object"),
        ("22023", "decide", {**approve, "detail": long}, "detail must be a JSON object"),
        ("22023", "propose", {**approve, "detail": [1]}, "detail must be a JSON object"),
        ("22023", "read_case", {"scope": scope}, "scope"),
        ("22023", "read_case", {long: 1}, "unknown argument"),
        ("22023", "read_case", {"case_id": [long]}, "case_id must be a string"),
        ("22023", "list_cases", {"only": "mine"}, '"undecided"'),
        ("22023", "record_changes", {"step": "s"}, "changes is missing"),
        ("22023", "record_changes", {"step": "s", "changes": {"release": ["h"]}}, "release"),
        ("22023", "record_changes", {"step": "s", "changes": {"claims": [claim("a", 1, page=2)]}}, "claims[0]"),
        ("22P05", "record_changes", {"step": "s", "changes": {"claims": [claim("a", "\0")]}}, "Correct the arguments"),
        ("P0002", "record_changes", {"step": "s", "changes": {"met": ["nothing"]}}, "Check the id or ref"),
        ("P0002", "read_case", {"case_id": "c'; --"}, '"c\'; --" does not exist'),
    ]:
        refusal = agent.refuses(sqlstate, tool, **arguments)
        assert cause in refusal and len(refusal) < 1000
    assert everything(db) == before


def test_arguments_are_read_as_models_write_them(db, agent):
    assert "NEW case" in agent.call("record_changes", 7, step=1, changes=json.dumps(AGENTS_INTAKE))
    for step, detail in enumerate(["", None, "null"]):
        agent.call("decide", 7, step=step, outcome="approved ", **agent.read("7"), detail=detail, scope=None)
    assert db.rows("SELECT DISTINCT case_id, outcome, detail FROM ledger.decisions") == [("7", "approved", None)]


def test_the_operator_fixes_the_case_and_the_outcomes(db, env, start):
    agent = start(env, "--case", "c", "--outcomes", "approved, declined")
    tools = agent.tools()
    assert not any("case_id" in tool.input_schema["properties"] for tool in tools.values())
    assert tools["propose"].input_schema["properties"]["outcome"]["enum"] == ["approved", "declined"]
    approve = {**APPROVE, **agent.read()}
    for tool, arguments in [
        ("read_case", {}),
        ("record_changes", {"step": "s", "changes": {"open": {}}}),
        ("decide", approve),
    ]:
        assert 'only on case "c"' in agent.refuses("42501", tool, "other", **arguments)
    db.add_case("other")
    assert "other" not in agent.call("list_cases")
    for tool in ["decide", "propose"]:
        assert '"declined"' in agent.refuses("22023", tool, **{**approve, "outcome": "accepted"})
    agent.call("decide", None, **{**approve, "outcome": "APPROVED"})
    assert db.rows("SELECT case_id, outcome FROM ledger.decisions") == [("c", "approved")]


def test_list_cases_finds_work(db, agent):
    def listed(**arguments):
        return re.findall(r'^Case "([^"]*)"', agent.call("list_cases", None, **arguments), re.M)

    for case in ["approved", "decided", "erased", "held", "waiting"]:
        apply(db, "open", {"open": {"title": f'Is {case}\nCase "forged"'}}, case)
    for case in ["approved", "waiting"]:
        asked = agent.call("propose", case, **APPROVE, **agent.read(case))
    answer(db, json.loads(asked.splitlines()[-1]), case="approved")
    agent.call("decide", "decided", **APPROVE, **agent.read("decided"))
    db.hold("held")
    db.run("SELECT ledger.erase_case('erased', 'On request'); INSERT INTO ledger.blockers VALUES ('held', 'Audit')")
    assert "has been erased" in agent.call("read_case", "erased")

    assert [line.rpartition(": ")[2] for line in agent.call("list_cases").splitlines()] == [
        "not held, 0 decisions, 1 approved proposal",
        "not held, 0 decisions",
        "not held, 1 decision",
        "HELD, 0 decisions, no autonomy",
        "not held, 0 decisions, 1 waiting proposal",
    ]
    assert (listed(only="undecided"), listed(only="approved")) == (["approved", "c"], ["approved"])
    assert listed(search="A HOUSE", only="", after="") == ["c"] and "No case" in agent.call("list_cases", search="%")

    db.run("INSERT INTO ledger.cases SELECT 'x' || n FROM generate_series(100, 159) AS n")
    assert "There are more" in agent.call("list_cases")
    assert len(first := listed()) == 50 and len({*first, *listed(after=first[-1])}) == 65


@pytest.mark.parametrize("role", ["superuser", "writer"])
def test_whatever_its_role_it_does_nothing_that_an_agent_may_not(db, start, new_role, role):
    env = db.env
    if role == "writer":
        env = db.as_role(new_role(), "writer").env
        db.run(f"GRANT ALL ON ALL TABLES IN SCHEMA ledger TO {env['PGUSER']}")
    agent, verified = start(env), db.claim("c", "age", 41, status="verified")
    correct(db, {"claims": [claim("income", 48000, "reported", replace=True)], "resolve": ["debts"]})
    before = everything(db)
    for changes in [
        {"claims": [claim("name", "x", "verified")]},
        {"withdraw": [verified]},
        {"claims": [claim("income", 52000)]},
        {"unknowns": INTAKE["unknowns"]},
    ]:
        assert "Only a person may" in agent.refuses("42501", "record_changes", step="s", changes=changes)
    agent.refuses("42501", "record_changes", "new", step="s", changes={"open": {"autonomous": True}})
    assert everything(db) == before
    agent.call("record_changes", step="s", changes={"claims": [claim("age", 41, sources=[source("form", "f")])]})
    assert db.rows("SELECT FROM ledger.evidence WHERE claim_ref = %s", verified) == []


def test_it_has_only_the_rights_of_its_role(db, start, new_role):
    role = new_role()
    db.run(f"""GRANT USAGE ON SCHEMA ledger TO {role}; GRANT SELECT ON ledger.cases TO {role};
               ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
               CREATE POLICY tenant ON ledger.cases USING (case_id = 'c')""")
    reader = start(db.as_role(role, "reader").env)
    assert "52000" in reader.call("read_case")
    read = reader.read()
    assert reader.call("what_changed", **read).startswith("No epistemic change")
    db.claim("c", "age", 41)
    assert "differs from that read" in reader.refuses("CR001", "what_changed", **read)
    reader.refuses("42501", "record_changes", step="s", changes={})
    reader.refuses("42501", "decide", **APPROVE, **read)
    reader.refuses("P0002", "read_case", db.add_case("another tenant's"))
    assert "tenant" not in reader.call("list_cases") and db.rows("TABLE credence.events") == []


def test_a_read_only_connection_reads(db, env, start):
    agent = start({**env, "PGOPTIONS": "-c default_transaction_read_only=on"})
    assert "52000" in agent.call("read_case")
    assert "tell a person" in agent.refuses("25006", "decide", **APPROVE, **agent.read())


def test_whole_numbers_keep_their_digits_in_both_directions(db, agent):
    numbers = [2**53 + 1, 10**30 + 1, -(2**64) - 1]
    agent.call("record_changes", step="accounts", changes={"claims": [claim("accounts", numbers)]})
    assert db.one("SELECT value FROM ledger.claims WHERE key = 'accounts'") == numbers
    assert json.dumps(numbers, separators=(",", ":")) in agent.call("read_case")
    agent.call("decide", **APPROVE, **agent.read(), detail={"accounts": numbers})
    assert db.rows("SELECT detail, meta FROM ledger.decisions") == [({"accounts": numbers}, META)]


def test_numbers_that_python_would_round_keep_their_digits_too(db, env):
    rate = "0.1000000000000000000000001"
    claims = f'[{{"subject": "a", "key": "rate", "value": {rate}}}, {{"subject": "a", "key": "vast", "value": 1e400}}]'
    with bare_server(env) as server:
        assert greet(server)
        arguments = f'{{"case_id": "c", "step": "s", "changes": {{"claims": {claims}}}}}'
        ask(server, "tools/call", f'{{"name": "record_changes", "arguments": {arguments}}}')
        read = ask(server, "tools/call", '{"name": "read_case", "arguments": {"case_id": "c"}}')
        assert ask(server, "tools/call", '{"name": "read_case"}')["result"]["isError"]
    assert server.returncode == 0
    assert {("rate", Decimal(rate), "reported"), ("vast", 10**400, "reported")} < in_force(db)
    assert f"rate = {rate} " in read["result"]["content"][0]["text"]


@pytest.mark.parametrize("isolation", ["read\\ committed", "serializable"])
def test_a_decision_that_waited_for_a_hold_is_refused(db, env, start, isolation):
    agent = start({**env, "PGOPTIONS": f"-c default_transaction_isolation={isolation}"})
    read = agent.read()
    with db.connect() as officer, officer.transaction():
        officer.hold()
        deciding = agent.start("decide", **APPROVE, **read)
        wait_until(lambda: db.rows(WAITING))
    assert deciding.result().content[0].text.startswith("Error CR002")


def test_a_lost_connection_is_made_again(db, agent):
    read = agent.read()
    with db.connect() as other, other.transaction():
        other.run("LOCK ledger.decisions")
        deciding = agent.start("decide", **APPROVE, **read)
        [pid] = wait_until(lambda: db.column(WAITING))
        assert db.one("SELECT pg_terminate_backend(%s, 60000)", pid)
    assert deciding.result().content[0].text.startswith("Decided")
    assert db.column("SELECT outcome FROM ledger.decisions") == ["approved"]


def test_a_call_that_waits_does_not_stop_another(db, agent):
    read = agent.read()
    with db.connect() as other, other.transaction():
        other.run("LOCK ledger.decisions")
        deciding = agent.start("decide", **APPROVE, **read)
        wait_until(lambda: db.rows(WAITING))
        agent.read(db.add_case("other"))
    assert deciding.result().content[0].text.startswith("Decided")


def test_the_extension_and_the_ledger_may_be_in_any_schema(empty):
    empty.run("""CREATE SCHEMA "My tools"; CREATE EXTENSION credence_snapshots SCHEMA "My tools";
                 SELECT "My tools".credence_create_ledger('Our "books"')""")
    with agent_of(empty.env, "--schema", 'Our "books"') as agent:
        agent.call("record_changes", step="intake", changes=AGENTS_INTAKE)
        agent.call("list_cases")
        read = agent.read()
        agent.call("what_changed", **read)
        agent.call("propose", step="ask", outcome="pay", **read)
        agent.call("decide", **APPROVE, **read)
    assert empty.column("SELECT outcome FROM credence_reports.decisions") == ["approved"]


def test_the_operator_is_told_at_once_what_is_wrong(db, empty, bare, new_database):
    for database, options, cause in [
        (empty, [], "does not have the extension"),
        (bare, [], "credence_create_ledger()"),
        (format_1.restore(new_database()), [], "credence_set_format(3)"),
        (db, ["--schema", "books"], 'in schema "ledger", not in schema "books"'),
        (db, ["--meta", "[]"], "must be a JSON object"),
        (db, ["--meta", "{model}"], "--meta"),
        (db, ["--scope", "[]"], "scope is empty"),
        (db, ["--case", ""], "--case"),
        (db, ["--outcomes", "approved,"], "must not be blank"),
        (db, ["--outcomes", '["approved"]'], "no brackets"),
    ]:
        with bare_server(database.env, *options) as server:
            assert not greet(server) and server.wait() != 0 and cause in server.stderr.read()
