import pytest

LEVELS = ("reader", "writer", "agent", "reviewer", "overseer", "auditor")
HOLDERS = {
    ("public", *LEVELS): "public",
    LEVELS: "reader",
    ("writer", "agent"): "writer",
    ("agent",): "agent",
    ("reviewer", "overseer"): "reviewer",
    ("overseer",): "overseer",
    ("auditor",): "auditor",
    (): "administrator",
}


@pytest.fixture
def level_of(db, new_role):
    """The level that a privilege comes with, or else the odd mix of levels that have it."""
    roles = {"public": "public"}
    for level in LEVELS:
        roles[level] = new_role()
        db.run("SELECT credence_grant(%s, %s)", roles[level], level)

    def find(kind, oid, privilege):
        sql = f"SELECT has_{kind}_privilege(%s::name, %s::oid, %s)"
        holders = tuple(level for level, role in roles.items() if db.one(sql, role, oid, privilege))
        return HOLDERS.get(holders, holders)

    return find
