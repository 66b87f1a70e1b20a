"""A chart renders as the target cluster would render it, with the values that an install would have."""

from pathlib import Path

import pytest

from tests.support import oracle
from tests.support.cli import chart, check, run, write
from tests.support.control_plane import ControlPlane
from tests.support.pages import Example
from tests.support.samples import BUDGET, ENDLESS, OLD_BUDGET, config_map, old_apis, rendered_data

PROBE = config_map(
    minor="{{ .Capabilities.KubeVersion.Minor | quote }}",
    old='{{ .Capabilities.APIVersions.Has "policy/v1beta1" | quote }}',
    kind='{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" | quote }}',
    alpha='{{ .Capabilities.APIVersions.Has "storage.k8s.io/v1alpha1" | quote }}',
    custom='{{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" | quote }}',
    found='{{ lookup "v1" "Secret" .Release.Namespace "absent" | toJson | quote }}',
    release="{{ .Release.Name }}/{{ .Release.Namespace }}/{{ .Release.Revision }}/{{ .Release.IsInstall }}",
)
WIDGETS = """
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


def test_templates_see_what_a_real_install_shows_them(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    files = {name: str(text) for name, text in chart({"templates/probe.yaml": PROBE}).items()}
    with oracle.Site(control_plane, helm, tmp_path, release="demo") as site:
        assert site.deploy(Example(files)).succeeded
        real = control_plane.get(f"/api/v1/namespaces/{site.namespace}/configmaps/settings")["data"]

    options = ("--kube-version", "1.34.3", "--release-name", "demo", "--namespace", site.namespace)
    assert rendered_data(write(tmp_path / "chart", files), *options) == {"settings": real}


@pytest.mark.parametrize(("version", "old", "kind"), [("1.20", "true", "false"), ("v1.25.5-eks-1", "false", "true")])
def test_capabilities_follow_the_target(helm: Path, version: str, old: str, kind: str, tmp_path: Path) -> None:
    data = rendered_data(write(tmp_path, chart({"templates/probe.yaml": PROBE})), "--kube-version", version)["settings"]

    assert (data["minor"], data["old"], data["kind"]) == (version.split(".")[1], old, kind)
    assert data["release"] == "web/default/1/true"


def test_crds_of_the_chart_and_of_the_repository_are_served(helm: Path, tmp_path: Path) -> None:
    has = "{{ .Capabilities.APIVersions.Has %s | quote }}"
    template = config_map(own=has % '"example.com/v1/Widget"', shared=has % '"example.org/v1"')
    files = chart({"crds/widgets.yaml": WIDGETS, "templates/a.yaml": template}, "web")

    data = rendered_data(write(tmp_path, files | {"cluster/crd.yaml": WIDGETS.replace(".com", ".org")}))

    assert data["settings"] == {"own": "true", "shared": "true"}


def test_later_values_win_and_set_beats_them_all(helm: Path, tmp_path: Path) -> None:
    files = {
        "templates/a.yaml": config_map(all="{{ toJson .Values | quote }}"),
        "values.yaml": "{a: chart, b: chart, c: chart, d: chart, gone: chart}",
        "one.yaml": "{b: one, c: one, d: one, gone: null}",
        "two.yaml": "{c: two, d: two}",
    }

    data = rendered_data(write(tmp_path, chart(files)), "--set", r"d=x\,y,e[0]=1", "-f", "one.yaml", "-f", "two.yaml")

    assert data["settings"]["all"] == '{"a":"chart","b":"one","c":"two","d":"x,y","e":[1]}'


def test_each_ci_file_is_rendered_and_a_shared_finding_comes_once(tmp_path: Path) -> None:
    files = {
        "templates/always.yaml": OLD_BUDGET.replace("web", "always"),
        "templates/optional.yaml": f"{{{{ if .Values.budget }}}}\n{OLD_BUDGET}{{{{ end }}}}",
        "ci/budget-values.yaml": "budget: true",
        "ci/empty-values.yaml": "# the defaults\n",
        "ci/other.yaml": "no: values: file",
        ".helmignore": "ci/",
    }

    report = check(write(tmp_path, chart(files, "web")))

    always, optional = report.of("skew/removed-api")
    assert always.releases == ["web", "web with ci/budget-values.yaml", "web with ci/empty-values.yaml"]
    assert "(with" not in always.message
    assert optional.at == "web/templates/optional.yaml:2"
    assert optional.message.endswith("(with ci/budget-values.yaml)")
    assert (report.summary.releases, report.unchecked) == (1, [])


def test_a_chart_that_asks_for_values_is_unchecked_until_it_gets_some(helm: Path, tmp_path: Path) -> None:
    asks = {"templates/a.yaml": config_map(host='{{ required "set host" .Values.host }}')}
    schema = {"values.schema.json": '{"required": ["host"]}'}
    write(tmp_path, chart(asks, "asks") | chart(asks | {"ci/a-values.yaml": "host: a"}, "ci") | chart(schema, "schema"))

    bare = check(tmp_path)
    assert (bare.code, bare.findings) == (0, [])
    assert [(entry.subject, entry.reason) for entry in bare.unchecked] == [
        ("asks", "it asks for values: templates/a.yaml:6: set host"),
        ("schema", "its schema asks for values: host is required"),
    ]
    assert all("--values" in entry.remedy for entry in bare.unchecked)
    assert check(tmp_path, "--set", "hots=a").brief == [
        ("chart/values-refused", "error", "asks/templates/a.yaml:6"),
        ("chart/values-refused", "error", "ci/templates/a.yaml:6"),
        ("chart/values-schema", "error", "schema/Chart.yaml:1"),
    ]


def test_what_a_real_cluster_may_have_gives_no_error(helm: Path, tmp_path: Path) -> None:
    demands = '{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "install it" }}{{ end }}\n'
    looks_up = config_map(a='{{ (lookup "v1" "Secret" "default" "a").data.a }}')
    write(tmp_path, chart({"templates/a.yaml": demands + BUDGET}, "api") | chart({"templates/a.yaml": looks_up}, "get"))

    report = check(tmp_path, "--set", "some=values")

    assert report.findings == []
    assert [(entry.subject, "`lookup` finds nothing" in entry.reason) for entry in report.unchecked] == [("get", True)]


def test_a_rejected_kube_version_hides_no_other_finding(helm: Path, tmp_path: Path) -> None:
    report = check(write(tmp_path, chart({"templates/a.yaml": OLD_BUDGET}, kubeVersion="<1.20.0-0")))

    assert [finding.rule for finding in report.of("skew/")] == ["skew/kube-version", "skew/removed-api"]


def test_the_time_limit_costs_only_the_slow_chart(tmp_path: Path) -> None:
    write(tmp_path, chart({"templates/a.yaml": ENDLESS}) | {"old.yaml": OLD_BUDGET})

    report = check(tmp_path, ".", "-", "--timeout", "0.3", "--allow-unchecked", stdin=OLD_BUDGET)

    assert old_apis(report) == ["<stdin>:1"]
    slow = report.unchecked[0]
    assert (slow.subject, slow.reason, slow.remedy) == (".", "helm did not finish within 0.3 s", "raise --timeout")


def test_the_users_helm_settings_do_not_reach_the_render(helm: Path, tmp_path: Path) -> None:
    write(tmp_path, chart({"templates/a.yaml": PROBE}) | {"kubeconfig": "not: [valid"})
    settings = {"KUBECONFIG": str(tmp_path / "kubeconfig"), "HELM_NAMESPACE": "other", "HELM_DRIVER": "bogus"}

    assert "release: web/default/1/true" in run(tmp_path, "render", env=settings).stdout


def test_the_report_does_not_depend_on_jobs_or_the_cache(tmp_path: Path) -> None:
    for name in "abc":
        write(tmp_path, chart({"templates/a.yaml": OLD_BUDGET}, name))

    runs = [check(tmp_path, "-j", jobs, env={"PYTHONHASHSEED": jobs}) for jobs in ("3", "1")]

    assert runs[0].stdout == runs[1].stdout
    assert len(old_apis(runs[0])) == 3


def test_a_lookup_finds_what_crds_has_installed(tmp_path: Path) -> None:
    lookup = (
        '{{ lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.example.com" | empty | quote }}'
    )
    write(tmp_path, chart({"crds/widgets.yaml": WIDGETS, "templates/a.yaml": config_map(absent=lookup)}))

    assert rendered_data(tmp_path)["settings"] == {"absent": "false"}


@pytest.mark.parametrize(
    ("name", "flags", "level"),
    [
        ("{{ .Release.Name }}-{{ .Chart.Name }}", (), ""),
        ("{{ .Release.Name }}-{{ .Chart.Name }}", ("--release-name", "r" * 40), "error"),
        ("{{ .Chart.Name }}-{{ .Chart.Name }}", (), "error"),
    ],
)
def test_a_guessed_release_name_makes_no_name_too_long(name: str, flags: tuple, level: str, tmp_path: Path) -> None:
    service = f"apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec: {{ports: [{{port: 80}}]}}\n"
    write(tmp_path, chart({"templates/a.yaml": service}, name="c" * 40))

    assert "".join(finding.level for finding in check(tmp_path, *flags).findings) == level
