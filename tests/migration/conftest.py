import itertools

import pytest

from support import Server, psql
from support.history import with_roles
from support.released import CREATE, OLDEST, install_released_scripts
from support.server import bindir_of


@pytest.fixture(scope="package")
def old_databases():
    """A server with the roles that the dumps name, and a function that copies a dump's database on it."""
    install_released_scripts()
    server, templates, names = Server(bindir_of()), {}, (f"old_{number}" for number in itertools.count())
    admin = with_roles(server.initdb().start())
    admin.run("CREATE ROLE stranger LOGIN")

    def copy(template):
        name = next(names)
        admin.run(f"CREATE DATABASE {name} TEMPLATE {template}")
        return server.connect(name)

    def restore(dump, create):
        if (dump, create) not in templates:
            with copy("template0") as db:
                db.run(create)
                if dump:
                    psql(db, "--file", dump.file)
            templates[dump, create] = db.name
        return copy(templates[dump, create])

    yield restore
    server.destroy()


@pytest.fixture
def restored(old_databases):
    """`restored(dump)` is the dump in this release, and `restored(dump, True)` in the SQL of its own release.

    `restored(None)` has only the extension.
    """
    opened = []

    def restore(dump, in_own_release=False):
        opened.append(old_databases(dump, f"{CREATE} VERSION '{dump.release}'" if in_own_release else CREATE))
        return opened[-1]

    yield restore
    for db in opened:
        db.close()


@pytest.fixture
def old(restored):
    """A dump of 0.1.0, restored into this release, with one more case `c`."""
    db = restored(OLDEST)
    db.run("INSERT INTO ledger.cases (case_id, team) VALUES ('c', 'underwriting')")
    return db
