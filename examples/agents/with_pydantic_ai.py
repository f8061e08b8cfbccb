"""A Pydantic AI agent that takes an insurance claim from its documents, through a person's approval, to one decision.

usage: python with_pydantic_ai.py CASE_ID [TAKE]    (connects through PGHOST, PGDATABASE and the like; see ../setup.sql)

The first run defers a tool call, and saves its messages in a file. Answer the proposal with
credence_answer, and run the program again. The model is scripted, and answers differently in each TAKE: 1, 2 or 3.
"""

import json
import sys
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import psycopg
from claim import PROMPT, RECORD, next_move
from psycopg.types.json import Jsonb
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, Tool, ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import AgentInfo, FunctionModel

if len(sys.argv) not in (2, 3):
    sys.exit(__doc__)
CASE, TAKE = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1

# credence: begin
db, META = psycopg.connect(autocommit=True), Jsonb({"model": "adjuster-3"})


def call(function: str, *arguments: Any) -> Any:
    try:
        return db.execute(f"SELECT {function}", [CASE, *arguments]).fetchall()[0][0]
    except psycopg.Error as error:
        if error.sqlstate != "CR003":
            raise ToolFailed(str(error).partition("\nCONTEXT")[0]) from error
        # The model answered otherwise than when it first took this step. Go on with what was recorded then.
        return {**json.loads(error.diag.message_detail or ""), "warning": "Step taken earlier; yours NOT recorded"}


def record(document: str, changes: dict[str, Any]) -> Any:
    return call("ledger.apply(%s, %s, %s)", document, Jsonb(changes))


def read_case() -> str:
    """Read the case. Do this last before you settle."""
    return "{text}\nread: {read}".format(**call("credence_read(%s, %s)", META))


def settle(outcome: Literal["pay", "decline"], amount: int, read: str) -> Any:
    """Ask a person to approve the settlement, and then decide it. `read` is the last line of read_case."""
    # The step is named after the state, so a replay finds its proposal, and a case that has changed gets a new one.
    ask = ("credence_propose(%s, %s, %s, %s, %s, detail => %s)", f"ask-{read}", outcome, read, META)
    if (answer := call(*ask, Jsonb({"amount": amount})))["status"] == "waiting":
        raise ApprovalRequired(metadata=answer)
    if answer["status"] == "rejected":
        return answer
    # The approval stands in for a read: the gate refuses it unless the case is as the person saw it.
    return call(
        "ledger.decide(%s, 'settle', %s, meta => %s, detail => %s)", answer["outcome"], META, Jsonb(answer["detail"])
    )


# credence: end


def scripted(messages: list[ModelMessage], _: AgentInfo) -> ModelResponse:
    """Put your own model in its place."""
    results = [part for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
    move = next_move([result.model_response_str() for result in results], TAKE)
    return ModelResponse([TextPart(move) if isinstance(move, str) else ToolCallPart(*move)])


tools = [Tool.from_schema(record, "record", "Record a document.", RECORD), Tool(read_case), Tool(settle)]
agent = Agent(FunctionModel(scripted), tools=tools, output_type=[str, DeferredToolRequests])
saved = Path(f"{quote(CASE, safe='')}.messages.json")
if saved.exists():
    history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
    last = [message for message in history if isinstance(message, ModelResponse)][-1]
    # This approves only running the tool again, which takes the person's answer from the database.
    again = DeferredToolResults(approvals={pending.tool_call_id: True for pending in last.tool_calls})
    result = agent.run_sync(message_history=history, deferred_tool_results=again)
else:
    result = agent.run_sync(PROMPT)
if isinstance(result.output, DeferredToolRequests):
    saved.write_bytes(result.all_messages_json())
    print("Waiting for a person.")
else:
    saved.unlink(missing_ok=True)
    print(result.output)
