"""Caching what rules derive from a release, so that a question about each of its objects does not take a full pass."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from chartlint.model.release import Release

Result = TypeVar("Result")


def once_a_release(work: Callable[[Release], Result]) -> Callable[[Release], Result]:
    """The result is shared, so do not change it. It must not refer to the release, which would never be freed."""
    results: dict[int, Result] = {}  # by id, since a Release is not hashable

    @wraps(work)
    def remembered(release: Release) -> Result:
        if (key := id(release)) not in results:
            results[key] = work(release)
            weakref.finalize(release, results.pop, key, None)
        return results[key]

    return remembered
