import pytest

from chartlint.explore.coverage import Branches
from chartlint.explore.plan import Plan, settings_of
from chartlint.explore.settings import assignments
from chartlint.helm.chart import Chart, ChartPath

VALUES = {"a": False, "b": True, "mode": "one", "count": 1, "name": "", "list": [], "map": {}, "deep": {"c": False}}
HELPERS = """
{{ define "wanted" }}{{ if .Values.a }}true{{ else }}false{{ end }}{{ end }}
{{ define "inner" }}{{ if .part.c }}x{{ end }}{{ end }}
{{ define "loop" }}{{ include "loop" (dict "again" .) }}{{ end }}
"""


def batches(template, values=VALUES, schema="{}"):
    files = {"templates/t.yaml": template, "templates/_h.tpl": HELPERS, "values.schema.json": schema}
    chart = Chart(ChartPath("web"), {name: text.encode() for name, text in files.items()}, {})
    return [",".join(assignments(settings_of(batch))) for batch in Plan(Branches(chart), values).batches()]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ if and .Values.a (not .Values.b) }}x{{ end }}", ["a=true,b=false"]),
        ('{{ if eq .Values.mode "two" }}{{ else if eq "three" .Values.mode }}{{ end }}', ["mode=two", "mode=three"]),
        ('{{ if has .Values.mode (list "two") }}{{ end }}', ["mode=two"]),
        ('{{ if has "x" .Values.list }}{{ end }}{{ if has "y" .Values.list }}{{ end }}', ["list[0]=x,list[1]=y"]),
        ('{{ if eq (.Values.name | default "x") "y" }}{{ end }}', ["name=y"]),
        ("{{ if gt (int .Values.count) 1 }}{{ end }}", ["count=2"]),
        ('{{ if eq (include "wanted" .) "true" }}{{ end }}', ["a=true"]),
        ('{{ include "inner" (dict "part" .Values.deep) }}{{ include "loop" . }}', ["deep.c=true"]),
        ("{{ $on := false }}{{ if .Values.a }}{{ $on = true }}{{ end }}{{ if $on }}{{ end }}", ["a=true"]),
        ("{{ range .Values.list }}- {{ . }}{{ end }}", ["list[0]=sample-a,list[1]=sample-b"]),
        ("{{ range .Values.list }}a: {{ .port }}{{ end }}", ["list[0].port=1,list[1].port=1"]),
        ("imagePullSecrets:\n{{ toYaml .Values.list }}", ["list[0].name=sample-a,list[1].name=sample-b"]),
        ('{{ if .Values.a }}a: {{ required "" .Values.name }}{{ end }}', ["a=true,name=sample"]),
        ('{{ if .Values.a }}{{ fail "no" }}{{ end }}', []),
        ("{{ if .Values }}{{ end }}{{ end }}{{ if }}{{ range $a, $b := }}{{ .Values.name.x | }}", []),
    ],
)
def test_the_values_that_are_tried(template, expected):
    assert batches(template) == expected


def test_switches_that_the_chart_rejects_together_get_separate_renders():
    template = '{{ if .Values.a }}{{ end }}{{ if .Values.deep.c }}{{ if .Values.a }}{{ fail "no" }}{{ end }}{{ end }}'
    assert batches(template) == ["a=true", "deep.c=true"]


def test_each_word_of_an_enum_is_tried():
    schema = '{"properties": {"mode": {"enum": ["one", "two", "true", "a,b"]}}}'
    assert batches("mode: {{ .Values.mode }}", schema=schema) == ["mode=two", r"mode=a\,b"]


def test_a_key_with_a_dot_is_escaped():
    assert batches('{{ if index .Values "a.b" }}{{ end }}', {"a.b": False}) == [r"a\.b=true"]
