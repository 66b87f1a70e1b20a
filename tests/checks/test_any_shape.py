"""Any field of any object may be missing, null or of the wrong type, and no rule crashes on it."""

import random
from contextlib import contextmanager

import pytest

from chartlint.checks import built_in_rules
from chartlint.cli.check import check
from chartlint.engine import run
from chartlint.model.data import children
from chartlint.model.rule import ObjectRule
from chartlint.model.unknown import UNKNOWN
from tests.support import pages

MISSING = object()
SHAPES = (MISSING, None, "", "text", UNKNOWN, 0, -1, 1.5, True, [], [None], ["text"], [[]], [{}], {}, {"a": None})
MUTATIONS = 12


def slots(value):
    for key, child in children(value):
        yield value, key
        yield from slots(child)


@contextmanager
def changed(holder, key, shape):
    saved = holder.copy()
    if shape is MISSING:
        del holder[key]
    else:
        holder[key] = shape
    try:
        yield
    finally:
        holder.clear()
        holder.update(saved) if isinstance(holder, dict) else holder.extend(saved)


def tasks_of(example, root, monkeypatch):
    """Those that the example's own command would check."""
    tasks = []
    run_rules = run.run_rules
    monkeypatch.setattr(run, "run_rules", lambda _, task, *rest: tasks.append(task) or run_rules((), task, *rest))
    monkeypatch.chdir(example.write(root))
    check([*example.arguments, "--offline", "--jobs=1"], standalone_mode=False)
    return [(task.cluster, task.cluster.build(task.input).release) for task in tasks]


def check_all(releases):
    for cluster, release in releases:
        for rule in (rule for rule in built_in_rules() if rule.needs <= release.available):
            for subject in release.resources if isinstance(rule, ObjectRule) else [release]:
                list(rule.check(subject, cluster))


@pytest.mark.parametrize("rule", pages.rules_on_files())
def test_no_rule_crashes_on_a_mangled_example(rule, tmp_path, monkeypatch):
    releases = tasks_of(pages.page(rule).failing, tmp_path, monkeypatch)
    assert releases
    revisions = [side for _, release in releases for side in (release, release.previous()) if side]
    locations = [slot for release in revisions for resource in release.resources for slot in slots(resource.body)]
    dice = random.Random(rule)
    for holder, key in dice.choices(locations, k=MUTATIONS) if locations else ():
        with changed(holder, key, dice.choice(SHAPES)):
            check_all(releases)
