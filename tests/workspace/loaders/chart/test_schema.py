"""chartlint applies `values.schema.json` in Helm's place, and has to agree with it."""

import json
import socket
import subprocess
from pathlib import Path
from typing import Any

import pytest

from tests.support.cli import chart, check, write

# The schema of `a`, a value, and the complaint about it.
CASES: dict[str, tuple[Any, str, str]] = {
    "type": ({"type": "integer"}, '"3"', "a must be of type integer, not string"),
    "whole-float": ({"type": "integer"}, "3.0", ""),
    "yaml-boolean": ({"type": "string"}, "on", "a must be of type string, not boolean"),
    "enum": ({"enum": ["x", "y"]}, "z", 'a must be one of ["x", "y"]'),
    "minimum": ({"minimum": 1}, "0", "a must be at least 1"),
    "item": ({"items": {"pattern": "^x"}}, "[x, z]", "a[1] must match ^x"),
    "typo": (
        {"properties": {"port": {}}, "additionalProperties": False},
        "{prot: 1}",
        "a.prot is not a known key (did you mean port?)",
    ),
    "local-ref": ({"$ref": "#/definitions/number"}, "x", "a must be of type number, not string"),
    "one-of": ({"oneOf": [{"type": "number"}, {"minimum": 0}]}, "1", "a must fit exactly one of the forms"),
    "decimal-multiple": ({"multipleOf": 0.1}, "0.3", ""),
    "decimal-remainder": ({"multipleOf": 0.1}, "0.35", "a must be a multiple of 0.1"),
    "ascii-classes": ({"pattern": r"^\W$"}, "é", ""),
    "end-of-text": ({"pattern": "^x$"}, r'"x\n"', "a must match ^x$"),
}


def with_schema(of_a: Any, value: str, **more: Any) -> dict[str, str]:
    whole = {"properties": {"a": of_a}, "definitions": {"number": {"type": "number"}}, **more}
    return {"values.schema.json": json.dumps(whole), "values.yaml": f"b: 1\na: {value}\n"}


def test_rejects_what_helm_rejects(helm: Path, tmp_path: Path) -> None:
    for name, (of_a, value, _) in CASES.items():
        write(tmp_path, chart(with_schema(of_a, value), name))

    ours = {finding.releases[0]: finding for finding in check(tmp_path).of("chart/values-schema")}

    theirs = {name for name in CASES if subprocess.run([helm, "template", tmp_path / name], capture_output=True).stderr}
    assert set(ours) == theirs == {name for name, (*_, complaint) in CASES.items() if complaint}
    for name, finding in ours.items():
        assert (finding.level, finding.at) == ("error", f"{name}/values.yaml:2")
        assert CASES[name][2] in finding.message


def test_a_schema_that_is_itself_wrong_is_an_error(helm: Path, tmp_path: Path) -> None:
    wrong = {
        "properties.a.type must be one of array,": {"type": "int"},
        "properties.a.required must be a list of keys": {"required": True},
        "properties.a.items.maximum must be a number": {"items": {"maximum": "2"}},
        "properties.a.anyOf[0].properties.b must be a map": {"anyOf": [{"properties": {"b": "string"}}]},
    }
    for number, of_a in enumerate(wrong.values()):
        write(tmp_path, chart(with_schema(of_a, "1"), f"wrong-{number}"))
        assert subprocess.run([helm, "template", tmp_path / f"wrong-{number}"], capture_output=True).returncode == 1
    write(
        tmp_path, chart(with_schema({"properties": {"type": {}, "required": True}, "default": {"type": 1}}, "1"), "ok")
    )

    findings = check(tmp_path).findings

    assert [finding.at for finding in findings] == [
        f"wrong-{number}/values.schema.json:1" for number in range(len(wrong))
    ]
    assert all(words in finding.message for words, finding in zip(wrong, findings, strict=True))


def test_points_at_the_file_that_set_the_value_and_skips_a_subchart_that_is_off(tmp_path: Path) -> None:
    numeric = with_schema({"type": "number"}, "1")
    files = (
        chart({"values.yaml": "db: {a: x}\ncache: {a: x, enabled: false}\n", "prod.yaml": "db:\n  a: z\n"})
        | chart(
            dependencies=[{"name": name, "condition": f"{name}.enabled", "version": "*"} for name in ("db", "cache")]
        )
        | chart(numeric, "charts/db")
        | chart(numeric, "charts/cache")
    )

    finding = check(write(tmp_path, files), "-f", "prod.yaml").only("chart/values-schema")

    assert finding.at == "prod.yaml:2"
    assert finding.message.endswith("db.a must be of type number, not string, says charts/db/values.schema.json")


def test_a_remote_reference_is_never_fetched_and_the_rest_still_applies(helm: Path, tmp_path: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"
        files = with_schema({"$ref": f"{url}#/a"}, "1", additionalProperties={"type": "string"})

        report = check(
            write(tmp_path, chart(files) | chart(with_schema({"$ref": url}, "1"), "charts/db")), offline=False
        )

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "values.yaml:1" in [finding.at for finding in report.of("chart/values-schema")]
    assert [f"it refers to {url}, which is never fetched" in entry.reason for entry in report.unchecked] == [True, True]
