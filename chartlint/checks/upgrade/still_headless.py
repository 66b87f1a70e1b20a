"""A Service no longer sets `clusterIP: None`, but the live one stays headless."""

from collections.abc import Iterator

from chartlint.analysis.change import Change, change_rule
from chartlint.model.data import dig, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import Field
from chartlint.model.rule import Problem, Trait


@change_rule("upgrade/still-headless", helm_only=False, traits=Trait.FIXED_OUTSIDE_CHART)
def check(change: Change) -> Iterator[Problem]:
    path = ("spec", "clusterIP")
    for key, old, new in change.patched():
        is_plain = key[:2] == ("", "Service") and text_at(new.body, "spec", "type") in ("", "ClusterIP")
        if is_plain and dig(old.body, *path) == "None" and not dig(new.body, *path):
            yield Problem(
                Level.WARNING,
                f"{new} no longer sets clusterIP: None, but the live Service stays headless and gets no address",
                Field(new, ("spec",)),
                "only a new install gets an address",
                related=((Field(old, path), "as it was deployed"),),
                help="give the Service a new name, or delete it before the upgrade",
            )
