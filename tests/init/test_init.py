"""`chartlint init`: what it writes, what it only suggests, and what it leaves alone."""

import re
from types import SimpleNamespace

import pytest

from chartlint.documents.reader import read_one
from chartlint.init import stanzas
from tests.support import fleet, flux
from tests.support.argocd import syncing
from tests.support.cli import chart, check, commit, run, write
from tests.support.manual import blocks
from tests.support.samples import OLD_BUDGET, config_map
from tests.support.snapshots import snapshot

CONFIG, BASELINE = ".chartlint.yaml", ".chartlint-baseline.json"
CHART = chart({"templates/pdb.yaml": OLD_BUDGET}, at="charts/web")
FLEET = fleet.cluster("prod", "2.7.0") | fleet.cluster("test", "2.6.4") | {"apps/pdb.yaml": flux.OLD_BUDGET}


def plan(version, name="server"):
    return flux.made("upgrade.cattle.io/v1", "Plan", name, "flux-system", spec={"version": version})


def init(root, *args):
    """What it prints, and the config without its version."""
    result = run(root, "init", "--offline", *args)
    assert (result.code, result.stderr) == (0, "")
    config = read_one((root / CONFIG).read_text()).value
    assert config.pop("version") == 1
    return result.stdout, config


def missing(printed):
    return re.findall(r"^not found: .*?\(--([\w-]+)\)", printed, re.M)


def test_what_is_only_likely_is_suggested_and_not_set(tmp_path):
    hints = {"infra/eks.tf": 'module "eks" {\n  cluster_version = "1.31"\n}\n', ".tool-versions": "helm 3.19.0\n"}
    commit(tmp_path, CHART | hints | {"snapshots/prod.json": snapshot()})

    printed, config = init(tmp_path)

    assert config == {}
    assert missing(printed) == ["snapshot", "kube-version", "helm-version", "deployer"]
    assert "It may be 1.31 in infra/eks.tf:2\n" in printed
    assert "It may be 3.19.0 in .tool-versions:1\n" in printed


def test_flags_fill_in_the_config_at_the_root(tmp_path):
    commit(tmp_path, CHART)
    flags = ["--kube-version=1.24,1.30", "--flux-version=2.7", "--helm-version=3.20", "--deployer=helm"]

    result = run(tmp_path / "charts/web", "init", *flags)

    assert (result.code, missing(result.stdout)) == (0, [])
    assert read_one((tmp_path / CONFIG).read_text()).value == {
        "version": 1,
        "target": {"kubernetes": ["1.24", "1.30"], "flux": "2.7", "helm": "3.20"},
        "deployer": "helm",
    }


def test_each_cluster_gets_its_own_version_and_a_todo_can_be_filled_in(tmp_path):
    commit(tmp_path, FLEET | {"clusters/prod/plans.yaml": flux.joined(plan("v1.31.2-k3s1"), plan("v1.20.0", "talos"))})

    printed, config = init(tmp_path)

    assert config == {"overrides": [{"paths": "clusters/prod", "target": {"kubernetes": "v1.31.2+k3s1"}}]}
    assert "found cluster clusters/test: 0 releases, deployed by Flux; Flux 2.6.4, which has Helm 3.17." in printed
    assert "not found: the version of Kubernetes for clusters/test (" in printed
    _, _, rest = (tmp_path / CONFIG).read_text().partition("\n")
    write(tmp_path, {CONFIG: re.sub("^# ", "", rest, flags=re.M).replace("TODO", "1.30")})
    assert "Kubernetes 1.30 and 1.31.2+k3s1" in run(tmp_path, "check", "--offline", "--select=skew/removed-api").stdout


@pytest.mark.parametrize(
    "files",
    [
        {"apps/plans.yaml": flux.joined(plan("v1.31.2+k3s1"), plan("v1.30.0+k3s1", "agent"))},
        {
            "apps/plan.yaml": plan("v1.31.2+k3s1"),
            "apps/edge.yaml": flux.release(kubeConfig={"secretRef": {"name": "edge"}}),
        },
    ],
    ids=["the plans disagree", "a setting would reach another cluster"],
)
def test_a_version_that_may_not_hold_is_not_set(tmp_path, files):
    printed, config = init(flux.cluster_set(tmp_path, files))

    assert config == {}
    assert re.search(r"It may be .*v1.31.2\+k3s1 in apps/plan", printed)
    assert missing(printed)[:2] == ["kube-version", "flux-version"]


def test_a_snapshot_goes_to_the_cluster_that_it_is_of(tmp_path):
    taken = snapshot(fleet.kustomization("flux-system", "./clusters/test"), minor=33)
    commit(tmp_path, FLEET | {"a.json": taken, "b.json": snapshot()})

    refused = run(tmp_path, "init", "--snapshot", "b.json")
    printed, config = init(tmp_path)

    assert refused.code == 2
    assert "b.json does not show which of the 2 clusters it is of" in refused.stderr
    assert config == {"overrides": [{"paths": "clusters/test", "snapshot": "a.json"}]}
    assert "Kubernetes v1.33.1, from a.json" in printed


def test_a_standalone_charts_versions_do_not_reach_the_clusters(tmp_path):
    commit(tmp_path, FLEET | CHART)
    init(tmp_path)

    assert re.search(
        r'^#   - paths: "charts/web"\n#     target:\n#       kubernetes: TODO.*\n#       helm: TODO',
        (tmp_path / CONFIG).read_text(),
        re.M,
    )
    assert "\n# target:" not in (tmp_path / CONFIG).read_text()


def test_a_named_snapshot_gives_the_version(tmp_path):
    commit(tmp_path / "repository", CHART | {"prod.json": snapshot()})
    outside = run(tmp_path / "repository", "init", "--snapshot", write(tmp_path, {"a.json": snapshot()}) / "a.json")

    printed, config = init(tmp_path / "repository", "--snapshot", "prod.json", "--deployer", "argocd")

    assert (outside.code, config, missing(printed)) == (2, {"snapshot": "prod.json", "deployer": "argocd"}, [])


def test_argo_cd_destinations_are_clusters(tmp_path):
    upgrade = flux.made(
        "tuppr.home-operations.com/v1alpha1", "KubernetesUpgrade", "a", "", spec={"kubernetes": {"version": "v1.33.4"}}
    )
    edge = syncing("edge", destination={"name": "far", "namespace": "shop"})
    commit(tmp_path, syncing() | edge | {"web/a.yaml": config_map(a="b"), "edge/a.yaml": upgrade})

    printed, config = init(tmp_path)

    assert config == {"overrides": [{"paths": "far", "target": {"kubernetes": "v1.33.4"}}]}
    assert "found cluster in-cluster: 0 releases, deployed by Argo CD\n" in printed
    assert missing(printed) == ["kube-version"]


def test_each_helmfile_is_a_cluster_whose_todo_can_be_filled_in(tmp_path):
    helmfile = "releases:\n- {name: web, namespace: shop, chart: ../charts/web}\n"
    commit(tmp_path, CHART | {"prod/helmfile.yaml": helmfile, "test/helmfile.yaml": helmfile})

    assert missing(init(tmp_path)[0]) == ["kube-version", "helm-version"]
    lines = re.sub("^# ", "", (tmp_path / CONFIG).read_text().partition("\n")[2], flags=re.M)
    write(
        tmp_path, {CONFIG: lines.replace("helm: TODO", "helm: 3.19").replace("TODO", "1.29", 1).replace("TODO", "1.30")}
    )
    assert "Kubernetes 1.29 and 1.30" in run(tmp_path, "check", "--offline", "--select=skew/removed-api").stdout


def test_no_file_is_changed(tmp_path):
    own = {
        ".chartlint.yml": "version: 1  # ours\n",
        BASELINE: '{"version": 1, "findings": []}',
        ".pre-commit-config.yaml": blocks("pre-commit", "yaml")[0],
        ".github/workflows/lint.yml": blocks("github", "yaml")[0],
    }
    commit(tmp_path, CHART | own)

    kept, refused = run(tmp_path, "init", "--baseline"), run(tmp_path, "init", "--kube-version=1.30")

    assert (kept.code, kept.stdout.count("stays as it is"), kept.stdout.count("\n")) == (0, 2, 2)
    assert (refused.code, "init does not change it" in refused.stderr) == (2, True)
    assert {name: (tmp_path / name).read_text() for name in own} == own
    assert not (tmp_path / CONFIG).exists()


def test_flags_replace_only_a_config_that_nobody_has_touched(tmp_path):
    commit(tmp_path, CHART)
    init(tmp_path)
    first = (tmp_path / CONFIG).read_text()

    assert run(write(tmp_path, {CONFIG: f"{first}# ours\n"}), "init", "--deployer=flux").code == 2
    assert init(write(tmp_path, {CONFIG: first}), "--deployer=flux")[1] == {"deployer": "flux"}
    assert run(tmp_path, "init", "--kube-version=1.30").code == 2


def test_the_baseline_can_be_added_later(tmp_path):
    commit(tmp_path, CHART)
    init(tmp_path, "--kube-version=1.30")

    assert f"{BASELINE} holds 1 finding\n" in init(tmp_path, "--baseline")[0]
    assert check(tmp_path).findings == []


def test_with_nothing_to_check_it_writes_nothing(tmp_path):
    commit(tmp_path, {"README.md": "Hello"})

    assert run(tmp_path, "init").code == 2
    assert not (tmp_path / CONFIG).exists()


@pytest.mark.parametrize(
    ("url", "action"),
    [("ssh://git@github.com/acme/chartlint.git", "acme/chartlint@abc123"), ("https://example.com/lint", "OWNER/")],
)
def test_the_stanzas_name_the_commit_that_was_installed(tmp_path, monkeypatch, url, action):
    record = f'{{"url": "{url}", "vcs_info": {{"vcs": "git", "commit_id": "abc123"}}}}'
    monkeypatch.setattr(stanzas, "distribution", lambda _: SimpleNamespace(read_text=lambda _: record))

    hook, workflow, *remarks = stanzas.offers(tmp_path)

    assert f"repo: {url}\n    rev: abc123\n" in hook
    assert f"uses: {action}" in workflow
    assert bool(remarks) == ("OWNER" in action)
