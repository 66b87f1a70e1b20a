"""Renders a chart as the target cluster would at a first install."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from chartlint.documents.reader import read_all, read_one
from chartlint.documents.text import LimitError, YamlError, decode
from chartlint.helm import manifest, stage
from chartlint.helm.chart import Chart, Keys, helm_path
from chartlint.helm.deploying_helm import STAND_IN, missing_functions, reported_version, with_version, without_flux
from chartlint.helm.discovery import Discovery
from chartlint.helm.errors import CannotRenderError
from chartlint.helm.failures import classify_failure, diagnose, utf_16_hint
from chartlint.helm.program import Helm
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Assumptions, Render
from chartlint.kube.crds import CustomApi, custom_apis
from chartlint.kube.equality import as_stored
from chartlint.kube.objects import objects_in
from chartlint.kube.serving import is_third_party
from chartlint.model.data import as_text
from chartlint.model.pointer import ChartLine
from chartlint.model.release import BuildError, BuildErrorKind, Lookup
from chartlint.model.resource import Origin, Resource, ResourceClass
from chartlint.model.semver import Version, parse_range
from chartlint.model.target import Target
from chartlint.system.cache import Cache

_MOST_ATTEMPTS = 12
_API = re.compile(rb'"((?:[a-z0-9-]++\.)++[a-z0-9]++/v\d+(?:(?:alpha|beta)\d+)?)(?:/([A-Z]\w*))?"')


@dataclass(frozen=True)
class _CrdFile:
    keys: Keys
    resources: tuple[Resource, ...] = ()
    error: BuildError | None = None


@dataclass(frozen=True)
class _Attempt:
    run: stage.Run
    assumptions: Assumptions
    lookups: tuple[Lookup, ...]
    failure: BuildError | None
    failed_lookups: tuple[BuildError, ...]  # they were tolerated, so that the rest could be rendered


@dataclass(frozen=True)
class Renderer:
    helm: Helm
    target: Target
    cache: Cache
    seconds: float  # for each run of helm
    custom: frozenset[CustomApi] = frozenset()  # what the cluster serves beyond the built-in APIs
    real_keys: bool = False  # generates the RSA keys that a chart asks for, and not quick ones

    def render(self, request: RenderRequest) -> Render:
        """Raises `InvalidChartError` or `CannotRenderError` where Helm does not get as far as the templates."""
        key = self._key("render", request, Assumptions(self.custom))
        if cached := self.cache.get(key):
            return Render.from_json(cached)
        render = self._render(self._without_kube_version(request))
        self.cache.put(key, render.to_json())
        return render

    def dump(self, request: RenderRequest, assumptions: Assumptions) -> str:
        """The raw output of every template, for a request that has marked templates."""
        key = self._key("dump", request, assumptions)
        dump = self.cache.get(key)
        if not isinstance(dump, str):
            discovery = Discovery(self.target, assumptions.custom, assumptions.tolerated)
            dump = self._run(self._without_kube_version(request), discovery, raw=True).dump
            self.cache.put(key, dump)
        return dump

    def _target_of(self, request: RenderRequest) -> Target:
        return without_flux(self.target) if request.is_template else self.target

    def _key(self, purpose: str, request: RenderRequest, assumptions: Assumptions) -> str:
        cluster = repr((self.target.git_version, sorted(assumptions.custom), sorted(assumptions.tolerated)))
        helms = f"{self.helm.build} {self.target.helm} {reported_version(self.target)} {self.real_keys}"
        return self.cache.key([purpose, helms, cluster, *request.contents()])

    def _run(self, request: RenderRequest, discovery: Discovery, *, raw: bool = False) -> stage.Run:
        request = request if self.real_keys else request.with_quick_keys()
        as_deployed = with_version(request, reported_version(self._target_of(request)))
        run = stage.run(self.helm, as_deployed, discovery, self.seconds, raw=raw)
        # A helper may have been given `.Capabilities` without `.Release`.
        return stage.run(self.helm, request, discovery, self.seconds, raw=raw) if STAND_IN in run.error else run

    def _without_kube_version(self, request: RenderRequest) -> RenderRequest:
        """Drop a `kubeVersion` that excludes the target. That is one finding, and must not hide the others."""
        written = as_text(request.chart.metadata.get("kubeVersion"))
        wanted = parse_range(written)
        version = Version(*self.target.kubernetes.numbers) if request.is_template else self.target.kubernetes
        if not written or (wanted and wanted.admits(version) and wanted.admits(version, prerelease_per_term=True)):
            return request
        return replace(request, chart=request.chart.with_metadata(kubeVersion=None))

    def _render(self, request: RenderRequest) -> Render:
        crds = _crd_files(request.chart)
        try:
            attempt = self._attempt(request, crds)
        except CannotRenderError:  # perhaps for a function that the deploying Helm lacks too
            enabled = self._attempt(_without_templates(request), []).run.enabled
            if missing := tuple(missing_functions(request.chart, enabled, self._target_of(request))):
                return Render(rendered=False, errors=missing)
            raise
        # A failed run does not show the merged values or the enabled subcharts. A run without templates does.
        loaded = self._attempt(_without_templates(request), []).run if attempt.failure else attempt.run
        installed = [file for file in crds if file.keys in loaded.enabled]
        if len(installed) < len(crds):
            attempt = self._attempt(request, installed)
        resources = () if attempt.failure else (*_resources_in(installed), *_resources(attempt.run, request.chart))
        errors = (*attempt.failed_lookups, *(file.error for file in installed if file.error))
        errors += tuple(missing_functions(request.chart, loaded.enabled, self._target_of(request)))
        render = Render(not attempt.failure, resources, loaded.values, errors, (), attempt.lookups, attempt.assumptions)
        return classify_failure(render, request, loaded.enabled, attempt.failure)

    def _attempt(self, request: RenderRequest, crds: list[_CrdFile]) -> _Attempt:
        """Run helm, and again while it fails on something that a real cluster may have."""
        present = [*request.live, *_resources_in(crds)]  # Helm installs crds/ before it renders
        assumptions = Assumptions(self.custom | custom_apis(present))
        live = [as_stored(resource, request.namespace) for resource in present]
        failed_lookups: list[BuildError] = []
        for _ in range(_MOST_ATTEMPTS):
            discovery = Discovery(self.target, assumptions.custom, assumptions.tolerated, live)
            run = self._run(request, discovery)
            failure = diagnose(run.error, request.chart, discovery.last_rejected) if run.error else None
            is_rejected = failure and failure.kind is BuildErrorKind.REJECTION
            if failure and failure.kind is BuildErrorKind.UNSERVED_LOOKUP:
                failed_lookups.append(failure)
                assumptions = replace(assumptions, tolerated=assumptions.tolerated | {failure.api_version})
            elif is_rejected and (more := _not_yet_served(request.chart, assumptions)):
                assumptions = replace(assumptions, custom=assumptions.custom | more)
            else:
                lookups = tuple(dict.fromkeys(discovery.lookups))
                return _Attempt(run, assumptions, lookups, failure, tuple(failed_lookups))
        raise CannotRenderError(f"its lookups still fail after {_MOST_ATTEMPTS} attempts")


def _without_templates(request: RenderRequest) -> RenderRequest:
    def emptied(chart: Chart) -> Chart:
        return replace(chart, files={name: data for name, data in chart.files.items() if "templates/" not in name})

    return replace(request, chart=request.chart.rewritten(emptied))


def _resources(run: stage.Run, chart: Chart) -> Iterator[Resource]:
    for file, text in run.files.items():
        for index, (_, document) in enumerate(manifest.split(text)):
            try:
                parsed = read_one(document)
                yield from manifest.resources_of(parsed.value, file, index, parsed.written_keys)
            except YamlError as error:
                cause = error.cause + utf_16_hint(chart, file)
                raise CannotRenderError(f"the output of {file} cannot be read: {cause}") from None


def _crd_files(chart: Chart) -> list[_CrdFile]:
    return [
        _read_crd_file(keys, helm_path(keys, name), data)
        for keys, owner in chart.tree()
        for name, data in sorted(owner.files.items())
        if name.startswith("crds/") and name.lower().endswith((".yaml", ".yml", ".json"))
    ]


def _resources_in(files: Iterable[_CrdFile]) -> list[Resource]:
    return [resource for file in files for resource in file.resources]


def _not_yet_served(chart: Chart, assumptions: Assumptions) -> frozenset[CustomApi]:
    """The third-party APIs that a guard such as `Has "monitoring.coreos.com/v1"` could test for and not find."""
    templates = (
        data for _, owner in chart.tree() for name, data in owner.files.items() if name.startswith("templates/")
    )
    named = {
        (version.decode(), kind.decode() or "Unknown") for data in templates for version, kind in _API.findall(data)
    }
    named -= {(api.api_version, api.kind) for api in assumptions.custom}
    return frozenset(CustomApi(version, kind, f"{kind.lower()}s") for version, kind in named if is_third_party(version))


def _read_crd_file(keys: Keys, file: str, data: bytes) -> _CrdFile:
    try:
        documents = read_all(decode(data))
    except LimitError as error:
        raise CannotRenderError(f"{file}:{error.line}: {error.cause}") from None
    except YamlError as error:
        sites = (ChartLine(file, error.line),)
        return _CrdFile(keys, error=BuildError(BuildErrorKind.INVALID_CHART, f"{file}: {error.cause}", sites))
    resources = (
        Resource(body, Origin(file, index, prefix), ResourceClass.CRD)
        for index, document in enumerate(documents)
        for prefix, body in objects_in(document.value)
    )
    return _CrdFile(keys, tuple(resources))
