"""The MCP server, through the official client."""

import json
import re
from contextlib import ExitStack
from decimal import Decimal

import mcp
import pytest
from jsonschema import Draft202012Validator

from support import credence, format_1, wait_until
from support.agents import AGENTS_INTAKE, HOLD, INTAKE, apply, claim, everything, in_force
from support.cases import export, problems, release_all, save_digest
from support.mcp_client import agent_of, ask, bare_server, greet

META = {"model": "underwriter-3", "seed": 2**70 + 1}
APPROVE = {"step": "underwrite", "outcome": "approved"}
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}'"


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


def test_the_demos_loan_goes_from_opening_to_a_decision_that_verifies_offline(db, env, agent, tmp_path):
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

    db.hold("loan-7", "sanctions desk", "Possible match on a sanctions list")
    refusal = agent.refuses("CR002", "decide", "loan-7", **APPROVE)
    assert "sanctions list" in refusal and "Stop, and wait for a person" in refusal
    assert agent.call("read_case", "loan-7").startswith("HELD")
    agent.refuses("CR002", "decide", "loan-7", **APPROVE)
    release_all(db, "loan-7")
    assert "no longer held" in agent.call("what_changed", "loan-7")

    scope = [{"subject": subject} for subject in ["applicant", "loan", "property"]]
    agent.call("read_case", "loan-7", scope=scope)
    apply(db, "credit report", {"claims": [claim("debts", 4200, "verified")], "resolve": ["debts"]}, "loan-7")
    refusal = agent.refuses("CR001", "decide", "loan-7", **APPROVE)
    assert "applicant / debts" in refusal and "call read_case" in refusal and "credence_" not in refusal
    read = agent.call("read_case", "loan-7", scope=scope)
    db.claim("loan-7", "phone", "01632 960123", "broker")
    assert agent.call("decide", "loan-7", **APPROVE, detail={"amount": 180000}).startswith("Decided")

    [decision] = db.dicts("SELECT * FROM credence_reports.decisions")
    assert (decision["outcome"], decision["meta"], decision["decided_by"]) == ("approved", META, env["PGUSER"])
    assert f"state {decision['snapshot_id'][:12]}" in read
    assert decision["content"]["row"]["detail"] == {"amount": 180000}
    assert db.column("SELECT verdict FROM credence_reports.standing") == ["stands"] and problems(db) == []
    credence("verify", export(db, tmp_path, "loan-7"), "--digest", save_digest(db, tmp_path))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_there_are_four_tools_and_none_releases_reviews_or_erases(env, mode):
    with agent_of(env, mode=mode) as agent:
        tools = agent.tools()
        assert "Only a person can release a hold" in agent.client.instructions
        with pytest.raises(mcp.MCPError, match="no tool"):
            agent.call("release_hold")
        assert agent.call("read_case").startswith("Not held")
    assert {name: set(tool.input_schema["properties"]) for name, tool in tools.items()} == {
        "read_case": {"case_id", "scope"},
        "record_changes": {"case_id", "step", "changes"},
        "decide": {"case_id", "step", "outcome", "detail"},
        "what_changed": {"case_id"},
    }
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert tool.description and all(part["description"] for part in tool.input_schema["properties"].values())
    batch = {"case_id": "c", "step": "s", "changes": {**INTAKE, "hold": HOLD}}
    Draft202012Validator(tools["record_changes"].input_schema).validate(batch)


def test_a_decision_needs_a_read_of_that_case_as_it_is_now(db, agent):
    agent.call("read_case", db.add_case("other"))
    assert "have not read" in agent.refuses("CR001", "decide", **APPROVE)
    assert "have not read" in agent.refuses("CR001", "what_changed")

    agent.call("read_case")
    assert agent.call("what_changed").startswith("No epistemic change")
    agent.call("record_changes", step="more", changes={"claims": [claim("age", 41)]})
    assert "applicant / age" in agent.call("what_changed")
    agent.refuses("22023", "read_case", scope=[])
    assert "applicant / age" in agent.refuses("CR001", "decide", **APPROVE)

    agent.call("read_case")
    agent.call("decide", **APPROVE)
    assert db.column("SELECT detail -> 'read' FROM credence.events WHERE event = 'decision.recorded'") == [True]


def test_a_read_without_a_scope_ends_the_earlier_scope(db, agent):
    db.claim("c", "phone", "555", "broker")
    scoped = agent.call("read_case", scope=[{"subject": "applicant"}])
    assert "broker" not in scoped and "within your scope" in scoped
    assert "broker" in agent.call("read_case", scope=None)
    db.claim("c", "hours", "9 to 5", "broker")
    agent.refuses("CR001", "decide", **APPROVE)


def test_a_replay_changes_nothing_even_after_a_restart(db, start):
    first, stop = start(), {"step": "stop", "changes": {"hold": HOLD}}
    refs = first.call("record_changes", **stop)
    release_all(db)
    first.call("read_case")
    decided = first.call("decide", **APPROVE).splitlines()[-1]
    before = everything(db)

    second = start()
    replayed = second.call("record_changes", **stop)
    assert refs.startswith("Recorded") and "nothing was changed" in replayed
    assert replayed.splitlines()[-1] == refs.splitlines()[-1]
    assert "nothing new was recorded" in first.call("decide", **APPROVE, detail={"amount": 2})
    assert second.call("decide", **APPROVE).endswith(f"nothing new was recorded.\n{decided}")
    assert "another outcome" in second.refuses("22023", "decide", step="underwrite", outcome="declined")
    assert everything(db) == before


def test_bad_arguments_are_named_and_the_model_cannot_give_meta_or_a_read(db, agent):
    agent.call("read_case")
    before = everything(db)
    for sqlstate, tool, arguments, cause in [
        ("22023", "decide", {**APPROVE, "meta": {"model": "a better one"}}, "meta"),
        ("22023", "decide", {**APPROVE, "read": db.one("SELECT credence_current_hash('c')")}, "read"),
        ("22023", "decide", {"step": "underwrite"}, "outcome"),
        ("22023", "read_case", {"meta": {}}, "meta"),
        ("22023", "read_case", {"case_id": 7}, "expected a string"),
        ("22023", "record_changes", {"step": "s", "changes": {"release": ["h"]}}, "release"),
        ("22023", "record_changes", {"step": "s", "changes": {"claims": [claim("a", 1, page=2)]}}, "claims[0]"),
        ("22P05", "record_changes", {"step": "s", "changes": {"claims": [claim("a", "\0")]}}, "Correct the arguments"),
        ("P0002", "record_changes", {"step": "s", "changes": {"met": ["nothing"]}}, "Check the id or ref"),
        ("P0002", "read_case", {"case_id": "c'; --"}, '"c\'; --" does not exist'),
    ]:
        assert cause in agent.refuses(sqlstate, tool, **arguments)
    assert everything(db) == before


def test_it_has_only_the_rights_of_its_role(db, agent, start, new_role):
    boast = {"claims": [claim("income", 52000, "verified")]}
    assert "Your role may not" in agent.refuses("42501", "record_changes", step="boast", changes=boast)

    role = new_role()
    db.run(f"""GRANT USAGE ON SCHEMA ledger TO {role}; GRANT SELECT ON ledger.cases TO {role};
               ALTER TABLE ledger.cases ENABLE ROW LEVEL SECURITY;
               CREATE POLICY tenant ON ledger.cases USING (case_id = 'c')""")
    reader = start(db.as_role(role, "reader").env)
    assert "52000" in reader.call("read_case")
    db.claim("c", "age", 41)
    assert "applicant / age" in reader.call("what_changed")
    reader.refuses("42501", "record_changes", step="s", changes={})
    reader.refuses("42501", "decide", **APPROVE)
    reader.refuses("P0002", "read_case", db.add_case("another tenant's"))
    assert db.rows("TABLE credence.events") == []


def test_a_read_only_connection_reads(db, env, start):
    agent = start({**env, "PGOPTIONS": "-c default_transaction_read_only=on"})
    assert "52000" in agent.call("read_case")
    assert "tell a person" in agent.refuses("25006", "decide", **APPROVE)


def test_whole_numbers_keep_their_digits_in_both_directions(db, agent):
    numbers = [2**53 + 1, 10**30 + 1, -(2**64) - 1]
    agent.call("record_changes", step="accounts", changes={"claims": [claim("accounts", numbers)]})
    assert db.one("SELECT value FROM ledger.claims WHERE key = 'accounts'") == numbers
    assert json.dumps(numbers, separators=(",", ":")) in agent.call("read_case")
    agent.call("decide", **APPROVE, detail={"accounts": numbers})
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
    agent.call("read_case")
    with db.connect() as officer, officer.transaction():
        officer.hold()
        deciding = agent.start("decide", **APPROVE)
        wait_until(lambda: db.rows(WAITING))
    assert deciding.result().content[0].text.startswith("Error CR002")


def test_a_lost_connection_is_made_again_and_the_read_is_kept(db, agent):
    agent.call("read_case")
    with db.connect() as other, other.transaction():
        other.run("LOCK ledger.decisions")
        deciding = agent.start("decide", **APPROVE)
        [pid] = wait_until(lambda: db.column(WAITING))
        assert db.one("SELECT pg_terminate_backend(%s, 60000)", pid)
    assert deciding.result().content[0].text.startswith("Decided")
    assert db.column("SELECT outcome FROM ledger.decisions") == ["approved"]


def test_a_read_that_was_cancelled_does_not_count(db, env):
    with bare_server(env) as server:
        assert greet(server)
        with db.connect() as other, other.transaction():
            other.run("LOCK ledger.claims")
            read = {
                "id": "read",
                "method": "tools/call",
                "params": {"name": "read_case", "arguments": {"case_id": "c"}},
            }
            print(json.dumps({"jsonrpc": "2.0", **read}), file=server.stdin, flush=True)
            wait_until(lambda: db.rows(WAITING))
            cancel = {"method": "notifications/cancelled", "params": {"requestId": "read"}}
            print(json.dumps({"jsonrpc": "2.0", **cancel}), file=server.stdin, flush=True)
            assert ask(server, "ping", "{}")["id"] == 1
        answer = ask(server, "tools/call", json.dumps({"name": "decide", "arguments": {"case_id": "c", **APPROVE}}))
    assert "have not read" in answer["result"]["content"][0]["text"]


def test_the_extension_and_the_ledger_may_be_in_any_schema(empty):
    empty.run("""CREATE SCHEMA "My tools"; CREATE EXTENSION credence_snapshots SCHEMA "My tools";
                 SELECT "My tools".credence_create_ledger('Our "books"')""")
    with agent_of(empty.env, "--schema", 'Our "books"') as agent:
        agent.call("record_changes", step="intake", changes=AGENTS_INTAKE)
        agent.call("read_case")
        agent.call("what_changed")
        agent.call("decide", **APPROVE)
    assert empty.column("SELECT outcome FROM credence_reports.decisions") == ["approved"]


def test_the_operator_is_told_at_once_what_is_wrong(db, empty, bare, new_database):
    for database, options, cause in [
        (empty, [], "does not have the extension"),
        (bare, [], "credence_create_ledger()"),
        (format_1.restore(new_database()), [], "credence_set_format(3)"),
        (db, ["--schema", "books"], 'in schema "ledger", not in schema "books"'),
        (db, ["--meta", "[]"], "must be a JSON object"),
        (db, ["--meta", "{model}"], "--meta"),
    ]:
        with bare_server(database.env, *options) as server:
            assert not greet(server) and server.wait() != 0 and cause in server.stderr.read()
