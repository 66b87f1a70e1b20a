"""The dependencies of a chart in Git, as source-controller resolves them (its `dependency_manager.go`).

It reads only the lock file where there is one, knows no repository by its alias, and does not recurse.
"""

import contextlib
import json
import posixpath
from dataclasses import replace

from chartlint.helm.chart import Chart, Dependency, Keys, helper_texts
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.remote.query import Client, NoSuchVersionError, PullError
from chartlint.helm.resolution import UPDATE_LOCK, Resolution, switches_of, unless_published
from chartlint.helm.resolver import ChartResolver
from chartlint.kustomize.tree import FileTree, join
from chartlint.model.dependency import DependencyProblem, Effect, Switch
from chartlint.model.semver import parse_range, parse_version
from chartlint.workspace.files import Files
from chartlint.workspace.loaders.declared.chart import chart_in
from chartlint.workspace.loaders.flux.sources import in_source

_IF_SAME_FILES = "if the revision that its source follows has these files"


def as_in_artifact(chart: Chart, tree: FileTree, directory: str) -> Chart:
    """Without what the source leaves out, such as images and git-ignored archives."""
    if chart.location.member is not None:
        return chart

    def is_left_out(path: str) -> bool:
        return path not in tree.files and not tree.is_directory(path) and tree.absence(path).is_certain

    files = {name: data for name, data in chart.files.items() if not is_left_out(join(directory, name))}
    paths = {
        subchart: join(directory, posixpath.relpath(subchart.location.file, chart.location.file))
        for subchart in chart.subcharts
        if not subchart.is_ignored
    }
    subcharts = tuple(as_in_artifact(subchart, tree, path) for subchart, path in paths.items() if not is_left_out(path))
    return replace(chart, files=files | {"Chart.yaml": chart.files["Chart.yaml"]}, subcharts=subcharts)


class FluxDependencies:
    def __init__(self, resolver: ChartResolver, files: Files, tree: FileTree, chart: Chart, directory: str) -> None:
        self._resolver, self._files, self._tree = resolver, files, tree
        self._chart = as_in_artifact(chart, tree, directory)
        self._directories = {chart.location: directory}  # where each chart lies in the source
        self._lineage = (resolver.base / chart.location.file,)
        self._resolution = Resolution(self._chart, list(self._chart.subcharts))
        self._renamed: set[str] = set()  # dependencies whose chart has another name, which Flux accepts

    def run(self) -> Chart:
        resolution = self._resolution
        for request in self._requests():
            resolution.supply(request, self._find)
        self._check_lock()
        if not resolution.missing:
            built = replace(resolution.chart, subcharts=tuple(resolution.subcharts)).bounded()
            present = {chart.name for _, chart in built.tree()} | self._renamed
            resolution.subcharts = list(self._without_omitted(built, (), (), present).subcharts)
        if not self._tree.is_complete:
            resolution.errors = [replace(problem, condition=_IF_SAME_FILES) for problem in resolution.errors]
        return resolution.result()

    def _requests(self) -> list[Dependency]:
        chart = self._chart
        listed = chart.dependencies if chart.locked is None else chart.locked
        # Flux takes the chart to be complete if it has as many subcharts as are listed, whatever their names.
        if chart.location.member is not None or len(listed) == len(chart.subcharts):
            return []
        vendored = {subchart.name for subchart in chart.subcharts}
        return list({entry.key: entry for entry in listed if entry.name not in vendored}.values())

    def _find(self, request: Dependency) -> Chart | None:
        if request.is_local:
            return self._by_path(request)
        if request.repository.startswith(("https://", "http://", "oci://")):
            return self._download(request)
        if request.repository_alias:
            cause = f"Flux knows no repository by the alias {request.repository}"
        else:
            cause = "Flux takes only http, https, oci and file URLs"
        is_alias = request.repository.startswith("@")
        outcome = "aliased repository dependency is not supported" if is_alias else "invalid dependency repository URL"
        self._report(request, "repository", cause, outcome, "write the repository's URL")
        return self._stand_in(request)

    def _by_path(self, request: Dependency) -> Chart | None:
        path = self._path_of(request, self._chart)
        if not (local := self._load(path)):
            self._report_absent(request, path)
            return self._stand_in(request)
        if local.name != request.name:
            self._renamed.add(request.name)
            local = local.with_field("Chart.yaml", ("name",), request.name) if request.alias else local
        if not parse_range(request.version):
            cause = f"{request.version} is not a version or range" if request.version else "it has no version"
            outcome = f"invalid version/constraint format '{request.version}'"
            self._report(request, "version", cause, outcome, "give it a version or a range")
        elif parse_version(local.version) and not request.admits(request.name, local.version):
            cause = f"{request.repository} has version {local.version}, not {request.version}"
            outcome = f"can't get a valid version for constraint '{request.version}'"
            self._report(request, "version", cause, outcome, f"ask for {local.version}, or for a range that holds it")
            return self._resolution.use_despite_version(request, local)
        return local

    def _report_absent(self, request: Dependency, path: str) -> None:
        is_directory = self._tree.is_directory(path)
        absence = self._tree.absence(join(path, "Chart.yaml") if is_directory else path)
        if not absence.is_certain:
            return
        if request.repository:
            key, cause = "repository", f"{request.repository} {'has no Chart.yaml' if is_directory else absence.reason}"
        else:
            key, cause = "name", f"it has no repository, and charts/{request.name} {absence.reason}"
        outcome = f"failed to load chart from '/{path}'" if is_directory else f"no chart found at '/{path}'"
        self._report(request, key, cause, outcome, self._resolver.help_to_find(request, self._lineage[0]))

    def _download(self, request: Dependency) -> Chart | None:
        outcome = f"failed to get chart '{request.name}' version '{request.version}'"
        if request.version and not parse_range(request.version):
            cause = f"{request.version} is not a version or range"
            self._report(request, "version", cause, outcome, "give it a version or a range")
            return self._stand_in(replace(request, version="*"))
        try:
            return self._resolver.fetch_dependency(request, self._lineage, Client.HELM_REPOSITORY)
        except PullError as error:
            self._report(request, "repository", str(error), error.outcome, error.remedy, error.condition)
            return self._stand_in(request)
        except NoSuchVersionError as error:
            condition = unless_published(self._resolver.own_chart(request.name, request.version))
            key = "version" if error.available else "name"
            self._report(request, key, str(error), outcome, error.remedy, condition)
        declared = next((entry for entry in self._chart.dependencies if entry.name == request.name), request)
        with contextlib.suppress(NoSuchVersionError):
            return self._resolver.fetch_dependency(replace(request, version=declared.version), self._lineage)
        return self._stand_in(request)

    def _report(self, request: Dependency, key: str, cause: str, outcome: str, help: str, condition: str = "") -> None:
        if request.file == self._chart.lock_file:
            help = f"Flux reads only {request.file}: correct {self._chart.dependencies_file} if needed, {UPDATE_LOCK}"
        self._resolution.report(request, key, cause, outcome, help, condition)

    def _check_lock(self) -> None:
        """A lock that is out of sync does not stop Flux, which deploys what it pins."""
        if self._resolution.errors:
            return
        requests = self._requests()
        for declared in self._chart.dependencies:
            entries = [entry for entry in requests if entry.name == declared.name and entry.file != declared.file]
            if entries and not any(declared.admits(entry.name, entry.version) for entry in entries):
                message = (
                    f"Flux deploys {declared.name} {entries[0].version}, which {entries[0].file} pins, "
                    f"although {declared.file} asks for {declared.version}"
                )
                location = self._chart.location_of(declared, "version")
                problem = DependencyProblem(
                    declared.name, message, location, "", UPDATE_LOCK, effect=Effect.OTHER_VERSION
                )
                self._resolution.errors.append(problem)

    def _without_omitted(self, chart: Chart, keys: Keys, switches: tuple[Switch, ...], present: set[str]) -> Chart:
        """Flux installs a chart that lacks a dependency. The helm command needs an empty one in its place."""
        if keys and chart.is_fetched:
            return chart
        subcharts = {subchart: subchart for subchart in chart.subcharts}
        for key, (entry, subchart) in chart.keyed_subcharts.items():
            own_switches = switches_of(entry, keys) if entry else ()
            subcharts[subchart] = self._without_omitted(subchart, (*keys, key), (*switches, *own_switches), present)
        names = {subchart.name for subchart in subcharts}
        omitted = {dependency.name: dependency for dependency in chart.dependencies if dependency.name not in names}
        for dependency in omitted.values():
            if dependency.name not in present:
                self._report_omitted(dependency, chart, (*switches, *switches_of(dependency, keys)))
        return replace(chart, subcharts=(*subcharts.values(), *(_empty_chart(name, chart) for name in omitted)))

    def _report_omitted(self, dependency: Dependency, owner: Chart, switches: tuple[Switch, ...]) -> None:
        top = self._chart
        if owner.location != top.location:
            cause = f"it does not resolve the dependencies of the subchart {owner.name}"
            help = f"commit {dependency.name} to the charts/ directory of {owner.name}, or list it in {top.name} too"
        elif top.locked is not None and all(entry.name != dependency.name for entry in top.locked):
            cause, help = f"{top.lock_file} does not list it", UPDATE_LOCK
        else:
            cause, help = "it takes charts/ to be complete", "remove unused charts from charts/, or add this one to it"
        omitted = self._look_up(dependency, owner)
        problem = DependencyProblem(
            dependency.name,
            f"Flux packages {top.name} without the dependency {dependency.name}: {cause}",
            owner.location_of(dependency, "name"),
            help=help,
            effect=Effect.OMITTED,
            switches=switches,
            helpers=frozenset(helper_texts(omitted)) if omitted else None,
            has_objects=_has_objects(omitted) if omitted else None,
        )
        self._resolution.errors.append(problem)

    def _look_up(self, dependency: Dependency, owner: Chart) -> Chart | None:
        """Finds an omitted dependency, to report what the release lacks without it."""
        with contextlib.suppress(CannotRenderError, InvalidChartError):
            if not dependency.is_local:
                return self._resolver.fetch_dependency(dependency, self._lineage)
            return self._load(self._path_of(dependency, owner)) or self._stand_in(dependency)
        return None

    def _path_of(self, dependency: Dependency, owner: Chart) -> str:
        """Flux resolves even an absolute path relative to the chart."""
        vendored_at = posixpath.relpath(owner.location.file, self._chart.location.file)
        directory = self._directories.get(owner.location) or join(self._directories[self._chart.location], vendored_at)
        relative = (dependency.repository or f"charts/{dependency.name}").removeprefix("file://")
        return in_source(f"{directory}/{relative}")

    def _load(self, path: str) -> Chart | None:
        if not (found := chart_in(self._tree, path)):
            return None
        loaded = self._resolver.load(self._files.path_of(found), self._files.boundary_of(found))
        chart = as_in_artifact(loaded, self._tree, path)
        self._directories[chart.location] = path
        return chart

    def _stand_in(self, dependency: Dependency) -> Chart | None:
        """A substitute for the dependency, so that the other checks can run. It never hides an error."""
        return self._resolver.stand_in_for(dependency, self._lineage)


def _empty_chart(name: str, parent: Chart) -> Chart:
    metadata = {"apiVersion": "v2", "name": name, "version": "0.0.0"}
    files = {"Chart.yaml": json.dumps(metadata).encode()}
    return Chart(parent.location / f"charts/{name}", files, metadata, stand_in=True)


def _has_objects(chart: Chart) -> bool:
    files = (name for _, member in chart.tree() if not member.is_library for name in member.files)
    outputs = (name for name in files if name.startswith(("templates/", "crds/")) and not name.endswith("NOTES.txt"))
    return any(not posixpath.basename(name).startswith("_") for name in outputs)
