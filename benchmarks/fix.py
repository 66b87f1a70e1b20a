"""Runs `--fix` on old commits of Flux repositories, and offers the result to an API server with Flux's own CRDs.

    python -m benchmarks.fix CLONES CHECKOUT... [--flux v2.9.4]

CLONES is the folder that scripts/derive_flux.py takes. Each CHECKOUT is a clean work tree, which this changes.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from chartlint.flux.versions import is_flux_group, newest_minor
from chartlint.model.data import leaves
from chartlint.model.semver import Version, parse_version
from chartlint.model.target import Target
from chartlint.model.unknown import is_unknown
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace
from scripts.derive_flux import Clones
from tests.support.cli import git
from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import FluxApis


def fix(root: Path, flux: str) -> str:
    command = [sys.executable, "-m", "chartlint", "check", "--offline", "--fix", "--flux-version", flux, "-j1", root]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False).stderr.strip()


def flux_objects(root: Path, flux: str) -> list[dict[str, Any]]:
    """As kustomize builds them. One that several clusters get alike counts once."""
    settings = Settings(Target(Version(1, 34), flux=parse_version(flux)), offline=True)
    clusters = dict.fromkeys(task.cluster for task in open_workspace([root], None, settings).tasks)
    resources = (
        resource for one in clusters for unit in one.manifests for resource in one.build(unit).release.resources
    )
    return list(
        {repr(resource.body): resource.body for resource in resources if is_flux_group(resource.group)}.values()
    )


def verdicts(server: FluxApis, bodies: list[dict[str, Any]]) -> Counter[str]:
    def verdict(body: dict[str, Any]) -> str:
        # The server's groups are not the usual ones, and it has one namespace.
        rejection = server.rejection_of(body | {"metadata": {"name": body["metadata"]["name"]}})
        if rejection and not rejection.startswith("404") and any(is_unknown(value) for _, value in leaves(body)):
            return f"refused, with values that no file shows: {rejection[:160]}"
        return f"refused: {body['apiVersion']} {body['kind']}: {rejection[:160].strip()}" if rejection else "accepted"

    return Counter(map(verdict, bodies))


def changed_keys(root: Path) -> Counter[str]:
    lines = (line for line in git(root, "diff", "-U0").splitlines() if re.match(r"[-+](?![-+]{2} )", line))
    return Counter(line[0] + line[1:].strip(" -").partition(":")[0] for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--flux", default="v2.9.4")
    arguments = parser.parse_args()
    with ControlPlane() as plane:
        server = FluxApis(plane, newest_minor())
        for crd in Clones(arguments.clones).crds(arguments.flux):
            server.install(crd)
        for root in arguments.checkouts:
            print(f"\n{root.name} at {git(root, 'log', '-1', '--format=%h (%cs)')}")
            before = verdicts(server, flux_objects(root, arguments.flux))
            print(f"before: {before['accepted']} of {before.total()} accepted")
            print(fix(root, arguments.flux))
            print("after:", dict(verdicts(server, flux_objects(root, arguments.flux))))
            print("changed lines:", dict(changed_keys(root)))
            first = git(root, "diff")
            fix(root, arguments.flux)
            print("a second run changes", "nothing" if git(root, "diff") == first else "MORE", flush=True)


if __name__ == "__main__":
    main()
