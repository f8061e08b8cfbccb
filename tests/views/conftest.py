from dataclasses import dataclass

import pytest

from support import Client, cases


@pytest.fixture
def loans(db):
    """Two cases, `c` and `theirs`, each with rows in every view."""
    cases.guard_approvals(db)
    for case in "c", "theirs":
        cases.loan(db, case)
    db.run("SELECT credence_sweep()")
    for case in "c", "theirs":
        cases.decide(db, case, cases.META)
        cases.ask_and_review(db, case)
    return db


@dataclass
class Readers:
    tenant: Client
    other: Client
    auditor: Client


@pytest.fixture
def readers(loans, new_role):
    """A reader of `c`, a reader of `theirs`, and an auditor who has no right on the ledger."""
    tenant, other, auditor = new_role(), new_role(), new_role()
    loans.run(f"""ALTER TABLE ledger.cases ADD tenant name, ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY own ON ledger.cases USING (tenant = current_user);
                  UPDATE ledger.cases SET tenant = CASE case_id WHEN 'c' THEN '{tenant}' ELSE '{other}' END;
                  GRANT USAGE ON SCHEMA ledger TO {tenant}, {other};
                  GRANT SELECT ON ledger.cases TO {tenant}, {other}""")
    return Readers(loans.as_role(tenant, "reader"), loans.as_role(other, "reader"), loans.as_role(auditor, "auditor"))
