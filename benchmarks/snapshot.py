"""Times `chartlint snapshot` on a real API server with 3,000 releases, and takes its memory.

    python -m benchmarks.snapshot [RELEASES]

Ten releases share a namespace. Each has a ServiceAccount, a ConfigMap, a Secret, a Service and a Deployment, and two
records with a chart of 200 KB. Then a chart is checked with the snapshot and without it. It needs Linux, and helm.
"""

import argparse
import base64
import gzip
import json
import os
import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from chartlint.documents.reader import read_all
from chartlint.kube.crds import plural_of
from chartlint.live.api import path_of
from tests.support import cli
from tests.support.control_plane import ControlPlane
from tests.support.rbac import thing
from tests.support.records import apps, secret_holding
from tests.support.snapshots import of_release

_TEAM = 10
_MANIFEST = apps(4, settings=50)
_OBJECTS = [document.value for document in read_all(_MANIFEST)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("releases", nargs="?", type=int, default=3000, metavar="RELEASES")
    releases = parser.parse_args().releases
    with tempfile.TemporaryDirectory() as directory:
        root = cli.write(Path(directory), cli.chart({"templates/app.yaml": _MANIFEST}, at="web"))
        print("| command | time | CPU time | memory |\n|---|---|---|---|")
        with ControlPlane(controllers="clusterrole-aggregation") as plane:
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(partial(_add_team, plane, _templates()), range(releases // _TEAM)))
            _measure(root, "snapshot", "--kubeconfig", str(plane.kubeconfig), "--output", "snapshot.json")
        check = ("check", "web", "--offline", "--no-cache", "--namespace", "team-0", "--release-name", "web")
        _measure(root, *check)
        _measure(root, *check, "--snapshot", "snapshot.json")
        text = (root / "snapshot.json").read_text()
    written = json.loads(text)
    assert sum(release["version"] == "1.0.0" for release in written["releases"]) == releases // _TEAM * _TEAM
    print(f"\n{len(written['releases']):,} releases and {len(written['objects']):,} objects in {len(text) >> 10:,} KiB")


def _templates() -> list[dict[str, str]]:
    """They compress about as well as real templates do."""
    choose = random.Random(1).choice
    lines = [f'  {{{{- include "app.helper{number}" . | nindent {number % 12} }}}}\n' for number in range(150)]
    texts = ("".join(choose(lines) for _ in range(110)) for _ in range(30))
    return [
        {"name": f"templates/{number}.yaml", "data": base64.b64encode(text.encode()).decode()}
        for number, text in enumerate(texts)
    ]


def _add_team(plane: ControlPlane, templates: list[dict[str, str]], team: int) -> None:
    def create(body: dict[str, Any], namespace: str = "") -> None:
        plane.request("POST", path_of(body["apiVersion"], plural_of(body["kind"]), namespace), body)

    namespace = f"team-{team}"
    create(thing("v1", "Namespace", namespace))
    for name in (f"release-{number}" for number in range(_TEAM)):
        for body in (*_OBJECTS, thing("v1", "Secret", name) | {"stringData": {"password": name}}):
            create(of_release(body | {"metadata": {"name": name}}, name, namespace), namespace)
        chart = {"metadata": {"name": "app", "version": "1.0.0"}, "templates": templates}
        for revision, status in enumerate(("superseded", "deployed"), 1):
            record = {"name": name, "version": revision, "info": {"status": status}, "manifest": _MANIFEST}
            packed = gzip.compress(json.dumps(record | {"chart": chart}).encode(), 1)
            create(secret_holding(packed, namespace, name, revision, status), namespace)


def _measure(root: Path, *arguments: str) -> None:
    start = time.monotonic()
    with subprocess.Popen([*cli.COMMAND, *arguments], cwd=root, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 0
    title = arguments[0] + " --snapshot" * ("--snapshot" in arguments)
    seconds, cpu = time.monotonic() - start, usage.ru_utime + usage.ru_stime
    print(f"| `{title}` | {seconds:.1f} s | {cpu:.1f} s | {usage.ru_maxrss >> 10} MiB |", flush=True)


if __name__ == "__main__":
    main()
