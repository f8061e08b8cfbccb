"""The .deb, the image of the extension alone and the zip for PGXN, each on a server that has nothing else of ours."""

import json
import os
import shutil
from pathlib import Path

from support import ROOT, run
from support.console import PASSWORD
from support.containers import (
    CREATE_LEDGER,
    TRIXIE,
    assert_opens_the_console,
    assert_runs_the_readme,
    build,
    podman,
)
from support.manual import faults

PACKAGING = f"--volume={ROOT}/packaging:/packaging:ro"
IDLE = ["sleep", "infinity"]


def root_with(image, command, tag, *options, directory):
    """An image of what a command leaves. Only this step has the machine's network, from which apt and cargo fetch."""
    (directory / "Containerfile").write_text(f"FROM {image}\nRUN {command}\n")
    build("--tag", tag, PACKAGING, *options, context=directory)
    return tag


def test_the_deb_alone_runs_the_readme_and_opens_the_console(packages, start, browser, tmp_path):
    install = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes /dist/*.deb"
    mount = f"--volume={packages}:/dist:ro"
    image = root_with(TRIXIE["BASE"], install, "localhost/with-deb", mount, "--no-cache", directory=tmp_path)
    system = start("--publish=127.0.0.1::8432", image, *IDLE)
    system.run("service", "postgresql", "start", user="root")

    system.run("createdb", "--encoding=UTF8", "--template=template0", "loans")
    system.sql(f"{CREATE_LEDGER}; CREATE ROLE duty LOGIN PASSWORD '{PASSWORD}'", "loans")
    system.sql("SELECT credence_grant('duty', 'overseer')", "loans")
    assert_runs_the_readme(system, "loans")

    console = ["credence-server", "console", "--listen=0.0.0.0:8432", "--database=host=localhost dbname=loans"]
    podman("exec", "--detach", "--user=nobody", system.name, *console)
    assert_opens_the_console(browser, system, "duty")


def test_the_deb_passes_the_test_of_the_release_workflow(packages):
    [deb] = packages.glob("*.deb")
    mounts = [PACKAGING, f"--volume={deb}:/package.deb:ro"]
    printed = podman(
        "run", "--rm", "--network=host", *mounts, TRIXIE["BASE"], "/packaging/install-test", "/package.deb"
    )
    assert "Verified: case loan-7" in printed


def test_the_extension_alone_is_found_through_extension_control_path(new_server):
    tag, postgres = "localhost/credence_snapshots:extension", Path(os.environ["CREDENCE_CACHE"], "pg18")
    options = ["--file", ROOT / "packaging/Containerfile.extension", f"--volume={postgres}:{postgres}:ro"]
    build("--tag", tag, *options, BUILDER="localhost/rust:bookworm", PG_CONFIG=f"{postgres}/bin/pg_config")
    server = new_server(bindir=postgres / "bin")
    db, mount = server.connect(), server.directory / "extension"
    assert db.rows("SELECT FROM pg_available_extensions WHERE name LIKE 'credence%'") == []

    shutil.copytree(podman("image", "mount", tag), mount)
    podman("image", "unmount", tag)
    db.run(f"ALTER SYSTEM SET extension_control_path = '$system:{mount}/share'")
    db.run(f"ALTER SYSTEM SET dynamic_library_path = '$libdir:{mount}/lib'")
    server.stop()
    db = server.start().connect()
    db.run(CREATE_LEDGER)

    assert faults((ROOT / "README.md").read_text(), [str(postgres / "bin/psql")], db.env) == []
    assert db.rows("SELECT * FROM credence_check()") == db.rows("SELECT * FROM credence_verify()") == []
    updates = "SELECT source FROM pg_extension_update_paths('credence_snapshots') WHERE target = '0.3.0' AND path > ''"
    assert sorted(db.column(updates)) == ["0.1.0", "0.2.0"]
    assert sorted(path.name for path in mount.iterdir()) == ["lib", "licenses", "share"]


def test_pgxnclient_builds_installs_and_removes_the_zip(start, tmp_path):
    run("make", "dist", cwd=ROOT)
    archive = f"credence_snapshots-{json.loads((ROOT / 'META.json').read_text())['version']}.zip"
    mount = f"--volume={ROOT}/dist/{archive}:/{archive}:ro"
    tools = "postgresql-server-dev-17 build-essential libclang-dev libssl-dev pkg-config pgxnclient"
    install = f"/packaging/apt-install 17 {tools} && RUSTFMT=true pgxn install /{archive}"
    image = root_with(TRIXIE["BUILDER"], install, "localhost/with-pgxn", mount, "--no-cache", directory=tmp_path)
    system = start(mount, image, *IDLE)
    system.run("pg_createcluster", "--start", "--locale=C.UTF-8", "17", "main", user="root")

    system.sql(CREATE_LEDGER)
    assert_runs_the_readme(system)
    system.run("credence", "verify", "-", input=system.sql("SELECT credence_export('loan-7')"))
    assert "console" in system.run("credence-server", "--help").stdout

    system.run("pgxn", "uninstall", f"/{archive}", user="root")
    assert system.run("find", "/usr", "-name", "credence*", user="root").stdout == ""


def test_the_release_workflow_passes_actionlint():
    run("actionlint", ROOT / ".github/workflows/release.yml")
