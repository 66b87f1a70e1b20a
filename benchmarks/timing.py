"""Times commands by the clock, and by the CPU time of all their processes, which a busy machine disturbs less."""

import argparse
import os
import platform
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from chartlint.system.parallel import cores


class Timing(NamedTuple):
    seconds: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s | {self.cpu:.2f} s"


class CommandError(SystemExit):
    """Ends the benchmark, unless the command is a peer's."""


def add_options(parser: argparse.ArgumentParser, runs: int) -> None:
    parser.add_argument("--chartlint", default="chartlint", type=program, metavar="PROGRAM", help="the install to time")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=runs, metavar="N")


def program(name: str) -> str:
    return str(Path(shutil.which(name) or sys.exit(f"error: {name} is not on PATH")).absolute())


def run(
    commands: Sequence[Sequence[str]], directory: Path, cache: Path, worst: int = 0, env: Mapping[str, str] = {}
) -> Timing:
    """Runs the commands one after another. `worst` is the highest exit code that is no failure."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "KUBECONFIG": os.devnull, **env}
    start, cpu = time.perf_counter(), cpu_of_children()
    for command in commands:
        done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        if not 0 <= done.returncode <= worst or "Traceback" in done.stderr:
            raise CommandError(f"error: {' '.join(command)} failed:\n{done.stderr}")
    return Timing(time.perf_counter() - start, cpu_of_children() - cpu)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def median(timings: Iterable[Timing]) -> Timing:
    return Timing(*map(statistics.median, zip(*timings, strict=True)))


def machine() -> str:
    return f"{platform.system()} {platform.machine()}, {cores()} cores, load {os.getloadavg()[0]:.1f}"
