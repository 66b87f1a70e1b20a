"""The ConfigMaps and Secrets that Flux reads, and the variables of a Kustomization's `postBuild`."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chartlint.flux.references import Reference, references_in
from chartlint.model.data import KeyPath, as_text, map_at, text_at
from chartlint.model.resource import Resource
from chartlint.model.unknown import UNKNOWN, is_unknown

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
# Controllers that copy or generate the data of an object that carries their annotation.
_FILLING_ANNOTATIONS = re.compile(r"reflector\.|replicator\.|secret-generator\.|kubed\.|inject-ca|cabundle")


@dataclass(frozen=True)
class DataEntry:
    text: str
    path: KeyPath


def entries_of(holder: Resource) -> dict[str, DataEntry]:
    entries = {}
    is_secret = holder.kind == "Secret"
    for key, value in map_at(holder.body, "data").items():
        entries[key] = DataEntry(_decoded(as_text(value)) if is_secret else as_text(value), ("data", key))
    if is_secret:
        for key, value in map_at(holder.body, "stringData").items():
            entries[key] = DataEntry(as_text(value), ("stringData", key))
    return entries


def may_gain_entries(holder: Resource) -> bool:
    """Whether the object may be a placeholder that something in the cluster fills in."""
    is_left_alone = holder.annotations.get("kustomize.toolkit.fluxcd.io/ssa") in ("IfNotPresent", "Merge", "Ignore")
    return not entries_of(holder) or is_left_alone or is_copied(holder)


def is_copied(holder: Resource) -> bool:
    return any(map(_FILLING_ANNOTATIONS.search, holder.annotations))


def _decoded(text: str) -> str:
    try:
        return UNKNOWN if is_unknown(text) else base64.b64decode(text).decode()
    except ValueError:
        return UNKNOWN


def variable_holders(kustomization: Resource) -> Iterator[Reference]:
    return references_in(kustomization, "spec", "postBuild", "substituteFrom")


@dataclass(frozen=True)
class Variables:
    known: tuple[tuple[str, str], ...] = ()
    secrets: frozenset[str] = frozenset()  # the values that come out of Secrets
    unreadable: tuple[str, ...] = ()  # objects that may define any other name
    always: bool = False

    @classmethod
    def of(cls, kustomization: Resource, find: Callable[[Reference], Resource | None]) -> "Variables":
        known: dict[str, str] = {}
        secrets: set[str] = set()
        unreadable = []
        for reference in variable_holders(kustomization):
            holder = find(reference)
            if not holder or may_gain_entries(holder):
                # Without the namespace, so that it is reported only once.
                unreadable.append(f"{reference.kind} {reference.name}")
            entries = {name: entry.text for name, entry in entries_of(holder).items()} if holder else {}
            known |= entries
            if reference.kind == "Secret":
                secrets.update(entries.values())
        post_build = map_at(kustomization.body, "spec", "postBuild")
        known |= {name: as_text(value) for name, value in map_at(post_build, "substitute").items()}
        return cls(
            tuple((name, UNKNOWN if is_unknown(value) else value.replace("\n", "")) for name, value in known.items()),
            frozenset(secret for secret in secrets if not is_unknown(secret)),
            tuple(unreadable),
            text_at(post_build, "substituteStrategy") == "Always",
        )

    def lookup(self) -> Callable[[str], str | None]:
        known = dict(self.known)
        return lambda name: known.get(name, UNKNOWN if self.unreadable else None)

    def apply_to(self, body: object) -> bool:
        """With no variable at all Flux leaves `${X}` as it is, which is normal in scripts."""
        is_off = any(text_at(body, "metadata", key, _SWITCH) == "disabled" for key in ("labels", "annotations"))
        return bool(self.known or self.unreadable or self.always) and not is_off
