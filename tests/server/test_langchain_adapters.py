"""The MCP server through langchain-mcp-adapters, whose default client starts a new server for each call."""

import json
import os

from support import run
from support.agents import AGENTS_INTAKE
from support.approvals import answer

CLIENT = """
import asyncio, json, os, sys
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_mcp_adapters.client import MultiServerMCPClient

async def main():
    server = {"transport": "stdio", "command": "credence-server", "args": ["mcp"], "env": dict(os.environ)}
    tools = {tool.name: tool for tool in await MultiServerMCPClient({"credence": server}).get_tools()}
    assert all(convert_to_openai_tool(tool, strict=True)["function"]["strict"] for tool in tools.values())
    read = None
    for name, arguments in json.loads(sys.argv[1]):
        arguments |= {"read": read} if "read" in tools[name].args else {}
        call = {"type": "tool_call", "id": "1", "name": name, "args": {"case_id": "c", **arguments}}
        message = await tools[name].ainvoke(call)
        read = message.text.split()[-1] if name == "read_case" else read
        print(json.dumps([message.status, message.text]))

asyncio.run(main())
"""


def test_it_records_reads_proposes_and_decides(db, new_role):
    env = {**db.as_role(new_role(), "agent").env, "LANGSMITH_TRACING": "false"}

    def calls(*calls):
        done = run(os.environ["CREDENCE_ADAPTERS_PYTHON"], "-c", CLIENT, json.dumps(calls), env=env, timeout=300)
        return [json.loads(line) for line in done.stdout.splitlines()]

    pay = {"step": "pay", "outcome": "pay", "detail": '{"amount": 50000}'}
    record = ("record_changes", {"step": "intake", "changes": AGENTS_INTAKE})
    _, listed, _, asked, refused = calls(
        record, ("list_cases", {}), ("read_case", {}), ("propose", pay), ("decide", pay)
    )
    assert 'Case "c"' in listed[1] and refused[0] == "error" and refused[1].startswith("Error CR002")

    answer(db, json.loads(asked[1].splitlines()[-1]))
    assert [status for status, _ in calls(("read_case", {}), ("what_changed", {}), ("decide", pay))] == ["success"] * 3
    assert db.rows("SELECT outcome, detail FROM ledger.decisions") == [("pay", {"amount": 50000})]
