import pytest

from support import cases
from support.agents import INTAKE, apply


@pytest.fixture
def loan(db):
    """The ready-made ledger with the case `c`. Whatever a test does to it must verify."""
    apply(db, "intake", INTAKE)
    yield db
    assert cases.problems(db) == []


@pytest.fixture
def agent(loan, new_role):
    return loan.as_role(new_role(), "agent")


@pytest.fixture
def person(loan, new_role):
    return loan.as_role(new_role(), "overseer")


@pytest.fixture
def payouts(loan):
    """A guarded table in which an amount above 10,000 needs approval."""
    loan.run(
        """CREATE TABLE payouts (
               id serial PRIMARY KEY, case_id text DEFAULT 'c', outcome text DEFAULT 'pay', amount numeric(12, 2),
               note text, snapshot_id text, needs_approval boolean GENERATED ALWAYS AS (amount > 10000) STORED);
           SELECT credence_guard('payouts')"""
    )
    return loan
