"""Times chartlint on a Flux repository: cold, with nothing changed, and after each of its last commits.

    python -m benchmarks.flux REPOSITORY [--chartlint PROGRAM] [--runs N] [--directory PATH]

It works in a clone. With --directory, it also checks that directory alone with an empty cache, and counts the builds.
Time an ordinary install on an idle machine.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from benchmarks import corpus, timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    timing.add_options(parser, runs=5)
    parser.add_argument("--directory", metavar="PATH")
    arguments = parser.parse_args()
    check = [arguments.chartlint, "check", "--offline", "--format=json", "--fail-on=never"]
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        clone, cache = corpus.clone(arguments.repository.resolve(), home / "clone"), home / "cache"
        history = ["git", "rev-list", "--first-parent", "--reverse", f"--max-count={arguments.runs + 1}", "HEAD"]
        changed, unchanged = [], []
        for commit in subprocess.check_output(history, cwd=clone, text=True).split():
            subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
            changed.append(timing.run([check], clone, cache))
            unchanged.append(timing.run([check], clone, cache))
        print(f"{timing.machine()}\n\n| Run | Time | CPU time |\n|---|---|---|")
        print(f"| cold | {changed[0]} |\n| nothing changed, median | {timing.median(unchanged)} |")
        print(f"| after a commit, median of {len(changed) - 1} | {timing.median(changed[1:])} |")
        print(f"| after the slowest of them | {max(changed[1:])} |", flush=True)
        if arguments.directory:
            env = {"PATH": f"{_counter(home)}{os.pathsep}{os.environ['PATH']}"}
            alone = timing.run([[*check, arguments.directory]], clone, home / "empty", env=env)
            print(f"| `{arguments.directory}`, cold: {(home / 'calls').read_text().count('build')} builds | {alone} |")


def _counter(home: Path) -> Path:
    """The directory of a kustomize that logs each call."""
    (home / "bin").mkdir()
    log, kustomize = shlex.quote(str(home / "calls")), shlex.quote(timing.program("kustomize"))
    (home / "bin/kustomize").write_text(f'#!/bin/sh\necho "$1" >>{log}\nexec {kustomize} "$@"\n')
    (home / "bin/kustomize").chmod(0o755)
    return home / "bin"


if __name__ == "__main__":
    main()
