"""The rules' pages, which are the one source for `explain`, SARIF help and the docs."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from chartlint.model.finding import Level


@dataclass(frozen=True)
class Page:
    """A page opens with the id as its title, one sentence, a paragraph, and a line with its level."""

    id: str
    summary: str
    description: str
    level: Level  # the highest that the rule gives
    markdown: str


def page_of(rule_id: str) -> Page:
    catalog = Path(import_module("chartlint.catalog").__path__[0])
    markdown = (catalog / f"{rule_id}.md").read_text(encoding="utf-8")
    _, summary, description, level = (" ".join(block.split()) for block in markdown.split("\n\n")[:4])
    return Page(rule_id, summary, description, Level(re.findall(r"error|warning|note", level)[0]), markdown)
