"""Writing a tree of files, and running the real `chartlint` command on it.

    write(tmp_path, chart({"templates/pdb.yaml": text}))
    report = check(tmp_path, "--kube-version", "1.34")
    assert report.brief == [("skew/removed-api", "error", "templates/pdb.yaml:1")]

For a change: `commit(tmp_path, before)`, `write(tmp_path, after)`, `check(tmp_path, "--base", "HEAD")`.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace
from typing import Any

from tests.support import warm

Files = Mapping[str, str | bytes | None]

COMMAND = (sys.executable, "-P", "-m", "chartlint")
TIMEOUT = 300  # only against a hang
# Test charts do not raise their versions or list their subcharts. These notes are left out of `Report.findings`,
# unless the arguments name the rule. `Report.of(rule)` always has them, so no test of these rules passes by that.
_INCIDENTAL_NOTES = ("release/chart-not-bumped", "chart/lint-fails")


def write(root: Path, files: Files) -> Path:
    """Bytes are written as they are, and None removes a file.

    Text that opens with a line break is a block of Python source: it loses that break and its common indentation.
    """
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink(missing_ok=True)
            continue
        if isinstance(content, str):
            content = (dedent(content[1:]) if content.startswith("\n") else content).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return root


def chart(files: Files | None = None, at: str = "", **metadata: Any) -> dict[str, str | bytes | None]:
    """`files` in the folder `at`, with a Chart.yaml if they lack one. The chart is named after `at`, else `web`."""
    fields = {"apiVersion": "v2", "name": Path(at).name or "web", "version": "1.0.0"} | metadata
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return {str(Path(at, name)): content for name, content in {"Chart.yaml": text, **(files or {})}.items()}


def git(root: Path, *args: str | Path) -> str:
    """Real git, with none of the developer's settings."""
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(root: Path, files: Files | None = None, message: str = "Change") -> str:
    """Write `files` and commit the whole tree, in a new repository on `main` if there is none. Gives the hash."""
    write(root, files or {})
    if not (root / ".git").exists():
        git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(root, "rev-parse", "HEAD")


@dataclass(frozen=True)
class Run:
    code: int
    stdout: str
    stderr: str


def run(root: Path, *args: str | Path, stdin: str | bytes = b"", env: Mapping[str, str] | None = None) -> Run:
    """`chartlint ARGS` in `root`. A traceback fails the test."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    if env:  # Python itself reads some of it, at its start
        done = subprocess.run(
            [*COMMAND, *args], cwd=root, env={**os.environ, **env}, input=data, capture_output=True, timeout=TIMEOUT
        )
        code, stdout, stderr = done.returncode, done.stdout, done.stderr
    else:
        code, stdout, stderr = warm.run(root, args, data, TIMEOUT)
    result = Run(code, stdout.decode(), stderr.decode(errors="replace"))
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result


class Entry(SimpleNamespace):
    """An object of the JSON report, with its keys as attributes."""

    @property
    def at(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Report(Run):
    findings: list[Entry]  # rule, level, message, file, line, column, label, related, outcome, help, releases
    unchecked: list[Entry]  # subject, reason, remedy
    summary: Entry
    incidental: list[Entry] = field(default_factory=list)

    @property
    def brief(self) -> list[tuple[str, str, str]]:
        return [(finding.rule, finding.level, finding.at) for finding in self.findings]

    def of(self, rule: str) -> list[Entry]:
        """The findings of a rule, or of a family such as `keep/`."""
        found = [finding for finding in self.findings if rule in (finding.rule, finding.rule.partition("/")[0] + "/")]
        return found + [note for note in self.incidental if note.rule == rule]

    def only(self, rule: str) -> Entry:
        assert len(self.of(rule)) == 1, self.stdout
        return self.of(rule)[0]


def check(
    root: Path, *args: str | Path, stdin: str | bytes = b"", env: Mapping[str, str] | None = None, offline: bool = True
) -> Report:
    """`chartlint check --format json --offline ARGS`. Anything but a verdict fails the test: use `run` for exit 2."""
    report = report_of(run(root, "check", "--format", "json", *["--offline"] * offline, *args, stdin=stdin, env=env))
    hidden = {(rule, "note") for rule in _INCIDENTAL_NOTES if rule not in args}
    notes = [finding for finding in report.findings if (finding.rule, finding.level) in hidden]
    return replace(report, findings=[finding for finding in report.findings if finding not in notes], incidental=notes)


def report_of(result: Run) -> Report:
    assert result.code in (0, 1), result.stderr
    report = json.loads(result.stdout, object_hook=lambda fields: Entry(**fields))
    return Report(result.code, result.stdout, result.stderr, report.findings, report.unchecked, report.summary)
