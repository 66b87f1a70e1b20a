"""A cached run must say what a run without the cache says."""

import json
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import pytest

import chartlint
from chartlint.model.catalog import catalog_directory
from chartlint.system.directories import cache_directory
from tests.support import argocd, flux
from tests.support.chart_servers import Server, files_of, package, without_user_settings
from tests.support.chart_servers import run as run_program
from tests.support.cli import TIMEOUT, Files, Run, chart, check, commit, git, run, write
from tests.support.examples import SCALE
from tests.support.samples import BUDGET, OLD_BUDGET, config_map, old_apis

CHECK = ("check", "--offline", "--format=json", "--jobs=2")
POD = """apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: {{ .Values.image }}
"""
IGNORED = "# chartlint: ignore skew/removed-api -- it is known\n"
HELPER = '{{- define "version" }}%s{{ end }}'
NEEDS_LIBRARY = [{"name": "lib", "version": "1.0.0", "repository": "file://../lib"}]
WITH_HELPER = BUDGET.replace("policy/v1", 'policy/{{ include "version" . }}')

# For each file, contents that give different reports. The first is the start, and None is no file.
CHARTS: dict[str, list[str | None]] = {
    "a/templates/pdb.yaml": [BUDGET, OLD_BUDGET, IGNORED + OLD_BUDGET, BUDGET.replace("v1", "v2")],
    "a/templates/more.yaml": [None, OLD_BUDGET.replace("web", "more")],
    "a/.helmignore": ["", "pdb.yaml"],
    "lib/templates/_version.tpl": [HELPER % "v1", HELPER % "v1beta1"],
    "b/templates/pdb.yaml": [WITH_HELPER, WITH_HELPER + "  extra: 1\n"],
    "c/values.yaml": ["image: web", "image: Web!", "image: ["],
    "c/ci/a-values.yaml": ["image: web", "image: Ci!"],
    "c/templates/pod.yaml": [POD, POD.replace("name: web}", "name: <CHARTNAME>}")],
    "linked.txt": [BUDGET, OLD_BUDGET],  # a template links to it
    ".gitignore": ["", "more.yaml"],
    ".chartlint.yaml": [None, "{version: 1, rules: {skew/removed-api: note}}"],
}
FLEET: dict[str, list[str | None]] = {
    # A finding about one release comes from the other's chart.
    "charts/db/templates/map.yaml": [config_map(name, host="db") for name in ("db", "web")],
    "charts/web/templates/map.yaml": [config_map(name, host="web") for name in ("web", "db")],
    "charts/web/templates/pod.yaml": [POD, POD.replace("- name: web", "- name: Web")],
    "base/web.yaml": [flux.release(values={"image": image}) for image in ("${IMAGE}", "Web!", "${OTHER}")],
    "base/db.yaml": [flux.release("db", chart={"chart": f"./charts/{name}"}) for name in ("db", "bd")],
    "apps/prod/more.yaml": [flux.config_map("more"), flux.config_map("web"), flux.OLD_BUDGET],
    "apps/test/more.yaml": [flux.config_map("more"), flux.config_map("web"), flux.OLD_BUDGET, None],
    "clusters/prod/vars.yaml": [flux.config_map("vars", "flux-system", IMAGE=image) for image in ("web", "We!")],
    "clusters/test/vars.yaml": [flux.config_map("vars", "flux-system", IMAGE=image) for image in ("web", "We!")],
    "apps/test/unlisted.yaml": [flux.config_map("unlisted"), ""],
    ".sourceignore": ["", "base/db.yaml"],
}


def project(*namespaces: str) -> str:
    destinations = [{"server": "*", "namespace": namespace} for namespace in namespaces]
    return argocd.made("AppProject", "shop", {"sourceRepos": ["*"], "destinations": destinations})


CHILD = argocd.application("web", argocd.source("charts/web", helm={"valueFiles": ["../../web.yaml"]}), project="shop")
APPLICATIONS: dict[str, list[str | None]] = {
    "charts/apps/templates/web.yaml": [CHILD, CHILD.replace("charts/web", "charts/bew")],
    "charts/web/templates/pod.yaml": [POD, POD.replace("- name: web", "- name: Web")],
    "charts/db/templates/map.yaml": [config_map(name, host="db") for name in ("db", "Db")],
    "web.yaml": ["image: web", "image: Web!"],
    "argocd/project.yaml": [project("shop"), project("shoe")],
    "teams/a/config.json": [json.dumps({"from": path}) for path in ("charts/db", "nowhere")],
    "teams/b/config.json": [json.dumps({"from": "plain"}), None],
    "plain/pdb.yaml": [BUDGET, OLD_BUDGET, None],
}


def helmfile(**settings: object) -> str:
    web = {"name": "web", "chart": "../charts/web", "namespace": "shop", "values": ["web.yaml"]}
    db = {"name": "db", "chart": "../charts/db", "namespace": "shop", "condition": "db.enabled"}
    return flux.yaml({"environments": {"default": {"values": ["state.yaml"]}}, "releases": [web | settings, db]})


def inflating(name: str) -> str:
    entry = {"name": name, "releaseName": "own", "namespace": "own", "valuesFile": "values.yaml"}
    return flux.yaml({"helmGlobals": {"chartHome": "../charts"}, "helmCharts": [entry]})


def k3s_chart(image: str) -> str:
    spec = {"chart": "web", "repo": "https://charts.example.com", "valuesContent": f"image: {image}"}
    return flux.made("helm.cattle.io/v1", "HelmChart", "web", "kube-system", spec=spec)


# helmfile, kustomize and k3s install the same chart.
DECLARED: dict[str, list[str | None]] = {
    "charts/web/templates/pod.yaml": [POD, POD.replace("- name: web", "- name: Web")],
    "charts/db/templates/pdb.yaml": [OLD_BUDGET, BUDGET],
    "prod/helmfile.yaml": [helmfile(), helmfile(set=[{"name": "image", "value": "Set!"}]), helmfile(installed=False)],
    "prod/web.yaml": ["image: web", "image: Web!", None],
    "prod/state.yaml": ["db: {enabled: false}", "db: {enabled: true}"],
    "own/kustomization.yaml": [inflating("web"), inflating("db")],
    "own/values.yaml": ["image: web", "image: [1]"],
    "k3s/web.yaml": [k3s_chart("web"), k3s_chart("K3s!")],
}


def charts(root: Path) -> None:
    write(root, chart(at="a") | chart(at="b", dependencies=NEEDS_LIBRARY) | chart(at="lib", type="library"))
    write(root, chart({"templates/NOTES.txt": ""}, at="c"))
    (root / "c/templates/link.yaml").symlink_to("../../linked.txt")


def fleet(root: Path) -> None:
    write(root, chart(at="charts/web") | chart(at="charts/db"))
    write(root, {"base/kustomization.yaml": "resources: [web.yaml, db.yaml]"})
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    for name in ("prod", "test"):
        write(root, flux.bootstrap(f"clusters/{name}"))
        write(root, {f"clusters/{name}/apps.yaml": flux.kustomization("apps", f"./apps/{name}", postBuild=variables)})
        write(root, {f"apps/{name}/kustomization.yaml": "resources: [../../base, more.yaml]"})


def applications(root: Path) -> None:
    files = [{"git": {"repoURL": argocd.URL, "revision": "HEAD", "files": [{"path": "teams/*/config.json"}]}}]
    generated = argocd.application_set(files, "{{ .path.basename }}", argocd.source("{{ .from }}"), goTemplate=True)
    write(root, {"argocd/root.yaml": argocd.application("root", argocd.source("charts/apps"))})
    write(root, chart(at="charts/apps") | chart(at="charts/web") | chart(at="charts/db"))
    argocd.repository(root, {"argocd/teams.yaml": generated})


def declared(root: Path) -> None:
    write(root, chart({"values.yaml": "image: web"}, at="charts/web") | chart(at="charts/db"))
    write(root, {".chartlint.yaml": "{version: 1, mirrors: [mirror]}"})
    write(root, chart({"templates/pod.yaml": POD}, at="mirror/web"))


def stored_runs() -> dict[Path, int]:
    """The entries of whole runs, each with the file that it is now. A run that is repeated writes none."""
    entries = (cache_directory() / "results").glob("?/*")
    return {path: path.stat().st_ino for path in entries if zlib.decompress(path.read_bytes()).startswith(pickle.PROTO)}


def repeated(root: Path, *arguments: str) -> Run:
    before = stored_runs()
    result = run(root, *arguments)
    assert before and stored_runs() == before
    return result


def edit_in_place(root: Path, files: Files) -> None:
    times = {root / name: (root / name).stat() for name in files if (root / name).exists()}
    write(root, files)
    for path, status in times.items():
        if path.exists():
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("seed", range(SCALE))
@pytest.mark.parametrize(
    ("create", "contents"),
    [(charts, CHARTS), (fleet, FLEET), (applications, APPLICATIONS), (declared, DECLARED)],
    ids=["charts", "fleet", "applications", "declared"],
)
def test_any_sequence_of_edits_gives_the_uncached_report(
    create: Callable[[Path], None], contents: dict[str, list[str | None]], seed: int, tmp_path: Path
) -> None:
    create(tmp_path)
    files = {name: choices[0] for name, choices in contents.items()}
    commit(tmp_path, files)
    chance, reports = random.Random(seed), [run(tmp_path, *CHECK)]
    arguments = (*CHECK, "--base=HEAD") if seed % 4 == 3 else CHECK

    for step, name in enumerate(chance.sample(sorted(contents), len(contents))):
        names = [name, *chance.sample(sorted(contents), chance.random() < 0.2)]
        edits = {name: chance.choice([text for text in contents[name] if text != files[name]]) for name in names}
        edit_in_place(tmp_path, edits)
        if chance.random() < 0.2:
            commit(tmp_path)
        reports.append(run(tmp_path, *arguments))
        # Another command line shares only the renders, which are cached by their content.
        assert reports[-1] == run(tmp_path, *arguments, f"--timeout={100 + step}"), edits
        # An error often hides what a later edit does, so most edits are undone.
        if chance.random() < 0.8:
            edit_in_place(tmp_path, {name: files[name] for name in edits})
            run(tmp_path, *arguments)
        else:
            files |= edits

    assert run(tmp_path, *arguments) == repeated(tmp_path, *arguments) == run(tmp_path, *arguments, "--no-cache")
    assert len(set(reports)) > len(reports) / 3


@pytest.mark.parametrize(
    ("create", "contents", "edited", "reused"),
    [
        (charts, CHARTS, "a/templates/pdb.yaml", {"b", "c", "lib"}),
        (fleet, FLEET, "clusters/test/vars.yaml", {"clusters/prod"}),
    ],
    ids=["charts", "fleet"],
)
def test_an_edit_runs_only_the_tasks_that_it_can_reach(
    create: Callable[[Path], None], contents: dict[str, list[str | None]], edited: str, reused: set[str], tmp_path: Path
) -> None:
    create(tmp_path)
    commit(tmp_path, {name: choices[0] for name, choices in contents.items()})
    run(tmp_path, *CHECK)
    ((path, _),) = stored_runs().items()
    # Mark each result, to see which of them the next report has.
    ((key, (record, output)),) = pickle.loads(zlib.decompress(path.read_bytes())).items()
    for name, stored in record.results.items():
        result = pickle.loads(stored.data)
        result.failures.append(result.cluster or result.subject)
        record.results[name] = stored._replace(data=pickle.dumps(result))
    path.write_bytes(zlib.compress(pickle.dumps({key: (record, output)})))

    write(tmp_path, {edited: contents[edited][1]})

    assert set(json.loads(run(tmp_path, *CHECK).stdout)["failures"]) == reused


def test_an_edit_to_one_release_changes_the_findings_of_another(tmp_path: Path) -> None:
    fleet(tmp_path)
    commit(tmp_path, {name: choices[0] for name, choices in FLEET.items()})
    assert check(tmp_path).brief == []

    write(tmp_path, {"charts/db/templates/map.yaml": config_map("web", host="db")})

    assert ("upgrade/two-owners", "error", "charts/web/templates/map.yaml:4") in check(tmp_path).brief


@pytest.fixture
def broken(tmp_path: Path) -> Path:
    commit(tmp_path / "repository", {"pdb.yaml": OLD_BUDGET})
    return tmp_path / "repository"


def test_an_unchanged_run_repeats_its_reports_and_its_exit_code(broken: Path, tmp_path: Path) -> None:
    arguments = ("check", f"--also=sarif={tmp_path}/out.sarif")
    run(broken, *arguments)  # it creates the file, which the next run finds
    first, sarif = run(broken, *arguments), (tmp_path / "out.sarif").read_text()
    write(tmp_path, {"out.sarif": ""})

    assert repeated(broken, *arguments) == first
    assert (first.code, (tmp_path / "out.sarif").read_text()) == (1, sarif)


def test_an_unchanged_run_imports_no_rule_and_a_changed_table_ends_that(broken: Path, tmp_path: Path) -> None:
    code = shutil.copytree(Path(chartlint.__file__).parent, tmp_path / "code/chartlint")
    shutil.copytree(catalog_directory(), code / "catalog", dirs_exist_ok=True)
    env = {"PYTHONPATH": str(code.parent), "PYTHONPROFILEIMPORTTIME": "1"}

    def imports_rules() -> bool:
        return "chartlint.checks" in run(broken, "check", env=env).stderr

    assert [imports_rules(), imports_rules()] == [True, False]
    with (code / "catalog/facts/flux-versions.json").open("a") as table:
        table.write("\n")
    assert imports_rules()


def test_a_moved_ref_is_seen(broken: Path) -> None:
    arguments = ("check", "--base=main", "--only-new")
    git(broken, "switch", "--quiet", "--create", "change")
    assert run(broken, *arguments).code == repeated(broken, *arguments).code == 0

    git(broken, "branch", "--force", "main", commit(broken, {"pdb.yaml": BUDGET}))
    git(broken, "reset", "--quiet", "HEAD~")
    write(broken, {"pdb.yaml": OLD_BUDGET})
    assert run(broken, *arguments).code == 1
    git(broken, "branch", "--force", "main", "HEAD")
    assert run(broken, *arguments).code == 0


def test_a_file_that_only_the_base_needs_is_seen(tmp_path: Path) -> None:
    """A file with a git filter is known in the base only while the work tree has the same."""
    files = {"web/key.bin": "text", ".gitattributes": "*.bin filter=crypt"}
    commit(tmp_path, chart({"templates/pdb.yaml": BUDGET}, at="web") | files)
    write(tmp_path, {"web/.helmignore": "key.bin", "web/key.bin": "other"})
    assert check(tmp_path, "--base=HEAD").unchecked

    write(tmp_path, {"web/key.bin": "text"})

    assert not check(tmp_path, "--base=HEAD").unchecked


def test_a_baseline_and_a_variable_are_seen(broken: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    assert "\x1b[" not in run(broken, "check").stdout
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[" in run(broken, "check").stdout

    run(broken, "baseline")
    assert run(broken, "check").code == 0


def test_a_mirror_and_the_helm_behind_a_shim_are_seen(
    helm3: Path, helm4: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    needs = [{"name": "db", "version": "1.x", "repository": "https://charts.example.com"}]
    write(tmp_path, chart(at="web", dependencies=needs) | chart({"templates/pdb.yaml": BUDGET}, at="mirror/db"))
    write(tmp_path, {"bin/helm": f'#!/bin/sh\nexec "$(cat {tmp_path}/chosen)" "$@"\n', "chosen": str(helm3)})
    (tmp_path / "bin/helm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    arguments = ("check", "--offline", "--chart-mirror=../mirror")
    assert run(tmp_path / "web", *arguments).code == repeated(tmp_path / "web", *arguments).code == 0

    before = stored_runs()
    write(tmp_path, {"chosen": str(helm4)})
    assert run(tmp_path / "web", *arguments).code == 0
    assert stored_runs() != before
    write(tmp_path, {"mirror/db/templates/pdb.yaml": OLD_BUDGET})
    assert run(tmp_path / "web", *arguments).code == 1


def exit_code_later(root: Path, seconds: int) -> int:
    program = f"import time; now = time.time; time.time = lambda: now() + {seconds}; import chartlint.__main__ as m"
    return subprocess.run([sys.executable, "-c", f"{program}; m.main()", "check"], cwd=root, timeout=TIMEOUT).returncode


def test_a_version_range_is_asked_for_again(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    without_user_settings(monkeypatch, tmp_path / "home")
    served, root = tmp_path / "served", tmp_path / "web"
    package(served, "db", "1.0.0")
    run_program("helm", "repo", "index", served)
    with Server(files_of(served)) as server:
        write(root, chart(dependencies=[{"name": "db", "version": "1.x", "repository": server.url}]))
        assert run(root, "check").code == 0
        assert not stored_runs()  # it has downloaded
        assert run(root, "check").code == repeated(root, "check").code == 0

        assert run(root, "check", "--offline").code == 0

        write(tmp_path / "served-source", {"templates/pdb.yaml": OLD_BUDGET})
        package(served, "db", "1.1.0")
        run_program("helm", "repo", "index", served)
        assert exit_code_later(root, 0) == 0
        assert exit_code_later(root, 3600) == 1
    # What another run has downloaded counts too.
    assert run(root, "check", "--offline").code == 1


@pytest.mark.parametrize("arguments", [("--fix",), ("--diff",), ("-",), ("--no-cache",), ("missing",), ("--help",)])
def test_these_runs_are_not_kept(arguments: tuple[str, ...], broken: Path) -> None:
    run(broken, "check", *arguments, stdin=BUDGET)

    assert not stored_runs()


def test_a_run_that_was_cut_short_is_not_kept(tmp_path: Path) -> None:
    write(tmp_path, chart({"templates/pdb.yaml": OLD_BUDGET}))

    assert run(tmp_path, "check", "--timeout=0.001", "--allow-unchecked").code == 0
    assert not stored_runs()


def test_a_damaged_entry_is_a_miss(broken: Path) -> None:
    check(broken)
    for path in stored_runs():
        path.write_bytes(zlib.compress(zlib.decompress(path.read_bytes())[:-40]))

    assert old_apis(check(broken)) == ["pdb.yaml:1"]


def test_a_run_on_a_chart_does_not_import_the_loaders_of_clusters(tmp_path: Path) -> None:
    imports = run(write(tmp_path, chart()), "check", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr

    assert "chartlint.engine.reuse" in imports
    assert not re.findall(r"chartlint\.(?:kustomize\.builder|workspace\.loaders\.(?:argocd|declared|flux))", imports)
