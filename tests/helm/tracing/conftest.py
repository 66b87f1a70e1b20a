from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Any

import pytest

from chartlint.model.location import Trace
from chartlint.model.pointer import Field, Pointer
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.input import BuildResult
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace


@dataclass(frozen=True)
class Traced:
    built: BuildResult

    def pointer(self, pointer: Pointer) -> Trace:
        return self.built.locate([pointer])[0]

    def field(self, name: str | int, *path: str | int) -> Trace:
        """Of the object with that name, or at that position in the render."""
        resources = self.built.release.resources
        resource = (
            resources[name]
            if isinstance(name, int)
            else next(resource for resource in resources if resource.name == name)
        )
        return self.pointer(Field(resource, path))

    def lines(self, name: str | int, *path: str | int) -> list[str]:
        """The field's place, then its related places."""
        trace = self.field(name, *path)
        return [str(location) for location in (trace.location, *trace.sources)]


@pytest.fixture
def chart(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Traced]:
    """Writes a chart into the working directory and renders it as the release `demo`."""
    monkeypatch.chdir(tmp_path)

    def build(files: dict[str, str | bytes], **settings: Any) -> Traced:
        for name, content in ({"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode()
            (tmp_path / name).write_bytes(data)
        workspace = open_workspace([Path()], None, Settings(Target(Version(1, 34)), "demo", offline=True, **settings))
        return Traced(workspace.tasks[0].input.build())

    return build
