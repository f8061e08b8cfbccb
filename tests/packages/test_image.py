"""The image of the Containerfile: its first start, and what becomes of its data."""

import shutil

import psycopg
import pytest

from support import ROOT, run
from support.containers import (
    TRIXIE,
    WITH_PASSWORD,
    assert_opens_the_console,
    assert_runs_the_readme,
    build,
    podman,
)
from support.earlier import STARTS
from support.history import FIXTURES
from support.server import script_function

HEADS = "SELECT credence_digest() -> 'heads'"
DECIDE = """SELECT ledger.apply('new', 'intake', '{"open": {}}') \\gset
            SELECT ledger.decide('new', 'pay', 'pay') ->> 'replayed'"""


def test_the_image_alone_runs_the_readme_and_opens_the_console(image, start, browser):
    db = start(WITH_PASSWORD, "--publish=127.0.0.1::8432", image).ready()

    assert_runs_the_readme(db)

    assert db.sql("SELECT * FROM credence_check()") == ""
    db.run("credence", "verify", "-", input=db.sql("SELECT credence_export('loan-7')"))
    podman("exec", "--detach", db.name, "credence-server", "console", "--listen=0.0.0.0:8432", "-d", "host=localhost")
    assert_opens_the_console(browser, db)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "There is no default password"),
        (["--env=POSTGRES_PASSWORD="], "There is no default password"),
        (["--env=POSTGRES_HOST_AUTH_METHOD=trust"], "There is no default password"),
        (["--env=POSTGRES_PASSWORD_FILE=/dev/null"], "There is no default password"),
        ([WITH_PASSWORD, "--env=POSTGRES_USER=app"], "a role of its own"),
    ],
)
def test_a_first_start_names_what_is_wrong_and_leaves_the_volume_usable(image, start, data, options, cause):
    assert cause in start(data, *options, image).refusal()
    assert start(data, WITH_PASSWORD, image).ready().sql(DECIDE) == "false"


def test_a_connection_needs_the_password_whatever_characters_it_has(image, start, tmp_path):
    password, name = 'it\'s \\ $HOME "é" ', "our 'loans' = 1"
    (tmp_path / "secret").write_text(f"{password}\n")
    secret = [f"--volume={tmp_path}/secret:/secret:ro", "--env=POSTGRES_PASSWORD_FILE=/secret"]
    db = start(*secret, f"--env=POSTGRES_DB={name}", "--publish=127.0.0.1::5432", image, "-c", "work_mem=7 MB").ready()
    address = {"host": "127.0.0.1", "port": db.port(5432), "user": "postgres", "dbname": name}

    with psycopg.connect(**address, password=password) as connection:
        assert connection.execute("SELECT credence_format(), current_setting('work_mem')").fetchone() == (3, "7MB")
    for guess in "", "postgres":
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(**address, password=guess)
    assert "$HOME" not in db.logs()
    assert db.run("find", "/etc/ssl/private", "-type", "f", user="root").stdout == ""


def test_a_first_start_whose_script_fails_is_made_again(image, start, data, tmp_path):
    options = [data, WITH_PASSWORD, f"--volume={tmp_path}:/docker-entrypoint-initdb.d:ro", image]
    tmp_path.chmod(0o700)
    assert "that the user 999 can read" in start(*options).refusal()

    tmp_path.chmod(0o755)
    (tmp_path / "1.sql").write_text("CREATE ROLE loan_agent; SELECT credence_grant('loan_agent', 'agnet')")
    assert "agnet" in start(*options).refusal()

    (tmp_path / "1.sql").write_text("CREATE ROLE loan_agent")
    (tmp_path / "2.sh").write_text("""psql -c "SELECT credence_grant('loan_agent', 'agent')" """)
    assert start(*options).ready().sql(f"SET ROLE loan_agent; {DECIDE}") == "false"


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("mount", ["", "/data"])
def test_the_data_survives_its_container(image, start, data, ending, mount):
    first = start(data + mount, WITH_PASSWORD, image).ready()
    first.sql(DECIDE)
    heads = first.sql(HEADS)
    podman(ending, first.name)
    assert (podman("wait", first.name) == "0") == (ending == "stop")

    second = start(data + mount, image).ready()

    assert (second.sql(HEADS), second.sql(DECIDE)) == (heads, "true")
    assert "could not be upgraded" not in second.logs()


def test_a_second_container_cannot_use_the_same_volume(image, start, data):
    first = start(data, WITH_PASSWORD, image).ready()
    for _ in range(2):
        assert "another container is using" in start(data, image).refusal()
        podman("restart", first.name)
        first.ready()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("echo 16 > $PGDATA/PG_VERSION", "database files are incompatible"),
        ("mv $PGDATA /var/lib/postgresql/16", "already has a cluster"),
    ],
)
def test_another_cluster_is_not_hidden_by_an_empty_one(image, start, data, change, cause):
    podman("stop", start(data, WITH_PASSWORD, image).ready().name)
    podman("run", "--rm", data, image, "sh", "-c", change)
    assert cause in start(data, WITH_PASSWORD, image).refusal()


def older_image(image, release, directory):
    """The same image with the real build of an earlier release in place of this one."""
    shutil.copytree(script_function("build_commit", "17", release.commit), directory / "build")
    (directory / "Containerfile").write_text(f"""FROM {image}
        USER root
        RUN rm /usr/share/postgresql/17/extension/credence_snapshots*
        COPY build/lib /usr/lib/postgresql/17/lib
        COPY build/extension /usr/share/postgresql/17/extension
        USER postgres""")
    build("--tag", f"{image}:{release.version}", context=directory)
    return f"{image}:{release.version}"


@pytest.mark.parametrize("earlier", STARTS, ids=str)
def test_a_newer_image_upgrades_every_database(image, start, data, earlier, tmp_path):
    old = start(data, WITH_PASSWORD, older_image(image, earlier.release, tmp_path)).ready()
    old.sql("""CREATE DATABASE loans; CREATE DATABASE elsewhere; CREATE DATABASE blocked; CREATE DATABASE unrelated;
        \\connect elsewhere
        CREATE SCHEMA "Other"; CREATE EXTENSION credence_snapshots SCHEMA "Other";
        \\connect blocked
        CREATE EXTENSION credence_snapshots; SELECT credence_create_ledger(); CREATE TABLE ledger.steps (mine int)""")
    for script in "roles.sql", *earlier.scripts:
        old.sql((FIXTURES / script).read_text(), "loans")
    heads = old.sql(HEADS, "loans")
    podman("stop", old.name)

    new = start(data, image).ready()

    assert new.sql(HEADS, "loans") == heads and new.sql("SELECT * FROM credence_verify()", "loans") == ""
    assert new.sql(DECIDE, "loans") == new.sql(DECIDE) == "false"
    assert new.sql('SELECT "Other".credence_format()', "elsewhere") == "3"
    assert new.logs().count("could not be upgraded") == new.logs().count("blocked could not be upgraded") == 1

    new.sql("DROP TABLE ledger.steps", "blocked")
    podman("restart", new.name)
    assert new.ready().sql(DECIDE, "blocked") == "false"


def test_the_image_can_be_made_with_no_compiler_from_a_package_and_any_checkout(packages, start, tmp_path):
    as_on_windows = f"git -c core.autocrlf=true checkout-index --all --prefix={tmp_path}/"
    run("sh", "-c", f"umask 077 && {as_on_windows}", cwd=ROOT)
    tag, bases = "localhost/credence_snapshots:from-package", TRIXIE | {"BUILDER": TRIXIE["BASE"]}
    build("--tag", tag, f"--build-context=packages={packages}", context=tmp_path, **bases)
    assert start(WITH_PASSWORD, tag).ready().sql(DECIDE) == "false"
