"""Differences that say nothing to a reviewer."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.diff.fields import Delta
from chartlint.diff.state import State
from chartlint.kube import apis
from chartlint.kube.equality import differences
from chartlint.model.data import KeyPath, dig, leaves
from chartlint.model.diff import Noise
from chartlint.model.unknown import is_unknown

_VERSION_LABELS = ("helm.sh/chart", "chart", "app.kubernetes.io/version")
_CHECKSUM_KEY = re.compile(r"checksum|hash|sha\d*(sum)?\b", re.I)
_DIGEST = re.compile(r"[0-9a-f]{32,128}")
_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T _-]\d\d[:-]?\d\d(?:[:-]?\d\d)?(?:\.\d+)?)?(?: [+-]\d{4} \w+ m=\S+\d)?|\b(?:\d{10}|\d{14})\b"
)
_MEANS_SOMETHING_EMPTY = re.compile(r'((?<!node)Selector|"selector|"emptyDir)":')
_FREE_FORM = ("labels", "annotations", "matchLabels", "nodeSelector", "parameters", "data", "binaryData")
# Defaults are known by a field's name. In these places a field of that name has another default, or none.
_HAS_ANOTHER_DEFAULT = re.compile(
    r"(?i:containers)\.restartPolicy$|Probe\.terminationGracePeriodSeconds$|(?<!Probe)\.(timeout|period)Seconds$"
)


@dataclass(frozen=True)
class NoiseFilter:
    """What is known about the release that the objects belong to."""

    versions: Sequence[tuple[str, str]] = ()  # the chart's old and new version and appVersion
    clock_source: str = ""  # the templates and values of a chart that reads the clock

    def classify(self, delta: Delta, old: State, new: State) -> Noise | None:
        then, now = delta.values(old.body, new.body)
        if delta.order_by:
            return None
        if _is_description(delta.path) and isinstance(then or now, str):
            return Noise.DESCRIPTION
        if is_checksum(delta.path, then) and is_checksum(delta.path, now):
            return Noise.CHECKSUM
        if isinstance(then, str) and isinstance(now, str):
            if self.versions and self._is_version_label(delta.path, then, now):
                return Noise.VERSION_LABEL
            if self._is_timestamp(then, now):
                return Noise.TIMESTAMP
        if is_generated(delta, new) and _was_generated(delta, old, new):
            return Noise.GENERATED
        return Noise.DEFAULT if _is_default(delta.path, then, now, new) else None

    def _is_version_label(self, path: KeyPath, old: str, new: str) -> bool:
        """The labels of a volumeClaimTemplate cannot change, so there they matter."""
        if path[-3:-1] not in (("metadata", "labels"), ("metadata", "annotations")) or "volumeClaimTemplates" in path:
            return False
        return path[-1] in _VERSION_LABELS or any(then and old.replace(then, now) == new for then, now in self.versions)

    def _is_timestamp(self, old: str, new: str) -> bool:
        """Two renders can fall in the same second, so they cannot show what comes from the clock."""
        if not self.clock_source or _TIMESTAMP.sub("", old) != _TIMESTAMP.sub("", new):
            return False
        times = set(_TIMESTAMP.findall(old)) ^ set(_TIMESTAMP.findall(new))
        return bool(times) and not any(time in self.clock_source for time in times)


def is_checksum(path: KeyPath, value: Any) -> bool:
    is_annotation = path[-2:-1] == ("annotations",) and _CHECKSUM_KEY.search(str(path[-1]))
    return bool(is_annotation and isinstance(value, str) and _DIGEST.fullmatch(value.strip()))


def is_generated(delta: Delta, new: State) -> bool:
    return delta.new is not None and dig(new.repeat_body, *delta.new) != dig(new.body, *delta.new)


def _is_description(path: KeyPath) -> bool:
    return path[-1] == "description" and "openAPIV3Schema" in path and "default" not in path


def _was_generated(delta: Delta, old: State, new: State) -> bool:
    """A value that was given and is now random is a real change. This renders the old revision a second time."""
    then, now = delta.values(old.stable, new.stable)
    return bool(then == now or dig(old.repeat_body, *delta.path) == dig(new.body, *delta.path))


def _may_have_a_default(path: KeyPath) -> bool:
    """An entry of a free-form map counts even if it is empty, as in `nodeSelector: {gpu: ""}`."""
    is_entry = len(path) > 1 and path[-2] in _FREE_FORM
    return not (is_entry or _HAS_ANOTHER_DEFAULT.search(".".join(step for step in path if isinstance(step, str))))


def _is_default(path: KeyPath, old: Any, new: Any, state: State) -> bool:
    """Only the defaults of built-in kinds are known."""
    if not apis.is_builtin_group(state.resource.group) or state.resource.kind == "CustomResourceDefinition":
        return False
    fields = [((*path, *within[1:]), leaf) for within, leaf in leaves([old, new]) if leaf is not None]
    if isinstance(path[-1], int) or any(is_unknown(leaf) or not _may_have_a_default(at) for at, leaf in fields):
        return False
    if _MEANS_SOMETHING_EMPTY.search(json.dumps({path[-1]: [old, new]})):
        return False
    if None not in (old, new) and isinstance(old, bool) != isinstance(new, bool):
        return False
    return not any(differences(old, new, path))
