"""A Service drops `clusterIP: None`, and the live one stays headless."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, on_change
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.release import Requirement
from chartlint.model.rule import Problem, Trait, rule


@rule("upgrade/still-headless", needs={Requirement.PREVIOUS}, traits=Trait.FIXED_OUTSIDE_CHART)
@on_change
def check(change: Change) -> Iterator[Problem]:
    path = ("spec", "clusterIP")
    for key, old, new in change.patched():
        is_plain = key[:2] == ("", "Service") and text_at(new.body, "spec", "type") in ("", "ClusterIP")
        if is_plain and dig(old.body, *path) == "None" and not dig(new.body, *path):
            yield Problem(
                Level.WARNING,
                f"{new} no longer says clusterIP: None, but the live one stays headless and gets no address",
                Field(new, ("spec",)),
                "only a new install gets an address",
                related=((Field(old, path), "as it was deployed"),),
                help="give the Service a new name, or delete it before the upgrade",
            )
