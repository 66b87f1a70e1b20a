"""The inputs that change in the ordinary course of releases, as variants to render."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.analysis.templates import name_actions, values_read
from chartlint.model.data import KeyPath, as_text, dig, dotted, leaves, text_at
from chartlint.model.pointer import ChartField, Pointer, Value
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource

_VERSION_WORDS = {"version", "tag", "revision", "rev", "release", "build", "commit", "sha", "digest", "ref"}
_WORD = re.compile(r"[a-z]+(?=version)|[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_DIGEST = re.compile(r"(?=.*[a-f])[0-9a-f]{7,}")
_NEXT_DIGIT = str.maketrans("0123456789abcdef", "1234567890bcdefa")
_FILLER_WORDS = {"id", "number", "hash", "short"}  # buildNumber, commitHash
_NO_VERSION_WORDS = {"api", "kube", "kubernetes", "secret", "name"}  # apiVersion, secretRef


@dataclass(frozen=True)
class VersionInput:
    name: str
    at: Pointer | None
    override_sets: tuple[RenderOverrides, ...]  # the larger step first; a chart may reject it and take the smaller
    at_every_upgrade: bool = False


def version_inputs(release: Release) -> Iterator[VersionInput]:
    steps = (_raise_all_numbers, _raise_last_number)
    yield VersionInput(
        "the chart version", ChartField(("version",)), tuple(RenderOverrides(chart_version=step) for step in steps)
    )
    app_version = ChartField(("appVersion",)) if "appVersion" in release.metadata else None
    yield VersionInput("the appVersion", app_version, tuple(RenderOverrides(app_version=step) for step in steps))
    yield VersionInput("the release revision", None, (RenderOverrides(revision=2),), at_every_upgrade=True)
    image_tags = _image_tags(release)
    for path, value in leaves(release.values):
        text = "" if isinstance(value, bool) or not isinstance(path[-1] if path else 0, str) else as_text(value)
        if text and (_names_a_version(path) or _holds_a_tag(text, image_tags)):
            override_sets = tuple(RenderOverrides(values={path: _stepped(value, step)}) for step in steps)
            yield VersionInput(f"the value {dotted(path)}", Value(path), override_sets)


def unset_version_inputs(release: Release, resources: Sequence[Resource]) -> Iterator[VersionInput]:
    """The versions that these names read and that have no value here, as when a pipeline sets them."""
    paths = (path for resource in resources for path in values_read(release, resource, name_actions(release, resource)))
    for path in dict.fromkeys(filter(None, paths)):
        holder = dig(release.values, *path[:-1])
        if _names_a_version(path) and isinstance(holder, dict) and holder.get(path[-1]) in (None, ""):
            at = Value(path) if path[-1] in holder else None
            yield VersionInput(f"the value {dotted(path)}", at, (RenderOverrides(values={path: "9.9.9"}),))


def all_at_once(inputs: Sequence[VersionInput]) -> RenderOverrides:
    values = {path: value for version_input in inputs for path, value in version_input.override_sets[0].values.items()}
    return RenderOverrides(_raise_all_numbers, _raise_all_numbers, 2, values)


def may_hold_a_version(text: str, release: Release) -> bool:
    """Versions, dates and hashes have digits. Those in the names of the release and the chart do not count."""
    for name in (release.name, text_at(release.metadata, "name")):
        text = text.replace(name, "")
    app_version = as_text(release.metadata.get("appVersion"))
    return bool(re.search(r"\d|\blatest\b", text) or (app_version and app_version in text))


def _names_a_version(path: KeyPath) -> bool:
    words = [word for word in map(str.lower, _WORD.findall(str(path[-1]))) if word not in _FILLER_WORDS]
    # `release` and `ref` alone are far more often a label or a reference than a version.
    is_vague = words[-1:] in (["release"], ["ref"]) and not re.search(
        r"git|(?<=release)(id|number)", str(path[-1]), re.I
    )
    return bool(words) and words[-1] in _VERSION_WORDS and not is_vague and not _NO_VERSION_WORDS.intersection(words)


def _image_tags(release: Release) -> set[str]:
    images = (
        as_text(value).partition("@")[0].rpartition("/")[2]
        for resource in release.resources
        if resource.kind != "CustomResourceDefinition"
        for path, value in leaves(resource.body)
        if path[-1:] == ("image",)
    )
    return {tag for image in images if (tag := image.partition(":")[2])}


def _holds_a_tag(text: str, tags: set[str]) -> bool:
    """A bare number is too likely a port or a count that happens to equal a tag."""
    return (text in tags and not text.isdecimal()) or (":" in text and text.rpartition(":")[2] in tags)


def _stepped(value: Any, step: Callable[[str], str]) -> Any:
    if not isinstance(value, str):
        return value + 1
    name, colon, tag = value.rpartition(":")
    return f"{name}{colon}{step(tag)}"


def _raise_all_numbers(version: str) -> str:
    """So that a name with only the major version, or the start of a digest, in it moves too."""
    if _DIGEST.fullmatch(version):
        return version.translate(_NEXT_DIGIT)
    raised = re.sub(r"[0-9]{1,18}", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), version)
    return raised if raised != version else f"x{version}"


def _raise_last_number(version: str) -> str:
    return re.sub(r"[0-9]+(?=[^0-9]*$)", lambda number: _raise_all_numbers(number[0]), version, count=1) + (
        "" if re.search("[0-9]", version) else "x"
    )
