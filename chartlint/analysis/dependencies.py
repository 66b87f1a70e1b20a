"""Dependencies that Helm or Flux cannot resolve, or leaves out."""

import re

from chartlint.model.dependency import DependencyProblem
from chartlint.model.release import BuildError

_MISSING_HELPER = re.compile(r'no template "([^"]+)"|template "([^"]+)" not defined')


def explains(fault: DependencyProblem, failure: BuildError) -> bool:
    """Whether a template fails for a helper that the omitted dependency defines."""
    missing = _MISSING_HELPER.search(failure.message)
    return bool(missing and fault.helpers and (missing[1] or missing[2]) in fault.helpers)
