"""Keeps a response from revealing objects that the requester, who may be a tenant, may not read."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chartlint.flux.helm_release import HelmRelease
from chartlint.flux.references import title_of
from chartlint.live.checking import revised
from chartlint.live.session import Session
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, Rule, RuleResults, Trait, with_condition

_ANONYMOUS = "{subject} has a problem with an object that you may not read"


def for_the_requester(rule: Rule, release: Release, session: Session) -> Rule:
    """The same rule, but it does not guess about or name an object that the requester may not read."""

    def check(*arguments: object) -> RuleResults:
        before = session.withheld
        for result in rule.check(*arguments):  # type: ignore[arg-type]
            is_guess, before = session.withheld != before, session.withheld
            if not is_guess:
                yield result
            elif isinstance(result, Problem) and Trait.MISSING_OBJECT not in rule.traits:
                yield with_condition(result, "as far as you may read the cluster")

    careful = replace(rule, check=check)
    names_others = rule.anonymous or rule.family == "release"
    return revised(careful, partial(_anonymous, rule, release, session)) if names_others else careful


def _anonymous(rule: Rule, release: Release, session: Session, problem: Problem) -> Problem:
    (subject,) = release.resources
    # An object of a stored release may have no namespace. It is then in the release's namespace.
    home = HelmRelease((release.previous() or release).helm_release or subject).target_namespace
    if all(
        session.may_read(other.api_version, other.kind, other.namespace or home, other.name)
        for other in _pointed_at(problem)
        if other is not subject
    ):
        return problem
    text = rule.anonymous or _ANONYMOUS
    help = f"see `chartlint explain {rule.id}`, or ask an administrator to try the same change"
    return replace(problem, message=text.format(subject=title_of(subject)), outcome="", help=help)


def _pointed_at(problem: Problem) -> Iterator[Resource]:
    pointers = (problem.at, *(pointer for pointer, _ in problem.related))
    return (pointer.resource for pointer in pointers if isinstance(pointer, Field))
