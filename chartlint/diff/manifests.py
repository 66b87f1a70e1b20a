"""Compares the plain objects of one cluster in two revisions.

All Kustomizations and files are compared together, so an object that moves between them is not taken for deleted.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from chartlint.analysis.masking import secrets_of
from chartlint.analysis.matching import Identity
from chartlint.deployers import deployer_of
from chartlint.diff import effects
from chartlint.diff.highlights import hooks_run
from chartlint.diff.inputs import state_of
from chartlint.diff.release import Result, condition_note, with_objects
from chartlint.diff.state import Pair, State, key_of
from chartlint.engine.redaction import Redactor
from chartlint.flux.references import reference_at
from chartlint.model.data import KeyPath
from chartlint.model.diff import Action, Effect, ReleaseChange
from chartlint.model.location import Location
from chartlint.model.pointer import Field
from chartlint.model.release import BuildErrorKind, Operation
from chartlint.model.resource import Resource, title_of
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.workspace.base.history import BaseRevision, Removal
from chartlint.workspace.cluster import FileCluster, Task
from chartlint.workspace.input import BuildResult, Input
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.manifests import ManifestFile
from chartlint.workspace.loaders.objects import ManifestSet, SourceObject

_CONTENT_HASH = re.compile(r"-[bcdfghkmt24-9]{10}$")  # which kustomize's generators append to a name


@dataclass(frozen=True, eq=False)
class _Build:
    """A Kustomization's output, or a file."""

    item: Input
    cluster: FileCluster

    @cached_property
    def built(self) -> BuildResult:
        return self.cluster.build(self.item)

    @cached_property
    def source_objects(self) -> dict[Resource, SourceObject]:
        return {obj.resource: obj for obj in self.item.objects} if isinstance(self.item, ManifestSet) else {}

    @property
    def has_failed(self) -> bool:
        """Whether all its objects are unknown."""
        release = self.built.release
        return not release.resources and bool(release.errors or self.built.unchecked)

    @property
    def has_lost_objects(self) -> bool:
        """Whether an object that it lacks may be in a file that does not parse."""
        return self.has_failed or (not self.is_complete and _is_broken(self))

    @property
    def is_complete(self) -> bool:
        return not self.has_failed and (not isinstance(self.item, ManifestSet) or self.item.is_complete)

    def state(self, resource: Resource) -> State:
        return state_of(self.source_objects[resource]) if resource in self.source_objects else State(resource)

    def files_of(self, resource: Resource) -> Iterable[str]:
        return self.source_objects[resource].files if resource in self.source_objects else [resource.origin.file]


_Placed = tuple[_Build, Resource]


@dataclass(frozen=True)
class ClusterPair:
    """One of the clusters is None if the change adds or removes it."""

    base: BaseRevision
    old: FileCluster | None
    new: FileCluster | None
    old_tasks: Sequence[Task]  # those whose objects count as removed if the new cluster lacks them
    new_tasks: Sequence[Task]  # they may hold only the objects that the run's paths select
    charts: Mapping[str, Result] = field(default_factory=dict)  # the cluster's declared releases, by their titles
    secrets_by_group: Mapping[str, frozenset[str]] = field(default_factory=dict)  # of all charts' declarations

    @property
    def cluster(self) -> FileCluster:
        cluster = self.new or self.old
        assert cluster
        return cluster

    def compare(self) -> Result:
        result, by_build = Result(), dict[str, list[Pair]]()
        for build, pair in self._pairs():
            by_build.setdefault(build.item.subject, []).append(pair)
        for subject, pairs in by_build.items():
            result.changes.append(self._change(subject, _with_replacements(pairs)))
        result.not_compared += self._not_compared()
        return result

    @cached_property
    def _before(self) -> dict[str, _Build]:
        return self._builds(self.old)

    @cached_property
    def _after(self) -> dict[str, _Build]:
        return self._builds(self.new)

    def _builds(self, cluster: FileCluster | None) -> dict[str, _Build]:
        """A file that is the same on both sides is not even parsed."""
        is_paired = self.old and self.new
        items = [
            item
            for item in (cluster.manifests if cluster else ())
            if not (is_paired and isinstance(item, ManifestFile) and not self.base.differs(item.subject))
        ]
        return {item.subject: _Build(item, cluster) for item in items if cluster}

    def _objects(self, builds: Mapping[str, _Build]) -> dict[tuple[str, Identity], _Placed]:
        unknown = {name for side in (self._before, self._after) for name, build in side.items() if build.has_failed}
        releases = {subject: replace(build.built.release, namespace="") for subject, build in builds.items()}
        return {
            (subject, key_of(resource, releases[subject], self.cluster)): (build, resource)
            for subject, build in builds.items()
            if subject not in unknown
            for resource in build.built.release.resources
        }

    def _pairs(self) -> Iterator[tuple[_Build, Pair]]:
        before, after = self._objects(self._before), self._objects(self._after)
        gone = {key: placed for (subject, key), placed in before.items() if (subject, key) not in after}
        remaining = {key for _, key in after}
        by_flux = {key for (_, key), (build, _) in after.items() if build.built.release.declaration}
        for (subject, key), (build, resource) in after.items():
            if key in by_flux and not build.built.release.declaration:
                continue  # without an entry point, a directory may also be built on its own
            old = before.get((subject, key)) or gone.get(key)
            is_known = old or _shows_absence(subject, self._before, self._after)
            if is_known and self._is_selected(build, resource) and (pair := self._kept(key, old, (build, resource))):
                yield build, pair
        for (subject, key), (build, resource) in before.items():
            is_gone = key not in remaining and _shows_absence(subject, self._after, self._before)
            if is_gone and self._was_selected(build, resource):
                pair = Pair(key, build.state(resource), None, *effects.of_pruning(resource, self.new))
                yield build, self._with_release(pair, resource)

    def _kept(self, key: Identity, old: _Placed | None, new: _Placed) -> Pair | None:
        """None if it stays as it is."""
        build, resource = new
        state = build.state(resource)
        if not old:
            return self._with_release(Pair(key, None, state, *effects.of_install(resource)), resource)
        earlier = old[0].state(old[1])
        has_moved = old[0].item.subject != build.item.subject and build.built.release.declaration
        if not has_moved and (old[1].body, earlier.written) == (resource.body, state.written):
            return None
        outcome = effects.of_update(old[1], resource, deployer_of(build.built.release), self.cluster)
        if has_moved and outcome == effects.APPLIED:
            outcome = effects.of_move(old[1], old[0].item.subject, self.cluster)
        return self._with_release(Pair(key, earlier, state, *outcome), resource)

    def _with_release(self, pair: Pair, resource: Resource) -> Pair:
        """A declaration's values are secret if its chart puts them into a Secret, in this cluster or another."""
        titles = self._configured.get(title_of(resource), [])
        secrets = frozenset[str]().union(*(self.charts[title].secrets for title in titles if title in self.charts))
        if not titles:
            secrets = self.secrets_by_group.get(resource.group, secrets)
        return replace(pair, configures=titles[0] if len(titles) == 1 else "", secrets=secrets)

    @cached_property
    def _configured(self) -> dict[str, list[str]]:
        titles: dict[str, dict[str, None]] = {}
        for release in (
            release for cluster in (self.old, self.new) if cluster for release in cluster.declared_releases
        ):
            for obj in release.inputs if isinstance(release, DeclaredRelease) else ():
                titles.setdefault(title_of(obj.resource), {})[release.subject] = None
        return {name: list(subjects) for name, subjects in titles.items()}

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        return {task.input.subject: task for task in self.new_tasks if not isinstance(task.input, Removal)}

    def _is_selected(self, build: _Build, resource: Resource) -> bool:
        item = task.input if (task := self._tasks.get(build.item.subject)) else None
        return item is build.item or (isinstance(item, ManifestSet) and resource in item.resources)

    def _was_selected(self, build: _Build, resource: Resource) -> bool:
        subject = build.item.subject
        if not any(task.input.subject == subject for task in self.old_tasks):
            return False
        task, now = self._tasks.get(subject), self._after.get(subject)
        is_whole = task and (not now or task.input is now.item)
        return bool(is_whole) or any(map(self.base.now.selects, [self.cluster.name or ".", *build.files_of(resource)]))

    def _change(self, subject: str, pairs: list[Pair]) -> ReleaseChange:
        old, new = self._before.get(subject), self._after.get(subject)
        condition = task.condition if (task := self._tasks.get(subject)) else ""
        if new and deployer_of(new.built.release).is_suspended:
            condition = f"once {subject} is resumed"
        hooks = hooks_run(new.built.release, Operation.UPGRADE) if new else ()
        highlights = (*condition_note(condition), *hooks)
        heading = ReleaseChange(self.cluster.name, subject, Action.between(old, new), highlights)
        objects = [state.resource for pair in pairs for state in (pair.old, pair.new) if state]
        objects += [secret for cluster in (self.old, self.new) if cluster for secret in cluster.list("Secret")]
        given = {secret for build in (old, new) if build for secret in build.built.secrets}
        given |= {secret for build in self._before.values() for secret in build.built.secrets}  # it may have moved
        secrets = secrets_of((new or old or self._before[subject]).built.release, given, objects)
        causes = partial(self._causes, old, new)
        return with_objects(heading, pairs, secrets, causes, is_rendered=self._is_rendered)

    def _is_rendered(self, title: str) -> bool:
        return title in self.charts and self.charts[title].is_rendered

    def _causes(
        self, old: _Build | None, new: _Build | None, places: Sequence[tuple[Pair, KeyPath]]
    ) -> list[Location | None]:
        def cause(pair: Pair, path: KeyPath) -> Location | None:
            if pair.new and new:
                if path[:1] == ("data",) and "stringData" in pair.new.resource.body:
                    path = ("stringData", *path[1:])
                line = new.built.locate([Field(pair.new.resource, path or ("kind",))])[0].location
                return line if not path or self.base.touches(line) else None
            assert old and pair.old
            return replace(old.built.locate([Field(pair.old.resource)])[0].location, revision=self.base.ref)

        return [cause(pair, path) for pair, path in places]

    def _not_compared(self) -> Iterator[Unchecked]:
        """Builds with unknown objects, unless nothing that they are built from changes."""
        selected = dict.fromkeys(task.input.subject for task in (self.new_tasks if self.new else self.old_tasks))
        selected |= {subject: None for subject in self._before if subject not in self._after}
        for subject in selected:
            old, new = self._before.get(subject), self._after.get(subject)
            for build, where in ((new, ""), (old, f" in {self.base.ref}")):
                if build and (not build.is_complete or _is_broken(build)) and self._may_differ(old, new):
                    yield _gap(build, where)
                    break

    def _may_differ(self, old: _Build | None, new: _Build | None) -> bool:
        if not (old and new and isinstance(old.item, ManifestSet) and isinstance(new.item, ManifestSet)):
            return True
        if old.item.has_failed or new.item.has_failed or _settings(old) != _settings(new):
            return True
        return (new.has_failed or _is_broken(new)) and any(map(self.base.differs, old.item.files | new.item.files))


def _shows_absence(subject: str, side: Mapping[str, _Build], other: Mapping[str, _Build]) -> bool:
    """Whether an object of `subject` that `side` lacks is really not there.

    A Kustomization that does not build also hides the Kustomizations below it.
    """
    if subject in side:
        return not side[subject].has_lost_objects
    failed = (name for name, build in side.items() if isinstance(build.item, ManifestSet) and build.has_lost_objects)
    return not any(name in other and not other[name].has_lost_objects for name in failed)


def _is_broken(build: _Build) -> bool:
    kinds = (BuildErrorKind.BUILD, BuildErrorKind.BAD_SUBSTITUTION, BuildErrorKind.INVALID_MANIFEST)
    return any(error.kind in kinds and not error.condition for error in build.built.release.errors)


def _settings(build: _Build) -> list[object]:
    """What decides the objects that are not known: the Kustomization, its source and its remote bases."""
    release = build.built.release
    source = release.declaration and reference_at(release.declaration, "spec", "sourceRef")
    sources = build.cluster.list(source.kind, source.name) if source else ()
    declarations = [resource.body for resource in (release.declaration, *sources) if resource]
    return [build.has_failed, build.is_complete, declarations, [base.snippet for base in release.remote_bases]]


def _gap(build: _Build, where: str) -> Unchecked:
    subject = build.item.subject
    if _is_broken(build) or not build.built.unchecked:
        return Unchecked(subject, f"it does not build{where}", "`chartlint check` says why", kind=UncheckedKind.INVALID)
    entry = Redactor(build.built).unchecked(build.built.unchecked[0])
    return replace(entry, subject=subject, reason=entry.reason + (f" ({where.strip()})" if where else ""))


def _with_replacements(pairs: list[Pair]) -> list[Pair]:
    """A generated ConfigMap or Secret gets a new name with each change. Its content is compared across that."""

    def stem(pair: Pair) -> Identity:
        return pair.key._replace(name=_CONTENT_HASH.sub("", pair.key.name))

    generated = [pair for pair in pairs if pair.key.kind in ("ConfigMap", "Secret") and stem(pair) != pair.key]
    removed = {stem(pair): pair for pair in generated if not pair.new}
    replaced: dict[Identity, Pair] = {}
    for pair in generated:
        if not pair.old and (old := removed.get(stem(pair))):
            replaced[pair.key] = replace(pair, predecessor=old.old, secrets=pair.secrets | old.secrets)
            replaced[old.key] = replace(old, effect=Effect.REPLACED, reason=f"by {pair.key.name}")
    return [replaced.get(pair.key, pair) for pair in pairs]
