"""The report of an archive, as Chromium shows it."""

import re

import pytest

from support import bundles, cases, credence, signing

HOSTILE = ["../../outside", "index", "INDEX", "a/b\\c", "CON", ".", "<script>alert(1)</script>", "é" * 500, "\u202e\n"]
HOSTILE += ['"; } </style><b>']
RUNNING_HEAD = "[...document.styleSheets[0].cssRules].at(-1).cssRules[0].style.content"


@pytest.fixture
def page(browser):
    page = browser.new_page(offline=True)
    yield page
    page.close()


@pytest.fixture
def book(db, tmp_path):
    """The digest of a few cases, each named for what became of it."""
    db.run("""CREATE TABLE approvals (id serial PRIMARY KEY, case_id text, outcome text, amount int, snapshot_id text);
               SELECT credence_guard('approvals', on_hold => 'record')""")
    for name in ["amended", "changed", "erased", "held", "plain"]:
        db.claim(db.add_case(name), "income", 52000)
    db.hold("held")
    db.run("INSERT INTO approvals (case_id, outcome, amount) SELECT case_id, 'approved', 100 FROM ledger.cases")
    db.run("UPDATE approvals SET amount = 200 WHERE case_id = 'amended'")
    db.claim("changed", "debts", 9000)
    db.run('SELECT credence_snapshot(case_id, meta => \'{"model": "m"}\') FROM ledger.cases')
    db.run("SELECT credence_erase('erased', 'asked to'), credence_preserve('plain', 'lawsuit')")
    return cases.save_digest(db, tmp_path)


def rows(page, section):
    cells = [row.locator("td").all_inner_texts() for row in page.locator(f"#{section} tbody tr").all()]
    return {row[0]: re.sub(r"\d{4}-[-\d :]+\d", "DATE", row[-1].strip()) for row in cells}


def tiles(page):
    return [" ".join(tile.split()) for tile in page.locator(".tiles dd").all_inner_texts()]


def test_the_index_says_what_was_checked_and_which_cases_stand_out(db, book, page, tmp_path):
    credence("report", signing.archive(db, book), *signing.signed(book), "-o", tmp_path / "new/report")
    page.goto((tmp_path / "new/report/index.html").as_uri())

    for medium in ["print", "screen"]:
        page.emulate_media(media=medium)
        checked = page.inner_text("#verification")
        assert f"signed by {signing.SIGNER}" in checked and "Every case that the digest names is here" in checked
        notable = {
            "amended": "Amended Unchanged up to DATE",
            "changed": "Changed since",
            "held": "Decided while held Unchanged up to DATE Still held",
        }
        assert rows(page, "notable-cases") == notable
        assert rows(page, "other-cases") == {
            "erased": "Change unknown Erased",
            "plain": "Unchanged up to DATE Preserved",
        }
        assert tiles(page) == ["5", "1", "1", "0", "1 unknown for 1", "1"]
    page.get_by_role("link", name="held").click()
    assert page.inner_text("h1") == "held"
    assert f"signed by {signing.SIGNER}" in page.inner_text("#verification")
    page.get_by_role("link", name="Back to the index").click()
    assert page.inner_text("h1") == "5 cases"


def test_the_totals_are_of_the_period_and_an_overturn_is_tied_to_its_decision(db, book, page, tmp_path):
    start = book.rename(tmp_path / "start.json")
    db.run("""SELECT credence_review(case_id, decision_seq, 'overturned', 'No') FROM credence_reports.decisions
              WHERE case_id IN ('amended', 'plain');
              UPDATE approvals SET amount = 1 WHERE case_id = 'plain';
              INSERT INTO approvals (case_id, outcome) VALUES ('amended', 'declined')""")
    end = cases.save_digest(db, tmp_path)
    credence("report", signing.archive(db, end, start), "--digest", end, "--since", start, "-o", tmp_path / "pages")
    page.goto((tmp_path / "pages/index.html").as_uri())

    assert page.inner_text("#period").startswith("Period: from 2")
    assert tiles(page) == ["1", "0", "1", "2", "unknown for 1", "0"]
    amended, plain = (row.locator("td").all_inner_texts() for row in page.locator("tbody tr").all())
    assert (amended[1:3], plain[1:3]) == (["declined", "1 and 1 earlier"], ["approved Overturned", "0 and 1 earlier"])
    assert "Overturned approved (" in amended[-1]
    page.locator("tbody li a").click()
    assert "Overturned" in page.inner_text(":target h2") and "approved" in page.inner_text(":target h2")
    assert page.inner_text("#lead h2") == "declined" and "Overturned approved" in page.inner_text("#lead #overturns")
    page.go_back(), page.get_by_role("link", name="plain").click()
    assert page.inner_text("#lead h2") == "approved Overturned"


def test_an_earlier_digest_that_could_hide_a_case_is_not_shown_as_beyond_doubt(db, book, page, tmp_path):
    start, key = book.rename(tmp_path / "start.json"), signing.new_key(tmp_path)
    db.freeze(db.add_case("new"))
    end = cases.save_digest(db, tmp_path)
    options = signing.signed(end, key)

    def verification(since, *more):
        arguments = [signing.archive(db, end, since), *options, "--since", since, *more, "-o", tmp_path / "out"]
        assert credence("report", *arguments, check=False).returncode == (0 if more or since == end else 3)
        page.goto((tmp_path / "out/index.html").as_uri())
        return page.get_attribute("#verification", "class"), page.inner_text("#verification")

    assert verification(start, "--signature", signing.sign(key, start))[0] == "proof whole"
    for since, warning in [(start, "No signature was given for the earlier digest"), (end, "No case moved")]:
        style, words = verification(since)
        assert style == "proof partial" and warning in words


def test_a_case_id_is_neither_a_file_name_nor_markup(db, page, tmp_path):
    for name in HOSTILE:
        db.freeze(db.add_case(name))
    archive, directory = signing.archive(db, cases.save_digest(db, tmp_path)), tmp_path / "a/b/report"
    assert credence("report", archive, "-o", directory, check=False).returncode == 3
    pages = [path for path in (tmp_path / "a").rglob("*") if path.is_file()]
    assert {path.parent for path in pages} == {directory}
    assert len({path.name for path in pages if re.fullmatch(r"[a-z0-9-]{1,90}\.html", path.name)}) == len(HOSTILE) + 1
    page.goto((directory / "index.html").as_uri())
    assert "not against a digest" in page.inner_text("#verification")
    links = {link.inner_text(): link.get_attribute("href") for link in page.locator("tbody a").all()}
    assert "<script>alert(1)</script>" in links and page.locator("script").count() == 0
    for name, target in links.items():
        page.goto((directory / target).as_uri())
        assert page.inner_text("h1") == name
        assert page.evaluate(RUNNING_HEAD) == '"Case ' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def test_a_failure_replaces_the_earlier_report_and_leaves_other_files(db, book, page, tmp_path):
    archive, options = signing.archive(db, book), signing.signed(book)
    credence("report", archive, *options, "-o", tmp_path)
    header, (_, changed, *rest) = signing.bundles(archive)
    archive.write_text(header + changed.replace("9000", "9001") + "".join(rest))

    assert credence("report", archive, *options, "-o", tmp_path, check=False).returncode == 1
    page.goto((tmp_path / "index.html").as_uri())
    assert page.inner_text("h1") == "This archive did not verify"
    assert 'case "amended": it is missing' in page.inner_text("#faults")
    assert sorted(path.name.split("-")[1] for path in tmp_path.glob("case-*")) == ["erased", "held", "plain"]

    signing.sign(signing.new_key(tmp_path, "stranger"), book)
    assert credence("report", archive, *options, "-o", tmp_path, check=False).returncode == 1
    page.reload()
    assert "not among the allowed signers" in page.inner_text("#faults")
    assert [path.name for path in tmp_path.glob("*.html")] == ["index.html"]


def test_it_needs_a_directory_and_replaces_no_input(db, book, tmp_path):
    archive = signing.archive(db, book).rename(tmp_path / "index.html")
    evidence = archive.read_bytes()
    for output in [[], ["-o", "-"], ["-o", archive], ["-o", book], ["-o", tmp_path]]:
        assert credence("report", archive, *output, check=False).returncode == 2
    assert archive.read_bytes() == evidence


def test_a_long_list_goes_on_in_further_pages(tmp_path):
    def bundle(number):
        lines = [{"header": {"caseId": f"loan-{number}", "version": 1}}, {"end": {}}]
        return bundles.write(lines, tmp_path / "bundle.jsonl").read_text()

    header = '{"archive":{"cases":5001,"since":false,"version":1}}\n'
    (tmp_path / "long.jsonl").write_text(header + "".join(map(bundle, sorted(range(5001), key=str))))
    assert credence("report", tmp_path / "long.jsonl", "-o", tmp_path, check=False).returncode == 3

    def links(name, start):
        return re.findall(rf'href="({start}[^"]*)"', (tmp_path / name).read_text())

    lists = ["index.html", *links("index.html", "other-cases")]
    assert [len(links(name, "case-")) for name in lists] == [2500, 2500, 1]
    assert {link for name in lists for link in links(name, "case-")} == {path.name for path in tmp_path.glob("case-*")}
    assert [int(link.split("-")[2]) for name in lists for link in links(name, "case-")] == list(range(5001))
