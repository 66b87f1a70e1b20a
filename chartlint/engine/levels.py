"""What is unknown or in doubt never gives an error."""

from dataclasses import replace

from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, doubted
from chartlint.model.unknown import is_unknown
from chartlint.workspace.input import Built


def tempered(found: Problem, built: Built, doubt: str) -> Problem | None:
    is_about_unknown = isinstance(found.at, Field) and is_unknown(dig(found.at.resource.body, *found.at.path))
    problem = None if is_about_unknown else built.temper(found)
    if problem and doubt and problem.level is Level.WARNING:
        return replace(problem, message=f"{problem.message} ({doubt})", gist=problem.gist or problem.message)
    return doubted(problem, doubt) if problem else None
