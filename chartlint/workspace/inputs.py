"""What a command line asks for, from which a workspace is opened for each target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from chartlint.model.target import Target
from chartlint.workspace.workspace import Settings, Workspace, open_workspace


@dataclass(frozen=True)
class Inputs:
    paths: tuple[Path, ...]
    stdin: bytes | None
    settings: Settings
    targets: tuple[Target, ...]
    ref: str = ""  # the `--base`

    def workspaces(self) -> Iterator[Workspace]:
        """One at a time, since each holds on to all that it has built."""
        for target in self.targets:
            settings = replace(self.settings, target=target)
            workspace = open_workspace(self.paths, self.stdin, settings)
            if self.ref:
                from chartlint.workspace.base import with_base  # most runs start sooner without it

                workspace = with_base(workspace, self.paths, settings, self.ref)
            yield workspace
