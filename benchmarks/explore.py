"""Explores public charts, and tries each warning with real helm and a real API server.

    python -m benchmarks.explore CORPUS SET [--only TEXT] [--jobs N]

Each chart is explored cold, in a process of its own. A warning is confirmed if the chart passes without the printed
`--set` and fails with it: in `helm template`, or when the server validates the object in a dry run. For a warning
about an upgrade, the chart is installed, and upgraded to a copy with higher versions. No Pod runs, so a warning about
a running Pod is never confirmed. Whether a warning is a bug has to be read.
"""

import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from benchmarks import corpus
from tests.support import programs
from tests.support.control_plane import ControlPlane

_CHARTS = Path(__file__).with_name("explore-charts.yaml")


@dataclass(frozen=True)
class Explored:
    chart: Path
    report: dict[str, Any]
    seconds: float
    cpu_seconds: float


def main() -> int:
    parser = corpus.parser(__doc__)
    sets = YAML(typ="safe").load(_CHARTS)
    parser.add_argument("set", choices=list(sets), help=f"the charts, as listed in {_CHARTS.name}")
    parser.add_argument("--only", default="", metavar="TEXT", help="only charts whose path holds this")
    parser.add_argument("--jobs", default=1, type=int, metavar="N", help="charts at a time")
    arguments = parser.parse_args()
    listed = sets[arguments.set]
    charts = [corpus.checkout(arguments.corpus, name) / path for name, paths in listed.items() for path in paths]
    runs, confirmed = [], []
    with ProcessPoolExecutor(arguments.jobs) as pool:
        results = pool.map(_explore, [chart for chart in charts if arguments.only in str(chart)])
        with ControlPlane() as plane:
            for run in results:
                runs.append(run)
                confirmed += _confirm(run, plane)
    explored = [entry for run in runs for entry in run.report.get("explored", ())]
    if not explored:
        parser.error("no chart was explored")
    reached, branches = (sum(entry[key] for entry in explored) for key in ("reached", "branches"))
    shares = [entry["reached"] / entry["branches"] for entry in explored if entry["branches"]]
    print(f"{len(explored)} of {len(runs)} charts explored; {len(confirmed)} warnings, {sum(confirmed)} confirmed")
    print(f"{reached} of {branches} branches ({reached / branches:.0%}); median chart {statistics.median(shares):.0%}")
    seconds, cpu = statistics.median(run.seconds for run in runs), statistics.median(run.cpu_seconds for run in runs)
    print(f"median time {seconds:.1f} s, CPU {cpu:.1f} s")
    return int(any(run.report["failures"] for run in runs))


def _explore(chart: Path) -> Explored:
    started, used = time.monotonic(), _cpu_seconds()
    report = corpus.check(chart, ["--explore", "--no-cache", "--jobs=1", "."])
    return Explored(chart, report, time.monotonic() - started, _cpu_seconds() - used)


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _confirm(run: Explored, plane: ControlPlane) -> list[bool]:
    """One answer for each warning. A warning with several places counts once."""
    reached = [f"{entry['reached']}/{entry['branches']}" for entry in run.report.get("explored", ())]
    print(run.chart.name, *reached, f"{run.seconds:.1f} s, CPU {run.cpu_seconds:.1f} s", *run.report["failures"])
    firsts = (run.report["findings"][group["findings"][0]] for group in run.report.get("groups", ()))
    warnings = [finding for finding in firsts if "set" in finding]
    answers = []
    for warning in warnings:
        errors = _upgrade_errors if warning["rule"].startswith("upgrade/") else _errors
        new = sorted(errors(run.chart, ["--set", ",".join(warning["set"])], plane) - errors(run.chart, [], plane))
        answers.append(bool(new))
        print(f"    {warning['rule']} {Path(warning['file']).name}:{warning['line']} {warning['message']}")
        print(f"        {'confirmed: ' + new[0] if new else 'NOT CONFIRMED'}")
    sys.stdout.flush()
    return answers


def _errors(chart: Path, sets: list[str], plane: ControlPlane) -> set[str]:
    options = ["--kube-version", corpus.KUBERNETES, "--dry-run=server", *sets]
    rendered = plane.helm(programs.helm("3"), "template", corpus.RELEASE, chart, *options)
    if rendered.returncode:
        return _lines(rendered, "Error")
    created = plane.kubectl("create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=rendered.stdout)
    return _lines(created, "")


def _upgrade_errors(chart: Path, sets: list[str], plane: ControlPlane) -> set[str]:
    helm, where = programs.helm("3"), ["--namespace", plane.new_namespace(), "--no-hooks"]
    if plane.helm(helm, "install", corpus.RELEASE, chart, *where, *sets).returncode:
        return set()
    with TemporaryDirectory() as directory:
        plane.helm(helm, "package", chart, "--version=999.0.0", "--app-version=999.0.0", "--destination", directory)
        upgraded = plane.helm(helm, "upgrade", corpus.RELEASE, *Path(directory).iterdir(), *where, *sets)
    plane.helm(helm, "uninstall", corpus.RELEASE, *where)
    return _lines(upgraded, "Error")


def _lines(done: subprocess.CompletedProcess[str], start: str) -> set[str]:
    """Without the errors that only say that this cluster lacks a CRD or a namespace."""
    lines = {line for line in done.stderr.splitlines() if line.startswith(start)}
    lacking = {line for line in lines if "no matches for kind" in line and not _is_built_in(line)}
    return {
        line for line in lines - lacking if not line.startswith(("Warning", "ensure CRDs")) and "(NotFound)" not in line
    }


def _is_built_in(line: str) -> bool:
    group = line.rpartition('in version "')[2].partition("/")[0]
    return "." not in group or group in ("networking.k8s.io", "rbac.authorization.k8s.io", "apiextensions.k8s.io")


if __name__ == "__main__":
    sys.exit(main())
