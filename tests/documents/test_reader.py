import copy
import pickle
from collections.abc import Callable
from typing import Any

import pytest

from chartlint.documents import limits, reader
from chartlint.documents.limits import MAX_DEPTH, YamlBudget
from chartlint.documents.reader import Document, Position, read_all, read_one, repeated_key
from chartlint.documents.text import LimitError, Span, YamlError


def values(text: str) -> list[Any]:
    return [document.value for document in read_all(text)]


def test_numbers_have_the_type_that_json_gives_them() -> None:
    value = read_one("[1.0, 1e3, 1.5, 0755, 9007199254740993, 18446744073709551616]").value
    assert repr(value) == "[1, 1000, 1.5, 493, 9007199254740993, 1.8446744073709552e+19]"


def test_a_number_too_long_for_any_type_is_a_string() -> None:
    assert read_one("9" * 5000).value == "9" * 5000


def test_an_alias_is_a_copy() -> None:
    value = read_one("a: &x {b: [1]}\nc: *x\nd: {<<: *x}").value
    value["a"]["b"].append(2)
    assert value == {"a": {"b": [1, 2]}, "c": {"b": [1]}, "d": {"b": [1]}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("---\n# nothing\n---\nnull\n---", []),
        ("{}\n---\n[]\n---\nfalse", [{}, [], False]),
        ("a: 1\r\n--- # note\r\nb: 2\r\n---#note\r\nc: 3", [{"a": 1}, {"b": 2}, {"c": 3}]),
        ("--- {a: 1}\n--- |\n  b\n", [{"a": 1}, "b\n"]),
        ("a: |\n  ---\n---b: ---\n", [{"a": "---\n", "---b": "---"}]),
        ("\ufeff---\na: 1\n---\n\ufeffb: 2", [{"a": 1}, {"b": 2}]),
        ("# note\n%YAML 1.1\n---\na: 1\n...\n---\nb: 2", [{"a": 1}, {"b": 2}]),
        ("  a: 1\nlost: 2\n---\nb: 3", [{"a": 1}, {"b": 3}]),
        ('{"a": 1}\n{"b": 2}{"c": 3}\n---\nd: 4', [{"a": 1}, {"b": 2}, {"c": 3}, {"d": 4}]),
    ],
)
def test_a_text_is_cut_into_documents(text: str, expected: list[Any]) -> None:
    assert values(text) == expected


@pytest.mark.parametrize(
    ("text", "path", "key", "value", "line", "column"),
    [
        ("é😀: ü😀 # note", ("é😀",), "é😀", "ü😀", 1, 5),
        ("a: 1\r\nb:\r\n  - c\r\n  - d\r\n", ("b", 1), None, "d", 4, 5),
        ("\ufeffa: é", ("a",), "a", "é", 1, 4),
        ("a: 'b\u2028c\x85d'\ne: f", ("e",), "e", "f", 2, 4),
        ("a: |\n  b\n  c\n\n\nd: 1", ("a",), "a", "|\n  b\n  c", 1, 4),
        ("a:\n  b: >-\r\n    c\r\n\r\n# note\nd: 1", ("a",), "a", "b: >-\r\n    c", 2, 3),
        ("a:\n- b\n- c: [d]  # note\n\ne: 1", ("a",), "a", "- b\n- c: [d]", 2, 1),
        ("# note\na: 1\nb: 2\n# note\n", (), None, "a: 1\nb: 2", 2, 1),
        ("a:\nb: 1", ("a",), "a", "", 1, 3),
        ("a: [x, {'b': \"c\" }]", ("a", 1, "b"), "'b'", '"c"', 1, 14),
        ("a: [b: c , d]", ("a", 0), None, "b: c", 1, 5),
        ('a: [http://b:1, "\\\'", c]', ("a", 2), None, "c", 1, 23),
        ("on: 1\n0x10: 2", ("16",), "0x10", "2", 2, 7),
        ("a: 1\na: 2", ("a",), "a", "2", 2, 4),
        ("a: &x [b]\nc: *x", ("c",), "c", "&x [b]", 1, 4),
        ("a: &x [b]\nc: *x", ("c", 0), None, "b", 1, 8),
        ("a: &x [b]\nc:\n  d: *x\n", ("c",), "c", "d: *x", 3, 3),
        ("a: &x {b: 1}\nc: {b: 2, <<: *x}", ("c", "b"), "b", "1", 1, 11),
        ("a: &x {b: 1}\nc: {<<: *x, b: 2}", ("c", "b"), "b", "2", 2, 16),
        ("<<: [{a: 1}, {a: 2}]", ("a",), "a", "1", 1, 10),
        ("é: 1\n---\n# note\n---\nb: 2", ("b",), "b", "2", 5, 4),
        ('{"a": 1}\n{\n\t"b": ["\\ud83d\\ude00", {}]}', ("b", 1), None, "{}", 3, 24),
    ],
)
def test_position(text: str, path: tuple[str | int, ...], key: str | None, value: str, line: int, column: int) -> None:
    position = read_all(text)[-1].position(path)
    assert position
    assert (position.key and text[position.key.start : position.key.end]) == key
    assert text[position.value.start : position.value.end] == value
    assert (position.value.line, position.value.column) == (line, column)


def test_ends_are_one_past() -> None:
    assert read_one("é: [1,\r\n  2]\r\n").position(("é",)) == Position(Span(1, 1, 0, 1), Span(1, 4, 3, 12))


@pytest.mark.parametrize(
    ("path", "prefix"),
    [(("z",), ()), (("a", 1), ("a",)), (("a", -1), ("a",)), (("a", "0"), ("a",)), (("a", 0, "b", 0), ("a", 0, "b"))],
)
def test_a_missing_path_has_only_a_nearest_position(path: tuple[str | int, ...], prefix: tuple[str | int, ...]) -> None:
    document = read_one("a:\n  - b: text")
    assert document.position(path) is None
    assert document.nearest(path) == document.position(prefix)


def test_no_document_lies_at_the_start() -> None:
    document = read_one("# note\n")
    assert (document.value, document.nearest(("a",))) == (None, Position(None, Span(1, 1, 0, 0)))


def test_changing_the_value_moves_no_position() -> None:
    document = read_one("a: [b, c]")
    document.value["a"].clear()
    assert document.nearest(("a", 1)).value.column == 8


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda document: pickle.loads(pickle.dumps(document))])
def test_a_copy_keeps_its_positions(duplicate: Callable[[Document], Document]) -> None:
    document = read_one("a: [b, c]")
    position = document.position(("a", 1))
    assert duplicate(document).position(("a", 1)) == position


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("a: 1\n---\né: hunter2: b", 3, 11, "mapping values are not allowed"),
        ("a: 1\nhunter2\n\n\nb: 2", 2, 1, "could not find expected ':'"),
        ('a: "hunter2\nb: 2\n', 1, 4, "unexpected end of stream"),
        ("é: 1\nb: hunter2\x00", 2, 11, "control characters"),
        ("a: 'hunter2\ud800'", 1, 12, "control characters"),
        ("a: *hunter2", 1, 4, "names no anchor"),
        ("a: &hunter2 1\n---\nb: *hunter2", 3, 4, "names no anchor"),
        ("a: &hunter2 [*hunter2]", 1, 14, "inside the value that it refers to"),
        ("a: !!int hunter2", 1, 4, "not a valid !!int"),
        ("a: !!binary hunter2é", 1, 4, "not a valid !!binary"),
        ("a: !%C0%80 hunter2", 1, 1, "a tag is not valid UTF-8"),
        ("a: {{ hunter2 }}", 1, 5, "cannot be a key"),
        ("a:\n  ~: hunter2", 2, 3, "a key cannot be null"),
        ("a: [hunter2, .inf]", 1, 14, "no infinity"),
        ("a:\n  <<: hunter2", 2, 3, "<< takes a mapping"),
    ],
)
def test_an_error_gives_the_place_and_no_value(text: str, line: int, column: int, cause: str) -> None:
    with pytest.raises(YamlError, match=cause) as caught:
        read_all(text)
    assert (type(caught.value), caught.value.line, caught.value.column) == (YamlError, line, column)
    assert "hunter2" not in str(caught.value)


def test_nesting_up_to_the_limit_is_read() -> None:
    text = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert repr(read_one(text).value) == text


@pytest.mark.parametrize(
    "text",
    [
        "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1),
        "[" * 1_000_000,
        "- " * 100_000,
        '{"a":' * 100_000 + "1" + "}" * 100_000,
        "- &a []\n" + "- &a0 [*a]\n- &a [*a0]\n" * MAX_DEPTH,
    ],
    ids=["one too many", "flow", "block", "json", "aliases"],
)
def test_deeper_nesting_is_past_the_limit(text: str) -> None:
    with pytest.raises(LimitError, match="nested more than"):
        read_one(text)


def bomb(seed: str, levels: int) -> str:
    return f"- &a0 {seed}\n" + "".join(f"- &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))


@pytest.mark.parametrize(
    "text",
    [bomb("x", 12), bomb("x" * 100_000, 3), "---\n".join([bomb("x", 4)] * 100)],
    ids=["many nodes", "long scalar", "many documents"],
)
def test_an_alias_bomb_is_past_the_limit(text: str) -> None:
    with pytest.raises(LimitError, match="aliases"):
        read_all(text)


def test_thousands_of_colons_in_flow_style_are_read() -> None:
    assert read_one("- [http://a:1, --b=:2]\n" * 5000).value == [["http://a:1", "--b=:2"]] * 5000


def test_repairs_have_a_limit(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(reader, "YamlBudget", lambda: YamlBudget(reparsed=1000))
    with pytest.raises(LimitError, match="escaped single quotes"):
        read_one('- "\\\'"\n' * 100)


def test_size_has_a_limit(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 4)
    assert values("a: 1") == [{"a": 1}]
    with pytest.raises(LimitError, match="longer than 4 characters"):
        read_all("a: 12")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("a:\n\tb: 1", "(the line is indented with a tab)"),
        ("a:\n  b:\xa01\n  c: 2\n", "(line 2 has a no-break space)"),
        ("a: b\xa0c\nd: e: f", "in this context"),
    ],
)
def test_an_error_names_a_character_that_cannot_be_seen(text: str, hint: str) -> None:
    with pytest.raises(YamlError) as error:
        read_all(text)

    assert error.value.cause.endswith(hint)


def test_a_repeated_key_is_found_in_any_document() -> None:
    text = "a: 1\n---\nb: {c: 1, c: 2}\nscript: |\n  d: 1\n  d: 2\nd: 1\nd: 2\n"
    assert repeated_key(text) == (3, "c")
    assert repeated_key(text, "d") == (8, "d")
    assert repeated_key(text, "a") is None
