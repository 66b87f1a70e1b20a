"""The options from the command line and the config. A workspace is opened from them for each target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from chartlint.config.versions import in_order
from chartlint.model.target import Target
from chartlint.workspace.cluster import Task
from chartlint.workspace.task_paths import config_paths_of, is_excluded
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import Workspace, open_workspace


@dataclass(frozen=True)
class RunOptions:
    paths: tuple[Path, ...]
    stdin: bytes | None
    settings: Settings
    ref: str = ""  # the `--base`

    def workspaces(self) -> Iterator[Workspace]:
        """Yields a workspace for each target, one at a time, because each keeps all its builds in memory."""
        defaults = self.settings.config.targets()
        # The needed targets depend on the selected charts and clusters, which are known only in an open workspace.
        opened = {defaults[0]: self._open(defaults[0])}
        needed = in_order(target for task in opened[defaults[0]].tasks for target in self.targets_of(task))
        for target in needed or defaults:
            workspace = opened.pop(target, None) or self._open(target)
            if self.ref:
                from chartlint.workspace.base.history import with_base  # imported late, for a faster start

                workspace = with_base(workspace, self.paths, replace(self.settings, target=target), self.ref)
            yield workspace.with_tasks(task for task in workspace.tasks if target in self.targets_of(task))

    def targets_of(self, task: Task) -> tuple[Target, ...]:
        """The targets to check the task against. Empty if the config excludes the task."""
        config = self.settings.config
        return () if is_excluded(task, config.exclude) else config.targets(config_paths_of(task))

    def _open(self, target: Target) -> Workspace:
        return open_workspace(self.paths, self.stdin, replace(self.settings, target=target))
