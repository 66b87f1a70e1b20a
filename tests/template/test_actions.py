"""What an action tells about itself."""

from chartlint.template.actions import Assignment, scan


def test_a_definition_ends_at_its_own_end() -> None:
    text = '{{/* {{ define "x" }} */}}{{ define "a" }}{{ if . }}b{{ end }}{{ end }}{{ now }}'

    bodies = {found.name: text[found.opening.end : found.end] for found in scan(text).definitions}

    assert bodies == {"a": "{{ if . }}b{{ end }}"}


def test_a_string_or_a_field_is_not_a_call() -> None:
    (action,) = scan('{{ printf "}} now" .Values.now $now | quote }}').actions

    assert action.calls("quote")
    assert not action.calls("now")


def test_the_parts_of_a_clause() -> None:
    (action,) = scan("{{- range $key, $item := .Values.list }}").actions

    assert (action.clause, action.pipeline) == ("range", ".Values.list")
    assert action.assignment == Assignment(("$key", "$item"), declares=True)
