import pytest

from support.own_tables import add_case, create_tables


@pytest.fixture
def app(bare, new_role):
    """An ordinary writer who owns a bound table for each section in `bare` but sources, with one case, `c`."""
    client = create_tables(bare, new_role())
    bare.run("SELECT credence_bind_empty('sources')")
    add_case(client)
    return client
