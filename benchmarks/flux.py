"""Times chartlint on a Flux repository beside that repository's kustomize builds, run one after another.

    python -m benchmarks.flux REPOSITORY [--chartlint PROGRAM] [--runs N]

The builds are the distinct ones that chartlint itself runs, recorded by a wrapper round kustomize and then replayed
with nothing else. So they hold Flux's edits, and no remote base. Time an ordinary install on an idle machine.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

_WRAPPER = """#!/bin/sh
if [ "$1" = build ]; then
  copy=$(mktemp -d {builds}/XXXXXX)
  cp -R "${{3%%/tree*}}/tree" "$copy"
  printf %s "${{3#*/tree}}" >"$copy/folder"
fi
exec {kustomize} "$@"
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--chartlint", default="chartlint", metavar="PROGRAM", help="the install to time")
    parser.add_argument("--runs", type=int, default=3, metavar="N")
    arguments = parser.parse_args()
    chartlint, kustomize = shutil.which(arguments.chartlint), shutil.which("kustomize")
    if not chartlint or not kustomize:
        parser.error("it needs chartlint and kustomize on PATH")
    check = [str(Path(chartlint).absolute()), "check", "--offline", "--format=json", "--fail-on=never"]
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        environment = os.environ | {"XDG_CACHE_HOME": str(home / "cache")}
        recording = environment | {"PATH": f"{_recorder(home, kustomize)}{os.pathsep}{os.environ['PATH']}"}
        report = subprocess.run(check, cwd=arguments.repository, env=recording, capture_output=True, check=True)
        builds = [f"{path}/tree{(path / 'folder').read_text()}" for path in sorted((home / "builds").iterdir())]
        replays = [[kustomize, "build", "--load-restrictor=LoadRestrictionsNone", build] for build in builds]
        rounds = []
        for _ in range(arguments.runs):
            shutil.rmtree(home / "cache")
            jobs = (replays, [check], [check])
            rounds.append([_seconds(commands, arguments.repository, environment) for commands in jobs])
    alone, cold, warm = map(statistics.median, zip(*rounds, strict=True))
    releases = json.loads(report.stdout)["summary"]["releases"]
    print(f"{releases} releases, {len(builds)} builds, load {os.getloadavg()[0]:.1f}, median of {arguments.runs}")
    print(f"builds alone {alone:.2f} s, cold {cold:.2f} s ({cold / alone:.2f} times), warm {warm:.2f} s")


def _recorder(home: Path, kustomize: str) -> Path:
    for name in ("bin", "builds"):
        (home / name).mkdir()
    wrapper = home / "bin" / "kustomize"
    wrapper.write_text(_WRAPPER.format(builds=shlex.quote(str(home / "builds")), kustomize=shlex.quote(kustomize)))
    wrapper.chmod(0o755)
    return wrapper.parent


def _seconds(commands: list[list[str]], directory: Path, environment: dict[str, str]) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=directory, env=environment, capture_output=True, check=False)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
