"""A LangChain agent that takes an insurance claim from its documents, through a person's approval, to one decision.

usage: python with_langchain.py CASE_ID [TAKE]    (connects through PGHOST, PGDATABASE and the like; see ../setup.sql)

The first run stops at an interrupt, which a checkpoint keeps. Answer the proposal with
credence_answer, and run the program again. The model is scripted, and answers differently in each TAKE: 1, 2 or 3.
"""

import json
import sys
from typing import Any, Literal, Self

import psycopg
from claim import PROMPT, RECORD, next_move
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command, interrupt
from psycopg.types.json import Jsonb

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
            raise ToolException(str(error).partition("\nCONTEXT")[0]) from error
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
    while (answer := call(*ask, Jsonb({"amount": amount})))["status"] == "waiting":
        interrupt(answer)
    if answer["status"] == "rejected":
        return answer
    # The approval stands in for a read: the gate refuses it unless the case is as the person saw it.
    return call(
        "ledger.decide(%s, 'settle', %s, meta => %s, detail => %s)", answer["outcome"], META, Jsonb(answer["detail"])
    )


# credence: end


class Scripted(GenericFakeChatModel):
    """Put your own model in its place."""

    def bind_tools(self, *_: Any, **__: Any) -> Self:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        asked = max(place for place, message in enumerate(messages) if message.type == "human")
        move = next_move([message.text for message in messages[asked:] if isinstance(message, ToolMessage)], TAKE)
        if isinstance(move, str):
            self.messages = iter([move])
        else:
            self.messages = iter(
                [AIMessage("", tool_calls=[{"name": move[0], "args": move[1], "id": str(len(messages))}])]
            )
        return super()._generate(messages, *args, **kwargs)


tools = [
    StructuredTool.from_function(record, description="Record a document.", args_schema=RECORD, handle_tool_error=True),
    *(StructuredTool.from_function(function, handle_tool_error=True) for function in (read_case, settle)),
]
thread: RunnableConfig = {"configurable": {"thread_id": CASE}}
with PostgresSaver.from_conn_string("") as checkpointer:
    checkpointer.setup()
    agent = create_agent(Scripted(messages=iter([])), tools, checkpointer=checkpointer)
    # Resuming says nothing of the answer. The tool runs again, and takes that from the database.
    if agent.get_state(thread).interrupts:
        result = agent.invoke(Command(resume=True), thread)
    else:
        result = agent.invoke({"messages": [{"role": "user", "content": PROMPT}]}, thread)
print("Waiting for a person." if "__interrupt__" in result else result["messages"][-1].text)
