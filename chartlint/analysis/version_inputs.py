"""The inputs that usually change from one release to the next, and the object names that change with them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from chartlint.analysis.change import allowing_for_hidden_values, as_upgrade_of
from chartlint.analysis.matching import NAME, is_renamed
from chartlint.analysis.templates import content_in_name, has_literal_name, name_actions, time_in_name, values_read
from chartlint.model.cluster import Answer
from chartlint.model.data import KeyPath, as_text, dig, dotted, leaves, text_at
from chartlint.model.finding import Level
from chartlint.model.pointer import ChartField, Field, Pointer, Value
from chartlint.model.release import Release, RenderOverrides
from chartlint.model.resource import Resource
from chartlint.model.rule import Problem, RuleResults, with_condition
from chartlint.model.unchecked import Unchecked, UncheckedKind

_VERSION_WORDS = {"version", "tag", "revision", "rev", "release", "build", "commit", "sha", "digest", "ref"}
_WORD = re.compile(r"[a-z]+(?=version)|[A-Z]+(?![a-z])|[A-Za-z][a-z]*")
_DIGEST = re.compile(r"(?=.*[a-f])[0-9a-f]{7,}")
_SPECIFIC = re.compile(r"git|release(id|number)", re.I)  # gitRef, releaseId
_NEXT_DIGIT = str.maketrans("0123456789abcdef", "1234567890bcdefa")
_FILLER_WORDS = {"id", "number", "hash", "short"}  # buildNumber, commitHash
_NO_VERSION_WORDS = {"api", "kube", "kubernetes", "secret", "name"}  # apiVersion, secretRef


@dataclass(frozen=True)
class VersionInput:
    name: str
    at: Pointer | None = None
    override_sets: tuple[RenderOverrides, ...] = ()  # the larger change first; a chart may accept only the smaller
    at_every_upgrade: bool = False


# The same render again, which shows what is random.
EVERY_RENDER = VersionInput("every upgrade", None, (RenderOverrides(),), at_every_upgrade=True)
_CONTENT = VersionInput("the content that it hashes")
_TIME = VersionInput("the time", at_every_upgrade=True)


def version_inputs(release: Release) -> Iterator[VersionInput]:
    steps = (_raise_all_numbers, _raise_last_number)
    chart_steps = tuple(RenderOverrides(chart_version=step) for step in steps)
    yield VersionInput("the chart version", ChartField(("version",)), chart_steps)
    at = ChartField(("appVersion",)) if "appVersion" in release.metadata else None
    yield VersionInput("the appVersion", at, tuple(RenderOverrides(app_version=step) for step in steps))
    yield VersionInput("the release revision", None, (RenderOverrides(revision=2),), at_every_upgrade=True)
    image_tags = _image_tags(release)
    for path, value in leaves(release.values):
        text = "" if isinstance(value, bool) or not isinstance(path[-1] if path else 0, str) else as_text(value)
        if text and (_names_a_version(path) or _has_image_tag(text, image_tags)):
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


def all_at_once(inputs: Iterable[VersionInput]) -> RenderOverrides:
    """One render with every input changed. For nearly every chart it shows that no other render is needed."""
    values = {path: value for version_input in inputs for path, value in version_input.override_sets[0].values.items()}
    return RenderOverrides(_raise_all_numbers, _raise_all_numbers, 2, values)


def may_be_versioned(text: str, release: Release) -> bool:
    """Versions, dates and hashes have digits. Those in the names of the release and the chart do not count."""
    for name in (release.name, text_at(release.metadata, "name")):
        text = text.replace(name, "")
    app_version = as_text(release.metadata.get("appVersion"))
    return bool(re.search(r"\d|\blatest\b", text) or (app_version and app_version in text))


def moving_names(
    release: Release, resources: Iterable[Resource], problem_of: Callable[[Resource, VersionInput], Problem]
) -> RuleResults:
    """One problem for each object whose name changes. `problem_of` gets the object and the cause."""

    def problem(resource: Resource, cause: VersionInput, condition: str = "") -> Problem:
        return allowing_for_hidden_values(with_condition(problem_of(resource, cause), condition), release)

    suspects = []
    for resource in resources:
        if has_literal_name(release, resource):
            continue
        if content_in_name(release, resource) is not Answer.NO:
            yield problem(resource, _CONTENT)
        elif (has_time := time_in_name(release, resource)) is not Answer.NO:
            yield problem(
                resource, _TIME, "if the timestamp in its name comes from `now`" if has_time is Answer.UNKNOWN else ""
            )
        else:
            suspects.append(resource)
    if not suspects:
        return
    inputs, live = [*version_inputs(release), *unset_version_inputs(release, suspects)], as_upgrade_of(release).live

    def renamed_by(*override_sets: RenderOverrides) -> list[Resource] | None:
        """None if no variant renders. Each has the live objects, because a chart may reuse a name that it looks up."""
        variant = next(
            filter(None, (release.variant(replace(overrides, live=live)) for overrides in override_sets)), None
        )
        return [resource for resource in suspects if is_renamed(resource, release, variant)] if variant else None

    if (renamed := renamed_by(all_at_once(inputs))) is not None:
        suspects = renamed
    for cause in (EVERY_RENDER, *inputs):
        if not suspects:
            return
        if (renamed := renamed_by(*cause.override_sets)) is not None:
            yield from (problem(resource, cause) for resource in renamed)
            suspects = [suspect for suspect in suspects if suspect not in renamed]
        elif cause is not EVERY_RENDER:
            reason = f"it does not render with {cause.name} changed, so whether that changes a name is unknown"
            yield Unchecked(release.label, reason, kind=UncheckedKind.UNSUPPORTED)


def name_problem(resource: Resource, cause: VersionInput, level: Level, message: str, advice: str) -> Problem:
    related = ((cause.at, "the name depends on this"),) if cause.at else ()
    key = resource.kind  # the name moves, and so may its cause, as when a tag replaces the appVersion
    return Problem(level, message, Field(resource, NAME), f"changes with {cause.name}", related, help=advice, key=key)


def _names_a_version(path: KeyPath) -> bool:
    words = [word for word in map(str.lower, _WORD.findall(str(path[-1]))) if word not in _FILLER_WORDS]
    # `release` and `ref` alone are far more often a label or a reference than a version.
    is_vague = words[-1:] in (["release"], ["ref"]) and not _SPECIFIC.search(str(path[-1]))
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


def _has_image_tag(text: str, tags: set[str]) -> bool:
    """A bare number is too likely a port or a count that happens to equal a tag."""
    return (text in tags and not text.isdecimal()) or (":" in text and text.rpartition(":")[2] in tags)


def _stepped(value: Any, step: Callable[[str], str]) -> Any:
    if not isinstance(value, str):
        return value + 1
    name, colon, tag = value.rpartition(":")
    return f"{name}{colon}{step(tag)}"


def _raise_all_numbers(version: str) -> str:
    """Changes every part, because a name may use only the major version or the start of a digest."""
    if _DIGEST.fullmatch(version):
        return version.translate(_NEXT_DIGIT)
    raised = re.sub(r"[0-9]{1,18}", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), version)
    return raised if raised != version else f"x{version}"


def _raise_last_number(version: str) -> str:
    raised = re.sub(r"[0-9]+(?=[^0-9]*$)", lambda number: _raise_all_numbers(number[0]), version, count=1)
    return raised if raised != version else f"{version}x"
