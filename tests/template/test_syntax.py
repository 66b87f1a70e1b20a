"""The parser, on valid templates and on broken ones."""

import pytest

from chartlint.template.syntax import DOT, HOLE, Assign, Select, parse


def test_a_definition_ends_at_its_own_end() -> None:
    text = '{{/* {{ define "x" }} */}}{{ define "a" }}{{ if . }}b{{ end }}{{ end }}{{ now }}'

    bodies = {found.name: text[found.end : found.body_end] for found in parse(text).definitions}

    assert bodies == {"a": "{{ if . }}b{{ end }}"}


def test_a_string_or_a_field_is_not_a_call() -> None:
    (action,) = parse('{{ printf "}} now .Revision" .Values.now $now | quote }}').actions

    assert action.calls("quote")
    assert not action.calls("now")
    assert not action.reads("Revision")


def test_the_parts_of_a_clause() -> None:
    (action,) = parse("{{- range $key, $item := .Values.list }}").actions

    assert action.clause == "range"
    assert action.expression == Assign((1, 2), Select(DOT, ("Values", "list")))


def test_the_masked_text_keeps_its_offsets() -> None:
    assert parse("a: {{/*\nb*/}} c").masked == f"a: {HOLE * 10} c"


@pytest.mark.parametrize("broken", ["{{ ) }}", "{{ if }}", "{{ " + "(" * 5000 + " }}", "{{ .a"])
def test_an_error_does_not_hide_the_other_actions(broken: str) -> None:
    template = parse("{{ .a }}" + broken)

    assert not template.is_valid
    assert template.actions[0].expression == Select(DOT, ("a",))
