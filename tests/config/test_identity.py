"""Baselines and fingerprints recognize a finding in another run."""

import json
from dataclasses import replace

import pytest

from chartlint.config.baseline import BaselineEntry
from chartlint.model.finding import Finding, Level
from chartlint.model.location import Location
from chartlint.model.rule import with_condition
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


@pytest.mark.parametrize("program", ["Kubernetes", "Helm", "Flux"])
def test_the_version_of_the_target_is_not_part_of_the_identity(program):
    old, new = (replace(ERROR, message=f"it fails on {program} {version}") for version in ("1.2", "v3.4.5-rc.1"))

    assert old.identity == new.identity
    assert fingerprints([old]) == fingerprints([new])


def test_a_condition_is_not_part_of_the_identity():
    warning = with_condition(ERROR, "if it is deployed")

    assert (warning.level, warning.message) == (Level.WARNING, f"{ERROR.message} (if it is deployed)")
    assert fingerprints([warning]) == fingerprints([ERROR])
    assert BaselineEntry.of(warning).digest == BaselineEntry.of(ERROR).digest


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
