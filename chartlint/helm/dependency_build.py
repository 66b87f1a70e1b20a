"""A chart's dependencies as the helm command resolves them.

The user may run `helm dependency build` or `update`, and may build nested charts first. So an error is certain only if
all of these fail.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.helm.chart import Chart, Dependency, check_depth
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.remote.query import NoSuchVersionError
from chartlint.helm.resolution import UPDATE_LOCK, Resolution, switches_of, unless_published
from chartlint.model.dependency import DependencyProblem
from chartlint.model.semver import parse_range, parse_version
from chartlint.model.unknown import has_placeholder
from chartlint.system.paths import inside

if TYPE_CHECKING:
    from chartlint.helm.resolver import ChartResolver

_UNLESS_UPDATED = "unless `helm dependency update` is run first"
_NO_VERSION = "can't get a valid version for 1 subchart(s)"


class HelmBuild:
    def __init__(self, resolver: "ChartResolver", chart: Chart, boundary: Path, parents: tuple[Path, ...] = ()) -> None:
        self._resolver, self._chart, self._boundary = resolver, chart, boundary
        self._directory = Path(os.path.realpath(resolver.base / chart.location.file))
        self._lineage = (*parents, self._directory)
        self._resolution = Resolution(chart, [])

    def run(self) -> Chart:
        if self._directory in self._lineage[:-1]:
            raise CannotRenderError(f"its dependencies form a cycle through {self._chart.name}")
        check_depth(len(self._lineage) - 1)
        resolution, dependencies = self._resolution, self._chart.dependencies
        vendored = self._vendored_in(self._chart)
        resolution.subcharts += map(self._with_stand_ins, vendored)
        for dependency in dependencies:
            if all(chart.name != dependency.name for chart in vendored):  # Helm checks only the name
                self._check_lock(dependency)
                resolution.supply(dependency, self._find)
        if self._chart.location.member is not None:
            resolution.errors.clear()  # nobody runs a dependency build on a package
        return resolution.result(self._chart.name if len(self._lineage) > 1 else "it")

    def _vendored_in(self, chart: Chart) -> list[Chart]:
        """Without the git-ignored archives of its dependencies, which the next build replaces."""
        declared = {dependency.name for dependency in chart.dependencies}
        return [subchart for subchart in chart.subcharts if not (subchart.is_ignored and subchart.name in declared)]

    def _with_stand_ins(self, vendored: Chart) -> Chart:
        """Helm builds nothing for a vendored subchart, so its missing dependencies are taken from local charts."""
        if vendored.location.member is not None:
            return vendored
        build = HelmBuild(self._resolver, vendored, self._boundary, self._lineage)
        subcharts = list(map(build._with_stand_ins, vendored.subcharts))
        for dependency in vendored.dependencies:
            if all(chart.name != dependency.name for chart in subcharts):
                local = build._local_chart(dependency)
                found = local if local and local.name == dependency.name else build._stand_in(dependency)
                if found:
                    subcharts.append(found)
        return replace(vendored, subcharts=tuple(subcharts)).bounded()

    def _find(self, dependency: Dependency) -> Chart | None:
        if not (parse_range(dependency.version) or self._locked(dependency) or _is_filled_in_later(dependency.version)):
            cause = f"{dependency.version} is not a version or range" if dependency.version else "it has no version"
            outcome = f'dependency "{dependency.name}" has an invalid version/constraint format'
            self._resolution.report(dependency, "version", cause, outcome, "give it a version or a range")
            return self._local_chart(dependency) or self._stand_in(replace(dependency, version="*"))
        if not dependency.repository:
            return self._in_charts_directory(dependency)
        return self._by_path(dependency) if dependency.is_local else self._from_repository(dependency)

    def _in_charts_directory(self, dependency: Dependency) -> Chart | None:
        if built := self._left_by_build(dependency):
            return built
        cause = "it has no repository, and is not in charts/"
        outcome = f"directory …/charts/{dependency.name} not found"
        self._report_absent(dependency, self._directory / "charts" / dependency.name, cause, outcome)
        return self._stand_in(dependency)

    def _by_path(self, dependency: Dependency) -> Chart | None:
        local, report = self._local_chart(dependency), self._resolution.report
        if not local:
            if (path := dependency.path_from(self._directory)) and not _is_filled_in_later(dependency.repository):
                exists = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises for a name that is too long
                cause = f"{dependency.repository} {'has no Chart.yaml' if exists else 'does not exist'}"
                outcome = "Chart.yaml file is missing" if exists else "directory … not found"
                self._report_absent(dependency, path, cause, outcome)
            return self._stand_in(dependency)
        self._resolution.errors += [problem for problem in local.dependency_problems if not problem.condition]
        self._check_nested(dependency, local)
        if local.name != dependency.name:
            if not _is_filled_in_later(local.name, dependency.name):
                outcome = f"found in Chart.yaml, but missing in charts/ directory: {dependency.name}"
                help = f"write `name: {local.name}` and `alias: {dependency.name}`, or correct the path"
                report(dependency, "name", f"the chart at {dependency.repository} is {local.name}", outcome, help)
            return self._stand_in(dependency)
        cause, locked = f"{dependency.repository} has version {local.version}", self._locked(dependency)
        if not dependency.admits(local.name, local.version):
            if parse_version(local.version) and not _is_filled_in_later(local.version, dependency.version):
                help = f"ask for {local.version}, or for a range that holds it"
                report(dependency, "version", f"{cause}, not {dependency.version}", _NO_VERSION, help)
            return self._resolution.use_despite_version(dependency, local)
        if locked and not locked.admits(local.name, local.version):
            outcome = f"can't get a valid version for dependency {dependency.name}"
            report(locked, "version", f"{cause}, not {locked.version}", outcome, UPDATE_LOCK, _UNLESS_UPDATED)
        return local

    def _from_repository(self, dependency: Dependency) -> Chart | None:
        locked, repository = self._locked(dependency), dependency.repository
        if not ("://" in repository or dependency.repository_alias or _is_filled_in_later(repository)):
            outcome, help = f"no repository definition for {repository}", "write a URL, a file:// path or @name"
            self._resolution.report(dependency, "repository", f"{repository} is not a URL", outcome, help)
            return self._stand_in(dependency)
        if built := self._left_by_build(locked or dependency):
            return built
        if not locked:
            return self._download(dependency)
        try:
            return self._resolver.fetch_dependency(replace(dependency, version=locked.version), self._lineage)
        except NoSuchVersionError as error:
            if dependency.version != locked.version:
                outcome = "could not download" if repository.startswith("oci://") else "could not find"
                self._resolution.report(locked, "version", str(error), outcome, UPDATE_LOCK, _UNLESS_UPDATED)
            return self._download(dependency)
        except CannotRenderError:
            if stand_in := self._stand_in(dependency):
                return stand_in
            raise

    def _download(self, dependency: Dependency) -> Chart | None:
        try:
            return self._resolver.fetch_dependency(dependency, self._lineage)
        except NoSuchVersionError as error:
            if not _is_filled_in_later(dependency.version):
                condition = unless_published(self._resolver.own_chart(dependency.name, dependency.version))
                key, outcome = ("version", _NO_VERSION) if error.available else ("name", "chart not found in repo")
                if dependency.repository.startswith("oci://"):
                    outcome = "could not download"
                self._resolution.report(dependency, key, str(error), outcome, error.remedy, condition)
            return self._stand_in(dependency)

    def _check_lock(self, dependency: Dependency) -> None:
        if self._chart.locked is None or self._locked(dependency) or _is_filled_in_later(dependency.version):
            return
        lock, declared = self._chart.lock_file, dependency.file
        cause = f"{lock} does not list {' '.join(filter(None, (dependency.name, dependency.version)))}"
        outcome = f"the lock file ({lock}) is out of sync with the dependencies file ({declared})"
        self._resolution.report(dependency, "name", cause, outcome, UPDATE_LOCK, _UNLESS_UPDATED)

    def _check_nested(self, dependency: Dependency, local: Chart) -> None:
        """Helm packages a `file://` dependency as it is, without building it."""
        as_written = self._resolver.load(self._resolver.base / local.location.file, self._boundary)
        present = {chart.name for chart in self._vendored_in(as_written)}
        present |= {sibling.name for sibling in self._chart.dependencies}
        lacking = [nested for nested in as_written.dependencies if nested.name not in present and nested.repository]
        names = ", ".join(dict.fromkeys(nested.name for nested in lacking))
        # These problems differ only in their switches, so they are reported as one.
        self._resolution.errors += [
            DependencyProblem(
                dependency.name,
                f"Helm packages {self._chart.name} without {names}, which its dependency {local.name} needs",
                self._chart.location_of(dependency, "name"),
                help=f"build {local.location.file} first, or commit its charts/ directory",
                condition=f"unless `helm dependency build` is run in {local.location.file} first",
                switches=(*switches_of(dependency), *switches_of(nested, (dependency.key,))),
            )
            for nested in lacking
        ]

    def _report_absent(self, dependency: Dependency, path: Path, cause: str, outcome: str) -> None:
        git, boundary = self._resolver.git, self._boundary
        if not inside(path, boundary) or git.is_incomplete_at(path, boundary):
            return
        if git.is_ignored(path / "Chart.yaml", boundary):
            return
        condition = "unless a build step creates it" if git.would_ignore(path, boundary) else ""
        key = "repository" if dependency.repository else "name"
        help = self._resolver.help_to_find(dependency, self._directory)
        self._resolution.report(dependency, key, cause, outcome, help, condition)

    def _local_chart(self, dependency: Dependency) -> Chart | None:
        """The chart at its `file://` path, with its own dependencies."""
        path = dependency.path_from(self._directory)
        # Path.is_file raises for a name that is too long.
        if not (path and inside(path, self._boundary) and os.path.isfile(path / "Chart.yaml")):  # noqa: PTH113
            return None
        is_ignored = self._resolver.git.is_ignored
        if is_ignored(path / "Chart.yaml", self._boundary) and not is_ignored(self._directory, self._boundary):
            return None
        return self._resolver.built(path, self._boundary, self._lineage)

    def _locked(self, dependency: Dependency) -> Dependency | None:
        """The dependency's lock entry, if it is still in sync. A chart with two aliases has two entries."""
        entries = (entry for entry in self._chart.locked or () if entry.name == dependency.name)
        fitting = (entry for entry in entries if dependency.admits(entry.name, entry.version))
        return next(fitting, None)

    def _left_by_build(self, dependency: Dependency) -> Chart | None:
        archives = (chart for chart in self._chart.subcharts if chart.is_ignored)
        return next((chart for chart in archives if dependency.admits(chart.name, chart.version)), None)

    def _stand_in(self, dependency: Dependency) -> Chart | None:
        """A replacement chart that lets the other checks run. The dependency problem is still reported."""
        return self._left_by_build(dependency) or self._resolver.stand_in_for(dependency, self._lineage)


def _is_filled_in_later(*texts: str) -> bool:
    """A release pipeline replaces a placeholder, or the version 0.0.0, before Helm sees the chart."""
    return any(has_placeholder(text) or text.removeprefix("v").startswith("0.0.0") for text in texts)
