"""A LangGraph agent that extracts, waits while a person has the case on hold, and then decides.

usage: python loan_agent.py CASE_ID    (connects through PGHOST, PGDATABASE and the like; see ../setup.sql)

The first run stops at the hold. Release it, and run the program again: it resumes from its checkpoint.
"""

import json
import sys
from typing import Any, TypedDict

import psycopg
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt
from psycopg.types.json import Jsonb

# The models are scripted. Give a real extractor schemas/changes.schema.json for its structured output.
PAYSLIP = {"kind": "payslip", "uri": "s3://loans/7/payslip.pdf"}
EXTRACTED = {
    "open": {"title": "Mortgage on 14 Mill Lane"},
    "claims": [{"subject": "applicant", "key": "income", "value": 52000, "sources": [PAYSLIP]}],
    "hold": {"by": "underwriter-3", "reason": "The payslip is not signed"},
}
extractor = FakeListChatModel(responses=[json.dumps(EXTRACTED)])
underwriter = FakeListChatModel(responses=["approved"])


class Loan(TypedDict, total=False):
    case: str
    changes: dict[str, Any]
    outcome: str


def extract(state: Loan) -> Loan:
    """A node of its own, so that the checkpoint keeps the model's answer and a replay sends the same changes."""
    return {"changes": json.loads(extractor.invoke(f"Extract the claims of {state['case']}.").text)}


# credence: begin
db = psycopg.connect(autocommit=True)
META = Jsonb({"model": "underwriter-3"})
READ = "SELECT b, credence_render_brief(b) FROM credence_brief(credence_current_payload(%s::text, %s)) AS b"
READ_AGAIN = RetryPolicy(retry_on=lambda error: getattr(error, "sqlstate", "") in {"CR001", "CR002", "40001", "40P01"})


def underwrite(state: Loan) -> Loan:
    # LangGraph runs this node from the top when it resumes. The step makes sure that there is no second hold.
    db.execute("SELECT ledger.apply(%s, 'extract', %s)", [state["case"], Jsonb(state["changes"])])
    while True:
        [(brief, prompt)] = db.execute(READ, [state["case"], META])
        if brief["held"] is False:
            break
        interrupt(prompt)
    outcome = underwriter.invoke(prompt).text
    db.execute("SELECT ledger.decide(%s, 'underwrite', %s, %s, %s)", [state["case"], outcome, brief["hash"], META])
    return {"outcome": outcome}


# credence: end


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python loan_agent.py CASE_ID")
    builder = StateGraph(Loan).add_node(extract).add_node(underwrite, retry_policy=READ_AGAIN)
    builder.add_edge(START, "extract").add_edge("extract", "underwrite")
    thread: RunnableConfig = {"configurable": {"thread_id": sys.argv[1]}}
    with PostgresSaver.from_conn_string("") as checkpointer:
        checkpointer.setup()
        graph = builder.compile(checkpointer=checkpointer)
        start: Loan = {"case": sys.argv[1]}
        result = graph.invoke(Command(resume=True) if graph.get_state(thread).interrupts else start, thread)
    print(result["__interrupt__"][0].value if "__interrupt__" in result else result["outcome"])


if __name__ == "__main__":
    main()
