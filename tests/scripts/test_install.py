"""Each way of installing gives a working extension and program, outside the checkout."""

import gzip
import shutil
from pathlib import Path

import pytest

from support import ROOT, psql, run
from support.server import script_function, server_directory, system_version


@pytest.fixture
def prefix():
    """A PostgreSQL installation without the extension."""
    directory = server_directory()
    script_function("clone_postgres", str(system_version()), directory / "postgres")
    assert not list(directory.rglob("credence*"))
    yield directory / "postgres"
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    deb, tarball = run(ROOT / "scripts/package", tmp_path_factory.mktemp("dist")).stdout.splitlines()
    return {"deb": deb, "tarball": tarball}


@pytest.fixture
def unpacked(packages, tmp_path):
    run("tar", "--extract", "--strip-components=1", "--file", packages["tarball"], "--directory", tmp_path)
    return tmp_path


def assert_does_its_job(server, program, directory):
    db = server.with_ledger()
    before = db.freeze(db.add_case("c"))
    db.claim("c", "income", 52000)
    assert "52000" in db.words(before, db.freeze("c"))
    (directory / "c.jsonl").write_text(psql(db, "-Atc", "SELECT credence_export('c')"))
    run(program, "verify", "c.jsonl", cwd=directory)
    assert "console" in run(f"{program}-server", "--help").stdout


def test_a_clone_installs_into_a_running_server(prefix, new_server, tmp_path):
    server = new_server(bindir=prefix / "bin")
    run("git", "clone", ROOT.as_uri(), tmp_path / "clone")

    run(tmp_path / "clone/scripts/install", "--pg-config", prefix / "bin/pg_config", "--bindir", "bin", cwd=tmp_path)

    shutil.rmtree(tmp_path / "clone")
    assert_does_its_job(server, tmp_path / "bin/credence", tmp_path)


def test_the_tarball_installs(prefix, new_server, unpacked):
    run(unpacked / "install", "--pg-config", prefix / "bin/pg_config", "--bindir", prefix / "bin", cwd="/")
    assert_does_its_job(new_server(bindir=prefix / "bin"), prefix / "bin/credence", unpacked)


def test_the_tarball_refuses_a_server_of_another_version(prefix, unpacked):
    (unpacked / "postgres-version").write_text("14\n")

    refused = run(unpacked / "install", "--pg-config", prefix / "bin/pg_config", "--bindir", prefix, check=False)

    assert refused.returncode == 1
    assert "this build is for PostgreSQL 14" in refused.stderr
    assert not list(prefix.rglob("credence*"))


def test_the_deb_puts_its_files_where_debians_postgresql_looks(packages, prefix, new_server, tmp_path):
    depends = run("dpkg-deb", "--field", packages["deb"], "Depends").stdout
    assert depends.startswith(f"postgresql-{system_version()}, libc6")

    run("dpkg-deb", "--extract", packages["deb"], prefix)

    assert_does_its_job(new_server(bindir=prefix / "bin"), prefix / "bin/credence", tmp_path)


def test_the_deb_has_the_changelog_the_update_scripts_and_stripped_binaries(packages, tmp_path):
    run("dpkg-deb", "--extract", packages["deb"], tmp_path)
    version = run("dpkg-deb", "--field", packages["deb"], "Version").stdout.strip()

    [changelog] = tmp_path.glob("usr/share/doc/*/changelog.gz")
    assert f"\n## {version}\n" in gzip.decompress(changelog.read_bytes()).decode()
    for update in "0.1.0--0.2.0", f"0.2.0--{version}":
        assert list(tmp_path.rglob(f"credence_snapshots--{update}.sql"))
    for name in "credence_snapshots.so", "credence", "credence-server":
        [binary] = tmp_path.rglob(name)
        sections = run("readelf", "--wide", "--section-headers", binary).stdout
        assert ".text" in sections and ".symtab" not in sections and ".debug_info" not in sections


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["install", "--pg-config", "no-such-pg_config"], "'no-such-pg_config' was not found"),
        (["package", "--pg", "14"], "PostgreSQL '14' is not supported"),
        (["demo", "--sql"], "unknown argument '--sql'"),
    ],
)
def test_a_script_names_its_bad_argument(command, cause):
    refused = run(ROOT / "scripts" / command[0], *command[1:], check=False)
    assert refused.returncode == 1
    assert cause in refused.stderr


def test_the_demo_plays_and_leaves_a_report_and_a_prompt():
    shown = run(ROOT / "scripts/demo", "--psql", input="SELECT 'prompt in ' || current_database()", cwd="/")
    assert "prompt in demo" in shown.stdout
    assert "loan-7" in Path(shown.stderr.split("browser: ")[1].splitlines()[0]).read_text()
