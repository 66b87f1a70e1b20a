"""Running other programs."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from chartlint.model.errors import ChartlintError


class TimeLimitError(Exception):
    pass


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    stdout: bytes
    stderr: str


def run(command: Sequence[str | Path], environment: Mapping[str, str], seconds: float) -> Outcome:
    """Run a program with no input. One that outlasts `seconds` is killed."""
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise TimeLimitError(f"{Path(command[0]).name} did not finish within {seconds:g} s") from None
    except OSError as error:
        raise ChartlintError(f"cannot run {command[0]}: {error.strerror}") from None
    return Outcome(done.returncode == 0, done.stdout, done.stderr.decode(errors="replace"))
