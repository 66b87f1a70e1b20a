"""The baseline, and `--only-new`."""

import json

import pytest

from tests.support import argocd, cli, flux
from tests.support.samples import BUDGET, OLD_BUDGET, old_apis

BASELINE = ".chartlint-baseline.json"
OTHER = OLD_BUDGET.replace("web", "other")


def accept(repo, *args):
    result = repo.run("baseline", "--offline", "--jobs=1", *args)
    assert result.code == 0, result.stderr
    return [finding["file"] for finding in json.loads((repo.root / BASELINE).read_text())["findings"]]


def test_an_entry_follows_its_finding_and_hides_no_other(repo):
    assert accept(repo.write({"a.yaml": OLD_BUDGET})) == ["a.yaml"]

    report = repo.write({"a.yaml": f"# moved\n{OTHER}---\n{OLD_BUDGET}"}).check()
    assert (old_apis(report), report.summary.in_baseline) == (["a.yaml:2"], 1)
    assert len(old_apis(repo.check("--no-baseline"))) == 2

    report = repo.write({"a.yaml": None, "b/renamed.yaml": OLD_BUDGET}).check()
    assert (report.code, report.findings, repo.outdated) == (0, [], [])
    assert old_apis(repo.write({"c.yaml": OLD_BUDGET}).check()) == ["c.yaml:1"]


def test_a_finding_that_gets_worse_or_spreads_is_new(repo):
    flux.cluster_set(repo.root, {"apps/a.yaml": flux.release("a"), "charts/web/templates/pdb.yaml": OLD_BUDGET})
    accept(repo, "--kube-version", "1.24")
    assert repo.check("--kube-version", "1.24").findings == []
    assert repo.check("--kube-version", "1.25").code == 1

    accept(repo)
    assert repo.write({"apps/b.yaml": flux.release("b", "other")}).check().of("skew/removed-api")


def test_a_finding_that_spreads_to_another_application_is_new(repo):
    def application(name):
        return {f"apps/{name}.yaml": argocd.application(name, argocd.source("web"))}

    budget = {"templates/pdb.yaml": OLD_BUDGET.replace("name: web", "name: {{ .Release.Name }}")}
    argocd.repository(repo.root, cli.chart(budget, at="web") | application("a"))
    only_new = ("--base", "HEAD", "--only-new")
    assert repo.check(*only_new).findings == []

    assert old_apis(repo.write(application("b")).check(*only_new)) == ["web/templates/pdb.yaml:1"]


def test_an_entry_from_before_the_deployer_was_known_stays_accepted(repo):
    accept(repo.write(cli.chart({"templates/pdb.yaml": OLD_BUDGET}, at="web")))
    old = json.loads((repo.root / BASELINE).read_text()) | {"chartlint": "0.1.0"}
    application = argocd.application("web", argocd.source("web"))
    argocd.repository(repo.root, {BASELINE: json.dumps(old), "app.yaml": application})
    assert repo.check().summary.in_baseline == 1

    accept(repo, "--prune")

    assert json.loads((repo.root / BASELINE).read_text())["findings"][0]["releases"] == ["Application argocd/web"]


@pytest.mark.parametrize(
    ("rule", "kind", "annotations"),
    [
        ("keep/moving-name", "Secret", "{helm.sh/resource-policy: keep}"),
        ("upgrade/moving-name", "Namespace", "{}"),
    ],
)
def test_a_moving_name_is_not_new_when_its_cause_changes(repo, rule, kind, annotations):
    name = "v{{ .Values.tag | default .Chart.AppVersion }}"
    template = f"apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n  annotations: {annotations}\n"
    chart = 'apiVersion: v2\nname: web\nversion: 1.0.0\nappVersion: "1"\n'
    cli.commit(repo.root, {"Chart.yaml": chart, "templates/a.yaml": template})

    report = repo.write({"values.yaml": 'tag: "2"'}).check("--base", "HEAD", "--only-new", "--select", rule)

    assert (report.findings, repo.fixed, report.summary.in_base) == ([], [], 1)


def test_an_entry_counts_as_fixed_only_after_its_rule_ran(repo):
    accept(repo.write({"a.yaml": OLD_BUDGET, "b.yaml": OTHER} | cli.chart({"templates/c.yaml": OLD_BUDGET}, at="c")))
    repo.write({"a.yaml": BUDGET, "b.yaml": None, "c/templates/d.yaml": "{{ nope }}", "e.yaml": OTHER + "  a: b\n"})
    repo.write({"e.yaml": OLD_BUDGET.replace("web", "new")})

    def fixed(*args):
        repo.check(*args)
        return [entry.file for entry in repo.outdated]

    assert (fixed(), fixed("a.yaml"), fixed("a.yaml", "--ignore", "skew")) == (["a.yaml", "b.yaml"], ["a.yaml"], [])
    text = repo.run("check", "--offline").stdout
    assert "\nfixed: a.yaml [skew/removed-api]: " in text
    assert "`chartlint baseline --prune` removes 2 entries" in text
    assert accept(repo, "--prune") == ["c/templates/c.yaml"]
    assert accept(repo, "e.yaml") == ["c/templates/c.yaml", "e.yaml"]


def test_another_release_of_chartlint_may_reword_a_finding(repo):
    accept(repo.write({"a.yaml": OLD_BUDGET}))
    data = json.loads((repo.root / BASELINE).read_text())
    data["findings"][0]["digest"] = "0"
    assert repo.write({BASELINE: json.dumps(data)}).check().code == 1
    assert repo.write({BASELINE: json.dumps(data | {"chartlint": "0.0.1"})}).check().code == 0


def test_only_new_findings_and_fixed_findings_are_shown(repo):
    templates = {f"templates/{name}.yaml": OLD_BUDGET.replace("web", name) for name in ("stays", "fixed", "absent")}
    cli.commit(repo.root, cli.chart(templates, at="web") | {"elsewhere.yaml": OTHER})
    repo.write({"web/templates/stays.yaml": f"# moved\n{templates['templates/stays.yaml']}", "elsewhere.yaml": BUDGET})
    repo.write({"web/templates/fixed.yaml": BUDGET, "web/templates/absent.yaml": None, "web/templates/new.yaml": OTHER})

    report = repo.check("web", "--base", "HEAD", "--only-new", "--select", "skew/removed-api")

    assert (old_apis(report), report.summary.in_base) == (["web/templates/new.yaml:1"], 1)
    assert [(finding.revision, finding.at) for finding in repo.fixed] == [
        ("HEAD", "web/templates/absent.yaml:1"),
        ("HEAD", "web/templates/fixed.yaml:1"),
    ]


def test_a_new_file_does_not_make_the_old_findings_of_its_release_new(repo):
    release = flux.release(valuesFrom=[{"kind": "ConfigMap", "name": "values"}])
    values = flux.config_map("values", **{"values.yaml": "a: 1"})
    flux.cluster_set(
        repo.root, {"apps/web.yaml": flux.joined(release, values), "charts/web/templates/pdb.yaml": OLD_BUDGET}
    )
    repo.write({"apps/web.yaml": release, "apps/values.yaml": values})
    report = repo.check("apps/values.yaml", "--base", "HEAD", "--only-new")
    assert (report.findings, report.summary.in_base, repo.fixed) == ([], 1, [])


def test_raising_the_target_is_a_change_and_adding_the_config_is_not(repo):
    cli.commit(repo.root, {"a.yaml": OLD_BUDGET})
    assert repo.config("target: {kubernetes: 1.30}").check("--base", "HEAD", "--only-new").code == 0
    cli.commit(repo.config("target: {kubernetes: 1.24}").root)
    assert repo.config("target: {kubernetes: 1.25}").check("--base", "HEAD", "--only-new").code == 1


def test_fix_leaves_what_is_accepted_or_suppressed(repo):
    files = {"a.yaml": OLD_BUDGET, "b.yaml": OTHER.replace("v1beta1", "v1beta1 # chartlint: ignore skew -- why")}
    files = {name: text + "  selector: {matchLabels: {a: b}}\n" for name, text in files.items()}
    accept(repo.write(files))
    repo.write({"c.yaml": files["a.yaml"].replace("web", "new")})
    assert repo.run("check", "--offline", "--jobs=1", "--fix", "--kube-version=1.34").code == 0
    assert {name: (repo.root / name).read_text() for name in files} == files
