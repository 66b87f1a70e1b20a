"""Installs helm and kustomize for the hook and the Action."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from chartlint.model.errors import ChartlintError
from chartlint.system import programs


def supply(directory: Path, *, offline: bool) -> None:
    """Installs a pinned build of each missing program into `directory`, and adds it to this process's PATH."""
    missing = [name for name in ("helm", "kustomize") if not _is_available(name)]
    if not missing:
        return
    from chartlint.system.install import HELM, KUSTOMIZE, install, is_installed

    for build in (HELM["4"], KUSTOMIZE):
        if build.program not in missing:
            continue
        if not is_installed(build.package, build.version, directory):
            if offline:
                print(f"{build.program} is not installed with --offline; run once without it", file=sys.stderr)
                continue
            print(f"installing {build.program} {build.version} from conda-forge", file=sys.stderr)
        found = install(build.package, build.version, directory)
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(found)])


def supply_for_hook(*, offline: bool) -> None:
    """Only in an environment that pre-commit created for the hook, and that has the extra `tools`."""
    environment = Path(sys.prefix)
    if any(environment.glob(".install_state_v*")) and find_spec("rattler"):
        supply(environment / "tools", offline=offline)


def _is_available(name: str) -> bool:
    try:
        return bool(programs.find(name))
    except ChartlintError:
        return False
