"""helm-controller hands `targetPath` to Helm's own parser of `--set`, so real helm is the judge of what it gives."""

import json
import subprocess

import pytest

from chartlint.model.values import breaks_at_comma, target_path, target_value, with_value
from tests.support import cli


def set_by_helm(directory, assignment):
    cli.write(directory, cli.chart({"templates/values.yaml": "values: {{ toJson .Values }}"}))
    done = subprocess.run(["helm", "template", directory, "--set", assignment], capture_output=True, text=True)
    return json.loads(done.stdout.partition("values: ")[2]) if done.returncode == 0 else done.stderr


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.b", "text"),
        ("a[1].b", "42"),
        ("a\\.b", "007"),
        ("a", "True"),
        ("a", "-3"),
        ("a", "1.5"),
        ("a", "x\\,y"),
        ("a", "{1,b}"),
        ("a", "x,"),
    ],
)
def test_a_target_path_sets_what_helm_sets(tmp_path, path, content):
    assert not breaks_at_comma(content)
    ours = with_value({}, target_path(path), target_value(content, literal=False))
    assert ours == set_by_helm(tmp_path, f"{path}={content}")


@pytest.mark.parametrize(("content", "fails"), [("x,y", True), ("x,y,z=1", True), ("x,y=1", False)])
def test_a_comma_fails_as_predicted(tmp_path, content, fails):
    assert breaks_at_comma(content) == fails == ("has no value" in str(set_by_helm(tmp_path, f"a={content}")))
