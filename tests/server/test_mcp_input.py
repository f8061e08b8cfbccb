"""The MCP server's standard input: calls that are given up, and lines that cannot be read."""

import json

import pytest

from support import wait_until
from support.agents import HOLD, INTAKE, apply, everything
from support.mcp_client import APPROVE, WAITING, ask, bare_server, greet, receive, request, send, tool_call

MIB = 1 << 20


@pytest.fixture
def server(db):
    apply(db, "intake", INTAKE)
    with bare_server(db.env, cap=1_000_000_000) as server:
        assert greet(server)
        yield server


def cancel(server):
    send(server, json.dumps({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}))


@pytest.mark.parametrize(
    "give_up", [cancel, lambda it: it.stdin.close(), lambda it: it.kill()], ids=["cancel", "close", "kill"]
)
@pytest.mark.parametrize("tool", ["decide", "propose", "record_changes"])
def test_a_call_that_is_given_up_stops_waiting_and_commits_nothing(db, server, tool, give_up):
    arguments = (
        {"step": "s", "changes": {"hold": HOLD}} if tool == "record_changes" else {**APPROVE, "read": db.freeze()}
    )
    before = everything(db)
    with db.connect() as other, other.transaction():
        other.run("LOCK credence.heads")
        send(server, tool_call(tool, 7, **arguments))
        [pid] = wait_until(lambda: db.column(WAITING))
        give_up(server)
        wait_until(lambda: not db.rows("SELECT FROM pg_stat_activity WHERE pid = %s", pid))
    assert everything(db) == before
    if give_up is cancel:
        send(server, tool_call(tool, 8, **arguments))
        while (answer := receive(server))["id"] != 8:
            assert "error" in answer
        assert not answer["result"].get("isError")


def test_a_read_is_answered_after_the_input_has_ended(server):
    send(server, tool_call("read_case"))
    server.stdin.close()
    assert "52000" in receive(server)["result"]["content"][0]["text"] and server.wait() == 0


WIDE, DEEP = "[" + "0," * (7 * MIB) + "0]", "[" * MIB + "]" * MIB
WIDE_OBJECT = "{" + ",".join(f'"{n}":0' for n in range(1_200_000)) + "}"


def with_id_last(params):
    return f'{{"method": "tools/call", "params": {params}, "jsonrpc": "2.0", "id": 1}}'


def record(changes):
    return with_id_last(
        f'{{"name": "record_changes", "arguments": {{"case_id": "c", "step": "s", "changes": {changes}}}}}'
    )


UNREADABLE = {
    "invalid UTF-8": (record('"?"').encode().replace(b"?", b"\xff"), "utf-8"),
    "half a surrogate pair": (tool_call("read_case", case_id="\ud800"), "Unicode"),
    "cut short": (request("ping", '{"a": ')[:-1], "not JSON"),
    "deep parameters": (request("ping", f'{{"_meta": {{"a": {"[" * 200 + "]" * 200}}}}}'), "recursion limit"),
    "deep arguments": (record(DEEP), "stack depth"),
    "wide parameters": (with_id_last(f'{{"name": "read_case", "_meta": {{"a": {WIDE}}}}}'), "1 MiB"),
    "a wide message": (request("ping", "{}")[:-1] + "," + WIDE_OBJECT[1:], "1 MiB"),
    "wide arguments": (with_id_last(f'{{"name": "read_case", "arguments": {WIDE_OBJECT}}}'), "unknown argument"),
    "a wide list of arguments": (with_id_last(f'{{"name": "read_case", "arguments": {WIDE}}}'), "JSON object"),
    "a long name": (with_id_last(f'{{"name": "{"x" * 500_000}"}}'), "no tool"),
    "too long": (record(f'"{"x" * 17 * MIB}"'), "16 MiB"),
    "no method": ('{"jsonrpc": "2.0", "id": 1}', "not one of MCP"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_request_that_cannot_be_read_gets_a_short_answer_under_a_cap(server, name):
    line, cause = UNREADABLE[name]
    send(server, line)
    answer = receive(server)
    assert answer["id"] == 1 and cause in json.dumps(answer) and len(json.dumps(answer)) < 1000
    assert "error" in answer or answer["result"]["isError"]
    assert "result" in ask(server, "ping", "{}")


def test_only_what_may_be_a_request_is_answered(server):
    for line in [b"", b" \r", b'{"jsonrpc": "2.0", "method": "\xff"}', b'{"id": 5, "error": "\xff"}']:
        send(server, line)
    send(server, "\ufeff" + request("ping", "{}", 2) + "\r")
    assert receive(server)["id"] == 2
    for line in ["hello", "[]", b"\0" * 300 * MIB]:
        send(server, line)
        assert receive(server).get("id") is None
    assert "result" in ask(server, "ping", "{}")


def test_calls_that_wait_cannot_fill_the_memory(db, server):
    with db.connect() as other, other.transaction():
        other.run("LOCK ledger.steps")
        for number in range(5):
            send(server, tool_call("record_changes", number, step="s", changes={"met": ["x" * 15 * MIB]}))
        answer = receive(server)
        assert answer["id"] == 4 and "64 MiB" in answer["error"]["message"]
    assert {receive(server)["id"] for _ in range(4)} == {0, 1, 2, 3}


def test_nor_can_their_other_parameters(db, server):
    params = f'{{"name": "read_case", "arguments": {{"case_id": "c"}}, "_meta": {{"a": [{"0," * 500_000}0]}}}}'
    with db.connect() as other, other.transaction():
        other.run("LOCK ledger.cases")
        for number in range(45):
            send(server, request("tools/call", params, number))
        assert all("64 MiB" in receive(server)["error"]["message"] for _ in range(43))
    assert all("result" in receive(server) for _ in range(2))
