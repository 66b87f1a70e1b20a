"""The rules' pages, which are the one source for `explain`, SARIF help and the docs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING

from chartlint.config.config import Config
from chartlint.model.finding import Level
from chartlint.report.terminal import sentences

if TYPE_CHECKING:
    from chartlint.config.custom import CustomRule

_LONGEST = 1000  # GitHub takes 1024 characters for a description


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


def pages_of(rules: Iterable[str], config: Config) -> Iterator[Page]:
    custom = {rule.id: rule for rule in config.custom_rules}
    return (_custom_page(custom[rule]) if rule in custom else page_of(rule) for rule in rules)


def _custom_page(rule: "CustomRule") -> Page:
    """A custom rule's page is built from its definition."""
    summary = sentences(rule.message)
    description = f"A custom rule, from {rule.origin}. {sentences(rule.help)}".strip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", rule.text))])
    source = f"{fence}yaml\n{dedent(rule.text)}\n{fence}\n"
    blocks = [f"# {rule.id}", _as_text(summary), _as_text(description), f"**Level:** {rule.level}", source]
    return Page(rule.id, summary[:_LONGEST], description[:_LONGEST], rule.level, "\n\n".join(blocks))


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|~]", r"\\\g<0>", text)
