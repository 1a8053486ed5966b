"""What can be checked by reading the manual: its links, and its lists against the code."""

import re

import pytest

from schemas.settings import Settings
from tests.support.manual import FENCED, is_shown
from tests.support.models import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def test_links_lead_to_a_file_and_a_heading():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_the_link_check_finds_a_missing_file_or_heading(tmp_path):
    sound = ["#2-whats-new", "page.md#2-whats-new", "page.md", "https://example.com/#x"]
    broken = ["#gone", "page.md#gone", "gone.md", "#a-comment"]
    links = " ".join(f"[text]({link})" for link in sound + broken)
    page = tmp_path / "page.md"
    page.write_text(f"## 2. What's `new`?\n\n```sh\n# a comment\n```\n\n{links}")
    assert list(broken_links(page)) == broken


@pytest.mark.parametrize(
    ("shown", "matches"), [("good 0.91\n… meal", True), ("bad 0.97", False), ("meal … good", False)]
)
def test_shown_output_must_match_but_for_its_numbers(shown, matches):
    assert is_shown(shown, "good\t0.978\tA lovely meal.") == matches


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
