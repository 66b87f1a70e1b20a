"""No value of a Secret reaches a report, however the Secret is made and wherever the value goes."""

import pytest

from tests.support import cli
from tests.support.flux import cluster_set, config_map, joined, kustomization, made, release, source, yaml
from tests.support.rbac import workload

GENERATORS = {
    "no-key": "- name: a\n  literals:\n  - hunter1\n",
    "twice": "- name: b\n  literals: [a=hunter2, a=hunter3]\n",
    "bad-key": "- name: c\n  literals:\n  - a b=hunter4\n  envs: [c.env]\n",
    "one-line": "- {name: d, literals: [a=hunter5], options: {disableNameSuffixHash: true}}\n",
}


@pytest.mark.parametrize("form", ["text", "sarif"])
def test_generators_and_patches(tmp_path, form):
    files = {"bad-key/c.env": "c/d=hunter6\n"}
    for name, generator in GENERATORS.items():
        files[f"{name}/kustomization.yaml"] = f"namespace: apps\nsecretGenerator:\n{generator}"
        files[f"clusters/prod/{name}.yaml"] = kustomization(name, name)
    files["apps/all.yaml"] = joined(
        release(valuesFrom=[{"kind": "Secret", "name": "d"}]),
        made("v1", "Secret", "e", "apps", stringData={"a": "hunter7${UNSET}"}),
        made("v1", "Secret", "f", "apps", stringData={"a": "${hunter8[@]}"}),
    )
    patch = {"target": {"name": "e"}, "patch": "- {op: add, path: /stringData/pin, value: 98765432}"}
    cluster_set(tmp_path, files, patches=[patch], postBuild={"substitute": {"A": "b"}})
    output = cli.run(tmp_path, "check", "--offline", "--format", form).stdout
    assert "hunter" not in output
    assert "98765432" not in output
    for said in ("not written as key=value", "key a twice", "data.a b", "data.c/d", "no key values", "UNSET", ".pin"):
        assert said in output


def test_a_variable_stays_secret_when_it_is_handed_down(tmp_path):
    handed = {"substitute": {"INNER": "${WORD}"}, "substituteFrom": [{"kind": "ConfigMap", "name": "relay"}]}
    files = {
        "clusters/prod/words.yaml": made(
            "v1", "Secret", "words", "flux-system", stringData={"WORD": "hunter1", "OTHER": "hunter2"}
        ),
        "apps/all.yaml": joined(
            config_map("relay", "flux-system", RELAYED="${OTHER}"),
            kustomization("inner", "./inner", postBuild=handed),
            kustomization("lost", "./${WORD}"),
        ),
        "inner/all.yaml": joined(
            source("HelmRepository", "a", "https://charts.example.com", interval="${INNER}"),
            source("HelmRepository", "b", "https://charts.example.com", interval="${RELAYED}"),
        ),
    }
    report = cli.check(
        cluster_set(tmp_path, files, postBuild={"substituteFrom": [{"kind": "Secret", "name": "words"}]})
    )
    assert [finding.rule for finding in report.findings] == ["release/missing-path", *["release/invalid-spec"] * 2]
    assert "hunter" not in report.stdout


def test_a_variable_that_only_the_base_has_stays_secret(tmp_path):
    def words(word):
        return {"clusters/prod/words.yaml": made("v1", "Secret", "words", "flux-system", stringData={"WORD": word})}

    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = joined(
        made("v1", "PersistentVolumeClaim", "data", "apps", spec=spec | {"storageClassName": "${WORD}"}),
        made("v1", "PersistentVolumeClaim", "of-${WORD}", "apps", spec=spec),
    )
    variables = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
    cluster_set(tmp_path, words("hunter1") | {"apps/all.yaml": claims}, postBuild=variables)
    cli.commit(tmp_path, words("hunter2"))
    report = cli.check(tmp_path, "--base", "HEAD^")
    assert {finding.rule for finding in report.findings} == {"upgrade/immutable-field", "upgrade/data-deleted"}
    assert "hunter" not in report.stdout


def test_the_host_in_a_secret_connection_string_stays_secret(tmp_path):
    words = made("v1", "Secret", "words", "flux-system", stringData={"DSN": "postgres://hunter-db.apps.svc/shop"})
    user = workload("Deployment", "web", "apps", env=[{"name": "DATABASE", "value": "${DSN}"}])
    files = {
        "clusters/prod/words.yaml": words,
        "apps/all.yaml": joined(made("v1", "Namespace", "apps", ""), yaml(user)),
    }
    variables = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
    report = cli.check(cluster_set(tmp_path, files, postBuild=variables))
    assert "nothing creates Service" in report.only("reference/missing-object").message
    assert "hunter" not in report.stdout


def test_render_masks_what_the_syntax_of_a_text_shows(tmp_path):
    settings = config_map("settings", a="app:hunter1@tcp(db)/shop", b="<password>hunter2</password>", c="plain")
    printed = cli.run(cluster_set(tmp_path, {"apps/all.yaml": settings}), "render", "--offline").stdout
    assert "c: plain" in printed
    assert "hunter" not in printed
