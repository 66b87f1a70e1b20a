import json

import pytest

from tests.support import cli
from tests.support.flux import (
    OLD_BUDGET,
    cluster_set,
    config_map,
    joined,
    kustomization,
    made,
    reasons,
    release,
    source,
)

OUTSIDE = {"substituteFrom": [{"kind": "Secret", "name": "made-by-hand"}]}
ENCRYPTED = "ENC[AES256_GCM,data:aGk=,iv:aGk=,tag:aGk=,type:int]"
SOPS = "sops:\n  mac: ENC[AES256_GCM,data:aGk=,type:str]\n"
DEMANDING = {
    "charts/web/values.schema.json": json.dumps({"properties": {"port": {"type": "integer"}}, "required": ["port"]}),
    "charts/web/templates/service.yaml": """
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          ports:
            - port: {{ required "give a port" .Values.port | int }}
        """,
}
FROM_SECRET = {"kind": "Secret", "name": "values"}


@pytest.mark.parametrize(
    "text",
    [
        release(values={"port": "${PORT}"}, timeout="${TIMEOUT}"),
        release(values={"port": ENCRYPTED}) + SOPS,
        release(valuesFrom=[FROM_SECRET]),
        release(valuesFrom=[FROM_SECRET | {"valuesKey": "port", "targetPath": "port"}]),
        joined(
            made("v1", "Secret", "values", "apps", stringData={"values.yaml": ENCRYPTED}) + SOPS,
            release(valuesFrom=[FROM_SECRET]),
        ),
    ],
    ids=["variable", "encrypted release", "absent Secret", "targetPath", "encrypted Secret"],
)
def test_what_an_unknown_value_could_fix_is_listed_and_not_reported(tmp_path, text):
    files = DEMANDING | {"apps/web.yaml": text}
    report = cli.check(cluster_set(tmp_path, files, postBuild=OUTSIDE, decryption={"provider": "sops"}))
    assert report.findings == []
    assert "HelmRelease apps/web: " in reasons(report)


def test_with_everything_known_the_same_chart_rejects(tmp_path):
    assert cli.check(cluster_set(tmp_path, DEMANDING | {"apps/web.yaml": release()})).only("chart/").level == "error"


def test_an_inline_value_stays_wrong_whatever_a_secret_holds(tmp_path):
    cluster_set(tmp_path, DEMANDING | {"apps/web.yaml": release(valuesFrom=[FROM_SECRET], values={"port": "http"})})
    assert cli.check(tmp_path).only("chart/values-schema").level == "error"


@pytest.mark.parametrize(
    ("spec", "level"),
    [
        ({"values": {"enabled": True, "domain": "${DOMAIN}"}}, "error"),
        ({"values": {"enabled": "${ENABLED}"}}, "warning"),
        ({"valuesFrom": [FROM_SECRET]}, "warning"),
        ({"values": {"enabled": True}, "valuesFrom": [FROM_SECRET]}, "error"),
    ],
    ids=["beside the point", "the switch", "any value", "inline wins"],
)
def test_an_object_is_an_error_only_if_no_unknown_value_can_take_it_away(tmp_path, spec, level):
    files = {"charts/web/templates/old.yaml": "{{ if .Values.enabled }}\n" + OLD_BUDGET + "{{ end }}\n"}
    cluster_set(
        tmp_path,
        files | {"charts/web/values.yaml": "enabled: true", "apps/web.yaml": release(**spec)},
        postBuild=OUTSIDE,
    )
    assert cli.check(tmp_path).only("skew/removed-api").level == level


def test_many_releases_with_one_cause_are_one_entry(tmp_path):
    remote = {"chart": "web", "sourceRef": {"kind": "HelmRepository", "name": "acme"}}
    cli.commit(tmp_path, {f"{number}.yaml": release(f"web-{number}", chart=remote) for number in range(20)})
    report = cli.check(tmp_path)
    assert (report.findings, report.summary.releases, report.summary.rendered) == ([], 20, 0)
    assert 0 < len(report.unchecked) <= 3


def test_a_secret_of_one_name_in_many_namespaces_is_one_line(tmp_path):
    teams = [kustomization(f"team-{n}", "./team", f"team-{n}", postBuild=OUTSIDE) for n in range(8)]
    report = cli.check(cluster_set(tmp_path, {"apps/teams.yaml": joined(*teams), "team/a.yaml": config_map("a")}))
    assert [len(entry.members) for entry in report.unchecked if "made-by-hand" in entry.reason] == [8]


def test_the_marker_of_an_unknown_value_is_never_shown(tmp_path):
    remote = release(namespace="${SPACE}", chart={"sourceRef": {"kind": "HelmRepository", "name": "charts"}}, timeout=1)
    report = cli.check(cluster_set(tmp_path, {"apps/web.yaml": remote}, postBuild=OUTSIDE))
    assert "HelmRelease ${…}/web: " in reasons(report)
    assert report.findings and "chartlint-unknown" not in report.stdout


@pytest.mark.parametrize(("namespace", "rules"), [("${SPACE}", []), ("flux-system", ["chart/invalid-field"])])
def test_what_fills_in_a_kustomization_may_fill_in_its_objects(tmp_path, namespace, rules):
    files = {"ks.yaml": kustomization("app", "./app", namespace), "app/a.yaml": config_map("a", "${SPACE}")}
    cli.commit(tmp_path, files)
    assert [finding.rule for finding in cli.check(tmp_path).findings] == rules


def test_what_a_sparse_checkout_leaves_out_is_neither_missing_nor_removed(tmp_path):
    elsewhere = {"sourceRef": {"kind": "HelmRepository", "name": "charts", "namespace": "flux-system"}, "chart": "web"}
    files = {
        "clusters/prod/data.yaml": kustomization("data", "./data"),
        "data/db.yaml": release("db"),
        "apps/sources/charts.yaml": source("HelmRepository", "charts", "https://charts.example.com"),
        "apps/web.yaml": joined(release(chart=elsewhere), release("local")),
    }
    cluster_set(tmp_path, files)
    cli.git(tmp_path, "sparse-checkout", "set", "--no-cone", "/clusters/", "/apps/web.yaml")

    for flags in [(), ("--base", "HEAD"), ("--base", "HEAD", "--only-new")]:
        report = cli.check(tmp_path, *flags)
        assert (report.findings, report.summary.releases) == ([], 2)
        # The base has the same gap, so it is not new.
        assert ("its path ./data is left out of this sparse checkout" in reasons(report)) is ("--only-new" not in flags)
