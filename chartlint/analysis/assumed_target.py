"""With no --kube-version the target is a guess. An error must then hold on every version that clusters still run."""

from collections.abc import Callable

from chartlint.model.rule import Problem, with_condition
from chartlint.model.target import Target

# Managed clusters support a minor for about two years, in which six more come out.
_OLDER_MINORS_IN_USE = 6


def allowing_for_older(problem: Problem, target: Target, fails_on: Callable[[int], bool]) -> Problem:
    """An error becomes a warning if the target is assumed and an older minor, still in use, does not fail."""
    older = range(target.minor - _OLDER_MINORS_IN_USE, target.minor) if target.assumed else ()
    if all(map(fails_on, older)):
        return problem
    return with_condition(problem, "if the cluster is that new: set --kube-version")
