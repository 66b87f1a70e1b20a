"""`replicas` is removed from a Deployment or StatefulSet, so the upgrade scales it to 1."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, Trait

_REPLICAS = ("spec", "replicas")
_SCALED = ("Deployment", "StatefulSet")


@change_rule("upgrade/replicas-dropped", helm_only=False, traits=Trait.FIXED_OUTSIDE_CHART)
def check(change: Change) -> Iterator[Problem]:
    for _, old, new in change.patched():
        replicas = dig(old.body, *_REPLICAS)
        is_many = new.kind in _SCALED and new.group == "apps" and isinstance(replicas, int) and replicas > 1
        if is_many and dig(new.body, *_REPLICAS) is None:
            yield Problem(
                Level.WARNING,
                f"{new} no longer sets replicas, so the upgrade scales it from {replicas} to 1",
                Field(new, ("spec",)),
                "replicas falls back to 1",
                related=((Field(old, _REPLICAS), "as it was deployed"),),
                help="deploy it when the load is low: an autoscaler restores the Pods only after they are removed",
            )
