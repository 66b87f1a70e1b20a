"""From a rendered field to the template line that writes it, or that brings it in."""

import subprocess

import pytest

from chartlint.model.pointer import BrokenOutput, ChartField, ChartLine, Field

CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\n"


def underlined(location):
    return location.snippet[location.column - 1 : location.end_column - 1]


def test_the_branch_that_was_taken(helm, chart):
    traced = chart(
        {
            "templates/pdb.yaml": """
                {{- /* apiVersion: policy/v1 }} is preferred */ -}}
                {{- if semverCompare "<1.21-0" .Capabilities.KubeVersion.Version }}
                apiVersion: policy/v1
                {{- else if .Capabilities.APIVersions.Has "policy/v1" }}
                apiVersion: policy/v1
                {{- else }}
                apiVersion: policy/v1
                {{- end }}
                kind: PodDisruptionBudget
                metadata:
                  name: {{ .Release.Name }}-web
            """
        }
    )
    version, name = traced.field(0, "apiVersion").location, traced.field(0, "metadata", "name").location
    assert (str(version), underlined(version)) == ("templates/pdb.yaml:5", "policy/v1")
    assert (str(name), underlined(name)) == ("templates/pdb.yaml:11", "{{ .Release.Name }}-web")


def test_each_turn_of_a_range(chart):
    traced = chart(
        {
            "templates/pod.yaml": """
                apiVersion: v1
                kind: Pod
                metadata: { {{- "name" }}: web}
                spec:
                  containers:
                  {{- range list "a" "skip" "b" "stop" "c" }}
                    {{- if eq . "skip" }}{{ continue }}{{ else if eq . "stop" }}{{ break }}{{ end }}
                    - name: {{ . }}
                    {{- if eq . "a" }}
                      image: same
                    {{- else }}
                      image: same
                    {{- end }}
                  {{- end }}
                  {{- range list }}
                    - image: same
                  {{- else }}
                    - image: same
                  {{- end }}
            """
        }
    )
    lines = [traced.field("web", "spec", "containers", index, "image").location.line for index in range(3)]
    assert lines == [10, 12, 18]


def test_documents_that_helm_sorts_and_drops(helm, chart):
    traced = chart(
        {
            "templates/all.yaml": """
                # only a comment
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: dropped, annotations: {helm.sh/hook: crd-install}}
                {{- range list "one" "two" }}
                ---
                apiVersion: v1
                kind: Pod
                metadata: {name: {{ . }}}
                {{- end }}
                ---
                {{- "" -}}
                apiVersion: v1
                kind: Namespace
                metadata: {name: first}
            """
        }
    )
    lines = {
        resource.name: traced.field(resource.name, "kind").location.line for resource in traced.built.release.resources
    }
    assert lines == {"hook": 4, "one": 13, "two": 13, "first": 19}


@pytest.mark.parametrize("name", ["same", "x{{ randAlpha 12 | lower }}"])
def test_objects_that_no_name_tells_apart(chart, name):
    document = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"
    traced = chart({"templates/twins.yaml": f"{document}---\n{document}"})
    assert [traced.field(index, "kind").location.line for index in range(2)] == [2, 7]


def test_items_of_a_list(chart):
    traced = chart(
        {
            "templates/list.yaml": """
                apiVersion: v1
                kind: List
                items:
                  - apiVersion: v1
                    kind: ConfigMap
                    metadata: {name: one}
                  - apiVersion: v1
                    kind: ConfigMap
                    metadata: {name: two}
            """
        }
    )
    assert [traced.field(name, "apiVersion").location.line for name in ("one", "two")] == [4, 7]


def test_a_map_is_its_key_and_a_missing_field_the_nearest_above(chart):
    traced = chart({"templates/map.yaml": CONFIG_MAP})
    locations = [traced.field("app", *path).location for path in (["metadata"], ["metadata", "labels", "app"])]
    assert [(location.line, underlined(location)) for location in locations] == [(3, "metadata")] * 2


@pytest.mark.parametrize(("start", "newline"), [("", "\r\n"), ("\ufeff", "\n"), ("# größe 😀 \u2028 \n", "\n")])
def test_line_endings_and_wide_characters(helm, chart, start, newline):
    text = start + (CONFIG_MAP + 'spec: {{- "" }} {é: "😀{{ "ü" }}", item: here}\n').replace("\n", newline)
    location = chart({"templates/map.yaml": text.encode()}).field("app", "spec", "item").location
    assert (location.line, underlined(location)) == (5 + start.count("\n"), "here")


def test_actions_that_hold_braces_and_span_lines(chart):
    traced = chart(
        {
            "templates/map.yaml": """
                {{- define "inline" }}
                kind: Secret
                {{- end }}
                {{- $text := `}}
                kind: {{ Secret` }}
                apiVersion: v1
                kind: ConfigMap
                metadata:
                  name: {{ printf "%s-%s"
                    "a" "b" }}
                data:
                  braces: '{{ "{{ .x }}" }}'
                  {{- block "extra" . }}
                  inside: block
                  {{- end }}
                  last: one
            """
        }
    )
    paths = [("kind",), ("metadata", "name"), ("data", "braces"), ("data", "last")]
    assert [traced.field("a-b", *path).location.line for path in paths] == [7, 9, 12, 16]
    assert traced.lines("a-b", "data", "inside") == ["templates/map.yaml:13", "templates/map.yaml:14"]


def test_a_template_that_another_includes(chart):
    traced = chart(
        {
            "templates/map.yaml": CONFIG_MAP,
            "templates/pod.yaml": """
                {{- $map := include (print $.Template.BasePath "/map.yaml") . }}
                apiVersion: v1
                kind: Pod
                metadata:
                  annotations:
                    checksum: {{ sha256sum $map }}
                  {{- if false }}
                  name: never
                  {{- end }}
                  name: for-{{ (fromYaml $map).metadata.name }}
            """,
        }
    )
    pointers = [Field(resource, ("metadata", "name")) for resource in traced.built.release.resources]
    locations = {str(trace.location) for trace in traced.built.locate(pointers)}
    assert locations == {"templates/map.yaml:4", "templates/pod.yaml:10"}


def test_a_template_whose_output_another_parses(chart):
    traced = chart(
        {
            "templates/map.yaml": "{{- if false }}\nkind: Secret\n{{- end }}\n" + CONFIG_MAP,
            "templates/copy.yaml": """
                {{- $map := include (print $.Template.BasePath "/map.yaml") . | fromYaml }}
                {{- $_ := set $map.metadata "name" "copy" }}
                {{ toYaml $map }}
            """,
        }
    )
    assert traced.lines("app", "kind") == ["templates/map.yaml:5"]


def test_subcharts_and_their_aliases(helm, chart):
    traced = chart(
        {
            "Chart.yaml": """
                apiVersion: v2
                name: app
                version: 1.0.0
                dependencies:
                  - {name: store, version: 2.0.0, alias: cache}
                  - {name: store, version: 2.0.0, alias: queue}
            """,
            "values.yaml": "queue:\n  secret: true\n",
            "charts/folder/Chart.yaml": "{apiVersion: v2, name: store, version: 2.0.0}",
            "charts/folder/templates/map.yaml": """
                apiVersion: v1
                {{- if .Values.secret }}
                kind: Secret
                {{- else }}
                kind: ConfigMap
                {{- end }}
                metadata: {name: {{ .Chart.Name }}}
            """,
            "charts/folder/charts/inner/Chart.yaml": "{apiVersion: v2, name: inner, version: 1.0.0}",
            "charts/folder/charts/inner/templates/map.yaml": CONFIG_MAP,
        }
    )
    resources = traced.built.release.resources
    traces = traced.built.locate([Field(resource) for resource in resources])
    assert {
        (resource.name, str(trace.location), trace.chosen_at) for resource, trace in zip(resources, traces, strict=True)
    } == {
        ("queue", "charts/folder/templates/map.yaml:3", None),
        ("cache", "charts/folder/templates/map.yaml:5", None),
        ("inner", "charts/folder/charts/inner/templates/map.yaml:2", None),
    }


def test_a_packaged_subchart_is_edited_where_it_is_chosen(chart, tmp_path_factory):
    directory = tmp_path_factory.mktemp("store")
    (directory / "templates").mkdir()
    (directory / "Chart.yaml").write_text("{apiVersion: v2, name: store, version: 2.0.0}")
    (directory / "templates/map.yaml").write_text(CONFIG_MAP)
    subprocess.run(["helm", "package", directory, "--destination", "charts"], check=True, capture_output=True)
    metadata = "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n  - name: store\n    version: 2.x\n"
    trace = chart({"Chart.yaml": metadata}).field("store", "kind")
    assert str(trace.location) == "charts/store-2.0.0.tgz!templates/map.yaml:2"
    assert (str(trace.chosen_at), trace.chosen_at.label) == ("Chart.yaml:6", "brings in store 2.0.0")


def test_files_that_are_no_templates(chart):
    definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: {}\n"
    traced = chart(
        {
            "Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
            "crds/all.yaml": f"---\n{definition.format('one')}---\n---\n{definition.format('two')}",
        }
    )
    assert traced.lines("two", "metadata", "name") == ["crds/all.yaml:11"]
    assert str(traced.pointer(ChartField(("version",))).location) == "Chart.yaml:3"


def test_a_position_that_helm_names_is_widened_to_its_action(chart):
    traced = chart({"templates/map.yaml": CONFIG_MAP + "data: {é😀😀: '{{ .Values.a }}{{ .Values.b }}'}\n"})
    column = len("data: {é😀😀: '{{ .Values".encode())
    assert underlined(traced.pointer(ChartLine("templates/map.yaml", 5, column)).location) == "{{ .Values.a }}"


@pytest.mark.parametrize(
    ("ending", "line"),
    [
        ("data:\n{{- range until 20 }}\n  k{{ . }}: v\n{{- end }}\n  bad: a: b\n  good: c\n", 9),
        ('data:\n  good: c\n  {{- "bad: d" | nindent 4 }}\n  other: e\n', 7),
        ("  annotations:\n    good: c\n    bad: [d]\n", 7),
    ],
)
def test_where_output_stops_being_a_manifest(helm, chart, ending, line):
    traced = chart({"templates/map.yaml": CONFIG_MAP + ending})
    assert not traced.built.release.rendered
    assert traced.pointer(BrokenOutput("templates/map.yaml")).location.line == line
