"""`replicas` leaves a Deployment or StatefulSet, so the upgrade scales it to 1."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, on_change
from chartlint.model.data import dig
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.rule import Problem, Trait, rule

_REPLICAS = ("spec", "replicas")
_SCALED = ("Deployment", "StatefulSet")


@rule("upgrade/replicas-dropped", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART)
@on_change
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
                help="deploy it at a quiet time: an autoscaler brings the Pods back only after they have gone",
            )
