"""Fills the parameters of an ApplicationSet's generators into its template."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chartlint.helm.chart import Chart, ChartPath
from chartlint.helm.errors import CannotRenderError, InvalidChartError
from chartlint.helm.request import RenderRequest
from chartlint.model.data import children, text_at
from chartlint.model.unchecked import UncheckedKind
from chartlint.workspace.tools import Tools

Parameters = dict[str, Any]

_TAG = re.compile(r"\{\{(.*?)\}\}", re.S)
_NORMALIZE = re.compile(r"(?<![\w.$\"])normalize\b")
_METADATA = {"apiVersion": "v2", "name": "application-set", "version": "1.0.0"}
_FRAME = """
{{- define "normalize" }}
{{- regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
{{- end }}
{{- $rows := list }}
{{- range $parameters := fromJsonArray .Values.sets }}
{{- $row := list }}
{{- range until (int $.Values.count) }}{{ $row = append $row (include (toString .) $parameters) }}{{ end }}
{{- $rows = append $rows $row }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: filled}
data: {rows: {{ toJson $rows | toJson }} }
"""


@dataclass(frozen=True)
class Templates:
    uses_go: bool  # otherwise a tag holds only a parameter's name
    tools: Tools

    def filled(self, template: Any, sets: Sequence[Parameters]) -> list[Any]:
        """One copy for each set of parameters. Each key and each string is a template of its own."""
        texts = list(dict.fromkeys(text for text in _texts_in(template) if "{{" in text))
        if not (texts and sets):
            return [template] * len(sets)
        rows = self._by_helm(texts, sets) if self.uses_go else [_by_name(texts, parameters) for parameters in sets]
        results = (dict(zip(texts, row, strict=True)) for row in rows)
        return [_replaced(template, result.get) for result in results]

    def _by_helm(self, texts: list[str], sets: Sequence[Parameters]) -> list[list[str]]:
        """Helm has the same template engine and the same functions, apart from `normalize` and `slugify`."""
        defines = (f'{{{{ define "{index}" }}}}{_for_helm(text)}{{{{ end }}}}' for index, text in enumerate(texts))
        files = {"Chart.yaml": json.dumps(_METADATA), "templates/_texts": "".join(defines), "templates/a.yaml": _FRAME}
        chart = Chart(ChartPath(""), {name: text.encode(errors="replace") for name, text in files.items()}, _METADATA)
        values = json.dumps({"sets": json.dumps(sets), "count": len(texts)})
        renderer = self.tools.renderer(self.tools.settings.target, frozenset())
        try:
            resources = renderer.render(RenderRequest(chart, "application-set", "default", (values,))).resources
        except InvalidChartError:
            resources = ()
        if len(resources) != 1:
            raise CannotRenderError("its template cannot be evaluated here")
        rows: list[list[str]] = json.loads(text_at(resources[0].body, "data", "rows"))
        if any("<no value>" in text for row in rows for text in row):
            raise CannotRenderError(
                "its template reads a parameter that the files do not give", "", UncheckedKind.UNKNOWN
            )
        return rows


def _for_helm(text: str) -> str:
    return _TAG.sub(lambda tag: _NORMALIZE.sub('include "normalize"', tag[0]), text)


def _by_name(texts: list[str], parameters: Parameters) -> list[str]:
    """A tag that names no parameter stays as it is."""

    def value(tag: re.Match[str]) -> str:
        found = parameters.get(tag[1].strip())
        return found if isinstance(found, str) else tag[0]

    return [_TAG.sub(value, text) for text in texts]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for key, child in children(value):
        yield from _texts_in(key)
        yield from _texts_in(child)


def _replaced(value: Any, result_of: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict):
        return {_replaced(key, result_of): _replaced(child, result_of) for key, child in value.items()}
    if isinstance(value, list):
        return [_replaced(child, result_of) for child in value]
    return result_of(value, value) if isinstance(value, str) else value
