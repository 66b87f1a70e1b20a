"""After any edit, a run with the cache of all earlier runs gives the bytes of a run with none."""

import os
import random
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.cli.input import shop
from tests.cli.input.archives import packed
from tests.support import cli

# For a longer search: CHARTLINT_TEST_SEEDS=100 pytest tests/cli/input/test_cached_runs.py
SEEDS = int(os.environ.get("CHARTLINT_TEST_SEEDS", 2))
EDITS = 4
WORDS = ("policy/v1", "policy/v1beta1", "false", "null", "80", "9.0.0", "Bad_Name", "[]", "{{ fail 1 }}", "${NONE}")

Tree = dict[str, str | None]


def change_a_value(dice: random.Random, text: str) -> str:
    found = dice.choice([*re.finditer(r"(?<=: ).+", text)] or [*re.finditer(".*", text)])
    return text[: found.start()] + dice.choice(WORDS) + text[found.end() :]


def change_a_letter(dice: random.Random, text: str) -> str:
    at = dice.randrange(len(text) or 1)
    return text[:at] + dice.choice("x7:") + text[at + 1 :]


def drop_a_line(dice: random.Random, text: str) -> str:
    lines = text.split("\n")
    del lines[dice.randrange(len(lines))]
    return "\n".join(lines)


def move_the_lines(_dice: random.Random, text: str) -> str:
    return f"\n\n{text}"


def edited(dice: random.Random, tree: Tree) -> Tree:
    name = dice.choice([name for name in shop.FILES if not name.startswith((".", "clusters/prod/flux-system"))])
    text = tree[name]
    if text is None or dice.random() < 0.1:
        return tree | {name: shop.FILES[name] if text is None else None}
    if dice.random() < 0.1:
        return tree | {name: None, name.replace(".", "-moved.", 1): text}
    edits: list[Callable[[random.Random, str], str]] = [change_a_value, change_a_letter, drop_a_line, move_the_lines]
    return tree | {name: dice.choices(edits, weights=[4, 1, 1, 2])[0](dice, text)}


def save(root: Path, before: Tree, after: Tree) -> None:
    """No time stamp gives an edit away."""
    cli.write(root, dict.fromkeys(before) | {name: text and text.encode() for name, text in after.items()})
    for name in (name for name, text in after.items() if text is not None):
        os.utime(root / name, (0, 0))


def run(root: Path, *arguments: str) -> cli.Run:
    return cli.run(root, "check", "--offline", "--kube-version=1.34", "--format=json", *arguments)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_edits(seed: int, tmp_path: Path) -> None:
    dice, tree = random.Random(seed), Tree(shop.FILES)
    cli.commit(tmp_path, tree)
    reports = {run(tmp_path)}
    for _ in range(EDITS):
        # Half of the edits start afresh, or the first that breaks the build would hide all later ones.
        before, tree = tree, edited(dice, dice.choice([tree, Tree(shop.FILES)]))
        save(tmp_path, before, tree)
        reports.add(uncached := run(tmp_path, "--no-cache"))

        assert run(tmp_path) == uncached, "with the entries of the runs before"
        assert run(tmp_path) == uncached, "with its own entries"
    assert len(reports) > 1


def test_packing_a_subchart(tmp_path: Path) -> None:
    """The files are the same, but only a directory can still be given the dependency that it lacks."""
    files = {"Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\ndependencies: [{name: common}]\n"}
    files["templates/a.yaml"] = '{{ include "common.name" . }}'
    directory = {f"charts/db/{name}": text for name, text in files.items()}
    before = run(cli.write(tmp_path, cli.chart(directory)))

    cli.write(tmp_path, dict.fromkeys(directory) | {"charts/db-1.0.0.tgz": packed(files)})

    assert run(tmp_path) == run(tmp_path, "--no-cache") != before
