"""A Namespace with a Pod Security label that the API server rejects."""

from collections.abc import Iterator
from difflib import get_close_matches

from chartlint.analysis.applying import LABELS, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.kube.policy.pod_security import ENABLED_FROM, LABEL_PREFIX, LEVELS, VERSION
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule

_MODES = ("enforce", "audit", "warn")


@rule("policy/invalid-level", traits=Trait.INVALID_VALUE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        if reading.type != "v1/Namespace" or reading.mistyped or cluster.target.minor < ENABLED_FROM:
            continue
        for key, value in map_at(reading.body, *LABELS).items():
            if isinstance(value, str) and (wanted := _wanted(key, value)):
                near = get_close_matches(value.lower(), LEVELS, 1)
                yield Problem(
                    rejection_level(resource, release),
                    f'{cannot_be_created(resource)}: the label {key} is "{value}", and {wanted}',
                    Field(resource, (*LABELS, key)),
                    outcome=f'metadata.labels[{key}]: Invalid value: "{value}": {wanted}',
                    help=f"did you mean {near[0]}?" if near else "",
                )


def _wanted(key: str, value: str) -> str:
    """In the API server's words. It is empty for a valid label."""
    if key in (f"{LABEL_PREFIX}{mode}" for mode in _MODES) and value not in LEVELS:
        return f"must be one of {', '.join(LEVELS)}"
    if key in (f"{LABEL_PREFIX}{mode}-version" for mode in _MODES) and not VERSION.fullmatch(value):
        return 'must be "latest" or "v1.x"'
    return ""
