import re
from urllib.parse import urlsplit

import pytest

from docs import commands
from tests.fixtures.data import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    target = page.parent / link.path if link.path else page
    return target.exists() and (not link.fragment or link.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", prose(page)))
    assert [link.geturl() for link in links if not link.scheme and not leads_somewhere(page, link)] == []


def test_the_readme_names_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_the_reference_of_commands_is_current():
    assert commands.PAGE.read_text("utf-8") == commands.page(), "run: python -m docs.commands"
