import json

import pytest

from chartlint.engine.suppressions import Comments
from tests.support import cli, flux
from tests.support.samples import BUDGET, OLD_BUDGET, old_apis

REMOVED = "skew/removed-api"
COMMENT = f"# chartlint: ignore {REMOVED} -- goes in May\n"
ANNOTATED = OLD_BUDGET.replace("spec:", f"  annotations:\n    chartlint/ignore: {REMOVED} -- goes in May\nspec:")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a: 1 @\nb: 2", [1]),
        ("a: @\n  b: 2\n\n  c: 3\nd: 4", [1, 2, 3, 4]),
        ("a: 1\n@\n# more\nb:\n- 1\n- 2\nc: 3", [2, 3, 4, 5, 6]),
        ("a:\n  @\n  - b: 1\n    c: 2\n  - d: 3", [2, 3, 4]),
        ("@\na: 1\nb: 2", [1, 2]),
        ("@\n---\napiVersion: v1\nkind: A\n---\nkind: B", [1, 2, 3, 4]),
        ("kind: A\n---\n@\n{{- if .Values.b }}\nkind: B\nspec: {}", [3, 4, 5, 6]),
        ("apiVersion: v1\n@\nkind: A\nspec: {}", [2, 3]),
        (
            "a:\n{{- /* chartlint: ignore a/b --\n why */ -}}\n  b:\n{{- if .c }}\n    c: 1\n{{- end }}\n  d: 1",
            [2, 3, 4, 5, 6],
        ),
        ("a: 1\r\n@\r\nb:\r\n  c: 1\r\n\r\nd: 1\r\n", [2, 3, 4]),
    ],
)
def test_the_lines_that_a_comment_covers(tmp_path, text, lines):
    cli.write(tmp_path, {"a.yaml": text.replace("@", "# chartlint: ignore a/b -- why")})
    [comment] = Comments(tmp_path).in_file("a.yaml")
    assert (list(comment.lines), [(suppression.rule, suppression.reason) for suppression in comment.suppressions]) == (
        lines,
        [("a/b", "why")],
    )


def test_comments_and_annotations_suppress_and_are_counted(repo):
    templates = {"a": COMMENT + OLD_BUDGET, "b": ANNOTATED, "c": OLD_BUDGET}
    templates["d"] = f"{{{{/* {COMMENT[2:-1]} */}}}}\n{OLD_BUDGET}"
    repo.write(cli.chart({f"templates/{name}.yaml": text.replace("web", name) for name, text in templates.items()}))

    assert repo.check().brief == [(REMOVED, "error", "templates/c.yaml:1")]
    assert [
        (suppression.by, suppression.reason, suppression.at)
        for suppression in (finding.suppression for finding in repo.suppressed)
    ] == [
        ("comment", "goes in May", "templates/a.yaml:1"),
        ("annotation", "goes in May", "templates/b.yaml:6"),
        ("comment", "goes in May", "templates/d.yaml:1"),
    ]
    assert "\n1 error, 3 suppressed; " in repo.run("check", "--offline").stdout
    marks = [{"kind": "inSource", "justification": "goes in May"}]
    for flags, expected in (((), [None, marks, marks, marks]), (("--omit-suppressed",), [None])):
        [run] = json.loads(repo.run("check", "--offline", "--format=sarif", *flags).stdout)["runs"]
        assert [result.get("suppressions") for result in run["results"]] == expected


def test_the_head_of_chart_yaml_covers_the_chart(repo):
    files = cli.chart({"templates/pdb.yaml": OLD_BUDGET}, at="a") | cli.chart(
        {"templates/pdb.yaml": OLD_BUDGET}, at="b"
    )
    repo.write(files | {"a/Chart.yaml": f"{COMMENT}{files['a/Chart.yaml']}"})
    assert repo.check().brief == [(REMOVED, "error", "b/templates/pdb.yaml:1")]


def test_a_helm_release_answers_for_its_own_render_alone(repo):
    suppressed = flux.release("a").replace("spec:", f"  annotations: {{chartlint/ignore: {REMOVED} -- why}}\nspec:", 1)
    template = OLD_BUDGET.replace("web", "{{ .Release.Name }}")
    flux.cluster_set(
        repo.root,
        {"apps/a.yaml": suppressed, "apps/b.yaml": flux.release("b"), "charts/web/templates/x.yaml": template},
    )
    assert [(finding.rule, finding.releases) for finding in repo.check().findings] == [
        (REMOVED, ["HelmRelease apps/b"])
    ]
    assert [finding.releases for finding in repo.suppressed] == [["HelmRelease apps/a"]]


def test_a_comment_on_standard_input(repo):
    report = cli.check(repo.root, "-", stdin=f"{COMMENT}{OLD_BUDGET}---\n{OLD_BUDGET.replace('web', 'b')}")
    assert old_apis(report) == ["<stdin>:9"]


def test_what_is_amiss_with_a_suppression_is_noted(repo):
    repo.write(
        {
            "a.yaml": COMMENT + BUDGET,
            "b.yaml": ANNOTATED.replace("v1beta1", "v1"),
            "c.yaml": COMMENT.replace("-api", "-apis") + BUDGET,
            "d.yaml": ANNOTATED.replace(" -- goes in May", ""),
            "e.yaml": f"# chartlint: ignore\n{BUDGET}",
        }
    )
    report = repo.check()
    assert [(finding.at, finding.level, finding.message) for finding in report.findings] == [
        ("a.yaml:1", "note", f"this comment suppresses nothing: {REMOVED} finds nothing there"),
        ("b.yaml:6", "note", f"this annotation suppresses nothing: {REMOVED} finds nothing there"),
        ("c.yaml:1", "note", f"this comment suppresses nothing: there is no rule {REMOVED}s; did you mean {REMOVED}?"),
        ("d.yaml:6", "note", f"this annotation gives no reason for ignoring {REMOVED}"),
        ("e.yaml:1", "note", "this comment suppresses nothing: it names no rule"),
    ]
    assert report.findings[2].help == "correct the id of the rule"


def test_it_is_unused_only_where_its_rule_ran(repo):
    upgrade = "# chartlint: ignore upgrade/immutable-field -- planned\n"
    broken = cli.chart({"templates/a.yaml": COMMENT + BUDGET, "templates/b.yaml": "{{ nope }}"}, at="broken")
    repo.write(broken | cli.chart({"templates/a.yaml": upgrade + BUDGET}, at="web") | {"a.yaml": COMMENT + BUDGET})
    cli.commit(repo.root)

    def unused(*args):
        return [finding.file for finding in repo.check(*args).of("suppression/unused")]

    assert unused() == unused("--base", "HEAD") == ["a.yaml"]
    assert unused("--ignore", "skew") == []
    repo.write({"web/values.yaml": "a: 1"})
    note = repo.check("web", "--base", "HEAD").only("suppression/unused")
    assert note.file == "web/templates/a.yaml"
    assert "once the change that needed it is merged" in note.help


def test_use_on_one_target_is_enough_and_another_clusters_is_not_reported(repo):
    comment = "# chartlint: ignore skew/unserved-api -- the old cluster goes first\n"
    flux.cluster_set(repo.root, {"apps/new.yaml": comment + flux.OLD_BUDGET.replace("beta1", "")})
    assert repo.check("--kube-version", "1.20", "--kube-version", "1.30").findings == []
    assert repo.check("clusters/prod", "--kube-version", "1.30").findings == []
    assert repo.check("--kube-version", "1.30").only("suppression/unused").at == "apps/new.yaml:1"
