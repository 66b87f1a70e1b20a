"""Compares two revisions of a chart with its values: a standalone chart or a declared release."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from chartlint.analysis.change import Change, as_upgrade_of, retarget
from chartlint.analysis.dropped_objects import problem_about_dropped
from chartlint.analysis.masking import secrets_of
from chartlint.analysis.matching import Identity, from_same_template
from chartlint.argocd.application import is_application_set
from chartlint.deployers import declared_by
from chartlint.deployers.interface import Retarget
from chartlint.diff import effects
from chartlint.diff.highlights import hooks_run, transition
from chartlint.diff.inputs import has_changed, unknown_inputs
from chartlint.diff.noise import NoiseFilter
from chartlint.diff.release import Result, condition_note, with_objects
from chartlint.diff.state import Pair, State, key_of
from chartlint.engine.redaction import Redactor
from chartlint.model.data import KeyPath, as_text, dig, text_at
from chartlint.model.diff import Action, Highlight, ReleaseChange, Topic
from chartlint.model.finding import Level
from chartlint.model.location import Location
from chartlint.model.pointer import Field, Pointer
from chartlint.model.release import BuildErrorKind, Operation, Release, RenderOverrides
from chartlint.model.resource import Resource, ResourceClass
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.base.history import BaseRevision
from chartlint.workspace.cluster import FileCluster, Task
from chartlint.workspace.input import BuildResult, InputKind
from chartlint.workspace.loaders.declared.release import DeclaredRelease

# What can make an upgrade render differently from an install, or one render from the next.
_VARIES = re.compile(
    rb"\b(?:lookup|Is(?:Upgrade|Install)|Revision|rand[A-Z]\w*|uuidv4|shuffle|now|htpasswd|bcrypt|encryptAES"
    rb"|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)\w*)\b|\b(?:keys|values) [.$]"
)
_ACTION = re.compile(rb"\{\{.*?\}\}", re.S)
_Key = tuple[Identity, ResourceClass, int]


@dataclass(frozen=True)
class ChartPair:
    """One of the tasks is None if the change adds or removes the release."""

    base: BaseRevision
    cluster: FileCluster | None  # in the work tree
    old: Task | None
    new: Task | None
    more_secrets: frozenset[str] = frozenset()

    @property
    def task(self) -> Task:
        task = self.new or self.old
        assert task
        return task

    def compare(self) -> Result:
        if self.old and self.new and not has_changed(self.old.input, self.new.input, self.base):
            return Result()
        new = self.new and self.new.cluster.build(self.new.input)
        old = new.previous() if new else self.task.cluster.build(self.task.input)
        if any(built and built.kind is InputKind.LIBRARY for built in (old, new)):
            return Result()
        if crash := next((built.crash for built in (old, new) if built and built.crash), None):
            raise crash
        if self.old and not old:  # the same render, or the same failure to render
            old = new
        return _Revisions(self, old, new).compare()


@dataclass(frozen=True)
class _Revisions:
    tasks: ChartPair
    old: BuildResult | None
    new: BuildResult | None

    def compare(self) -> Result:
        task = self.tasks.task
        highlights = (*self._chart(), *condition_note(task.condition))
        action = Action.between(self.old, self.new)
        heading = ReleaseChange(task.cluster.name, task.input.subject, action, highlights, values=task.input.variant)
        if failure := self._failure():
            change = with_objects(heading, (), self._secrets, self._causes)
            return Result([change], [failure], secrets=self._secrets)
        secrets = self._secrets | (secrets_of(self._upgraded, (), ()) if self._upgraded else frozenset())
        heading = replace(heading, highlights=(*highlights, *self._about_the_operation()))
        change = with_objects(heading, self._pairs(), secrets, self._causes, self._noise_filter())
        objects = (resource for built in self._sides for resource in built.release.resources)
        groups = frozenset(obj.group for obj in objects if declared_by(obj) or is_application_set(obj))
        return Result([change], list(self._unknowns()), is_rendered=True, secrets=secrets, groups=groups)

    @property
    def _sides(self) -> list[BuildResult]:
        return [built for built in (self.old, self.new) if built]

    @cached_property
    def _secrets(self) -> frozenset[str]:
        tasks = filter(None, (self.tasks.old, self.tasks.new))
        stored = [secret for task in tasks for secret in task.cluster.list("Secret")]
        found = (secrets_of(built.release, built.secrets, [*built.release.resources, *stored]) for built in self._sides)
        return self.tasks.more_secrets.union(*found)

    def _failure(self) -> Unchecked | None:
        task = self.tasks.task
        subject = f"{task.input.subject} with {task.input.variant}" if task.input.variant else task.input.subject
        for built, where in ((self.new, ""), (self.old, f" in {self.tasks.base.ref}")):
            if not built:
                continue
            release, redactor = built.release, Redactor(built)
            errors = [error for error in release.errors if error.kind is BuildErrorKind.BUILD or not release.rendered]
            if errors:  # a template's own message can print any value
                remedy = "`chartlint check` says why"
                return Unchecked(subject, f"it does not render{where}", remedy, kind=UncheckedKind.INVALID)
            if not release.rendered:
                causes = (*filter(None, [release.not_rendered_because]), *built.needs_values, *built.unchecked)
                cause = redactor.unchecked(causes[0]) if causes else Unchecked("", "it does not render")
                return replace(cause, subject=subject, reason=cause.reason + (f" ({where.strip()})" if where else ""))
        return None

    def _unknowns(self) -> Iterator[Unchecked]:
        old, new = self.tasks.old, self.tasks.new
        if old and new and unknown_inputs(old.input) != unknown_inputs(new.input):
            reason = "values change that are encrypted or come from variables, so the fields that use them are unknown"
            yield Unchecked(new.input.subject, reason)

    def _chart(self) -> Iterator[Highlight]:
        sides = ((self.tasks.old, self.old), (self.tasks.new, self.new))
        is_rendered = all(built.release.metadata for built in self._sides)
        charts = [_chart_of(task, built if is_rendered else None) if task else ("", "") for task, built in sides]
        (old_name, old), (name, new) = charts
        if not (old_name and name):
            yield Highlight(Topic.CHART, f"{name or old_name} {new or old}".strip() or "unknown", old, new)
        elif old_name != name:
            yield Highlight(Topic.CHART, transition(f"{old_name} {old}".strip(), f"{name} {new}".strip()), old, new)
        elif old != new:
            yield Highlight(Topic.CHART, f"{name} {transition(old or 'any', new or 'any')}", old, new)

    def _about_the_operation(self) -> Iterator[Highlight]:
        release = self._sides[-1].release
        operation = Operation.UNINSTALL if not self.new else Operation.UPGRADE if self.old else Operation.INSTALL
        if moved := self._retarget:
            operation = Operation.INSTALL
            fate = "is uninstalled first" if moved.uninstalls_first else "keeps running"
            yield Highlight(Topic.REINSTALLED, f"{moved.what} {transition(moved.old, moved.new)}; the old one {fate}")
        yield from hooks_run(self._upgraded or release, operation)
        if release.hidden_values:
            yield Highlight(Topic.NOTE, f"rendered without the values in {release.hidden_values}")
        if self._varies and operation is Operation.UPGRADE and not self._upgraded:
            yield Highlight(Topic.NOTE, "it does not render as an upgrade, so two installs are compared")

    @cached_property
    def _change(self) -> Change | None:
        return Change(self.old.release, self.new.release, self.tasks.task.cluster) if self.old and self.new else None

    @cached_property
    def _retarget(self) -> Retarget | None:
        return retarget(change.old, change.new, change.cluster) if (change := self._change) else None

    @cached_property
    def _source(self) -> bytes:
        """The text of both revisions. It only shows whether a second render is worth its time."""
        releases = [built.release for built in self._sides]
        given = [[release.values, release.declaration and release.declaration.body] for release in releases]
        return b"\n".join([*{text for release in releases for text in release.templates()}, json.dumps(given).encode()])

    @cached_property
    def _code(self) -> bytes:
        return b"".join(_ACTION.findall(self._source))

    @cached_property
    def _varies(self) -> bool:
        return self.old is not self.new and bool(self._change and _VARIES.search(self._code))

    @cached_property
    def _upgraded(self) -> Release | None:
        """The new revision as the upgrade renders it: `lookup` finds the old objects, and `IsUpgrade` is true."""
        return self._change.as_upgrade if self._change and self._varies and not self._retarget else None

    def _noise_filter(self) -> NoiseFilter:
        if not self._change:
            return NoiseFilter()
        old, new = self._change.old.metadata, self._change.new.metadata
        versions = [(as_text(old.get(key)), as_text(new.get(key))) for key in ("version", "appVersion")]
        reads_the_clock = self._varies and re.search(rb"(?<![.\w])now\b", self._code)
        return NoiseFilter(versions, self._source.decode(errors="replace") if reads_the_clock else "")

    def _pairs(self) -> Iterator[Pair]:
        cluster = self.tasks.task.cluster
        if not self._change:
            release = self._sides[0].release
            for (key, _, _), resource in _by_key(release, cluster).items():
                if self.new:
                    yield Pair(key, None, State(resource), *effects.of_install(resource))
                else:
                    yield Pair(key, State(resource), None, *effects.of_uninstall(resource, release, self.tasks.cluster))
            return
        old, new = self._change.old, self._upgraded or self._change.new
        old_again, new_again = cache(self._old_again), cache(self._new_again)
        before, after = _by_key(old, cluster), _by_key(new, cluster)
        for slot, resource in after.items():
            then = before.pop(slot, None) or _with_generated_name(resource, new_again, before, after)
            state = State(resource, repeat=partial(_in_second_render, resource, new_again))
            earlier = State(then, repeat=partial(_in_second_render, then, old_again)) if then else None
            yield Pair(slot[0], earlier, state, *effects.of_upgrade(then, resource, self._change, self._retarget))
        for slot, resource in before.items():
            yield Pair(
                slot[0], State(resource), None, *effects.of_upgrade(resource, None, self._change, self._retarget)
            )

    def _old_again(self) -> Release | None:
        assert self._change
        old = self._change.old
        return (self._upgraded and old.variant(as_upgrade_of(old))) or old.variant(RenderOverrides())

    def _new_again(self) -> Release | None:
        assert self._change
        if self._upgraded:
            return self._change.new
        return self._change.new.variant(RenderOverrides()) if self._varies else None

    def _causes(self, places: Sequence[tuple[Pair, KeyPath]]) -> list[Location | None]:
        if not (places and self.new and self._change):
            return [None] * len(places)
        touches, item = self.tasks.base.touches, self.tasks.task.input
        if isinstance(item, DeclaredRelease) and not item.chart.local_path and self._has_the_same_values(item):
            version = item.chart.location(item.chart.version_key) if item.chart.version_key else None
            return [version if version and touches(version) else None] * len(places)
        pointers = [self._pointer(pair, path, self._change) for pair, path in places]
        traces = iter(self.new.locate(list(filter(None, pointers))))
        causes: list[Location | None] = []
        for trace in (pointer and next(traces) for pointer in pointers):
            lines = (*reversed(trace.sources), trace.location, trace.chosen_at) if trace else ()
            causes.append(next(filter(touches, filter(None, lines)), None))
        return causes

    def _has_the_same_values(self, new: DeclaredRelease) -> bool:
        old = self.tasks.old and self.tasks.old.input
        if not isinstance(old, DeclaredRelease):
            return False
        then, now = ([side.values.data, side.patches] for side in (old, new))
        return then == now

    def _pointer(self, pair: Pair, path: KeyPath, change: Change) -> Pointer | None:
        if not pair.new:
            return problem_about_dropped(change, pair.old.resource, Level.NOTE, "", "").at if pair.old else None
        # Only the first render can be traced.
        resource = pair.new.repeat() if self._upgraded else pair.new.resource
        if resource and resource.kind == "Secret" and path[:1] == ("data",) and dig(resource.body, *path) is None:
            path = ("stringData", *path[1:])
        return Field(resource, path or ("kind",)) if resource else None


def _chart_of(task: Task, built: BuildResult | None) -> tuple[str, str]:
    """The name and the version. Without a render, those that the declaration asks for."""
    if built:
        return text_at(built.release.metadata, "name"), as_text(built.release.metadata.get("version"))
    if not isinstance(task.input, DeclaredRelease):
        return task.input.subject, ""
    return task.input.chart.name or "unknown", task.input.chart.written_version


def _by_key(release: Release, cluster: FileCluster) -> dict[_Key, Resource]:
    """Helm deletes an object that becomes a hook or moves to `crds/`, and two hooks can have one name."""
    seen: Counter[tuple[Identity, ResourceClass]] = Counter()
    objects = {}
    for resource in release.resources:
        key = key_of(resource, release, cluster)
        seen[key, resource.role] += 1
        objects[key, resource.role, seen[key, resource.role]] = resource
    return objects


def _in_second_render(resource: Resource, again: Callable[[], Release | None]) -> Resource | None:
    release = again()
    alike = from_same_template(resource, release.resources if release else ())
    named = [other for other in alike if (other.name, other.namespace) == (resource.name, resource.namespace)]
    return next((other for other in named or alike if other.origin == resource.origin), named[0] if named else None)


def _with_generated_name(
    new: Resource, again: Callable[[], Release | None], before: dict[_Key, Resource], after: dict[_Key, Resource]
) -> Resource | None:
    """Takes the old hook out of `before` that is `new` under another random name. Any other object is really new."""
    if new.role is not ResourceClass.HOOK or not (repeat := _in_second_render(new, again)) or repeat.name == new.name:
        return None
    gone = (
        key for key, old in before.items() if key not in after and old.origin == new.origin and old.kind == new.kind
    )
    return before.pop(key) if (key := next(gone, None)) else None
