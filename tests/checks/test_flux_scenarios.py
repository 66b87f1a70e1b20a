"""chartlint says of each scenario what Flux's real controllers do with it."""

import re

import pytest

from tests.support import cli
from tests.support.flux_scenarios import FLUX, SCENARIOS, revisions

# These are about a Pod, and no kubelet runs beside the controllers.
IGNORED = "reference"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root, (before, after) = tmp_path_factory.mktemp("scenarios"), revisions()
    cli.commit(root, before)
    cli.write(root, dict.fromkeys(before) | after)
    return cli.check(root, "--base", "HEAD", "--flux-version", FLUX, "--kube-version", "1.34", "--ignore", IGNORED)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_as_flux(report, scenario):
    own = [finding for finding in report.findings if re.search(rf"/{scenario.name}\b", finding.file)]

    assert {f"{finding.level} {finding.rule}" for finding in own} == {scenario.found} - {""}, own
    if scenario.error not in ("", "…"):
        # A prediction has `…` for the words that it leaves open.
        assert any(
            scenario.error in finding.outcome.replace("…", "") or finding.outcome in scenario.error for finding in own
        ), own
