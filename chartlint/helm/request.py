"""The inputs of one render."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from chartlint.helm.chart import Chart
from chartlint.helm.values import Layer
from chartlint.model.data import as_text, list_at
from chartlint.model.release import RenderOverrides
from chartlint.model.resource import Resource

RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_SLOW_KEY, _QUICK_KEY = b'genPrivateKey "rsa"', b'genPrivateKey "ecdsa"'


@dataclass(frozen=True)
class RenderRequest:
    chart: Chart
    name: str
    namespace: str
    values: tuple[str, ...] = ()  # the texts of values files; the last wins
    sets: tuple[str, ...] = ()  # as for `--set`, which beats any file
    layers: tuple[Layer, ...] = ()  # where `values` were written; the last wins
    prelude: str = ""  # template code that runs before the chart's own
    live: tuple[Resource, ...] = ()  # the objects that the cluster holds
    # As plain `helm template` renders: `lookup` finds nothing, it is always a first install, and Helm's built-in
    # API versions are listed beside the cluster's.
    is_template: bool = False
    capabilities: tuple[str, ...] = ()  # its `--kube-version` and further `--api-versions`

    def contents(self) -> Iterator[bytes | str]:
        """Everything in it that can change the render."""
        yield json.dumps([self.name, self.namespace, self.values, self.sets, self.prelude, self.is_template])
        yield from self.capabilities
        yield from _contents(self.chart)
        yield from (json.dumps(resource.body) for resource in self.live)

    def with_values(self, values: dict[str, Any]) -> "RenderRequest":
        return replace(self, values=(json.dumps(values, ensure_ascii=False),), sets=())

    def without_schemas(self) -> "RenderRequest":
        return replace(self, chart=self.chart.rewritten(_without_schema))

    def with_quick_keys(self) -> "RenderRequest":
        """An RSA key takes Helm seconds to generate. No finding depends on the kind of a random key."""
        return replace(self, chart=self.chart.rewritten(_with_quick_keys))

    def varied(self, overrides: RenderOverrides) -> "RenderRequest":
        """Apply overrides in the prelude, because no Helm flag can edit one item of a list in place."""
        revision = 1 if self.is_template else overrides.revision
        # The comment keeps the render of a later revision from being a cached copy, with the same random values.
        code = [f'{{{{ $_ := set .Release "Revision" {revision} }}}}{{{{/* {overrides.revision} */}}}}']
        if revision > 1:
            code.append('{{ $_ := set .Release "IsInstall" false }}{{ $_ := set .Release "IsUpgrade" true }}')
        for (*parents, key), value in overrides.values.items():
            holder = " ".join(["index .Values", *map(_literal, parents)])
            parsed = f"(fromJson {_literal(json.dumps({'v': value}))}).v"
            code.append(f"{{{{ $_ := set ({holder}) {_literal(key)} {parsed} }}}}")
        chart = self.chart
        if overrides.chart_version or overrides.app_version:
            chart = chart.rewritten(lambda member: _with_versions(member, overrides))
        return replace(self, chart=chart, prelude="".join(code), live=overrides.live)


def _contents(chart: Chart) -> Iterator[bytes | str]:
    yield f"{len(chart.files)} files, {len(chart.subcharts)} subcharts, packaged: {chart.location.member is not None}"
    for name, data in sorted(chart.files.items()):
        yield from (name, data)
    for subchart in chart.subcharts:
        yield from _contents(subchart)


def _without_schema(chart: Chart) -> Chart:
    return replace(chart, files={name: data for name, data in chart.files.items() if name != "values.schema.json"})


def _literal(value: str | int) -> str:
    return json.dumps(value, ensure_ascii=False)


def _with_quick_keys(chart: Chart) -> Chart:
    templates = {name: data for name, data in chart.files.items() if name.startswith("templates/")}
    quick = {name: data.replace(_SLOW_KEY, _QUICK_KEY) for name, data in templates.items() if _SLOW_KEY in data}
    return replace(chart, files={**chart.files, **quick}) if quick else chart


def _with_versions(chart: Chart, overrides: RenderOverrides) -> Chart:
    version, app = overrides.chart_version, overrides.app_version
    if app and (app_version := as_text(chart.metadata.get("appVersion"))):
        chart = chart.with_metadata(appVersion=app(app_version))
    if not version:
        return chart
    # A dependency that no longer fits its subchart's version would lose its alias.
    dependencies = list(list_at(chart.metadata, "dependencies"))
    for dependency, subchart in chart.keyed_subcharts.values():
        if dependency and dependency.admits(subchart.name, subchart.version):
            dependencies[dependency.index] = dependencies[dependency.index] | {"version": version(subchart.version)}
    return chart.with_metadata(version=version(chart.version), dependencies=dependencies or None)
