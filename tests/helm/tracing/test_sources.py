"""The helper line and the values that a field came out of."""

from pathlib import Path
from textwrap import dedent

import pytest

from chartlint.model.pointer import Value

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n"
SUBCHART = {
    "charts/store/Chart.yaml": "{apiVersion: v2, name: store, version: 2.0.0}",
    "charts/store/values.yaml": "node: own\nclass: own\nglobal:\n  host: own\n",
    "charts/store/templates/pod.yaml": POD
    + "  nodeName: {{ .Values.node }}\n  priorityClassName: {{ .Values.class }}\n  hostname: {{ .Values.global.host }}",
}


def pod(spec, values="", helpers=""):
    """The first line of `spec` is line 6 of the template."""
    body = dedent(spec).strip("\n").replace("\n", "\n  ")
    return {"templates/pod.yaml": f"{POD}  {body}\n", "values.yaml": values, "templates/_helpers.tpl": helpers}


def test_the_value_that_a_helper_returns(chart):
    traced = chart(
        {
            "templates/_helpers.tpl": """
                {{- define "pdb.version" -}}
                {{- if not (.Capabilities.APIVersions.Has "policy/v1") -}}
                {{- print "policy/v1beta1" -}}
                {{- else -}}
                {{- print "policy/v1" -}}
                {{- end -}}
                {{- end -}}
            """,
            "templates/pdb.yaml": 'kind: PodDisruptionBudget\napiVersion: {{ template "pdb.version" . }}\n',
        }
    )
    assert traced.lines(0, "apiVersion") == ["templates/pdb.yaml:2", "templates/_helpers.tpl:5"]
    assert traced.field(0, "apiVersion").sources[0].label == "from the helper pdb.version"


def test_a_line_of_a_nested_helper_and_its_value(chart):
    helpers = """
        {{- define "containers" -}}
        - name: main
          env:
            - name: {{ .Values.variable }}
          {{- include "image" . | nindent 2 }}
        {{- end }}
        {{- define "image" -}}
        image: {{ .Values.image }}
        {{- end }}
    """
    traced = chart(pod('containers:\n{{- include "containers" . | nindent 4 }}', "variable: A\nimage: nginx", helpers))
    container = ("web", "spec", "containers", 0)
    assert traced.lines(*container, "image") == ["templates/pod.yaml:7", "templates/_helpers.tpl:8", "values.yaml:2"]
    assert traced.lines(*container, "name") == ["templates/pod.yaml:7", "templates/_helpers.tpl:2"]
    assert traced.lines(*container, "env", 0, "name")[1:] == ["templates/_helpers.tpl:4", "values.yaml:1"]


@pytest.mark.parametrize(
    "spec",
    [
        "containers: {{- toYaml .Values.extra | nindent 4 }}",
        "containers: {{ toJson .Values.extra }}",
        "containers: {{- with .Values.extra }}{{ toYaml . | nindent 4 }}{{ end }}",
        'containers: {{- $all := index .Values "extra" }}{{ toYaml $all | nindent 4 }}',
        "containers: {{- tpl (toYaml .Values.extra) . | nindent 4 }}",
        "containers: {{- range .Values.extra }}{{ list . | toYaml | nindent 4 }}{{ end }}",
        'containers: [{{ range .Values.extra }}{name: {{ .name }}, image: "{{ .image }}"},{{ end }}]',
        "containers: [{{ range $each := .Values.extra }}{{ toJson $each }},{{ end }}]",
    ],
)
def test_an_item_of_a_list_of_values(chart, spec):
    values = "unused: busybox\nextra:\n  - name: one\n    image: nginx\n  - name: two\n    image: busybox\n"
    lines = chart(pod(spec, values)).lines("web", "spec", "containers", 1, "image")
    assert lines == ["templates/pod.yaml:6", "values.yaml:6"]


def test_items_that_follow_those_of_the_template(chart):
    spec = "containers:\n  - {name: main, image: main}\n{{- toYaml .Values.extra | nindent 4 }}"
    traced = chart(pod(spec, "extra:\n  - name: side\n    ports:\n      - containerPort: 80\n    image: side\n"))
    assert traced.lines("web", "spec", "containers", 1, "image") == ["templates/pod.yaml:8", "values.yaml:5"]
    assert traced.lines("web", "spec", "containers", 1, "ports") == ["templates/pod.yaml:8", "values.yaml:3"]


def test_a_value_that_is_a_template(chart):
    spec = "containers: {{- tpl (toYaml .Values.extra) . | nindent 4 }}\nhostname: {{ tpl .Values.host . }}"
    traced = chart(pod(spec, "extra:\n  - image: nginx\n    name: '{{ .Release.Name }}'\nhost: '{{ .Chart.Name }}'\n"))
    assert traced.lines("web", "spec", "containers", 0, "name") == ["templates/pod.yaml:6", "values.yaml:3"]
    assert traced.lines("web", "spec", "hostname") == ["templates/pod.yaml:7", "values.yaml:4"]


def test_a_value_that_is_a_block_of_yaml(chart):
    values = "other: 1\nextra: |\n  - name: side\n    image: busybox\n"
    traced = chart(pod("containers: {{- tpl .Values.extra . | nindent 4 }}", values))
    assert traced.lines("web", "spec", "containers", 0, "image") == ["templates/pod.yaml:6", "values.yaml:2"]


def test_a_field_made_of_two_values(chart):
    spec = 'containers:\n  - image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default "latest" }}"'
    trace = chart(pod(spec, "image:\n  repository: nginx\n  tag: '1.27'\n  other: nginx\n")).field(
        "web", "spec", "containers", 0, "image"
    )
    assert [(location.line, location.label) for location in trace.sources] == [
        (2, "from the value image.repository"),
        (3, "from the value image.tag"),
    ]


def test_a_value_that_does_not_show_is_no_source(chart):
    spec = """
        {{- with .Values.pod }}
        hostname: {{ .host | default "web" }}
        subdomain: fixed
        {{- end }}
    """
    traced = chart(pod(spec, "pod:\n  host: ''\n  name: web\n  other: fixed\n"))
    assert traced.lines("web", "spec", "hostname") == ["templates/pod.yaml:7"]
    assert traced.lines("web", "spec", "subdomain") == ["templates/pod.yaml:8"]


def test_the_field_of_the_dot_among_equal_values(chart):
    spec = "{{- with .Values.pod }}\nhostPID: {{ .pid }}\n{{- $pod := . }}\nhostIPC: {{ $pod.ipc }}\n{{- end }}"
    traced = chart(pod(spec, "pod:\n  network: true\n  pid: true\n  ipc: true\n"))
    assert traced.lines("web", "spec", "hostPID") == ["templates/pod.yaml:7", "values.yaml:3"]
    assert traced.lines("web", "spec", "hostIPC") == ["templates/pod.yaml:9", "values.yaml:4"]


def test_the_layer_that_wins(chart, tmp_path_factory):
    given = Path("given.yaml")
    given.write_text("# for production\nstore:\n  class: given\n")
    values = "store:\n  node: parent\n  class: parent\nglobal:\n  host: parent\n"
    traced = chart(SUBCHART | {"values.yaml": values}, values=(given,))
    sources = [traced.lines("web", "spec", key)[1:] for key in ("nodeName", "priorityClassName", "hostname")]
    assert sources == [["values.yaml:2"], ["given.yaml:3"], ["values.yaml:5"]]


def test_a_subchart_default_and_a_flag(chart):
    traced = chart(SUBCHART, sets=("store.class=flag",))
    assert traced.lines("web", "spec", "nodeName")[1:] == ["charts/store/values.yaml:1"]
    assert traced.lines("web", "spec", "priorityClassName")[1:] == []
    assert traced.pointer(Value(("store", "class"))).location.label == "--set overrides store.class"


def test_the_parent_overrides_a_helper(chart):
    helper = '{{ define "host" }}same{{ end }}'
    files = {"templates/_own.tpl": helper, "charts/store/templates/_helpers.tpl": helper}
    traced = chart(SUBCHART | files | {"charts/store/templates/pod.yaml": POD + '  hostname: {{ include "host" . }}'})
    assert traced.lines("web", "spec", "hostname")[1:] == ["templates/_own.tpl:1"]


def test_a_secret_value_is_not_shown(chart):
    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData:\n  seed: {{ .Values.seed }}\n"
    traced = chart({"templates/secret.yaml": secret, "values.yaml": "seed: correct-horse-battery\n"})
    (source,) = traced.field("web", "stringData", "seed").sources
    assert str(source) == "values.yaml:1"
    assert "horse" not in source.snippet
