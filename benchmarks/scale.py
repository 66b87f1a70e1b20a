"""Times chartlint, cold, on generated Flux repositories of 200 and 2,000 releases, and takes its memory.

    python -m benchmarks.scale [--chartlint PROGRAM] [RELEASES…]

One cluster has ten releases to a team. Each team has a Kustomization, a namespace and an installer of its own, and each
release renders the chart of `helm create` with values of its own. Memory is the peak sum over all processes, with
shared pages counted once (PSS), so it needs Linux.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

_TEAM = 10
_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[200, 2000], metavar="RELEASES")
    parser.add_argument("--chartlint", default="chartlint", metavar="PROGRAM", help="the install to time")
    arguments = parser.parse_args()
    if not (chartlint := shutil.which(arguments.chartlint)):
        parser.error("it needs chartlint on PATH")
    print("| releases | time | against the first | memory |\n|---|---|---|---|")
    first = 0.0
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as directory:
            generate(Path(directory) / "fleet", size)
            seconds, peak = _measure(Path(chartlint).absolute(), Path(directory), size)
        first = first or seconds
        print(f"| {size:,} | {seconds:.1f} s | {seconds / first:.1f} | {peak >> 10} MiB |", flush=True)


def generate(root: Path, releases: int) -> None:
    (root / "charts").mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    environment = os.environ | {"KUBECONFIG": os.devnull}
    subprocess.run(["helm", "create", "charts/web"], cwd=root, env=environment, check=True, capture_output=True)
    teams = [f"team-{number}" for number in range(releases // _TEAM)]
    spec = {"interval": "1m", "url": "https://git.example.com/fleet"}
    source = _object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system", spec=spec)
    _write(root / "cluster/sync.yaml", source, _kustomization("flux-system", "cluster"))
    _write(root / "cluster/teams.yaml", *(_kustomization(team, f"teams/{team}") for team in teams))
    for team in teams:
        _write(root / f"teams/{team}/rights.yaml", *_permissions(team))
        for number in range(_TEAM):
            _write(root / f"teams/{team}/app-{number}.yaml", _release(team, number))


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


def _release(team: str, number: int) -> dict[str, Any]:
    spec = {
        "interval": "10m",
        "serviceAccountName": "deployer",
        "chart": {"spec": {"chart": "charts/web", "sourceRef": _SOURCE}},
        "dependsOn": [{"name": f"app-{number - 1}"}] if number else [],
        "values": {"image": {"tag": f"{team}-{number}"}},
    }
    return _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", team, f"app-{number}", spec=spec)


def _write(file: Path, *bodies: dict[str, Any]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n---\n".join(json.dumps(body, indent=2) for body in bodies))


def _measure(chartlint: Path, directory: Path, releases: int) -> tuple[float, int]:
    environment = os.environ | {"XDG_CACHE_HOME": str(directory / "cache")}
    command = [str(chartlint), "check", "--offline", "--format=json", f"--output={directory}/report.json"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, cwd=directory / "fleet", env=environment, process_group=0) as run:
        while run.poll() is None:
            peak = max(peak, _kibibytes(run.pid))
            time.sleep(0.5)
    seconds, report = time.perf_counter() - start, json.loads((directory / "report.json").read_text())
    if run.returncode or report["unchecked"] or report["summary"]["releases"] != releases:
        sys.exit(f"error: not all releases passed: {report['summary']} {report['unchecked'] or report['findings'][:1]}")
    return seconds, peak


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
