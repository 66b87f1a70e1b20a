"""What an action depends on."""

import pytest

from chartlint.template.actions import feeding, truth, values_changed, values_named
from chartlint.template.syntax import parse

VALUES = {"on": True, "off": False, "list": [{}, {}]}


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ('{{ index (.Values.a).b "c" }}', [("a", "b", "c")]),
        ('{{ print ".Values.a" }}', []),
        ("{{ range $item := .Values.list }}{{ $item.a }}", [("list", 0, "a"), ("list", 1, "a")]),
        ("{{ with .Values.a }}{{ else }}{{ .b }}", []),
        ("{{ $v := .Values.a }}{{ if 1 }}{{ $v := .Values.b }}{{ end }}{{ $v.c }}", [("a", "c")]),
        ("{{ $v := .Values.a }}" + "{{ $v = default 1 $v }}" * 50 + "{{ $v.c }}", [("a", "c")]),
    ],
)
def test_the_values_that_the_last_action_reads(text: str, paths: list[tuple[str, ...]]) -> None:
    assert list(values_named(parse(text).actions[-1], VALUES)) == paths


def test_a_value_may_be_changed_through_a_variable() -> None:
    action = parse('{{ $a := .Values.a }}{{ $_ := set $a "b" 1 }}').actions[-1]

    assert list(values_changed(action, VALUES)) == [("a", "b")]


def test_a_variable_of_the_same_name_in_another_scope_feeds_nothing() -> None:
    actions = parse("{{ if 1 }}{{ $v := now }}{{ end }}{{ $v := 1 }}{{ $v }}").actions

    assert [action.code for action in feeding(actions[-1:], lambda _: [])] == ["$v", "$v := 1"]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("not $.Values.off", True),
        ("and .Values.off (lookup 1)", False),
        ("and .Values.on (lookup 1)", None),
        ("or .Values.absent .Values.on", True),
    ],
)
def test_a_condition_that_the_values_decide(condition: str, expected: bool | None) -> None:
    assert truth(parse(f"{{{{ if {condition} }}}}").actions[0].pipeline, VALUES) is expected
