"""The patches of a build, and which objects each one is for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from chartlint.documents.source import Source
from chartlint.kube import go_patterns
from chartlint.kustomize import fields
from chartlint.kustomize.planner import Plan, PlanEntry
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.data import KeyPath, as_text, dig, list_at, map_at, text_at
from chartlint.model.resource import group_of

_LITERAL = re.compile(r"[\w-]*")
_REQUIREMENT = re.compile(r"\s*(!?)([\w./-]+)\s*(?:(==|!=|=)\s*([^,\s]*)|\b(in|notin)\s*\(([^)]*)\))?\s*(?:,|$)")


@dataclass(frozen=True)
class Patch:
    entry: PlanEntry
    target: Mapping[str, Any]
    scope: frozenset[str]
    source: Source | None  # its file, if it has one
    inline: Any = None  # else its text, or in Flux's old fields its data
    inline_path: KeyPath = ()

    @cached_property
    def values(self) -> list[Any]:
        if not self.source and not isinstance(self.inline, str):
            return [self.inline]
        return [document.value for document in (self.source or _inline_source(self.inline)).documents]

    @property
    def is_for_many(self) -> bool:
        return bool(self.target) and not re.fullmatch(r"[\w.-]+", as_text(self.target.get("name")))

    def missed_for_its_version(self, bodies: Sequence[Any]) -> Any:
        """An object that the target would select but for its `group` or `version`, if it selects none as it is."""
        stated = {key: self.target[key] for key in ("group", "version", "kind") if self.target.get(key)}
        if "kind" not in stated or len(stated) == 1 or any(selects(stated, body) for body in bodies):
            return None
        loose = {key: value for key, value in self.target.items() if key not in ("group", "version")}
        # Kinds with the same name in two groups are different, unless Kubernetes moved one out of `extensions`.
        loose |= {} if stated.get("group") in (None, "extensions") else {"group": stated["group"]}
        return next((body for body in bodies if selects(loose, body)), None)

    def documents_for(self, built: Any, written: Any) -> list[int]:
        """The indexes of the patch documents that may apply to an object, in its source form or its built form."""
        if self.target:
            return list(range(len(self.values))) if any(selects(self.target, body) for body in (built, written)) else []
        first, last = (as_text(dig(body, "metadata", "name")) for body in (written, built))
        return [
            index
            for index, value in enumerate(self.values)
            if dig(value, "kind") == dig(built, "kind")
            and (name := as_text(dig(value, "metadata", "name")))
            and (name in (first, last) or (first and first in name and name in last))
        ]


def patches_of(tree: FileTree, plan: Plan) -> list[Patch]:
    """In the order in which they apply."""
    patches = []
    for level in plan.levels:
        for key in fields.PATCHES:
            for index, written in enumerate(list_at(level.data, key)):
                is_bare = key == "patchesStrategicMerge"
                file = join(level.directory, as_text(written) if is_bare else text_at(written, "path"))
                source = tree.source(file) if level.file and file in tree.files else None
                inner = () if is_bare else ("patch",)
                entry, target = PlanEntry(level.file, (key, index)), {} if is_bare else map_at(written, "target")
                patches.append(Patch(entry, target, level.scope, source, dig(written, *inner), (key, index, *inner)))
    return patches


@lru_cache(maxsize=4096)
def _inline_source(text: str) -> Source:
    """One patch is part of many builds, and is parsed once."""
    return Source("", text)


def selects(target: Mapping[str, Any], body: Any) -> bool:
    api_version = text_at(body, "apiVersion")
    identity = {
        "group": group_of(api_version),
        "version": api_version.rpartition("/")[2],
        "kind": text_at(body, "kind"),
        "name": as_text(dig(body, "metadata", "name")),
        "namespace": as_text(dig(body, "metadata", "namespace")) or "default",
    }
    if not all(fits(as_text(target.get(key)), value) for key, value in identity.items()):
        return False
    return all(
        _satisfies(map_at(body, "metadata", f"{what}s"), as_text(target.get(f"{what}Selector")))
        for what in ("label", "annotation")
    )


def fits(pattern: str, value: str) -> bool:
    """Match with RE2. `re` backtracks, so a pattern that is harmless to kustomize could block the run."""
    if _LITERAL.fullmatch(pattern):
        return pattern in ("", value)
    return bool(go_patterns.matches(f"^(?:{pattern})$", value))


def _satisfies(labels: Mapping[str, Any], selector: str) -> bool:
    for absent, key, operator, value, membership, members in _REQUIREMENT.findall(selector):
        allowed = [value] if operator else [member.strip() for member in members.split(",")]
        holds = key in labels and (not (operator or membership) or as_text(labels[key]) in allowed)
        if holds == bool(absent or operator == "!=" or membership == "notin"):
            return False
    return True
