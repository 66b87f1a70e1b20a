"""`--base`: opens a Git revision, to give each release its previous revision and to compare the findings."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import Match, SequenceMatcher
from functools import cache, partial
from pathlib import Path

from chartlint.config.config import NAMES, Config, config_of
from chartlint.flux.references import is_legacy_release
from chartlint.helm.resolver import ChartDirectory
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location, Trace
from chartlint.model.pointer import Pointer
from chartlint.model.release import Release, Requirement
from chartlint.model.resource import Resource
from chartlint.model.rule import Rule, RuleResults
from chartlint.model.unchecked import Unchecked, UncheckedKind
from chartlint.system.paths import inside
from chartlint.workspace.base.pairing import (
    emptied_destinations,
    kustomizations_of,
    manifest_sets_of,
    only_in,
    pair_charts,
    pair_clusters,
    pair_declared_releases,
    relocated_subjects,
    removed_kustomizations,
)
from chartlint.workspace.base.revision import Checkout, checkout_of, copy_of
from chartlint.workspace.cluster import FileCluster, Task
from chartlint.workspace.discovery import find_scan_roots
from chartlint.workspace.input import BuildResult, ChartInput, Found, Input, InputKind, Recheck, as_previous
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.loaders.objects import ManifestSet
from chartlint.workspace.repository import MANIFEST_SUFFIXES, is_chart, read_or_empty, root_of, walk
from chartlint.workspace.task_paths import files_of
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import RunOptions, Workspace, open_workspace


def with_base(workspace: Workspace, paths: Sequence[Path], settings: Settings, ref: str) -> Workspace:
    """Attaches the base revision to the workspace. Nothing in the base is rendered until a rule needs it."""
    root, selected = workspace.base, [Path(os.path.realpath(path)) for path in paths]
    if not selected or any(root_of(path) != root for path in selected):
        raise ChartlintError(f"--base {ref}: the paths to check must all lie in one git repository")
    checkout = checkout_of(root, ref)
    copy, hidden = checkout.directory, _unknown_paths(checkout)
    charts, clusters = _standalone_charts(workspace), workspace.clusters
    # A release may have moved, so load all of the base, unless the paths select whole clusters.
    scope = [copy / path.relative_to(root) for path in selected]
    selects_clusters = set(scope) <= {copy / cluster.name for cluster in clusters} and all(map(Path.is_dir, scope))
    if charts or not selects_clusters:
        scope = [copy, *(path for path in scope if path.exists() and not settings.changed)]
    settings = replace(settings, config=_with_earlier_values(settings.config, root, copy))
    try:
        before = open_workspace(scope, None, settings_for_base(settings, root, copy, [chart.path for chart in charts]))
    except ChartlintError as error:
        raise ChartlintError(f"--base {ref}: {error}") from None

    relocated = relocated_subjects(workspace.destinations, before.destinations)
    clusters = list(dict.fromkeys([*clusters, *workspace.destinations]))
    clusters += emptied_destinations(clusters, before.clusters, root)
    base = BaseRevision(ref, root, copy, pair_clusters(clusters, before.clusters, root), hidden, workspace, before)
    old_tasks = {id(task.input): task for task in before.tasks}
    base.pairs += [(now, old_tasks[id(then)]) for now, then in pair_charts(charts, _standalone_charts(before), root)]
    removals = []
    for new, old in base.clusters:
        pairs = pair_declared_releases(new, old)
        base.pairs += [(now, Task(old, then)) for now, then in pairs]
        stays = relocated if old.is_destination else set()
        for release in (release for release in only_in(old, new) if release.subject not in stays):
            files = (root / file for file in files_of(Task(old, release)))
            is_selected = any(file.is_relative_to(path) for file in files for path in selected)
            if (is_selected or copy not in scope) and all(release is not then for _, then in pairs):
                removals.append(Task(new, Removal(release.subject)))
                base.pairs.append((removals[-1].input, Task(old, release)))
        earlier = kustomizations_of(old)
        builds = (task.input for task in workspace.tasks if task.cluster is new)
        kept = (build for build in builds if isinstance(build, ManifestSet) and build.subject in earlier)
        base.pairs += [(build, Task(old, earlier[build.subject])) for build in kept]
        for build in (build for build in removed_kustomizations(old, new) if build.subject not in stays):
            files = (root / file for file in (*build.files, *(build.declaration.files if build.declaration else ())))
            if copy not in scope or any(file.is_relative_to(path) for file in files for path in selected):
                removals.append(Task(new, Removal(build.subject)))
                base.pairs.append((removals[-1].input, Task(old, build)))
    for cluster in clusters:
        cluster.compare_with(base)
    unchecked = tuple(_unchecked_in_base(before, workspace, checkout, ref))
    unchecked_tasks = [Task(cluster, ManifestSet("", unchecked=unchecked)) for cluster in clusters[:1] if unchecked]
    return replace(workspace, tasks=(*workspace.tasks, *removals, *unchecked_tasks), revision=ref, history=base)


def _unknown_paths(checkout: Checkout) -> dict[str, Unchecked]:
    """The paths whose content in the base is unknown."""
    hidden = {
        name: Unchecked(name, f"{name} is stored through the git filter {driver}, which is never run")
        for name, driver in checkout.hidden_files.items()
    }
    for name in checkout.missing_submodules:
        reason = f"this clone lacks the base's commit of the submodule {name}"
        hidden[name] = Unchecked(name, reason, "fetch the submodule's history", kind=UncheckedKind.EXTERNAL)
    return hidden


def _unchecked_in_base(before: Workspace, now: Workspace, checkout: Checkout, ref: str) -> Iterator[Unchecked]:
    """Failures that can hide a whole release of the base. No release would report them, so they are listed here."""
    for cluster in before.clusters:
        entries = (entry for manifest_set in manifest_sets_of(cluster) for entry in manifest_set.unchecked)
        yield from (replace(entry, subject=f"{entry.subject} in {ref}") for entry in entries if entry.kind.is_failure)
    charts = [chart.subject for chart in _standalone_charts(now)]
    for name, entry in _unknown_paths(checkout).items():
        may_hold_objects = name.endswith(MANIFEST_SUFFIXES) or name in checkout.missing_submodules
        if may_hold_objects and _overlaps(name, now.paths) and not _overlaps(name, charts):
            yield replace(entry, subject=f"{name} in {ref}")


def _overlaps(path: str, others: Iterable[str]) -> bool:
    return any(Path(path).is_relative_to(other) or Path(other).is_relative_to(path) for other in others)


@dataclass(frozen=True)
class Removal:
    """A placeholder input for a declaration that the change removed."""

    subject: str
    variant: str = ""

    def fingerprint(self) -> str:
        return ""

    def build(self) -> BuildResult:
        return BuildResult(InputKind.NOTHING, Release(self.subject, is_removed=True))


@dataclass
class BaseRevision:
    ref: str
    root: Path
    copy: Path
    clusters: list[tuple[FileCluster, FileCluster]]  # pairs of (work tree, base revision)
    hidden: dict[str, Unchecked]
    now: Workspace  # both have the tasks of all targets
    then: Workspace
    pairs: list[tuple[Input, Task]] = field(default_factory=list)
    _marked: dict[int, tuple[BuildResult, BuildResult]] = field(default_factory=dict)
    _kept_lines: dict[str, list[Match] | None] = field(default_factory=dict)

    def attach(self, item: Input, built: BuildResult) -> BuildResult:
        if not (isinstance(item, ChartInput) or built.release.declaration):
            return built
        previous = cache(partial(self._previous, item, built))

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            """Checks each extra render as an upgrade from the base, under that render's release name and namespace."""

            def as_upgrade(rule: Rule, other: Release) -> RuleResults:
                earlier = previous
                if (other.name, other.namespace) != (release.name, release.namespace):
                    earlier = cache(partial(self._previous, item, replace(built, release=other)))
                return recheck(rule, _with_previous(other, earlier))

            return built.confirm(release, found, as_upgrade)

        return replace(built, release=_with_previous(built.release, previous), previous=previous, confirm=confirm)

    def before(self, cluster: Cluster) -> Cluster | None:
        return next((then for now, then in self.clusters if now is cluster), None)

    def owner_of(self, resource: Resource) -> BuildResult | None:
        owner = next(filter(None, (then.owner_of(resource) for _, then in self.clusters)), None)
        return owner and self._with_revision(owner)

    def touches(self, location: Location) -> bool:
        """Whether the change added or edited this line."""
        if location.revision or location.member:
            return False
        if (file := location.file) not in self._kept_lines:
            now, then = (read_or_empty(root / file, root).splitlines() for root in (self.root, self.copy))
            self._kept_lines[file] = None if now == then else SequenceMatcher(None, then, now).get_matching_blocks()
        blocks = self._kept_lines[file]
        return blocks is not None and not any(block.b < location.line <= block.b + block.size for block in blocks)

    def differs(self, path: str) -> bool:
        """Whether the change adds, edits or removes the file, or any file of the directory."""

        def contents(root: Path) -> dict[Path, bytes]:
            files = walk(root / path, None) if (root / path).is_dir() else [root / path]
            return {file.relative_to(root): read_or_empty(file, root) for file in files}

        return contents(self.root) != contents(self.copy)

    def _previous(self, item: Input, built: BuildResult) -> BuildResult | None:
        task = next((task for now, task in self.pairs if now is item), None)
        release, inputs = built.release, list(built.inputs)
        if task and self.hidden:
            inputs += files_of(task)
        if entry := next((entry for name, entry in self.hidden.items() if _overlaps(name, inputs)), None):
            return BuildResult(InputKind.RELEASE, Release(release.label, not_rendered_because=entry))
        if not task:
            return None
        cluster, old, _ = task
        if isinstance(old, DeclaredRelease):
            old = old.as_deployed()
        if isinstance(old, StandaloneChart) and isinstance(item, StandaloneChart) and release.name:
            # Renaming a chart does not rename its release, so render both revisions under the same release name.
            old, item = (chart.installed_as(release.name, release.namespace) for chart in (old, item))
        if (
            isinstance(old, ChartInput)
            and isinstance(item, ChartInput)
            and old.fingerprint() == item.fingerprint() != ""
        ):
            return None
        return self._with_revision(cluster.build(old))

    def _with_revision(self, built: BuildResult) -> BuildResult:
        """Returns `built` with locations that name the base revision. Cached, so that each build is traced once."""
        marked = replace(as_previous(built), locate=partial(self._locate, built))
        return self._marked.setdefault(id(built), (built, marked))[1]

    def _locate(self, built: BuildResult, pointers: Sequence[Pointer]) -> list[Trace]:
        in_base = partial(replace, revision=self.ref)
        return [
            Trace(in_base(at.location), at.chosen_at and in_base(at.chosen_at), tuple(map(in_base, at.sources)))
            for at in built.locate(pointers)
        ]


def _with_previous(release: Release, previous: Callable[[], BuildResult | None]) -> Release:
    available = release.available | {Requirement.PREVIOUS}
    return replace(release, available=available, previous=lambda: old.release if (old := previous()) else None)


def settings_for_base(settings: Settings, root: Path, copy: Path, charts: Sequence[Path]) -> Settings:
    """Settings for the base revision. Files given on the command line are read from the base if they exist there."""

    def earlier(path: Path) -> Path:
        real = Path(os.path.realpath(path))
        counterpart = Path(os.path.realpath(copy / real.relative_to(root))) if real.is_relative_to(root) else path
        return counterpart if counterpart.is_relative_to(copy) and counterpart.exists() else path

    # Archives from `helm dependency build` are rarely committed. Use them for the base too, if the versions match.
    fetched = [chart / "charts" for chart in charts if any((chart / "charts").glob("*.tgz"))]
    fetched = [directory for directory in fetched if inside(directory, root)]
    mirrors = dict.fromkeys([*map(earlier, settings.mirrors), *settings.mirrors, *fetched])
    return replace(settings, values=tuple(map(earlier, settings.values)), mirrors=tuple(mirrors), checkout=root)


def _standalone_charts(workspace: Workspace) -> list[StandaloneChart]:
    return [task.input for task in workspace.tasks if isinstance(task.input, StandaloneChart)]


def options_for_base(
    inputs: RunOptions, now: Workspace, subjects: Collection[str], rules: Collection[str]
) -> RunOptions:
    """Options for a run on all of the base, since a release may have moved. Given paths stay: they affect levels."""
    copy = copy_of(now.base, inputs.ref)
    named = [copy / path for path in now.paths if os.path.realpath(copy / path) == str(copy / path)]
    charts = [now.base / subject for subject in subjects if is_chart(now.base / subject)]
    settings = settings_for_base(inputs.settings, now.base, copy, charts)
    settings = replace(settings, config=_config(inputs.settings.config, now.base, copy, rules))
    return replace(inputs, paths=(copy, *filter(Path.exists, named)), stdin=None, settings=settings, ref="")


def counterparts(then: Workspace, now: Workspace, subjects: Collection[str]) -> Workspace:
    """Keeps the base's tasks that the current run also checks, or would check if they still existed."""
    return then.with_tasks(
        task for task in then.tasks if task.input.subject in subjects or any(map(now.selects, files_of(task)))
    )


def _config(config: Config, root: Path, copy: Path, rules: Collection[str]) -> Config:
    """The base revision's config, so that findings from a raised target or a newly enabled rule count as new.

    If the base has no config, the current one is used.
    """
    if config.file and not config.file.is_relative_to(root):
        return config
    name = str(config.file.relative_to(root)) if config.file else NAMES[0]
    files = [copy / candidate for candidate in (NAMES if name in NAMES else [name])]
    try:
        earlier = next((config_of(copy, rules, file) for file in files if file.is_file()), config)
    except ChartlintError:
        return config
    return replace(earlier, versions=config.versions, select=config.select, ignore=config.ignore)


def _with_earlier_values(config: Config, root: Path, copy: Path) -> Config:
    """Today's config, in which each values set that the base has too holds what it did there."""
    if not any(section.values for section in config.sections):
        return config
    return replace(config, earlier=_config(config, root, copy, config.built_in_rules))


def chart_repositories(copy: Path, settings: Settings) -> Iterator[str]:
    """The base's chart repository URLs, after patches and variables. URLs in values or a README do not count."""
    settings = replace(settings, offline=True, jobs=1, changed=False, mirrors=(), values=())
    for cluster in open_workspace([copy], None, settings).clusters:
        for source in (*cluster.list("HelmRepository"), *cluster.list("OCIRepository")):
            yield text_at(source.body, "spec", "url")
        for release in filter(is_legacy_release, cluster.list("HelmRelease")):
            yield text_at(release.body, "spec", "chart", "repository")
        charts = (release.chart for release in cluster.declared_releases if isinstance(release, DeclaredRelease))
        yield from (chart.wanted.repository for chart in charts if chart.wanted)
    _, (scan_root,) = find_scan_roots([copy], ())
    for chart in ChartDirectory(copy, scan_root.charts).outlines.values():
        yield from (entry.repository for entry in (*chart.dependencies, *(chart.locked or ())))
