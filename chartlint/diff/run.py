"""A whole comparison: pairs what the two revisions deploy, and compares each pair."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from chartlint.diff.charts import ChartPair
from chartlint.diff.manifests import ClusterPair
from chartlint.diff.release import Result
from chartlint.engine.redaction import printable_entry
from chartlint.model.diff import Diff
from chartlint.model.target import Target
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.system import run_limit
from chartlint.system.parallel import parallel_map
from chartlint.workspace.base.history import BaseRevision, Removal
from chartlint.workspace.base.pairing import kustomizations_of, only_in
from chartlint.workspace.cluster import FileCluster, Task
from chartlint.workspace.input import ChartInput
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.manifests import ManifestFile, NotDeployed
from chartlint.workspace.loaders.objects import ManifestSet
from chartlint.workspace.workspace import RunOptions, Workspace

Progress = Callable[[Iterator[Result], int], Iterable[Result]]


def compare(inputs: RunOptions, progress: Progress) -> Diff:
    """What has several targets is compared on the oldest."""
    results: list[Result] = []
    for index, workspace in enumerate(inputs.workspaces()):
        assert workspace.history
        results += _Scope(inputs, workspace, workspace.history, is_first=not index).compare(progress)
        results.append(Result(not_compared=workspace.about_snapshots()))
    entries = (printable_entry(entry) for result in results for entry in result.not_compared)
    changes = [change for result in results for change in result.changes]
    return Diff(inputs.ref, tuple(changes), tuple(dict.fromkeys(entries)))


@dataclass(frozen=True)
class _Scope:
    """What is compared on one target."""

    inputs: RunOptions
    workspace: Workspace
    base: BaseRevision
    is_first: bool

    def compare(self, progress: Progress) -> list[Result]:
        jobs, charts = self.inputs.settings.jobs, list(self._charts())
        results = list(progress(parallel_map(_compare, charts, jobs), len(charts)))
        secrets = _secrets_by_group(charts, results)
        results = [_masked_again(pair, result, secrets) for pair, result in zip(charts, results, strict=True)]
        by_cluster: dict[FileCluster, dict[str, Result]] = {}
        for pair, result in zip(charts, results, strict=True):
            by_cluster.setdefault(pair.cluster or pair.task.cluster, {})[pair.task.input.subject] = result
        clusters = [
            replace(pair, charts=by_cluster.get(pair.cluster, {}), secrets_by_group=secrets)
            for pair in self._clusters()
        ]
        return [*results, *map(_compare, clusters), Result(not_compared=list(self._skipped()))]

    @cached_property
    def _new_tasks(self) -> list[Task]:
        tasks = [task for task in self.workspace.tasks if self._is_on_this_target(task)]
        if not self._broken_clusters:
            return tasks
        # Without its entry point, a cluster's files look like another cluster, or like files of no cluster.
        earlier = dict(self.base.clusters)

        def is_intact(task: Task) -> bool:
            if then := earlier.get(task.cluster):
                return then not in self._broken_clusters
            return task.cluster.has_entry_point or isinstance(task.input, StandaloneChart)

        return list(filter(is_intact, tasks))

    @cached_property
    def _old_tasks(self) -> list[Task]:
        return [task for task in self.base.then.tasks if self._is_on_this_target(task)]

    @cached_property
    def _targets(self) -> set[Target]:
        return {target for task in self.base.now.tasks for target in self.inputs.targets_of(task)}

    def _is_on_this_target(self, task: Task) -> bool:
        """The first target takes those tasks of the base whose own target is no longer needed."""
        if not (targets := self.inputs.targets_of(task)):
            return False
        return targets[0] == self.workspace.target if targets[0] in self._targets else self.is_first

    def _charts(self) -> Iterator[ChartPair]:
        earlier = {id(item): task for item, task in self.base.pairs}
        for task in self._new_tasks:
            old = earlier.get(id(task.input))
            if isinstance(task.input, Removal):
                if old and isinstance(old.input, ChartInput):
                    yield ChartPair(self.base, task.cluster, old, None)
            elif isinstance(task.input, StandaloneChart | DeclaredRelease) and (old or self._is_added(task)):
                yield ChartPair(self.base, task.cluster, old, task)
        paired = {id(task.input) for task in earlier.values()}
        for task in self._old_tasks:
            if id(task.input) not in paired and self._is_removed(task):
                yield ChartPair(self.base, None, task, None)

    def _is_added(self, task: Task) -> bool:
        item = task.input
        if isinstance(item, StandaloneChart):
            # A file in `ci/` deploys nothing, and a chart that a deployer no longer installs is not new.
            is_test = item.variant.startswith("ci/")
            return not (is_test or item.skipped) and (bool(item.variant) or self.base.differs(item.subject))
        return task.cluster not in self._added_releases or item in self._added_releases[task.cluster]

    @cached_property
    def _added_releases(self) -> dict[FileCluster, set[DeclaredRelease]]:
        return {now: set(only_in(now, then)) for now, then in self.base.clusters}

    def _is_removed(self, task: Task) -> bool:
        item = task.input
        if isinstance(item, StandaloneChart):
            directory = self.base.root / item.subject
            is_gone = not (directory.is_file() or (directory / "Chart.yaml").exists())
            return (
                is_gone
                and not (item.variant.startswith("ci/") or item.skipped)
                and self.workspace.selects(item.subject)
            )
        return isinstance(item, DeclaredRelease) and task.cluster in self._removed_clusters

    @cached_property
    def _removed_clusters(self) -> list[FileCluster]:
        return [cluster for cluster in self._missing_clusters if cluster not in self._broken_clusters]

    @cached_property
    def _broken_clusters(self) -> dict[FileCluster, str]:
        """The base's clusters whose entry point is in a file that no longer parses, each with that file."""
        root, broken = self.base.root, {}
        for cluster in (*self._missing_clusters, *(then for _, then in self.base.clusters)):
            for build in kustomizations_of(cluster).values():
                if build.declaration and build.directory == cluster.name:
                    file = build.declaration.resource.origin.file
                    if self.base.differs(file) and ManifestFile(file, root / file, root).build().release.errors:
                        broken[cluster] = file
        return broken

    @cached_property
    def _missing_clusters(self) -> list[FileCluster]:
        """The base is loaded in full, so a cluster may also be one that the run's paths do not reach."""
        paired = {then for _, then in self.base.clusters}
        unpaired = (cluster for cluster in self.base.then.clusters if cluster not in paired)
        return [
            cluster
            for cluster in unpaired
            if self.workspace.selects(cluster.name if cluster.has_entry_point else ".")
            or (cluster.manifests and all(isinstance(item, ManifestFile) for item in cluster.manifests))
        ]

    def _clusters(self) -> Iterator[ClusterPair]:
        old_tasks, new_tasks = _plain_by_cluster(self._old_tasks), _plain_by_cluster(self._new_tasks)
        earlier = dict(self.base.clusters)
        for now in dict.fromkeys([*earlier, *new_tasks]):
            then = earlier.get(now)
            before = old_tasks.get(then, []) if then else []
            if (before or now in new_tasks) and then not in self._broken_clusters:
                yield ClusterPair(self.base, then, now, before, new_tasks.get(now, []))
        for then in self._removed_clusters:
            tasks = old_tasks.get(then, [])
            gone = [task for task in tasks if not isinstance(task.input, ManifestFile) or self._is_gone(task.input)]
            if gone:
                yield ClusterPair(self.base, then, None, gone, [])

    def _is_gone(self, file: ManifestFile) -> bool:
        return self.workspace.selects(file.subject) and self.base.differs(file.subject)

    def _skipped(self) -> Iterator[Unchecked]:
        """Files that change and that nothing deploys, failures of no single release, and releases that are hidden."""
        for cluster, file in self._broken_clusters.items():
            yield Unchecked(cluster.name, f"its entry point {file} does not parse", kind=UncheckedKind.INVALID)
        earlier = {id(item) for item, _ in self.base.pairs}
        for task in self._new_tasks:
            item = task.input
            if isinstance(item, NotDeployed) or (isinstance(item, ManifestSet) and not item.subject):
                for entry in item.build().unchecked:
                    is_skipped = entry.kind is UncheckedKind.NOT_DEPLOYED or (self.base.root / entry.subject).exists()
                    if entry.kind.is_failure or not is_skipped or self.base.differs(entry.subject):
                        yield entry
            elif isinstance(item, DeclaredRelease) and id(item) not in earlier and not self._is_added(task):
                reason = f"a Kustomization that may hold it does not build in {self.base.ref}"
                yield Unchecked(item.subject, reason, kind=UncheckedKind.INVALID)


def _secrets_by_group(charts: Sequence[ChartPair], results: Sequence[Result]) -> dict[str, frozenset[str]]:
    """By the API group of each chart's declaration. What holds its values may be in another cluster or chart."""
    secrets: dict[str, frozenset[str]] = {}
    for pair, result in zip(charts, results, strict=True):
        if isinstance(pair.task.input, DeclaredRelease) and result.secrets:
            group = pair.task.input.source_object.resource.group
            secrets[group] = secrets.get(group, frozenset()) | result.secrets
    return secrets


def _masked_again(pair: ChartPair, result: Result, secrets: dict[str, frozenset[str]]) -> Result:
    """A chart that renders declarations shows the values of their charts."""
    theirs = frozenset[str]().union(*(secrets.get(group, ()) for group in result.groups)) - result.secrets
    return _compare(replace(pair, more_secrets=theirs)) if theirs else result


def _plain_by_cluster(tasks: Sequence[Task]) -> dict[FileCluster, list[Task]]:
    by_cluster: dict[FileCluster, list[Task]] = {}
    for task in tasks:
        if isinstance(task.input, ManifestSet | ManifestFile | Removal) and task.input.subject:
            by_cluster.setdefault(task.cluster, []).append(task)
    return by_cluster


def _compare(pair: ChartPair | ClusterPair) -> Result:
    try:
        run_limit.raise_if_reached()
        return pair.compare()
    except CheckFailedError as error:
        if isinstance(pair, ChartPair):
            return Result(not_compared=[error.unchecked(pair.task.input.subject)])
        return Result(not_compared=[error.unchecked(pair.cluster.name or "the manifests")])
