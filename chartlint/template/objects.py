"""Where a template writes the kind and the name of a Kubernetes object."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from chartlint.template.syntax import HOLE, Action, Template

# These start with a word and look back for the start of the line. On large CRDs that is far quicker than `^`.
_SEPARATOR = re.compile(rf"---(?<![^\n{HOLE}]---)")
_KIND = re.compile(rf"""kind:(?<![^\n{HOLE}]kind:) *["']?([\w{HOLE}]+)""")
_METADATA = re.compile(rf"metadata:(?<![^\n{HOLE}]metadata:).*\n((?:[ #{HOLE}].*\n?|\r?\n)*)")
_NAME = rf"""^%s{HOLE}*name: *["']?(.*?)["']?(?: +#.*)?\s*?$"""


@dataclass(frozen=True)
class NameLine:
    text: str  # the name, with a `HOLE` for each character of an action
    actions: list[Action]
    clauses: tuple[Action, ...]  # those around the whole object, which are true if the object was rendered


def kinds_written(text: str) -> list[str]:
    """The kinds that a template may write. It does not parse the text, so it also finds those in comments."""
    return list(dict.fromkeys(_KIND.findall(text)))


def metadata_blocks(template: Template) -> list[str]:
    """The text of each top-level `metadata`. That of an item of a List is not at the top level."""
    return [template.text[found.start() : found.end()] for found in _METADATA.finditer(template.masked)]


def deciding_actions(template: Template, kind: str) -> list[Action]:
    """The clauses around each `kind:` line that fits. Also the actions that may print such an object themselves."""
    documents = _documents(template)
    fitting = [found.start() for _, _, kinds in documents for found in kinds if _fits(found[1], kind)]
    without_kind = [(start, end) for start, end, kinds in documents if not (kinds and fitting)]
    return [
        *(clause for offset in fitting for clause in template.clauses_at(offset)),
        *(action for span in without_kind for action in template.actions_between(*span) if action.prints),
        *(action for action in template.actions if action.keyword in ("break", "continue")),
    ]


def name_lines(template: Template, kind: str, name: str) -> list[NameLine]:
    """The `metadata.name` lines that may render as this name. With no kind, any `name:` line that is not nested."""
    if not kind:
        return _name_lines(template, (0, len(template.text)), " {0,2}", name)
    lines = []
    for start, end, kinds in _documents(template):
        if not kinds or any(_fits(found[1], kind) for found in kinds):
            for metadata in _METADATA.finditer(template.masked, start, end):
                indent = min(re.findall(r"^ +(?=\w)", metadata[1], re.M), default="  ")
                lines += _name_lines(template, metadata.span(1), indent, name)
    return lines


def _name_lines(template: Template, span: tuple[int, int], indent: str, name: str) -> list[NameLine]:
    return [
        NameLine(line[1], template.actions_between(*line.span(1)), template.clauses_at(span[0]))
        for line in re.compile(_NAME % indent, re.M).finditer(template.masked, *span)
        if _fits(line[1], name)
    ]


def _fits(written: str, rendered: str) -> bool:
    """The text between two actions may be in a branch, so only the start and the end are compared."""
    start, hole, rest = written.partition(HOLE)
    if not hole:
        return written == rendered
    return rendered.startswith(start.strip()) and rendered.endswith(rest.rpartition(HOLE)[2].strip(" \"'"))


@lru_cache(maxsize=64)
def _documents(template: Template) -> list[tuple[int, int, list[re.Match[str]]]]:
    """The start and end of each YAML document, and its `kind:` lines."""
    text = template.masked
    edges = [0, *(found.start() for found in _SEPARATOR.finditer(text)), len(text)]
    return [(start, end, list(_KIND.finditer(text, start, end))) for start, end in pairwise(edges)]
