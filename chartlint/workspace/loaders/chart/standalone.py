"""A chart that is checked on its own, with the values of the command line and of one values file or values set."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from chartlint.config.values_sets import ValuesSet
from chartlint.deployers import NAMED
from chartlint.documents.source import Source
from chartlint.helm.chart import Chart
from chartlint.helm.errors import BadSetError, CannotRenderError, InvalidChartError, dependency_problems_of
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RELEASE_NAME, RenderRequest
from chartlint.helm.resolver import ChartResolver
from chartlint.helm.values import Layer, layers_in, read_values
from chartlint.model.cluster import Cluster
from chartlint.model.errors import ChartlintError
from chartlint.model.location import Location
from chartlint.model.release import BuildError, BuildErrorKind, ChartSource, Release, UnreadValue
from chartlint.model.rule import Trait
from chartlint.model.unchecked import CheckFailedError, Unchecked, UncheckedKind
from chartlint.model.unknown import has_placeholder
from chartlint.model.values import merged
from chartlint.system.cache import digest
from chartlint.system.paths import inside
from chartlint.workspace.input import BuildResult, Found, InputKind, Recheck
from chartlint.workspace.loaders.chart.deployments import Deployment, Deployments
from chartlint.workspace.loaders.chart.guessed_names import GuessedNames
from chartlint.workspace.loaders.chart.values_files import Variant, ci_values, environment_files, is_named_values
from chartlint.workspace.loaders.named_deployer import allowing_for_other_hooks, deployed_by
from chartlint.workspace.loaders.rendering import FROM_CHART, RenderAttempt, built_from, does_not_render, source_of
from chartlint.workspace.repository import read_or_empty

if TYPE_CHECKING:
    from chartlint.workspace.loaders.chart.defaults import Defaults
    from chartlint.workspace.loaders.chart.layers import ValuesLayer

_ONE_LAYER = "unless other values are layered on this file"
_AS_IT_IS = "if Helm gets this file as it is"


@dataclass(frozen=True)
class Install:
    """The arguments of the `helm install` that is assumed for every standalone chart."""

    name: str = ""  # if empty, the chart's name is used
    namespace: str = ""  # empty unless the user names one
    values: tuple[Source, ...] = ()
    sets: tuple[str, ...] = ()
    installer: str = ""
    deployer: str = ""  # empty unless the user names one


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
    values: ValuesSet = field(default_factory=ValuesSet)
    is_layer: bool = False  # as in `Variant`
    skipped: Unchecked | None = None

    @property
    def boundary(self) -> Path:
        return self.deployments.scan_root.boundary

    @property
    def has_values_files(self) -> bool:
        return all(os.path.lexists(self._directory / name) for name in self.values.files)

    @property
    def _label(self) -> str:
        return f"{self.subject} with {self.variant}" if self.variant else self.subject

    @property
    def _directory(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def installed_as(self, name: str, namespace: str) -> "StandaloneChart":
        return replace(self, install=replace(self.install, name=name, namespace=namespace))

    def with_values(self, variant: Variant) -> "StandaloneChart":
        """The flags override the release name and the namespace of a values set."""
        values, install = variant.values, self.install
        chart = self.installed_as(install.name or values.release_name, install.namespace or values.namespace)
        return replace(chart, variant=variant.name, values=values, is_layer=variant.is_layer, skipped=variant.skipped)

    def build(self) -> BuildResult:
        if self.skipped:
            return self._nothing(replace(self.skipped, subject=self._label))
        if not self.is_layer:
            return self._with_source(self._build())
        built = self._build()
        is_unreadable = built.release.errors_of(BuildErrorKind.INVALID_CHART)
        return replace(built, assumption=_AS_IT_IS if is_unreadable else _ONE_LAYER)

    def _nothing(self, *unchecked: Unchecked) -> BuildResult:
        return BuildResult(InputKind.NOTHING, Release(self._label), unchecked=unchecked)

    def _with_source(self, built: BuildResult) -> BuildResult:
        """The chart's files are checked once, with the plain render, even if that fails."""
        if self.variant:
            return built

        def source() -> ChartSource | None:
            try:
                return source_of(self.resolver.load(self.path, self.boundary))
            except (InvalidChartError, CannotRenderError):
                return None

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            written = [(rule, problem) for rule, problem in found if Trait.AS_WRITTEN in rule.traits]
            others = [(rule, problem) for rule, problem in found if Trait.AS_WRITTEN not in rule.traits]
            confirmed, unchecked = built.confirm(release, others, recheck)
            return [*written, *confirmed], unchecked

        return replace(built, release=replace(built.release, source=cache(source)), confirm=confirm)

    def _build(self) -> BuildResult:
        kind = InputKind.RELEASE
        try:
            chart = self.resolver.load(self.path, self.boundary)
            if chart.is_library and self.is_layer:
                return self._nothing()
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
        # Either tells a fault from a value that is left to be set elsewhere.
        excuses = cache(partial(self._layer, attempt)) if self.is_layer else None if has_values else defaults
        built = self._built(excuses().suppressed() if attempt.render.errors and excuses else attempt)
        if built.needs_values and not self.is_layer:
            built = replace(built, release=replace(built.release, missing_values=lambda: defaults().missing_values()))

        def render_as(name: str, namespace: str) -> Release | None:
            other = attempt.retry(replace(attempt.request, name=name, namespace=namespace))
            if other and other.render.rendered:
                return replace(self._built(other).release, missing_values=built.release.missing_values)
            return None

        def confirm(release: Release, found: list[Found], recheck: Recheck) -> tuple[list[Found], list[Unchecked]]:
            found = allowing_for_other_hooks(release, names.confirm(release, found, recheck, render_as), recheck)
            return excuses().confirm(release, found, recheck) if found and excuses else (found, [])

        inputs = built.inputs | {source.file for source in (*self._files(), *install.values)}
        return replace(built, inputs=inputs, confirm=confirm, attempt=attempt)

    def _built(self, attempt: RenderAttempt) -> BuildResult:
        built = built_from(attempt, self.subject, self._label)
        unread = partial(self._unread_values, attempt.request.chart)
        release = replace(built.release, installer=self.install.installer, unread_values=unread)
        return replace(built, release=deployed_by(self.install.deployer, release))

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

    def _layer(self, attempt: RenderAttempt) -> "ValuesLayer":
        from chartlint.workspace.loaders.chart.layers import ValuesLayer  # a run with no finding never needs it

        return ValuesLayer(attempt, lambda other: self._built(other).release)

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
        texts, layers = self._given_values()
        if self.variant.startswith("ci/"):
            ci_file = self.path / self.variant
            if self.resolver.hides(ci_file, self.path, self.boundary):
                reason = f"git ignores {self.variant}, or the file that it links to"
                raise CannotRenderError(reason, kind=UncheckedKind.NOT_DEPLOYED)
            source = read_values(ci_file, (chart.location / self.variant).file)
            texts, layers = (source.text, *texts), (*layers_in(source), *layers)
        name = self.install.name or (chart.name if RELEASE_NAME.fullmatch(chart.name) else "release-name")
        namespace, deployer = self.install.namespace or "default", self.install.deployer
        is_template = bool(deployer) and NAMED[deployer](namespace).renders_as_template
        return RenderRequest(chart, name, namespace, texts, self.install.sets, layers, is_template=is_template)

    def _given_values(self) -> tuple[tuple[str, ...], tuple[Layer, ...]]:
        """As texts and as layers: the set's files, its inline values, then the files of the command line."""
        given = [(source.text, layers_in(source)) for source in self._files()]
        if inline := self.values.inline:
            config = replace(inline.source, file=os.path.relpath(inline.source.file, self.resolver.base))
            layer = Layer(inline.data, lambda path: config.field((*inline.at, *path)))
            given.append((json.dumps(inline.data, ensure_ascii=False), [layer]))
        given += ((source.text, layers_in(source)) for source in self.install.values)
        return tuple(text for text, _ in given), tuple(layer for _, layers in given for layer in layers)

    def _files(self) -> list[Source]:
        sources = []
        for name in self.values.files:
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
        return sources

    def _unread_values(self, chart: Chart) -> list[UnreadValue]:
        """The user's values that the chart never reads. Files in `ci/` are left out, because they deploy nothing."""
        _, layers = self._given_values()
        if not layers:
            return []
        from chartlint.helm.reads.unread import unread_values  # most runs start sooner without it

        given = merged(*(layer.data for layer in layers))
        unread = unread_values(chart, given, self.renderer.cache)
        if not self.is_layer:
            return unread
        if not is_named_values(self.variant) and {(key,) for key in layers[-1].data} <= {
            value.path for value in unread
        }:
            return []
        # Another file may add the entry that makes the chart look a key up.
        names = environment_files(self.path, self.deployments.scan_root)
        others = b"".join(read_or_empty(self.path / name, self.boundary) for name in names if name != self.variant)
        return [value for value in unread if not (value.is_looked_up and f"{value.path[-1]}:".encode() in others)]


def _as_application(library: Chart) -> Chart:
    """Helm does not render a library. As an application with no output, its helpers are still parsed."""
    wanted = re.compile(r"Chart\.yaml|values\.yaml|templates/(.*/)?_[^/]*")
    files = {name: data for name, data in library.files.items() if wanted.fullmatch(name)}
    return replace(library, files=files, subcharts=()).with_metadata(type=None, dependencies=None, kubeVersion=None)
