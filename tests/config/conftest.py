"""These tests make many small runs, so they call the command in this process."""

import json
from pathlib import Path

import pytest

from chartlint.cli.main import chartlint
from chartlint.model.errors import ChartlintError
from tests.support import cli


class Repository:
    def __init__(self, root: Path, capture: pytest.CaptureFixture[str]) -> None:
        self.root, self._capture = root, capture

    def write(self, files: cli.Files) -> "Repository":
        cli.write(self.root, files)
        return self

    def config(self, text: str) -> "Repository":
        return self.write({".chartlint.yaml": f"version: 1\n{text}\n"})

    def run(self, *args: str) -> cli.Run:
        try:
            code = chartlint(args, standalone_mode=False)
        except ChartlintError as error:
            return cli.Run(2, "", str(error))
        return cli.Run(code or 0, *self._capture.readouterr())

    def check(self, *args: str) -> cli.Report:
        result = self.run("check", "--offline", "--jobs=1", "--format=json", *args)
        assert result.code in (0, 1), result.stderr
        report = json.loads(result.stdout, object_hook=lambda fields: cli.Entry(**fields))
        self.suppressed, self.fixed, self.outdated = report.suppressed, report.mended, report.mended_in_baseline
        return cli.Report(result.code, result.stdout, result.stderr, report.findings, report.unchecked, report.summary)


@pytest.fixture
def repo(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]) -> Repository:
    root = tmp_path / "repository"
    root.mkdir()
    cli.git(root, "init", "--quiet", "--initial-branch=main")
    monkeypatch.chdir(root)
    return Repository(root, capsys)
