"""The rows that a config adds to the tables of references and creators."""

import json

import pytest

from tests.support import cli, flux
from tests.support.policies import web
from tests.support.rbac import thing

DATABASE = thing("example.com/v1", "Database", "orders") | {"spec": {"users": {"reader": {}}, "tier": {"name": "gold"}}}
SYNC = {
    "interval": "5m",
    "path": "cluster",
    "prune": True,
    "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
}
CREATOR = "creators: [{by: example.com/Database, kind: Secret, names: '{metadata.name}-users', %s}]"


def chart_with(*objects):
    return cli.chart({"templates/all.yaml": "\n---\n".join(map(json.dumps, objects))}, at="web")


def reading(secret, key):
    env = [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}]
    return web(pod={"containers": [{"name": "main", "image": "web", "env": env}]})


def rules_of(report):
    return [finding.rule for finding in report.findings if finding.rule.startswith("reference/")]


@pytest.mark.parametrize(
    ("more", "key", "expected"),
    [
        ("keys: [{at: spec.users}]", "writer", ["reference/missing-key"]),
        ("keys: [{at: spec.users}]", "reader", []),
        ("keys: [{at: spec.users, unless: spec.tier.name=gold}]", "writer", []),
        ("keys: [{at: spec.users}], onlyWith: spec.secret", "writer", []),
        ("anyNamespace: true", "writer", []),
    ],
)
def test_the_keys_of_a_created_secret(repo, more, key, expected):
    repo.write(chart_with(DATABASE, reading("orders-users", key))).config(CREATOR % more)

    assert rules_of(repo.check()) == expected


def test_a_new_row_counts_at_once_although_the_render_is_cached(repo):
    repo.write(chart_with(DATABASE, reading("{{ .Release.Name }}-login", "password")))
    assert rules_of(repo.check()) == ["reference/missing-object"]

    repo.config("creators: [{by: example.com/Database, kind: Secret, names: '*-login'}]")

    assert rules_of(repo.check()) == []


def test_a_reference_in_a_flux_cluster(repo):
    sync = flux.made("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", "flux-system", spec=SYNC)
    database = DATABASE | {"metadata": {"name": "orders", "namespace": "default"}}
    objects = {"database": database, "tier": thing("example.com/v1", "Tier", "golde")}
    repo.write(
        {"cluster/sync.yaml": sync} | {f"cluster/{name}.yaml": json.dumps(body) for name, body in objects.items()}
    )
    assert rules_of(repo.check()) == []

    repo.config("references: [{in: example.com/Database, at: spec.tier, kind: Tier, clusterScoped: true}]")
    finding = repo.check("--jobs=2").only("reference/missing-object")

    assert finding.message.startswith("Database orders does not work: nothing creates Tier gold")
    assert finding.help == "did you mean golde?"
