"""Each way to publish and ask for a chart gets the answer that Flux's real controllers give."""

import json

import pytest

from tests.support import cli
from tests.support.chart_servers import Server
from tests.support.fetching import SET_UPS, Publisher


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root, publisher = tmp_path_factory.mktemp("fetching"), Publisher()
    with Server(publisher.answer) as server:
        for set_up in SET_UPS:
            objects = publisher.publish(set_up, server.authority)
            cli.write(root, {f"{set_up.name}.yaml": "\n---\n".join(map(json.dumps, objects))})
        cli.commit(root)
        return cli.check(root, "--no-cache", "--flux-version", "2.7", offline=False)


@pytest.mark.parametrize("set_up", SET_UPS, ids=lambda set_up: set_up.name)
def test_as_flux(report, set_up):
    found = [finding for finding in report.findings if finding.file == f"{set_up.name}.yaml"]
    unrendered = [name for entry in report.unchecked for name in entry.members or [entry.subject]]

    if not set_up.error:
        assert (found, f"HelmRelease default/{set_up.name}" in unrendered) == ([], False)
        return
    (finding,) = found
    assert finding.rule in ("release/chart-pull-fails", "release/no-matching-version")
    assert finding.level == ("warning" if "large" in set_up.quirk else "error")
    assert finding.outcome in ("", set_up.error)
