"""Each template is checked twice: by the analysis, and by real helm, which shows which values change the output."""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest

from chartlint.helm.chart import load
from chartlint.helm.reads.unread import unread_values
from chartlint.model.data import dotted, leaves
from chartlint.system.cache import Cache
from tests.support import cli, programs

GIVEN = {"a": {"x": "ax", "y": "ay"}, "b": {"x": "bx", "y": "by"}, "list": [{"x": "lx", "y": "ly"}]}
ONLY_A_X = "a.y b list"
WALK = """
{{- define "walk" }}{{ $at := .root.Values }}{{ range splitList "." .path }}{{ $at = index $at . }}{{ end }}
{{- $at }}{{ end }}"""
RENDER = """
{{- define "render" }}{{ $text := typeIs "string" .value | ternary .value (toYaml .value) }}
{{- if .scope }}{{ tpl (cat "{{- with $.Scope -}}" $text "{{- end }}") (merge (dict "Scope" .scope) .context) }}
{{- else }}{{ tpl $text .context }}{{ end }}{{ end }}"""

TEMPLATES = {
    "field": ("{{ .Values.a.x }}", ONLY_A_X),
    "nothing": ("{{ .Release.Name }}", "a b list"),
    "comment and string": ('{{/* .Values.b */}}{{ "}}" }}{{ $.Values.a.x }}', ONLY_A_X),
    "parentheses": ("{{ ((.Values).a).x }}", ONLY_A_X),
    "with": ("{{ with .Values.a }}{{ .x }}{{ $.Values.b.y }}{{ end }}", "a.y b.x list"),
    "else has the outer dot": ("{{ with .Values.no }}{{ .y }}{{ else }}{{ .Values.a.x }}{{ end }}", ONLY_A_X),
    "else with": ("{{ with .Values.no }}{{ else with .Values.a }}{{ .x }}{{ end }}", ONLY_A_X),
    "switched off": ("{{ if .Values.off }}{{ .Values.a.x }}{{ end }}", ONLY_A_X),
    "shadowed": ("{{ $v := .Values.a }}{{ if 1 }}{{ $v := .Values.b }}{{ $v.y }}{{ end }}{{ $v.x }}", "a.y b.x list"),
    "assigned": ("{{ $v := .Values.a }}{{ if 1 }}{{ $v = .Values.b }}{{ end }}{{ $v.x }}", "a.y b.y list"),
    "range": ("{{ range $i, $v := .Values.list }}{{ $v.x }}{{ end }}", "a b list[0].y"),
    "range of a map": ("{{ range .Values.a }}{{ . }}{{ end }}", "b list"),
    "range of names": ('{{ range list "a" "b" }}{{ index $.Values . "x" }}{{ end }}', "a.y b.y list"),
    "next turn": ("{{ $v := dict }}{{ range until 2 }}{{ $v.x }}{{ $v = $.Values.a }}{{ end }}", ONLY_A_X),
    "break": (
        "{{ $v := dict }}{{ range list 1 }}{{ $v = $.Values.a }}{{ if 1 }}{{ break }}{{ end }}{{ $v = dict }}{{ end }}"
        "{{ $v.x }}",
        ONLY_A_X,
    ),
    "toYaml": ("{{ .Values.a | toYaml }}", "b list"),
    "all values": ("{{ toJson .Values | sha256sum }}", ""),
    "method": ('{{ .Values.PathValue "a.x" }}', ""),
    "AsMap": ('{{ dig "a" "x" "" .Values.AsMap }}', ONLY_A_X),
    "get": ('{{ if hasKey .Values.a "x" }}{{ get .Values.a "x" }}{{ end }}', ONLY_A_X),
    "unknown key": ('{{ index .Values.a (lower "X") }}', "b list"),
    "built key": ('{{ index .Values (printf "%s" "a") "x" }}', ONLY_A_X),
    "pluck": ('{{ pluck "x" .Values.a .Values.b | first }}', "a.y b.y list"),
    "default": ("{{ (.Values.a | default .Values.b).x }}", "a.y b.y list"),
    "ternary": ("{{ (ternary .Values.a .Values.b false).x }}", "a.y b.y list"),
    "pick": ('{{ pick .Values.a "x" | toYaml }}', ONLY_A_X),
    "merge": ("{{ (mustMergeOverwrite (deepCopy .Values.a) .Values.b).x }}", "a.y b.y list"),
    "merge in place": ("{{ $m := dict }}{{ $_ := merge $m .Values.a }}{{ $m.x }}", ONLY_A_X),
    "set on an alias": ('{{ $m := dict }}{{ $n := $m }}{{ $_ := set $n "k" .Values.a }}{{ $m.k.x }}', ONLY_A_X),
    "set in the values": ('{{ $_ := set .Values "c" .Values.a }}{{ .Values.c.x }}', "b list"),
    "set in a map in the values": (
        '{{ $m := dict }}{{ $_ := set .Values "c" $m }}{{ $_ = set $m "k" .Values.a }}{{ .Values.c.k.x }}',
        "b list",
    ),
    "append": ("{{ $l := list }}{{ $l = append $l .Values.a }}{{ range $l }}{{ .x }}{{ end }}", ONLY_A_X),
    "unused definition": ('{{ define "t" }}{{ .Values.b }}{{ end }}{{ .Values.a.x }}', ONLY_A_X),
    "template": ('{{ define "t" }}{{ $.x }}{{ end }}{{ template "t" .Values.a }}', ONLY_A_X),
    "block": ('{{ block "t" .Values.a }}{{ .x }}{{ end }}', ONLY_A_X),
    "dict argument": (
        '{{ define "t" }}{{ index .root.Values .name "x" }}{{ end }}{{ include "t" (dict "root" $ "name" "a") }}',
        ONLY_A_X,
    ),
    "list argument": (
        '{{ define "t" }}{{ (index . 1).x }}{{ (first .).Values.b.y }}{{ end }}{{ include "t" (list $ .Values.a) }}',
        "a.y b.x list",
    ),
    "computed name": (
        '{{ define "web.t" }}{{ .x }}{{ end }}{{ include (printf "%s.t" .Chart.Name) .Values.a }}',
        ONLY_A_X,
    ),
    "helper that writes": (
        '{{ define "t" }}{{ $_ := set .to "k" .from }}{{ end }}{{ $m := dict }}{{ $n := dict }}'
        '{{ include "t" (dict "to" $m "from" .Values.a) }}'
        '{{ include "t" (dict "to" $n "from" .Values.a) }}{{ $n.k.x }}',
        ONLY_A_X,
    ),
    "replaced Values": (
        '{{ $_ := set . "Values" (mergeOverwrite (deepCopy .Values.a) (omit .Values "a")) }}{{ .Values.x }}',
        ONLY_A_X,
    ),
    "recursion": (
        '{{ define "t" }}{{ if kindIs "map" .v }}{{ range $k, $v := .v }}'
        '{{ include "t" (dict "v" $v "root" $.root "at" (print $.at $k)) }}{{ end }}'
        "{{ else }}{{ .v }}{{ end }}{{ end }}"
        '{{ include "t" (dict "v" .Values.a "root" $ "at" "") }}',
        "b list",
    ),
    "path in a string": (WALK + '{{ include "walk" (dict "root" $ "path" "a.x") }}', ONLY_A_X),
    "path from a helper": (
        WALK + '{{ define "p" -}} a.x {{- end }}{{ include "walk" (dict "root" $ "path" (include "p" .)) }}',
        ONLY_A_X,
    ),
    "split": ('{{ $v := .Values }}{{ range split "." "a.x" }}{{ $v = index $v . }}{{ end }}{{ $v }}', ONLY_A_X),
    "context as a key": ('{{ (dict "k" .Values.a $).k.x }}', ONLY_A_X),
    "unknown path": (WALK + '{{ include "walk" (dict "root" $ "path" (lower "A.X")) }}', ""),
    "tpl of a constant": ('{{ tpl "{{ .x }}" .Values.a }}', ONLY_A_X),
    "tpl of a default": ("{{ tpl .Values.text . }}", ONLY_A_X),
    "tpl of a file": ('{{ tpl (.Files.Get "files/text") (dict "Other" .Values.b) }}', "a b.x list"),
    "tpl of built code": ('{{ tpl (printf "{{ .Values.a.%s }}" (lower "X")) . }}', "b list"),
    "tpl in a helper": (RENDER + '{{ include "render" (dict "value" .Values.text "context" $) }}', ONLY_A_X),
    "tpl with a scope": (
        RENDER + '{{ include "render" (dict "value" .Values.scoped "context" $ "scope" .Values.b) }}',
        "a.y b.x list",
    ),
}
CHART = {
    "values.yaml": json.dumps({"text": "{{ .Values.a.x }}", "scoped": "{{ .y }}"}),
    "files/text": "{{ .Other.y }}",
}


def unread(directory: Path, given: dict[str, Any]) -> list[str]:
    found = unread_values(load(directory, "web", directory), given, Cache())
    return [dotted(unread.path) for unread in found if not unread.is_looked_up]


@pytest.mark.parametrize(("template", "expected"), TEMPLATES.values(), ids=TEMPLATES)
def test_names_the_keys_that_helm_ignores(tmp_path: Path, template: str, expected: str) -> None:
    manifest = 'out: {{ include (print .Template.BasePath "/_body.tpl") . | b64enc | quote }}'
    directory = cli.write(
        tmp_path, cli.chart(CHART | {"templates/_body.tpl": template, "templates/out.yaml": manifest})
    )
    named = unread(directory, GIVEN)
    assert named == expected.split()

    def render(changed: list[str]) -> bytes:
        values = json.dumps(GIVEN)
        for path, value in leaves(GIVEN):
            if dotted(path).startswith(tuple(changed)):
                values = values.replace(f'"{value}"', '"changed"')
        command = [programs.helm("3"), "template", directory, "--values", "-"]
        return subprocess.run(command, input=values.encode(), capture_output=True, check=True).stdout

    assert render(named) == render([])


@pytest.mark.parametrize(
    ("files", "given", "expected"),
    [
        ({"templates/a.yaml": "{{ tpl .Values.t . }}"}, {"t": "{{ .Values.own }}", "own": 1, "no": 1}, ["no"]),
        ({"templates/a.yaml": "{{ .Values.t }}"}, {"t": "{{ .Values.own }}", "own": 1}, ["own"]),
        ({"templates/a.yaml": "{{ tpl .Values.t . }}"}, {"t": "{{ toJson . }} {{ $labels.x }}", "no": 1}, ["no"]),
        ({"templates/a.yaml": "{{ tpl .Values.t . }}"}, {"t": "{{ .Values.own ? }}", "own": 1, "no": 1}, ["no"]),
        ({"templates/NOTES.txt": "{{ .Values.a }}"}, {"a": 1, "no": 1}, ["no"]),
        ({"templates/a.yaml": "{{ .Values.a"}, {"no": 1}, []),
        ({"templates/a.yaml": "{{ " + "(" * 5000 + "}}"}, {"no": 1}, []),
        ({"values.yaml": "a: ["}, {"no": 1}, []),
        ({"values.yaml": "dead: {a: 1, b: 2}\nold: 1"}, {"dead": {"a": 1}, "old": 2}, ["old"]),
        ({"values.schema.json": '{"required": ["team"]}'}, {"team": "a", "no": 1}, ["no"]),
        ({}, {"global": {"any": 1}, "chartlint-unknown-value": 1}, []),
        ({"templates/a.yaml": "{{ with .Values.m }}{{ .port }}{{ end }}"}, {"m": {"enabled": True}}, []),
        ({"templates/a.yaml": "{{ with .Values.m }}{{ .port }}{{ end }}"}, {"m": {"prot": 1}}, ["m.prot"]),
        (
            {"templates/a.yaml": "{{ .Shared.x }}", "templates/b.yaml": '{{ $_ := set . "Shared" .Values.a }}'},
            {"a": {"x": 1, "y": 1}},
            ["a.y"],
        ),
    ],
)
def test_what_is_spared(tmp_path: Path, files: dict[str, str], given: dict[str, Any], expected: list[str]) -> None:
    assert unread(cli.write(tmp_path, cli.chart(files)), given) == expected


def test_subcharts(tmp_path: Path) -> None:
    dependencies = [
        {"name": "db", "alias": "store", "version": "1.0.0", "condition": "store.on, useStore", "tags": ["back"]},
        {"name": "db", "alias": "cache", "version": "1.0.0", "import-values": ["data", {"child": "c", "parent": "p"}]},
        {"name": "lib", "version": "1.0.0"},
    ]
    parent = {"templates/a.yaml": '{{ include "lib.name" . }}{{ .Subcharts.store.Values.port }}'}
    library = {"templates/_lib.tpl": '{{ define "lib.name" }}{{ .Values.name }}{{ end }}'}
    cli.write(tmp_path, cli.chart(parent, dependencies=dependencies))
    cli.write(tmp_path, cli.chart({"templates/a.yaml": "{{ .Values.size }}"}, at="charts/db"))
    cli.write(tmp_path, cli.chart(library, at="charts/lib", type="library"))
    given = {
        "name": "a",
        "useStore": True,
        "tags": {"back": True, "front": True},
        "store": {"on": True, "size": 1, "port": 1, "global": {"a": 1}, "name": "a"},
        "cache": {"on": True, "size": 1, "c": {"a": 1}, "exports": {"data": {"a": 1}}},
        "db": {"size": 1},
    }
    assert unread(tmp_path, given) == ["tags.front", "store.name", "cache.on", "db"]


def test_the_cache_follows_the_templates_within_the_values(tmp_path: Path) -> None:
    directory = cli.write(tmp_path / "web", cli.chart({"templates/a.yaml": "{{ tpl .Values.t . }}"}))
    chart, cache = load(directory, "web", directory), Cache(tmp_path)
    for text, expected in [("{{ .Values.a }}", ("b",)), ("{{ .Values.b }}", ("a",))] * 2:
        assert [unread.path for unread in unread_values(chart, {"t": text, "a": 1, "b": 1}, cache)] == [expected]
