"""A run on a directory builds only the roots of the clusters that do not use it."""

import os
from pathlib import Path

import pytest

from tests.support.cli import Files, check, commit, write
from tests.support.flux import OLD_BUDGET, URL, bootstrap, config_map, kustomization, source
from tests.support.samples import old_apis

FLEET = {
    **bootstrap("clusters/prod"),
    **bootstrap("clusters/test"),
    "clusters/prod/apps.yaml": kustomization("apps", "./apps/prod"),
    "clusters/test/apps.yaml": kustomization("apps", "./apps/test"),
    "clusters/test/other.yaml": kustomization("other", "./other"),
    "apps/prod/map.yaml": config_map("prod"),
    "apps/test/pdb.yaml": OLD_BUDGET,
    "other/map.yaml": config_map("other"),
}
FROM_A_MAP = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}


def test_builds_all_of_a_cluster_that_uses_it_and_only_the_root_of_another(
    kustomize: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write(tmp_path, {"bin/kustomize": f'#!/bin/sh\necho "${{3#*/tree/}}" >>{tmp_path}/built\nexec {kustomize} "$@"\n'})
    (tmp_path / "bin/kustomize").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    commit(tmp_path / "fleet", FLEET)

    report = check(tmp_path / "fleet", "apps/test", "--no-cache")

    assert (old_apis(report), report.unchecked) == (["apps/test/pdb.yaml:1"], [])
    assert set((tmp_path / "built").read_text().split()) == {"clusters/prod", "clusters/test", "apps/test", "other"}


@pytest.mark.parametrize(
    "files",
    [
        {"apps/prod/kustomization.yaml": "resources: [../test/pdb.yaml]"},
        {"apps/prod/more.yaml": kustomization("more", "./apps/test")},
        {
            "apps/prod/vars.yaml": config_map("vars", "flux-system", NAME="test"),
            "clusters/prod/outer.yaml": kustomization("outer", "./outer", postBuild=FROM_A_MAP),
            "outer/inner.yaml": kustomization("inner", "./apps/${NAME}"),
        },
        {
            "apps/prod/source.yaml": source("GitRepository", "own", URL),
            "clusters/prod/more.yaml": kustomization(
                "more", "./apps/test", sourceRef={"kind": "GitRepository", "name": "own"}
            ),
        },
    ],
    ids=["a base", "a Kustomization", "a variable", "a source"],
)
def test_finds_each_way_from_a_cluster_to_it(files: Files, tmp_path: Path) -> None:
    commit(tmp_path, FLEET | dict(files))

    assert check(tmp_path, "apps/test").only("skew/removed-api").clusters == ["clusters/prod", "clusters/test"]
