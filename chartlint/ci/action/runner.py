"""How a step talks to GitHub's runner: through its log and the files that the environment names."""

import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def event() -> tuple[str, Any]:
    """The name and the payload of what started the workflow."""
    return os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def directory() -> Path:
    """It is the same in every run, as a cache needs, and is emptied after each job."""
    path = Path(os.environ["RUNNER_TEMP"], "chartlint")
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def say(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
    sys.stdout.buffer.flush()


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Inside this block, the runner ignores workflow commands in the log."""
    token = secrets.token_hex(16)
    say(f"::stop-commands::{token}")
    try:
        yield
    finally:
        say(f"\n::{token}::")


def set_outputs(values: Mapping[str, object]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items()))


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8", errors="replace") as file:
        file.write(text)
