"""PgBouncer in transaction mode, in front of a test's server."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from support.server import AS_SERVER_USER, Server
from support.waiting import wait_until

PORT = 6432
# Round robin moves a client to another backend at each transaction.
CONFIGURATION = """
[databases]
{database}
[pgbouncer]
unix_socket_dir = {directory}
listen_port = {port}
auth_type = {auth_type}
auth_file = {directory}/users.txt
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


@contextmanager
def pgbouncer(server: Server, database: str, passwords: Mapping[str, str], auth_type: str = "trust") -> Iterator[int]:
    """`database` is its line in the section `databases`. Gives the port of its socket, which is beside the server's."""
    directory, program = server.directory, shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "pgbouncer is missing; scripts/test installs it"
    (directory / "users.txt").write_text("".join(f'"{user}" "{password}"\n' for user, password in passwords.items()))
    settings = CONFIGURATION.format(database=database, directory=directory, port=PORT, auth_type=auth_type)
    (directory / "pgbouncer.ini").write_text(settings)
    (socket := directory / f".s.PGSQL.{PORT}").unlink(missing_ok=True)
    with subprocess.Popen([program, "--quiet", directory / "pgbouncer.ini"], **AS_SERVER_USER) as process:
        try:
            wait_until(socket.exists)
            yield PORT
        finally:
            process.terminate()
