"""What a person reads first: errors, one finding for each cause, and a verdict that tells the truth."""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from chartlint.engine.merge import merge
from chartlint.engine.rules import TaskResult
from chartlint.model.finding import Finding, Level, Report
from chartlint.model.location import Location
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.model.unchecked import FAILURES, Unchecked, UncheckedKind, grouped
from chartlint.report.formats import FORMATS, written
from chartlint.report.pages import page_of
from tests.support import flux
from tests.support.cli import chart, check, run, write
from tests.support.runner import commands_in
from tests.support.samples import OLD_BUDGET, config_map, package

EMPTY = Report(Path("/absent"), Target(Version(1, 34)))
ERROR = Finding("skew/removed-api", Level.ERROR, "the error", Location("z.yaml"), help="use policy/v1", cause="old")
NOTE = Finding("skew/removed-api", Level.NOTE, "the note", Location("a.yaml", snippet="quoted line"), cause="old")
DOWN = Unchecked("db", "its server is down", kind=UncheckedKind.NETWORK)


def text_of(form: str, *, verbose: bool = False, fail_on: Level = Level.ERROR, **fields: object) -> str:
    return written(replace(EMPTY, **fields), form, [page_of(ERROR.rule)], fail_on, verbose=verbose)


def titles(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.startswith(("error[", "warning[", "note["))]


def budget(name: str) -> str:
    return OLD_BUDGET.replace("web", name)


@pytest.mark.parametrize("form", FORMATS)
def test_errors_come_first(form: str) -> None:
    text = text_of(form, findings=(NOTE, ERROR)).lower()

    assert text.index("the error") < text.index("the note")


@pytest.mark.parametrize("form", FORMATS)
def test_every_release_and_cluster_is_named(form: str) -> None:
    releases = tuple(f"HelmRelease apps/release-number-{number}x" for number in range(40))
    clusters = tuple(f"cluster-{number}x" for number in range(8))

    text = text_of(form, findings=(replace(ERROR, releases=releases, clusters=clusters),))

    assert [name for name in (*releases, *clusters) if name not in text] == []


def test_one_cause_is_one_finding_and_each_place_keeps_its_identity(tmp_path: Path) -> None:
    cron_job = "apiVersion: batch/v1beta1\nkind: CronJob\nmetadata: {name: job}\n"
    write(tmp_path, {f"{name}.yaml": budget(name) for name in "abc"} | {"job.yaml": cron_job})
    write(tmp_path, {"ignored.yaml": f"# chartlint: ignore skew/removed-api -- known\n{budget('ignored')}"})

    text = run(tmp_path, "check", *(f"--also={form}=out/{form}" for form in FORMATS)).stdout

    out = {form: (tmp_path / "out" / form).read_text() for form in FORMATS}
    assert len(titles(text)) == 2
    assert "= also at: b.yaml:1:13  PodDisruptionBudget b\n              c.yaml:1:13  PodDisruptionBudget c\n" in text
    assert "\n2 errors (4 places), 1 suppressed;" in text
    assert out["markdown"].count("**error**") == 2
    report = json.loads(out["json"])
    assert [group["findings"] for group in report["groups"]] == [[0, 1, 2], [3]]
    assert [finding["group"] for finding in report["findings"]] == [0, 0, 0, 1]
    assert (report["summary"]["errors"], report["summary"]["groups"]["errors"]) == (4, 2)
    assert len({item["fingerprint"] for item in json.loads(out["gitlab"])}) == 4
    # Each cause comes before any second place, since GitHub shows only ten.
    assert [where["file"] for _, where, _ in commands_in(out["github"])] == ["a.yaml", "job.yaml", "b.yaml", "c.yaml"]

    run(tmp_path, "baseline")
    write(tmp_path, {"new.yaml": budget("new")})

    assert check(tmp_path).brief == [("skew/removed-api", "error", "new.yaml:1")]


def test_one_undefined_variable_is_one_finding_and_another_is_not(tmp_path: Path) -> None:
    uses = {"a": "${DOMAIN}", "b": "x.${DOMAIN}", "c": "${ZONE}"}
    files = {f"apps/{name}.yaml": flux.config_map(name, host=use) for name, use in uses.items()}
    flux.cluster_set(tmp_path, files, postBuild={"substitute": {"A": "b"}})

    text = run(tmp_path, "check", "--offline", "--select", "release/undefined-variable").stdout

    assert len(titles(text)) == 2
    assert "also at: apps/b.yaml:7:11  ConfigMap b" in text


def test_one_value_that_breaks_many_objects_is_one_finding(tmp_path: Path) -> None:
    template = "apiVersion: v1\nkind: {}\nmetadata:\n  name: a\n  labels:\n    team: {{{{ .Values.team }}}}\n"
    files = {f"templates/{kind}.yaml": template.format(kind) for kind in ("ConfigMap", "ServiceAccount", "Secret")}
    write(tmp_path, chart(files | {"values.yaml": "team: two words"}))

    assert "\n1 error (3 places);" in run(tmp_path, "check").stdout


def test_templates_that_fail_with_the_same_words_stay_apart(tmp_path: Path) -> None:
    for name in "ab":
        write(tmp_path, chart({"templates/a.yaml": "{{ if true }}"}, name))

    assert len(titles(run(tmp_path, "check").stdout)) == 2


def test_findings_with_different_help_stay_apart() -> None:
    assert len(titles(text_of("text", findings=(ERROR, replace(ERROR, help="remove it"))))) == 2


def test_a_note_takes_one_line_unless_it_is_asked_for_or_fails_the_run() -> None:
    notes = (NOTE, replace(NOTE, location=Location("b.yaml")))

    assert text_of("text", findings=notes).splitlines()[:2] == [
        "note[skew/removed-api]: the note --> a.yaml:1:1 and 1 more place",
        "   = help: --verbose shows notes in full",
    ]
    for text in (text_of("text", findings=notes, verbose=True), text_of("text", findings=notes, fail_on=Level.NOTE)):
        assert "quoted line" in text
        assert "also at: b.yaml:1:1" in text


def test_a_long_list_of_unchecked_items_is_cut_and_hides_no_failure() -> None:
    items = (*(Unchecked(f"chart-{number}", f"reason {number}") for number in range(40)), DOWN)

    lines = text_of("text", unchecked=items).splitlines()

    assert len(lines) < 12
    assert lines[0] == "failed to check: db: its server is down"
    assert "not checked: 35 more (35 unknown); --verbose lists them" in lines
    assert "reason 39" in text_of("text", unchecked=items, verbose=True)


@pytest.mark.parametrize("form", ["text", "markdown", "github", "junit"])
def test_a_failure_to_check_never_reads_as_a_pass(form: str) -> None:
    fatal, allowed = text_of(form, unchecked=(DOWN,)), text_of(form, unchecked=(DOWN,), allow_unchecked=FAILURES)

    assert "no verdict: 1 check could not run" in fatal
    assert "incomplete: 1 check could not run" in allowed
    assert "no findings" not in fatal + allowed


@pytest.mark.parametrize("is_allowed", [False, True])
def test_formats_for_programs_set_a_failure_to_check_apart(is_allowed: bool) -> None:
    items = grouped([Unchecked("a", "it is encrypted"), *(replace(DOWN, subject=f"db{n}") for n in range(9))])
    out = {form: text_of(form, unchecked=items, allow_unchecked=FAILURES if is_allowed else ()) for form in FORMATS}

    report, [invocation] = json.loads(out["json"]), json.loads(out["sarif"])["runs"][0]["invocations"]
    assert report["summary"]["has_verdict"] is invocation["executionSuccessful"] is is_allowed
    assert [(item["kind"], item["failure"]) for item in report["unchecked"]] == [("network", True), ("unknown", False)]
    failure = invocation["toolExecutionNotifications"][0]
    assert (failure["properties"]["kind"], len(failure["properties"]["subjects"])) == ("network", 9)
    assert failure["level"] == commands_in(out["github"])[0][0] == ("warning" if is_allowed else "error")
    assert json.loads(out["gitlab"])[0]["severity"] == ("major" if is_allowed else "blocker")
    assert ElementTree.fromstring(out["junit"])[0].get("errors") == ("0" if is_allowed else "1")


def test_accepted_unchecked_items_are_counted_and_can_be_listed() -> None:
    accepted = (Unchecked("db", "it is encrypted"),)

    assert "1 accepted unchecked item" in text_of("text", accepted_unchecked=accepted)
    assert "it is encrypted" not in text_of("text", accepted_unchecked=accepted)
    for form in ("text", "json", "sarif", "markdown"):
        assert "it is encrypted" in text_of(form, accepted_unchecked=accepted, verbose=True)


def test_a_values_file_that_was_not_checked_is_named() -> None:
    killed = Unchecked("web", "helm was killed", kind=UncheckedKind.PROGRAM)
    renders = [
        TaskResult("web", "", "", rendered=True),
        TaskResult("web", "ci/big-values.yaml", "", unchecked=[killed]),
    ]

    report = merge({EMPTY.target: renders}, Path())

    assert [item.subject for item in report.unchecked] == ["web with ci/big-values.yaml"]


def test_nothing_speaks_of_flux_in_a_repository_without_it(tmp_path: Path) -> None:
    files = {"apps/kustomization.yaml": "resources: [a.yaml]", "apps/a.yaml": OLD_BUDGET, "b.yaml": config_map(a="b")}
    write(tmp_path / "repo", chart({"templates/a.yaml": OLD_BUDGET}, "web") | files)
    forms = ("text", "markdown", "github", "gitlab", "junit")

    run(tmp_path / "repo", "check", "--offline", *(f"--also={form}=../{form}" for form in forms))

    assert [form for form in forms if "flux" in (tmp_path / form).read_text().lower()] == []


def test_help_for_a_remote_chart_is_something_that_its_user_can_do(tmp_path: Path) -> None:
    by_value = OLD_BUDGET.replace("policy/v1beta1", "{{ .Values.budget.api }}")
    charts = {
        "fixed": {"templates/a.yaml": OLD_BUDGET},
        "valued": {"templates/a.yaml": by_value, "values.yaml": "budget: {api: policy/v1beta1}"},
        "given": {"templates/a.yaml": by_value},
        "broken": {"templates/a.yaml": config_map(a="{{ .Values.a.b }}")},
    }
    given = {"budget": {"api": "policy/v1beta1"}}
    repository = {"kind": "HelmRepository", "name": "charts", "namespace": "flux-system"}
    files = {"apps/charts.yaml": flux.source("HelmRepository", "charts", "https://charts.example.com")}
    for name, templates in charts.items():
        write(tmp_path / "mirror", {f"{name}-1.0.0.tgz": package(chart(templates, name))})
        spec = {"chart": name, "version": "1.0.0", "sourceRef": repository}
        files[f"apps/{name}.yaml"] = flux.release(name, name, spec, values=given if name == "given" else {})

    report = check(flux.cluster_set(tmp_path / "fleet", files), "--chart-mirror", tmp_path / "mirror")

    others = "choose another version of the chart, or patch the object in spec.postRenderers"
    upstream = "(the fix to ask its maintainers for: use policy/v1)"
    assert {finding.file: finding.help for finding in report.findings if finding.level == "error"} == {
        "apps/fixed.yaml": f"{others} {upstream}",
        "apps/valued.yaml": f"change `budget.api` in your values, {others} {upstream}",
        "apps/given.yaml": f"change `budget.api` in your values (use policy/v1), {others}",
        "apps/broken.yaml": "set the values that this line reads, or choose another version of the chart",
    }
