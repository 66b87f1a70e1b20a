"""The manual's links resolve, and what it takes from the code is current."""

import re
from pathlib import Path

from scripts.index_rules import INDEX, index

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("rules/*/*.md")]


def test_the_rule_index_is_current() -> None:
    assert INDEX.read_text(encoding="utf-8") == index(), "run `python -m scripts.index_rules`"


def test_every_relative_link_and_anchor_resolves() -> None:
    broken = [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in _links(page) if _is_broken(page, link)]
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual() -> None:
    linked = {ROOT / link.partition("#")[0] for link in _links(ROOT / "README.md")}
    assert [page for page in MANUAL if page not in linked] == []


def test_the_troubleshooting_page_quotes_messages_that_exist() -> None:
    page = (ROOT / "docs/guides/troubleshooting.md").read_text(encoding="utf-8")
    source = "\n".join(file.read_text(encoding="utf-8") for file in ROOT.glob("chartlint/**/*.py"))
    messages = re.findall(r"^\| `([^`]+)`", page, re.M)

    assert messages
    assert [message for message in messages if any(part.strip() not in source for part in message.split("…"))] == []


def _prose(page: Path) -> str:
    """The page without its code blocks."""
    return re.sub(r"^(`{3,}).*?^\1$", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def _links(page: Path) -> list[str]:
    without_code = re.sub(r"`[^`\n]*`", "", _prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", without_code) if ":" not in link]


def _anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.+)$", _prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def _is_broken(page: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not target.exists():
        return True
    return bool(anchor) and anchor not in _anchors(target)
