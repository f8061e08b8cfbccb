"""pg_dump, pg_restore and pg_upgrade lose nothing and add nothing."""

import pytest

from support import Server, psql, run
from support.history import assert_verifies, assert_work_goes_on, inventory, with_history, with_roles
from support.server import bindir_of, built_with, system_version


@pytest.fixture
def source(new_server):
    return with_history(new_server())


@pytest.fixture
def target(new_server):
    """Another cluster, where neither roles nor tables get the OIDs that they had."""
    server = new_server()
    server.connect().run("CREATE ROLE unrelated; CREATE TEMPORARY TABLE unrelated (id serial PRIMARY KEY)")
    return with_roles(server)


def dump(db, dump_format, directory):
    run("pg_dump", "--format", dump_format, "--file", directory / "dump", env=db.env)
    return directory / "dump"


def restore(db, archive, *options):
    done = run("pg_restore", "--exit-on-error", "--dbname", db.name, *options, archive, env=db.env)
    assert done.stderr == ""


def assert_complete(db, expected, digest):
    assert inventory(db) == expected
    assert_verifies(db, digest)
    assert_work_goes_on(db)


def record(db):
    return inventory(db), db.one("SELECT credence_digest()")


def test_a_plain_dump_restores_everything(source, target, tmp_path):
    psql(target, "--file", dump(source, "plain", tmp_path))
    assert_complete(target, *record(source))


@pytest.mark.parametrize(
    ("dump_format", "options"),
    [
        ("custom", []),
        ("custom", ["--single-transaction"]),
        ("custom", ["--jobs=4"]),
        ("directory", ["--jobs=4"]),
        ("custom", ["--clean", "--if-exists"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(value),
)
def test_an_archive_restores_everything(source, target, tmp_path, dump_format, options):
    restore(target, dump(source, dump_format, tmp_path), *options)
    assert_complete(target, *record(source))


def test_a_clean_restore_takes_a_database_in_use_back_to_the_dump(source, tmp_path):
    archive, recorded = dump(source, "custom", tmp_path), record(source)
    source.claim("loan-7", "after the dump", True)
    source.run("INSERT INTO approvals (case_id) VALUES ('loan-7')")

    restore(source, archive, "--clean")

    assert_complete(source, *recorded)


def test_a_restored_database_can_be_dumped_and_restored_again(source, target, tmp_path):
    restore(target, dump(source, "custom", tmp_path))
    restore(target, dump(target, "custom", tmp_path), "--clean")
    assert_complete(target, *record(source))


def test_a_digest_shows_that_a_restore_went_back_in_time(source, target, tmp_path):
    archive = dump(source, "custom", tmp_path)
    source.run("INSERT INTO approvals (case_id) VALUES ('loan-7')")
    restore(target, archive)

    later = source.one("SELECT credence_digest()")

    assert target.column("SELECT DISTINCT case_id FROM credence_verify(NULL, %s)", later) == ["loan-7"]


def test_a_role_that_reads_all_data_and_bypasses_policies_dumps_everything(source, target, tmp_path):
    source.run("CREATE ROLE backup LOGIN IN ROLE pg_read_all_data")
    backup = source.connect("backup")
    assert "row-level security" in run("pg_dump", env=backup.env, check=False).stderr

    source.run("ALTER ROLE backup BYPASSRLS")
    restore(target, dump(backup, "custom", tmp_path))

    assert_complete(target, *record(source))


def test_the_ledger_of_a_restored_schema_is_taken_up_as_it_is(source, target):
    psql(target, input=run("pg_dump", "--schema-only", env=source.env).stdout)
    assert "credence_create_ledger" in target.refuses("55000", "SELECT credence_snapshot('c')")

    target.run("SELECT credence_create_ledger()")

    assert target.rows("SELECT * FROM credence_check()") == []
    target.run("INSERT INTO ledger.cases (case_id, team) VALUES ('c', 'underwriting')")
    target.connect("underwriting").run("INSERT INTO approvals (case_id) VALUES ('c')")
    target.hold("c")
    target.refuses("CR002", "INSERT INTO approvals (case_id) VALUES ('c')")
    assert_verifies(target)


def test_pg_upgrade_from_the_oldest_version_keeps_everything(new_server, request):
    # A build without LZ4 can take over only the files of another such build.
    old = new_server(system_version() if built_with("lz4") else None)
    db = with_history(old)
    # PostgreSQL 15.20 gives every column an option that 18.6 refuses, which fails the upgrade of any table at all.
    db.run("UPDATE pg_attribute SET attoptions = NULL WHERE starts_with(attoptions[1], 'pg_attver=')")
    recorded = record(db)
    old.stop()
    new = Server(bindir_of())
    request.addfinalizer(new.destroy)

    done = new.initdb().tool(
        "pg_upgrade",
        *("--old-bindir", old.bindir, "--old-datadir", old.data),
        *("--new-bindir", new.bindir, "--new-datadir", new.data),
        "--no-sync",
        check=False,
    )

    logs = "".join(log.read_text() for log in new.data.rglob("pg_upgrade_dump_*.log"))
    assert done.returncode == 0, [line for line in logs.splitlines() if "error:" in line] or done.stdout
    upgraded = new.start().connect()
    assert_complete(upgraded, *recorded)
    assert "COPY credence.events" in run("pg_dump", env=upgraded.env).stdout
