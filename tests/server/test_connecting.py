"""`credence-server` connects as psql does. Where it can, a test gives both programs the same settings."""

import os
import shutil
import socket
import subprocess
from urllib.parse import quote

import pytest

from support import Server, run, wait_until
from support.mcp_client import bare_server, greet
from support.server import AS_SERVER_USER, bindir_of, free_port

PASSWORD = "p@ss:w/rd 'é\\"
RULES = """
local all postgres trust
local all all scram-sha-256
hostssl all certified 127.0.0.1/32 cert
hostssl all encrypted 127.0.0.1/32 trust
hostnossl all plain 127.0.0.1/32 trust
host all either 127.0.0.1/32 trust
host all agent 127.0.0.1/32 scram-sha-256
"""
SESSION = "SELECT usename, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE "


def certify(directory, name, common_name, signer=None, names=None, curve="P-256"):
    """Makes NAME.crt and NAME.key. With a signer and no names, it does so as PostgreSQL's manual does."""
    key = ["-newkey", "ec", "-pkeyopt", f"ec_paramgen_curve:{curve}", "-nodes", "-keyout", f"{name}.key"]
    request = ["openssl", "req", "-new", *key, "-subj", f"/CN={common_name}"]
    if signer is None:
        run(*request, "-x509", "-out", f"{name}.crt", cwd=directory)
        return
    asked = run(*request, *(["-addext", f"subjectAltName={names}"] if names else []), cwd=directory).stdout
    signing = ["-CA", f"{signer}.crt", "-CAkey", f"{signer}.key", "-copy_extensions", "copy"]
    run("openssl", "x509", "-req", *signing, "-out", f"{name}.crt", input=asked, cwd=directory)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    directory = tmp_path_factory.mktemp("keys")
    certify(directory, "root", "root")
    certify(directory, "stranger", "root")
    certify(directory, "server", "ignored.test", "root", "DNS:db.test,IP:127.0.0.1")
    certify(directory, "client", "certified", "root")
    certify(directory, "self", "db.test")
    certify(directory, "rare", "127.0.0.1", curve="P-521")
    return directory


def start_server(keys, certificate, **settings):
    server = Server(bindir_of(), listen_addresses="127.0.0.1", port=free_port(), **settings).initdb()
    (server.data / "pg_hba.conf").write_text(RULES)
    if certificate:
        server.settings |= {"ssl": "on", "ssl_ca_file": "root.crt"}
        for name, copy in [
            (f"{certificate}.crt", "server.crt"),
            (f"{certificate}.key", "server.key"),
            ["root.crt"] * 2,
        ]:
            shutil.copy(keys / name, server.data / copy)
            if AS_SERVER_USER:
                shutil.chown(server.data / copy, **AS_SERVER_USER)
    db = server.start().with_ledger()
    for role in ["certified", "encrypted", "plain", "either", "agent"]:
        db.run(f"CREATE ROLE {role} LOGIN PASSWORD $${PASSWORD}$$")
    return server


@pytest.fixture(scope="module")
def servers(keys):
    """By their certificate: one that a root signed, a self-signed one with only TLS 1.2, a rare kind, and none."""
    started = {}
    try:
        started["server"] = start_server(keys, "server")
        started["self"] = start_server(keys, "self", ssl_max_protocol_version="TLSv1.2")
        started["rare"] = start_server(keys, "rare", ssl_ecdh_curve="secp521r1")
        started["none"] = start_server(keys, None)
        yield started
    finally:
        for server in started.values():
            server.destroy()


@pytest.fixture
def server(servers, request):
    return servers[getattr(request, "param", "server")]


@pytest.fixture
def attempt(server, keys, tmp_path):
    """Connects, and gives the session's role and whether it has TLS, or else the error."""
    usual = {"HOME": str(tmp_path), "PGHOST": "127.0.0.1", "PGPORT": str(server.address["port"])}
    usual |= {"PGDATABASE": "postgres", "PGUSER": "either", "PATH": os.environ["PATH"]}
    places = {"keys": keys, "port": usual["PGPORT"], "socket": server.directory, "home": tmp_path}
    places |= {"password": quote(PASSWORD, safe=""), "escaped_socket": quote(str(server.directory), safe="")}

    def connect(connection="", like_psql=True, **variables):
        connection = connection.format(**places)
        env = usual | {name: value.format(**places) for name, value in variables.items()}
        ours = SESSION + "application_name = 'credence-server'"
        with server.connect() as watcher:
            wait_until(lambda: not watcher.rows(ours))
            with bare_server(env, "--database", connection) as program:
                [outcome] = watcher.rows(ours) if greet(program) else [program.stderr.read()]
        if like_psql:
            command = ["psql", "-XwAt", "--dbname", connection, "--command", SESSION + "pid = pg_backend_pid()"]
            said = subprocess.run(command, env=env, capture_output=True, text=True)
            expected = "" if isinstance(outcome, str) else f"{outcome[0]}|{'t' if outcome[1] else 'f'}\n"
            assert said.stdout == expected, (outcome, said.stderr)
        assert isinstance(outcome, tuple) or (program.returncode == 1 and "w/rd" not in outcome)
        return outcome

    return connect


def test_a_url_or_a_string_comes_before_the_variables(attempt):
    elsewhere = {"PGHOST": "{home}", "PGDATABASE": "absent", "PGPASSWORD": "wrong", "PGSSLMODE": "disable"}
    url = "postgresql://agent:{password}@127.0.0.1:{port}/postgres"
    assert attempt(url, **elsewhere) == ("agent", False)
    assert attempt(url + "?sslmode=require", **elsewhere) == attempt(url + "?ssl=true", **elsewhere) == ("agent", True)
    assert attempt("postgres://postgres@{escaped_socket}/postgres", **elsewhere) == ("postgres", False)
    assert attempt("postgres:///postgres?host={socket}&user=postgres", **elsewhere) == ("postgres", False)
    pairs = r"host={socket} dbname = postgres user=agent password='p@ss:w/rd \'é\\'"
    assert attempt(pairs, **elsewhere) == ("agent", False)
    assert attempt("postgres", PGDATABASE="absent") == ("either", True)


def test_the_variables_alone_are_enough(attempt):
    assert attempt(PGUSER="agent", PGPASSWORD=PASSWORD, PGCHANNELBINDING="require") == ("agent", True)
    assert attempt(PGUSER="postgres", PGHOST="{socket}", PGSSLMODE="verify-full") == ("postgres", False)
    assert "password authentication failed" in attempt(PGUSER="agent", PGPASSWORD=PASSWORD + "x")
    assert "asks for a password" in attempt(PGUSER="agent")
    assert '"absent" does not exist' in attempt(PGDATABASE="absent")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_password_file_and_the_service_file_are_read(attempt, tmp_path, line_end):
    passwords, services = tmp_path / ".pgpass", tmp_path / ".pg_service.conf"
    escaped = PASSWORD.replace("\\", "\\\\").replace(":", "\\:")
    passwords.write_text(f"# Ours\n*:*:*:other:no\n127.0.0.1:*:postgres:agent:{escaped}\n", newline=line_end)
    services.write_text("[other]\nuser=plain\n\n[loans]\n# Ours\nuser=agent\nsslmode=disable\n", newline=line_end)
    passwords.chmod(0o600)
    assert attempt(PGSERVICE="loans") == ("agent", False)
    assert attempt("service=loans sslmode=require") == ("agent", True)
    assert '"absent" not found' in attempt("service=absent")
    passwords.chmod(0o644)
    assert "group or world access" in attempt(PGUSER="agent")


def test_hosts_are_tried_in_order(attempt):
    assert attempt("host={home},127.0.0.1") == ("either", True)
    assert "cannot connect" in attempt("host={home}")
    assert "cannot connect" in attempt("target_session_attrs=read-only")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = f"{silent.getsockname()[1]},{{port}}"
        assert attempt(f"host=127.0.0.1,127.0.0.1 port={ports} connect_timeout=2", like_psql=False) == ("either", True)


@pytest.mark.parametrize(
    ("mode", "has_tls"),
    [
        ("disable", {"either": False, "plain": False}),
        ("allow", {"either": False, "plain": False, "encrypted": True}),
        ("prefer", {"either": True, "plain": False, "encrypted": True}),
        ("require", {"either": True, "encrypted": True}),
    ],
)
def test_sslmode_chooses_among_what_the_server_admits(attempt, mode, has_tls):
    for role in ["either", "plain", "encrypted"]:
        outcome = attempt(PGUSER=role, PGSSLMODE=mode)
        assert outcome == (role, has_tls[role]) if role in has_tls else "pg_hba.conf" in outcome


@pytest.mark.parametrize("server", ["none"], indirect=True)
def test_a_server_without_tls_is_refused_if_tls_is_required(attempt):
    assert attempt() == ("either", False)
    for mode in ["require", "verify-ca", "verify-full"]:
        assert "does not support TLS" in attempt(PGSSLMODE=mode, PGSSLROOTCERT="{keys}/root.crt")


def test_the_servers_certificate_is_verified(attempt, keys, tmp_path):
    def verify(mode, host, root="{keys}/root.crt", **more):
        return attempt(f"host={host} hostaddr=127.0.0.1 sslmode={mode} sslrootcert={root}", **more)

    assert verify("verify-full", "db.test") == verify("verify-full", "127.0.0.1") == ("either", True)
    assert verify("verify-ca", "other.test") == ("either", True)
    for host in ["other.test", "ignored.test"]:
        assert "mismatch" in verify("verify-full", host)
    for mode in ["require", "verify-ca", "verify-full"]:
        assert "certificate verify failed" in verify(mode, "db.test", "{keys}/stranger.crt")

    # Only psql 16 and later know the system's roots.
    system = {"root": "system", "like_psql": False}
    assert verify("verify-full", "db.test", **system, SSL_CERT_FILE="{keys}/root.crt") == ("either", True)
    assert "certificate verify failed" in verify("verify-full", "db.test", **system)
    assert "needs sslmode=verify-full" in verify("require", "db.test", **system)

    assert "needs a root certificate" in attempt(PGSSLMODE="verify-full")
    (tmp_path / ".postgresql").mkdir()
    shutil.copy(keys / "root.crt", tmp_path / ".postgresql")
    assert attempt(PGSSLMODE="verify-full") == ("either", True)


def test_a_revoked_certificate_is_refused(attempt, keys, tmp_path):
    (tmp_path / "index").touch()
    (tmp_path / "ca.cnf").write_text("[ca]\ndefault_ca = ours\n[ours]\ndatabase = index\ndefault_md = sha256\n")
    authority = ["openssl", "ca", "-config", "ca.cnf", "-cert", keys / "root.crt", "-keyfile", keys / "root.key"]
    listing = [*authority, "-gencrl", "-crldays", "1", "-out", "root.crl"]
    verified = "sslmode=verify-ca sslrootcert={keys}/root.crt sslcrl={home}/root.crl"
    assert "does not exist" in attempt(verified, like_psql=False)
    run(*listing, cwd=tmp_path)
    assert attempt(verified) == ("either", True)
    run(*authority, "-revoke", keys / "server.crt", cwd=tmp_path), run(*listing, cwd=tmp_path)
    assert "revoked" in attempt(verified)


@pytest.mark.parametrize("server", ["rare"], indirect=True)
def test_any_handshake_that_psql_completes_is_completed(attempt):
    assert attempt() == attempt("sslmode=verify-full sslrootcert={keys}/rare.crt") == ("either", True)
    assert "mismatch" in attempt("host=127.0.0.2 hostaddr=127.0.0.1 sslmode=verify-full sslrootcert={keys}/rare.crt")


def test_a_handshake_that_fails_is_never_followed_by_one_without_tls(attempt):
    assert "certificate verify failed" in attempt("sslrootcert={keys}/stranger.crt", like_psql=False)
    assert "needs sslmode=require" in attempt(PGSSLNEGOTIATION="direct", like_psql=False)
    assert "pg_hba.conf" in attempt(PGUSER="plain", PGREQUIRESSL="1")
    assert "pg_hba.conf" in attempt("requiressl=1", PGUSER="plain")
    assert attempt(PGUSER="plain", PGREQUIRESSL="1", PGSSLMODE="disable") == ("plain", False)


def test_the_other_settings_of_libpq_are_taken(attempt):
    for settings in [
        "client_encoding=UTF8 sslcompression=0 sslsni=0 krbsrvname=postgres ssl_max_protocol_version=TLSv1.2",
        "keepalives=1 keepalives_count=3 keepalives_idle=30 tcp_user_timeout=5000 connect_timeout=-1",
        "host={socket} hostaddr=127.0.0.1 replication=false",
        "target_session_attrs=primary",
        "target_session_attrs=read-write",
        "target_session_attrs=prefer-standby",
    ]:
        assert attempt(settings) == ("either", True), settings
    assert attempt("load_balance_hosts=random sslcertmode=disable", like_psql=False) == ("either", True)
    assert "not a standby" in attempt("target_session_attrs=standby")


@pytest.mark.parametrize("server", ["self"], indirect=True)
def test_a_self_signed_certificate_is_its_own_root_and_its_common_name_counts(attempt):
    verified = "hostaddr=127.0.0.1 sslmode=verify-full sslrootcert={keys}/self.crt"
    assert attempt(f"{verified} host=db.test") == ("either", True)
    assert "certificate verify failed" in attempt(f"{verified} host=other.test")
    assert "certificate verify failed" in attempt("sslmode=verify-ca sslrootcert={keys}/root.crt")
    assert "handshake" in attempt(f"{verified} host=db.test", PGSSLMINPROTOCOLVERSION="TLSv1.3")


def test_a_client_certificate_logs_in(attempt, keys, tmp_path):
    mine = {"PGUSER": "certified", "PGSSLMODE": "require", "PGSSLCERT": "{keys}/client.crt"}
    assert attempt(**mine, PGSSLKEY="{keys}/client.key") == ("certified", True)
    assert "cannot read sslkey" in attempt(**mine)
    run("openssl", "pkey", "-in", keys / "client.key", "-aes256", "-passout", "pass:sesame", "-out", tmp_path / "key")
    assert attempt("sslpassword=sesame", **mine, PGSSLKEY="{home}/key") == ("certified", True)
    assert isinstance(attempt(**mine, PGSSLKEY="{keys}/self.key"), str)
    assert "valid client certificate" in attempt(PGUSER="certified", PGSSLMODE="require")


def test_what_cannot_be_honoured_is_refused_by_name(attempt):
    assert attempt(PGGSSENCMODE="disable") == ("either", True)
    for setting in ["sslmode=always", "port=http", "colour=red", "connect_timeout=soon", "gssencmode=require"]:
        assert setting.split("=")[0] in attempt(setting, like_psql=False)
    for variable, name in [("PGREQUIREPEER", "requirepeer"), ("PGREQUIREAUTH", "require_auth")]:
        assert name in attempt(like_psql=False, **{variable: "x"})
    assert 'missing "="' in attempt("password=p@ss: w/rd")
