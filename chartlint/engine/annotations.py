"""Suppression by annotation, and the syntax that it shares with comments: `RULE, RULE -- reason`."""

import re
from collections.abc import Iterable, Iterator, Sequence

from chartlint.config.selectors import normal, selects
from chartlint.model.finding import Suppression, SuppressionKind
from chartlint.model.location import Location
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem

ANNOTATION = "chartlint/ignore"
_NAME = r"[\w*/]++(?:-[\w*/]++)*+"
# A space separates two rules only if `--` follows. Otherwise the second word starts the reason.
_AND = r"\s*+,\s*+|\s++(?=(?:[\w-]++/[\w*-]++\s++){1,20}--\s)"
_RULES = re.compile(rf"[\s\[(:=]*+(?P<rules>{_NAME}(?:(?:{_AND}){_NAME})*+)?")
_DASHES = "-\N{EN DASH}\N{EM DASH}"


def suppressions_in(text: str, kind: SuppressionKind, location: Location | None) -> list[Suppression]:
    """One for each rule or family. If the text names none, one that fits no rule."""
    head = _RULES.match(text)
    assert head
    reason = " ".join(text[head.end() :].split()).lstrip(f" ]):,;#{_DASHES}")
    return [Suppression(kind, normal(rule), reason, location) for rule in re.split(r"[\s,]+", head["rules"] or "")]


def first_for(rule: str, suppressions: Iterable[Suppression]) -> Suppression | None:
    return next((suppression for suppression in suppressions if selects(suppression.rule, rule)), None)


def annotations_in(release: Release, problems: Sequence[Problem]) -> list[Field]:
    """The annotations on the release's objects, and on any other that a problem points at."""
    own = filter(None, [release.helm_release, *release.resources])
    return [
        Field(resource, ("metadata", "annotations", ANNOTATION))
        for resource in dict.fromkeys([*own, *(holder for problem in problems for holder in holders(problem, release))])
        if isinstance(resource.annotations.get(ANNOTATION), str)
    ]


def holders(problem: Problem, release: Release) -> Iterator[Resource]:
    """The objects whose annotation can suppress the problem, the nearest first."""
    pointers = (problem.at, *(pointer for pointer, _ in problem.related))
    yield from (pointer.resource for pointer in pointers if isinstance(pointer, Field))
    if release.helm_release:
        yield release.helm_release


def suppressions_of(text: str, location: Location | None) -> list[Suppression]:
    """An annotation has one entry a line."""
    lines = [line for line in text.splitlines() if line.strip()] or [""]
    return [
        suppression for line in lines for suppression in suppressions_in(line, SuppressionKind.ANNOTATION, location)
    ]
