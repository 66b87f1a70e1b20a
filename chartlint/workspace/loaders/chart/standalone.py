"""A chart that is checked on its own, with the values of the command line and of one `ci/` file or values set."""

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
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError, dependency_problems_of
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.helm.resolver import ChartResolver
from chartlint.helm.values import layers_in, read_values
from chartlint.model.cluster import Cluster
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind, Release, UnreadValue
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import has_placeholder
from chartlint.system.cache import digest
from chartlint.system.paths import inside
from chartlint.workspace.input import BuildResult, Found, InputKind, Recheck
from chartlint.workspace.loaders.chart.deployments import Deployment, Deployments
from chartlint.workspace.loaders.chart.guessed_names import GuessedNames
from chartlint.workspace.loaders.rendering import FROM_CHART, RenderAttempt, built_from, does_not_render
from chartlint.workspace.repository import read_or_empty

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
    path: Path
    install: Install
    resolver: ChartResolver
    renderer: Renderer
    deployments: Deployments
    cluster: Cluster
    variant: str = ""
    values_set: tuple[str, ...] = ()  # values files from the config, relative to the chart's directory

    @property
    def boundary(self) -> Path:
        return self.deployments.scan_root.boundary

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
        kind = InputKind.RELEASE
        try:
            chart = self.resolver.load(self.path, self.boundary)
            if not chart.is_library:
                return self._installed(self._request(self.resolver.complete(chart, self.boundary)))
            kind, request = InputKind.LIBRARY, RenderRequest(_as_application(chart), "library", "default")
            return built_from(RenderAttempt.of(self.renderer, request), self.subject, self._label, kind)
        except BadSetError as error:
            raise ChartlintError(str(error)) from None
        except InvalidChartError as error:
            return self._invalid(kind, error)
        except (CannotRenderError, CheckFailedError) as error:
            release = Release(self._label, available=FROM_CHART, dependency_problems=dependency_problems_of(error))
            return BuildResult(kind, release, unchecked=(error.unchecked(self.subject),))

    def fingerprint(self) -> str:
        try:
            chart = self.resolver.complete(self.resolver.load(self.path, self.boundary), self.boundary)
            return digest(self._request(chart).contents())
        except (InvalidChartError, CannotRenderError):
            return ""

    def _installed(self, request: RenderRequest) -> BuildResult:
        install, is_deployed = self.install, cache(lambda: any(found.is_by_a_tool for found in self._deployments()))
        names = GuessedNames(not install.name, not install.namespace, install.installer, self.cluster, is_deployed)
        attempt = names.render(RenderAttempt.of(self.renderer, request))
        has_values = bool(request.values or request.sets)
        defaults = cache(partial(self._defaults, attempt))
        built = self._built(defaults().suppressed() if attempt.render.errors and not has_values else attempt)
        if built.needs_values:
            built = replace(built, release=replace(built.release, missing_values=lambda: defaults().missing_values()))

        def render_as(name: str, namespace: str) -> Release | None:
            other = attempt.retry(replace(attempt.request, name=name, namespace=namespace))
            if other and other.render.rendered:
                return replace(self._built(other).release, missing_values=built.release.missing_values)
            return None

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            found = names.confirm(release, found, recheck, render_as)
            return defaults().confirm(release, found, recheck) if found and not has_values else (found, [])

        inputs = built.inputs | {source.file for source in self._given_values()}
        return replace(built, inputs=inputs, confirm=confirm)

    def _built(self, attempt: RenderAttempt) -> BuildResult:
        built = built_from(attempt, self.subject, self._label)
        unread = partial(self._unread_values, attempt.request.chart)
        return replace(built, release=replace(built.release, installer=self.install.installer, unread_values=unread))

    def _deployments(self) -> list[Deployment]:
        return self.deployments.of(self.path, self.subject)

    def _defaults(self, attempt: RenderAttempt) -> "Defaults":
        from chartlint.workspace.loaders.chart.defaults import Defaults  # a run with no finding never needs it

        return Defaults(
            attempt,
            lambda other: self._built(other).release,
            self._deployments,
            lambda: self.resolver.parent_of(self.path),
            has_test_values=bool(ci_values(self.path, self.boundary)),
        )

    def _invalid(self, kind: InputKind, error: InvalidChartError) -> BuildResult:
        release = Release(self._label, available=FROM_CHART)
        if self._awaits_another_tool(error.location):
            reason = f"{error.location} holds a placeholder for some other tool"
            remedy = "check the chart after that tool has filled it in"
            unchecked = Unchecked(self.subject, reason, remedy, kind=UncheckedKind.NOT_DEPLOYED)
        else:
            is_ci_file = self.variant and error.location.file.endswith(self.variant)
            unchecked = does_not_render(self._label if is_ci_file else self.subject)
            build_error = BuildError(BuildErrorKind.INVALID_CHART, str(error), (error.location,))
            release = replace(release, errors=(build_error,))
        return BuildResult(kind, release, unchecked=(unchecked,))

    def _awaits_another_tool(self, location: Location) -> bool:
        """Whether the line has a placeholder that a scaffold or pipeline fills in. Never true for a packaged chart."""
        file = self.resolver.base / location.file
        if file.name not in ("Chart.yaml", "requirements.yaml") or not (data := read_or_empty(file, self.boundary)):
            return False
        # Read the line again, because the location's snippet is redacted if the file does not parse.
        return has_placeholder(Source.of(location.file, data).line(location.line).snippet)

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
                reason = f"the values file {name} lies outside the repository"
                raise CannotRenderError(reason, "fix it in the config", UncheckedKind.FILE)
            if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises where access is denied
                reason = f"it has no values file {name}"
                raise CannotRenderError(reason, "add it, or fix the config", UncheckedKind.FILE)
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
    """Helm does not render a library. As an application with no output, its helpers are still parsed."""
    wanted = re.compile(r"Chart\.yaml|values\.yaml|templates/(.*/)?_[^/]*")
    files = {name: data for name, data in library.files.items() if wanted.fullmatch(name)}
    return replace(library, files=files, subcharts=()).with_metadata(type=None, dependencies=None, kubeVersion=None)
