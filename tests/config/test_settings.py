"""What each key of `.chartlint.yaml` does."""

import click
import pytest

from tests.support import cli, flux
from tests.support.samples import OLD_BUDGET, config_map, old_apis

REMOVED = "skew/removed-api"
SWITCHED = cli.chart({"templates/pdb.yaml": "{{- if .Values.old }}\n" + OLD_BUDGET + "{{- end }}\n"}, at="charts/web")
WIDGETS = """
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      names: {kind: Widget, plural: widgets}
      scope: Namespaced
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, required: [size]}}}}
    """


def two_clusters(repo):
    apps = {f"clusters/{name}/apps.yaml": flux.kustomization("apps", "./apps") for name in ("prod", "staging")}
    flux.cluster_set(repo.root, apps | flux.bootstrap("clusters/staging") | {"apps/old.yaml": flux.OLD_BUDGET})
    return repo.write({"apps/web.yaml": flux.release()})


def test_a_version_is_read_as_written_and_a_flag_beats_it(repo):
    repo.write({"pdb.yaml": OLD_BUDGET}).config("target: {kubernetes: 1.20}")
    report = repo.check()
    assert (report.code, report.summary.kube_version, report.summary.kube_version_assumed) == (0, "v1.20.0", False)
    assert repo.check("--kube-version", "1.30").brief == [(REMOVED, "error", "pdb.yaml:1")]


def test_each_cluster_has_its_own_target(repo):
    two_clusters(repo).config(
        "target: {kubernetes: 1.20}\noverrides: [{paths: clusters/staging, target: {kubernetes: [1.26, 1.27]}}]"
    )
    report = repo.check()
    [finding] = [finding for finding in report.of(REMOVED) if finding.level == "error"]
    assert finding.message.endswith("(in clusters/staging)")
    assert [target.kube_version for target in finding.targets] == ["1.26", "1.27"]
    assert (report.summary.releases, report.summary.rendered) == (2, 2)
    assert [target.kube_version for target in repo.check("clusters/prod").summary.targets] == ["1.20"]
    assert repo.check("--kube-version", "1.20").code == 0
    assert repo.run("render", "--offline", "-j1").stdout.count("kind: ConfigMap") == 2


def test_a_cluster_that_is_not_bootstrapped_goes_by_its_directory_too(repo):
    own = flux.joined(flux.source("GitRepository", "flux-system", flux.URL), flux.kustomization("apps", "./apps"))
    repo.write({f"clusters/{name}/apps.yaml": own for name in ("prod", "staging")} | {"apps/a.yaml": flux.OLD_BUDGET})
    repo.config("overrides: [{paths: clusters/prod, target: {kubernetes: 1.24}}]")
    assert {finding.level: finding.message.rpartition(" (")[2] for finding in repo.check().of(REMOVED)} == {
        "warning": "in prod)",
        "error": "in staging)",
    }
    assert [finding.level for finding in repo.config("exclude: clusters/staging").check().of(REMOVED)] == ["error"]


def test_an_override_that_is_never_tried_is_said(repo):
    flux.cluster_set(repo.root, {"apps/web.yaml": flux.release()})
    repo.config("overrides:\n- {paths: prd, target: {flux: 2.7}}\n- {paths: charts/web, values: {a: a.yaml}}")
    assert [(entry.subject, entry.reason.partition(":")[0]) for entry in repo.check().unchecked] == [
        ("the override at .chartlint.yaml:3", "its target is not tried"),
        ("the override at .chartlint.yaml:4", "its values sets are not tried"),
    ]
    assert repo.check("apps").unchecked == []


def test_each_chart_has_its_own_target_and_a_later_override_wins(repo):
    for name in ("a", "b", "c"):
        repo.write(cli.chart({"templates/pdb.yaml": OLD_BUDGET}, at=f"charts/{name}"))
    repo.config("""
overrides:
  - {paths: charts/*, target: {kubernetes: 1.24}}
  - {paths: ./charts/b/, target: {kubernetes: 1.30}}""")
    assert [finding.level for finding in repo.check().findings] == ["error", "warning", "warning"]


def test_levels_by_rule_family_and_path(repo):
    repo.write({f"{name}/pdb.yaml": OLD_BUDGET for name in ("a", "b", "c", "d")}).config("""
rules: {skew: off}
overrides:
  - {paths: [a, b], rules: {skew: note, skew/removed-api: warning}}
  - {paths: b/pdb.yaml, rules: {skew: note}}
  - {paths: c, rules: {skew/removed-api: on}}""")
    assert [(finding.level, finding.file[0]) for finding in repo.check().findings] == [
        ("error", "c"),
        ("warning", "a"),
        ("note", "b"),
    ]


def test_a_level_for_one_cluster(repo):
    two_clusters(repo).config("overrides: [{paths: clusters/prod, rules: {skew: off}}]")
    assert repo.check().only(REMOVED).message.endswith("(in clusters/staging)")


def test_select_and_ignore(repo):
    repo.write({"pdb.yaml": OLD_BUDGET})
    assert repo.check("--select", "keep,rbac/*").findings == []
    assert repo.check("--ignore", "skew").findings == []
    assert old_apis(repo.check("--ignore", "skew", "--select", REMOVED)) == ["pdb.yaml:1"]
    with pytest.raises(click.BadParameter, match="no rule skew/removed-apis; did you mean skew/removed-api"):
        repo.check("--select", "skew/removed-apis")


def test_what_is_excluded_gets_no_findings_and_is_still_seen(repo):
    repo.write(cli.chart({"templates/x.yaml": "{{ fail"}, at="examples/broken") | {"vendor/crd.yaml": WIDGETS})
    repo.write({"vendor/pdb.yaml": OLD_BUDGET, "widget.yaml": flux.made("example.com/v1", "Widget", "w", "", spec={})})
    report = repo.config("exclude: [examples/, 'vendor/*']").check()
    assert ([finding.file for finding in report.findings], report.unchecked) == (["widget.yaml"], [])
    assert repo.check("examples", "--allow-unchecked").unchecked[0].remedy == "see `exclude` in the config"


def test_each_values_set_is_a_render(repo):
    repo.write(SWITCHED | {"env/prod.yaml": "old: true\n", "charts/web/small.yaml": "old: false\n"})
    repo.config("overrides: [{paths: charts/web, values: {prod: [small.yaml, ../../env/prod.yaml], s: small.yaml}}]")
    assert repo.check().only(REMOVED).message.endswith("(with prod)")
    assert repo.check("--set", "old=false").of(REMOVED) == []


def test_the_default_set_stands_in_for_the_plain_render(repo):
    repo.write(cli.chart({"templates/a.yaml": config_map(a="{{ .Values.db.host }}"), "own.yaml": "db: {host: x}"}))
    report = repo.config("overrides: [{paths: ., values: {default: own.yaml}}]").check()
    assert (report.findings, report.unchecked, report.summary.rendered) == ([], [], 1)


def test_a_values_set_is_checked_against_its_earlier_self(repo):
    claim = flux.made("v1", "PersistentVolumeClaim", "data", "", spec={"accessModes": ["MODE"]})
    claim = claim.replace("MODE", "{{ .Values.mode }}") + "  resources: {requests: {storage: 1Gi}}\n"
    repo.config("overrides: [{paths: ., values: {prod: prod.yaml}}]")
    modes = dict.fromkeys(["values.yaml", "prod.yaml"], "mode: ReadWriteOnce")
    cli.commit(repo.root, cli.chart({"templates/claim.yaml": claim} | modes))
    report = repo.write({"prod.yaml": "mode: ReadWriteMany"}).check("--base", "HEAD")
    assert report.only("upgrade/immutable-field").message.endswith("(with prod)")


@pytest.mark.parametrize(("file", "reason"), [("../../../out.yaml", "outside the repository"), ("no.yaml", "has no")])
def test_a_values_file_that_cannot_be_had_is_said(repo, file, reason):
    repo.write(SWITCHED | {"../out.yaml": "old: true"})
    report = repo.config(f"overrides: [{{paths: charts/web, values: {{prod: {file}}}}}]").check("--allow-unchecked")
    assert report.of(REMOVED) == []
    assert reason in flux.reasons(report)


def test_a_values_set_cannot_show_a_chart_an_ignored_file(repo):
    repo.write(cli.chart({"templates/a.yaml": "{{ fail (toJson .Values) }}"}, at="web"))
    repo.write({".gitignore": "local.yaml", "local.yaml": "note: canary-7Qx9"})
    report = repo.config("overrides: [{paths: web, values: {default: ../local.yaml}}]").check("--allow-unchecked")
    assert "git ignores the values file ../local.yaml" in flux.reasons(report)
    assert "canary" not in report.stdout


@pytest.mark.parametrize("layout", ["chart", "flux"])
def test_the_cluster_has_the_crds_and_apis_of_the_config(repo, layout):
    widget = flux.made("example.com/v1", "Widget", "w", "apps", spec={})
    guarded = '{{- if .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}\n' + OLD_BUDGET + "{{- end }}"
    repo.write(cli.chart({"templates/w.yaml": widget, "templates/pdb.yaml": guarded}, at="charts/web"))
    if layout == "flux":
        flux.cluster_set(repo.root, {"apps/web.yaml": flux.release()})
    repo.write({".gitignore": "dump/", "dump/widgets.yaml": WIDGETS})
    assert repo.check().code == 0
    report = repo.config("crds: dump\napis: monitoring.coreos.com/v1/ServiceMonitor").check("--namespace=apps")
    assert [(finding.rule, finding.level) for finding in report.findings] == [
        (REMOVED, "error"),
        ("skew/custom-resource", "error"),
    ]


def test_a_mirror(repo):
    needs = [{"name": "db", "version": "1.0.0", "repository": "https://charts.example.com"}]
    repo.write(cli.chart(at="web", dependencies=needs) | cli.chart({"templates/pdb.yaml": OLD_BUDGET}, at="vendor/db"))
    assert repo.config("mirrors: vendor").check().only(REMOVED).releases == ["web"]


def test_a_program_that_needs_an_api(repo):
    pod = {"spec": {"containers": [{"name": "a", "image": "example.com/acme/scaler:1.9.0"}]}}
    repo.write({"a.yaml": flux.made("apps/v1", "Deployment", "scaler", "", spec={"template": pod})}).config("""
consumers:
  - name: the scaler
    image: {name: acme/scaler, before: 1.10}
    needs: [{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, stored: false}]""")
    assert repo.check().only("skew/api-consumer").message.startswith("the scaler in Deployment scaler needs")


def test_a_named_config_and_one_found_from_below(repo, monkeypatch):
    repo.write({"a/pdb.yaml": OLD_BUDGET, "../own.yaml": "version: 1\nrules: {skew: note}"}).config("exclude: /a")
    monkeypatch.chdir("a")
    assert repo.check("--allow-unchecked").findings == []
    assert repo.check("--config", "../../own.yaml").brief == [(REMOVED, "note", "a/pdb.yaml:1")]


def test_the_shell_completes_rules(repo):
    words = {"COMP_WORDS": "chartlint check --select skew,keep/mov", "COMP_CWORD": "3"}
    result = cli.run(repo.root, env={"_CHARTLINT_COMPLETE": "bash_complete"} | words)
    assert result.stdout == "plain,skew,keep/moving-name\n"
    assert "_CHARTLINT_COMPLETE=zsh_complete" in repo.run("completion", "zsh").stdout
