"""Every relative link in the documentation leads to a file, and every anchor to a heading."""

import re

import pytest
from checks import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "config/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


def read_prose(page):
    """Return a page without its code blocks, whose comments would look like headings."""
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings."""
    anchors = set()
    for heading in re.findall(r"^#+ (.+)$", read_prose(page), flags=re.MULTILINE):
        words = re.sub(r"[^\w\- ]", "", heading.lower())
        anchors.add(words.replace(" ", "-"))
    return anchors


def relative_links(page):
    """Return the targets of a page's links and images, except for web addresses."""
    targets = re.findall(r"\]\(([^)\s]+)\)", read_prose(page))
    return [target for target in targets if "://" not in target]


def leads_somewhere(link, page):
    """Return whether the link's file exists, and has the link's anchor if there is one."""
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return False
    return not anchor or anchor in anchors_of(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    broken = [link for link in relative_links(page) if not leads_somewhere(link, page)]
    assert broken == []


def test_the_readme_lists_every_page():
    linked = {link.partition("#")[0] for link in relative_links(ROOT / "README.md")}
    pages = {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")}
    assert pages <= linked
