"""Baselines and fingerprints recognize a finding in another run."""

import json
from dataclasses import replace

import pytest

from chartlint.config.baseline import BaselineEntry
from chartlint.engine.levels import stating
from chartlint.model.finding import Finding, Level
from chartlint.model.location import Location
from chartlint.report.findings import fingerprints
from tests.support import cli, flux
from tests.support.samples import OLD_BUDGET

BASELINE = ".chartlint-baseline.json"
ERROR = Finding("skew/removed-api", Level.ERROR, "it fails on Kubernetes 1.30", Location("a.yaml"))


def fingerprint(repo, rule, *args):
    """The message and the fingerprint of the rule's only finding."""
    items = json.loads(repo.run("check", "--offline", "--jobs=1", "--format=gitlab", *args).stdout)
    [item] = [item for item in items if item["check_name"] == rule]
    return item["description"], item["fingerprint"]


def assert_same_fingerprint(one, other):
    assert one[0] != other[0], "the messages should differ, or the test proves nothing"
    assert one[1] == other[1]


@pytest.mark.parametrize("about", ["", "PodDisruptionBudget web apiVersion"])
def test_the_message_and_the_level_are_not_part_of_the_identity(about):
    error = replace(ERROR, about=about)
    reworded = replace(error, message="Kubernetes 1.31 rejects it")

    for other in (reworded, stating(error, "if it is deployed")):
        assert other.message != error.message
        assert fingerprints([other]) == fingerprints([error])
        assert BaselineEntry.of(other).digest == BaselineEntry.of(error).digest


def test_a_fingerprint_is_the_same_when_a_rule_changes_its_key():
    assert fingerprints([replace(ERROR, key="one")]) == fingerprints([replace(ERROR, key="other")])


def test_findings_on_a_line_are_told_apart_by_its_text():
    one, other = (replace(ERROR, location=Location("a.yaml", snippet=text)) for text in ("a: 1", "b: 2"))

    assert one.identity != other.identity
    assert fingerprints([one, other])[1:] == fingerprints([other])


def test_a_fingerprint_does_not_depend_on_the_order_of_the_report():
    below = replace(ERROR, location=Location("a.yaml", line=9))
    other_object = replace(ERROR, about="Deployment other apiVersion")
    hashes = fingerprints([ERROR, below, other_object])

    assert len(set(hashes)) == 3
    assert fingerprints([other_object, below, ERROR]) == hashes[::-1]
    assert fingerprints([other_object]) == hashes[2:]


def test_a_fingerprint_is_the_same_on_another_kubernetes(repo):
    repo.write({"a.yaml": OLD_BUDGET})

    assert_same_fingerprint(*(fingerprint(repo, ERROR.rule, f"--kube-version={minor}") for minor in ("1.24", "1.30")))


def test_a_fingerprint_is_the_same_on_another_flux(repo):
    flux.cluster_set(repo.root, {"apps/web.yaml": flux.release().replace("io/v2", "io/v2beta1")})

    assert_same_fingerprint(
        *(fingerprint(repo, "skew/flux-api", f"--flux-version={minor}") for minor in ("2.6", "2.7"))
    )


def test_a_fingerprint_is_the_same_with_another_values_file(repo):
    template = "{{- if .Values.old }}\n" + OLD_BUDGET + "{{- end }}\n"
    repo.write(cli.chart({"templates/pdb.yaml": template, "ci/old-values.yaml": "old: true"}, at="web"))
    with_values_file = fingerprint(repo, ERROR.rule)
    repo.write({"web/values.yaml": "old: true"})

    assert "(with " in with_values_file[0]
    assert_same_fingerprint(with_values_file, fingerprint(repo, ERROR.rule))


def test_a_fingerprint_is_the_same_after_a_cluster_is_added(repo):
    flux.cluster_set(repo.root, {"apps/pdb.yaml": OLD_BUDGET})
    in_one_cluster = fingerprint(repo, ERROR.rule)
    repo.write(flux.bootstrap("clusters/test") | {"clusters/test/apps.yaml": flux.kustomization("apps", "./apps")})
    in_two_clusters = fingerprint(repo, ERROR.rule)

    assert "(in " in in_two_clusters[0]
    assert_same_fingerprint(in_one_cluster, in_two_clusters)


def test_a_reworded_finding_stays_accepted_in_a_file_that_was_moved(repo):
    assert repo.write({"a.yaml": OLD_BUDGET}).run("baseline", "--offline", "--jobs=1").code == 0
    baseline = json.loads((repo.root / BASELINE).read_text()) | {"chartlint": "0.1.0"}
    baseline["findings"][0]["digest"] = "of other words"
    repo.write({BASELINE: json.dumps(baseline), "a.yaml": None, "b.yaml": OLD_BUDGET})

    assert repo.check().findings == []
    assert repo.write({"b.yaml": OLD_BUDGET.replace("web", "other")}).check().code == 1


def test_a_reference_to_another_missing_object_is_new(repo):
    flux.cluster_set(repo.root, {"apps/web.yaml": flux.release(dependsOn=[{"name": "db"}])})
    assert repo.run("baseline", "--offline", "--jobs=1").code == 0
    assert repo.check().findings == []

    repo.write({"apps/web.yaml": flux.release(dependsOn=[{"name": "queue"}])})

    assert "queue" in repo.check().only("release/missing-dependency").message


def test_a_reworded_finding_stays_accepted_if_its_object_has_a_random_name(repo):
    template = OLD_BUDGET.replace("name: web", "name: web-{{ randAlpha 5 | lower }}")
    assert repo.write(cli.chart({"templates/a.yaml": template}, at="web")).run("baseline", "--offline").code == 0
    baseline = json.loads((repo.root / BASELINE).read_text()) | {"chartlint": "0.1.0"}
    for entry in baseline["findings"]:
        entry["digest"] = "of other words"

    assert repo.write({BASELINE: json.dumps(baseline)}).check("--no-cache").findings == []


def dependencies(first, second):
    versions = {"a": first, "b": second}
    lines = "".join(
        f"- name: {name}\n  version: {asked}\n  repository: file://../{name}\n" for name, asked in versions.items()
    )
    files = {"web/Chart.yaml": f"apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n{lines}"}
    return cli.chart(at="a") | cli.chart(at="b") | files


def port(value):
    schema = json.dumps({"properties": {"port": {"type": "integer", "minimum": 10}}})
    return cli.chart({"values.schema.json": schema, "values.yaml": f"port: {value}"}, at="web")


def helm_repository(spec):
    header = "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: a, namespace: a}"
    return {"a.yaml": f"{header}\nspec: {{interval: 1h, {spec}}}\n"}


@pytest.mark.parametrize(
    ("rule", "accepted", "changed"),
    [
        ("chart/broken-dependency", dependencies("2.0.0", "1.0.0"), dependencies("1.0.0", "3.0.0")),
        ("chart/values-schema", port(5), port("abc")),
        (
            "release/source-url",
            helm_repository("url: 'oci://example.com/a'"),
            helm_repository("url: 'https://example.com/a', type: oci"),
        ),
    ],
)
def test_another_problem_in_the_same_place_is_new(repo, rule, accepted, changed):
    assert repo.write(accepted).check().of(rule)
    assert repo.run("baseline", "--offline", "--jobs=1").code == 0
    assert repo.check().findings == []

    assert repo.write(changed).check().of(rule)


def test_the_same_problem_in_another_field_is_new_but_not_in_a_renamed_object(repo):
    config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {}}}\ndata: {{{}: 1}}\n".format
    assert repo.write({"a.yaml": config_map("web-1a2b", "a")}).run("baseline", "--offline", "--jobs=1").code == 0

    assert repo.write({"a.yaml": config_map("web-3c4d", "a")}).check().findings == []
    assert repo.write({"a.yaml": config_map("web-1a2b", "b")}).check().only("chart/wrong-type")


@pytest.mark.parametrize(
    "template",
    [
        '{{ fail (printf "bad password %s" .Values.password) }}',
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {a: '{{ .Values.password }}!'}}",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: {'{{ .Values.password }}!': a}}",
    ],
)
def test_neither_a_baseline_nor_a_fingerprint_depends_on_a_secret(repo, template):
    repo.write(cli.chart({"templates/a.yaml": template}, at="web"))

    def stored(password):
        options = ("--offline", "--jobs=1", f"--set=password={password}")
        assert repo.write({BASELINE: None}).run("baseline", *options).code == 0
        items = json.loads(repo.run("check", "--no-baseline", "--format=gitlab", *options).stdout)
        return json.loads((repo.root / BASELINE).read_text())["findings"], [item["fingerprint"] for item in items]

    entries, hashes = stored("hunter22")

    assert entries
    assert (entries, hashes) == stored("letmein9")
