"""Finds which branches a render takes, by marks that print nothing and keep every line where it is."""

import posixpath
from dataclasses import replace
from functools import cached_property

from chartlint.helm.chart import Chart
from chartlint.helm.request import RenderRequest
from chartlint.helm.result import Render
from chartlint.model.data import text_at
from chartlint.template.syntax import Action, Template, Tree, parse

# Every template shares `.Release`, so the marks are collected there. A helper finds it in its argument, or one level
# below. Helm runs the templates in reverse order of name, so this one is the last.
_REPORT = "templates/!chartlint-reached.yaml"
_PRELUDE = '{{ $_ := set .Release "chartlintReached" dict }}'
_REPORT_CODE = b"""
{{- define "chartlint.reached" }}{{ $number := last . }}{{ $top := first . }}{{ $near := list $top }}
{{- if or (kindIs "slice" $top) (and (kindIs "map" $top) (not (index $top "Release"))) }}
{{- range $top }}{{ $near = append $near . }}{{ end }}{{ end }}
{{- range $near }}{{ if kindIs "map" . }}{{ $release := index . "Release" }}{{ if kindIs "map" $release }}
{{- if hasKey $release "chartlintReached" }}{{ $_ := set $release.chartlintReached $number true }}{{ end }}
{{- end }}{{ end }}{{ end }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: reached
data:
  reached: {{ keys .Release.chartlintReached | join " " | quote }}
"""


class Branches:
    """The bodies of `if`, `with`, `range` and `else` in a chart's own templates and helpers."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.templates = _templates_of(chart)
        clauses = (action for template in self.templates.values() for action in template.actions)
        self.all = [action for action in clauses if _opens_branch(action)]

    @property
    def rendered_templates(self) -> list[Template]:
        return [text for name, text in self.templates.items() if not posixpath.basename(name).startswith("_")]

    @cached_property
    def helpers(self) -> dict[str, Tree]:
        """All that `include` can name. A chart's own definition wins over a subchart's."""
        inherited = (text for keys, member in self.chart.tree() if keys for text in _templates_of(member).values())
        templates = (*inherited, *self.templates.values())
        return {**self.templates, **{helper.name: helper for template in templates for helper in template.definitions}}

    def marked(self, request: RenderRequest) -> RenderRequest:
        return replace(request, chart=self._marked_chart, prelude=_PRELUDE)

    def taken(self, render: Render) -> tuple[Render, set[Action]]:
        """The render as it would be without marks, and the branches that it took."""
        reports = [resource for resource in render.resources if resource.origin.file == _REPORT]
        numbers = (number for report in reports for number in text_at(report.body, "data", "reached").split())
        resources = tuple(resource for resource in render.resources if resource.origin.file != _REPORT)
        return replace(render, resources=resources), {self.all[int(number)] for number in numbers}

    @cached_property
    def _marked_chart(self) -> Chart:
        texts = {name: template.text for name, template in self.templates.items()}
        for number, clause in reversed(list(enumerate(self.all))):
            mark = f'{{{{ template "chartlint.reached" (list $ "{number}") {"-" if clause.trims_right else ""}}}}}'
            text = texts[clause.template.name]
            texts[clause.template.name] = text[: clause.end] + mark + text[clause.end :]
        files = {name: text.encode(errors="replace") for name, text in texts.items()}
        return replace(self.chart, files={**self.chart.files, **files, _REPORT: _REPORT_CODE})


def line_of(action: Action) -> int:
    return action.template.text.count("\n", 0, action.start) + 1


def _templates_of(chart: Chart) -> dict[str, Template]:
    names = sorted(name for name in chart.files if name.startswith("templates/"))
    return {name: parse(chart.source(name).text, name) for name in names}


def _opens_branch(action: Action) -> bool:
    """A branch that calls `fail` is left out, because no render that takes it can succeed."""
    if not (action.clause or (action.keyword == "else" and action.follows)):
        return False
    return not any(isinstance(part, Action) and not part.clause and part.calls("fail") for part in action.body)
