from dataclasses import dataclass

import pytest

from support import Client
from support.own_tables import add_case, create_tables


@pytest.fixture
def app(bare, new_role):
    """An ordinary writer who owns a bound table for each section in `bare`, with one case, `c`, and `app.approvals`."""
    client = create_tables(bare, new_role())
    add_case(client)
    client.run(
        """CREATE TABLE app.approvals (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), case_id text, snapshot_id text);
           GRANT INSERT ON app.approvals TO PUBLIC;
           SELECT credence_guard('app.approvals', on_hold => 'record')"""
    )
    return client


@dataclass
class Tenant:
    db: Client
    role: str
    snapshot: str


@pytest.fixture
def tenants(bare, app, new_role):
    """Two writers, kept apart by a policy on `app.cases` alone. One has decided the case `c`, the other `theirs`."""
    add_case(app, "theirs")
    app.run(
        """INSERT INTO app.evidence SELECT case_id, ref, 'payslip' FROM app.claims;
           ALTER TABLE app.cases ADD tenant name, ENABLE ROW LEVEL SECURITY;
           CREATE POLICY own ON app.cases USING (tenant = current_user)"""
    )

    def tenant(case):
        role = new_role()
        app.run("UPDATE app.cases SET tenant = %s WHERE case_id = %s", role, case)
        client = bare.as_role(role, "writer")
        client.run("INSERT INTO app.approvals (case_id) VALUES (%s)", case)
        return Tenant(client, role, client.freeze(case))

    return tenant("c"), tenant("theirs")
