from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartlint.kube.structural import Violation, validate, with_defaults
from chartlint.model.data import dotted
from chartlint.model.unknown import UNKNOWN
from tests.support.structural_examples import EXAMPLES, SCHEMA, widget


def only(spec: Any, schema: dict[str, Any] = SCHEMA) -> Violation:
    (violation,) = validate(schema, widget(spec))
    return violation


@pytest.mark.parametrize(("spec", "expected"), EXAMPLES)
def test_examples(spec: dict[str, Any], expected: str) -> None:
    rejected = [violation for violation in validate(SCHEMA, widget(spec)) if not violation.is_pruned]
    assert ", ".join(f"{violation.kind.name} {dotted(violation.path)}" for violation in rejected) == expected


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ({"Name": "web"}, "did you mean name?"),
        ({"git": "a"}, "it belongs at spec.source.git"),
        ({"colour_scheme": "a"}, ""),
        ({"mode": "fast"}, "did you mean Fast?"),
        ({"name": 1.2}, "put it in quotes"),
        ({"count": "3"}, "remove the quotes"),
    ],
)
def test_hints(spec: dict[str, Any], hint: str) -> None:
    assert only(spec).hint == hint


def test_a_misspelt_required_field_is_one_error() -> None:
    assert only({"ports": [{"nme": "a"}]}).message == "spec.ports[0].nme is not a known field"


def test_without_server_side_apply_nulls_and_unknown_fields_are_dropped() -> None:
    (violation,) = validate(SCHEMA, widget({"name": None, "extra": 1}), server_side=False)
    assert (violation.outcome, violation.is_pruned) == ('unknown field "spec.extra"', True)


def test_metadata_is_checked_whatever_the_schema_says() -> None:
    body = widget({}) | {"metadata": {"namepsace": "a", "labels": {"a": True}, "creationTimestamp": None}}
    assert [violation.path[1:] for violation in validate(SCHEMA, body)] == [("namepsace",), ("labels", "a")]


@pytest.mark.parametrize("hidden", [f"a{UNKNOWN}", "ENC[AES256_GCM,data:AA==,type:int]"])
def test_unknown_values_are_not_checked(hidden: str) -> None:
    spec = dict.fromkeys(["name", "mode", "count", "ports", "source"], hidden) | {"tags": [hidden] * 2, hidden: 1}
    assert list(validate(SCHEMA, widget(spec))) == []


@pytest.mark.parametrize(("key", "value"), [("token", "hunter2"), ("value", "hunter2"), ("url", "ftp://a:hunter2@b")])
def test_secrets_are_not_quoted(key: str, value: str) -> None:
    schema = {"properties": {"spec": {"additionalProperties": {"type": "string", "pattern": "^x"}}}}
    assert "hunter2" not in str(only({key: value}, schema))


def test_defaults_go_into_a_copy() -> None:
    body = widget({"name": None, "ports": [{"name": "a"}]})
    assert with_defaults(SCHEMA, body)["spec"] == {"mode": "Fast", "ports": [{"name": "a", "protocol": "TCP"}]}
    assert body == widget({"name": None, "ports": [{"name": "a"}]})


KEYWORDS = """type properties additionalProperties items required enum default pattern minimum maxLength anyOf oneOf not
    allOf x-kubernetes-list-type x-kubernetes-list-map-keys x-kubernetes-embedded-resource a""".split()  # noqa: SIM905
anything = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "a", "(", "object", "array", "string", "map", "set"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(KEYWORDS), anything), anything)
def test_a_malformed_schema_gives_verdicts_on_its_own_field_only(schema: dict[str, Any], spec: Any) -> None:
    assert {violation.path[0] for violation in validate({"properties": {"spec": schema}}, widget(spec))} <= {"spec"}
