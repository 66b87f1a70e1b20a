"""Times the hook, warm, on a change to one file in two public repositories.

    python -m benchmarks.hook CORPUS [--chartlint PROGRAM] [--runs N]

Each run stages a change that no run has seen, so the changed release is built anew and the rest comes from the cache.
pre-commit's own start is not counted. Time an ordinary install on an idle machine.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import corpus

# A repository, a file, and a line to add to it.
_CHANGES = (
    ("onedr0p+home-ops", "kubernetes/apps/default/plex/app/helmrelease.yaml", "  maxHistory: {}"),
    ("prometheus-community+helm-charts", "charts/prometheus-node-exporter/values.yaml", "change: {}"),
    ("prometheus-community+helm-charts", "charts/prometheus-blackbox-exporter/values.yaml", "change: {}"),
)


def main() -> None:
    parser = corpus.parser(__doc__)
    parser.add_argument("--chartlint", default="chartlint", metavar="PROGRAM", help="the install to time")
    parser.add_argument("--runs", type=int, default=5, metavar="N")
    arguments = parser.parse_args()
    if not (chartlint := shutil.which(arguments.chartlint)):
        parser.error("it needs chartlint on PATH")
    print(f"| repository | file | median of {arguments.runs} | fastest | slowest |\n|---|---|---|---|---|")
    for name, file, line in _CHANGES:
        with tempfile.TemporaryDirectory() as directory:
            clone = corpus.clone(corpus.checkout(arguments.corpus, name), Path(directory) / "clone")
            original, times = (clone / file).read_text(), []
            for number in range(1 + arguments.runs):
                (clone / file).write_text(f"{original}{line.format(number + 1)}\n")
                subprocess.run(["git", "add", file], cwd=clone, check=True)
                times.append(_hook(Path(chartlint).absolute(), clone, file))
        cells = (f"{each(times[1:]):.2f} s" for each in (statistics.median, min, max))
        print(f"| {name.replace('+', '/')} | `{file}` | {' | '.join(cells)} |")


def _hook(chartlint: Path, clone: Path, file: str) -> float:
    environment = os.environ | {"XDG_CACHE_HOME": str(clone.parent / "cache")}
    start = time.perf_counter()
    run = subprocess.run([chartlint, "hook", "--offline", file], cwd=clone, env=environment, capture_output=True)
    if run.returncode > 1:
        sys.exit(f"error: the hook failed:\n{run.stderr.decode()}")
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
