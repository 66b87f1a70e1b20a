"""Edits change the text that they are about, and no other."""

import random
from io import StringIO
from textwrap import dedent
from typing import Any

import pytest
from ruamel.yaml import YAML

from chartlint.documents.reader import read_one
from chartlint.fix.editor import UnfixableError, edit_text, nodes
from chartlint.model.data import dig
from chartlint.model.fix import Edit, Insert, Move, Remove, Rename, Set, edited

CASES: list[tuple[str, list[Edit], str]] = [
    ("a:   old  # why\n", [Set(("a",), "new")], "a:   new  # why\n"),
    ("a: 'old'\nb: \"old\"\n", [Set(("a",), "it's"), Set(("b",), "x")], "a: 'it''s'\nb: \"x\"\n"),
    ("a: &name old\n", [Set(("a",), "new")], "a: &name new\n"),
    ("a: x\nb:\n", [Set(("a",), "on"), Set(("b",), "1.0")], 'a: "on"\nb: "1.0"\n'),
    ("s:\n    a: 1 # one\n\n# two\nt: 2", [Set(("s", "b"), "x")], "s:\n    a: 1 # one\n    b: x\n\n# two\nt: 2"),
    ("s: {a: 1}\n", [Set(("s", "b"), "x"), Remove(("s", "a"))], "s: {b: x}\n"),
    ('{"a": 1, "b": "x"}', [Set(("c",), "y"), Rename(("b",), "d")], '{"a": 1, "d": "x", "c": "y"}'),
    ("f: a.yaml # why\ng: 1\n", [Rename(("f",), "l"), Set(("l",), ["a.yaml"])], "l: # why\n  - a.yaml\ng: 1\n"),
    ("k:\n- 1\nf: a\n", [Set(("f",), ["a"])], "k:\n- 1\nf:\n- a\n"),
    (
        "l:\n  # about b\n  - b\n",
        [Insert(("l", 0), "a"), Insert(("l", 2), "c")],
        "l:\n  - a\n  # about b\n  - b\n  - c\n",
    ),
    ("l: [b]\n", [Insert(("l", 0), "a")], "l: [a, b]\n"),
    ("a: 1\n# above\nb: '#x' # beside\nc: 3\n", [Remove(("b",))], "a: 1\n# above\n# beside\nc: 3\n"),
    ("- a: 1\n  # about b\n  b: 2\n", [Remove((0, "a"))], "- # about b\n  b: 2\n"),
    ("s:\n  a: 1\n", [Remove(("s", "a"))], "s: {}\n"),
    ("l:\n- a\n- b: 1\n  c: 2\n- d\n", [Remove(("l", 1))], "l:\n- a\n- d\n"),
    ("a:\n  b: 1 # one\ns:\n  c: 2\n", [Move(("a",), ("s", "a"))], "s:\n  c: 2\n  a:\n    b: 1 # one\n"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("before", "edits", "after"), CASES)
def test_an_edit_keeps_what_is_around_it(before: str, edits: list[Edit], after: str, line_end: str) -> None:
    assert edit_text(before.replace("\n", line_end), edits) == after.replace("\n", line_end)


def test_yaml_that_moves_into_a_string_keeps_its_comments() -> None:
    before = """\
        old:
          # for the cache
          - kind: Deployment
            spec: {replicas: 2} # not one
        """
    after = """\
        new:
          # for the cache
          - patch: |
              kind: Deployment
              spec: {replicas: 2} # not one
        """
    edits = [Rename(("old",), "new"), Set(("new",), [{"patch": "kind: Deployment\nspec:\n  replicas: 2\n"}])]
    assert edit_text(dedent(before), edits) == dedent(after)


@pytest.mark.parametrize("edit", [Set(("a",), "y"), Set(("b",), "y"), Remove(("a",)), Rename(("a",), "b")])
def test_an_edit_that_would_reach_another_field_is_rejected(edit: Edit) -> None:
    with pytest.raises(UnfixableError):
        edit_text("a: &x one\nb: *x\n", [edit])


def test_any_edit_gives_the_value_that_it_describes() -> None:
    chance = random.Random(4)

    def value(depth: int) -> Any:
        if depth and (roll := chance.random()) < 0.7:
            items = [value(depth - 1) for _ in range(chance.randint(1, 3))]
            return dict(zip("abc", items, strict=False)) if roll < 0.5 else [{"k": item, "l": 1} for item in items]
        return chance.choice(["word", "a: b", "x #y", "two\nlines\n", "", "é", 3, True, None, [], {}])

    for _ in range(400):
        yaml, stream = YAML(typ="safe", pure=True), StringIO()
        yaml.default_flow_style = chance.choice([False, False, None, True])
        yaml.dump({"top": {"a": value(3)}, "end": 1}, stream)
        body = read_one(stream.getvalue()).value
        path = chance.choice([path for path, _ in nodes(body) if path])
        edits: list[Edit] = [Remove(path)]
        edits += [Set(path, value(2)), Rename(path, "z")] if isinstance(path[-1], str) else [Insert(path, value(1))]
        edits += [Set((*path, "z"), value(2))] if isinstance(dig(body, *path), dict) else []
        edit = chance.choice(edits)
        assert read_one(edit_text(stream.getvalue(), [edit])).value == edited(body, [edit])
