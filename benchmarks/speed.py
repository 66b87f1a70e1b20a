"""Times chartlint on one small chart, and on 30 bitnami charts beside a plain `helm template` loop and other linters.

    python -m benchmarks.speed CORPUS [--chartlint PROGRAM] [--runs N] [--no-peers]

Time an ordinary install (`pip install .`), which is byte-compiled, on an idle machine. "Cold" is an empty cache.
The peers are `helm lint`, and those of trivy, checkov, kube-linter and pluto that are on PATH. These run with no
network, by Linux's `unshare`. The commands take turns, so that a change in the load falls on all of them.
"""

import itertools
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import corpus, timing
from benchmarks.timing import Timing
from chartlint.helm.chart import outline

_CHARTS = 30
_LOOP = f"{_CHARTS} charts, a `helm template` loop"
_TARGET = ["--kube-version", corpus.KUBERNETES]
_NO_NETWORK = ["unshare", "--map-root-user", "--net"]
# pluto reads no chart, so it gets the loop's output.
_PIPED = (
    f'set -e; for chart in many/*; do helm template {corpus.RELEASE} "$chart" {shlex.join(_TARGET)}; done >all.yaml'
)
_PLUTO_PASSES = "--ignore-deprecations --ignore-removals --ignore-unavailable-replacements"  # whatever it finds
# Each peer's command, and the highest exit code that only says that it found something.
_PEERS = {
    "trivy": ("trivy config --skip-check-update --skip-version-check --disable-telemetry --quiet many", 0),
    "checkov": ("checkov --directory=many --framework=helm --skip-download --quiet --compact", 1),
    "kube-linter": ("kube-linter lint many", 1),
    "pluto": (f"{_PIPED}; pluto detect all.yaml --target-versions=k8s=v{corpus.KUBERNETES} {_PLUTO_PASSES}", 0),
}


def main() -> None:
    parser = corpus.parser(__doc__)
    timing.add_options(parser, runs=5)
    parser.add_argument("--no-peers", action="store_true", help="time only chartlint and the loop")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        charts = _bitnami_charts(corpus.checkout(arguments.corpus, "bitnami+charts") / "bitnami", home / "many")
        timing.run([["helm", "create", "small"]], home, home / "cache")
        jobs = _jobs(arguments.chartlint, home, charts) | ({} if arguments.no_peers else _peers(home, charts))
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(arguments.runs)]
    version = subprocess.check_output(["helm", "version", "--short"], text=True).strip()
    print(f"{timing.machine()}, Helm {version}, median of {arguments.runs}\n")
    print("| Command | Time | CPU time | Time against the loop | CPU time against the loop |\n|---|---|---|---|---|")
    loop = timing.median(times[_LOOP] for times in rounds)
    for name in jobs:
        median = timing.median(times[name] for times in rounds)
        ratios = f"{median.seconds / loop.seconds:.2f} | {median.cpu / loop.cpu:.2f}"
        print(f"| {name} | {median} | {ratios if name.startswith(f'{_CHARTS} ') else '|'} |")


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


def _jobs(chartlint: str, home: Path, charts: list[Path]) -> dict[str, Callable[[], Timing]]:
    cache, edited = home / "cache", itertools.cycle(charts)

    def check(path: str) -> Timing:
        command = [chartlint, "check", path, *_TARGET, "--release-name", corpus.RELEASE, "--offline"]
        return timing.run([command], home, cache, worst=1)

    def cold(path: str) -> Timing:
        shutil.rmtree(cache, ignore_errors=True)
        return check(path)

    def after_an_edit() -> Timing:
        """Each round edits the next chart."""
        with min(next(edited).glob("templates/**/*.yaml")).open("a") as template:
            template.write("{{/* edited */}}\n")
        return check("many")

    renders = [["helm", "template", corpus.RELEASE, str(chart), *_TARGET] for chart in charts]
    return {
        "`chartlint --version`": partial(timing.run, [[chartlint, "--version"]], home, cache),
        "the chart of `helm create`, cold": partial(cold, "small"),
        "the same, nothing changed": partial(check, "small"),
        _LOOP: partial(timing.run, renders, home, cache),
        f"{_CHARTS} charts, cold": partial(cold, "many"),
        f"{_CHARTS} charts, nothing changed": partial(check, "many"),
        f"{_CHARTS} charts, one template edited": after_an_edit,
    }


def _peers(home: Path, charts: list[Path]) -> dict[str, Callable[[], Timing]]:
    lints = [["helm", "lint", str(chart), *_TARGET] for chart in charts]
    jobs = {f"{_CHARTS} charts, a `helm lint` loop": partial(timing.run, lints, home, home / "peers")}
    for name, (command, worst) in _PEERS.items():
        if shutil.which(name):
            job = partial(timing.run, [[*_NO_NETWORK, "sh", "-c", command]], home, home / "peers", worst)
            try:
                job()
                jobs[f"{_CHARTS} charts, {name}"] = job
            except (timing.CommandError, OSError) as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
    return dict(jobs)


if __name__ == "__main__":
    main()
