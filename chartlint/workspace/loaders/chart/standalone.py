"""A chart that is checked on its own, with the values of the command line and of one `ci/` file or values set."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.documents.source import Source
from chartlint.flux.values import merged
from chartlint.helm.chart import Chart
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.helm.resolver import ChartResolver
from chartlint.helm.result import Render
from chartlint.helm.values import layers_in, read_values
from chartlint.model.cluster import Cluster
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location
from chartlint.model.release import Release, UnreadValue
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import has_placeholder
from chartlint.system.cache import digest
from chartlint.system.paths import inside
from chartlint.workspace.input import BuildResult, Found, InputKind, Recheck
from chartlint.workspace.loaders.chart.deployments import Deployment, Deployments
from chartlint.workspace.loaders.chart.guessed_names import GuessedNames
from chartlint.workspace.loaders.chart.release import built_from, unbuilt

if TYPE_CHECKING:
    from chartlint.workspace.loaders.chart.defaults import Defaults


@dataclass(frozen=True)
class Install:
    """The arguments of the `helm install` that is assumed for every standalone chart."""

    name: str = ""  # if empty, the chart's name is used
    namespace: str = ""  # empty unless the user names one
    values: tuple[Source, ...] = ()
    sets: tuple[str, ...] = ()
    installer: str = ""


@dataclass(frozen=True)
class StandaloneChart:
    subject: str
    variant: str
    path: Path
    boundary: Path
    install: Install
    resolver: ChartResolver
    renderer: Renderer
    values_set: tuple[str, ...] = ()  # values files from the config, relative to the chart's directory
    deployments: Deployments | None = None
    cluster: Cluster | None = None

    @property
    def has_values_files(self) -> bool:
        return all(os.path.lexists(self._directory / name) for name in self.values_set)

    @property
    def _label(self) -> str:
        return f"{self.subject} with {self.variant}" if self.variant else self.subject

    @property
    def _directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def installed_as(self, name: str, namespace: str) -> "StandaloneChart":
        return replace(self, install=replace(self.install, name=name, namespace=namespace))

    def build(self) -> BuildResult:
        sort = InputKind.RELEASE
        try:
            chart = self.resolver.load(self.path, self.boundary)
            if not chart.is_library:
                return self._installed(self._request(self.resolver.complete(chart, self.boundary)))
            sort, request = InputKind.LIBRARY, RenderRequest(_as_application(chart), "library", "default")
            return built_from(sort, self.subject, self._label, self.renderer, request, self.renderer.render(request))
        except BadSetError as error:
            raise ChartlintError(str(error)) from None
        except (InvalidChartError, CannotRenderError, CheckFailedError) as error:
            return self._unbuilt(sort, self._label, error)

    def fingerprint(self) -> str:
        try:
            chart = self.resolver.complete(self.resolver.load(self.path, self.boundary), self.boundary)
            return digest(self._request(chart).contents())
        except (InvalidChartError, CannotRenderError):
            return ""

    def _installed(self, request: RenderRequest) -> BuildResult:
        install, is_deployed = self.install, cache(lambda: any(found.is_by_a_tool for found in self._deployments()))
        names = GuessedNames(
            self.renderer, not install.name, not install.namespace, install.installer, self.cluster, is_deployed
        )
        request, render = names.render(request)
        has_values = bool(request.values or request.sets)
        defaults = cache(partial(self._defaults, request, render))
        built = self._built(request, defaults().suppressed() if render.faults and not has_values else render)
        if built.wants_values:
            built = replace(built, release=replace(built.release, missing_values=lambda: defaults().missing_values()))

        def render_as(name: str, namespace: str) -> Release | None:
            renamed = replace(request, name=name, namespace=namespace)
            with contextlib.suppress(InvalidChartError, CannotRenderError):
                if (other := self.renderer.render(renamed)).rendered:
                    return replace(self._built(renamed, other).release, missing_values=built.release.missing_values)
            return None

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            found = names.confirm(release, found, recheck, render_as)
            return defaults().confirm(release, found, recheck) if found and not has_values else (found, [])

        inputs = built.inputs | {source.file for source in self._given_values()}
        return replace(built, inputs=inputs, confirm=confirm)

    def _built(self, request: RenderRequest, render: Render) -> BuildResult:
        built = built_from(InputKind.RELEASE, self.subject, self._label, self.renderer, request, render)
        unread = partial(self._unread_values, request.chart)
        return replace(built, release=replace(built.release, installer=self.install.installer, unread_values=unread))

    def _deployments(self) -> list[Deployment]:
        return self.deployments.of(self.path, self.subject) if self.deployments else []

    def _defaults(self, request: RenderRequest, render: Render) -> "Defaults":
        from chartlint.workspace.loaders.chart.defaults import Defaults  # a run with no finding never needs it

        return Defaults(
            self.renderer,
            request,
            render,
            lambda *other: self._built(*other).release,
            self._deployments,
            lambda: self.resolver.parent_of(self.path),
            has_test_values=bool(ci_values(self.path, self.boundary)),
        )

    def _unbuilt(
        self, sort: InputKind, label: str, error: InvalidChartError | CannotRenderError | CheckFailedError
    ) -> BuildResult:
        if isinstance(error, InvalidChartError) and self._awaits_another_tool(error.location):
            reason = f"{error.location} holds a placeholder for some other tool"
            error = CannotRenderError(
                reason, "check the chart after that tool has filled it in", UncheckedKind.NOT_DEPLOYED
            )
        is_ci_file = (
            isinstance(error, InvalidChartError) and self.variant and error.location.file.endswith(self.variant)
        )
        return unbuilt(sort, label if is_ci_file else self.subject, label, error)

    def _awaits_another_tool(self, location: Location) -> bool:
        """Whether the line has a placeholder that a scaffold or pipeline fills in. Never true for a packaged chart."""
        file = self.resolver.base / location.file
        if file.name not in ("Chart.yaml", "requirements.yaml") or not file.is_file():
            return False
        # Read the line again, because the location's snippet is redacted if the file does not parse.
        return has_placeholder(Source.of(location.file, file.read_bytes()).line(location.line).snippet)

    def _request(self, chart: Chart) -> RenderRequest:
        values = self._given_values()
        if self.variant.startswith("ci/"):
            ci_file = self.path / self.variant
            if self.resolver.hides(ci_file, self.path, self.boundary):
                reason = f"git ignores {self.variant}, or the file that it links to"
                raise CannotRenderError(reason, kind=UncheckedKind.NOT_DEPLOYED)
            values = (read_values(ci_file, (chart.location / self.variant).file), *values)
        name = self.install.name or (chart.name if RELEASE_NAME.fullmatch(chart.name) else "release-name")
        layers = tuple(layer for file in values for layer in layers_in(file))
        texts = tuple(file.text for file in values)
        return RenderRequest(chart, name, self.install.namespace or "default", texts, self.install.sets, layers)

    def _given_values(self) -> tuple[Source, ...]:
        """The values files from the config, then those from the command line, which take precedence."""
        sources = []
        for name in self.values_set:
            if not (path := inside(self._directory / name, self.boundary)):
                raise CannotRenderError(
                    f"the values file {name} lies outside the repository", "fix it in the config", UncheckedKind.FILE
                )
            if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where access is denied
                raise CannotRenderError(
                    f"it has no values file {name}", "add it, or fix the config", UncheckedKind.FILE
                )
            if self.resolver.hides(path, self.path, self.boundary):  # a change can edit the config
                reason = f"git ignores the values file {name}, or the file that it links to"
                raise CannotRenderError(reason, "commit it, or pass it with --values", UncheckedKind.FILE)
            sources.append(read_values(path, os.path.relpath(path, self.resolver.base)))
        return (*sources, *self.install.values)

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        """The user's values that the chart never reads. Files in `ci/` are left out, because they deploy nothing."""
        if not (files := self._given_values()):
            return []
        from chartlint.helm.reads.unread import unread_values  # most runs start sooner without it

        given = merged(*(layer.data for file in files for layer in layers_in(file)))
        return unread_values(chart, given, self.renderer.cache)


def ci_values(chart: Path, boundary: Path) -> Sequence[str]:
    """The files that chart-testing installs the chart with. `.helmignore` often lists them."""
    files = chart.glob("ci/*-values.yaml") if chart.is_dir() else ()
    return sorted(f"ci/{file.name}" for file in files if inside(file, boundary) and file.is_file())


def _as_application(library: Chart) -> Chart:
    """Helm refuses to render a library, but as an application with no output it still parses the helpers."""
    wanted = re.compile(r"Chart\.yaml|values\.yaml|templates/(.*/)?_[^/]*")
    files = {name: data for name, data in library.files.items() if wanted.fullmatch(name)}
    return replace(library, files=files, subcharts=()).with_metadata(type=None, dependencies=None, kubeVersion=None)
