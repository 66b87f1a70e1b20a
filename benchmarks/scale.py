"""Times chartlint, cold, on generated Flux repositories of one size and of ten times that, and takes its memory.

    python -m benchmarks.scale [--chartlint PROGRAM] [--objects N] [--releases N] [--clusters N]

N is the smaller size, and 0 leaves that part out. Each team has a Kustomization, a namespace, an installer of its own
and up to ten releases. Each release renders the chart of `helm create` with values of its own. With `--base`, the
change edits that chart, so every release is an upgrade. Memory is the peak sum over all processes, with shared pages
counted once (PSS), so it needs Linux.
"""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks import timing
from benchmarks.timing import Timing

_TEAM = 10
_SIZES = {"objects": 300, "releases": 30, "clusters": 4}
_URL = "https://git.example.com/fleet"
_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
_MORE_OBJECTS = """{{- range until (int .Values.more) }}
---
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "more-{{ . }}"},
  "data": {"key": "{{ $.Chart.Version }}"}}
---
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "more-{{ . }}"}, "spec": {
  "selector": {"matchLabels": {"app": "more-{{ . }}"}},
  "template": {"metadata": {"labels": {"app": "more-{{ . }}"}}, "spec": {"containers": [{"name": "web",
    "image": "web:{{ $.Chart.Version }}", "envFrom": [{"configMapRef": {"name": "more-{{ . }}"}}]}]}}}}
---
{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "more-{{ . }}"}, "spec": {
  "selector": {"app": "more-{{ . }}"}, "ports": [{"port": 80}]}}
{{- end }}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chartlint", default="chartlint", type=timing.program, metavar="PROGRAM")
    for what, size in _SIZES.items():
        parser.add_argument(f"--{what}", type=int, default=size, metavar="N")
    arguments = parser.parse_args()
    print(f"{timing.machine()}\n\n| Size | `--base` | Time | CPU time | Memory |\n|---|---|---|---|---|")
    for what in _SIZES:
        if not (size := getattr(arguments, what)):
            continue
        for has_base in (False, True):
            small, large = (_measure(arguments.chartlint, {what: n}, has_base) for n in (size, 10 * size))
            figures = zip((*small[0], small[1]), (*large[0], large[1]), ("s", "s", "MiB"), strict=True)
            cells = " | ".join(f"{one:.1f} to {ten:.1f} {unit}: {ten / one:.1f}" for one, ten, unit in figures)
            print(f"| {size:,} to {10 * size:,} {what} | {'yes' if has_base else 'no'} | {cells} |", flush=True)


def generate(root: Path, objects: int = 0, releases: int = 1, clusters: int = 1) -> None:
    """Each cluster has that many releases, and each release that many more objects."""
    (root / "charts").mkdir(parents=True)
    timing.run([["helm", "create", "charts/web"]], root, root.parent / "helm")
    (root / "charts/web/templates/more.yaml").write_text(_MORE_OBJECTS)
    for cluster in range(clusters):
        teams = [f"team-{cluster}-{number}" for number in range(-(-releases // _TEAM))]
        _write_cluster(root, f"clusters/{cluster}", teams)
        for index in range(releases):
            team, number = teams[index // _TEAM], index % _TEAM
            settings = {
                "serviceAccountName": "deployer",
                "dependsOn": [{"name": f"app-{number - 1}"}] if number else [],
                "values": {"image": {"tag": f"{team}-{number}"}, "more": objects // 3},
            }
            _write(root / f"teams/{team}/app-{number}.yaml", _release(team, f"app-{number}", "charts/web", settings))
    _commit(root)


def _write_cluster(root: Path, directory: str, teams: Sequence[str]) -> None:
    spec = {"interval": "1m", "url": _URL}
    source = _object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system", spec=spec)
    _write(root / directory / "sync.yaml", source, _kustomization("flux-system", directory))
    _write(root / directory / "teams.yaml", *(_kustomization(team, f"teams/{team}") for team in teams))
    for team in teams:
        _write(root / f"teams/{team}/rights.yaml", *_permissions(team))


def _commit(root: Path) -> None:
    commit = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "commit", "--message=Start"]
    for arguments in (["init"], ["remote", "add", "origin", _URL], ["add", "--all"], commit):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def _object(api_version: str, kind: str, namespace: str, name: str, **fields: Any) -> dict[str, Any]:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _kustomization(name: str, path: str) -> dict[str, Any]:
    spec = {"interval": "10m", "prune": True, "path": path, "sourceRef": _SOURCE}
    return _object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name, spec=spec)


def _permissions(team: str) -> list[dict[str, Any]]:
    group = "rbac.authorization.k8s.io"
    role = {"apiGroup": group, "kind": "ClusterRole", "name": "admin"}
    subjects = [{"kind": "ServiceAccount", "name": "deployer", "namespace": team}]
    return [
        _object("v1", "Namespace", "", team),
        _object("v1", "ServiceAccount", team, "deployer"),
        _object(f"{group}/v1", "RoleBinding", team, "deployer", roleRef=role, subjects=subjects),
    ]


def _release(team: str, name: str, chart: str, settings: dict[str, Any]) -> dict[str, Any]:
    spec = {"interval": "10m", "chart": {"spec": {"chart": chart, "sourceRef": _SOURCE}}, **settings}
    return _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", team, name, spec=spec)


def _write(file: Path, *bodies: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n---\n".join(json.dumps(body, indent=2) for body in bodies))


def _measure(chartlint: str, sizes: dict[str, int], has_base: bool) -> tuple[Timing, float]:
    """The time, and the memory in MiB."""
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        generate(home / "fleet", **sizes)
        command = [chartlint, "check", "--offline", "--format=json", "--max-time=600", f"--output={home}/report.json"]
        if has_base:
            file = home / "fleet/charts/web/Chart.yaml"
            file.write_text(file.read_text().replace("version: 0.1.0", "version: 0.2.0"))
            command.append("--base=HEAD")
        environment = os.environ | {"XDG_CACHE_HOME": str(home / "cache")}
        start, cpu, peak = time.perf_counter(), timing.cpu_of_children(), 0
        with subprocess.Popen(command, cwd=home / "fleet", env=environment, process_group=0) as run:
            while run.poll() is None:
                peak = max(peak, _kibibytes(run.pid))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    run.wait(0.2)
        taken = Timing(time.perf_counter() - start, timing.cpu_of_children() - cpu)
        report = json.loads((home / "report.json").read_text())
    releases = sizes.get("releases") or sizes.get("clusters") or 1
    if run.returncode or report["unchecked"] or report["summary"]["rendered"] != releases:
        sys.exit(f"error: not all releases passed: {report['summary']} {report['unchecked'] or report['findings'][:1]}")
    return taken, peak / 1024


def _kibibytes(pid: int) -> int:
    """Of a process and all in its group."""
    total = 0
    for directory in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(directory.name)) == pid:
                total += sum(map(int, re.findall(r"^Pss: +(\d+)", (directory / "smaps_rollup").read_text(), re.M)))
    return total


if __name__ == "__main__":
    main()
