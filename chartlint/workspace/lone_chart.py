"""A chart that is checked on its own, with the values of the command line and of one `ci/` file or values set."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from chartlint.documents.source import Source
from chartlint.flux.values import merged
from chartlint.helm.chart import Chart
from chartlint.helm.dependencies import Supplier
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RELEASE_NAME, Request
from chartlint.helm.result import Gap, Render
from chartlint.helm.values import layers_in, read_values
from chartlint.model.cluster import Cluster
from chartlint.model.data import text_at
from chartlint.model.errors import ChartlintError
from chartlint.model.place import Place
from chartlint.model.pointer import Field
from chartlint.model.release import Cause, UnreadValue
from chartlint.model.rule import Problem, doubted
from chartlint.model.unchecked import CheckFailedError, UncheckedKind
from chartlint.model.unknown import has_placeholder
from chartlint.system.cache import digest
from chartlint.system.paths import inside
from chartlint.workspace.chart_release import built_from, unbuilt
from chartlint.workspace.deployments import Deployments
from chartlint.workspace.unit import Built, Sort

_FOR_AN_ENVIRONMENT = re.compile(r"(values[-._/][^/]+|[^/]+[-._]values)\.ya?ml")
_MOST_TRIED = 3
_LONGEST_NAME = {"CronJob": 52}


@dataclass(frozen=True)
class Install:
    """The arguments of the `helm install` that is imagined for every lone chart."""

    name: str = ""  # the chart's own if empty
    namespace: str = ""  # empty unless the user names one
    values: tuple[Source, ...] = ()
    sets: tuple[str, ...] = ()
    installer: str = ""


@dataclass(frozen=True)
class LoneChart:
    subject: str
    variant: str
    path: Path
    boundary: Path
    install: Install
    supplier: Supplier
    renderer: Renderer
    values_set: tuple[str, ...] = ()  # the config's files, from the chart's folder
    deployments: Deployments | None = None
    cluster: Cluster | None = None

    @property
    def has_values_files(self) -> bool:
        return all(os.path.lexists(self._directory / name) for name in self.values_set)

    @property
    def _directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def build(self) -> Built:
        label = f"{self.subject} with {self.variant}" if self.variant else self.subject
        sort = Sort.RELEASE
        try:
            chart = self.supplier.load(self.path, self.boundary)
            if chart.is_library:
                sort, request = Sort.LIBRARY, Request(_as_application(chart), "library", "default")
            else:
                request = self._request(self.supplier.complete(chart, self.boundary))
            render = self._excused(self.renderer.render(request), request)
        except BadSetError as error:
            raise ChartlintError(str(error)) from None
        except (InvalidChartError, CannotRenderError, CheckFailedError) as error:
            return self._unbuilt(sort, label, error)
        built = built_from(sort, self.subject, label, self.renderer, request, render)
        unread = partial(self._unread_values, request.chart) if sort is Sort.RELEASE else built.release.unread_values
        release = replace(built.release, installer=self.install.installer, unread_values=unread)
        inputs = (
            built.inputs | {source.file for source in self._given_values()} if sort is Sort.RELEASE else built.inputs
        )
        return replace(built, release=release, inputs=inputs, temper=partial(self._under_other_names, request, render))

    def fingerprint(self) -> str:
        try:
            chart = self.supplier.complete(self.supplier.load(self.path, self.boundary), self.boundary)
            return digest(self._request(chart).contents())
        except (InvalidChartError, CannotRenderError):
            return ""

    def _unbuilt(
        self, sort: Sort, label: str, error: InvalidChartError | CannotRenderError | CheckFailedError
    ) -> Built:
        if isinstance(error, InvalidChartError) and self._awaits_another_tool(error.place):
            reason = f"{error.place} holds a placeholder for some other tool"
            error = CannotRenderError(
                reason, "check the chart after that tool has filled it in", UncheckedKind.NOT_DEPLOYED
            )
        is_ci_file = isinstance(error, InvalidChartError) and self.variant and error.place.file.endswith(self.variant)
        return unbuilt(sort, label if is_ci_file else self.subject, label, error)

    def _awaits_another_tool(self, place: Place) -> bool:
        """Scaffolds and build pipelines keep charts that Helm never sees in this form. A package is final."""
        file = self.supplier.base / place.file
        if file.name not in ("Chart.yaml", "requirements.yaml") or not file.is_file():
            return False
        # The place's own snippet is starred out where the file does not parse.
        return has_placeholder(Source.of(place.file, file.read_bytes()).line(place.line).snippet)

    def _request(self, chart: Chart) -> Request:
        values = self._given_values()
        if self.variant.startswith("ci/"):
            ci_file = self.path / self.variant
            values = (read_values(ci_file, (chart.location / self.variant).file), *values)
        name = self.install.name or (chart.name if RELEASE_NAME.fullmatch(chart.name) else "release-name")
        layers = tuple(layer for file in values for layer in layers_in(file))
        texts = tuple(file.text for file in values)
        return Request(chart, name, self.install.namespace or "default", texts, self.install.sets, layers)

    def _given_values(self) -> tuple[Source, ...]:
        """The command line's come last, and so win."""
        sources = []
        for name in self.values_set:
            if not (path := inside(self._directory / name, self.boundary)):
                raise CannotRenderError(
                    f"the values file {name} lies outside the repository", "mend it in the config", UncheckedKind.FILE
                )
            if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where access is denied
                raise CannotRenderError(
                    f"it has no values file {name}", "add it, or mend the config", UncheckedKind.FILE
                )
            sources.append(read_values(path, os.path.relpath(path, self.supplier.base)))
        return (*sources, *self.install.values)

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        """Of the user's own files. Those in `ci/` are the chart's, and deploy nothing."""
        if not (files := self._given_values()):
            return []
        from chartlint.helm.reads.unread import unread_values  # most runs start sooner without it

        given = merged(*(layer.data for file in files for layer in layers_in(file)))
        return unread_values(chart, given, self.renderer.cache)

    def _under_other_names(self, request: Request, render: Render, problem: Problem) -> Problem:
        """Where the release's name is only a guess, a shorter one may keep a field within its limit."""
        at = problem.at
        if self.install.name or not isinstance(at, Field) or at.resource not in render.resources:
            return problem
        limit = _LONGEST_NAME.get(at.resource.kind, 63)
        if len(text := text_at(at.resource.body, *at.path)) < limit or request.name not in text:
            return problem
        with contextlib.suppress(InvalidChartError, CannotRenderError):
            others = self.renderer.render(replace(request, name="a")).resources
            twins = (each for each in others if each.origin == at.resource.origin)
            if any(len(text_at(each.body, *at.path)) < limit for each in twins):
                return doubted(problem, f"if the release is named {request.name}; pass --release-name")
        return problem

    def _excused(self, render: Render, request: Request) -> Render:
        """A template may fail only for lack of values that the chart is always given."""
        if request.values or request.sets or all(each.cause is not Cause.TEMPLATE_EXECUTION for each in render.faults):
            return render
        if parent := self.supplier.parent_of(self.path):
            gap = Gap(
                f"it does not render without values, and is checked as a part of {parent}",
                "",
                UncheckedKind.NEEDS_VALUES,
            )
        elif file := self._file_that_mends(request):
            remedy = "pass --values, or give the chart its sets of values in the config"
            gap = Gap(f"it does not render without values, such as those in {file}", remedy, UncheckedKind.NEEDS_VALUES)
        else:
            return render
        faults = tuple(fault for fault in render.faults if fault.cause is not Cause.TEMPLATE_EXECUTION)
        return replace(render, faults=faults, gaps=(*render.gaps, gap))

    def _file_that_mends(self, request: Request) -> str:
        """One for an environment, such as values-prod.yaml."""
        files = request.chart.files
        for name in sorted(filter(_FOR_AN_ENVIRONMENT.fullmatch, files))[:_MOST_TRIED]:
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                if self.renderer.render(replace(request, values=(Source.of(name, files[name]).text,))).rendered:
                    return name
        return ""


def ci_values(chart: Path, boundary: Path) -> Sequence[str]:
    """The files that chart-testing installs the chart with. `.helmignore` often lists them."""
    files = chart.glob("ci/*-values.yaml") if chart.is_dir() else ()
    return sorted(f"ci/{file.name}" for file in files if inside(file, boundary) and file.is_file())


def _as_application(library: Chart) -> Chart:
    """Helm refuses to render a library, but as an application with no output it still parses the helpers."""
    wanted = re.compile(r"Chart\.yaml|values\.yaml|templates/(.*/)?_[^/]*")
    files = {name: data for name, data in library.files.items() if wanted.fullmatch(name)}
    return replace(library, files=files, subcharts=()).with_metadata(type=None, dependencies=None, kubeVersion=None)
