"""Reuses the results of the tasks that no edit can reach since the last run of the same command."""

import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from chartlint.engine.rules import TaskResult
from chartlint.model.target import Target
from chartlint.system import reads
from chartlint.system.cache import digest
from chartlint.system.record import Owner, StoredResult
from chartlint.workspace.cluster import FileCluster, Task
from chartlint.workspace.input import Input
from chartlint.workspace.loaders.chart.standalone import StandaloneChart
from chartlint.workspace.loaders.objects import ManifestSet

RunTasks = Callable[[Sequence[Task]], Iterator[TaskResult]]
_Described = FileCluster | Input | dict[str, Any]
_SETTINGS = (str, bool, Target)


def results_of(tasks: Sequence[Task], run: RunTasks, purpose: str) -> Iterator[TaskResult]:
    """In the order of `tasks`. `run` gets those that have no result yet."""
    if not (record := reads.current):
        yield from run(tasks)
        return
    keys, earlier = list(_keys(tasks, purpose)), record.reusable()
    fresh = run([task for task, key in zip(tasks, keys, strict=True) if key not in earlier])
    for task, key in zip(tasks, keys, strict=True):
        if key in earlier:
            record.results[key] = earlier[key]
            yield pickle.loads(earlier[key].data)
        else:
            result = next(fresh)
            record.results[key] = StoredResult({owner_of(task), task.cluster.directories}, pickle.dumps(result))
            yield result
    yield from fresh  # lets the workers end


def owner_of(task: Task) -> Owner:
    """The tasks of a cluster see each other's renders, so what one of them uses counts for all."""
    cluster = task.cluster
    is_alone = isinstance(task.input, StandaloneChart) and not (cluster.declared_releases or cluster.standalone_charts)
    return task.input.subject if is_alone else cluster.directories


def _keys(tasks: Sequence[Task], purpose: str) -> Iterator[str]:
    """Every run finds its tasks anew. So a key holds what was found, which the files of any cluster may decide."""
    digests, seen = _Digests(), Counter[str]()
    for task in tasks:
        key = digest([purpose, digests.of(task.cluster), digests.of(task.input), task.condition])
        seen[key] += 1
        yield f"{key} {seen[key]}"


class _Digests:
    """Tasks share their cluster, and clusters share many objects, so each is described once."""

    def __init__(self) -> None:
        self._by_id: dict[int, str] = {}

    def of(self, value: _Described) -> str:
        if id(value) not in self._by_id:
            self._by_id[id(value)] = digest(self._description(value))
        return self._by_id[id(value)]

    def _description(self, value: _Described) -> Iterator[str]:
        if isinstance(value, dict):
            yield json.dumps(value, default=repr)
        elif isinstance(value, FileCluster):
            yield repr([value.directories, *(item for item in vars(value).values() if isinstance(item, _SETTINGS))])
            for inputs in (value.manifests, value.unlisted, value.declared_releases):
                yield digest(map(self.of, inputs))
        else:
            yield from (type(value).__name__, value.subject, value.variant)
            if isinstance(value, ManifestSet):
                yield repr((sorted(value.files), value.errors, value.unchecked, value.is_complete, value.kind))
                yield from (self.of(resource.body) for resource in value.resources)
