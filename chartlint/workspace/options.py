"""What a command line and the config ask for, from which a workspace is opened for each target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from chartlint.config.versions import in_order
from chartlint.model.target import Target
from chartlint.workspace.cluster import Task
from chartlint.workspace.reach import homes_of, is_excluded
from chartlint.workspace.workspace import Settings, Workspace, open_workspace


@dataclass(frozen=True)
class RunOptions:
    paths: tuple[Path, ...]
    stdin: bytes | None
    settings: Settings
    ref: str = ""  # the `--base`

    def workspaces(self) -> Iterator[Workspace]:
        """One at a time, since each holds on to all that it has built. Each has the tasks that are for its target."""
        usual = self.settings.config.targets()
        # Which charts and clusters the paths reach, and so which targets are needed, shows only once one is open.
        opened = {usual[0]: self._open(usual[0])}
        for target in in_order(each for task in opened[usual[0]].tasks for each in self.targets_of(task)) or usual:
            workspace = opened.pop(target, None) or self._open(target)
            if self.ref:
                from chartlint.workspace.base.history import with_base  # most runs start sooner without it

                workspace = with_base(workspace, self.paths, replace(self.settings, target=target), self.ref)
            yield workspace.with_tasks(task for task in workspace.tasks if target in self.targets_of(task))

    def targets_of(self, task: Task) -> tuple[Target, ...]:
        """None if it is excluded."""
        config = self.settings.config
        return () if is_excluded(task, config.exclude) else config.targets(homes_of(task))

    def _open(self, target: Target) -> Workspace:
        return open_workspace(self.paths, self.stdin, replace(self.settings, target=target))
