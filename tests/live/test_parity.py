"""Each rule whose page names the webhook reports its page's failing example there too."""

import re

import pytest

from chartlint.documents.reader import read_all
from chartlint.engine.doors import doors_of
from tests.support import pages, programs, rbac
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import Webhook

RULES = [each for each in pages.rules_on_files() if "webhook" in doors_of(each)]


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    with Webhook(plane, tmp_path_factory.mktemp("pod"), rights={"readReleases": True}) as webhook:
        yield webhook


def helm_of(example):
    return programs.helm("4" if re.search(r"--helm-version 4", " ".join(example.arguments)) else "3")


def moved(example, site):
    """Into the site's namespace, whichever the page names."""

    def text(written):
        return re.sub(r"(namespace: |serviceaccount:)shop\b", rf"\g<1>{site.namespace}", written)

    return Example({name: text(each) for name, each in example.files.items()}, tuple(map(text, example.arguments)))


def deliver(site, example):
    """The loose objects by kubectl, HelmReleases last, and the chart by helm."""
    charts = tuple(name.removesuffix("Chart.yaml") for name in example.files if name.endswith("Chart.yaml"))
    loose = [text for name, text in example.files.items() if not name.startswith(charts)]
    objects = [each.value for text in loose for each in read_all(text) if "metadata" in each.value]
    for body in sorted(objects, key=lambda each: each["kind"] == "HelmRelease"):
        if (namespace := body["metadata"].setdefault("namespace", site.namespace)) != site.namespace:
            site.plane.apply(f"/api/v1/namespaces/{namespace}", {"apiVersion": "v1", "kind": "Namespace"} | {"metadata": {"name": namespace}})
        site.plane.apply(rbac.path_of(site.plane, body), body)
    if charts:
        return site.deploy(example, "--timeout=2s")
    return None


@pytest.mark.parametrize("rule", RULES)
def test_the_failing_example_gives_the_same_rule(webhook, rule, tmp_path):
    example = pages.page(rule).failing
    with Site(webhook.plane, helm_of(example), tmp_path) as site:
        if example.before:
            deliver(site, moved(Example(example.before.files, example.arguments), site))
        seen = len(webhook.log)

        attempt = deliver(site, moved(example, site))

        assert f"[{rule}]" in webhook.log[seen:], attempt and attempt.output[-250:]
