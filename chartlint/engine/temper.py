"""What is unknown or in doubt never gives an error, and what is secret is never quoted."""

from chartlint.model.data import dig
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, doubted
from chartlint.model.secrets import TITLE_FIELDS, redact, secret_values
from chartlint.model.unknown import is_unknown, legible
from chartlint.workspace.unit import Built


def tempered(found: Problem, built: Built, doubt: str) -> Problem | None:
    is_about_unknown = isinstance(found.at, Field) and is_unknown(dig(found.at.resource.body, *found.at.path))
    problem = None if is_about_unknown else built.temper(found)
    if not problem:
        return None
    secrets = built.secrets | _secret_values_at(problem, built)
    return doubted(problem, doubt).reworded(lambda text: legible(redact(text, secrets)))


def _secret_values_at(problem: Problem, built: Built) -> set[str]:
    """Only those in the fields that a rule may quote. A password is often the chart's name, which must still show."""
    fields = [at for at in (problem.at, *(at for at, _ in problem.related)) if isinstance(at, Field)]
    held = (dig(each.resource.body, *each.path) for each in fields if each.path not in TITLE_FIELDS)
    if not (texts := [each for each in held if isinstance(each, str)]):
        return set()
    is_all_its_own = all(each.resource in built.release.resources for each in fields)
    releases = filter(None, (built.release, None if is_all_its_own else built.release.previous()))
    quoted = {value for each in releases for value in secret_values(each.values) if any(value in x for x in texts)}
    return quoted - {built.release.name}
