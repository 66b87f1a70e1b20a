"""The pages of all the rules that a config knows. A custom rule's page is built from its definition."""

import re
from collections.abc import Iterable, Iterator
from textwrap import dedent
from typing import TYPE_CHECKING

from chartlint.config.config import Config
from chartlint.report.pages import Page, page_of

if TYPE_CHECKING:
    from chartlint.config.custom import CustomRule

_LONGEST = 1000  # GitHub takes 1024 characters for a description


def pages_of(rules: Iterable[str], config: Config) -> Iterator[Page]:
    custom = {rule.id: rule for rule in config.custom_rules}
    return (_page(custom[rule]) if rule in custom else page_of(rule) for rule in rules)


def _page(rule: "CustomRule") -> Page:
    summary = _sentence(rule.message)
    description = f"A custom rule, from {rule.origin}. {_sentence(rule.help)}".strip()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", rule.text))])
    source = f"{fence}yaml\n{dedent(rule.text)}\n{fence}\n"
    blocks = [f"# {rule.id}", _as_text(summary), _as_text(description), f"**Level:** {rule.level}", source]
    return Page(rule.id, summary[:_LONGEST], description[:_LONGEST], rule.level, "\n\n".join(blocks))


def _sentence(text: str) -> str:
    return text and text[0].upper() + text[1:] + ("" if text[-1] in ".?!" else ".")


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|~]", r"\\\g<0>", text)
