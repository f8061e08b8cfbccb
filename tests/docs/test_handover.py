"""The routine of docs/handover.md as it is written there, with a time-stamping authority of the test's own."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import ROOT, cases, in_background, run
from support.manual import FENCE

BLOCKS = list(FENCE.finditer((ROOT / "docs/handover.md").read_text()))
MAKE_KEY, DAILY, EXPORT, VERIFY, CHECK_STAMPS, REPORT = (b["body"] for b in BLOCKS if b["language"] == "sh")
EARLIER, LATER = (["faketime", "-f", shift] for shift in ["-400d", "+400d"])
AUTHORITY = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


def certify(home, *options, clock=()):
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run(*clock, "openssl", "req", "-x509", *new_key, *options, cwd=home)


def renew(home, days, clock=()):
    """Gives the authority a certificate for so many days."""
    purpose = ["-addext", "extendedKeyUsage=critical,timeStamping", "-addext", "basicConstraints=CA:FALSE"]
    issuer = ["-CA", "../tsa-ca.pem", "-CAkey", "ca.key", "-days", str(days)]
    certify(
        home, *purpose, *issuer, "-subj", "/CN=Test authority", "-keyout", "tsa.key", "-out", "tsa.pem", clock=clock
    )


@pytest.fixture
def authority(tmp_path):
    """The address of an RFC 3161 authority whose root certificate is in tsa-ca.pem."""
    home = tmp_path / "authority"
    home.mkdir()
    (home / "tsa.cnf").write_text(AUTHORITY)
    certify(
        home, "-subj", "/CN=Test root", "-keyout", "ca.key", "-out", "../tsa-ca.pem", "-days", "9999", clock=EARLIER
    )
    renew(home, 30)

    class Stamper(BaseHTTPRequestHandler):
        def do_POST(self):
            (home / "query").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            run("openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", "-out", "reply", cwd=home)
            self.send_response(200)
            self.end_headers()
            self.wfile.write((home / "reply").read_bytes())

    with HTTPServer(("127.0.0.1", 0), Stamper) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def sh(db, new_role, authority, tmp_path):
    """Runs a block as an auditor, on the day that is given."""
    auditor = db.as_role(new_role(), "auditor").env | {"TSA_URL": authority, "no_proxy": "127.0.0.1"}

    def sh(script, today="", check=True, clock=(), **env):
        script = f"date() {{ echo {today}; }}\n{script}" if today else script
        return run(*clock, "bash", "-euc", script, env=auditor | env, cwd=tmp_path, check=check)

    return sh


def test_the_routine_hands_over_a_quarter_and_each_check_can_fail(db, sh, tmp_path):
    [output] = (block["body"] for block in BLOCKS if block["language"] == "text")
    cases.guard_approvals(db)
    cases.loan(db, "loan-6"), cases.loan(db, "loan-7")
    sh(MAKE_KEY), sh(DAILY, "2026-12-31")
    cases.decide(db, "loan-7"), cases.loan(db, "loan-8")
    sh(DAILY, "2027-03-31")
    cases.decide(db, "loan-7"), cases.loan(db, "loan-9")
    sh(EXPORT)

    assert re.fullmatch(".*".join(map(re.escape, output.split("…"))), sh(VERIFY).stdout)
    stamps = sh(CHECK_STAMPS).stdout
    assert stamps.count("Verification: OK") == stamps.count("Time stamp") == 2
    assert sh(REPORT).stdout.count("decision.recorded") == 3
    assert "signed by records@bank.example" in (tmp_path / "quarter/index.html").read_text()

    for day in ["2026-12-31", "2027-03-31"]:
        digest = tmp_path / f"digest-{day}.json"
        text = digest.read_text()
        digest.write_text(text.replace("loan-6", "loan-5"))
        assert sh(VERIFY, check=False).returncode == sh(CHECK_STAMPS, check=False).returncode == 1
        digest.write_text(text)


def files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("digest-*")}


def test_the_daily_job_replaces_nothing_and_finishes_what_a_failure_left(db, sh, tmp_path):
    sh(MAKE_KEY), db.freeze(db.add_case())
    no_database, no_authority = {"PGDATABASE": "absent"}, {"TSA_URL": f"file://{tmp_path}/absent"}
    assert sh(DAILY, "2026-12-31", check=False, **no_database).returncode != 0 and files(tmp_path) == {}
    assert sh(DAILY, "2026-12-31", check=False, **no_authority).returncode != 0
    unstamped = files(tmp_path)
    db.freeze(db.add_case("later"))
    for job in [in_background(sh, DAILY, "2026-12-31") for _ in range(3)]:
        job.result()
    whole = files(tmp_path)
    assert (len(unstamped), len(whole)) == (2, 4) and unstamped.items() < whole.items()

    sh(DAILY, "2026-12-31"), sh(DAILY, "2026-12-31", **no_database, **no_authority)
    assert files(tmp_path) == whole
    (tmp_path / "digest-2026-12-31.json").unlink()
    assert sh(DAILY, "2026-12-31", check=False).returncode != 0


def test_a_stamp_counts_if_the_certificate_has_expired_since_but_not_if_it_had_already(sh, tmp_path):
    sh(MAKE_KEY), sh(DAILY, "2026-12-31"), sh(DAILY, "2027-03-31")
    assert sh(CHECK_STAMPS, clock=LATER).stdout.count("Verification: OK") == 2
    assert "expired" in sh(re.sub(" -attime .*", "", CHECK_STAMPS), clock=LATER, check=False).stderr

    renew(tmp_path / "authority", 30, EARLIER)
    assert "expired" in sh(DAILY, "2027-04-01", check=False).stderr
    assert list(tmp_path.glob("digest-2027-04-01*.tsr")) == []
