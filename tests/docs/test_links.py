"""Every link between the manual's pages leads somewhere, and the README lists every page."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    broken = [(to.name, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(PAGES) <= {target for target, _ in links(README)}
