"""Signed digests, with the real ssh-keygen as the signer and as a second opinion."""

from datetime import UTC, datetime

import pytest

from support import cases, credence, run, signing
from support.signing import SIGNER, new_key, public, sign, signed


@pytest.fixture
def digest(db, tmp_path):
    db.freeze(db.add_case())
    return cases.save_digest(db, tmp_path)


@pytest.fixture
def verify(db, digest):
    """Verifies an archive; gives the exit code and all that was printed."""
    archive = signing.archive(db, digest)

    def verify(*options):
        done = credence("verify", archive, *options, check=False)
        assert done.returncode in (0, 3) or done.stdout == ""
        return done.returncode, done.stdout + done.stderr

    return verify


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_the_signer_and_the_key_are_named(digest, verify, tmp_path, kind):
    key = new_key(tmp_path, "key", "-t", kind)
    options, fingerprint = signed(digest, key), run("ssh-keygen", "-lf", key).stdout.split()[1]
    for hashing in ["sha512", "sha256"]:
        sign(key, digest, "credence", "-O", f"hashalg={hashing}")
        code, said = verify(*options)
        assert (code, f"The digest is signed by {SIGNER}, with the key {fingerprint}." in said) == (0, True)
        assert "unsigned" not in said


def test_a_single_bundle_and_its_report_say_who_signed_or_that_nobody_did(db, digest, tmp_path):
    bundle, options = cases.export(db, tmp_path), signed(digest)
    for command in ["verify", "report"]:
        assert f"signed by {SIGNER}" in credence(command, bundle, *options).stdout
        assert "unsigned, and is worth what its origin is" in credence(command, bundle, "--digest", digest).stdout
    digest.write_text(digest.read_text().replace(": ", ":"))
    for command in ["verify", "report", "log"]:
        assert credence(command, bundle, *options, check=False).returncode == 1


def test_a_wrong_key_a_wrong_namespace_and_an_edited_digest_fail(digest, verify, tmp_path):
    options, text = signed(digest), digest.read_text()
    sign(new_key(tmp_path, "stranger"), digest)
    code, said = verify(*options)
    assert (code, "is not among the allowed signers" in said) == (1, True)
    sign(tmp_path / "key", digest, "git")
    code, said = verify(*options)
    assert (code, 'is for the namespace "git"' in said) == (1, True)
    sign(tmp_path / "key", digest)
    edits = {'{"heads": [], "version": 1}\n': "it was edited", text[1:]: "it was edited", f"{text}\n": "blank lines"}
    for edited, cause in edits.items():
        digest.write_text(edited)
        code, said = verify(*options)
        assert (code, "does not match the signature" in said, cause in said) == (1, True, True)


def test_a_copy_made_on_windows_still_verifies(digest, verify):
    options = signed(digest)
    expected = verify(*options)
    for path in options[1::2]:
        ending = b"\r\n" if path == digest else b"\r\n\r\n"
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", ending))
    assert verify(*options) == expected


def test_each_signature_must_fit_a_digest_and_each_digest_have_one(digest, verify, tmp_path):
    options, start = signed(digest), tmp_path / "start.json"
    start.write_text('{"heads": [], "version": 1}')
    of_start = ["--signature", sign(tmp_path / "key", start)]
    assert "No signature was given for the earlier digest" in verify(*options, "--since", start)[1]
    assert f"The earlier digest is signed by {SIGNER}" in verify(*options, "--since", start, *of_start)[1]
    assert "fits no digest" in verify(*options, *of_start)[1]
    assert "does not match the signature" in verify(*options, "--digest", start)[1]
    assert verify("--digest", digest, "--since", start, *of_start, *options[-2:])[0] == 1


LINES = {
    '# A comment\n\n  {name}\t{key} a comment with a " in it': True,
    '"{name},other@bank.example" {key}': True,
    "someone@else.example {stranger}\n{name} {key}": True,
    '{name} namespaces="git,credence" {key}': True,
    '{name} NAMESPACES="cr?d*e" {key}': True,
    '{name} namespaces="git" {key}\n{name} namespaces="*" {key}': True,
    '{name} namespaces="git,credenc,credence?" {key}': False,
    '{name} namespaces="*,!cred*" {key}': False,
    '{name} namespaces="credence",valid-after="20200101",valid-before="299901011200Z" {key}': True,
    '{name} valid-after="29990101Z" {key}': False,
    '{name} valid-before="20200101120000" {key}': False,
    "{name} cert-authority {key}": False,
    "{name} cert-authority {stranger}\n{name} {key}": True,
    "# {name} {key}": False,
    "!{name} {key}": False,
    '"{name},!{name}" {key}': False,
    "*@bank.example,!{name} {key}": False,
    "{name},!rec* {key}": False,
    "{name},!other@bank.example {key}": True,
    "*@bank.example {key}": True,
}


def test_allowed_signers_are_read_as_ssh_keygen_reads_them(digest, verify, tmp_path):
    options, stranger = signed(digest), public(new_key(tmp_path, "stranger"))
    signature, allowed = options[3], options[5]
    for line, is_allowed in LINES.items():
        allowed.write_text(line.format(name=SIGNER, key=public(tmp_path / "key"), stranger=stranger) + "\n")
        check = ["ssh-keygen", "-Y", "verify", "-n", "credence", "-f", allowed, "-I", SIGNER, "-s", signature]
        theirs = run(*check, input=digest.read_text(), check=False).returncode
        assert (theirs == 0, verify(*options)[0]) == (is_allowed, 0 if is_allowed else 1), line


def test_a_retired_key_counts_only_for_the_time_that_is_given(digest, verify, tmp_path):
    options, key = signed(digest), public(tmp_path / "key")
    options[-1].write_text(f'{SIGNER} valid-after="20200101Z",valid-before="20210101Z" {key}')
    assert "has expired" in verify(*options)[1]
    times = ["20191231235959Z", "20200101Z", "20210101Z", "20210101000001Z", "20200230Z"]
    assert [verify(*options, "--verify-time", time)[0] for time in times] == [1, 0, 0, 1, 2]
    options[-1].write_text(f'{SIGNER} valid-after="{datetime.now(UTC):%Y%m%d%H%M}" {key}')
    code, said = verify(*options)
    assert (code, "depends on the time zone" in said) == (1, True)


def test_after_a_change_of_key_each_signature_has_its_own_time(digest, verify, tmp_path):
    start, old = tmp_path / "start.json", new_key(tmp_path, "old")
    start.write_text('{"heads": [], "version": 1}')
    options = [*signed(digest), "--since", start, "--signature", sign(old, start)]
    options[5].write_text(
        f'{SIGNER} valid-before="20200101Z" {public(old)}\n{SIGNER} valid-after="20200201Z" {public(tmp_path / "key")}'
    )
    early, late = ["--verify-time", "20191231Z"], ["--verify-time", "20200331Z"]
    times = [[], early, late, early + late, late + early, late + early + early]
    assert [verify(*options, *given)[0] for given in times] == [1, 1, 1, 1, 0, 2]


def test_what_is_not_supported_is_trouble(digest, verify, tmp_path):
    options, key = signed(digest), public(tmp_path / "key")
    lines = {
        f"{SIGNER} no-touch-required {key}": '"no-touch-required" is not supported',
        f"{SIGNER} namespaces=credence {key}": "double quotes",
        f'{SIGNER} namespaces="git",namespaces="credence" {key}': "repeated",
        f'{SIGNER} valid-before="2099-01-01" {key}': "is not a time",
        key: "does not have the form",
    }
    for line, cause in lines.items():
        options[-1].write_text(f"\n{line}")
        code, said = verify(*options)
        assert (code, "line 2" in said, cause in said) == (2, True, True), said
    for alone in [options[:4], options[2:], [*options[:2], *options[4:]]]:
        assert verify(*alone)[0] == 2
    code, said = verify(*signed(digest, new_key(tmp_path, "p384", "-t", "ecdsa", "-b", "384")))
    assert (code, "Ed25519, ECDSA P-256 or RSA" in said) == (2, True)
    run("ssh-keygen", "-s", tmp_path / "p384", "-I", SIGNER, tmp_path / "key.pub")
    options = signed(digest, tmp_path / "key")
    sign(tmp_path / "key-cert.pub", digest)
    code, said = verify(*options)
    assert (code, "a plain Ed25519" in said) == (2, True), said
    options[3].write_text("not a signature")
    assert verify(*options)[0] == 2
