"""A manifest that a script completes is not rejected for its placeholders."""

import pytest

from tests.support import cli
from tests.support.changes import job


@pytest.mark.parametrize(("count", "rules"), [("NUM_NODES", []), ("$COUNT", []), ("three", ["chart/wrong-type"])])
def test_a_placeholder_for_a_number(count, rules, tmp_path):
    report = cli.check(cli.write(tmp_path, {"job.yaml": job("a", "a:1", f"completions: {count}")}))
    assert [finding.rule for finding in report.findings] == rules
