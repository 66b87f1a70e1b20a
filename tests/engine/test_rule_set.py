"""What a mode with no repository, such as the webhook, takes from the config."""

import pickle
import subprocess
import sys

import pytest

from chartlint.config.config import Config, Section
from chartlint.config.load import load
from chartlint.config.versions import Versions
from chartlint.engine.rule_set import BUILT_IN, RuleSet
from chartlint.engine.rules import run_rules
from chartlint.engine.suppressions import suppressions_in
from chartlint.model.finding import SuppressionKind
from chartlint.workspace.cluster import FileCluster
from chartlint.workspace.loaders.manifests import RenderedInput
from tests.support.cli import write

FILES = {
    "..data/.chartlint.yaml": """
        version: 1
        rules: {skew/removed-api: warning, chart: off}
        crds: not/mounted
        customRules: rules.yaml
        overrides: [{paths: clusters/prod, rules: {skew: off}}]
        """,
    "..data/rules.yaml": """
        version: 1
        rules:
          - id: custom/team
            match: {kinds: "*"}
            schema: {properties: {metadata: {required: [labels]}}}
            message: it needs labels
        """,
}
BUDGETS = b"""apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: plain}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: ignored, annotations: {chartlint/ignore: "skew, custom/team -- on its way out"}}
"""


def test_levels_annotations_and_custom_rules_work_from_a_mounted_config_map(tmp_path):
    write(tmp_path, FILES)
    for name in (".chartlint.yaml", "rules.yaml"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    rule_set = RuleSet(load(tmp_path / ".chartlint.yaml", BUILT_IN))
    rules = rule_set.enabled_rules()

    task_result = run_rules(rules, (FileCluster(Versions().targets()[0]), RenderedInput(BUDGETS, "default", ""), ""))

    assert pickle.loads(pickle.dumps(rule_set)) == rule_set, "a spawned worker gets it so"
    assert not [rule.id for rule in rules if rule.id.startswith("chart/")]
    assert [(finding.rule, finding.level, finding.location.line) for finding in task_result.findings] == [
        ("skew/removed-api", "warning", 1),
        ("custom/team", "error", 3),
    ]
    assert [(finding.rule, finding.suppression.reason) for finding in task_result.suppressed] == [
        ("skew/removed-api", "on its way out"),
        ("custom/team", "on its way out"),
    ]


@pytest.mark.parametrize(
    ("settings", "select", "ignore", "expected"),
    [
        ({"a": "off", "a/b": "on"}, (), (), "on"),
        ({"a": "note"}, (), (), "note"),
        ({"a": "note"}, ("c",), (), "off"),
        ({"a/b": "error"}, (), ("a",), "off"),
        ({}, ("a/b",), ("a",), "on"),
        ({}, ("a",), ("a/b",), "off"),
        ({"a": "off"}, ("a",), (), "on"),
        ({"a": "off"}, ("a/b",), (), "on"),
        ({"a/b": "off"}, ("a",), (), "off"),
        ({"a/b": "off", "a": "note"}, ("a/b",), (), "note"),
    ],
)
def test_a_flag_beats_the_config_and_an_id_beats_a_family(settings, select, ignore, expected):
    assert Config(sections=(Section(settings=settings),), select=select, ignore=ignore).setting("a/b") == expected


@pytest.mark.parametrize(
    ("text", "rules", "reason"),
    [
        ("keep/moving-name -- we never roll back", ["keep/moving-name"], "we never roll back"),
        ("keep/moving-name--why", ["keep/moving-name"], "why"),
        ("keep/*, a/b: why", ["keep", "a/b"], "why"),
        ("a/b c/d e/f -- why", ["a/b", "c/d", "e/f"], "why"),
        ("[a/b] why", ["a/b"], "why"),
        ("a/b \N{EM DASH} why", ["a/b"], "why"),
        ("a/b apps/v1 is fine", ["a/b"], "apps/v1 is fine"),
        ("a/b --", ["a/b"], ""),
        (" -- why", [""], "why"),
    ],
)
def test_the_ways_to_write_a_suppression(text, rules, reason):
    assert [
        (suppression.rule, suppression.reason) for suppression in suppressions_in(text, SuppressionKind.COMMENT, None)
    ] == [(rule, reason) for rule in rules]


def test_no_config_loads_no_validator(tmp_path):
    code = (
        "import sys, pathlib, chartlint.cli.check, chartlint.config.config as find;"
        "find.config_of(pathlib.Path.cwd(), ()); print({'jsonschema', 'pathspec'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).stdout == b"set()\n"
