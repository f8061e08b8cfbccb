"""Every relative link of the manual leads to a file, and to a heading in it."""

from urllib.parse import unquote

import pytest

from support.manual import PAGES, anchors, relative_links


def broken_links(page):
    def resolves(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target.read_text()))

    return [link for link in relative_links(page.read_text()) if not resolves(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_the_readme_leads_to_every_page():
    readme, *pages = PAGES
    linked = {readme.parent / link.partition("#")[0] for link in relative_links(readme.read_text())}
    assert [page.name for page in pages if page not in linked] == []


def test_a_missing_file_or_heading_is_caught(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# What `a_b` does, and why\n[1](#what-a_b-does-and-why) [2](page.md#gone) ![3](gone.svg)")
    assert broken_links(page) == ["page.md#gone", "gone.svg"]
