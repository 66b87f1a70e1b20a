"""A Namespace with a Pod Security label that the API server rejects."""

from collections.abc import Iterator
from difflib import get_close_matches

from chartlint.analysis.applying import LABELS, readings
from chartlint.analysis.hooks import cannot_be_created, rejection_level
from chartlint.kube.policy.pod_security import LEVELS, invalid_labels
from chartlint.model.cluster import Cluster
from chartlint.model.data import map_at
from chartlint.model.pointer import Field
from chartlint.model.release import Release
from chartlint.model.rule import Problem, Trait, rule


@rule("policy/invalid-level", traits=Trait.INVALID_VALUE)
def check(release: Release, cluster: Cluster) -> Iterator[Problem]:
    for resource, reading in readings(release, cluster):
        if reading.type != "v1/Namespace" or reading.mistyped:
            continue
        for key, value, wanted in invalid_labels(map_at(reading.body, *LABELS), cluster.target.minor):
            near = get_close_matches(value.lower(), LEVELS, 1)
            yield Problem(
                rejection_level(resource, release),
                f'{cannot_be_created(resource)}: the label {key} is "{value}", and {wanted}',
                Field(resource, (*LABELS, key)),
                outcome=f'metadata.labels[{key}]: Invalid value: "{value}": {wanted}',
                help=f"did you mean {near[0]}?" if near else "",
            )
