"""Times the hook, warm, on a change to one file in two public repositories.

    python -m benchmarks.hook CORPUS [--chartlint PROGRAM] [--runs N]

Each round stages a change that no run has seen, and runs the hook twice. The second run finds the renders and builds in
the cache, and does all the rest again. pre-commit's own start is not counted. Time an ordinary install on an idle
machine.
"""

import subprocess
import tempfile
from pathlib import Path

from benchmarks import corpus, timing

# A repository, a file, and a line to add to it.
_CHANGES = (
    ("onedr0p+home-ops", "kubernetes/apps/default/plex/app/helmrelease.yaml", "  maxHistory: {}"),
    ("prometheus-community+helm-charts", "charts/prometheus-node-exporter/values.yaml", "change: {}"),
    ("prometheus-community+helm-charts", "charts/prometheus-blackbox-exporter/values.yaml", "change: {}"),
)


def main() -> None:
    parser = corpus.parser(__doc__)
    timing.add_options(parser, runs=5)
    arguments = parser.parse_args()
    print(f"{timing.machine()}, median of {arguments.runs}\n")
    print("| Repository | File | Time | CPU time | Time without renders | CPU time |\n|---|---|---|---|---|---|")
    for name, file, line in _CHANGES:
        with tempfile.TemporaryDirectory() as directory:
            clone = corpus.clone(corpus.checkout(arguments.corpus, name), Path(directory) / "clone")
            original, rounds = (clone / file).read_text(), []
            hook = [[arguments.chartlint, "hook", "--offline", file]]
            for number in range(1 + arguments.runs):
                (clone / file).write_text(f"{original}{line.format(number + 1)}\n")
                subprocess.run(["git", "add", file], cwd=clone, check=True)
                rounds.append([timing.run(hook, clone, clone.parent / "cache", worst=1) for _ in range(2)])
        first, second = map(timing.median, zip(*rounds[1:], strict=True))
        print(f"| {name.replace('+', '/')} | `{file}` | {first} | {second} |", flush=True)


if __name__ == "__main__":
    main()
