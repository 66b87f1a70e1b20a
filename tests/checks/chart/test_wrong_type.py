"""Values of the wrong type, and their level in hooks and under Flux."""

from dataclasses import replace
from typing import Any

import pytest

from chartlint.model.unknown import UNKNOWN
from tests.support import cli
from tests.support.changes import job
from tests.support.objects import HELM_3, helm_release, levels, pod, problems, release_of


@pytest.mark.parametrize(("events", "is_run"), [("pre-install", False), ("'pre-install,post-delete'", True)])
def test_a_hook_that_flux_never_runs_is_not_rejected(events: str, is_run: bool) -> None:
    hook = pod("args: [1]", metadata=f"annotations: {{helm.sh/hook: {events}}}")
    release = release_of(f"{hook}\n---\n{pod()}", declaration=helm_release(disableHooks=True))

    assert levels(release, helm=HELM_3) == ([("chart/wrong-type", "error")] if is_run else [])


def test_a_test_hook_only_warns() -> None:
    assert levels(pod("args: [1]", metadata="annotations: {helm.sh/hook: test}")) == [("chart/wrong-type", "warning")]


@pytest.mark.parametrize(
    ("test", "more", "level"),
    [
        ({}, {}, "error"),
        ({"enable": False}, {}, "warning"),
        ({"ignoreFailures": True}, {}, "warning"),
        ({}, {"install": {"remediation": {"ignoreTestFailures": True}}}, "warning"),
        ({"filters": [{"name": "a"}, {"name": "b", "exclude": True}]}, {}, "error"),
        ({"filters": [{"name": "a", "exclude": True}]}, {}, "warning"),
        ({"filters": [{"name": "b"}]}, {}, "warning"),
        ({"filters": [{"name": UNKNOWN, "exclude": True}]}, {}, "warning"),
    ],
)
def test_a_test_that_flux_runs_fails_the_release(test: dict[str, Any], more: dict[str, Any], level: str) -> None:
    owner = helm_release()
    owner.body["spec"] |= {"test": {"enable": True} | test} | more
    release = release_of(pod("args: [1]", metadata="annotations: {helm.sh/hook: test}"), declaration=owner)

    assert levels(release) == [("chart/wrong-type", level)]


def test_a_hook_that_is_also_a_test_goes_by_its_other_event() -> None:
    hook = pod("args: [1]", metadata="annotations: {helm.sh/hook: 'test,post-install'}")
    [(_, problem)] = problems(hook)

    assert (problem.level, problem.message.split(", ")[1]) == ("error", "a post-install hook")
    assert levels(release_of(hook, declaration=helm_release(disableHooks=True))) == [("chart/wrong-type", "warning")]


def test_no_secret_is_quoted() -> None:
    secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: hunter2!}, stringData: {b: 123456}}"

    found = [f"{problem.message} {problem.help} {problem.outcome} {problem.key}" for _, problem in problems(secret)]

    assert len(found) == 2
    assert not any("hunter2" in text or "123456" in text for text in found)


@pytest.mark.parametrize(("value", "level"), [("yes", "warning"), ("true", "error")])
def test_flux_quotes_a_bare_word(value: str, level: str) -> None:
    release = release_of(pod(f"args: [{value}]"), declaration=helm_release(), values={"flag": value})

    assert levels(release) == [("chart/wrong-type", level)]
    assert levels(replace(release, declaration=None)) == [("chart/wrong-type", "error")]


@pytest.mark.parametrize(("count", "rules"), [("NUM_NODES", []), ("$COUNT", []), ("three", ["chart/wrong-type"])])
def test_a_placeholder_for_a_number(count, rules, tmp_path):
    report = cli.check(cli.write(tmp_path, {"job.yaml": job("a", "a:1", f"completions: {count}")}))
    assert [finding.rule for finding in report.findings] == rules


@pytest.mark.parametrize(
    ("template", "level"),
    [
        ("a: yes", "warning"),
        ('a: {{ .Values.a | default "on" }}', "warning"),
        ("a: {{ if .Values.a }}yes{{ else }}no{{ end }}", "warning"),
        ('a: true {{/* not "yes" */}}', "error"),
    ],
)
def test_a_bare_word_that_the_template_may_print(template: str, level: str) -> None:
    release = release_of(pod("args: [yes]"), declaration=helm_release(), template=lambda _file: template)

    assert levels(release) == [("chart/wrong-type", level)]
