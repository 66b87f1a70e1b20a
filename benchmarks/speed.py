"""Times chartlint on one small chart, and on 30 bitnami charts beside a plain `helm template` loop and other linters.

    python -m benchmarks.speed CORPUS [--chartlint PROGRAM] [--runs N]

Time an ordinary install (`pip install .`), which is byte-compiled, on an idle machine. "Cold" is an empty cache of
renders. trivy and checkov are timed, offline, if they are on PATH.
The commands take turns, so that a change in the machine's load falls on all of them.
"""

import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import corpus
from chartlint.helm.chart import outline
from chartlint.system.parallel import cores

_CHARTS = 30
_LOOP = f"{_CHARTS} charts, `helm template` loop"
_OTHERS = {
    "trivy": ["config", "--skip-check-update", "--skip-version-check", "--disable-telemetry", "--quiet", "many"],
    "checkov": ["--directory=many", "--framework=helm", "--skip-download", "--quiet", "--compact"],
}


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--chartlint", default="chartlint", metavar="PROGRAM", help="the install to time")
    parser.add_argument("--runs", type=int, default=5, metavar="N")
    arguments = parser.parse_args()
    chartlint, helm = shutil.which(arguments.chartlint), shutil.which("helm")
    if not chartlint or not helm or arguments.runs < 1:
        parser.error("it needs chartlint and helm on PATH, and at least one run")
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        charts = _bitnami_charts(corpus.checkout(arguments.corpus, "bitnami+charts") / "bitnami", home / "many")
        _run([helm, "create", "small"], home)
        jobs = _jobs(str(Path(chartlint).absolute()), helm, home, charts)
        for job in jobs.values():
            job()  # fills the operating system's file cache
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(arguments.runs)]
    version = subprocess.run([helm, "version", "--short"], capture_output=True, text=True, check=True).stdout.strip()
    print(f"{platform.system()} {platform.machine()}, {cores()} cores, load {os.getloadavg()[0]:.1f}, Helm {version}\n")
    print(f"| command | median of {arguments.runs} | fastest | slowest | against the loop |\n|---|---|---|---|---|")
    loop = statistics.median(each[_LOOP] for each in rounds)
    for name in jobs:
        times = [each[name] for each in rounds]
        median = statistics.median(times)
        ratio = f"{median / loop:.2f}" if name.startswith(f"{_CHARTS} ") else ""
        print(f"| {name} | {median:.2f} s | {min(times):.2f} s | {max(times):.2f} s | {ratio} |")


def _bitnami_charts(source: Path, target: Path) -> list[Path]:
    """The first by name whose only dependency is `common`, which is vendored so that plain helm can render them."""
    directories = sorted(file.parent for file in source.glob("*/Chart.yaml"))
    chosen = [
        directory
        for directory in directories
        if [need.name for need in outline(directory, source).dependencies] == ["common"]
    ]
    for chart in chosen[:_CHARTS]:
        shutil.copytree(chart, target / chart.name)
        shutil.copytree(source / "common", target / chart.name / "charts" / "common")
    return sorted(target.iterdir())


def _jobs(chartlint: str, helm: str, home: Path, charts: list[Path]) -> dict[str, Callable[[], float]]:
    target = ["--kube-version", corpus.KUBERNETES]

    def check(path: str, *, cold: bool) -> float:
        if cold:
            shutil.rmtree(home / "cache", ignore_errors=True)
        # Exit 1 only says that it found something.
        return _run([chartlint, "check", path, *target, "--release-name", corpus.RELEASE, "--offline"], home, worst=1)

    def loop(*command: str) -> float:
        return sum(_run([helm, *command, str(chart), *target], home) for chart in charts)

    others = {
        f"{_CHARTS} charts, {name}": partial(_run, [program, *options], home, worst=1)
        for name, options in _OTHERS.items()
        if (program := shutil.which(name))
    }
    return {
        "`chartlint --version`": lambda: _run([chartlint, "--version"], home),
        "the chart of `helm create`, cold": lambda: check("small", cold=True),
        "the chart of `helm create`, warm": lambda: check("small", cold=False),
        _LOOP: lambda: loop("template", corpus.RELEASE),
        f"{_CHARTS} charts, cold": lambda: check("many", cold=True),
        f"{_CHARTS} charts, warm": lambda: check("many", cold=False),
        f"{_CHARTS} charts, `helm lint` loop": lambda: loop("lint"),
        **others,
    }


def _run(command: list[str], home: Path, worst: int = 0) -> float:
    environment = os.environ | {"XDG_CACHE_HOME": str(home / "cache"), "KUBECONFIG": os.devnull}
    start = time.perf_counter()
    run = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if not 0 <= run.returncode <= worst or "Traceback" in run.stderr:
        sys.exit(f"error: {' '.join(command)} failed:\n{run.stderr}")
    return seconds


if __name__ == "__main__":
    main()
