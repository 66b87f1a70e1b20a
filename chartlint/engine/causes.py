"""What findings with one cause have in common: their message, apart from the object that it is about."""

import re

from chartlint.flux.references import title_of
from chartlint.model.data import dotted
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import BrokenOutput, ChartLine, Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem
from chartlint.model.unknown import legible

_TITLE = re.compile(r"\b[A-Z][a-zA-Z0-9]+ (?=(\S*[^\s:,;)']))")  # a kind, and the name after it
_INDEX = re.compile(r"\[\d+\]")


def cause_of(problem: Problem, trace: Trace, release: Release) -> tuple[str, str]:
    """The object that the message is about, and the cause."""
    cause, subject = problem.message, ""
    for title in _titles_in(problem, release):
        cause, subject = cause.replace(title, "", 1), title
    match problem.at:
        case Field(path=path) if dotted(path) in cause:
            # One helper or value can break a different field of each object.
            origin = " ".join(map(str, trace.sources)) or _INDEX.sub("", dotted(path))
            cause = cause.replace(dotted(path), origin)
        case ChartLine() | BrokenOutput() if not release.rendered:
            cause += str(trace.location)  # two templates that fail with the same words need different fixes
        case Location() if not problem.help:
            cause += str(trace.location)  # nothing says that the fix is the same
    if trace.is_remote:  # each chart needs its own upgrade
        cause += trace.location.file.partition("/templates/")[0]
    return subject, cause


def _titles_in(problem: Problem, release: Release) -> list[str]:
    """Of the release and then of the faulty object. Any other object that a message names is a part of the cause."""
    at = problem.at
    resources = [at.resource] if isinstance(at, Field) else release.resources if isinstance(at, Location) else []
    titles = {legible(title) for resource in resources for title in (str(resource), title_of(resource))}
    named = [found[0] + found[1] for found in _TITLE.finditer(problem.message)]
    label = [title for title in named if title == legible(release.label)]
    return label[:1] + [title for title in named if title in titles and title not in label][:1]
