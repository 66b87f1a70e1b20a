"""What is unknown or in doubt never gives an error, and what is secret is never quoted."""

from dataclasses import replace

from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem
from chartlint.model.secrets import redact
from chartlint.model.unknown import UNKNOWN, is_unknown
from chartlint.workspace.unit import Built


def tempered(found: Problem, built: Built, doubt: str) -> Problem | None:
    is_about_unknown = isinstance(found.at, Field) and is_unknown(dig(found.at.resource.body, *found.at.path))
    problem = None if is_about_unknown else built.temper(found)
    if not problem:
        return None
    if doubt and problem.level is Level.ERROR:
        problem = replace(problem, level=Level.WARNING, message=f"{problem.message} ({doubt})")

    def shown(text: str) -> str:
        return redact(text, built.secrets).replace(UNKNOWN, "${…}")

    return replace(
        problem,
        message=shown(problem.message),
        label=shown(problem.label),
        related=tuple((at, shown(label)) for at, label in problem.related),
        outcome=shown(problem.outcome),
        help=shown(problem.help),
    )
