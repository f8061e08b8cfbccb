import pytest

from support import Client, own_tables


@pytest.fixture
def app(bare: Client, new_role) -> Client:
    """An ordinary writer who owns a bound table for each section in `bare`, and a case `c`."""
    client = own_tables.create_tables(bare, new_role())
    own_tables.add_case(client)
    return client


@pytest.fixture
def tenants(db: Client, new_role) -> list[Client]:
    """Two writers in `db`. The first reaches only the case `c`, and the second only `theirs`."""
    db.run("""ALTER TABLE ledger.cases ADD tenant name, ENABLE ROW LEVEL SECURITY;
               CREATE POLICY own ON ledger.cases USING (tenant = current_user);
               GRANT USAGE ON SCHEMA ledger TO PUBLIC; GRANT SELECT ON ledger.cases TO PUBLIC""")
    roles = {"c": new_role(), "theirs": new_role()}
    for case, role in roles.items():
        db.run("INSERT INTO ledger.cases (case_id, tenant) VALUES (%s, %s)", case, role)
    return [db.as_role(role, "writer") for role in roles.values()]
