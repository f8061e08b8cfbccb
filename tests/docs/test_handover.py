"""The routine of docs/handover.md as it is written there, with a time-stamping authority of the test's own."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import ROOT, cases, run
from support.manual import FENCE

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


@pytest.fixture
def authority(tmp_path):
    """The address of an RFC 3161 authority whose root certificate is in tsa-ca.pem."""
    home = tmp_path / "authority"
    home.mkdir()
    (home / "tsa.cnf").write_text(AUTHORITY)
    certify = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run(*certify, "-subj", "/CN=Test root", "-keyout", "ca.key", "-out", "../tsa-ca.pem", cwd=home)
    purpose = ["-addext", "extendedKeyUsage=critical,timeStamping", "-addext", "basicConstraints=CA:FALSE"]
    issuer = ["-CA", "../tsa-ca.pem", "-CAkey", "ca.key"]
    run(*certify, *purpose, *issuer, "-subj", "/CN=Test authority", "-keyout", "tsa.key", "-out", "tsa.pem", cwd=home)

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


def test_the_routine_hands_over_a_quarter_and_each_check_can_fail(db, new_role, authority, tmp_path):
    blocks = list(FENCE.finditer((ROOT / "docs/handover.md").read_text()))
    make_key, daily, export, verify, check_stamps, report, cut_out = (
        b["body"] for b in blocks if b["language"] == "sh"
    )
    [output] = (block["body"] for block in blocks if block["language"] == "text")
    env = db.as_role(new_role(), "auditor").env | {"TSA_URL": authority, "no_proxy": "127.0.0.1"}

    def sh(script, today="", check=True):
        return run("bash", "-euc", f"date() {{ echo {today}; }}\n{script}", env=env, cwd=tmp_path, check=check)

    cases.guard_approvals(db)
    cases.loan(db, "loan-6"), cases.loan(db, "loan-7")
    sh(make_key), sh(daily, "2026-12-31")
    cases.decide(db, "loan-7"), cases.loan(db, "loan-8")
    sh(daily, "2027-03-31")
    cases.decide(db, "loan-7"), cases.loan(db, "loan-9")
    sh(export)

    assert re.fullmatch(".*".join(map(re.escape, output.split("…"))), sh(verify).stdout)
    stamps = sh(check_stamps).stdout
    assert stamps.count("Verification: OK") == stamps.count("Time stamp") == 2
    sh(report)
    assert "signed by records@bank.example" in (tmp_path / "quarter/index.html").read_text()
    assert sh(cut_out).stdout.count("decision.recorded") == 3

    for day in ["2026-12-31", "2027-03-31"]:
        digest = tmp_path / f"digest-{day}.json"
        text = digest.read_text()
        digest.write_text(text.replace("loan-6", "loan-5"))
        assert sh(verify, check=False).returncode == sh(check_stamps, check=False).returncode == 1
        digest.write_text(text)
