"""`credence-server mcp`, through the official MCP client or as bare lines of JSON."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import mcp
from anyio.from_thread import BlockingPortal, start_blocking_portal

from support.programs import started
from support.waiting import PATIENCE_SECONDS

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}
APPROVE = {"step": "underwrite", "outcome": "approved"}
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}'"


class Agent:
    """The official client, without `await`."""

    def __init__(self, portal: BlockingPortal, client: mcp.Client) -> None:
        self.portal = portal
        self.client = client

    def tools(self) -> dict[str, mcp.Tool]:
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool: str, case_id: Any = "c", **arguments: Any) -> Future[Any]:
        return self.portal.start_task_soon(self.client.call_tool, tool, {"case_id": case_id, **arguments})

    def call(self, tool: str, case_id: Any = "c", **arguments: Any) -> str:
        result = self.start(tool, case_id, **arguments).result()
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def read(self, case_id: str = "c") -> dict[str, str]:
        """The argument that states a new read in a later call."""
        name, _, read = self.call("read_case", case_id).splitlines()[-1].partition(": ")
        return {name: read}

    def refuses(self, sqlstate: str, tool: str, case_id: Any = "c", **arguments: Any) -> str:
        result = self.start(tool, case_id, **arguments).result()
        text = result.content[0].text
        assert result.is_error and text.startswith(f"Error {sqlstate}: "), text
        return text


@contextmanager
def agent_of(env: Mapping[str, str], *options: str, mode: str = "auto") -> Iterator[Agent]:
    server = mcp.StdioServerParameters(command="credence-server", args=["mcp", *options], env=dict(env))
    client = mcp.Client(server, mode=mode, read_timeout_seconds=PATIENCE_SECONDS)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Agent(portal, client)


@contextmanager
def bare_server(env: Mapping[str, str], *options: str, cap: int | str = "unlimited") -> Iterator[subprocess.Popen[str]]:
    """The program with only this environment. It ends when its input is closed."""
    pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command, env = ["prlimit", f"--as={cap}", "credence-server", "mcp", *options], {"PATH": os.environ["PATH"], **env}
    with started(*command, env=env, encoding="utf-8", **pipes) as process:
        yield process


def send(process: subprocess.Popen[str], line: str | bytes) -> None:
    assert process.stdin
    with open(process.stdin.fileno(), "wb", closefd=False) as pipe:
        pipe.write((line.encode() if isinstance(line, str) else line) + b"\n")


def receive(process: subprocess.Popen[str]) -> Any:
    """The next message, or None if the program has ended."""
    assert process.stdout
    return json.loads(process.stdout.readline() or "null")


def request(method: str, params: str, id: int = 1) -> str:
    """The parameters are sent as written."""
    return f'{{"jsonrpc": "2.0", "id": {id}, "method": "{method}", "params": {params}}}'


def tool_call(tool: str, id: int = 1, **arguments: Any) -> str:
    return request("tools/call", json.dumps({"name": tool, "arguments": {"case_id": "c", **arguments}}), id)


def ask(process: subprocess.Popen[str], method: str, params: str) -> Any:
    try:
        send(process, request(method, params))
    except BrokenPipeError:
        return None
    return receive(process)


def greet(process: subprocess.Popen[str]) -> bool:
    """Whether the program has started to serve."""
    if ask(process, "initialize", json.dumps(HELLO)) is None:
        return False
    send(process, '{"jsonrpc": "2.0", "method": "notifications/initialized"}')
    return True
