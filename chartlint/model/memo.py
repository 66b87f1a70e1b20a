"""Caches what rules compute from a release, so that it is not computed again for each object."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from chartlint.model.release import Release

Result = TypeVar("Result")


def once_a_release(work: Callable[[Release], Result]) -> Callable[[Release], Result]:
    """Cache the result of `work` for each release.

    Callers share the result, so do not change it. It must not refer to the release, or the release is never freed.
    """
    results: dict[int, Result] = {}  # by id, since a Release is not hashable

    @wraps(work)
    def remembered(release: Release) -> Result:
        if (key := id(release)) not in results:
            results[key] = work(release)
            weakref.finalize(release, results.pop, key, None)
        return results[key]

    return remembered
