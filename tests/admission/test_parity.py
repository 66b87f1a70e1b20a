"""Each rule that `chartlint rules` lists for the webhook reports its page's failing example there too."""

import re
from dataclasses import replace

import pytest

from chartlint.documents.reader import read_all, read_one
from chartlint.engine.rule_set import modes_of
from tests.support import cli, pages, programs, rbac
from tests.support.oracle import Site
from tests.support.pages import Example
from tests.support.webhook import Server, Webhook, bind, review_of

RULES = [rule for rule in pages.rules_on_files() if "webhook" in modes_of(rule)]
# This API server would reject these examples before it calls a webhook, or has no CRD for them.
SENT_DIRECTLY = ["release/invalid-spec", "release/legacy-git-chart", "skew/flux-v1"]
NAMESPACE_FIELD = r"namespace: |serviceaccount:|kind: Namespace\nmetadata:\s+\{?name: "
AS_A_HOOK = ("metadata:\n", "metadata:\n  annotations: {helm.sh/hook: post-install}\n")
EDITS = {
    # Helm would stop these before it writes the record. It does not look at hooks, or at the permission to create.
    "skew/removed-api": AS_A_HOOK,
    "skew/unserved-api": AS_A_HOOK,
    "rbac/installer-rights": ("[create, patch, delete]", "[get, patch, delete]"),
    "policy/invalid-level": ("name: shop", "name: new"),  # Helm would not adopt the release's own namespace
}


@pytest.fixture(scope="module")
def webhook(plane, tmp_path_factory):
    with Webhook(plane, tmp_path_factory.mktemp("pod"), rights={"readReleases": True}) as webhook:
        yield webhook


def helm_of(example):
    return programs.helm("4" if re.search(r"--helm-version 4", " ".join(example.arguments)) else "3")


def moved(example, site):
    """Into the site's namespace, so that no example meets the objects of another."""

    def text(written):
        return re.sub(rf"({NAMESPACE_FIELD})(shop|apps)\b", rf"\g<1>{site.namespace}", written)

    return Example(
        {name: text(content) for name, content in example.files.items()}, tuple(map(text, example.arguments))
    )


def example_of(rule):
    example = pages.page(rule).failing
    if rule in EDITS:
        return replace(example, files={name: text.replace(*EDITS[rule], 1) for name, text in example.files.items()})
    if rule == "skew/api-consumer":  # a Deployment comes by only as part of a release
        return replace(example, files=cli.chart({f"templates/{name}": text for name, text in example.files.items()}))
    return example


def deliver(site, example):
    """The loose objects by server-side apply, HelmReleases last, and the chart by helm."""
    charts = tuple(name.removesuffix("Chart.yaml") for name in example.files if name.endswith("Chart.yaml"))
    loose = [text for name, text in example.files.items() if not name.startswith(charts)]
    objects = [
        document.value for text in loose for document in read_all(text) if document.value["kind"] != "Kustomization"
    ]
    for body in sorted(objects, key=lambda body: body["kind"] == "HelmRelease"):
        name = body["metadata"].setdefault("namespace", site.namespace)
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        if name != site.namespace:
            site.plane.apply(rbac.path_of(site.plane, namespace), namespace)
        site.plane.apply(rbac.path_of(site.plane, body), body)
        if body["kind"].endswith("Binding"):
            rbac.settle(site.plane)
    return site.deploy(example, "--timeout=2s").output if charts else ""


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule not in SENT_DIRECTLY])
def test_the_failing_example_gives_the_same_rule(webhook, rule, tmp_path):
    example = example_of(rule)
    with Site(webhook.plane, helm_of(example), tmp_path) as site:
        if example.before:
            deliver(site, moved(Example(example.before.files, example.arguments), site))
            for claim in site.plane.get(f"/api/v1/namespaces/{site.namespace}/persistentvolumeclaims")["items"]:
                bind(site.plane, site.namespace, claim["metadata"]["name"])
        seen = len(webhook.log)

        output = deliver(site, moved(example, site))

        assert f"[{rule}]" in webhook.log[seen:], output


def test_so_do_those_that_an_api_server_would_not_pass_on(tmp_path):
    with Server(tmp_path) as server:
        for rule in SENT_DIRECTLY:
            [text] = example_of(rule).files.values()
            seen = len(server.log)

            server.review(review_of(read_one(text).value))

            assert f"[{rule}]" in server.log[seen:]
