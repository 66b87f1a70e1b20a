"""Sources that are not simply the files at their path."""

import pytest

from tests.support import cli
from tests.support.argocd import BAD_PORT, application, dumped, repository, source, values_of, web_chart


def linked(root, files, links):
    cli.write(root, files)
    for name, target in links.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(target)
    return repository(root, {})


def test_a_chart_and_its_values_behind_links(tmp_path):
    files = {**web_chart(), "common/prod.yaml": "a: 1", "common/all.yaml": "b: 2"}
    files["app.yaml"] = application("cart", source("prod", helm={"valueFiles": ["env/prod.yaml", "/all.yaml"]}))
    linked(tmp_path, files, {"prod": "web", "web/env": "../common", "all.yaml": "common/all.yaml"})

    assert values_of(tmp_path) == {"cart": {"a": 1, "b": 2}}


@pytest.mark.parametrize("more", [{}, {"plain/kustomization.yaml": "resources: [web.yaml]"}])
def test_a_linked_manifest_is_reported_once_where_it_is_written(tmp_path, more):
    files = {"app.yaml": application("cart", source("plain")), "common/web.yaml": BAD_PORT, **more}
    linked(tmp_path, files, {"plain/web.yaml": "../common/web.yaml"})

    assert cli.check(tmp_path).brief == [("chart/invalid-field", "error", "common/web.yaml:7")]


def test_a_link_that_leaves_the_repository_is_not_read(tmp_path):
    cli.write(tmp_path, {"outside.yaml": "a: 1"})
    files = {**web_chart(), "app.yaml": application("cart", source("web", helm={"valueFiles": ["/prod.yaml"]}))}

    assert values_of(linked(tmp_path / "repository", files, {"prod.yaml": "../outside.yaml"})).get("cart", {}) == {}


def in_config_map(plugin):
    text = dumped({"kind": "ConfigManagementPlugin", "spec": plugin})
    return dumped({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cmp"}, "data": {"plugin.yaml": text}})


def in_values(plugin):
    return dumped({"configs": {"cmp": {"plugins": {"vault": plugin}}}})


@pytest.mark.parametrize(
    ("holder", "rule", "level"),
    [
        (in_config_map, {"fileName": "./web.*"}, "warning"),
        (in_config_map, {"fileName": "./helmfile.yaml"}, "error"),
        (in_values, {"find": {"glob": "**/web.yaml"}}, "warning"),
        (in_values, {"find": {"glob": "**/Chart.yaml"}}, "error"),
        (in_values, {"find": {"command": ["true"]}}, "warning"),
    ],
)
def test_a_plugin_may_take_over_what_it_discovers(tmp_path, holder, rule, level):
    files = {"app.yaml": application("cart", source("plain")), "plain/web.yaml": BAD_PORT}
    repository(tmp_path, files | {"argocd/cmp.yaml": holder({"discover": rule, "generate": {"command": ["true"]}})})

    assert cli.check(tmp_path).only("chart/invalid-field").level == level


def test_a_placeholder_of_the_vault_plugin_shows_that_one_runs(tmp_path):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "<path:kv/data/a#b>"}}
    repository(tmp_path, {"app.yaml": application("cart", source("plain")), "plain/a.yaml": dumped(secret)})

    assert [finding.level for finding in cli.check(tmp_path).findings] == ["warning"]
