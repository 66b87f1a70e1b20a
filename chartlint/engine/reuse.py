"""Reuses the results of the tasks that no edit can reach since the last run of the same command."""

import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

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
    is_alone = isinstance(task.input, StandaloneChart) and not (cluster.helm_releases or cluster.standalone_charts)
    return task.input.subject if is_alone else cluster.directories


def _keys(tasks: Sequence[Task], purpose: str) -> Iterator[str]:
    """Every run finds its tasks anew. So a key holds what was found, which the files of any cluster may decide."""
    seen: Counter[str] = Counter()

    @cache
    def of_cluster(cluster: FileCluster) -> str:
        settings = [value for value in vars(cluster).values() if isinstance(value, str | bool | Target)]
        groups = (cluster.manifests, cluster.unlisted, cluster.helm_releases)
        return digest([repr((settings, cluster.directories)), *(digest(map(of_input, group)) for group in groups)])

    known: dict[int, str] = {}

    def of_input(item: Input) -> str:
        if id(item) not in known:
            known[id(item)] = digest(_description(item))
        return known[id(item)]

    for task in tasks:
        key = digest([purpose, of_cluster(task.cluster), of_input(task.input), task.condition])
        seen[key] += 1
        yield f"{key} {seen[key]}"


def _description(item: Input) -> Iterator[str]:
    yield from (type(item).__name__, item.subject, item.variant)
    if isinstance(item, ManifestSet):
        yield repr((sorted(item.files), item.errors, item.unchecked, item.is_complete, item.kind))
        yield json.dumps([resource.body for resource in item.resources], default=repr)
